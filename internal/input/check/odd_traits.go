package check

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
	"agentgen/pkg/nmstate"
)

// trait is a network setting that a host usually shares with its peers.
type trait int

const (
	vlanTrait trait = iota
	gatewayTrait
	nameServersTrait
	prefixTrait
	mtuTrait
	bondTrait
	traitCount
)

var traitNames = [traitCount]string{"VLAN", "gateway", "name server", "prefix length", "MTU", "bond mode"}

var bondModes = nmstate.BondModes()

// lacking is the value of a link that has no VLAN, or no bond.
const lacking = "none"

// reading is a trait's value. It is empty when the files do not give it.
type reading struct {
	value string
	at    diag.Pos
}

// uplink is a host's way onto one subnet.
type uplink struct {
	*Peer
	// address is not valid under DHCP.
	address netip.Prefix
	traits  [traitCount]reading
	// localDNS is set when one of the name servers is on this subnet.
	localDNS bool
}

// uplinksOf returns a link for each static address and for each interface that has only DHCP. main is the first with a
// gateway, else the first under DHCP, else the first of all. It alone carries the name servers.
func uplinksOf(p *Peer) (links []*uplink, main *uplink) {
	if p.Network == nil || p.Network.Incomplete {
		return nil, nil
	}
	below, gateways := layersOf(p.Network), gatewaysOf(p.Network)
	for i := range p.Network.Interfaces {
		top, before := &p.Network.Interfaces[i], len(links)
		if top.Down {
			continue
		}
		for _, a := range slices.Concat(top.IPv4.Addresses, top.IPv6.Addresses) {
			if a.Prefix.Addr().IsGlobalUnicast() && !a.Prefix.IsSingleIP() {
				link := &uplink{Peer: p, address: a.Prefix, traits: stackTraits(top, below)}
				link.traits[prefixTrait] = reading{strconv.Itoa(a.Prefix.Bits()), a.Pos}
				if r := gateways[exit{top.Name, a.Prefix.Addr().Is6()}]; r != nil && (a.Prefix.Contains(r.NextHop) || r.NextHop.IsLinkLocalUnicast()) {
					link.traits[gatewayTrait] = reading{r.NextHop.String(), r.NextHopPos}
				}
				links = append(links, link)
			}
		}
		if len(links) == before && (top.IPv4.Dynamic || top.IPv6.Dynamic) {
			links = append(links, &uplink{Peer: p, traits: stackTraits(top, below)})
		}
	}
	if len(links) == 0 {
		return nil, nil
	}
	first := slices.IndexFunc(links, func(link *uplink) bool { return link.traits[gatewayTrait].value != "" })
	if first < 0 {
		first = max(0, slices.IndexFunc(links, func(link *uplink) bool { return !link.address.IsValid() }))
	}
	links[first].readNameServers()
	return links, links[first]
}

// readNameServers takes them as a set, for sites vary the order on purpose. A host that asks itself is like any other that does.
func (link *uplink) readNameServers() {
	var servers []netip.Addr
	for _, s := range link.Network.DNSServers {
		if s.Addr != link.address.Addr() {
			servers = append(servers, s.Addr)
			link.localDNS = link.localDNS || link.address.Contains(s.Addr)
		}
	}
	if len(servers) > 0 {
		slices.SortFunc(servers, netip.Addr.Compare)
		link.traits[nameServersTrait] = reading{strings.Join(prose.Texts(slices.Compact(servers)), " "), link.Network.DNSServers[0].Pos}
	}
}

// exit is one address family of an interface.
type exit struct {
	name string
	is6  bool
}

// gatewaysOf gives the preferred default route of each exit.
func gatewaysOf(c *nmstate.Config) map[exit]*nmstate.Route {
	routes := map[exit]*nmstate.Route{}
	for i := range c.Routes {
		r := &c.Routes[i]
		key := exit{r.Interface.Text, r.NextHop.Is6()}
		if r.Destination.Bits() == 0 && r.NextHop.IsValid() && r.Table == mainTable && (routes[key] == nil || r.Metric < routes[key].Metric) {
			routes[key] = r
		}
	}
	return routes
}

// layersOf gives the interface that each one sends through: its parent, or else a port of its own or of its OVS bridge.
func layersOf(c *nmstate.Config) map[*nmstate.Interface]*nmstate.Interface {
	if len(c.Interfaces) == 1 {
		return nil
	}
	byName, portOf := map[string]*nmstate.Interface{}, map[string]*nmstate.Interface{}
	for n := range c.Interfaces {
		i := &c.Interfaces[n]
		if i.Type != "ovs-bridge" {
			byName[i.Name] = i
		}
		if i.Controller != "" && i.Type != "ovs-interface" && portOf[i.Controller] == nil {
			portOf[i.Controller] = i
		}
	}
	below := map[*nmstate.Interface]*nmstate.Interface{}
	for n := range c.Interfaces {
		i := &c.Interfaces[n]
		if below[i] = cmp.Or(byName[i.Parent.Text], portOf[i.Name]); i.Type == "ovs-interface" {
			below[i] = portOf[i.Controller]
		}
	}
	return below
}

// stackTraits reads the VLAN, bond and MTU from top down to its NIC. The highest layer that has one decides.
func stackTraits(top *nmstate.Interface, below map[*nmstate.Interface]*nmstate.Interface) (traits [traitCount]reading) {
	const deepest = 8
	note := func(t trait, value string, at diag.Pos) { traits[t] = cmp.Or(traits[t], reading{value, at}) }
	for i, depth := top, 0; i != nil && depth < deepest; i, depth = below[i], depth+1 {
		if i.MTU != 0 {
			note(mtuTrait, strconv.Itoa(i.MTU), i.MTUPos)
		}
		if i.Type == "vlan" {
			note(vlanTrait, strconv.Itoa(i.VLANID), i.VLANIDPos)
		}
		if i.Type == "bond" {
			// A bond gives its MTU to its ports, and does not take theirs.
			note(bondTrait, i.BondMode, i.BondModePos)
			break
		}
	}
	note(mtuTrait, strconv.Itoa(defaultMTU), top.Pos)
	// Open vSwitch may tag and bond on its own ports.
	if top.Type != "ovs-interface" {
		note(vlanTrait, lacking, top.Pos)
		note(bondTrait, lacking, top.Pos)
	}
	return traits
}

func (t trait) phrase(value string) string {
	switch {
	case value == lacking && t == bondTrait:
		return "no bond"
	case value == lacking:
		return "no " + traitNames[t]
	case t == nameServersTrait && strings.Contains(value, " "):
		return "name servers " + value
	}
	return fmt.Sprintf("%s %s", traitNames[t], value)
}

// follows reports whether a spreadsheet would put next below value: in one or more of its words, the last number is one higher.
func (t trait) follows(value, next string) bool {
	if value == next {
		return false
	}
	if t == bondTrait {
		mode := slices.Index(bondModes, value)
		return mode >= 0 && slices.Index(bondModes, next) == mode+1
	}
	return slices.EqualFunc(strings.Fields(value), strings.Fields(next), func(a, b string) bool {
		stem := strings.TrimRight(a, "0123456789")
		n, err := strconv.Atoi(a[len(stem):])
		return a == b || err == nil && b == stem+strconv.Itoa(n+1)
	})
}
