package follow

import (
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
)

// APIAddresses lists where the Kubernetes API of c may answer when its name does not resolve: the API VIPs, the
// rendezvous host, and then the other control planes.
func APIAddresses(c *cluster.Cluster) []string {
	var all []string
	add := func(address string) {
		if !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	for _, vip := range c.Platform.APIVIPs.Values() {
		add(vip.String())
	}
	if c.RendezvousIP.OK() {
		add(c.RendezvousIP.V.String())
	}
	for _, h := range c.Hosts {
		if addresses := h.Network.Addresses(); h.Role.V == plan.Master && len(addresses) > 0 {
			add(addresses[0].Prefix.Addr().String())
		}
	}
	return all
}
