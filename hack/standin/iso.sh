#!/bin/bash
# iso.sh ARCH BASE_DIR WORK_DIR TOOLS masters WORK_DIR/standin.iso, laid out like a CoreOS live ISO.
# TOOLS is a Debian tree whose programs run on this machine.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

here=$(cd "$(dirname "$0")" && pwd)
arch=$1
base=$2
work=$3
tools=$4
root=$work/root
parts=$base/parts
tree=$work/tree
label=agentgen-standin
case $arch in
amd64) efi=x64 serial=ttyS0 ;;
arm64) efi=aa64 serial=ttyAMA0 ;;
*) echo "The stand-in knows amd64 and arm64, and not $arch" >&2 && exit 1 ;;
esac
# Most of these only save time under emulation.
common_kargs="console=tty0 console=$serial,115200 quiet nokaslr norandmaps 8250.nr_uarts=1 loop.max_loop=1 lsm=lockdown,selinux selinux=0 audit=0 mitigations=off init_on_alloc=0 cryptomgr.notests no_timer_check rcupdate.rcu_expedited=1 systemd.show_status=error systemd.status_unit_format=name systemd.condition_needs_update=0 ignition.platform.id=metal ignition.firstboot"
kargs="$common_kargs coreos.liveiso=$label"
kargs_size=1139

has_bios() { [[ $arch == amd64 ]]; }
archive() { (cd "$1" && find . -mindepth 1 -printf '%P\n' | sort | cpio --quiet -o -H newc -R 0:0); }
# A checkout's modes depend on its owner's umask.
lay_over() { tar -C "$here/$1" --mode=go-w,a+rX -c . | tar -C "$2" -xp --no-same-owner; }

# efi_loaders DIR lays out Debian's signed shim and GRUB as on an EFI system partition.
efi_loaders() {
	mkdir -p "$1"/EFI/{BOOT,debian}
	cp "$parts/usr/lib/shim/shim$efi.efi.signed" "$1/EFI/BOOT/BOOT${efi^^}.EFI"
	cp "$parts"/usr/lib/grub/*-efi-signed/"grub$efi.efi.signed" "$1/EFI/BOOT/grub$efi.efi"
}

# The tree is made of hard links into the cache: replace its files, and never write into them.
make_tree() {
	mkdir -p "$tree"/{images/pxeboot,coreos,EFI/{redhat,debian}}
	cp "$parts"/boot/vmlinuz-* "$tree/images/pxeboot/vmlinuz"
	cp -al "$base/root" "$root"
	lay_over overlay "$root"
	# With norandmaps, this puts libc at one address in every program, so that an emulator translates it only once.
	(cd "$root" && printf '/%s\n' usr/lib/*/libc.so.6 >etc/ld.so.preload)
	# The engine's installer mounts this into a container, which does not run it.
	touch "$root/usr/bin/rpm-ostree"
}

make_initramfs() {
	local dir=$work/initramfs generator
	mkdir -p "$dir"/{usr/{bin,lib/ignition},etc/systemd/{system-generators,system/initrd{,-root-fs}.target.requires}}
	lay_over initramfs "$dir"
	(cd "$root" && cp -r --parents etc/ld.so.preload usr/lib/systemd/{system.conf.d,system/systemd-udev-trigger.service.d} "$dir/")
	ln -s /usr/lib/systemd/system/{coreos-livepxe-rootfs,standin-{config,sysroot}}.service "$dir/etc/systemd/system/initrd-root-fs.target.requires/"
	# This unit tears the network down when it stops, and what initrd-root-fs.target requires outlasts the initramfs.
	ln -s /usr/lib/systemd/system/standin-network.service "$dir/etc/systemd/system/initrd.target.requires/"
	ln -s /config.ign "$dir/usr/lib/ignition/user.ign"
	# An installed root is a read-only image too, which we mount ourselves.
	ln -s true "$dir/usr/bin/is-live-image"
	for generator in systemd-{fstab,gpt-auto}-generator dracut-rootfs-generator; do ln -s /dev/null "$dir/etc/systemd/system-generators/$generator"; done
	cp "$base/dracut.img" "$work/initrd.img"
	truncate --size=%4 "$work/initrd.img"
	archive "$dir" >>"$work/initrd.img"
}

# The root image carries what coreos-installer needs, since a PXE boot has no ISO to copy from.
make_rootfs() {
	local payload=$root/usr/lib/standin
	mkdir "$work/rootfs"
	efi_loaders "$payload/esp"
	cp "$tree/images/pxeboot/vmlinuz" "$work/initrd.img" "$payload/esp/"
	! has_bios || cp "$parts/syslinux/mbr/gptmbr.bin" "$payload/"
	echo "$common_kargs" >"$payload/kargs"
	# LZ4 costs an emulated processor the least.
	"$here/inside.sh" "$tools" "$work" mkfs.erofs --quiet --all-root -zlz4 -C65536 \
		--file-contexts=/etc/selinux/targeted/contexts/files/file_contexts /sysroot/rootfs/root.erofs /sysroot/root
	archive "$work/rootfs" >"$tree/images/pxeboot/rootfs.img"
}

# The live initrd is the installed system's, followed by the digest of rootfs.img.
make_live_initrd() {
	mkdir "$work/live"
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
	local files
	files=$(with_kargs EFI/redhat/grub.cfg 'linux /images/pxeboot/vmlinuz ' $'initrd /images/pxeboot/initrd.img /images/ignition.img\nboot')
	if has_bios; then
		mkdir "$tree/isolinux"
		cp "$parts"/{ISOLINUX/isolinux.bin,syslinux/modules/bios/ldlinux.c32} "$tree/isolinux/"
		files+=$',\n    '$(with_kargs isolinux/isolinux.cfg $'default live\nlabel live\n  kernel /images/pxeboot/vmlinuz\n  append initrd=/images/pxeboot/initrd.img,/images/ignition.img ' '')
	fi
	printf '{\n  "default": "%s",\n  "files": [\n    %s\n  ],\n  "size": %d\n}\n' "$kargs" "$files" $kargs_size >"$tree/coreos/kargs.json"
	echo '{"file": "images/ignition.img"}' >"$tree/coreos/igninfo.json"
	echo '{"live-initrd-network": true}' >"$tree/coreos/features.json"
	truncate --size=262144 "$tree/images/ignition.img"
}

make_efi_image() {
	efi_loaders "$work/esp"
	# Debian's GRUB looks for this file on the ISO when started from a CD, and beside itself otherwise.
	printf 'search --label %s --set root --no-floppy\nconfigfile /EFI/redhat/grub.cfg\n' $label | tee "$work/esp/EFI/debian/grub.cfg" >"$tree/EFI/debian/grub.cfg"
	mkfs.vfat -C "$tree/images/efiboot.img" 8192 >/dev/null
	mcopy -s -i "$tree/images/efiboot.img" "$work/esp/EFI" ::
}

master() {
	local bios=()
	! has_bios || bios=(-b isolinux/isolinux.bin -c isolinux/boot.cat -no-emul-boot -boot-load-size 4 -boot-info-table -eltorito-alt-boot)
	xorriso -report_about sorry -as mkisofs -quiet -o "$1" -V $label -rational-rock -J -joliet-long \
		"${bios[@]}" -e images/efiboot.img -no-emul-boot "${@:2}" "$tree" 2>&1 | sed '/^xorriso [0-9]/d; /^$/d'
	! has_bios || isohybrid --uefi "$1"
}

make_tree
make_initramfs
make_rootfs
make_live_initrd
make_boot_menus
make_efi_image
master "$work/minimal.iso" -m rootfs.img
truncate --size=16384 "$tree/coreos/miniso.dat"
master "$work/standin.iso"
(cd "$here/../.." && go run ./hack/miniso "$work/standin.iso" "$work/minimal.iso")
