package plan

import (
	"net/netip"
	"slices"
)

// Join is the running cluster that the hosts become workers of, in the mode that adds nodes.
type Join struct {
	// ID is the cluster's own, from its ClusterVersion.
	ID string `json:"id"`
	// IgnitionURL is where the machine config server has each pool's config under the pool's name, and IgnitionCA
	// verifies it, in PEM. Without them the engine asks port 22624 of the API's name, by plain HTTP.
	IgnitionURL string `json:"ignitionURL,omitempty"`
	IgnitionCA  string `json:"ignitionCA,omitempty"`
	// Nodes are those that the cluster had when it was read.
	Nodes []Node `json:"nodes,omitempty"`
}

// Node is a member of a running cluster.
type Node struct {
	Name      string       `json:"name"`
	Addresses []netip.Addr `json:"addresses,omitempty"`
	// MAC is that of its main interface, if the cluster's network tells it.
	MAC string `json:"mac,omitempty"`
}

// Named returns the node that has a host's name, with or without a domain, or nil.
func (j *Join) Named(hostname string) *Node {
	return j.Find(func(n Node) bool { return SameHost(n.Name, hostname) || SameHost(hostname, n.Name) })
}

// At returns the node that has an address, or nil.
func (j *Join) At(addr netip.Addr) *Node {
	return j.Find(func(n Node) bool { return slices.Contains(n.Addresses, addr) })
}

// Find returns the first node that matches, or nil.
func (j *Join) Find(match func(Node) bool) *Node {
	if i := slices.IndexFunc(j.Nodes, match); i >= 0 {
		return &j.Nodes[i]
	}
	return nil
}
