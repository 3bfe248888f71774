package state

import (
	"time"

	"agentgen/internal/shared/api"
)

// Record returns what is built. The checks stop when an install starts, so from then on they are those of that moment,
// unless the service has since restarted.
func (s *State) Record(now time.Time) api.Record {
	v := s.View()
	judged := v
	if s.frozen() && s.reviewed != nil {
		judged = s.reviewed
	}
	checks := map[string][]api.Check{}
	for _, h := range judged.Details {
		checks[h.ID] = h.Checks
	}
	r := api.Record{TakenAt: now.UTC(), StartedAt: v.StartedAt.UTC(), Release: s.plan.Release.Image, Cluster: v.Overview, Hosts: []api.HostRecord{}}
	r.Cluster.Hosts, r.Cluster.Events, r.Cluster.Checks = nil, nil, judged.Checks
	for _, h := range v.Details {
		if h.Included && !h.Missing {
			r.Hosts = append(r.Hosts, api.HostRecord{HostSummary: h.HostSummary, Inventory: h.Inventory, Checks: checks[h.ID]})
		}
	}
	return r
}
