package check

import (
	"strconv"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
)

const (
	// longestHostPrefix leaves a node 128 IPv4 addresses.
	longestHostPrefix = 25
	// fewestBlocks is the number of nodes that the engine wants room for in any cluster but a single node.
	fewestBlocks = 4
	// ample is more nodes than any cluster has.
	ample = 1 << 30
)

// ownIPAM reports whether the network plug-in hands out pod addresses in its own way, so that the engine passes over hostPrefix.
func (k *checker) ownIPAM() bool { return !k.usesOVN() && k.Network.Type.V != sdn }

// blocks is the number of nodes that a pod range has room for.
func blocks(n cluster.ClusterNetwork) int {
	if n.HostPrefix.V < n.CIDR.Bits() {
		return 0
	}
	return 1 << min(n.HostPrefix.V-n.CIDR.Bits(), 30)
}

func (k *checker) hostPrefixes() {
	nodes := k.ExpectedHosts()
	if nodes > 1 && k.refuses(always) == sure {
		nodes = max(nodes, fewestBlocks)
	}
	// room counts the nodes that each family has room for.
	room, usable := map[bool]int{}, true
	ranges := make([]cluster.ClusterNetwork, len(k.Network.Cluster.Items))
	for i, n := range k.Network.Cluster.Items {
		usable, ranges[i] = k.usableHostPrefix(n) && usable, n.V
		if k.ownIPAM() {
			// The engine counts the smallest blocks that it would allow.
			ranges[i].HostPrefix = cluster.DefaultAt(map[bool]int{true: longestHostPrefix, false: 64}[n.V.CIDR.Addr().Is4()], n.Pos)
		}
		room[n.V.CIDR.Addr().Is4()] += blocks(ranges[i])
	}
	if !usable || k.badTopology || k.Network.Cluster.State == cluster.Invalid {
		return
	}
	for _, n := range ranges {
		if is4 := n.CIDR.Addr().Is4(); room[is4] < nodes {
			k.Errorf(n.HostPrefix.Pos, codes.HostPrefix, "clusterNetwork %s has room for %d nodes with a /%d each, and this cluster needs room for %d", n.CIDR, room[is4], n.HostPrefix.V, nodes).
				WithValue(strconv.Itoa(n.HostPrefix.V)).Fix("use a larger clusterNetwork")
			room[is4] = ample
		}
	}
	k.joinRoom(room[true])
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
	case prefix.State == cluster.Invalid:
	case prefix.V == 0 && k.ownIPAM():
		return true
	case prefix.State == cluster.Absent:
		k.Errorf(n.Pos, codes.HostPrefix, "clusterNetwork %s has no hostPrefix", cidr).WithValue(cidr.String()).Fix("add \"hostPrefix: %d\"", usual)
	case cidr.Addr().Is6() && prefix.V != 64:
		refuse("is not 64, which IPv6 needs")
	case cidr.Addr().Is4() && prefix.V > longestHostPrefix && (!k.ownIPAM() || k.releaseBefore(14) || prefix.V > 32):
		refuse("leaves a node too few pod addresses: the most is 25")
	case prefix.V < cidr.Bits():
		refuse("gives one node more than the whole of clusterNetwork " + cidr.String())
	default:
		return true
	}
	return false
}

// joinRoom applies the network operator's rule: the join subnet has an address for each node that the pod ranges have room for.
func (k *checker) joinRoom(nodes int) {
	const reserved = 3
	switch join := k.Network.JoinSubnet; {
	case join.State != cluster.Given || !k.usesOVN() || nodes == ample:
	case !join.V.Addr().Is4() || join.V.Masked().Addr().IsUnspecified():
		k.refusef(always, join.Pos, codes.InvalidCIDR, "internalJoinSubnet %s is not a usable IPv4 network", join.V).WithValue(join.V.String()).Fix("write one such as 100.65.0.0/16")
	case nodes >= 1<<min(32-join.V.Bits(), 30)-reserved:
		k.refusef(always, join.Pos, codes.NetworkSize, "internalJoinSubnet %s is too small for the %d nodes that clusterNetwork has room for", join.V, nodes).
			WithValue(join.V.String()).Fix("use a larger one: the default is a /16")
	}
}
