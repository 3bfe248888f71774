package check

import (
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/prose"
)

// familiesOf lists the address families of some networks, in order of first use.
func familiesOf(networks []cluster.Value[netip.Prefix]) []string {
	var families []string
	for _, n := range networks {
		if f := family(n.V.Addr()); !slices.Contains(families, f) {
			families = append(families, f)
		}
	}
	return families
}

// secondOfFamily returns the index of the first network whose family an earlier one has, or -1.
func secondOfFamily(networks []cluster.Value[netip.Prefix]) int {
	seen := map[bool]bool{}
	return slices.IndexFunc(networks, func(n cluster.Value[netip.Prefix]) bool {
		repeated := seen[n.V.Addr().Is6()]
		seen[n.V.Addr().Is6()] = true
		return repeated
	})
}

func (k *checker) dualStack() bool { return len(k.inUse) == 2 }

// families checks that the three networks agree on IPv4, IPv6 or both.
func (k *checker) families() {
	k.oneOfEachFamily()
	lists := slices.DeleteFunc(k.networkLists(), func(l networkList) bool {
		return len(l.Items) == 0 || l.State == cluster.Invalid || l.name == "machineNetwork" && k.machineIsDerived()
	})
	if len(lists) > 0 && k.sameFamilies(lists) && k.sameOrder(lists) {
		k.firstFamily(lists[0])
	}
}

func (k *checker) oneOfEachFamily() {
	if services := k.Network.Service.Items; secondOfFamily(services) >= 0 {
		last := services[len(services)-1]
		k.Errorf(last.Pos, codes.AddressFamilies, "serviceNetwork has more than one range of an address family: %s", prose.Some(k.Network.Service.Values())).
			WithValue(last.V.String()).Fix("keep one for IPv4 and one for IPv6 at most")
	}
	if i := secondOfFamily(k.networkLists()[1].Items); i >= 0 {
		n := k.Network.Cluster.Items[i]
		k.refusef(always, n.Pos, codes.AddressFamilies, "clusterNetwork has a second %s range, %s with hostPrefix %d, and the engine takes one of each family",
			family(n.V.CIDR.Addr()), n.V.CIDR, n.V.HostPrefix.V).WithValue(n.V.CIDR.String()).Fix("use one range that is large enough")
	}
	machine, in := k.Network.Machine.Items, enginesWithout(engine.SeveralMachineNetworks)
	fix := "keep the subnet of the rendezvous host; with the platform none or external, other hosts may lie outside it"
	switch lb := k.Platform.UserManagedLoadBalancer; {
	case k.dualStack():
		in = always
	case lb.V || lb.State == cluster.Invalid:
		return
	case k.clusterManagedVIPs():
		fix = "keep the subnet that holds the VIPs, or set \"loadBalancer: {type: UserManaged}\" and run your own load balancer"
	}
	if i := secondOfFamily(machine); i >= 0 && k.refuses(in) != unknown {
		k.refusef(in, machine[i].Pos, codes.AddressFamilies, "machineNetwork has a second %s range, %s, and the engine takes one of each family", family(machine[i].V.Addr()), machine[i].V).
			WithValue(machine[i].V.String()).Fix("%s", fix)
		if k.refuses(in) == sure {
			k.setMachine(nil)
		}
	}
}

func (k *checker) sameFamilies(lists []networkList) bool {
	families := map[string][]string{}
	for _, l := range lists {
		families[l.name] = familiesOf(l.Items)
	}
	for _, has := range lists {
		for _, n := range has.Items {
			var without []string
			for _, l := range lists {
				if !slices.Contains(families[l.name], family(n.V.Addr())) {
					without = append(without, l.name)
				}
			}
			if len(without) > 0 {
				k.Errorf(n.Pos, codes.AddressFamilies, "%s is %s, but there is no such range in %s", addressRange{n, has.name}, family(n.V.Addr()), strings.Join(without, " or ")).
					WithValue(n.V.String()).Fix("give machineNetwork, clusterNetwork and serviceNetwork the same address families; their defaults are IPv4")
				k.badFamilies = true
				return false
			}
		}
	}
	return true
}

func (k *checker) sameOrder(lists []networkList) bool {
	first := lists[0].Items[0]
	for _, l := range lists {
		if own := l.Items[0]; own.V.Addr().Is4() != first.V.Addr().Is4() {
			k.badFamilies = k.refuses(always) == sure
			k.reportf(k.badFamilies, own.Pos, codes.AddressFamilies, "%s starts with %s, but %s with %s", l.name, family(own.V.Addr()), lists[0].name, family(first.V.Addr())).
				WithValue(own.V.String()).Also(first.Pos, "the first family").Fix("list the families in the same order everywhere")
			return false
		}
	}
	return true
}

// firstFamily reports the clusters that cannot have IPv6, or cannot have it first.
func (k *checker) firstFamily(l networkList) {
	first := l.Items[0]
	const reorder = "list IPv4 first in each network and in the VIPs"
	switch t := k.Network.Type; {
	case t.V == sdn && (k.dualStack() || first.V.Addr().Is6()):
		k.refusef(before(15), t.Pos, codes.NetworkType, "networkType %s has no IPv6", t.V).WithValue(t.V).Fix("write OVNKubernetes")
	case !k.dualStack():
	case first.V.Addr().Is4():
		if k.platformIs(cluster.PlatformVSphere) {
			k.refusef(before(13), first.Pos, codes.AddressFamilies, "OpenShift %s cannot have both IPv4 and IPv6 on vsphere", k.ReleaseVersion()).Fix("keep IPv4, or use OpenShift 4.13 or later")
		}
	case k.platformIs(cluster.PlatformVSphere, cluster.PlatformNutanix, cluster.PlatformExternal):
		k.refusef(always, first.Pos, codes.AddressFamilies, "%s starts with IPv6, which the engine does not allow beside IPv4 on the platform %s", l.name, k.Platform.Type.V).
			WithValue(first.V.String()).Fix(reorder)
	default:
		k.refusef(enginesWithout(engine.IPv6First), first.Pos, codes.AddressFamilies, "%s starts with IPv6, which the engine of OpenShift %s does not allow beside IPv4", l.name, k.ReleaseVersion()).
			WithValue(first.V.String()).Fix(reorder + ", or use a later release")
	}
}
