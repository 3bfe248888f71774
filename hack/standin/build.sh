#!/bin/bash
# build.sh prints the path of the stand-in live ISO, building it first if the cache does not hold it.
# It needs no root and may run in parallel with itself. See docs/development/stand-in.md.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

here=$(cd "$(dirname "$0")" && pwd)
cache=${AGENTGEN_STANDIN_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/agentgen/standin}

digest() { (cd "$here" && find "$@" -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum | cut -c1-16); }
arch=${AGENTGEN_STANDIN_ARCH:-amd64}
# On a PC, arm64's tree is made from amd64's.
native=$arch
[[ $arch/$(uname -m) != arm64/x86_64 ]] || native=amd64
rootfs=$cache/rootfs-$native-$(digest rootfs.sh).tar
base=$cache/base-$native-$(digest rootfs.sh base.sh)
target=$base
[[ $arch == "$native" ]] || target=$cache/base-$arch-$(digest rootfs.sh base.sh foreign.sh)
iso=$cache/standin-$arch-$(digest . ../miniso ../../test/isotest/miniso.go).iso

need() {
	for program; do
		command -v "$program" >/dev/null && continue
		echo "$program is missing. The stand-in needs these Debian packages: $(xargs <"$here/packages")" >&2
		exit 1
	done
}

build() {
	need go xz zstd cpio depmod unshare xorriso isohybrid mkfs.vfat mcopy
	# The lock is held, so whatever lies here was left by a build that was killed.
	work=$cache/work
	rm -rf "$work"
	mkdir "$work"
	trap 'rm -rf "$work"' EXIT
	if [[ ! -e $rootfs ]]; then
		need mmdebstrap
		echo "Installing Debian into $rootfs (once; a few minutes)"
		# Through a pipe, because mmdebstrap's user namespace may not be able to enter the cache.
		"$here/rootfs.sh" "$native" >"$work/rootfs.tar"
		mv "$work/rootfs.tar" "$rootfs"
	fi
	if [[ ! -e $base ]]; then
		echo "Making the initramfs and the SELinux policy in $base"
		"$here/base.sh" "$rootfs" "$work/base"
		mv "$work/base" "$base"
	fi
	if [[ ! -e $target ]]; then
		need mmdebstrap
		echo "Putting in the programs for $arch, in $target"
		"$here/foreign.sh" "$rootfs" "$base" "$work/foreign"
		mv "$work/foreign" "$target"
	fi
	echo "Building $iso"
	"$here/iso.sh" "$arch" "$target" "$work" "$base/root"
	mv "$work/standin.iso" "$iso"
	touch "$rootfs" "$base" "$target"
	find "$cache" -maxdepth 1 \( -name '*.iso' -o -name '*.tar' -o -name 'base-*' \) -mtime +7 -exec rm -rf {} +
}

if [[ ! -e $iso ]]; then
	mkdir -p "$cache"
	exec 9>"$cache/lock"
	flock 9
	[[ -e $iso ]] || build >&2
fi
echo "$iso"
