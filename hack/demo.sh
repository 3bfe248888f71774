#!/bin/bash
# "make demo": makes an ISO from a copy of manifests-examples/demo and boots its three hosts in QEMU.
# BASE_ISO names a CoreOS live ISO to use in place of the stand-in. Arguments go to "agentgen lab".
set -euo pipefail
if [[ -n ${BASE_ISO:-} ]]; then
	[[ -f $BASE_ISO ]] || { echo "BASE_ISO: there is no file $BASE_ISO" >&2 && exit 1; }
	[[ $BASE_ISO == /* ]] || BASE_ISO=$PWD/$BASE_ISO
fi
cd "$(dirname "$0")/.."
dir=demo

# The copy is made once, so that edits to it last.
copy_example() {
	[[ ! -d $dir ]] || return 0
	rm -rf "$dir.partial"
	cp -R manifests-examples/demo "$dir.partial"
	ssh-keygen -q -t ed25519 -N '' -C demo -f "$dir.partial/id_ed25519"
	sed "s|^sshKey: .*|sshKey: $(<"$dir.partial/id_ed25519.pub")|" manifests-examples/demo/install-config.yaml >"$dir.partial/install-config.yaml"
	mv "$dir.partial" "$dir"
}

packages=(qemu-system-x86 openssh-client)
# shellcheck disable=SC2207 # one package a line
[[ -n ${BASE_ISO:-} ]] || packages+=($(<hack/standin/packages))
hack/apt-install.sh "${packages[@]}"
make --no-print-directory build
copy_example
if [[ -n ${BASE_ISO:-} ]]; then
	# CoreOS holds more in memory, and writes more, than the stand-in.
	set -- --memory 4096 --disk-size 20 "$@"
else
	echo "No BASE_ISO is given, so the demo uses a stand-in live ISO made from Debian packages."
	BASE_ISO=$(hack/standin/build.sh)
fi

# The address that create image prints is inside the lab. The lab prints the one to open.
bin/agentgen create image --dir "$dir" --base-iso "$BASE_ISO" >/dev/null
cat <<NOTE

The demo uses the os install mode: Install writes the operating system to the guests' disks, and no OpenShift.
Its hardware minimums are lowered to suit small guests (see $dir/agentgen.yaml).
Without KVM the guests take a minute or two to boot. For SSH, add: -i $dir/id_ed25519

NOTE
exec bin/agentgen lab --dir "$dir" --disks 2 "$@"
