#!/bin/bash
# iso.sh ROOT_TAR WORK_DIR [EXTRA_TAR] masters WORK_DIR/standin.iso, laid out like a CoreOS live ISO.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

here=$(cd "$(dirname "$0")" && pwd)
work=$2
root=$work/root
parts=$work/parts
tree=$work/tree
label=agentgen-standin
# Most of these only save time under emulation.
common_kargs='console=tty0 console=ttyS0,115200 quiet nokaslr lsm=capability audit=0 mitigations=off init_on_alloc=0 cryptomgr.notests no_timer_check rcupdate.rcu_expedited=1 systemd.show_status=error ignition.platform.id=metal'
kargs="$common_kargs coreos.liveiso=$label ignition.firstboot"
kargs_size=1139

# shellcheck source=hack/standin/system.sh
. "$here/system.sh"

archive() { (cd "$1" && find . -mindepth 1 -printf '%P\n' | sort | cpio --quiet -o -H newc -R 0:0); }
squash() { mksquashfs "$1" "$2" -quiet -no-progress -noappend -all-root -no-xattrs "${@:3}"; }

unpack() {
	mkdir -p "$root" "$tree"/{images/pxeboot,isolinux,coreos,EFI/{redhat,debian}}
	tar -xpf "$1" -C "$root" --no-same-owner --exclude='./dev/*'
	mv "$root/unpacked" "$parts"
	kernel=$(ls "$parts/usr/lib/modules")
	depmod --basedir "$parts/usr" "$kernel"
	grub=$parts/usr/lib/grub/x86_64-efi/monolithic/grubx64.efi
	cp "$parts/boot/vmlinuz-$kernel" "$tree/images/pxeboot/vmlinuz"
}

make_initramfs() {
	local dir=$work/initramfs
	mkdir -p "$dir"/{bin,sbin,etc}
	cp "$here"/initramfs/* "$dir/"
	cp "$root/usr/bin/busybox" "$dir/bin/"
	ln -s ../bin/busybox "$dir/sbin/modprobe"
	ln -s usr/lib "$dir/lib"
	# shellcheck disable=SC2086 # one argument per module
	copy_modules "$dir" $boot_modules
	archive "$dir" | zstd -q -9 >"$work/initrd.img"
	truncate --size=%4 "$work/initrd.img"
}

# The root image carries what coreos-installer needs, since a PXE boot has no ISO to copy from.
make_rootfs() {
	local payload=$root/usr/lib/standin
	# shellcheck disable=SC2086 # one argument per module
	copy_modules "$root" $boot_modules $other_modules
	mkdir -p "$payload"/esp/EFI/{BOOT,debian} "$work/rootfs"
	cp "$tree/images/pxeboot/vmlinuz" "$work/initrd.img" "$payload/esp/"
	cp "$grub" "$payload/esp/EFI/BOOT/BOOTX64.EFI"
	cp "$parts/syslinux/mbr/gptmbr.bin" "$payload/"
	echo "$common_kargs" >"$payload/kargs"
	# LZ4 costs an emulated processor the least.
	squash "$root" "$work/rootfs/root.squashfs" -comp lz4 -Xhc
	archive "$work/rootfs" >"$tree/images/pxeboot/rootfs.img"
}

# The live initrd is the installed system's, followed by what fetches and checks rootfs.img.
make_live_initrd() {
	mkdir "$work/live"
	network_tools "$work/net"
	squash "$work/net" "$work/live/net.squashfs" -comp zstd -Xcompression-level 9
	md5sum <"$tree/images/pxeboot/rootfs.img" >"$work/live/rootfs.md5"
	{ cat "$work/initrd.img" && archive "$work/live"; } >"$tree/images/pxeboot/initrd.img"
}

# with_kargs FILE BEFORE AFTER writes a boot menu around the padded area that holds the
# kernel arguments, and prints the area's entry for kargs.json.
with_kargs() {
	local padding
	printf -v padding '%*s' $((kargs_size - ${#kargs} - 1)) ''
	printf '%s%s\n%s\n%s\n' "$2" "$kargs" "${padding// /#}" "$3" >"$tree/$1"
	printf '{"path": "%s", "offset": %d, "pad": "#", "end": "\\n"}' "$1" "${#2}"
}

make_boot_menus() {
	local bios uefi
	bios=$(with_kargs isolinux/isolinux.cfg $'default live\nlabel live\n  kernel /images/pxeboot/vmlinuz\n  append initrd=/images/pxeboot/initrd.img,/images/ignition.img ' '')
	uefi=$(with_kargs EFI/redhat/grub.cfg 'linux /images/pxeboot/vmlinuz ' $'initrd /images/pxeboot/initrd.img /images/ignition.img\nboot')
	printf '{\n  "default": "%s",\n  "files": [\n    %s,\n    %s\n  ],\n  "size": %d\n}\n' "$kargs" "$uefi" "$bios" $kargs_size >"$tree/coreos/kargs.json"
	echo '{"file": "images/ignition.img"}' >"$tree/coreos/igninfo.json"
	echo '{"live-initrd-network": true}' >"$tree/coreos/features.json"
	truncate --size=262144 "$tree/images/ignition.img"
}

make_boot_loaders() {
	local esp=$tree/images/efiboot.img
	cp "$parts"/{ISOLINUX/isolinux.bin,syslinux/modules/bios/ldlinux.c32} "$tree/isolinux/"
	# Debian's GRUB looks for this file on the ISO when started from a CD, and beside itself otherwise.
	printf 'search --label %s --set root --no-floppy\nconfigfile /EFI/redhat/grub.cfg\n' $label >"$tree/EFI/debian/grub.cfg"
	mkfs.vfat -C "$esp" 4096 >/dev/null
	mmd -i "$esp" ::EFI ::EFI/BOOT ::EFI/debian
	mcopy -i "$esp" "$grub" ::EFI/BOOT/BOOTX64.EFI
	mcopy -i "$esp" "$tree/EFI/debian/grub.cfg" ::EFI/debian/
}

master() {
	xorriso -report_about sorry -as mkisofs -quiet -o "$1" -V $label -rational-rock -J -joliet-long \
		-b isolinux/isolinux.bin -c isolinux/boot.cat -no-emul-boot -boot-load-size 4 -boot-info-table \
		-eltorito-alt-boot -e images/efiboot.img -no-emul-boot "${@:2}" "$tree" 2>&1 | sed '/^xorriso [0-9]/d; /^$/d'
	isohybrid --uefi "$1"
}

unpack "$1"
prune
shape_like_coreos
trim_boot
[[ -z ${3:-} ]] || tar -xpf "$3" -C "$root" --no-same-owner --skip-old-files
make_initramfs
make_rootfs
make_live_initrd
make_boot_menus
make_boot_loaders
master "$work/minimal.iso" -m rootfs.img
truncate --size=16384 "$tree/coreos/miniso.dat"
master "$work/standin.iso"
(cd "$here/../.." && go run ./hack/miniso "$work/standin.iso" "$work/minimal.iso")
