package siteplan

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/input/manifest"
	"agentgen/test/testenv"
)

func TestEachPortAndLinkHasItsEffectiveSettings(t *testing.T) {
	const (
		address = "ipv4: {enabled: true, address: [{ip: 192.0.2.11, prefix-length: 24}]}"
		bond    = "{name: bond0, type: bond, link-aggregation: {mode: 802.3ad, port: [a, b]}"
		vlan    = "{name: v, type: vlan, " + address + ", vlan: {id: 100, base-iface: "
	)
	install, err := os.ReadFile(testenv.Root(t, "manifests-examples", "single-node", "install-config.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for name, tc := range map[string]struct{ interfaces, a, b, links string }{
		"a VLAN inherits": {bond + ", mtu: 9000}, " + vlan + "bond0}}",
			"bond0 (802.3ad) tagged 100 9000", "bond0 (802.3ad) tagged 100 9000", "v: VLAN 100 on bond0, MTU 9000"},
		"a VLAN asks for less":            {bond + ", mtu: 9000}, " + vlan + "bond0}, mtu: 1400}", "tagged 100 9000", "9000", "bond of a + b, MTU 9000; v: VLAN 100 on bond0, MTU 1400"},
		"a bond does not take its ports'": {"{name: a, type: ethernet, mtu: 9000}, " + bond + ", " + address + "}", "untagged 1500", "untagged 1500", "MTU 1500"},
		"tagged beside untagged": {"{name: a, type: ethernet, ipv4: {enabled: true, dhcp: true}}, {name: b, type: ethernet, state: down}, " + vlan + "a}}",
			"- untagged, tagged 100 1500", "", "v: VLAN 100 on a"},
		"a parent with no profile": {vlan + "b}}", "", "- tagged 100 1500", "v: VLAN 100 on b"},
		"a bridge": {"{name: a, type: ethernet, mtu: 9000}, {name: br, type: linux-bridge, " + address +
			", bridge: {port: [{name: a, vlan: {mode: trunk, trunk-tags: [{id-range: {min: 10, max: 19}}]}}]}}", "- untagged, tagged 10-19 9000", "", "br: MTU 9000"},
		"matched by MAC": {"{name: a, type: ethernet, identifier: mac-address, mac-address: '52:54:00:00:00:01', mtu: 9000, " + address + "}", "- untagged 9000", "", "a: MTU 9000"},
	} {
		t.Run(name, func(t *testing.T) {
			agent := `{apiVersion: v1beta1, kind: AgentConfig, metadata: {name: edge}, rendezvousIP: 192.0.2.11, hosts: [{hostname: h,
  interfaces: [{name: a, macAddress: "52:54:00:00:00:01"}, {name: b, macAddress: "52:54:00:00:00:02"}], networkConfig: {interfaces: [` + tc.interfaces + "]}}]}"
			c, findings := manifest.Load(t.Context(), fstest.MapFS{"install-config.yaml": {Data: install}, "agent-config.yaml": {Data: []byte(agent)}}, "site", manifest.Flags{})
			if findings.HasErrors() {
				t.Fatal(findings)
			}
			p, rows := New(c), map[string]string{}
			for line := range strings.Lines(p.Text()) {
				if cells := strings.Fields(line); len(cells) > 2 && cells[0] == "h" {
					rows[cells[1]] = strings.Join(cells, " ")
				}
			}
			for nic, want := range map[string]string{"a": tc.a, "b": tc.b} {
				if !strings.HasSuffix(rows[nic], want) || want == "" && rows[nic] != "" {
					t.Errorf("the port of %s is %q, want %q", nic, rows[nic], want)
				}
			}
			if !strings.Contains(squeezed(p), tc.links) || !strings.Contains(strings.Join(p.Hosts[0].Links, "; "), tc.links) {
				t.Errorf("no %q in\n%s", tc.links, p.Text())
			}
		})
	}
}
