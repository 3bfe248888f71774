package state

import (
	"fmt"
	"time"

	"agentgen/internal/shared/api"
)

// noteRoute records the way that a host's report has come.
func (s *State) noteRoute(h *host, linkLocal string, now time.Time) {
	switch {
	case h.linkLocal == "" && linkLocal != "":
		s.event(now, severityWarning, h.ID, "%s reports only by IPv6 link-local (%s).", s.hostname(h), linkLocal)
	case h.linkLocal != "" && linkLocal == "":
		s.event(now, severityInfo, h.ID, "%s now reaches the rendezvous address.", s.hostname(h))
	}
	h.linkLocal = linkLocal
}

// routeChecks fails a host that reports only by link-local, a way that no installed system has.
func (s *State) routeChecks(p *place) []api.Check {
	if p.linkLocal == "" || p.silent {
		return nil
	}
	fix := "Check its switch port. If its address, gateway, VLAN or MTU is wrong, " + api.EditNetwork + "."
	if p.Listed == 0 && len(s.plan.Hosts) > 0 {
		fix = "If it is a listed host whose MAC is mistyped, include it on the page, or " + api.EditNetwork + "."
	}
	return []api.Check{fail(api.Check{ID: "rendezvous-reachable", Category: categoryNetwork, Advisory: !p.included},
		fmt.Sprintf("The host cannot reach %s, and reports only by IPv6 link-local (%s).", s.plan.RendezvousIP, p.linkLocal),
		"Called the rendezvous address, and then link-local on each NIC, untagged and on the files' VLANs.", fix)}
}
