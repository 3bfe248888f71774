# shellcheck shell=bash disable=SC2034,SC2154
# Turns the unpacked Debian tree into something shaped like CoreOS that boots fast under
# emulation. iso.sh sources this file and sets $here, $root and $parts.

# What the initramfs needs to find its root image, and what only the running system needs.
boot_modules='ahci ata_piix sr_mod sd_mod virtio_blk virtio_scsi nvme xhci_pci ehci_pci usb_storage
virtio_net e1000 e1000e virtio_rng bonding 8021q bridge loop isofs squashfs ext4 crc32c_generic'
other_modules='vfat nls_cp437 nls_ascii nls_utf8 efivarfs overlay veth dummy macvlan tun dm_mod
autofs4 nf_tables nft_chain_nat nft_ct nft_masq nft_nat nft_fib_inet nft_reject_inet'

# copy_modules DEST NAME... installs kernel modules, decompressed, with their dependencies.
copy_modules() {
	local dest=$1 from=$parts/usr/lib/modules/$kernel file
	shift
	mkdir -p "$dest/usr/lib/modules/$kernel"
	cp "$from"/modules.{builtin,builtin.modinfo,order} "$dest/usr/lib/modules/$kernel/"
	modprobe --config /dev/null --dirname "$parts/usr" --set-version "$kernel" --show-depends --all "$@" |
		awk '$1 == "insmod" { print $2 }' | sort -u | while read -r file; do
		xz -dc "$file" >"$dest/usr/lib/modules/$kernel/$(basename "$file" .xz)"
	done
	depmod --basedir "$dest/usr" "$kernel"
}

prune() (
	cd "$root" || exit
	mv usr/lib/dracut/modules.d/30ignition/ignition usr/libexec/ignition
	mv usr/lib/ISOLINUX usr/lib/syslinux "$parts/"
	# syslinux needs one code page.
	find usr/lib/x86_64-linux-gnu/gconv -name '*.so' ! -name IBM850.so -delete
	rm -rf usr/libexec/podman/{podman-testing,rootlessport} usr/lib/podman/netavark-dhcp-proxy-client \
		usr/bin/{ignition-validate,perl*,apt*,dpkg*} usr/lib/{apt,dracut,udev/hwdb.*} usr/share/{ca-certificates,perl*,bash-completion,zsh} \
		usr/lib/x86_64-linux-gnu/{perl-base,libapt*,NetworkManager/*/*} \
		var/{lib,cache,log}/* etc/{apt,dpkg,alternatives/*.gz,cron*,init.d,rc?.d,pam.d/ch*,logcheck,ufw,sv,runit,default/ssh} \
		etc/ssl/certs/* etc/ssh/{ssh_host_*,moduli} etc/{hostname,resolv.conf} etc/systemd/system/* etc/containers/registries.conf.d/*
)

trim_boot() (
	cd "$root/usr/lib" || exit
	find udev/rules.d -type f ! -regex '.*/\(50-udev-default\|60-\(block\|cdrom_id\|persistent-storage\)\|75-net-description\|80-\(drivers\|net-setup-link\)\|8.-nm-.*\|99-systemd\).rules' -delete
	find systemd/system-generators ! -type d ! -name 'podman-*' ! -name '*-debug-*' -delete
	find tmpfiles.d -type f ! -name 'dbus.conf' ! -name 'podman.conf' ! -name 'var.conf' -delete
	rm -f systemd/system-preset/9* modules-load.d/* ../../etc/modules-load.d/*
	cd systemd/system || exit
	find sysinit.target.wants sockets.target.wants timers.target.wants multi-user.target.wants getty.target.wants -type l \
		! -regex '.*/\(dbus\..*\|getty.target\|systemd-\(journald.*\|udev.*\|sysctl.service\|tmpfiles-setup.service\|hostnamed.socket\|machine-id-commit.service\)\)' -delete
	ln -s ../coreos-update-ca-trust.service sysinit.target.wants/
	# Presets are applied by reading every unit file, so those that never run here go.
	rm -rf apt-* dpkg-* e2scrub* fstrim.* initrd* modprobe@.service netavark-* ssh{.socket,@.service,d*} \
		systemd-{networkd,pcr,tpm2,sysext,confext,hibernate,bsod,battery,boot,storagetm,pstore,quota,backlight,rfkill}*
	rm -f local-fs.target.wants/run-lock.mount systemd-{remount-fs,udev-load-credentials}.service
	# Setting up a service's sandbox costs an emulated processor up to a second.
	sed -Ei '/^(Protect|Restrict|Private|SystemCall|MemoryDeny|LockPersonality|IPAddressDeny|ReadWritePaths|DeviceAllow|ImportCredential)/d' \
		{NetworkManager*,systemd-{hostnamed,journald,udevd,sysctl,tmpfiles-setup}}.service
	ln -sf multi-user.target default.target
	# The serial console need not wait for udev to announce its device.
	sed -i '/^BindsTo=dev-/d; s/dev-%i.device//' serial-getty@.service
	ln -s ../serial-getty@.service getty.target.wants/serial-getty@ttyS0.service
)

shape_like_coreos() (
	cd "$root" || exit
	rm -rf home root opt mnt srv usr/local var/opt
	mkdir -p var/{home/core,roothome,opt,mnt,srv,usrlocal/bin,lib/systemd,lib/NetworkManager} sysroot usr/lib/ignition \
		etc/{issue.d,selinux/targeted/contexts/files} etc/pki/{ca-trust/{source/anchors,extracted/pem},tls/certs}
	for dir in home opt mnt srv; do ln -s var/$dir $dir; done
	ln -s var/roothome root
	ln -s ../var/usrlocal usr/local
	touch etc/selinux/targeted/contexts/files/file_contexts etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
	ln -s ../../pki/ca-trust/extracted/pem/tls-ca-bundle.pem etc/ssl/certs/ca-certificates.crt
	ln -s ../../ca-trust/extracted/pem/tls-ca-bundle.pem etc/pki/tls/certs/ca-bundle.crt
	echo 'core:x:1000:1000:CoreOS Admin:/var/home/core:/bin/bash' >>etc/passwd
	echo 'core:*:20000::::::' >>etc/shadow
	echo 'core:x:1000:' >>etc/group
	echo 'core:!::' >>etc/gshadow
	# Ignition enables units through a preset, which systemd applies only on a first boot.
	chmod u+w etc/machine-id
	echo uninitialized >etc/machine-id
	# A checkout's modes depend on its owner's umask.
	tar -C "$here/overlay" --mode=go-w,a+rX -c . | tar -xp
)

# network_tools DEST copies NetworkManager and curl with their libraries.
network_tools() {
	local lib=usr/lib/x86_64-linux-gnu program
	mkdir -p "$1"/{dev,proc,run,sys,var,etc/NetworkManager,usr/{bin,sbin,libexec,lib64},"$lib"}
	ln -s usr/lib usr/lib64 "$1/"
	ln -s /run/NetworkManager/resolv.conf "$1/etc/"
	cp "$root"/etc/NetworkManager/NetworkManager.conf "$1/etc/NetworkManager/"
	cp "$root/$lib/ld-linux-x86-64.so.2" "$1/usr/lib64/"
	for program in usr/sbin/NetworkManager usr/libexec/nm-initrd-generator usr/bin/curl; do
		cp "$root/$program" "$1/$program"
		"$root/$lib/ld-linux-x86-64.so.2" --library-path "$root/$lib" --list "$root/$program" |
			sed -n 's/.* => \(.*\) (0x.*/\1/p' | xargs -d '\n' cp -t "$1/$lib"
	done
}
