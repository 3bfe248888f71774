package scaffold

import (
	"cmp"
	"fmt"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/input/sheet"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

const (
	// maxInterfaceName is the kernel's limit.
	maxInterfaceName = 15
	usualMTU         = 1500
)

// link is one interface of a host's networkConfig.
type link struct {
	name cluster.Value[string]
	kind string
	mtu  cluster.Value[int]
	// below holds a bond's ports, or a VLAN's base.
	below []*link
	// bond and vlan are set for those kinds.
	bond cluster.Value[string]
	vlan cluster.Value[int]
	// network is the one whose addresses the link has.
	network *sheet.Network
	isPort  bool
}

// stack is a host's interfaces, each after those that it rests on.
type stack struct {
	links    []*link
	bonds    int
	findings diag.List
	// main has the main network's addresses.
	main *link
}

// stackOf puts each network on its own NIC or bond, or on a VLAN of that, or else on a VLAN of the main network's.
func stackOf(h sheet.Host) *stack {
	s := new(stack)
	if len(h.Ports) == 0 {
		return s
	}
	shared := s.base(h.Network)
	s.main = s.place(&h.Network, shared)
	for i, n := range h.Further {
		base := shared
		if len(n.Ports) > 0 {
			base = s.base(n)
		}
		s.place(&h.Further[i], base)
	}
	unused := func(nic cluster.Interface) bool {
		return !slices.ContainsFunc(s.links, func(l *link) bool { return l.name == nic.Name })
	}
	if i := slices.IndexFunc(h.NICs, unused); i >= 0 && h.Bond.OK() && len(h.Ports) == 1 {
		s.findings.Warnf(h.NICs[i].MAC.Pos, codes.IgnoredField, "this NIC is left out of the bond, which has only one port").
			Fix(`if it belongs there, check its link, or give --column "HEADING=MAC"`)
	}
	for _, l := range slices.Backward(s.links) {
		s.raise(l)
	}
	for _, l := range s.links {
		// A VLAN would inherit the MTU that another network needs.
		if l.vlan.OK() && l.below[0].mtu.V > usualMTU {
			l.mtu = l.mtu.Or(usualMTU)
		}
	}
	return s
}

func (s *stack) add(l *link) *link {
	s.links = append(s.links, l)
	return l
}

func (s *stack) nic(nic cluster.Interface) *link {
	if i := slices.IndexFunc(s.links, func(l *link) bool { return l.name == nic.Name }); i >= 0 {
		return s.links[i]
	}
	return s.add(&link{name: nic.Name, kind: "ethernet"})
}

func (s *stack) base(n sheet.Network) *link {
	if !n.Bond.OK() {
		if len(n.Ports) > 1 && len(n.Addresses) > 0 {
			s.findings.Warnf(n.Ports[1].MAC.Pos, codes.IgnoredField, "this host has several MACs and no bond mode, so only the first NIC is configured").
				Fix("give a bond mode if the NICs form a bond")
		}
		return s.nic(n.Ports[0])
	}
	bond := &link{name: cluster.At(fmt.Sprint("bond", s.bonds), n.Bond.Pos), kind: "bond", bond: n.Bond}
	for _, nic := range n.Ports {
		port := s.nic(nic)
		port.isPort, bond.below = true, append(bond.below, port)
	}
	// Two networks may list the same bond.
	if i := slices.IndexFunc(s.links, func(l *link) bool { return l.bond.V == n.Bond.V && slices.Equal(l.below, bond.below) }); i >= 0 {
		return s.links[i]
	}
	s.bonds++
	return s.add(bond)
}

func (s *stack) place(n *sheet.Network, base *link) *link {
	top := base
	if n.VLAN.OK() {
		name := fmt.Sprintf("%s.%d", base.name.V, n.VLAN.V)
		if len(name) > maxInterfaceName {
			name = fmt.Sprint("vlan", n.VLAN.V)
		}
		if i := slices.IndexFunc(s.links, func(l *link) bool { return l.name.V == name }); i >= 0 {
			top = s.links[i]
		} else {
			top = s.add(&link{name: cluster.At(name, n.VLAN.Pos), kind: "vlan", vlan: n.VLAN, below: []*link{base}})
		}
	}
	if top.network != nil {
		s.findings.Errorf(cluster.First(cluster.Retype(n.VLAN, ""), top.name).Pos, codes.ConflictingValues, "the %s network and the %s network are both on %s", n.Name, nameOf(top.network), top.name.V).
			Fix("give each its own VLAN or NIC")
		return top
	}
	top.network, top.mtu = n, n.MTU
	return top
}

func nameOf(n *sheet.Network) string { return cmp.Or(n.Name, "main") }

// raise makes room for a link's MTU in those below it.
func (s *stack) raise(l *link) {
	for _, below := range l.below {
		needed := l.mtu.Or(usualMTU)
		switch has := below.mtu.Or(usualMTU).V; {
		case below.network != nil && needed.V > has:
			s.findings.Errorf(l.name.Pos, codes.ConflictingValues, "%s needs MTU %d on %s, where the %s network is untagged and has MTU %d", l.name.V, needed.V, below.name.V, nameOf(below.network), has).
				Fix("give both networks the same MTU, or the untagged one a VLAN or a NIC of its own")
		case below.network == nil && l.mtu.OK() && l.mtu.V > below.mtu.V && (l.mtu.V >= usualMTU || s.carriesOnly(below, l)):
			below.mtu = l.mtu
		}
	}
}

func (s *stack) carriesOnly(base, one *link) bool {
	return !slices.ContainsFunc(s.links, func(l *link) bool { return l != one && slices.Contains(l.below, base) })
}

// writeNetwork writes nothing for a host that uses DHCP on a plain NIC.
func writeNetwork(t *text, h sheet.Host) {
	s := stackOf(h)
	if s.main == nil || len(s.links) == 1 && len(h.Addresses) == 0 && !h.MTU.OK() {
		return
	}
	t.add("    networkConfig:\n      interfaces:")
	for _, l := range s.links {
		t.from(l.name.Pos, "        - name: %v\n          type: %v\n          state: up", l.name.V, l.kind)
		if l.mtu.OK() {
			t.from(cmp.Or(l.mtu.Pos, h.Pos), "          mtu: %v", l.mtu.V)
		}
		if l.bond.OK() {
			t.from(l.bond.Pos, "          link-aggregation:\n            mode: %v\n            options:\n              miimon: 100\n            port:", l.bond.V)
			for _, port := range l.below {
				t.from(port.name.Pos, "              - %v", port.name.V)
			}
		}
		if l.vlan.OK() {
			t.from(l.vlan.Pos, "          vlan:\n            base-iface: %v\n            id: %v", l.below[0].name.V, l.vlan.V)
		}
		if l.network != nil || !l.isPort {
			n := cmp.Or(l.network, new(sheet.Network))
			writeAddresses(t, n, "ipv4", l == s.main)
			writeAddresses(t, n, "ipv6", l == s.main)
		}
	}
	writeRouting(t, h, s.main.name.V)
}

func writeAddresses(t *text, n *sheet.Network, family string, isMain bool) {
	is4 := family == "ipv4"
	addresses := slices.DeleteFunc(slices.Clone(n.Addresses), func(a sheet.Address) bool { return a.V.Is4() != is4 })
	dhcp := is4 && len(n.Addresses) == 0 && (isMain || n.DHCP)
	t.from(t.origin, "          %v:\n            enabled: %v", family, literal(fmt.Sprint(dhcp || len(addresses) > 0)))
	if dhcp {
		t.add("            dhcp: true")
	}
	if dhcp && !isMain {
		t.add("            auto-gateway: false\n            auto-dns: false")
	}
	if len(addresses) == 0 {
		return
	}
	t.add("            dhcp: false")
	if !is4 {
		t.add("            autoconf: false")
	}
	t.add("            address:")
	for _, a := range addresses {
		t.from(a.Pos, "              - ip: %v\n                prefix-length: %v", a.V, a.Bits)
	}
}

func writeRouting(t *text, h sheet.Host, via string) {
	if len(h.Addresses) == 0 {
		return
	}
	if len(h.DNS) > 0 {
		t.from(h.DNS[0].Pos, "      dns-resolver:\n        config:\n          server:")
	}
	for _, server := range h.DNS {
		t.from(server.Pos, "            - %v", server.V)
	}
	if len(h.Gateways) > 0 {
		t.add("      routes:\n        config:")
	}
	for _, gateway := range h.Gateways {
		destination := "::/0"
		if gateway.V.Is4() {
			destination = "0.0.0.0/0"
		}
		t.from(gateway.Pos, "          - destination: %v\n            next-hop-address: %v\n            next-hop-interface: %v", destination, gateway.V, via)
	}
}
