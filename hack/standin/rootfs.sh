#!/bin/sh
# rootfs.sh ARCH writes the stand-in's Debian tree, as a tar file, to its output. ARCH is Debian's name, such as amd64.
# This is the slow step; build.sh caches its result under this file's digest.
set -eu
arch=$1

packages='systemd systemd-sysv udev dbus kmod network-manager openssh-server sudo chrony
podman crun netavark nftables ca-certificates curl iproute2 iputils-ping procps jq busybox-static
ignition dracut-core dracut-network cpio zstd erofs-utils policycoreutils selinux-utils
e2fsprogs xfsprogs dosfstools mtools fdisk gdisk efibootmgr lvm2 mdadm multipath-tools open-iscsi'
[ "$arch" != amd64 ] || packages="$packages isolinux syslinux syslinux-common"

# These are only unpacked, into /unpacked: installing them would make an initramfs, install a boot loader and compile
# every module of the policy.
unpack="
export APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG
mkdir \"\$1/unpacked\" && cd \"\$1/unpacked\"
kernel=\$(apt-cache depends linux-image-$arch | sed -n 's/.*Depends: \(linux-image-.*\)/\1/p')
apt-get download \$kernel shim-signed grub-efi-$arch-signed selinux-policy-default
for deb in *.deb; do dpkg-deb -x \$deb . && rm \$deb; done"

mode=unshare
[ "$(id -u)" -ne 0 ] || mode=root

mmdebstrap --mode="$mode" --variant=apt --architectures="$arch" --format=tar \
	--include="$(echo "$packages" | tr ' \n' ',,')" \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--dpkgopt='path-exclude=/usr/share/man/*' \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	--customize-hook="$unpack" \
	trixie -
