package check

import (
	"cmp"
	"net/netip"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/nmstate"
)

// overlappingSubnets applies the engine's rule that a host's subnets, in the cluster's address families, are apart. One
// interface may have several addresses in one subnet.
func (n hostNet) overlappingSubnets() {
	type subnet struct {
		nmstate.Address
		nic string
	}
	var all []subnet
	for _, i := range n.host.Network.Interfaces {
		for _, a := range slices.Concat(i.IPv4.Addresses, i.IPv6.Addresses) {
			if addr := a.Prefix.Addr(); !i.Down && addr.IsGlobalUnicast() && n.inUse[addr.Is6()] {
				all = append(all, subnet{a, i.Name})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b subnet) int {
		return cmp.Or(a.Prefix.Masked().Addr().Compare(b.Prefix.Masked().Addr()), cmp.Compare(a.Prefix.Bits(), b.Prefix.Bits()))
	})
	var outer subnet
	for _, inner := range all {
		// The engine's agent gives an IPv6 /128 the length of its interface's route.
		same := inner.Prefix.Bits() == outer.Prefix.Bits() || inner.Prefix.Bits() == 128
		switch {
		case !outer.Prefix.Overlaps(inner.Prefix):
			outer = inner
		case inner.nic == outer.nic && same, inner.Prefix.Addr() == outer.Prefix.Addr() && inner.nic == outer.nic:
		default:
			n.refusef(always, inner.Pos, codes.SubnetOverlap, "%s has %s on %q and %s on %q, and the engine installs no host whose subnets overlap",
				n.host.Label(), inner.Prefix, inner.nic, outer.Prefix, outer.nic).WithValue(inner.Prefix.String()).Also(outer.Pos, "the other address").
				Fix("give each interface a subnet of its own, bond the two, or add this address once the cluster runs")
			return
		}
	}
}

// vipSubnets applies the engine's rule that the machine network is the very subnet in which a host has the API VIP. The engine
// asks whichever host comes first, so the rule is sure to fail only when no host has that subnet.
func (k *checker) vipSubnets() {
	if !k.clusterManagedVIPs() || k.machineIsDerived() || k.HostsIncomplete || len(k.Hosts) < k.ExpectedHosts() || len(k.outside) > 0 || k.refuses(always) != sure {
		return
	}
	vips := k.Platform.APIVIPs.Values()
	for _, vip := range vips[:min(len(vips), 2)] {
		machine, inside := k.inMachine.holding(vip)
		mayHave := func(h cluster.Host) bool {
			return allStatic(&h, vip.Is6()) != sure || slices.ContainsFunc(h.Network.Addresses(), func(a nmstate.Address) bool {
				return a.Prefix.Masked() == machine || a.Prefix.Bits() == 128
			})
		}
		if !inside || len(k.Hosts) == 0 || slices.ContainsFunc(k.Hosts, mayHave) {
			continue
		}
		own := k.Hosts[0].Network.Addresses()
		if i := slices.IndexFunc(own, func(a nmstate.Address) bool { return machine.Contains(a.Prefix.Addr()) }); i >= 0 {
			k.wrongLength = append(k.wrongLength, machine)
			k.Errorf(own[i].Pos, codes.PrefixLength, "no host has the prefix length of machineNetwork %s, which the engine needs to place the VIPs: %s has %s", machine, k.Hosts[0].Label(), own[i].Prefix).
				WithValue(own[i].Prefix.String()).Also(k.Network.Machine.Pos, "the machine network").Fix("use the subnet's true prefix length in both")
		}
	}
}

// subnets compares the host's subnets with the cluster's networks.
func (n hostNet) subnets() {
	for _, a := range n.host.Network.Addresses() {
		addr := a.Prefix.Addr()
		if machine, inside := n.inMachine.holding(addr); inside {
			if a.Prefix.Bits() != machine.Bits() && !a.Prefix.IsSingleIP() && n.clusterManagedVIPs() && !n.machineIsDerived() && !slices.Contains(n.wrongLength, machine) {
				n.Warnf(a.Pos, codes.PrefixLength, "%s has %s, but machineNetwork is %s", n.host.Label(), a.Prefix, machine).WithValue(a.Prefix.String()).
					Also(n.Network.Machine.Pos, "the machine network").Fix("use the subnet's true prefix length in both")
			}
			continue
		}
		for _, list := range n.internal {
			if internal, inside := list.holding(addr); inside && len(n.machineNetworksFor(addr)) > 0 {
				n.Warnf(a.Pos, codes.NetworkOverlap, "the address %s of %s lies in %s %s, so pods cannot reach that subnet", addr, n.host.Label(), list.name, internal).
					WithValue(addr.String()).Also(list.Pos, "%s", list.name).Fix("move %s to a range that the site does not use", list.name)
			}
		}
	}
}

// spareAddresses returns a test for the addresses of h that the install does not depend on: those outside the machine
// networks, when h has another one inside.
func spareAddresses(h *cluster.Host, machine prefixSet) func(netip.Addr) bool {
	placed := slices.ContainsFunc(h.Network.Addresses(), func(a nmstate.Address) bool { return machine.holds(a.Prefix.Addr()) })
	return func(a netip.Addr) bool { return placed && !machine.holds(a) }
}
