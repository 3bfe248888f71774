package check

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/ovn"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// addressRange is one of the networks that must stay apart.
type addressRange struct {
	cluster.Value[netip.Prefix]
	// what is the field's name, or describes a range that OVN keeps for itself, which has no position.
	what string
}

func (r addressRange) String() string {
	if r.State == cluster.Default {
		return r.what + " " + r.V.String() + " (not set in the files)"
	}
	return r.what + " " + r.V.String()
}

// networkList is machineNetwork, clusterNetwork or serviceNetwork.
type networkList struct {
	cluster.List[netip.Prefix]
	name string
}

// internalNetworks is clusterNetwork or serviceNetwork, ready to be searched.
type internalNetworks struct {
	networkList
	prefixSet
}

// setMachine says which machine networks addresses are measured against.
func (k *checker) setMachine(networks []cluster.Value[netip.Prefix]) {
	k.machine, k.machineByFamily = networks, map[bool][]netip.Prefix{}
	for _, n := range networks {
		k.machineByFamily[n.V.Addr().Is6()] = append(k.machineByFamily[n.V.Addr().Is6()], n.V)
	}
	k.inMachine = newPrefixSet(slices.Concat(k.machineByFamily[false], k.machineByFamily[true]))
}

func (k *checker) networkLists() []networkList {
	pods := cluster.List[netip.Prefix]{Pos: k.Network.Cluster.Pos, State: k.Network.Cluster.State}
	for _, n := range k.Network.Cluster.Items {
		pods.Items = append(pods.Items, cluster.Value[netip.Prefix]{V: n.V.CIDR, Pos: n.Pos, State: n.State})
	}
	return []networkList{{k.Network.Machine, "machineNetwork"}, {pods, "clusterNetwork"}, {k.Network.Service, "serviceNetwork"}}
}

// machineIsDerived reports whether the machine network was worked out from the hosts' addresses.
func (k *checker) machineIsDerived() bool {
	return k.Form == cluster.FormZTP && k.Network.Machine.State == cluster.Default
}

func (k *checker) usesOVN() bool { return k.Network.Type.V == ovn.NetworkType }

func (k *checker) networks() {
	k.networkType()
	var ranges []addressRange
	var machine []cluster.Value[netip.Prefix]
	for _, list := range k.networkLists() {
		if list.name != "machineNetwork" {
			k.internal = append(k.internal, internalNetworks{list, newPrefixSet(list.Values())})
		}
		for _, n := range list.Items {
			if masked := n.V.Masked(); masked != n.V {
				k.Errorf(n.Pos, codes.CIDRHostBits, "%s %s has host bits set", list.name, n.V).WithValue(n.V.String()).Fix("write %s", masked)
				n.V = masked
			}
			ranges = append(ranges, addressRange{n, list.name})
			if list.name == "machineNetwork" && list.State != cluster.Invalid && k.largeEnough(n) {
				machine = append(machine, n)
			}
		}
	}
	if len(machine) == len(k.Network.Machine.Items) {
		k.setMachine(machine)
	}
	k.overlaps(append(ranges, k.ovnRanges()...))
	k.hostPrefixes()
	k.families()
}

func (k *checker) networkType() {
	t := k.Network.Type
	refuse := func(problem string) {
		k.Errorf(t.Pos, codes.NetworkType, "networkType %q %s", t.V, problem).WithValue(t.V).Fix("write %s", ovn.NetworkType)
	}
	switch {
	case !t.OK() || t.V == ovn.NetworkType:
	case yamltree.Suggest(t.V, []string{ovn.NetworkType}) != "" || strings.EqualFold(t.V, "OVN"):
		refuse("is misspelt")
	case k.singleNode():
		refuse("is not supported on a single node")
	case t.V == "OpenShiftSDN" && k.releaseBefore(15):
	case strings.EqualFold(t.V, "OpenShiftSDN") || strings.EqualFold(t.V, "Kuryr"):
		refuse("can no longer be installed")
	case len(k.Manifests) == 0:
		k.Warnf(t.Pos, codes.MissingManifests, "networkType %q is not part of OpenShift, and no extra manifest deploys it", t.V).WithValue(t.V).
			Fix("put its manifests under openshift/, or use %s", ovn.NetworkType)
	}
}

// largeEnough refuses a machine network that is too small for the engine.
func (k *checker) largeEnough(n cluster.Value[netip.Prefix]) bool {
	hostBits := 4
	switch {
	case k.singleNode():
		hostBits = 1
	case !k.clusterManagedVIPs():
		hostBits = 2
	}
	longest := n.V.Addr().BitLen() - hostBits
	if n.V.Bits() <= longest {
		return true
	}
	k.reportf(!k.machineIsDerived(), n.Pos, codes.MachineNetworkSize, "machineNetwork %s is too small: this cluster needs a /%d or larger", n.V, longest).
		WithValue(n.V.String()).Fix("set it to the whole subnet that the hosts are on")
	return false
}

func (k *checker) ovnRanges() []addressRange {
	if !k.usesOVN() {
		return nil
	}
	var ranges []addressRange
	for _, r := range [][2]string{
		{"100.64.0.0/16", "join"}, {"100.88.0.0/16", "transit"}, {"169.254.0.0/17", "masquerade"},
		{"fd98::/64", "join"}, {"fd97::/64", "transit"}, {"fd69::/112", "masquerade"},
	} {
		ranges = append(ranges, addressRange{cluster.At(netip.MustParsePrefix(r[0]), diag.Pos{}), "OVN's " + r[1] + " subnet"})
	}
	switch join := k.Network.JoinSubnet; join.State {
	case cluster.Given:
		join.V = join.V.Masked()
		ranges[0].Value = join
	case cluster.Invalid:
		return ranges[1:]
	}
	return ranges
}

// overlaps reports each range that lies in another. Two prefixes overlap only by one holding the other.
func (k *checker) overlaps(ranges []addressRange) {
	slices.SortStableFunc(ranges, func(a, b addressRange) int {
		return cmp.Or(a.V.Addr().Compare(b.V.Addr()), cmp.Compare(a.V.Bits(), b.V.Bits()))
	})
	var outer addressRange
	for _, inner := range ranges {
		if !outer.V.Overlaps(inner.V) {
			outer = inner
			continue
		}
		// Point at the range that is easiest to change: the cluster's own, rather than the site's or OVN's.
		at, other := inner, outer
		if inner.Pos == (diag.Pos{}) || inner.what == "machineNetwork" && outer.Pos != (diag.Pos{}) && outer.State == cluster.Given {
			at, other = outer, inner
		}
		f := k.Errorf(at.Pos, codes.NetworkOverlap, "%s overlaps %s", at, other).WithValue(at.V.String()).
			Fix("choose ranges that are apart; clusterNetwork and serviceNetwork may be any that the site does not use")
		if other.Pos != (diag.Pos{}) {
			f.Also(other.Pos, "%s", other)
		}
	}
}

func (k *checker) hostPrefixes() {
	// blocks counts the nodes that each family has room for. A refused hostPrefix counts as ample.
	const ample = 1 << 30
	blocks := map[bool]int{}
	for _, n := range k.Network.Cluster.Items {
		is4 := n.V.CIDR.Addr().Is4()
		if k.usableHostPrefix(n) {
			blocks[is4] += 1 << min(n.V.HostPrefix.V-n.V.CIDR.Bits(), 30)
		} else {
			blocks[is4] = ample
		}
	}
	for _, n := range k.Network.Cluster.Items {
		is4 := n.V.CIDR.Addr().Is4()
		if blocks[is4] < k.ExpectedHosts() && !k.badTopology && k.Network.Cluster.State != cluster.Invalid {
			k.Errorf(n.V.HostPrefix.Pos, codes.HostPrefix, "clusterNetwork %s with hostPrefix %d has room for %d of the %d nodes", n.V.CIDR, n.V.HostPrefix.V, blocks[is4], k.ExpectedHosts()).
				WithValue(strconv.Itoa(n.V.HostPrefix.V)).Fix("use a larger clusterNetwork: each node takes one /%d of it", n.V.HostPrefix.V)
			blocks[is4] = ample
		}
	}
}

func (k *checker) usableHostPrefix(n cluster.Value[cluster.ClusterNetwork]) bool {
	cidr, prefix := n.V.CIDR, n.V.HostPrefix
	usual := 64
	if cidr.Addr().Is4() {
		usual = 23
	}
	refuse := func(problem string) {
		k.Errorf(prefix.Pos, codes.HostPrefix, "hostPrefix %d %s", prefix.V, problem).WithValue(strconv.Itoa(prefix.V)).
			Fix("the usual hostPrefix is %d, in a clusterNetwork of /%d or larger", usual, usual-8)
	}
	switch {
	case prefix.State == cluster.Invalid, prefix.V == 0 && !k.usesOVN():
	case prefix.State == cluster.Absent:
		k.Errorf(n.Pos, codes.HostPrefix, "clusterNetwork %s has no hostPrefix", cidr).WithValue(cidr.String()).Fix("add \"hostPrefix: %d\"", usual)
	case cidr.Addr().Is6() && prefix.V != 64:
		refuse("is not 64, which IPv6 needs")
	case cidr.Addr().Is4() && prefix.V > 25:
		refuse("leaves a node too few pod addresses: the most is 25")
	case prefix.V < cidr.Bits():
		refuse("gives one node more than the whole of clusterNetwork " + cidr.String())
	default:
		return true
	}
	return false
}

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

// families checks that the three networks agree on IPv4, IPv6 or both.
func (k *checker) families() {
	if services := k.Network.Service.Items; len(services) > len(familiesOf(services)) {
		last := services[len(services)-1]
		k.Errorf(last.Pos, codes.AddressFamilies, "serviceNetwork has more than one range of an address family: %s", prose.Some(k.Network.Service.Values())).
			WithValue(last.V.String()).Fix("keep one for IPv4 and one for IPv6 at most")
	}
	lists := slices.DeleteFunc(k.networkLists(), func(l networkList) bool {
		return len(l.Items) == 0 || l.State == cluster.Invalid || l.name == "machineNetwork" && k.machineIsDerived()
	})
	families := map[string][]string{}
	for _, l := range lists {
		families[l.name] = familiesOf(l.Items)
	}
	for _, has := range lists {
		for _, n := range has.Items {
			var lacking []string
			for _, l := range lists {
				if !slices.Contains(families[l.name], family(n.V.Addr())) {
					lacking = append(lacking, l.name)
				}
			}
			if len(lacking) > 0 {
				k.Errorf(n.Pos, codes.AddressFamilies, "%s is %s, but there is no such range in %s", addressRange{n, has.name}, family(n.V.Addr()), strings.Join(lacking, " or ")).
					WithValue(n.V.String()).Fix("give machineNetwork, clusterNetwork and serviceNetwork the same address families; their defaults are IPv4")
				k.badFamilies = true
				return
			}
		}
	}
	for _, l := range lists {
		if first := lists[0].Items[0]; l.Items[0].V.Addr().Is4() != first.V.Addr().Is4() {
			k.Warnf(l.Items[0].Pos, codes.AddressFamilies, "%s starts with %s, but %s with %s", l.name, family(l.Items[0].V.Addr()), lists[0].name, family(first.V.Addr())).
				WithValue(l.Items[0].V.String()).Also(first.Pos, "the first family").Fix("list the families in the same order everywhere")
			return
		}
	}
}
