package check

import (
	"net/netip"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

func (k *checker) vips() {
	api, ingress := k.Platform.APIVIPs, k.Platform.IngressVIPs
	all := slices.Concat(api.Items, ingress.Items)
	switch managed := k.Network.UserManaged; {
	case k.badTopology || !k.Platform.Type.OK() || managed.State == cluster.Invalid:
	case managed.State == cluster.Given && k.Platform.Type.State == cluster.Given && k.networkingContradictsPlatform():
		k.Errorf(managed.Pos, codes.Platform, "userManagedNetworking is %t, which the platform %s does not allow", managed.V, k.Platform.Type.V).
			Also(k.Platform.Type.Pos, "the platform").Fix("write %t, or leave it out", !managed.V)
		return
	case managed.V || k.singleNode() || !k.platformHasVIPs():
		if len(all) > 0 {
			k.Errorf(all[0].Pos, codes.VIPNotAllowed, "the VIP %s cannot be set on a single node, or with user-managed networking", all[0].V).
				WithValue(all[0].V.String()).Fix("remove the API and ingress VIPs; DNS names the host or the load balancer instead")
		}
		return
	default:
		k.vipsPresent()
	}
	if k.vipFamilies("apiVIPs", api) && k.vipFamilies("ingressVIPs", ingress) {
		k.vipsPaired()
	}
	for _, vip := range api.Items {
		k.vip("the API VIP", vip)
	}
	for _, vip := range ingress.Items {
		if same := slices.IndexFunc(api.Items, func(a cluster.Value[netip.Addr]) bool { return a.V == vip.V }); same < 0 {
			k.vip("the ingress VIP", vip)
		} else if k.clusterManagedVIPs() {
			k.Errorf(vip.Pos, codes.VIPInUse, "the ingress VIP %s is the API VIP too", vip.V).WithValue(vip.V.String()).
				Also(api.Items[same].Pos, "the API VIP").Fix("choose another free address in the machine network")
		}
	}
}

func (k *checker) networkingContradictsPlatform() bool {
	if k.Network.UserManaged.V {
		return k.platformIs(cluster.PlatformBareMetal, cluster.PlatformNutanix)
	}
	return k.platformIs(cluster.PlatformNone, cluster.PlatformExternal)
}

func (k *checker) vipsPresent() {
	var missing []string
	at := k.Platform.Type.Pos
	for name, list := range map[string]cluster.List[netip.Addr]{"apiVIPs": k.Platform.APIVIPs, "ingressVIPs": k.Platform.IngressVIPs} {
		if len(list.Items) == 0 && list.State != cluster.Invalid {
			missing = append(missing, name)
		}
	}
	slices.Sort(missing)
	if len(missing) > 0 {
		k.Errorf(at, codes.VIPMissing, "the platform %s needs %s", k.Platform.Type.V, prose.Some(missing)).
			Fix("give the API and ingress a free address each in the machine network, or use %s with your own load balancer",
				k.field("the platform none", "\"userManagedNetworking: true\""))
	}
}

// vipFamilies checks one list against the cluster's address families.
func (k *checker) vipFamilies(name string, list cluster.List[netip.Addr]) bool {
	vips := list.Items
	// The service network has one range for each family, and is never derived.
	families := familiesOf(k.Network.Service.Items)
	if !k.machineIsDerived() && len(k.Network.Machine.Items) > 0 {
		families = familiesOf(k.Network.Machine.Items)
	}
	switch {
	case len(vips) == 0 || list.State == cluster.Invalid || k.badFamilies:
	case len(vips) > 2 || len(vips) == 2 && vips[0].V.Is4() == vips[1].V.Is4():
		k.Errorf(vips[1].Pos, codes.AddressFamilies, "%s has more than one address of a family: %s", name, prose.Some(list.Values())).
			WithValue(vips[1].V.String()).Fix("keep one for IPv4 and one for IPv6 at most")
	case len(families) == 2 && family(vips[0].V) != families[0]:
		k.Errorf(vips[0].Pos, codes.AddressFamilies, "%s starts with %s, but the cluster's first address family is %s", name, vips[0].V, families[0]).
			WithValue(vips[0].V.String()).Fix("list the %s VIP first", families[0])
	default:
		return true
	}
	return false
}

func (k *checker) vipsPaired() {
	api, ingress := k.Platform.APIVIPs, k.Platform.IngressVIPs
	if len(api.Items) != len(ingress.Items) {
		k.Errorf(ingress.Items[0].Pos, codes.AddressFamilies, "apiVIPs (%s) and ingressVIPs (%s) do not cover the same address families", prose.Some(api.Values()), prose.Some(ingress.Values())).
			Also(api.Items[0].Pos, "the API VIPs").Fix("give both an address of each family")
	}
}

func (k *checker) vip(what string, vip cluster.Value[netip.Addr]) {
	inUse := func(by string) *diag.Diagnostic {
		return k.Errorf(vip.Pos, codes.VIPInUse, "%s %s is also %s", what, vip.V, by).WithValue(vip.V.String()).Fix("choose an address that nothing else has")
	}
	network, inside := k.inMachine.holding(vip.V)
	owner, held := k.holders[vip.V]
	gateway, routed := k.gatewayAt(vip.V)
	switch {
	case !vip.V.IsGlobalUnicast():
		k.usableAddress(true, what, vip.Pos, netip.PrefixFrom(vip.V, vip.V.BitLen()))
	case held:
		inUse("the address of "+owner.host.Label()).Also(owner.Pos, "the host's address")
	case k.RendezvousIP.OK() && vip.V == k.RendezvousIP.V:
		// When every host is listed, it is the rendezvous address that is wrong.
		if _, certain := k.controlPlaneAddresses(vip.V); certain != sure {
			inUse("rendezvousIP, which must be a host's own address").Also(k.RendezvousIP.Pos, "rendezvousIP")
		}
	case !k.clusterManagedVIPs() && !k.ownBalancerVIPs():
	case routed && k.clusterManagedVIPs():
		inUse("a gateway").Also(gateway, "the route")
	case inside && (k.clusterManagedVIPs() || vip.V != network.Addr()):
		k.usableAddress(true, what, vip.Pos, netip.PrefixFrom(vip.V, network.Bits()))
	case !inside && k.measurable(vip.V):
		fix := "choose a free address in the hosts' subnet"
		if k.ownBalancerVIPs() {
			fix = "add the load balancer's subnet to machineNetwork"
		}
		k.Errorf(vip.Pos, codes.VIPOutsideMachineNetwork, "%s %s is outside machineNetwork %s", what, vip.V, prose.Some(k.Network.Machine.Values())).
			WithValue(vip.V.String()).Also(k.Network.Machine.Pos, "the machine network").Fix("%s", fix)
	}
}

// gatewayAt finds a route whose next hop is a.
func (k *checker) gatewayAt(a netip.Addr) (diag.Pos, bool) {
	for i := range k.Hosts {
		if network := k.Hosts[i].Network; network != nil {
			for _, r := range network.Routes {
				if r.NextHop == a {
					return r.NextHopPos, true
				}
			}
		}
	}
	return diag.Pos{}, false
}
