package scaffold

import (
	"cmp"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
)

func (o *Options) installConfig() *text {
	t := &text{}
	t.add("# The cluster as a whole. After any change, run: agentgen validate\napiVersion: v1\n")
	t.add("# The API will be at api.NAME.BASEDOMAIN, and applications at *.apps.NAME.BASEDOMAIN.\nmetadata:")
	t.from(flag("name"), "  name: %v", o.Name)
	t.from(flag("base-domain"), "baseDomain: %v\n", o.BaseDomain)
	o.pools(t)
	o.networking(t)
	o.platform(t)
	o.credentials(t)
	t.add(`
# Behind a proxy:
# proxy:
#   httpProxy: http://proxy.example.com:3128
#   httpsProxy: http://proxy.example.com:3128
#   noProxy: .example.com

# "agentgen init --mirror" keeps oc-mirror's mirrors in mirror/. For any other, also paste its CA as additionalTrustBundle:
# imageDigestSources:
#   - source: quay.io/openshift-release-dev/ocp-release
#     mirrors: [mirror.example.com:8443/openshift/release-images]
#   - source: quay.io/openshift-release-dev/ocp-v4.0-art-dev
#     mirrors: [mirror.example.com:8443/openshift/release]`)
	return t
}

func (o *Options) pools(t *text) {
	replicas := o.replicas()
	pool := func(head, indent string, role plan.Role, counted string) {
		t.from(flag(counted), "%v name: %v\n%vreplicas: %v", literal(head), role, literal(indent), replicas[role])
		t.from(flag("architecture"), "%varchitecture: %v", literal(indent), cmp.Or(o.Architecture, "amd64"))
	}
	origin := func(given *int, name string) string {
		if given == nil {
			return "hosts"
		}
		return name
	}
	t.add("# The install waits for this many hosts of each role.")
	pool("controlPlane:\n ", "  ", plan.Master, origin(o.ControlPlanes, "control-planes"))
	if replicas[plan.Arbiter] > 0 {
		pool("arbiter:\n ", "  ", plan.Arbiter, "hosts")
	}
	pool("compute:\n  -", "    ", plan.Worker, origin(o.Workers, "workers"))
}

func (o *Options) networking(t *text) {
	networks := o.machineNetworks()
	t.add("\nnetworking:\n  networkType: OVNKubernetes\n  # The hosts' own subnet.\n  machineNetwork:")
	for _, n := range networks {
		t.from(n.Pos, "    - cidr: %v", n.V)
	}
	var machine []netip.Prefix
	for _, n := range networks {
		machine = append(machine, n.V)
	}
	t.add("  # Pods and services. These stay inside the cluster, but must not overlap anything that it has to reach.\n  clusterNetwork:")
	families := oneOfEachFamily(machine)
	for _, is4 := range families {
		if is4 {
			t.from(t.origin, "    - cidr: %v\n      hostPrefix: 23", o.podRange(machine))
		} else {
			t.from(t.origin, "    - cidr: %v\n      hostPrefix: 64", freeRange(machine, "fd01::/48", "fd03::/48"))
		}
	}
	t.add("  serviceNetwork:")
	for _, is4 := range families {
		if is4 {
			t.from(t.origin, "    - %v", freeRange(machine, "172.30.0.0/16", "10.96.0.0/16"))
		} else {
			t.from(t.origin, "    - %v", freeRange(machine, "fd02::/112", "fd04::/112"))
		}
	}
}

// podRange is the usual /14, or a wider range when that lacks a /23 for each host.
func (o *Options) podRange(site []netip.Prefix) string {
	hosts := 0
	for _, n := range o.replicas() {
		hosts += n
	}
	if length := 23 - bits.Len(uint(hosts)); length < 14 {
		return freeRange(site, fmt.Sprintf("10.128.0.0/%d", max(length, 10)), fmt.Sprintf("10.192.0.0/%d", max(length, 10)))
	}
	return freeRange(site, "10.128.0.0/14", "172.24.0.0/14")
}

// oneOfEachFamily lists the address families of networks in order, with true for IPv4.
func oneOfEachFamily(networks []netip.Prefix) []bool {
	var families []bool
	for _, n := range networks {
		if is4 := n.Addr().Is4(); len(families) == 0 || len(families) == 1 && families[0] != is4 {
			families = append(families, is4)
		}
	}
	return families
}

// freeRange returns usual, or other when the site's own networks overlap it.
func freeRange(site []netip.Prefix, usual, other string) string {
	for _, n := range site {
		if n.Overlaps(netip.MustParsePrefix(usual)) {
			return other
		}
	}
	return usual
}

func (o *Options) platform(t *text) {
	if len(o.APIVIPs)+len(o.IngressVIPs) == 0 {
		t.add("\n# Your own DNS, and with several hosts your own load balancer, serve the cluster's names. See: agentgen plan")
		t.from(flag("api-vip"), "platform:\n  none: {}")
		return
	}
	t.add("\n# The cluster holds these unused addresses of the machine network itself, so it needs no load balancer.")
	t.from(flag("api-vip"), "platform:\n  baremetal:\n    apiVIPs:")
	for _, vip := range o.APIVIPs {
		t.from(flag("api-vip"), "      - %v", vip)
	}
	t.from(flag("ingress-vip"), "    ingressVIPs:")
	for _, vip := range o.IngressVIPs {
		t.from(flag("ingress-vip"), "      - %v", vip)
	}
	if slices.ContainsFunc(o.Hosts, hasBMC) {
		t.add("    # The hosts' BMCs boot them from virtual media, which needs no network of its own.\n    provisioningNetwork: Disabled")
	}
}

func (o *Options) credentials(t *text) {
	t.add("\n# Registry credentials. Keep this file private.")
	if o.PullSecret == "" {
		t.from(toBeFilledIn, "pullSecret: '<paste the pull secret here>'")
	} else {
		t.from(flag("pull-secret"), "pullSecret: %v", strings.Join(strings.Fields(string(o.PullSecret)), " "))
	}
	t.add("# Public keys that may log in to the hosts as the user core.")
	if key := strings.TrimSpace(string(o.SSHKey)); key != "" {
		t.from(flag("ssh-key"), "sshKey: %v", key)
	} else {
		t.add("# sshKey: ssh-ed25519 AAAA...")
	}
}

func (o *Options) settings() *text {
	t := &text{}
	t.add("# agentgen's own settings. Flags override them, and openshift-install does not read this file.\nversion: 1\n")
	t.add("# A version or a pull spec. Making an image needs it, here or as --release.")
	if o.Release != "" {
		t.from(flag("release"), "release: %v", o.Release)
	} else {
		t.add("# release: 4.21.0")
	}
	t.add(`
# A CoreOS live ISO to start from. Without it, the release's own is fetched once and cached.
# baseISO: rhcos-live.x86_64.iso

# Erase the disks and install as soon as every host is ready, without waiting to be told.
# autoInstall: true

# kernelArguments:
#   - console=ttyS0,115200`)
	return t
}
