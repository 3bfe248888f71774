package nmstate

import (
	"fmt"
	"strings"
	"testing"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

const (
	static  = "ipv4: {enabled: true, address: [{ip: 192.0.2.9, prefix-length: 24}]}"
	static6 = "ipv6: {enabled: true, address: [{ip: '2001:db8::9', prefix-length: 64}]}"
)

func ifaces(entries ...string) string {
	return "interfaces: [{" + strings.Join(entries, "}, {") + "}]\n"
}
func eno1(fields string) string { return ifaces("name: eno1, " + fields) }
func routes(entries string) string {
	return eno1(static+", "+static6) + "routes: {config: [" + entries + "]}"
}
func rules(entries string) string { return eno1(static) + "route-rules: {config: [" + entries + "]}" }
func dns(fields string) string {
	return eno1(static+", "+static6) + "dns-resolver: {config: {" + fields + "}}"
}

func bond(mode, options string) string {
	return ifaces("name: b, type: bond, link-aggregation: {mode: " + mode + ", port: [eno1], options: {" + options + "}}")
}

func bridgePort(vlan string) string {
	return ifaces("name: b, type: linux-bridge, bridge: {port: [{name: eno1, vlan: {" + vlan + "}}]}")
}

const via = "next-hop-interface: eno1, next-hop-address: 192.0.2.1"

// mistakes pairs each mistake with its near miss: the two fill the %s of a document. A code that starts with "?" is a warning's.
var mistakes = []struct{ code, doc, wrong, right string }{
	// What nmstate loses in silence.
	{codes.NMStateUnknownInterface, routes("{destination: 0.0.0.0/0, next-hop-interface: %s}"), "eno2", "eno1"},
	{codes.NMStateMissingKey, routes("{%s" + via + "}"), "", "destination: 0.0.0.0/0, "},
	{"?" + codes.NMStateDuplicateRoute, routes("{destination: 0.0.0.0/0, " + via + "}, {destination: 0.0.0.0/0, metric: %s, " + via + "}"), "5", "0"},
	{codes.NMStateNotEnabled, eno1("ipv4: {%s dhcp: true}"), "", "enabled: true,"},
	{codes.NMStateNotEnabled, eno1("ipv6: {%s address: [{ip: '2001:db8::9', prefix-length: 64}]}"), "", "enabled: true,"},
	{"?" + codes.NMStateNotEnabled, eno1("ipv4: {enabled: false, dhcp: %s}"), "true", "false"},
	{codes.NMStateDuplicateInterface, ifaces("name: eno1", "name: %s"), "eno1", "eno2"},
	{codes.NMStateDuplicateInterface, ifaces("name: eno1", "name: eno2, profile-name: %s"), "eno1", "spare"},
	{"?" + codes.NMStateIgnored, eno1("ethernet: {%s speed: 100, duplex: full}"), "", "auto-negotiation: false,"},
	{"?" + codes.NMStateIgnored, eno1("ethtool: {coalesce: {%s: 5}}"), "tx-usecs", "rx-usecs"},
	{"?" + codes.NMStateIgnored, eno1("ipv6: {enabled: true, address: [{ip: '%s::9', prefix-length: 64}]}"), "fe80", "fd00"},
	{"?" + codes.NMStateIgnored, ifaces("name: b, type: %s, " + static), "ovs-bridge", "linux-bridge"},
	{"?" + codes.NMStateIgnored, eno1(static) + "dns-resolver: {%s: {server: [192.0.2.2]}}", "running", "config"},
	{"?" + codes.NMStateIgnored, bond("1", "") + "%s", "hostname: {config: a}", "description: a"},
	{"?" + codes.NMStateIgnored, ifaces("name: b, type: bond, link-aggregation: {mode: 1, port: [eno1]}", "name: eno1, state: %s"), "absent", "up"},
	{"?" + codes.NMStateIgnored, bond("%s", "ad_user_port_key: 3"), "1", "4"},
	{"?" + codes.NMStateIgnored, bond("1", "primary: %s"), "eno2", "eno1"},
	{"?" + codes.NMStateUnknownKey, eno1("802.1x: {eap-methods: [md5], identity: a, %s: b}"), "pasword", "password"},

	// What nmstate accepts though it cannot work.
	{codes.NMStateInvalidValue, eno1("mtu: %s"), "67", "68"},
	{codes.NMStateInvalidValue, eno1("type: %s"), "ethernt", "ethernet"},
	{codes.NMStateInvalidValue, ifaces("name: b, type: %s, bridge: {}"), "bridge", "linux-bridge"},
	{codes.NMStateInvalidAddress, eno1("mac-address: %s"), "52:54:00:12:34", "52-54-00-12-34-AB"},
	{codes.NMStateInvalidAddress, eno1("mac-address: %s"), "52:54:00:12:34:zz", "525400123456"},
	{codes.NMStateInvalidValue, ifaces("name: v, type: vlan, vlan: {base-iface: eno1, id: %s}"), "4095", "4094"},
	{codes.NMStateInvalidName, ifaces("name: %s"), "enp0s20f0u1.1000", "enp0s20f0u1.100"},
	{codes.NMStateInvalidName, ifaces("name: '%s'"), "sriov:eno1:0", "eno1v0"},
	{codes.NMStateInvalidName, ifaces("name: b, type: bond, link-aggregation: {mode: 1, port: ['%s']}"), "eno1 eno2", "eno1"},
	{codes.NMStateInvalidName, eno1("profile-name: '%s'"), "../up", "up link"},
	{codes.NMStateInvalidName, ifaces("name: %s, type: loopback"), "lo1", "lo"},
	{codes.NMStateBondOption, bond("%s", "lacp_rate: fast"), "active-backup", "802.3ad"},
	{codes.NMStateBondOption, bond("%s", "primary: eno1"), "802.3ad", "balance-alb"},
	{codes.NMStateBondOption, bond("1", "arp_interval: 100%s"), "", ", arp_ip_target: 192.0.2.1"},
	{codes.NMStateBondOption, bond("1", "arp_interval: %s, arp_ip_target: 192.0.2.1"), "0", "100"},
	{codes.NMStateBondOption, bond("1", "updelay: 200, miimon: %s"), "0", "100"},
	{codes.NMStateBondOption, bond("1", "num_grat_arp: 1, num_unsol_na: %s"), "2", "1"},
	{codes.NMStateDNSInterface, eno1("state: %s, "+static) + "dns-resolver: {config: {server: [192.0.2.2]}}", "down", "up"},
	{"?" + codes.NMStateDNSInterface, ifaces("name: eno1, state: %s, "+static, "name: eno2, "+static) + "dns-resolver: {config: {server: [192.0.2.2]}}", "down", "up"},
	{codes.NMStateDNSInterface, eno1("ipv4: {enabled: true, dhcp: %s}") + "dns-resolver: {config: {search: [example.com]}}", "false", "true"},
	{codes.NMStateMissingKey, eno1("identifier: mac-address%s"), "", ", mac-address: 52:54:00:12:34:56"},
	{codes.NMStateMissingKey, eno1("802.1x: {eap-methods: [peap], identity: a%s}"), "", ", phase2-auth: gtc"},
	{codes.NMStateInvalidValue, eno1("802.1x: {eap-methods: [md5], identity: a, password: '%s'}"), "<_password_hid_by_nmstate>", "secret"},
	{codes.NMStateInvalidValue, eno1(`description: "%s"`), `a\0b`, `a\nb`},
	{codes.NMStateInvalidValue, eno1("ipv6: {enabled: true, dhcp: true, dhcp-duid: %s}"), "en", "'00:03:00:01'"},
	{codes.NMStateInvalidValue, dns("search: ['%s']"), "a.example.com, b.example.com", "a.example.com"},
	{codes.NMStateInvalidValue, ifaces("name: b, type: linux-bridge, bridge: {options: {group-forward-mask: %s}}"), "4", "8"},
	{codes.NMStateInvalidValue, ifaces("name: b, type: linux-bridge, bridge: {options: {hash-max: %s}}"), "500", "512"},
	{codes.NMStateInvalidAddress, ifaces("name: b, type: linux-bridge, bridge: {options: {group-addr: '01:80:c2:00:00:%s'}}"), "02", "04"},
	{codes.NMStateInvalidAddress, routes("{destination: '%s', " + via + "}"), "::/0", "0.0.0.0/0"},
	{codes.NMStateInvalidName, ifaces("name: ib0.%s, type: infiniband, infiniband: {mode: datagram, base-iface: ib0, pkey: 0x8001}"), "1", "8001"},
	{codes.NMStateConflict, ifaces("name: ib0, type: infiniband, infiniband: {mode: datagram%s}"), ", pkey: 0x8001", ""},
	{codes.NMStateConflict, eno1("ethernet: {auto-negotiation: false, speed: 100%s}"), "", ", duplex: full"},
	{codes.NMStateConflict, eno1("ethernet: {sr-iov: {total-vfs: 2, vfs: [{id: %s, trust: true}]}}"), "2", "1"},
	{codes.NMStateConflict, ifaces("name: v, type: vlan, vlan: {base-iface: %s, id: 5}"), "v", "eno1"},
	{codes.NMStateConflict, ifaces("name: a, type: linux-bridge, controller: b", "name: b, type: linux-bridge%s"), ", controller: a", ""},
	{codes.NMStateConflict, ifaces("name: o, type: ovs-interface", "name: b, type: ovs-bridge, bridge: {port: [{name: %s}]}"), "eno1", "o"},
	{codes.NMStateRouteInterface, eno1("ipv4: {enabled: true, dhcp: %s}") + "routes: {config: [{destination: 0.0.0.0/0, " + via + "}]}", "false", "true"},
	{codes.NMStateEmpty, eno1("state: %s"), "absent", "down"},

	// What nmstate refuses too.
	{codes.NMStateUnknownKey, eno1("ipv4: {enabled: true, address: [{ip: 192.0.2.9, %s: 24}]}"), "prefix_length", "prefix-length"},
	{codes.NMStateUnknownKey, eno1("ipv4: {%s: true, dhcp: true}"), "enable", "enabled"},
	{codes.NMStateUnknownKey, eno1("ethtool: {feature: {%s: true}}"), "turbo", "gro"},
	{codes.NMStateInvalidValue, eno1("ipv4: {enabled: %s}"), "maybe", "1"},
	{codes.NMStateInvalidValue, dns("server: %s"), "192.0.2.2", "[192.0.2.2]"},
	{codes.NMStateInvalidValue, dns("options: ['%s']"), "ndots", "ndots:3"},
	{codes.NMStateInvalidAddress, dns("server: [%s]"), "dns.example.com", "192.0.2.2"},
	{codes.NMStateUnknownInterface, dns("server: ['fe80::1%%%s']"), "eno2", "eno1"},
	{codes.NMStateInvalidAddress, routes("{destination: %s, " + via + "}"), "0.0.0.0", "0.0.0.0/0"},
	{codes.NMStateConflict, routes("{destination: 10.0.0.0/8, route-type: blackhole%s}"), ", " + via, ""},
	{codes.NMStateConflict, routes("{destination: '%s', weight: 2, next-hop-interface: eno1}"), "::/0", "0.0.0.0/0"},
	{codes.NMStateMissingKey, ifaces("name: v, %s vlan: {base-iface: eno1, id: 5}"), "", "type: vlan,"},
	{codes.NMStateMissingKey, rules("{priority: 5%s}"), "", ", family: ipv4"},
	{codes.NMStateConflict, rules("{family: %s, ip-to: 10.0.0.0/8}"), "ipv6", "ipv4"},
	{codes.NMStateConflict, rules("{family: ipv4, fwmask: 1%s}"), "", ", fwmark: 1"},
	{codes.NMStateUnknownInterface, rules("{family: ipv4, iif: %s}"), "eno2", "eno1"},
	{codes.NMStateConflict, eno1("mtu: %s, " + static6), "1279", "1280"},
	{codes.NMStateConflict, eno1("ipv6: {enabled: true, dhcp: true, token: '::1', autoconf: %s}"), "false", "true"},
	{codes.NMStateConflict, ifaces("name: lo, type: loopback, ipv4: {enabled: %s}"), "false", "true"},
	{codes.NMStateConflict, eno1("%s: {}"), "dispatch", "ethtool"},
	{codes.NMStateBondOption, bond("1", "miimon: %s, arp_interval: 100, arp_ip_target: 192.0.2.1"), "100", "0"},
	{codes.NMStateBondOption, bond("2", "balance-slb: true, xmit_hash_policy: %s"), "0", "5"},
	{codes.NMStateBondOption, ifaces("name: b, type: bond, mac-address: 52:54:00:12:34:56, link-aggregation: {mode: 1, options: {fail_over_mac: %s}}"), "active", "follow"},
	{codes.NMStateConflict, ifaces("name: b, type: bond, link-aggregation: {mode: 1, port: [eno1], ports-config: [{name: %s}]}"), "eno2", "eno1"},
	{codes.NMStateConflict, ifaces("name: b, type: bond, link-aggregation: {mode: 1, port: [eno1], ports: %s}"), "[eno1]", "null"},
	{codes.NMStateConflict, ifaces("name: ib0, type: infiniband", "name: b, type: bond, link-aggregation: {mode: %s, port: [ib0]}"), "4", "1"},
	{codes.NMStateConflict, bridgePort("mode: trunk, trunk-tags: [{id: %s}, {id-range: {min: 5, max: 9}}]"), "9", "10"},
	{codes.NMStateConflict, bridgePort("mode: trunk, tag: 3, trunk-tags: [{id: 4}], enable-native: %s"), "false", "true"},
	{codes.NMStateConflict, bridgePort("mode: %s, tag: 0"), "trunk", "access"},
	{codes.NMStateUnknownInterface, ifaces("name: b, type: linux-bridge, copy-mac-from: eno1", "name: eno1%s"), "", ", mac-address: 52:54:00:12:34:56"},
	{codes.NMStateUnknownInterface, ifaces("name: b, type: linux-bridge", "name: eno1, controller: %s"), "c", "b"},
	{codes.NMStatePortConflict, ifaces("name: b, type: linux-bridge, bridge: {port: [%s]}", "name: eno1, controller: b"), "", "{name: eno1}"},
	{codes.NMStateMissingKey, ifaces("name: r, type: vrf, vrf: {port: [eno1]%s}"), "", ", route-table-id: 5"},
	{codes.NMStateDocumentCount, eno1(static) + "---\n%s", eno1(static), ""},

	// What is left to nmstatectl.
	{CodeUnsupported, ifaces("name: v, %s: {base-iface: eno1, mode: bridge}"), "type: ipvlan, ipvlan", "type: mac-vlan, mac-vlan"},
	{CodeUnsupported, routes("{destination: 0.0.0.0/0, %s: 10, " + via + "}"), "initcwnd", "cwnd"},
}

func TestMistakes(t *testing.T) {
	for _, m := range mistakes {
		wrong, right := fmt.Sprintf(m.doc, m.wrong), fmt.Sprintf(m.doc, m.right)
		code, warning := strings.CutPrefix(m.code, "?")
		config, findings := Parse("input.yaml", []byte(wrong))
		if len(findings) != 1 || findings[0].Code != code || (findings[0].Severity == diag.Warning) != warning {
			t.Errorf("%s\nwant one %s, got:\n%s", wrong, m.code, findings)
		}
		checkInvariants(t, config, findings)
		if _, findings := Parse("input.yaml", []byte(right)); len(findings) > 0 {
			t.Errorf("%s\nfalse alarm:\n%s", right, findings)
		}
	}
}

func TestFindingsComeInOneRunWithTheirPlaces(t *testing.T) {
	config, findings := Parse("a.yaml", []byte(`interfaces:
- name: eno1
  mtu: big
- name: eno2
  ipv4: {enabled: true, address: [{ip: 192.0.2.9, prefix-length: 24}]}
routes:
  config:
  - {destination: 0.0.0.0/0, next-hop-interface: eno2, gateway: 192.0.2.1}
`))
	var places []string
	for _, f := range findings {
		places = append(places, f.Pos.String()+" "+f.Value)
	}
	if got, want := strings.Join(places, ", "), "a.yaml:3:8 big, a.yaml:8:56 gateway"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if a := config.Addresses(); len(a) != 1 || a[0].Pos.String() != "a.yaml:5:40" {
		t.Errorf("the sound interface's address is lost: %v", a)
	}
}

func TestPasswordsStayOutOfFindings(t *testing.T) {
	for _, block := range []string{
		"password: [hunter2]", "password: {hunter2: a}", "password: a,hunter2", `password: "hunter2\a"`, "pasword: hunter2", "private-key-password: [hunter2]",
	} {
		_, findings := Parse("input.yaml", []byte(eno1("802.1x: {eap-methods: [md5], identity: a, "+block+"}")))
		if len(findings) == 0 || strings.Contains(fmt.Sprintf("%#v", findings), "hunter2") {
			t.Errorf("%s gives:\n%s", block, findings)
		}
	}
}

func TestWhatNMStateLosesIsKept(t *testing.T) {
	for doc, want := range map[string]string{
		routes("{destination: 0.0.0.0/0, metric: 9, " + via + "}, {destination: 0.0.0.0/0, metric: 5, " + via + "}"):  "route1=0.0.0.0/0,192.0.2.1,9\n",
		ifaces("name: a, state: down, "+static, "name: b, "+static) + "dns-resolver: {config: {server: [192.0.2.2]}}": "dns=192.0.2.2\n",
		eno1(`802.1x: {eap-methods: [md5], identity: 'CORP\node', password: " a\n[b]"}`):                              `identity=CORP\\node` + "\n" + `password=\sa\n[b]` + "\n",
	} {
		config, findings := Parse("input.yaml", []byte(doc))
		if n := len(config.Keyfiles); n == 0 || !strings.Contains(config.Keyfiles[n-1].Content, want) {
			t.Errorf("%s\nwant %q in the last of %v\n%s", doc, want, config.Keyfiles, findings)
		}
	}
}
