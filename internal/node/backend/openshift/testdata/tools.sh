#!/bin/sh
# Plays oc, nmstatectl and the installer for a real assisted-service under test, by the name that it is called with.
set -eu

option() {
	name=$1
	shift
	for arg; do
		case $arg in "$name"=*) echo "${arg#*=}" ;; esac
	done
}

oc() {
	case "$*" in
	*--image-for=okd-rpms*) echo 'error: no image tag "okd-rpms" exists in the release image' >&2 && exit 1 ;;
	*--image-for=*) printf 'registry.example.test/ocp/art@sha256:%064d' 0 ;;
	"adm release info"*) printf %s "$PAYLOAD_VERSION" ;;
	"adm release extract"*) cp "$0" "$(option --to "$@")/$(option --command "$@")" ;;
	"image info"*) echo '{"config": {"architecture": "amd64"}}' ;;
	*) exit 2 ;;
	esac
}

# The installer's arguments are: create WHAT --dir DIR.
installer() {
	cd "$4"
	if [ "$2" = manifests ]; then
		# The signers must have come from the back end's override directory.
		test -s tls/admin-kubeconfig-signer.key
		if rm "$TMPDIR/installer-fails" 2>/dev/null; then
			echo 'level=error msg=failed to fetch Master Machines' >&2 && exit 1
		fi
		mkdir -p manifests openshift
		printf 'spec:\n  mastersSchedulable: false\n' >manifests/cluster-scheduler-02-config.yml
		printf 'status:\n  infrastructureTopology: SingleReplica\n' >manifests/cluster-infrastructure-02-config.yml
		return
	fi
	# The engine reads the cluster's id from this file of the bootstrap config.
	file='{"path": "/opt/openshift/manifests/cvo-overrides.yaml",
		"contents": {"source": "data:,spec%3A%20%7BclusterID%3A%2011111111-1111-4111-8111-111111111111%7D"}}'
	config='{"ignition": {"version": "3.2.0", "config": {"merge": [{"source": "https://192.0.2.1:22623/config/master"}]}},
		"storage": {"files": ['$file']}}'
	for name in bootstrap bootstrap-in-place-for-live-iso master arbiter worker; do
		echo "$config" >"$name.ign"
	done
	mkdir -p auth
	echo '{"clusterID": "11111111-1111-4111-8111-111111111111"}' >metadata.json
	: >auth/kubeconfig
	: >auth/kubeadmin-password
}

case ${0##*/} in
oc) oc "$@" ;;
nmstatectl) printf 'NetworkManager:\n- - eth0.nmconnection\n  - |\n    [connection]\n    id=eth0\n    interface-name=eth0\n' ;;
*) installer "$@" ;;
esac
