#!/bin/bash
# base.sh ROOT_TAR DIR makes, from the Debian tree, what seldom changes:
#
#   DIR/root        the tree, shaped like CoreOS, with kernel modules and a compiled SELinux policy
#   DIR/parts       the kernel and the boot loaders
#   DIR/dracut.img  dracut's initramfs, to which iso.sh appends ours
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

root=$2/root
parts=$2/parts
inside() { "$(dirname "$0")/inside.sh" "$root" "$root/.." "$@"; }

# What the initramfs needs to find its root image, and what only the running system needs.
boot_modules='ahci ata_piix sr_mod sd_mod virtio_blk virtio_scsi nvme xhci_pci ehci_pci usb_storage
virtio_net e1000 e1000e virtio_rng bonding 8021q bridge loop isofs erofs xfs ext4 crc32c_generic autofs4'
other_modules='vfat nls_cp437 nls_ascii nls_utf8 efivarfs overlay veth dummy macvlan tun sg
nf_tables nft_chain_nat nft_ct nft_masq nft_nat nft_fib_inet nft_reject_inet
dm_mod dm_snapshot dm_multipath dm_service_time dm_round_robin scsi_dh_alua scsi_dh_emc scsi_dh_rdac
raid0 raid1 raid10 raid456 iscsi_tcp iscsi_ibft'

# An emulated guest compiles the whole policy again to add one module, so it has only these.
policy_modules='base chronyd clock container getty iptables lvm networkmanager ssh unconfined unprivuser xdg xserver'

# The modules are decompressed, which spares the guest that work.
copy_modules() {
	local from=$parts/usr/lib/modules/$kernel to=$root/usr/lib/modules/$kernel file
	depmod --basedir "$parts/usr" "$kernel"
	mkdir -p "$to"
	cp "$from"/modules.{builtin,builtin.modinfo,order} "$to/"
	# shellcheck disable=SC2086 # one argument per module
	modprobe --config /dev/null --dirname "$parts/usr" --set-version "$kernel" --show-depends --all $boot_modules $other_modules |
		awk '$1 == "insmod" { print $2 }' | sort -u | while read -r file; do
		xz -dc "$file" >"$to/$(basename "$file" .xz)"
	done
	depmod --basedir "$root/usr" "$kernel"
}

# As in CoreOS, the policy's store is in /etc, because /var starts empty.
compile_policy() {
	local module files=()
	for module in $policy_modules; do files+=("/sysroot/parts/usr/share/selinux/default/$module.pp.bz2"); done
	cp -r "$parts/etc/selinux/default" "$root/etc/selinux/targeted"
	printf '%s\n' '/var/usrlocal /usr/local' '/var/usrlocal/bin /usr/bin' '/var/roothome /root' '/var/home /home' '/var/opt /opt' \
		>>"$root/etc/selinux/targeted/contexts/files/file_contexts.subs_dist"
	echo 'store-root = /etc/selinux' >>"$root/etc/selinux/semanage.conf"
	printf 'SELINUX=permissive\nSELINUXTYPE=targeted\n' >"$root/etc/selinux/config"
	inside semodule --noreload --priority 100 --install "${files[@]}"
}

# The lab is sealed, so no public CA is trusted.
move_trust_store() (
	cd "$root/etc"
	rm -r ssl/certs/*
	mkdir -p pki/{ca-trust/{source/anchors,extracted/pem},tls/certs}
	touch pki/ca-trust/extracted/pem/tls-ca-bundle.pem
	ln -s ../../pki/ca-trust/extracted/pem/tls-ca-bundle.pem ssl/certs/ca-certificates.crt
	ln -s ../../ca-trust/extracted/pem/tls-ca-bundle.pem pki/tls/certs/ca-bundle.crt
)

# An emulated processor pays for each rule on each device, and for each unit file on a first boot. These are for
# hardware and services that no guest has.
trim() (
	cd "$root/usr/lib"
	rm -f udev/rules.d/*-{scsi-sg3*,autosuspend,drm,evdev,fido-id,input-id,persistent-{alsa,input,storage-tape,storage-mtd,v4l},sensor,serial}.rules \
		udev/rules.d/*-{btrfs,camera,joystick,memory,mouse,touchpad,power-switch,uaccess,seat*,probe_mtd,sound-card,dmi-id,infiniband,iocost,vconsole}.rules \
		tmpfiles.d/{20-*,home,provision,legacy,x11,credstore,journal-nocow,systemd-{network,pstore}}.conf
	find systemd/system -regextype egrep -regex '.*/(apt-|dpkg-|e2scrub|xfs_scrub|fstrim|netavark-|ssh.socket|ssh@|sshd|ldconfig|dracut-shutdown|dev-hugepages|proc-sys|sys-(fs|kernel)-|systemd-(networkd|pcr|tpm2|sysext|confext|hibernate|bsod|battery|boot|storagetm|pstore|quota|backlight|rfkill|binfmt|firstboot|creds|hwdb|initctl))[^/]*' -prune -exec rm -r {} +
	ln -s /dev/null systemd/system/modprobe@drm.service
)

run_dracut() {
	inside env DRACUT_NO_MKNOD=1 SYSTEMD_LOG_LEVEL=warning dracut --quiet --no-hostonly --no-hostonly-cmdline --no-early-microcode --nostrip --nohardlink --compress 'zstd -q -6' \
		--modules 'bash systemd systemd-initrd dracut-systemd base udev-rules kernel-modules network-manager ignition' \
		--drivers "$(xargs <<<"$boot_modules")" --install 'cat chown cut grep ip losetup ls md5sum stat touch true truncate' \
		/sysroot/dracut.img "$kernel"
}

prune() (
	cd "$root"
	for loader in usr/lib/{ISOLINUX,syslinux}; do [[ ! -e $loader ]] || mv "$loader" "$parts/"; done
	# syslinux needs one code page.
	find usr/lib/*/gconv -name '*.so' ! -name IBM850.so -delete
	rm -rf usr/libexec/podman/{podman-testing,rootlessport} usr/lib/podman/netavark-dhcp-proxy-client \
		usr/bin/{ignition-validate,perl*,apt*,dpkg*} usr/lib/{apt,dracut,udev/hwdb.*} usr/share/{ca-certificates,perl*,bash-completion,zsh} \
		usr/lib/*/{perl-base,libapt*,NetworkManager/*/*} \
		etc/{apt,dpkg,alternatives/*.gz,cron*,init.d,rc?.d,pam.d/ch*,logcheck,ufw,sv,runit,default/ssh} \
		etc/ssh/{ssh_host_*,moduli} etc/{hostname,resolv.conf} etc/systemd/system/* etc/containers/registries.conf.d/* \
		"$parts"/usr/{lib/modules,share/selinux}
)

shape_like_coreos() (
	cd "$root"
	rm -rf home root opt mnt srv usr/local var/*
	mkdir -p etc/issue.d
	for dir in home opt mnt srv; do ln -s var/$dir $dir; done
	ln -s var/roothome root
	ln -s ../var/usrlocal usr/local
	ln -sf ../chrony.conf etc/chrony/chrony.conf
	ln -sf multi-user.target usr/lib/systemd/system/default.target
	echo 'core:x:1000:1000:CoreOS Admin:/var/home/core:/bin/bash' >>etc/passwd
	echo 'core:*:20000::::::' >>etc/shadow
	echo 'core:x:1000:' >>etc/group
	echo 'core:!::' >>etc/gshadow
	# Ignition enables units through a preset, which systemd applies only on a first boot.
	rm etc/machine-id
	echo uninitialized >etc/machine-id
)

mkdir -p "$root/sysroot"
tar -xpf "$1" -C "$root" --no-same-owner --exclude='./dev/*'
mv "$root/unpacked" "$parts"
kernel=$(ls "$parts/usr/lib/modules")
copy_modules
compile_policy
move_trust_store
trim
run_dracut
prune
shape_like_coreos
