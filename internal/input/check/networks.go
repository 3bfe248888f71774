package check

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/ovn"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

const (
	sdn         = "OpenShiftSDN"
	defaultJoin = "100.64.0.0/16"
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
	k.machine, k.firstMachine, k.machineByFamily = networks, nil, map[bool][]netip.Prefix{}
	for _, n := range networks {
		if len(k.machineByFamily[n.V.Addr().Is6()]) == 0 {
			k.firstMachine = append(k.firstMachine, n)
		}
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
			if list.name == "serviceNetwork" {
				k.inUse[n.V.Addr().Is6()] = true
			}
			if !k.usableRange(addressRange{n, list.name}) {
				continue
			}
			n.V = n.V.Masked()
			ranges = append(ranges, addressRange{n, list.name})
			if list.name == "machineNetwork" && list.State != cluster.Invalid && k.largeEnough(n) {
				machine = append(machine, n)
			}
		}
	}
	if len(machine) == len(k.Network.Machine.Items) {
		k.setMachine(machine)
	}
	k.overlaps(slices.Concat(ranges, k.ovnRanges()))
	k.defaultJoinSubnet(ranges)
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
	case t.V == sdn && k.releaseBefore(15):
	case strings.EqualFold(t.V, sdn) || strings.EqualFold(t.V, "Kuryr"):
		refuse("can no longer be installed")
	case len(k.Manifests) == 0:
		k.Warnf(t.Pos, codes.MissingManifests, "networkType %q is not part of OpenShift, and no extra manifest deploys it", t.V).WithValue(t.V).
			Fix("put its manifests under openshift/, or use %s", ovn.NetworkType)
	}
}

// usableRange reports a range that is wrong in itself, and says whether others can still be measured against it.
func (k *checker) usableRange(r addressRange) bool {
	// The API server keeps a bitmap of the service network, and takes 20 host bits at most.
	const mostServiceBits, fewestServiceBits = 20, 7
	hostBits, service := r.V.Addr().BitLen()-r.V.Bits(), r.what == "serviceNetwork"
	switch masked := r.V.Masked(); {
	case masked != r.V:
		k.Errorf(r.Pos, codes.CIDRHostBits, "%s has host bits set", r).WithValue(r.V.String()).Fix("write %s", masked)
	case k.refuses(always) != sure:
	case r.V.Addr().IsUnspecified():
		k.Errorf(r.Pos, codes.ReservedAddress, "%s starts at the all-zero address", r).WithValue(r.V.String()).Fix("write the real network")
		return false
	case service && hostBits > mostServiceBits:
		k.Errorf(r.Pos, codes.NetworkSize, "%s is wider than the /%d that the API server takes", r, r.V.Addr().BitLen()-mostServiceBits).WithValue(r.V.String()).
			Fix("use a /%d", r.V.Addr().BitLen()-16)
		return false
	case service && hostBits < fewestServiceBits:
		k.Warnf(r.Pos, codes.NetworkSize, "%s has fewer than 128 addresses, and OpenShift's own services take most of that many", r).WithValue(r.V.String()).
			Fix("use a /%d", r.V.Addr().BitLen()-16)
	}
	return true
}

// largeEnough refuses a machine network that has no address for each host and VIP that must lie in it.
func (k *checker) largeEnough(n cluster.Value[netip.Prefix]) bool {
	room := 1 << min(n.V.Addr().BitLen()-n.V.Bits(), 30)
	if n.V.Addr().Is4() && room > 2 {
		room -= 2
	}
	need := 1
	if k.clusterManagedVIPs() && !k.badTopology {
		need = k.ExpectedHosts()
		if vips := k.Platform.APIVIPs.Items; len(vips) > 1 || len(vips) == 1 && vips[0].V.Is6() == n.V.Addr().Is6() {
			need += 2
		}
	}
	if need <= room {
		return true
	}
	k.reportf(!k.machineIsDerived(), n.Pos, codes.MachineNetworkSize, "machineNetwork %s is too small: it has room for %d of the %d addresses of the hosts and VIPs", n.V, room, need).
		WithValue(n.V.String()).Fix("set it to the whole subnet that the hosts are on")
	return false
}

func (k *checker) ovnRanges() []addressRange {
	if !k.usesOVN() {
		return nil
	}
	var ranges []addressRange
	for _, r := range [][2]string{
		{defaultJoin, "join"}, {"100.88.0.0/16", "transit"}, {"169.254.0.0/17", "masquerade"},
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

// defaultJoinSubnet reports a range in the place that the join subnet has left. The engine cannot tell its installer of the move.
func (k *checker) defaultJoinSubnet(ranges []addressRange) {
	join, old := k.Network.JoinSubnet, netip.MustParsePrefix(defaultJoin)
	for _, r := range ranges {
		if k.usesOVN() && join.State == cluster.Given && r.V.Overlaps(old) && !r.V.Overlaps(join.V) {
			k.refusef(since(19), r.Pos, codes.NetworkOverlap, "%s overlaps %s, which the engine's installer keeps for OVN even when internalJoinSubnet is set", r, old).
				WithValue(r.V.String()).Also(join.Pos, "internalJoinSubnet").Fix("choose a range outside %s", old)
		}
	}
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
