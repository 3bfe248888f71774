#!/bin/bash
# foreign.sh ROOT_TAR BASE_DIR DIR makes in DIR what base.sh would make for arm64, without running one arm64 program.
# All but the programs is the same on both architectures. So it copies BASE_DIR, which is for amd64, and takes each
# program, library and kernel module from arm64's packages, which are only unpacked.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

native=$(realpath "$2")
dir=$(realpath "$3")
from=$dir/unpacked
old=usr/lib/x86_64-linux-gnu
new=usr/lib/aarch64-linux-gnu

unpack() {
	local packages mode=unshare
	((EUID != 0)) || mode=root
	packages=$(tar -xOf "$1" ./var/lib/dpkg/status |
		awk '$1 == "Package:" { name = $2 } $0 == "Architecture: amd64" && name !~ /syslinux/ { printf "%s,", name }')
	mkdir -p "$from"
	mmdebstrap --mode=$mode --variant=extract --architectures=arm64 --format=tar \
		--include="${packages}linux-image-arm64,grub-efi-arm64-signed,shim-signed" trixie - |
		tar -xp -C "$from" --no-same-owner ./usr ./boot
}

# The trees are made of hard links, so each file is replaced and never written into. dracut moves some programs.
swap_programs() {
	local file twin
	LC_ALL=C grep -rlP '^\x7fELF' usr --exclude-dir="${old##*/}" --exclude-dir=modules | while read -r file; do
		twin=$from/$file
		[[ -f $twin ]] || twin=$(find "$from/usr" -type f -name "${file##*/}" -print -quit)
		rm "$file"
		[[ -z $twin ]] || ln "$twin" "$file"
	done
}

# A library's link is followed, since the two sets of packages may be of different days.
swap_libraries() (
	tree=$PWD
	cd "$from"
	{ (cd "$tree/$old" && find . ! -type d -printf "$new/%P\n") && echo usr/lib/ld-linux-aarch64.so.1; } | while read -r file; do
		[[ ! -e $file ]] || { echo "$file" && realpath --relative-to=. "$file"; }
	done | sort -u | xargs cp -al --parents -t "$tree"
	rm -rf "${tree:?}"/{$old,usr/lib64,lib64,etc/ld.so.cache}
)

# Not every module exists for arm64, and its screen needs another.
swap_modules() {
	local kernel to names file
	kernel=$(ls "$from/usr/lib/modules")
	to=usr/lib/modules/$kernel
	mapfile -t names < <(basename -s .ko "$native"/root/usr/lib/modules/*/*.ko)
	rm -r usr/lib/modules/* && mkdir "$to"
	cp "$from/$to"/modules.{builtin,builtin.modinfo,order} "$to/"
	{ modprobe --quiet --config /dev/null --dirname "$from/usr" --set-version "$kernel" --show-depends --all virtio_gpu "${names[@]}" || true; } |
		awk '$1 == "insmod" { print $2 }' | sort -u | while read -r file; do xz -dc "$file" >"$to/$(basename "$file" .xz)"; done
	depmod --basedir usr "$kernel"
}

unpack "$1"
depmod --basedir "$from/usr" "$(ls "$from/usr/lib/modules")"
cp -al "$native/root" "$dir/root"
cd "$dir/root"
swap_programs
swap_libraries
swap_modules

mkdir "$dir"/{initramfs,parts}
cd "$dir/initramfs"
zstd -dc "$native/dracut.img" | cpio --quiet -id --no-preserve-owner
swap_programs
swap_libraries
rm -r usr/lib/modules && cp -al ../root/usr/lib/modules usr/lib/
find . | cpio --quiet -o -H newc -R 0:0 | zstd -q -6 >../dracut.img

cd "$from"
cp -al --parents boot usr/lib/{shim,grub} ../parts/
rm -rf "$from" "$dir/initramfs"
