#!/bin/bash
# Installs what "make lint" and "make test-lab" need beside Go. Debian enables the services of network-manager, lldpd,
# docker-registry, tgt and openssh-server, which the tests do not use: prefer a machine or container that you can discard.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t packages <hack/standin/packages
packages+=(
	make gcc libc6-dev git shellcheck                      # lint and the race detector
	qemu-system-x86 ovmf ipxe-qemu iproute2 openssh-client # guests
	qemu-system-arm qemu-efi-aarch64 tgt                   # aarch64 guests, and an iSCSI target
	xorriso libarchive-tools gdisk xfsprogs strace         # judges of images and of writes
	network-manager dbus-daemon lldpd nftables chromium fonts-dejavu-core docker-registry
	tang-common jose # a real Tang server
	openssh-server dnsmasq-base ansible-core # Windows workers
)
command -v npm >/dev/null || packages+=(npm)
hack/apt-install.sh "${packages[@]}"

tools=${AGENTGEN_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/agentgen-dev/conda}
for program in golangci-lint etcd kube-apiserver pwsh; do
	[[ -x $tools/bin/$program ]] && continue
	if ! command -v micromamba >/dev/null; then
		echo "$program is missing from $tools/bin. It comes from conda-forge: install micromamba and run this again." >&2
		exit 1
	fi
	echo "Installing golangci-lint, etcd, kube-apiserver and PowerShell from conda-forge into $tools"
	micromamba create -y -q -p "$tools" -c conda-forge 'golangci-lint=2.12' etcd kubernetes-server powershell
done
