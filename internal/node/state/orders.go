package state

import (
	"slices"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// reportInterval grows with the hosts, so that the service takes about 100 reports a second at most.
func (s *State) reportInterval() time.Duration {
	return min(max(s.Timing.Report, time.Duration(len(s.Hosts))*10*time.Millisecond), s.Timing.Silence/3)
}

func (s *State) orders(h *host, now time.Time) api.Orders {
	l := s.arrange()
	p := l.byID[h.ID]
	orders := api.Orders{
		NextReportMillis: int(s.reportInterval().Milliseconds()),
		Role:             p.role,
		APIVIPs:          s.APIVIPs,
		IngressVIPs:      s.IngressVIPs,
		Installing:       s.frozen(),
		Settings:         s.settingsOrder(h, now),
	}
	// A host that has booted again must not set to work on the image's settings.
	if orders.Settings.Revision == h.Settings.Revision {
		orders.Task = s.task(p)
	}
	if plan.HostnameFault(p.name) == "" {
		orders.Hostname = p.name
	}
	if s.locked() {
		return orders
	}
	if s.deadEnd() {
		orders.Failing = []api.Check{deadEndCheck()}
		return orders
	}
	orders.Failing = failing(slices.Concat(s.requirements(l, p), s.advice(l, p)))
	if !s.plan.Cluster.UserManagedLoadBalancer && !s.plan.Mode.AddsNodes() {
		orders.VIPs = slices.Concat(s.APIVIPs, s.IngressVIPs)
	}
	if p.Listed == 0 || p.StandIn {
		for _, other := range l.places {
			if other != p && other.Listed > 0 && !other.silent {
				orders.Present = append(orders.Present, firstMAC(listedMACs(s.listing(other.host))))
			}
		}
	}
	if p.included {
		orders.Peers = make([]api.Peer, 0, len(l.members))
		for _, peer := range l.members {
			if peer != p && !peer.silent && !peer.installed() {
				orders.Peers = append(orders.Peers, api.Peer{Name: peer.name, Addresses: peer.addresses})
			}
		}
	}
	return orders
}
