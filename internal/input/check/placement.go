package check

import (
	"net/netip"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/nmstate"
)

// clusterManagedVIPs reports whether the hosts themselves hold the VIPs, which puts them all on one segment.
func (k *checker) clusterManagedVIPs() bool {
	lb := k.Platform.UserManagedLoadBalancer
	return k.platformHasVIPs() && !k.singleNode() && !k.Network.UserManaged.V && !lb.V && lb.State != cluster.Invalid
}

// ownBalancerVIPs reports whether the engine is told of VIPs on the user's load balancer. It wants them, and each host, in a machine network.
func (k *checker) ownBalancerVIPs() bool {
	return k.Platform.UserManagedLoadBalancer.V && k.platformHasVIPs() && !k.Network.UserManaged.V && k.Settings.Mode.UsesEngine() && !k.dualStack()
}

// placement checks where the VIPs, the rendezvous address and the hosts lie.
func (k *checker) placement() {
	k.setMachine(slices.DeleteFunc(slices.DeleteFunc(slices.Clone(k.machine), k.unusedMachineNetwork(false)), k.unusedMachineNetwork(true)))
	k.vips()
	for i := range k.Hosts {
		k.hostInMachineNetworks(&k.Hosts[i])
	}
	k.vipSubnets()
	k.rendezvous()
	before := len(k.List)
	if k.underivedFamily(); len(k.List) == before && k.Network.Machine.State == cluster.Absent && k.dualStack() && !k.badFamilies {
		k.refusef(always, k.Network.Machine.Pos, codes.AddressFamilies, "a cluster with both IPv4 and IPv6 needs a machineNetwork, and no host has a static address to take it from").
			Fix("add the hosts' two subnets under networking.machineNetwork")
	}
}

// underivedFamily reports an address family of the cluster for which the static hosts gave no machine network.
func (k *checker) underivedFamily() {
	owner, held := k.holders[k.RendezvousIP.V]
	if !held || k.Form != cluster.FormZTP || k.Network.Machine.State == cluster.Given || k.Network.Machine.State == cluster.Invalid || k.badFamilies {
		return
	}
	for _, service := range k.Network.Service.Items {
		addr := service.V.Addr()
		if certain := allStatic(owner.host, addr.Is6()); certain != unknown && !slices.Contains(familiesOf(k.Network.Machine.Items), family(addr)) {
			k.reportf(certain == sure, service.Pos, codes.AddressFamilies, "%s is %s, but %s has no such address", addressRange{service, "serviceNetwork"}, family(addr), owner.host.Label()).
				WithValue(service.V.String()).Also(owner.Pos, "that host's address").
				Fix("give the hosts an %s address each, or give clusterNetwork and serviceNetwork only the hosts' family", family(addr))
			return
		}
	}
}

// machineNetworksFor returns the usable machine networks of an address's family.
func (k *checker) machineNetworksFor(a netip.Addr) []netip.Prefix { return k.machineByFamily[a.Is6()] }

// unusedMachineNetwork returns the rule that reports a machine network of one family when everything lies outside it:
// that is one mistake, not many.
func (k *checker) unusedMachineNetwork(is6 bool) func(cluster.Value[netip.Prefix]) bool {
	placed := cluster.List[netip.Addr]{Items: k.placedAddresses(is6)}
	applies := len(placed.Items) > 0 && !k.machineIsDerived() && k.mustHoldSomething(is6)
	sorted, shown := slices.SortedFunc(slices.Values(placed.Values()), netip.Addr.Compare), prose.Some(placed.Values())
	return func(n cluster.Value[netip.Prefix]) bool {
		if !applies || n.V.Addr().Is6() != is6 || holdsAny(n.V, sorted) {
			return false
		}
		if first := placed.Items[0]; !k.badFamilies {
			k.Errorf(n.Pos, codes.OutsideMachineNetwork, "%s holds none of the cluster's addresses: %s", addressRange{n, "machineNetwork"}, shown).
				WithValue(n.V.String()).Also(first.Pos, "%s is outside it", first.V).Fix("set networking.machineNetwork to the subnet that the hosts are on")
		}
		return true
	}
}

// placedAddresses returns, once each, the addresses of one family that the files give to hosts and VIPs.
func (k *checker) placedAddresses(is6 bool) []cluster.Value[netip.Addr] {
	var placed []cluster.Value[netip.Addr]
	if k.RendezvousIP.OK() {
		placed = append(placed, k.RendezvousIP)
	}
	if k.clusterManagedVIPs() {
		placed = slices.Concat(placed, k.Platform.APIVIPs.Items, k.Platform.IngressVIPs.Items)
	}
	for i := range k.Hosts {
		for _, a := range k.Hosts[i].Network.Addresses() {
			placed = append(placed, cluster.At(a.Prefix.Addr(), a.Pos))
		}
	}
	seen := map[netip.Addr]bool{}
	return slices.DeleteFunc(placed, func(a cluster.Value[netip.Addr]) bool {
		repeated := seen[a.V]
		seen[a.V] = true
		return repeated || a.V.Is6() != is6
	})
}

// mustHoldSomething reports whether one of placedAddresses has to lie in a machine network, whatever DHCP gives out.
func (k *checker) mustHoldSomething(is6 bool) bool {
	if k.everyHostInEveryNetwork() && slices.ContainsFunc(k.Hosts, func(h cluster.Host) bool { return allStatic(&h, is6) == sure }) {
		return true
	}
	if len(k.machineByFamily[is6]) > 1 {
		return false
	}
	if k.clusterManagedVIPs() && slices.ContainsFunc(k.Platform.APIVIPs.Values(), func(a netip.Addr) bool { return a.Is6() == is6 }) {
		return true
	}
	owner, held := k.holders[k.RendezvousIP.V]
	return k.RendezvousIP.OK() && k.RendezvousIP.V.Is6() == is6 && (!held || allStatic(owner.host, is6) == sure)
}

func (k *checker) everyHostInEveryNetwork() bool { return k.clusterManagedVIPs() || k.singleNode() }

func (k *checker) rendezvous() {
	ip := k.RendezvousIP
	if !ip.OK() {
		return
	}
	if !ip.V.IsGlobalUnicast() {
		k.Errorf(ip.Pos, codes.ReservedAddress, "rendezvousIP %s is not an address that other hosts can reach", ip.V).WithValue(ip.V.String()).
			Fix("write the address of a control-plane host")
		return
	}
	if owner, held := k.holders[ip.V]; held {
		k.rendezvousRole(owner)
	} else if candidates, certainty := k.controlPlaneAddresses(ip.V); certainty != unknown {
		k.reportf(certainty == sure, ip.Pos, codes.RendezvousNoHost, "rendezvousIP %s is no host's address, so no host would start the service", ip.V).
			WithValue(ip.V.String()).Fix("write the address of a control-plane host: %s", prose.Some(candidates))
		return
	}
	k.rendezvousNetwork()
}

func (k *checker) rendezvousRole(owner holder) {
	ip, role := k.RendezvousIP, owner.host.Role
	switch {
	case role.V == plan.Worker:
		k.Errorf(ip.Pos, codes.RendezvousWorker, "rendezvousIP %s belongs to %s, which is a worker", ip.V, owner.host.Label()).WithValue(ip.V.String()).
			Also(owner.Pos, "the worker's address").Fix("write the address of a control-plane host")
	case role.V == "" && role.State != cluster.Invalid && !k.badTopology && k.countRole(plan.Master) == k.ControlPlane.Replicas.V && len(k.Hosts) <= k.ExpectedHosts():
		k.Errorf(ip.Pos, codes.RendezvousWorker, "rendezvousIP %s belongs to %s, which has no role while other hosts fill the control plane", ip.V, owner.host.Label()).
			WithValue(ip.V.String()).Also(owner.Pos, "that host's address").Fix("write the address of a host whose role is master")
	}
}

func (k *checker) countRole(role plan.Role) int {
	n := 0
	for i := range k.Hosts {
		if k.Hosts[i].Role.V == role {
			n++
		}
	}
	return n
}

// controlPlaneAddresses returns the static addresses that the rendezvous host could have, and how sure it is that ip is not one more.
func (k *checker) controlPlaneAddresses(ip netip.Addr) ([]netip.Addr, certainty) {
	allListed := len(k.Hosts) >= k.ExpectedHosts() ||
		k.countRole(plan.Master) >= k.ControlPlane.Replicas.V && k.countRole(plan.Arbiter) >= k.Arbiter.Replicas.V
	if !k.replicasKnown() || k.HostsIncomplete || len(k.Hosts) == 0 || !allListed {
		return nil, unknown
	}
	var addrs []netip.Addr
	certain := sure
	for i := range k.Hosts {
		if h := &k.Hosts[i]; h.Role.V != plan.Worker {
			certain = min(certain, allStatic(h, ip.Is6()))
			for _, a := range h.Network.Addresses() {
				addrs = append(addrs, a.Prefix.Addr())
			}
		}
	}
	return addrs, certain
}

func (k *checker) rendezvousNetwork() {
	ip := k.RendezvousIP
	network, inside := k.inMachine.holding(ip.V)
	owner, held := k.holders[ip.V]
	switch {
	case inside && !held:
		k.usableAddress(true, "rendezvousIP", ip.Pos, netip.PrefixFrom(ip.V, network.Bits()))
	case inside || k.machineIsDerived() || !k.measurable(ip.V) || held && k.outside[owner.host.Index]:
	default:
		// On a host that is in the machine network too, the address is only unusual.
		k.reportf(!held, ip.Pos, codes.OutsideMachineNetwork, "rendezvousIP %s is outside machineNetwork %s", ip.V, prose.Some(k.Network.Machine.Values())).
			WithValue(ip.V.String()).Also(k.Network.Machine.Pos, "the machine network").Fix("use a control-plane host's address in the machine network")
	}
}

// measurable reports whether it is a new finding that an address is outside the machine networks.
func (k *checker) measurable(a netip.Addr) bool {
	return len(k.machineNetworksFor(a)) > 0 || len(k.machine) > 0 && len(k.machine) == len(k.Network.Machine.Items) && !k.badFamilies
}

func (k *checker) hostInMachineNetworks(h *cluster.Host) {
	everyNetwork := k.everyHostInEveryNetwork()
	if h.Network == nil || !everyNetwork && !k.ownBalancerVIPs() && k.holders[k.RendezvousIP.V].host != h {
		return
	}
	addresses := h.Network.Addresses()
	var own []netip.Addr
	inSome, certain := map[bool]bool{}, map[bool]certainty{false: allStatic(h, false), true: allStatic(h, true)}
	for _, a := range addresses {
		addr := a.Prefix.Addr()
		own, inSome[addr.Is6()] = append(own, addr), inSome[addr.Is6()] || k.inMachine.holds(addr)
	}
	slices.SortFunc(own, netip.Addr.Compare)
	networks := k.firstMachine
	if everyNetwork {
		networks = k.machine
	}
	for _, n := range networks {
		is6 := n.V.Addr().Is6()
		if inside := holdsAny(n.V, own) || !everyNetwork && inSome[is6]; !inside && certain[is6] != unknown && !k.badFamilies {
			k.reportOutside(h, addresses, n, certain[is6] == sure)
			return
		}
	}
}

func (k *checker) reportOutside(h *cluster.Host, addresses []nmstate.Address, n cluster.Value[netip.Prefix], sure bool) {
	k.outside[h.Index] = true
	at, value, has := h.Network.Pos, "", "no "+family(n.V.Addr())+" address"
	var own []netip.Prefix
	for _, a := range addresses {
		if a.Prefix.Addr().Is4() != n.V.Addr().Is4() {
			continue
		}
		if own = append(own, a.Prefix); len(own) == 1 {
			at, value = a.Pos, a.Prefix.Addr().String()
		}
	}
	if len(own) > 0 {
		has = prose.Some(own)
	}
	k.reportf(sure, at, codes.OutsideMachineNetwork, "%s has no address in machineNetwork %s: it has %s", h.Label(), n.V, has).WithValue(value).
		Also(n.Pos, "the machine network").Fix("give the host an address in %s; further NICs may be on any network", n.V)
}
