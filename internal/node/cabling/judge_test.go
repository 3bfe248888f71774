package cabling

import (
	"net/netip"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/test/fleet"
)

func TestJudge(t *testing.T) {
	p := fleet.Plan(2, 0)
	p.Hosts[0].Interfaces[0].Switch, p.Hosts[0].Interfaces[0].Port = "leaf-2", "Eth1/7"
	physical := func(index int, name, mac string, bond int) host.Link {
		return host.Link{Index: index, Name: name, Kind: host.KindPhysical, MAC: mac, PermanentMAC: mac, Controller: bond, Bonded: bond != 0}
	}
	bonded := func(mode string) []host.Link {
		return []host.Link{
			physical(1, "eno1", fleet.MAC(0), 3), physical(2, "eno2", fleet.MAC(8), 3),
			{Index: 3, Name: "bond0", BondMode: mode}, {Index: 4, Name: "bond0.310", VLAN: 310, Parent: 3},
		}
	}
	plain := []host.Link{physical(1, "eno1", fleet.MAC(0), 0), physical(2, "eno2", fleet.MAC(8), 0)}
	plain[0].Addresses = []netip.Prefix{netip.PrefixFrom(fleet.Address(0), 16)}
	unlisted := []host.Link{physical(1, "eno1", fleet.MAC(9), 0)}
	const fine = "Nothing heard from the switches is at odds with this host's settings."
	for name, tc := range map[string]struct {
		links []host.Link
		wires []api.Wire
		want  string
	}{
		"silence":              {bonded(lacpMode), nil, ""},
		"no list of VLANs":     {bonded(lacpMode), []api.Wire{{Switch: "leaf-2", Port: "Eth1/7", NativeVLAN: 1, HeardVLANs: []int{301}}}, fine},
		"heard and not listed": {bonded(lacpMode), []api.Wire{{Switch: "leaf-2", Port: "Eth1/7", VLANs: []int{301}, HeardVLANs: []int{310}}}, fine},
		"VLAN kept off": {
			bonded(lacpMode), []api.Wire{{Switch: "leaf-2", Port: "Eth1/7", VLANs: []int{301}}},
			"eno1 is on leaf-2 Eth1/7, which carries VLAN 301 and not 310.",
		},
		"VLAN untagged": {
			bonded(lacpMode), []api.Wire{{Switch: "leaf-2", Port: "Eth1/7", NativeVLAN: 310, VLANs: []int{310}}},
			"eno1 is on leaf-2 Eth1/7, which carries VLAN 310 untagged, and this host tags it.",
		},
		"one partner":        {bonded(lacpMode), []api.Wire{{LACPPartner: "a"}, {LACPPartner: "a"}}, fine},
		"one port is silent": {bonded(lacpMode), []api.Wire{{LACPPartner: "a"}, {HeardVLANs: []int{310}}}, fine},
		"two partners": {
			bonded(lacpMode), []api.Wire{{LACPPartner: "a"}, {LACPPartner: "b", Switch: "leaf-3", Port: "9"}},
			"The ports of bond0 have different LACP partners, so they cannot work together: eno1 has a, eno2 has b on leaf-3 9.",
		},
		"another bond mode":   {bonded("active-backup"), []api.Wire{{LACPPartner: "a"}}, "The switch speaks LACP on eno1, and bond0 has the mode active-backup."},
		"LACP on a spare NIC": {plain, []api.Wire{{LACPPartner: "a"}, {LACPPartner: "b"}}, "The switch speaks LACP on eno1, which is in no bond."},
		"another port":        {plain, []api.Wire{{Switch: "leaf-2", Port: "Eth1/5"}}, "eno1 is on leaf-2 Eth1/5, and the sheet says leaf-2 Eth1/7."},
		"a stranger":          {unlisted, []api.Wire{{Switch: "leaf-2", Port: "Eth1/5"}}, fine},
		"a mistyped MAC": {
			unlisted, []api.Wire{{Switch: "leaf-2", Port: "Eth1/7"}},
			"eno1 is on leaf-2 Eth1/7, where the sheet has master-0 eno1 with the MAC 52:54:00:00:00:00. This NIC has 52:54:00:00:00:09.",
		},
	} {
		var nics []nic
		for i, w := range tc.wires {
			nics = append(nics, nic{tc.links[i], w})
		}
		got := ""
		for _, c := range judge(p, tc.links, nics) {
			if got += c.Message; c.Status != api.Success && (!c.Advisory || c.Fix == "") {
				t.Errorf("%s: this blocks, or has no fix: %+v", name, c)
			}
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestSpellings(t *testing.T) {
	for _, tc := range []struct {
		listed, heard string
		want          likeness
	}{
		{"Leaf 02", "leaf-2.example.com", agrees}, {"leaf-2", "leaf-2(FDO1234)", agrees}, {"leaf-2", "leaf-20", differs},
		{"leaf-2", "02:00:00:00:00:01", unknown}, {"192.0.2.7", "leaf-2", unknown}, {"", "leaf-2", unknown},
		{"leaf-1-12", "leaf-11-2", differs},
	} {
		if got := compareSwitch(tc.listed, api.Wire{Switch: tc.heard}); got != tc.want {
			t.Errorf("switch %+v: got %d", tc, got)
		}
	}
	for _, tc := range []struct {
		listed, heard, description string
		want                       likeness
	}{
		{"Eth1/5", "Ethernet1/5", "", agrees}, {"5", "Te1/0/5", "", agrees}, {"xe-0/0/5", "xe-0/0/5.0", "", agrees},
		{"xe-0/0/5", "517", "xe-0/0/5", agrees}, {"xe-0/0/5", "517", "server 7", unknown}, {"Eth1/5", "Eth2/5", "", differs},
		{"Eth1/5", "Eth1/15", "", differs}, {"the top one", "Eth1/5", "", unknown}, {"5", "02:00:00:00:00:01", "", unknown},
	} {
		if got := comparePort(tc.listed, api.Wire{Port: tc.heard, PortDescription: tc.description}); got != tc.want {
			t.Errorf("port %+v: got %d", tc, got)
		}
	}
}
