package check

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/pkg/diag"
)

const (
	twoSubnets = "{cidr: 10.0.1.0/24}, {cidr: 10.0.2.0/24}"
	vCenter    = "{server: vc.example.com, user: u, password: hunter2, datacenters: [dc1]}"
	element    = "{uuid: a, endpoint: {address: pe.example.com, port: 9440}}"
	custom     = `"featureSet": "CustomNoUpgrade", `
)

var (
	vsphere   = sound.with("platform", "vsphere")
	nutanix   = sound.with("platform", "nutanix")
	external  = none.with("platform", "external", "external", "platformName: mine")
	ipv6First = dhcp.with("machine", "{cidr: 'fd00::/64'}, {cidr: 10.0.1.0/24}", "services", "'fd02::/112', 172.30.0.0/16",
		"pods", "{cidr: 'fd01::/48', hostPrefix: 64}, {cidr: 10.128.0.0/14, hostPrefix: 23}", "vips", vips("'fd00::5'", "'fd00::6'"))
	withBMC = sound.with("*.bmc", "bmc: {address: 'redfish-virtualmedia://bmc#/redfish/v1/Systems/1', username: u, password: hunter2}")
)

// domain is a sound failure domain with some text replaced.
func domain(changes ...string) string {
	return strings.NewReplacer(changes...).Replace("{name: fd1, region: r1, zone: z1, server: vc.example.com, topology: " +
		"{datacenter: dc1, computeCluster: /dc1/host/c1, datastore: /dc1/datastore/d1, folder: /dc1/vm/f1, networks: [n1], resourcePool: /dc1/host/c1/Resources}}")
}

func domains(list ...string) string {
	return "vcenters: [" + vCenter + "], failureDomains: [" + strings.Join(list, ", ") + "],"
}

func prism(port, elements, subnets string) string {
	return "prismCentral: {endpoint: {address: pc.example.com, port: " + port + "}, username: u, password: hunter2}, prismElements: [" + elements + "], subnetUUIDs: [" + subnets + "],"
}

func numbered(count int) string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprint("n", i))
	}
	return strings.Join(names, ", ")
}

func baseline(set, names string) string {
	return strings.Replace(onlyCapabilities(names), "None", set, 1)
}

func join(subnet string) string {
	return "ovnKubernetesConfig: {ipv4: {internalJoinSubnet: " + subnet + "}}"
}

func addressed(name, ip string, length int) string {
	return strings.Replace(static(name, ip), "24}", fmt.Sprint(length, "}"), 1)
}

func parityRules(k keys) []rule {
	spareRoute := func(gateway, via string) string {
		return "{destination: 10.9.0.0/16, next-hop-address: " + gateway + ", next-hop-interface: " + via + "}"
	}
	calico := sound.with("networkType", "Calico", "manifest", "yes")
	certs := 65535 / len(strings.ReplaceAll(k.cert, `\n`, "\n"))
	return []rule{
		{"capabilities", none, "overrides", `"capabilities": {"additionalEnabledCapabilities": ["Console"]}`, baseline("vCurrent", `"Console"`)},
		{"capabilities", none, "overrides", baseline("v4.19", ""), baseline("v4.16", "")},
		{"capabilities", none, "overrides", baseline("v4.15", ""), baseline("v4.15", `"Ingress"`)},
		{"capabilities", none, "overrides", baseline("v4.14", `"Ingress"`), baseline("v4.14", `"Ingress", "OperatorLifecycleManager"`)},
		{"capabilities", none, "overrides", baseline("vCurrent", `"Telepathy"`), baseline("vCurrent", `"Storage"`)},
		{"?capabilities", none.with("release", release("4.22.0")), "overrides", baseline("vCurrent", `"Telepathy"`), ""},
		{"capabilities", vsphere, "overrides", baseline("v4.15", `"Ingress"`), baseline("v4.15", `"Ingress", "CloudControllerManager"`)},
		{"capabilities", external, "overrides", onlyCapabilities(`"Ingress"`), onlyCapabilities(`"Ingress", "CloudCredential"`)},
		{"?capabilities", sound.with("release", byDigest), "overrides", onlyCapabilities(`"Ingress"`), onlyCapabilities(`"Ingress", "baremetal"`)},
		{"feature-gates", sound, "overrides", `"featureSet": "LatencySensitive"`, `"featureSet": "DevPreviewNoUpgrade"`},
		{"feature-gates", sound, "overrides", custom + `"featureGates": ["A=yes"]`, custom + `"featureGates": ["A-b.c=1", "D=F"]`},
		{"feature-gates", arbiter, "overrides", custom + `"featureGates": ["HighlyAvailableArbiter=0"]`, custom + `"featureGates": ["A=0"]`},
		{"fencing", fenced, "overrides", custom + `"featureGates": ["DualReplica=0"]`, custom + `"featureGates": ["DualReplica=1"]`},
		{"platform", arbiter.with("platform", "none", "vips", ""), "release", release("4.21.0"), release("4.22.0")},
		{"release-architecture", dhcp.with("masters", "4"), "release", release("4.21.0-multi"), release("4.21.0-x86_64")},
		{"invalid-value", external, "external", "cloudControllerManager: Some", "cloudControllerManager: None"},

		{"network-type", sound, "networkType", "OVNKubernete", "ovnkubernetes"},
		{"reserved-address", sound, "services", "0.0.0.0/16", "1.0.0.0/16"},
		{"reserved-address", ipv6Only, "pods", "{cidr: '::/48', hostPrefix: 64}", ipv6Only["pods"]},
		{"network-size", sound, "services", "172.0.0.0/11", "172.16.0.0/12"},
		{"network-size", ipv6Only, "services", "'fd02::/107'", "'fd02::/108'"},
		{"?network-size", sound, "services", "172.30.0.0/26", "172.30.0.0/25"},
		{"host-prefix", fenced, "pods", "{cidr: 10.128.0.0/22, hostPrefix: 23}", "{cidr: 10.128.0.0/21, hostPrefix: 23}"},
		{"host-prefix", calico, "pods", "{cidr: 10.128.0.0/24}", "{cidr: 10.128.0.0/23, hostPrefix: 26}"},
		{"address-families", sound, "pods", sound["pods"] + ", {cidr: 10.132.0.0/14, hostPrefix: 23}", "{cidr: 10.128.0.0/13, hostPrefix: 23}"},
		{"address-families", sound.with("machine", twoSubnets), "vips", sound["vips"], balanced["vips"]},
		{"address-families", none, "machine", twoSubnets, none["machine"]},
		{"address-families", dualStack, "machine", dualStack["machine"] + ", {cidr: 10.0.2.0/24}", dualStack["machine"]},
		{"address-families", ipv6First, "platform", "vsphere", "baremetal"},
		{"address-families", ipv6First, "release", release("4.20.0"), release("4.21.0")},
		{"vip-outside-machine-network", balanced.with("vips", vips("10.0.2.5", "10.0.1.1")+", loadBalancer: {type: UserManaged}"), "machine", sound["machine"], twoSubnets},

		{"prefix-length", sound, "*.length", "25", "24"},
		{"subnet-overlap", sound, "2.more", static("eno1", "10.0.1.50"), static("eno1", "10.0.2.50")},
		{"subnet-overlap", sound.with("2.eth0", "", "2.more", static("eno1", "10.0.2.9")), "2.interfaces",
			"{name: eth0, ADDRESS}, " + static("eno1", "10.0.2.9") + ", " + addressed("eno2", "10.0.2.130", 25),
			"{name: eth0, ipv4: {enabled: true, address: [{ip: 10.0.1.12, prefix-length: 24}, {ip: 10.0.1.50, prefix-length: 24}]}}"},
		{"?reserved-address", sound, "2.more", static("eno1", "10.0.2.255"), static("eno1", "10.0.2.254")},
		{"gateway", singleNode, "1.length", "29", "32"},
		{"gateway", sound, "2.gateway", "169.253.0.1", "169.254.0.1"},
		{"?gateway", sound, "2.routes", spareRoute("10.0.2.1", "eth0"), spareRoute("10.0.1.3", "eth0")},
		{"?nmstate-unknown-interface", sound, "2.routes", spareRoute("10.0.1.3", "eth1"), spareRoute("10.0.1.3", "eth0")},
		{"?default-route", sound.with("2.gateway", ""), "2.routes", "{destination: 0.0.0.0/0, next-hop-interface: eth0}",
			"{destination: 0.0.0.0/0, next-hop-interface: eth0, next-hop-address: 10.0.1.1}"},
		{"?unmapped-interface", sound, "2.more", "{name: usb0, state: down}", "{name: eno1, state: down}"},
		{"duplicate-interface-name", sound.with("2.map", strings.Replace(twoNICs["2.map"], "eth1", "eth0", 1)), "2.ip", "10.0.1.12", ""},

		{"?ssh-key-fips", sound.with("overrides", `"fips": true`), "sshKey", k.ecdsa + k.ed25519, k.ecdsa + k.ecdsa},
		{"trust-bundle", sound, "bundle", strings.Repeat(k.cert, certs+1), strings.Repeat(k.cert, certs)},
		{"pull-secret", sound, "pullSecret", auth(`{"auth":"cA=="}`), auth(`{"auth":"OnA="}`)},
		{"proxy", sound, "proxy", proxies("HTTP://proxy.example.com"), proxies("http://Proxy.example.com")},
		{"proxy", sound, "proxy", proxies("http://224.0.0.9"), proxies("http://223.0.0.9")},
		{"no-proxy", sound, "proxy", noProxy("fe80::1%eth0"), noProxy("fe80::1")},
		{"proxy", sound, "proxy", proxies("http://proxy.example.com:"), proxies("http://proxy.example.com:80")},
		{"proxy", sound, "proxy", proxies("http://proxy.example.1"), proxies("http://1.example.com")},
		{"?no-proxy", sound, "proxy", noProxy("192.0.2."), noProxy("192.0.2.0/24")},
		{"?no-proxy", sound, "proxy", noProxy("example.com,"), noProxy("example.com.")},
	}
}

var parityRulesOf = map[cluster.Form][]rule{
	cluster.FormInstallConfig: {
		{"hypervisor", vsphere, "external", domains(domain("/dc1/datastore", "/dc2/datastore")), domains(domain("/dc1/datastore/", ""))},
		{"hypervisor", vsphere, "external", domains(domain("/dc1/vm/f1", "/dc1/f1")), domains(domain("/dc1/vm/f1", "f1"))},
		{"hypervisor", vsphere, "external", domains(domain("/dc1/host/c1,", "/dc2/host/c1,")), domains(domain("/dc1/host/c1,", "c1,"))},
		{"hypervisor", vsphere, "external", domains(domain("/dc1/host/c1/Resources", "pool")), domains(domain("Resources", "Resources/pool"))},
		{"hypervisor", vsphere, "external", domains(domain("c1/Resources", "c2/Resources")), domains(domain("/c1", "/c2"))},
		{"hypervisor", vsphere, "external", domains(domain(), domain("z1", "z2")), domains(domain(), domain("z1", "z2", "fd1", "fd2"))},
		{"hypervisor", vsphere, "external", domains(domain(), domain("fd1", "fd2")), domains(domain(), domain("r1", "r2", "fd1", "fd2"))},
		{"hypervisor", vsphere, "external", domains(domain("n1", numbered(11))), domains(domain("n1", numbered(10)))},
		{"hypervisor", nutanix, "external", prism("9440", element+", "+element, "a"), prism("9440", element, "a")},
		{"hypervisor", nutanix, "external", prism("9440", element, numbered(33)), prism("9440", element, numbered(32))},
		{"hypervisor", nutanix, "external", prism("9440", element, "a, a"), prism("9440", element, "a, b")},
		{"?hypervisor", nutanix, "external", prism("9440", "", "a"), ""},
		{"?hypervisor", vsphere, "external", domains(domain("n1", "")), domains(domain())},
		{"?unknown-key", sound, "compute", "compute: [{replicas: 0, hyperthreding: Enabled}],", "compute: [{replicas: 0, hyperthreading: Enabled}],"},
		{"unknown-key", sound, "compute", "compute: [{replcas: 0}],", "compute: [{replicas: 0}],"},
		{"invalid-value", nutanix, "external", prism("65536", element, "a"), prism("65535", element, "a")},

		{"provisioning", withBMC, "external", "clusterProvisioningIP: 172.23.0.3,", "clusterProvisioningIP: 172.22.0.9,"},
		{"provisioning", withBMC, "external", "clusterProvisioningIP: 172.22.0.10,", "clusterProvisioningIP: 172.22.0.10, provisioningNetwork: Unmanaged,"},
		{"provisioning", withBMC, "external", "provisioningNetworkCIDR: 'fd09::/63',", "provisioningNetworkCIDR: 'fd09::/64',"},
		{"provisioning", withBMC, "external", "provisioningNetworkCIDR: 172.22.0.0/29,", "provisioningNetworkCIDR: 172.22.0.0/28,"},
		{"provisioning", withBMC, "external", "provisioningNetworkCIDR: 10.0.0.0/23,", "provisioningNetworkCIDR: 10.0.0.0/24,"},
		{"provisioning", withBMC, "external", "provisioningDHCPRange: 172.22.0.10-172.22.0.20,", "provisioningDHCPRange: '172.22.0.10, 172.22.0.20',"},
		{"provisioning", withBMC, "external", "provisioningDHCPRange: '172.22.0.10,172.22.1.20',", "provisioningDHCPRange: '172.22.0.10,172.22.0.254',"},
		{"provisioning", withBMC, "external", "provisioningDHCPRange: '172.22.0.3,172.22.0.20',", "provisioningDHCPRange: '172.22.0.4,172.22.0.20',"},
		{"provisioning", withBMC, "external", "provisioningNetwork: Disabled, clusterProvisioningIP: 172.22.0.3,", "provisioningNetwork: Disabled, clusterProvisioningIP: 10.0.1.9,"},
		{"?bmc", withBMC.with("2.bmc", bmc("a", ", password: hunter2")), "external", "provisioningNetwork: Disabled,", ""},
		{"?bmc", withBMC, "2.bmc", "bmc: {address: 'telnet://a', username: u, password: hunter2}", "bmc: {address: a, username: u, password: hunter2}"},
	},
	cluster.FormZTP: {
		{"address-families", dualStack.with("hosts", "0"), "machine", "", dualStack["machine"]},
		{"trust-bundle", sound, "overrides", `"additionalTrustBundle": "hello"`, ""},
		{"provisioning", sound, "overrides", `"platform": {"baremetal": {"provisioningNetwork": "Managed", "clusterProvisioningIP": "172.23.0.3"}}`,
			`"platform": {"baremetal": {"provisioningNetwork": "Managed", "clusterProvisioningIP": "172.22.0.3"}}`},
	},
}

func errorCodes(t *testing.T, s site) (found []string) {
	c, findings := s.load(t, cluster.FormInstallConfig)
	for _, f := range append(findings, Run(c)...) {
		if f.Severity == diag.Error {
			found = append(found, f.Code)
		}
	}
	return found
}

// Older releases draw warnings of their own, and so does a join subnet: these look at the errors alone.
func TestRulesThatDifferByRelease(t *testing.T) {
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	twoVCenters := vsphere.with("external", strings.Replace(domains(domain()), vCenter, vCenter+", "+strings.Replace(vCenter, "vc.", "vc2.", 1), 1))
	twoNetworks := vsphere.with("external", domains(domain("n1", "n1, n2")))
	for name, tc := range map[string]struct {
		site                 site
		code, refuses, takes string
	}{
		"an old baseline":          {none.with("overrides", baseline("v4.15", "")), "capabilities", "4.16.0", "4.15.0"},
		"a later baseline":         {none.with("overrides", baseline("v4.18", "")), "capabilities", "4.17.0", "4.18.0"},
		"a later capability":       {none.with("overrides", baseline("vCurrent", `"Build"`)), "capabilities", "4.13.0", "4.14.0"},
		"baremetal, no MachineAPI": {sound.with("overrides", onlyCapabilities(`"Ingress", "baremetal"`)), "capabilities", "4.16.0", "4.17.0"},
		"a retired feature set":    {sound.with("overrides", `"featureSet": "LatencySensitive"`), "feature-gates", "4.16.0", "4.15.0"},
		"a later feature set":      {sound.with("overrides", `"featureSet": "DevPreviewNoUpgrade"`), "feature-gates", "4.15.0", "4.16.0"},
		"the arbiter's gate":       {arbiter.with("overrides", `"featureSet": "CustomNoUpgrade"`), "feature-gates", "4.19.0", "4.20.0"},
		"two vCenters":             {twoVCenters, "hypervisor", "4.16.0", "4.18.0"},
		"two vCenters' gate":       {twoVCenters, "feature-gates", "4.17.0", "4.18.0"},
		"two networks":             {twoNetworks, "hypervisor", "4.17.0", "4.15.0"},
		"two networks' gate":       {twoNetworks, "feature-gates", "4.18.0", "4.19.0"},
		"two subnets":              {nutanix.with("external", prism("9440", element, "a, b")), "hypervisor", "4.17.0", "4.18.0"},
		"two machine networks":     {none.with("machine", twoSubnets), "address-families", "4.13.0", "4.12.0"},
		"dual stack on vsphere":    {dualStack.with("platform", "vsphere"), "address-families", "4.12.0", "4.13.0"},
		"a moved join subnet":      {sound.with("services", "100.64.0.0/16", "networking", join("100.65.0.0/16")), "network-overlap", "4.19.0", "4.18.0"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := errorCodes(t, tc.site.with("release", release(tc.refuses))); !slices.Equal(got, []string{tc.code}) {
				t.Errorf("%s: got the errors %v, want %s", tc.refuses, got, tc.code)
			}
			// With a digest, the release may be one that takes it.
			for _, image := range []string{release(tc.takes), byDigest} {
				if got := errorCodes(t, tc.site.with("release", image)); len(got) > 0 {
					t.Errorf("%s: false alarm: %v", image, got)
				}
			}
		})
	}
}

func TestJoinSubnets(t *testing.T) {
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	behindProxy := sound.with("proxy", proxies("http://100.66.0.9"))
	for subnet, want := range map[string]string{"100.65.0.0/22": "", "100.65.0.0/23": "network-size", "'fd09::/64'": "invalid-cidr", "100.66.0.0/16": "proxy"} {
		if got := strings.Join(errorCodes(t, behindProxy.with("networking", join(subnet))), " "); got != want {
			t.Errorf("%s: got the errors %q, want %q", subnet, got, want)
		}
	}
}

func TestMirrorNames(t *testing.T) {
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	for wrong, right := range map[string]string{
		"[2001:db8::1]:5000/ocp": "192.0.2.1:5000/ocp", "mirror/ocp": "mirror:5000/ocp", "Mirror.example.com": "Mirror.example.com/ocp",
		"docker.io/busybox": "docker.io/library/busybox", "index.docker.io/library/busybox": "docker.io", "m-.example.com/ocp": "m-1.example.com/ocp",
		"m.example.com/a..b": "m.example.com/a__b", "m.example.com/" + strings.Repeat("a", 242): "m.example.com/" + strings.Repeat("a", 241),
	} {
		if got := errorCodes(t, sound.with("source", wrong)); !slices.Equal(got, []string{"invalid-mirror"}) {
			t.Errorf("%s: got the errors %v", wrong, got)
		}
		if got := errorCodes(t, sound.with("source", right)); len(got) > 0 {
			t.Errorf("%s: false alarm: %v", right, got)
		}
	}
}

func TestOnlyTheFirstReleaseTakesFiveControlPlanesAnywhere(t *testing.T) {
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	five := vsphere.with("hosts", "0", "masters", "5")
	for version, want := range map[string]string{"4.18.0": "", "4.19.0": "platform"} {
		if got := strings.Join(errorCodes(t, five.with("release", release(version))), " "); got != want {
			t.Errorf("%s: got the errors %q, want %q", version, got, want)
		}
	}
}

func TestTheOSModeHasNoRulesOfTheEngine(t *testing.T) {
	s := none.with("machine", twoSubnets, "services", "172.0.0.0/11", "2.more", static("eno1", "10.0.1.50"), "overrides", baseline("v4.15", ""))
	if got := errorCodes(t, s); len(got) != 4 {
		t.Errorf("the openshift mode gives the errors %v, want four", got)
	}
	if got := errorCodes(t, s.with("release", s["release"]+"\ninstallMode: os")); len(got) > 0 {
		t.Errorf("false alarm: %v", got)
	}
}
