package state

import (
	"fmt"
	"slices"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// newcomerCheck finds a host that clashes with one of a running cluster's nodes, or is one and has booted the image by mistake.
func (s *State) newcomerCheck(p *place) api.Check {
	const tried = "Compared its MACs, addresses and name with those that the cluster's nodes had when the image was made."
	const ifSame = " If it is that node, leave it out and boot it from its disk."
	c, join := passed("not-a-node", categoryCluster, "The host is none of the cluster's nodes."), &s.plan.Join
	if node := join.Find(func(n plan.Node) bool { return slices.Contains(p.Inventory.MACs(), n.MAC) }); node != nil {
		return fail(c, fmt.Sprintf("The host is the cluster's node %s.", node.Name), tried,
			"Leave it out and boot it from its disk. To install it afresh, delete its Node and run agentgen apply --nodes.")
	}
	for _, addr := range p.addresses {
		if node := join.At(addr); node != nil {
			return fail(c, fmt.Sprintf("The cluster's node %s has the address %s too.", node.Name, addr), tried, "Give the host another address."+ifSame)
		}
	}
	if node := join.Named(p.name); node != nil {
		return fail(c, fmt.Sprintf("The cluster has a node %s already.", node.Name), tried, "Rename the host."+ifSame)
	}
	return c
}

// neededHosts is how many the install waits for. A running cluster can do without a listed host that is left out.
func (s *State) neededHosts(l *layout) int {
	needed := s.plan.Cluster.ExpectedHosts()
	if s.plan.Mode.AddsNodes() {
		needed -= len(l.vacant) - len(l.missing)
	}
	return max(needed, 1)
}
