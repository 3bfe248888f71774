#!/bin/sh
# Does to this host what OpenShift's bootstrap does. Each unit runs one step.
# A drop-in for kubelet.service can set PORTS, and one for bootkube.service can write master.ign for a single node.
# bootkube does not finish while /run/bootstrap-standin.hold exists.
set -eu

# etcd, konnectivity, the API server, the cloud-credential operator, the kubelet, the controllers, CoreDNS's health,
# the journal's gateway and the machine-config server.
: "${PORTS:=2041 2112 2379 2380 6060 6080 6443 8080 8091 8443 10250 10257 10259 10357 18080 19531 22623 22624}"
checkout=/var/ostree-container/checkout

case $1 in
install) # What the installer does once the files are written.
	echo '{}' >/root/.docker/config.json
	systemctl daemon-reload
	systemctl restart NetworkManager
	systemctl start node-image-pull node-image-overlay
	test -e /usr/bin/oc
	systemctl start bootkube approve-csr progress
	;;
pull)
	mkdir -p $checkout/usr $checkout/added/bin
	printf '#!/bin/sh\necho "the stand-in has no oc" >&2\nexit 1\n' >$checkout/added/bin/oc
	chmod 755 $checkout/added/bin/oc
	mount -t overlay -o ro,lowerdir=$checkout/added:/usr node-image $checkout/usr
	;;
overlay)
	mount -o rbind,ro $checkout/usr /usr
	;;
bind)
	mkdir -p /run/bootstrap-standin
	echo bootstrap >/run/bootstrap-standin/index.html
	for port in $PORTS; do
		# It binds every address of both families, and fails if it cannot, before it goes into the background.
		busybox httpd -p "$port" -h /run/bootstrap-standin || { echo "port $port is taken" >&2 && exit 1; }
	done
	echo "bound the ports $PORTS"
	;;
finish)
	while [ -e /run/bootstrap-standin.hold ]; do sleep 1; done
	mkdir -p /opt/openshift
	touch /opt/openshift/.bootkube.done
	echo "bootkube has finished"
	;;
*)
	echo "unknown step $1" >&2
	exit 2
	;;
esac
