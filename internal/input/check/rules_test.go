package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/diag"
)

// rule is a mistake and its near miss: two values for one key of a site.
type rule struct {
	// code starts with "?" for a warning.
	code              string
	base              site
	key, wrong, right string
}

var (
	none       = sound.with("platform", "none", "vips", "")
	singleNode = none.with("masters", "1", "hosts", "1")
	dhcp       = sound.with("hosts", "0")
	withWorker = sound.with("workers", "1", "hosts", "4", "4.role", "worker")
	arbiter    = sound.with("masters", "2", "arbiters", "1", "3.role", "arbiter")
	fenced     = sound.with("masters", "2", "hosts", "2", "fencing", fence("node1")+","+fence("node2"), "overrides", `"featureSet": "TechPreviewNoUpgrade"`)
	balanced   = sound.with("vips", sound["vips"]+", loadBalancer: {type: UserManaged}")
	dualStack  = sound.with("machine", "{cidr: 10.0.1.0/24}, {cidr: 'fd00::/64'}", "services", "172.30.0.0/16, 'fd02::/112'",
		"pods", "{cidr: 10.128.0.0/14, hostPrefix: 23}, {cidr: 'fd01::/48', hostPrefix: 64}",
		"*.eth0", "ipv6: {enabled: true, address: [{ip: 'fd00::1#', prefix-length: 64}]}")
	ipv6Only = dhcp.with("machine", "{cidr: 'fd00::/64'}", "services", "'fd02::/112'", "pods", "{cidr: 'fd01::/48', hostPrefix: 64}",
		"vips", "apiVIPs: ['fd00::5'], ingressVIPs: ['fd00::6']", "rendezvous", "'fd00::11'")
	twoNICs  = sound.with("2.map", "{name: eth0, macAddress: '52:54:00:00:00:02'}, {name: eth1, macAddress: '52:54:00:00:01:02'}")
	mirrored = sound.with("source", "quay.io/openshift-release-dev", "release", byDigest,
		"pullSecret", `{"auths":{"mirror.example.com:8443":{"auth":"dXNlcjpodW50ZXIy"}}}`)
	byDigest = "quay.io/openshift-release-dev/ocp-release@sha256:" + strings.Repeat("a", 64)
)

func fence(host string) string {
	return fmt.Sprintf(`{"hostname": %q, "address": "redfish://%s.example.com/redfish/v1/Systems/1", "username": "u", "password": "hunter2"}`, host, host)
}

func vips(api, ingress string) string {
	return "apiVIPs: [" + api + "], ingressVIPs: [" + ingress + "]"
}
func release(tag string) string { return "quay.io/openshift-release-dev/ocp-release:" + tag }
func auth(entry string) string  { return `{"auths":{"quay.io":` + entry + `}}` }
func proxies(url string) string {
	return "httpProxy: '" + url + "', httpsProxy: http://proxy.example.com"
}
func noProxy(list string) string {
	return proxies("http://proxy.example.com") + ", noProxy: '" + list + "'"
}
func bmc(host, rest string) string {
	return "bmc: {address: 'redfish://" + host + "/redfish/v1/Systems/1', username: u" + rest + "}"
}

func static(name, ip string) string {
	return "{name: " + name + ", ipv4: {enabled: true, address: [{ip: " + ip + ", prefix-length: 24}]}}"
}

func vlan(parent, fields string) string {
	return "{name: v, type: vlan, vlan: {base-iface: " + parent + ", id: 5}, " + fields + "}"
}

func bondOf(ports string) string {
	return "{name: bond0, type: bond, link-aggregation: {mode: 1, port: [" + ports + "]}, ADDRESS}"
}

func onlyCapabilities(names string) string {
	return `"capabilities": {"baselineCapabilitySet": "None", "additionalEnabledCapabilities": [` + names + `]}`
}

func clusterRules() []rule {
	return []rule{
		{"cluster-name", sound, "name", "Lab", "lab-1"},
		{"cluster-name", sound, "name", strings.Repeat("a", 55), strings.Repeat("a", 54)},
		{"cluster-name", sound, "name", "lab.a", "laba"},
		{"cluster-name", none, "name", "lab..a", "lab.a"},
		{"cluster-name", none.with("platform", "external", "external", "platformName: mine"), "name", "lab.a", "lab-a"},
		{"base-domain", sound, "domain", "example_lab.com", "example.com."},
		{"base-domain", sound, "domain", "10.0.1.5.example.com", "10-0-1-5.example.com"},
		{"base-domain", sound, "domain", "10.0.1.5.Example.com", "0.1.5.example.com"},
		{"?base-domain", sound.with("release", byDigest), "domain", "10.0.1.5.example.com", "example.com"},
		{"base-domain", sound.with("release", byDigest), "domain", "example.a", "a.example"},
		{"base-domain", sound, "domain", strings.Repeat("a.", 90) + "com", strings.Repeat("a.", 90) + "io"},
		{"ntp-source", sound, "ntp", strings.Repeat("a", 52) + ".example.com", strings.Repeat("a", 51) + ".example.com"},
		{"ntp-source", sound, "ntp", "'fe80::1%eth0'", "'fd00::1'"},

		{"topology", dhcp.with("release", byDigest), "masters", "6", "5"},
		{"topology", dhcp.with("release", byDigest), "masters", "2", "4"},
		{"topology", singleNode, "workers", "1", "0"},
		{"topology", singleNode, "arbiters", "1", "0"},
		{"?topology", arbiter.with("hosts", "0"), "arbiters", "2", "1"},
		{"?topology", dhcp, "arbiters", "1", "0"},
		{"topology", fenced, "masters", "3", "2"},
		{"topology", fenced, "arbiters", "1", "0"},
		{"platform", singleNode, "platform", "baremetal", "none"},
		{"platform", arbiter, "platform", "vsphere", "baremetal"},
		{"platform", fenced, "platform", "vsphere", "baremetal"},
		{"?architecture", none, "arch", "s390x", "arm64"},
		{"?architecture", none, "arch", "ppc64le", "amd64"},
		{"platform", none.with("platform", "external", "manifest", "yes"), "external", "platformName: oci", "platformName: oci, cloudControllerManager: External"},
		{"missing-manifests", none.with("platform", "external", "external", "platformName: oci, cloudControllerManager: External"), "manifest", "", "yes"},
		{"?missing-manifests", none.with("platform", "external", "external", "platformName: mine, cloudControllerManager: External"), "manifest", "", "yes"},
		{"fencing", fenced, "overrides", "", `"featureSet": "CustomNoUpgrade", "featureGates": ["DualReplica=true"]`},
		{"fencing", fenced, "fencing", fence("node1"), fenced["fencing"]},
		{"fencing", fenced, "fencing", strings.Replace(fenced["fencing"], "redfish://node1.example.com/redfish/v1/Systems/1", "ipmi://192.0.2.9", 1),
			strings.Replace(fenced["fencing"], "redfish://", "idrac-redfish+https://", 1)},
		{"fencing", fenced, "fencing", fence("node1") + "," + fence("node1"), fenced["fencing"]},
		{"fencing", fenced, "fencing", fence("node1") + "," + fence("node3"), fence("node1") + "," + fence("node2.example.com")},
		{"fencing", fenced.with("fencing", fence("node1")+","+strings.Replace(fence("node2"), `"hostname": "node2"`, `"macAddress": "52:54:00:00:00:02"`, 1)),
			"release", release("4.21.0"), release("4.22.0")},
		{"too-many-hosts", withWorker, "4.role", "master", "''"},
		{"too-many-hosts", sound.with("*.role", "''"), "hosts", "4", "3"},
		{"?unlisted-hosts", sound, "workers", "1", "0"},

		{"network-type", sound, "networkType", "OpenShiftSDN", "OVNKubernetes"},
		{"network-type", sound, "networkType", "Kuryr", "OVNKubernetes"},
		{"network-type", sound.with("manifest", "yes"), "networkType", "OVNKubernets", "Calico"},
		{"network-type", singleNode, "networkType", "Calico", "OVNKubernetes"},
		{"?missing-manifests", sound.with("networkType", "Cilium"), "manifest", "", "yes"},
		{"cidr-host-bits", sound, "machine", "{cidr: 10.0.1.11/24}", "{cidr: 10.0.1.0/24}"},
		{"cidr-host-bits", sound, "services", "172.30.1.0/16", "172.30.1.0/24"},
		{"network-overlap", sound, "services", "10.131.0.0/16", "10.132.0.0/16"},
		{"network-overlap", sound, "pods", "{cidr: 10.0.0.0/14, hostPrefix: 23}", "{cidr: 10.4.0.0/14, hostPrefix: 23}"},
		{"network-overlap", sound, "services", "100.88.0.0/16", "100.89.0.0/16"},
		{"network-overlap", sound, "services", "169.254.127.0/24", "169.254.128.0/24"},
		{"network-overlap", sound.with("services", "100.64.0.0/16", "manifest", "yes"), "networkType", "OVNKubernetes", "Calico"},
		{"network-overlap", ipv6Only, "services", "'fd98::/112'", "'fd99::/112'"},
		{"host-prefix", sound, "pods", "{cidr: 10.128.0.0/14, hostPrefix: 26}", "{cidr: 10.128.0.0/14, hostPrefix: 25}"},
		{"host-prefix", sound, "pods", "{cidr: 10.128.0.0/22, hostPrefix: 23}", "{cidr: 10.128.0.0/21, hostPrefix: 23}"},
		{"host-prefix", singleNode, "pods", "{cidr: 10.128.0.0/24, hostPrefix: 23}", "{cidr: 10.128.0.0/23, hostPrefix: 23}"},
		{"host-prefix", sound.with("pods", "{cidr: 10.128.0.0/14}", "manifest", "yes"), "networkType", "OVNKubernetes", "Calico"},
		{"host-prefix", ipv6Only, "pods", "{cidr: 'fd01::/48', hostPrefix: 63}", ipv6Only["pods"]},
		{"address-families", dualStack, "services", "172.30.0.0/16", dualStack["services"]},
		{"address-families", dualStack, "machine", sound["machine"], dualStack["machine"]},
		{"address-families", sound, "services", "172.30.0.0/16, 172.31.0.0/16", "172.31.0.0/16"},
		{"address-families", dualStack, "services", "'fd02::/112', 172.30.0.0/16", dualStack["services"]},
		{"address-families", dualStack, "vips", vips("'fd00::5', 10.0.1.5", "10.0.1.6, 'fd00::6'"), vips("10.0.1.5, 'fd00::5'", "10.0.1.6, 'fd00::6'")},
		{"address-families", dualStack, "vips", vips("10.0.1.5, 'fd00::5'", "10.0.1.6"), sound["vips"]},
		{"machine-network-size", dhcp.with("rendezvous", "10.0.1.1", "workers", "1"), "machine", "{cidr: 10.0.1.0/30}", "{cidr: 10.0.1.0/29}"},
		{"machine-network-size", dhcp.with("machine", "{cidr: 10.0.1.0/28}"), "workers", "10", "9"},

		{"vip-missing", sound, "vips", "apiVIPs: [10.0.1.5]", sound["vips"]},
		{"vip-missing", sound.with("vips", ""), "platform", "vsphere", "none"},
		{"vip-outside-machine-network", sound, "vips", vips("10.0.2.5", "10.0.1.6"), vips("10.0.1.254", "10.0.1.6")},
		{"vip-outside-machine-network", sound, "vips", vips("10.0.1.5", "10.0.2.6"), vips("10.0.1.9", "10.0.1.9") + ", loadBalancer: {type: UserManaged}"},
		{"vip-in-use", sound, "vips", vips("10.0.1.5", "10.0.1.5"), sound["vips"]},
		{"vip-in-use", sound, "vips", vips("10.0.1.13", "10.0.1.6"), vips("10.0.1.14", "10.0.1.6")},
		{"vip-in-use", sound, "vips", vips("10.0.1.1", "10.0.1.6"), vips("10.0.1.3", "10.0.1.6")},
		{"vip-in-use", dualStack, "vips", vips("10.0.1.5, 'FD00:0::12'", "10.0.1.6, 'fd00::6'"), vips("10.0.1.5, 'fd00::5'", "10.0.1.6, 'fd00::6'")},
		{"vip-in-use", dhcp, "rendezvous", "10.0.1.5", "10.0.1.7"},
		{"reserved-address", sound, "vips", vips("10.0.1.255", "10.0.1.6"), vips("10.0.1.254", "10.0.1.6")},
		{"reserved-address", dhcp, "rendezvous", "10.0.1.0", "10.0.1.1"},
		{"reserved-address", dhcp, "rendezvous", "127.0.0.1", "10.0.1.1"},
		{"outside-machine-network", sound, "machine", "{cidr: 10.0.2.0/24}", sound["machine"]},
		{"outside-machine-network", dhcp, "rendezvous", "10.0.2.11", "10.0.1.99"},
		{"rendezvous-no-host", sound, "rendezvous", "10.0.1.10", "10.0.1.13"},
		{"rendezvous-no-host", sound.with("rendezvous", "10.0.1.99"), "3.ip", "10.0.1.13", ""},
		{"?rendezvous-no-host", twoNICs.with("rendezvous", "10.0.1.99"), "2.more", "", "{name: eth1, ipv4: {enabled: true, dhcp: true}}"},
		{"rendezvous-no-host", dualStack, "rendezvous", "'fd00::10'", "'FD00:0:0::11'"},
		{"rendezvous-worker", withWorker, "rendezvous", "10.0.1.14", "10.0.1.13"},
		{"rendezvous-worker", withWorker.with("4.role", "''", "rendezvous", "10.0.1.14"), "3.role", "master", "''"},

		{"ntp-source", sound, "ntp", "'ntp.example.com iburst'", "ntp.example.com, 'fd00::123'"},
		{"?ntp-source", sound, "ntp", "10.0.1.300", "10.0.1.30"},
		{"capabilities", none, "overrides", onlyCapabilities(`"Console"`), onlyCapabilities(`"Ingress"`)},
		{"capabilities", none, "overrides", onlyCapabilities(`"ingress"`), onlyCapabilities(`"Ingress"`)},
		{"capabilities", none, "overrides", onlyCapabilities(`"Ingress", "marketplace"`), onlyCapabilities(`"Ingress", "marketplace", "OperatorLifecycleManager"`)},
		{"capabilities", sound, "overrides", onlyCapabilities(`"Ingress"`), onlyCapabilities(`"Ingress", "baremetal"`)},
		{"capabilities", sound, "overrides", `"capabilities": {"baselineCapabilitySet": "4.18"}`, `"capabilities": {"baselineCapabilitySet": "v4.18"}`},
		{"feature-gates", sound, "overrides", `"featureGates": ["A=true"]`, `"featureSet": "CustomNoUpgrade", "featureGates": ["A=true"]`},
		{"feature-gates", sound, "overrides", `"featureSet": "CustomNoUpgrade", "featureGates": ["A"]`, `"featureSet": "CustomNoUpgrade"`},

		{"release-architecture", sound, "release", release("4.21.0-aarch64"), release("4.21.0-x86_64")},
		{"?release-without-engine", sound, "release", release("4.11.9"), release("4.17.0")},
		{"?engine-unauthenticated", sound, "release", release("4.16.0"), release("4.17.0")},
		{"release-too-old", arbiter, "release", release("4.18.0"), release("4.19.0")},
		{"?mirror-incomplete", mirrored, "source", registry.PublicRelease, registry.PublicRelease + " " + registry.PublicPayload},
		{"?registry-login", mirrored, "pullSecret", strings.Replace(mirrored["pullSecret"], ":8443", "", 1), mirrored["pullSecret"]},
		{"?registry-login", mirrored, "pullSecret", strings.Replace(mirrored["pullSecret"], ":8443", ":8443/", 1),
			strings.Replace(mirrored["pullSecret"], "mirror.example.com:8443", "https://mirror.example.com:8443/v1/", 1)},
		{"?registry-login", sound, "pullSecret", mirrored["pullSecret"], sound["pullSecret"]},
	}
}

func hostRules() []rule {
	second := sound.with("2.ip", "10.0.2.12", "2.gateway", "10.0.2.1")
	return []rule{
		{"hostname", sound, "2.hostname", "Node2", "node2.example.com"},
		{"hostname", sound, "2.hostname", "node_2", "2node"},
		{"hostname", sound, "2.hostname", strings.Repeat("a.", 31) + "aa", strings.Repeat("a", 63)},
		{"hostname", sound, "2.hostname", "localhost", "localhost1"},
		{"hostname", sound, "2.hostname", "localhost.example.com", "node.localhost"},
		{"hostname", sound, "2.hostname", "10.0.1.12", "10-0-1-12"},
		{"duplicate-hostname", sound, "2.hostname", "node1", "node11"},
		{"duplicate-mac", sound.with("1.map", "{name: eth0, macAddress: '52:54:00:00:00:ab'}"), "2.map", "{name: eth0, macAddress: '52:54:00:00:00:AB'}", "{name: eth0, macAddress: '52:54:00:00:00:AC'}"},
		{"duplicate-mac", sound, "2.eth0", "mac-address: '52:54:00:00:00:01'", "mac-address: '52:54:00:00:00:02'"},
		{"mac-not-unicast", sound, "2.map", "{name: eth0, macAddress: '53:54:00:00:00:02'}", "{name: eth0, macAddress: '5e:54:00:00:00:02'}"},
		{"?mac-mismatch", sound, "2.eth0", "mac-address: '52:54:00:00:00:99'", "mac-address: 52-54-00-00-00-02"},
		{"duplicate-interface-name", sound, "2.map", strings.Replace(twoNICs["2.map"], "eth1", "eth0", 1), twoNICs["2.map"]},
		{"device-name", sound, "2.hints", "deviceName: /dev/disk/by-id/wwn-0x5000", "deviceName: '/dev/disk/by-path/pci-0000:00:17.0-ata-1'"},
		{"device-name", sound, "2.hints", "deviceName: sda", "deviceName: /dev/sda"},
		{"device-name", sound, "2.hints", "deviceName: /dev/nvme0n1p1", "deviceName: /dev/nvme0n1"},
		{"disk-hint", sound, "2.hints", "hctl: '0:2:0'", "hctl: '0:2:0:0'"},
		{"?disk-hint", sound.with("1.hints", "wwn: '0x50a'"), "2.hints", "wwn: '0x50A'", "wwn: '0x50b'"},
		{"?bmc", sound.with("1.bmc", bmc("a", ", password: hunter2")), "2.bmc", bmc("a", ", password: hunter2"), bmc("b", ", password: hunter2")},
		{"?bmc", sound, "2.bmc", bmc("", ", password: hunter2"), "bmc: {address: 'ipmi://192.0.2.9', username: u, password: hunter2}"},
		{"?bmc", sound, "2.bmc", bmc("a", ""), bmc("a", ", password: hunter2")},

		{"duplicate-ip", sound, "3.ip", "10.0.1.12", "10.0.1.14"},
		{"duplicate-ip", sound.with("1.more", static("eno1", "10.9.0.1")), "2.more", static("eno1", "10.9.0.1"), static("anycast, type: dummy", "10.9.0.1")},
		{"reserved-address", sound, "2.ip", "10.0.1.255", "10.0.1.254"},
		{"reserved-address", sound, "2.gateway", "10.0.1.0", "10.0.1.254"},
		{"outside-machine-network", sound, "2.ip", "10.0.2.12", "10.0.1.22"},
		{"outside-machine-network", second, "2.more", "", "{name: eno1, ipv4: {enabled: true, dhcp: true}}"},
		{"outside-machine-network", second, "2.more", static("eno1", "10.0.3.12"), static("eno1", "10.0.1.12")},
		{"outside-machine-network", second.with("vips", balanced["vips"]), "machine", sound["machine"], twoSubnets},
		{"outside-machine-network", second.with("platform", "none", "vips", ""), "rendezvous", "10.0.2.12", "10.0.1.11"},
		{"outside-machine-network", singleNode, "machine", "{cidr: 10.0.2.0/24}", "{cidr: 10.0.0.0/16}"},
		{"outside-machine-network", dualStack, "2.eth0", "", "ipv6: {enabled: true, dhcp: true, autoconf: true}"},
		{"?outside-machine-network", sound.with("1.more", static("eno1", "10.0.2.11")), "rendezvous", "10.0.2.11", "10.0.1.11"},
		{"?prefix-length", sound, "2.length", "16", "24"},
		{"?network-overlap", sound, "2.more", static("eno1", "172.30.0.9"), static("eno1", "172.31.0.9")},

		{"unmapped-interface", sound, "2.more", "{name: eth1}", "{name: eno1}"},
		{"unmapped-interface", sound, "2.more", "{name: uplink}", "{name: uplink, identifier: mac-address, mac-address: '52:54:00:00:09:09'}"},
		{"unmapped-interface", twoNICs.with("2.via", "bond0"), "2.interfaces", bondOf("eth0, nic1"), bondOf("eth0, eth1")},
		{"?unmapped-interface", sound, "2.more", "{name: br0, type: linux-bridge, bridge: {port: [{name: eth1}]}}", "{name: br0, type: linux-bridge}"},
		{"?unmapped-interface", sound.with("2.map", "{name: eno1, macAddress: '52:54:00:00:00:02'}", "2.via", "bond0"), "2.interfaces", bondOf("eno2"), bondOf("eno1, eno2")},
		{"vlan-parent", twoNICs, "2.more", vlan("eth2", ""), vlan("eth1", "")},
		{"?vlan-parent", twoNICs, "2.more", vlan("eth1", "") + ", {name: eth1, state: down}", vlan("eth1", "") + ", {name: eth1}"},
		{"?vlan-parent", sound.with("2.via", "bond0"), "2.interfaces", bondOf("eth0") + "," + vlan("eth0", ""), bondOf("eth0") + "," + vlan("bond0", "")},
		{"vlan-mtu", sound.with("2.more", vlan("eth0", "mtu: 9000")), "2.eth0", "mtu: 8999", "mtu: 9000"},
		{"?vlan-mtu", sound, "2.more", vlan("eth0", "mtu: 1501"), vlan("eth0", "mtu: 1500")},
		{"?vlan-name", sound, "2.more", "{name: eth0.50, type: vlan, vlan: {base-iface: eth0, id: 5}}", "{name: eth0.5, type: vlan, vlan: {base-iface: eth0, id: 5}}"},
		{"?empty-bond", sound.with("2.via", "bond0"), "2.interfaces", bondOf(""), "{name: bond0, type: bond, link-aggregation: {mode: 1}, ADDRESS}, {name: eth0, controller: bond0}"},
		{"nmstate-unknown-interface", sound, "2.via", "eth1", "eth0"},
		{"gateway", sound, "2.gateway", "10.0.2.1", "10.0.1.254"},
		{"gateway", sound, "2.gateway", "10.0.1.12", "10.0.1.3"},
		{"?gateway", sound, "2.gateway", "10.0.1.11", "10.0.1.3"},
		{"gateway", sound.with("2.gateway", "10.0.2.1"), "2.routes", "", "{destination: 10.0.2.1, next-hop-interface: eth0}"},
		{"gateway", dualStack, "2.routes", "{destination: '::/0', next-hop-address: 'fd09::1', next-hop-interface: eth0}", "{destination: '::/0', next-hop-address: 'fe80::1', next-hop-interface: eth0}"},
		{"?default-route", sound, "2.gateway", "", "10.0.1.1"},
		{"?default-route", sound.with("2.more", static("eno1", "10.0.2.12")), "2.routes",
			"{destination: 0.0.0.0/0, next-hop-address: 10.0.2.1, next-hop-interface: eno1}", "{destination: 0.0.0.0/0, next-hop-address: 10.0.2.1, next-hop-interface: eno1, metric: 9}"},
		{"?no-name-server", sound.with("2.dns", ""), "2.more", "", "{name: eno1, ipv4: {enabled: true, dhcp: true}}"},
	}
}

func credentialRules(k keys) []rule {
	return []rule{
		{"pull-secret", sound, "pullSecret", strings.TrimSuffix(sound["pullSecret"], "}"), sound["pullSecret"]},
		{"pull-secret", sound, "pullSecret", "hunter2", sound["pullSecret"]},
		{"pull-secret", sound, "pullSecret", `{"auths":{}}`, auth(`{"auth":""}`)},
		{"pull-secret", sound, "pullSecret", auth(`{"password":"hunter2"}`), auth(`{"credsStore":"pass"}`)},
		{"pull-secret", sound, "pullSecret", auth(`{"auth":"user:hunter2"}`), auth(`{"auth":"YTpi"}`)},
		{"pull-secret", sound, "pullSecret", auth(`{"auth":"aHVudGVyMg=="}`), auth(`{"auth":"YTpi"}`)},
		{"ssh-key", sound, "sshKey", k.private, k.ed25519 + k.ecdsa},
		{"ssh-key", sound, "sshKey", k.ecdsa[:70] + `\n` + k.ecdsa[70:], k.ecdsa},
		{"ssh-key", sound, "sshKey", "hunter2", ""},
		{"ssh-key", sound, "sshKey", "no-pty " + k.ed25519, k.ed25519},
		{"ssh-key-fips", sound.with("overrides", `"fips": true`), "sshKey", k.ed25519, k.ecdsa},
		{"trust-bundle", sound, "bundle", "hunter2", k.cert},
		{"trust-bundle", sound, "bundle", k.cert + k.cert[:100], k.cert + k.cert},
		{"trust-bundle", sound, "bundle", k.cert + k.private, k.cert},
		{"?trust-bundle", sound, "bundle", k.expiredCert, k.cert},
		{"?trust-bundle", sound, "bundle", k.negativeCert, k.cert},
		{"proxy", sound, "proxy", proxies("user:hunter2@proxy.example.com:3128"), proxies("http://user:hunter2@proxy.example.com:3128")},
		{"proxy", sound, "proxy", proxies("http://user:hunter2/a@proxy.example.com"), proxies("http://user:hunter2%2Fa@proxy.example.com")},
		{"proxy", sound, "proxy", proxies("http://user:hunter2"), proxies("http://[fd00::9]:3128")},
		{"proxy", sound.with("release", release("4.23.0-x86_64")), "proxy", proxies("https://proxy.example.com"), "httpsProxy: https://proxy.example.com"},
		{"release-too-old", sound, "proxy", "httpsProxy: https://proxy.example.com", "httpsProxy: http://proxy.example.com"},
		{"proxy", sound, "proxy", proxies("http://proxy.example.com:99999"), proxies("http://proxy.example.com:9999/")},
		{"proxy", sound, "proxy", proxies("http://172.30.0.9"), proxies("http://172.31.0.9")},
		{"?proxy", sound, "proxy", "httpProxy: http://proxy.example.com", proxies("http://proxy.example.com")},
		{"?proxy", sound, "proxy", "noProxy: example.com", noProxy("example.com")},
		{"no-proxy", sound, "proxy", noProxy("a.example.com, b.example.com"), noProxy(".example.com,10.0.0.0/8,fd00::1,localhost")},
		{"no-proxy", sound, "proxy", noProxy("*.example.com"), noProxy("*")},
	}
}

// oneFormRules are about settings that only one input form has.
var oneFormRules = map[cluster.Form][]rule{
	cluster.FormInstallConfig: {
		{"architecture", none, "workerArch", "arm64", "amd64"},
		{"?architecture", withWorker, "workerArch", "arm64", "amd64"},
		{"topology", singleNode, "compute", " ", ""},
	},
	cluster.FormZTP: {
		{"vip-not-allowed", none, "vips", sound["vips"], ""},
		{"address-families", dualStack.with("machine", ""), "*.eth0", "", dualStack["*.eth0"]},
		{"platform", none, "networking", "userManagedNetworking: false", "userManagedNetworking: true"},
		{"vip-outside-machine-network", sound.with("machine", ""), "vips", vips("10.0.2.5", "10.0.1.6"), sound["vips"]},
		{"outside-machine-network", sound.with("machine", ""), "2.ip", "10.0.2.12", "10.0.1.22"},
	},
}

func TestRules(t *testing.T) {
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	keys := newKeys(t)
	for form, own := range oneFormRules {
		for _, r := range slices.Concat(clusterRules(), hostRules(), credentialRules(keys), parityRules(keys), parityRulesOf[form], own) {
			t.Run(string(form)+"/"+strings.TrimPrefix(r.code, "?"), func(t *testing.T) { r.test(t, form, keys) })
		}
	}
}

// test looks at the findings before Annotate has had its chance to redact them.
func (r rule) test(t *testing.T, form cluster.Form, keys keys) {
	run := func(text string) diag.List {
		c, findings := r.base.with(r.key, text).load(t, form)
		findings = append(findings, Run(c)...)
		// These are the loader's notes on settings that a case leaves in place for brevity.
		return slices.DeleteFunc(findings, func(d diag.Diagnostic) bool { return d.Code == "ignored-field" })
	}
	code, warning := strings.CutPrefix(r.code, "?")
	findings := run(r.wrong)
	if len(findings) != 1 || findings[0].Code != code || (findings[0].Severity == diag.Warning) != warning {
		t.Errorf("%s: %s\nwant one %s, got:\n%s", r.key, r.wrong, r.code, findings)
	} else if f := findings[0]; f.Line == 0 || f.Column == 0 || f.Hint == "" {
		t.Errorf("no place or no fix: %s", f)
	}
	for _, secret := range []string{"hunter2", "dXNlcjpodW50ZXIy", "aHVudGVyMg", keys.private[40:70]} {
		if strings.Contains(fmt.Sprintf("%#v", findings), secret) {
			t.Errorf("a secret is shown:\n%s", findings)
		}
	}
	if findings := run(r.right); len(findings) > 0 {
		t.Errorf("%s: %s\nfalse alarm:\n%s", r.key, r.right, findings)
	}
}

// Every release that refuses these also warns that its engine has no authentication, so they do not fit TestRules.
func TestPullSecretsThatOlderEnginesRefuse(t *testing.T) {
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	for form := range oneFormRules {
		for _, tc := range []struct{ entry, refuses, takes string }{
			{`{"auth":"dXNlcjpodW50ZXIyOng="}`, "4.13.0", "4.14.0"},
			{`{"credsStore":"pass"}`, "4.16.0", "4.17.0"},
		} {
			for version, want := range map[string]bool{tc.refuses: true, tc.takes: false} {
				c, _ := sound.with("pullSecret", auth(tc.entry), "release", release(version)).load(t, form)
				findings := Run(c)
				refused := slices.ContainsFunc(findings, func(d diag.Diagnostic) bool { return d.Code == "pull-secret" && d.Severity == diag.Error && d.Line > 0 })
				if shown := fmt.Sprintf("%#v", findings); refused != want || strings.Contains(shown, "hunter2") || strings.Contains(shown, "dXNlcj") {
					t.Errorf("%s, %s on %s:\n%s", form, tc.entry, version, findings)
				}
			}
		}
	}
}

func TestArchitecturesThatNeedThePlatformNone(t *testing.T) {
	c, _ := sound.with("arch", "s390x").load(t, cluster.FormInstallConfig)
	if findings := Run(c); len(findings) != 2 || findings[1].Code != "platform" || findings[1].Severity != diag.Error {
		t.Errorf("got:\n%s", findings)
	}
}

func TestNoNameIsMadeOfAMisplacedSecret(t *testing.T) {
	if fix := nameFix(auth(`{"auth":"hunter2"}`), maxDomain); strings.Contains(fix, "hunter2") {
		t.Errorf("the fix respells the secret: %s", fix)
	}
	if fix := nameFix("Rack_7", maxDomain); fix != "write rack-7" {
		t.Errorf("a mere slip gets %q", fix)
	}
}
