#!/bin/sh
# Writes the stand-in's Debian root file system to the tar file named by $1.
# This is the slow step; build.sh caches its result under this file's digest.
set -eu

packages='systemd systemd-sysv udev dbus kmod network-manager openssh-server sudo
podman crun netavark nftables ca-certificates curl iproute2 iputils-ping procps
ignition busybox-static e2fsprogs dosfstools mtools fdisk efibootmgr jq
isolinux syslinux syslinux-common'

# The kernel and GRUB are only unpacked, into /unpacked: installing them would
# pull in an initramfs generator and a boot loader installer.
# shellcheck disable=SC2016 # mmdebstrap's shell expands the hook
unpack='
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
mkdir "$1/unpacked" && cd "$1/unpacked"
kernel=$(apt-cache depends linux-image-amd64 | sed -n "s/.*Depends: \(linux-image-.*\)/\1/p")
apt-get download "$kernel" grub-efi-amd64-unsigned
for deb in *.deb; do dpkg-deb -x "$deb" . && rm "$deb"; done'

mode=unshare
[ "$(id -u)" -ne 0 ] || mode=root

mmdebstrap --mode="$mode" --variant=apt --architectures=amd64 --format=tar \
	--include="$(echo "$packages" | tr ' \n' ',,')" \
	--dpkgopt='path-exclude=/usr/share/doc/*' \
	--dpkgopt='path-exclude=/usr/share/man/*' \
	--dpkgopt='path-exclude=/usr/share/locale/*' \
	--customize-hook="$unpack" \
	trixie "$1"
