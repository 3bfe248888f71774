package check

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/nmstate"
	"agentgen/pkg/yamltree"
)

const (
	mainTable  = 254
	defaultMTU = 1500
)

// kernelName matches the names that the engine accepts without an entry in the MAC map.
var kernelName = regexp.MustCompile(`^en[PsvxXbucaipod]`)

// hostNet checks one host's networkConfig.
type hostNet struct {
	*checker
	host    *cluster.Host
	mapped  map[string]cluster.Interface
	defined map[string]nmstate.Interface
	// mapWhole is set when a name that is not in mapped is really missing from the MAC map.
	mapWhole bool
	// These are worked out once, when a finding first needs them.
	mappedNames, allNames func() []string
	idle                  func() (cluster.Interface, bool)
}

func (k *checker) hostNetwork(h *cluster.Host) {
	if h.Network == nil {
		return
	}
	n := hostNet{checker: k, host: h, mapped: macMapOf(h), defined: map[string]nmstate.Interface{}}
	n.mappedNames = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(n.mapped)) })
	n.allNames = sync.OnceValue(func() []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(n.mappedNames()), maps.Keys(n.defined)))))
	})
	n.idle = sync.OnceValues(func() (cluster.Interface, bool) { return idleNIC(h) })
	n.mapWhole = !h.Incomplete && len(h.Interfaces) > 0 && len(n.mapped) == len(h.Interfaces) &&
		!slices.ContainsFunc(h.Interfaces, func(nic cluster.Interface) bool { return !nic.Name.OK() })
	for _, i := range h.Network.Interfaces {
		if i.Type != "ovs-bridge" {
			n.defined[i.Name] = i
		}
	}
	for _, i := range h.Network.Interfaces {
		n.inMACMap(i)
		n.parent(i)
	}
	if h.Network.Incomplete {
		return
	}
	for _, i := range h.Network.Interfaces {
		n.vlanName(i)
	}
	n.emptyBonds()
	if n.gateways() && !k.outside[h.Index] {
		n.subnets()
		n.overlappingSubnets()
	}
	n.defaultRoutes()
	n.nameServers()
}

func (n hostNet) inMACMap(i nmstate.Interface) {
	if _, ok := n.mapped[i.Name]; ok || i.Type != "ethernet" || i.MatchByMAC || !n.mapWhole {
		return
	}
	if kernelName.MatchString(i.Name) {
		n.kernelNamed(i)
		return
	}
	// A port that is not listed may have the kernel's name, unless it is a bond's. One that is only switched off carries nothing.
	sure := !i.Down && (!i.Implied || n.defined[i.Controller].Type == "bond")
	if i.Implied && n.host.Network.Incomplete {
		return
	}
	n.reportf(sure, i.Pos, codes.UnmappedInterface, "interface %q of %s is not in the host's MAC map, so no NIC gets that name", i.Name, n.host.Label()).
		WithValue(i.Name).Also(n.host.Interfaces[0].Name.Pos, "the map has %s", prose.Some(n.mappedNames())).
		Fix("add %s with its macAddress to the host's interfaces, or use a name from that list", i.Name)
}

// kernelNamed warns when a name that is left to the kernel looks like a slip for a mapped NIC that nothing uses.
func (n hostNet) kernelNamed(i nmstate.Interface) {
	inUse := i.Controller != "" || i.IPv4.Enabled || i.IPv6.Enabled
	if nic, idle := n.idle(); idle && inUse && !i.Down && !n.host.Network.Incomplete {
		n.Warnf(i.Pos, codes.UnmappedInterface, "interface %q of %s is not in the host's MAC map, while %q is mapped and not configured", i.Name, n.host.Label(), nic.Name.V).
			WithValue(i.Name).Also(nic.Name.Pos, "the mapped NIC").Fix("use one name in both places, or map %s too if it is another NIC", i.Name)
	}
}

func (n hostNet) parent(i nmstate.Interface) {
	ref := i.Parent
	parent, defined := n.defined[ref.Text]
	_, mapped := n.mapped[ref.Text]
	warn := func(problem, fix string) {
		n.Warnf(ref.Pos, codes.VLANParent, "%q lies on %q, which %s", i.Name, ref.Text, problem).WithValue(ref.Text).Also(parent.Pos, "the parent").Fix("%s", fix)
	}
	switch {
	case ref.Text == "" || i.Down:
		return
	case !defined && !mapped:
		n.undefinedParent(i)
		return
	case parent.Down:
		warn("is down", "set the parent's state to up, with ipv4 and ipv6 off")
	case n.defined[parent.Controller].Type == "bond":
		warn("is a port of the bond "+parent.Controller, "write \"base-iface: "+parent.Controller+"\"")
	case parent.MatchByMAC && !mapped && !kernelName.MatchString(ref.Text):
		warn("is found by its MAC and never gets that name", "add the name to the host's MAC map")
	}
	if i.Type == "vlan" && i.MTU > cmp.Or(parent.MTU, defaultMTU) && !n.host.Network.Incomplete {
		f := n.reportf(parent.MTU != 0, i.MTUPos, codes.VLANMTU, "the MTU of %q is %d, above the %d of its parent %q", i.Name, i.MTU, cmp.Or(parent.MTU, defaultMTU), ref.Text).
			WithValue(strconv.Itoa(i.MTU)).Fix("set \"mtu: %d\" on %s too", i.MTU, ref.Text)
		if parent.MTU != 0 {
			f.Also(parent.MTUPos, "the parent's MTU")
		}
	}
}

func (n hostNet) undefinedParent(i nmstate.Interface) {
	if !n.mapWhole || n.host.Network.Incomplete {
		return
	}
	const mostOffered = 200
	known := n.allNames()
	known = slices.DeleteFunc(slices.Clone(known[:min(len(known), mostOffered)]), func(name string) bool { return name == i.Name })
	fix := "name one of: " + prose.Some(known)
	if near := yamltree.Suggest(i.Parent.Text, known); near != "" {
		fix = "did you mean " + strconv.Quote(near) + "?"
	}
	n.reportf(i.Type == "vlan", i.Parent.Pos, codes.VLANParent, "base-iface %q of %q is an interface that %s neither defines nor maps", i.Parent.Text, i.Name, n.host.Label()).
		WithValue(i.Parent.Text).Fix("%s", fix)
}

// gateways checks that each next hop can be reached, and reports whether all can.
func (n hostNet) gateways() bool {
	before := len(n.List)
	onLink := map[string][]netip.Prefix{}
	for _, r := range n.host.Network.Routes {
		if !r.NextHop.IsValid() || r.NextHop.IsUnspecified() {
			onLink[r.Interface.Text] = append(onLink[r.Interface.Text], r.Destination)
		}
	}
	direct := map[string]prefixSet{}
	for via, networks := range onLink {
		direct[via] = newPrefixSet(networks)
	}
	type hop struct {
		addr netip.Addr
		via  string
	}
	seen := map[hop]bool{}
	// The default routes come first, so that a gateway is judged by the route that matters most.
	for _, r := range slices.SortedStableFunc(slices.Values(n.host.Network.Routes), func(a, b nmstate.Route) int { return a.Destination.Bits() - b.Destination.Bits() }) {
		key := hop{r.NextHop, r.Interface.Text}
		if r.NextHop.IsValid() && !r.NextHop.IsUnspecified() && !direct[key.via].holds(r.NextHop) && !seen[key] {
			seen[key] = true
			n.gateway(r)
		}
	}
	return len(n.List) == before
}

func (n hostNet) gateway(r nmstate.Route) {
	gateway := r.NextHop
	ip := ipOf(n.defined[r.Interface.Text], gateway.Is6())
	if ip.Dynamic || len(ip.Addresses) == 0 || gateway.IsLinkLocalUnicast() {
		return
	}
	// The install depends on the default route, and on others only if they lead to something that it needs.
	vital, routed := r.Destination.Bits() == 0, false
	var subnets []netip.Prefix
	for _, a := range ip.Addresses {
		switch {
		case a.Prefix.Addr() == gateway:
			n.reportf(vital, r.NextHopPos, codes.Gateway, "the gateway %s is the address of %s itself", gateway, n.host.Label()).
				WithValue(gateway.String()).Also(a.Pos, "the host's address").Fix("write the router's address")
			return
		case a.Prefix.Contains(gateway):
			n.usableAddress(vital, "the gateway", r.NextHopPos, netip.PrefixFrom(gateway, a.Prefix.Bits()))
			n.gatewayIsAHost(r)
			return
		}
		subnets, routed = append(subnets, a.Prefix.Masked()), routed || a.Prefix.IsSingleIP()
	}
	// An address with no subnet can only have a gateway outside it, and NetworkManager adds the route to that itself.
	if routed {
		return
	}
	// When the host is outside the machine network and its gateway inside, it is the host's address that is wrong.
	if n.inMachine.holds(gateway) && n.outside[n.host.Index] {
		return
	}
	n.reportf(vital, r.NextHopPos, codes.Gateway, "the gateway %s is outside the subnet of %q on %s, %s", gateway, r.Interface.Text, n.host.Label(), prose.Some(subnets)).
		WithValue(gateway.String()).Also(ip.Addresses[0].Pos, "the interface's address").Fix("write the router's address on that subnet, or correct the prefix length")
}

// gatewayIsAHost leaves alone a host that is its own gateway too, since there its address is the one mistake.
func (n hostNet) gatewayIsAHost(r nmstate.Route) {
	other, held := n.holders[r.NextHop]
	if held && !slices.ContainsFunc(other.host.Network.Routes, func(its nmstate.Route) bool { return its.NextHop == r.NextHop }) {
		n.Warnf(r.NextHopPos, codes.Gateway, "the gateway %s of %s is the address of %s", r.NextHop, n.host.Label(), other.host.Label()).
			WithValue(r.NextHop.String()).Also(other.Pos, "that host's address").Fix("write the router's address")
	}
}

func (n hostNet) defaultRoutes() {
	type rank struct {
		is6    bool
		metric int64
	}
	defaults, withGateway := map[rank]nmstate.Route{}, false
	for _, r := range n.host.Network.Routes {
		if r.Destination.Bits() != 0 || r.Table != mainTable || r.Interface.Text == "" || n.defined[r.Interface.Text].Down {
			continue
		}
		key := rank{r.Destination.Addr().Is6(), r.Metric}
		if first, taken := defaults[key]; taken && r.Weight == 0 && first.Interface.Text != r.Interface.Text {
			n.Warnf(r.Pos, codes.DefaultRoute, "%s has default routes through both %q and %q with the same metric", n.host.Label(), first.Interface.Text, r.Interface.Text).
				Also(first.Pos, "the other route").Fix("keep the one on the machine network, or give the other a higher metric")
		}
		defaults[key], withGateway = r, withGateway || r.NextHop.IsValid() && !r.NextHop.IsUnspecified()
	}
	if !withGateway && n.withoutDHCP(func(ip nmstate.IP) bool { return ip.AutoGateway }) {
		n.Warnf(n.host.Network.Pos, codes.DefaultRoute, "%s has no default route through a gateway, which OpenShift needs even on an isolated network", n.host.Label()).
			Fix("add a route to 0.0.0.0/0 or ::/0, with a next-hop-address, under routes.config")
	}
}

func (n hostNet) nameServers() {
	if len(n.host.Network.DNSServers) == 0 && n.withoutDHCP(func(ip nmstate.IP) bool { return ip.AutoDNS }) {
		n.Warnf(n.host.Network.Pos, codes.NoNameServer, "%s has no name server, so it can look up neither the registry nor the API", n.host.Label()).
			Fix("add one under dns-resolver.config.server")
	}
}

// withoutDHCP reports whether the host configures its own addresses, and no interface gets from DHCP what automatic asks about.
func (n hostNet) withoutDHCP(automatic func(nmstate.IP) bool) bool {
	addressed := false
	for _, i := range n.host.Network.Interfaces {
		for _, ip := range []nmstate.IP{i.IPv4, i.IPv6} {
			if !i.Down && automatic(ip) {
				return false
			}
			addressed = addressed || !i.Down && (ip.Dynamic || len(ip.Addresses) > 0)
		}
	}
	return addressed
}
