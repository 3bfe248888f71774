package preflight

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

const (
	smallPacket = 84
	// largestPacket is what IP's length field can say.
	largestPacket = 65535
)

// path is the way to one address of a peer. Its link is zero when there is no route.
type path struct {
	peer string
	addr netip.Addr
	link host.Link
}

func (p path) String() string { return fmt.Sprintf("%s (%s)", p.peer, p.addr) }

// checkPeers pings each peer with a small packet, and then with one as large as the link allows.
func checkPeers(ctx context.Context, s *site) []api.Check {
	var paths []path
	for _, peer := range s.orders.Peers {
		for _, addr := range s.addressesToTry(peer) {
			paths = append(paths, path{peer.Name, addr, s.linkTo(addr)})
		}
	}
	if len(paths) == 0 {
		return nil
	}
	silent := parallel.Map(mostAtOnce, paths, func(p path) string {
		if answered, err := s.network.Ping(ctx, p.addr, smallPacket); err != nil {
			return fmt.Sprintf("%s cannot be reached: %s.", p, cause(err))
		} else if !answered {
			return fmt.Sprintf("%s does not answer a ping.", p)
		}
		return ""
	})
	checks := []api.Check{verdict(api.Check{
		ID: "peers-reachable", Message: "The other hosts answer.", Tried: "Pinged " + prose.Some(paths) + ".",
		Fix: "Check that both hosts are on the same VLAN or have routes to each other, and that nothing between them drops ICMP.",
	}, silent)}

	var reached []path
	for i, p := range paths {
		if silent[i] == "" && p.link.MTU > smallPacket {
			reached = append(reached, p)
		}
	}
	if len(reached) == 0 {
		return checks
	}
	return append(checks, verdict(api.Check{
		ID: "peers-mtu", Advisory: true, Message: "Packets of full size reach the other hosts.",
		Tried: "Pinged " + prose.Some(reached) + " with unfragmented packets as large as the link's MTU.",
		Fix:   "Give the hosts the same MTU, and the switch ports between them one at least as large.",
	}, parallel.Map(mostAtOnce, reached, func(p path) string { return s.mtuProblem(ctx, p) })))
}

// mtuProblem tries the usual MTUs, to say roughly what does get through.
func (s *site) mtuProblem(ctx context.Context, p path) string {
	passes := func(size int) bool {
		answered, _ := s.network.Ping(ctx, p.addr, size)
		return answered
	}
	if passes(min(p.link.MTU, largestPacket)) {
		return ""
	}
	for _, size := range []int{9000, 1500, 1400, 1280, smallPacket} {
		if size < p.link.MTU && passes(size) {
			return fmt.Sprintf("Packets of %d bytes, the MTU of %s, do not reach %s, but those of %d bytes do.", p.link.MTU, p.link.Name, p, size)
		}
	}
	return "" // The peer has just gone, which the next round reports.
}

// addressesToTry returns a peer's addresses in the machine networks; failing that, those in a subnet of ours;
// failing that, its first. Its other addresses may be on networks that this host is not meant to reach.
func (s *site) addressesToTry(peer api.Peer) []netip.Addr {
	inMachineNetwork := func(addr netip.Addr) bool {
		_, ok := plan.Holding(s.plan.Cluster.MachineNetworks, addr)
		return ok
	}
	near := func(addr netip.Addr) bool {
		_, _, ok := s.onLink(addr)
		return ok
	}
	for _, wanted := range []func(netip.Addr) bool{inMachineNetwork, near} {
		if addrs := slices.DeleteFunc(slices.Clone(peer.Addresses), func(a netip.Addr) bool { return !wanted(a) }); len(addrs) > 0 {
			return addrs
		}
	}
	return peer.Addresses[:min(1, len(peer.Addresses))]
}

// linkTo returns the link of the narrowest route to addr.
func (s *site) linkTo(addr netip.Addr) host.Link {
	if link, _, near := s.onLink(addr); near {
		return link
	}
	index, bits := 0, -1
	for _, route := range s.routes {
		if route.Destination.Contains(addr) && route.Destination.Bits() > bits {
			index, bits = route.Link, route.Destination.Bits()
		}
	}
	return s.link(index)
}
