#!/bin/sh
# Writes the Debian packages that the real engine calls, unpacked and not configured, to standard output as a tar file.
# build.sh caches the result under this file's digest.
set -eu

packages='base-files bash dash coreutils grep tar gzip util-linux systemd postgresql-17
dmidecode file fio nmap iputils-ping iputils-arping sg3-utils'

mode=unshare
[ "$(id -u)" -ne 0 ] || mode=root

mmdebstrap --mode="$mode" --variant=extract --architectures=amd64 --format=tar \
	--include="$(echo "$packages" | tr ' \n' ',,')" trixie -
