package openshift

import (
	"fmt"
	"slices"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/engine"
)

// task orders a host to run the agent. It is given only once the infra-env exists, before which an agent would hang.
func (s *step) task(hostID string) api.Task {
	return api.Task{Agent: &api.AgentOrder{
		Image:      s.payload.images[engine.AgentTag],
		Generation: fmt.Sprintf("%s/%d", s.record.ClusterID, s.record.Restarts[hostID]),
	}}
}

// pullAhead lets the hosts fetch the agent while the engine starts and registers the cluster, which takes as long.
func (s *step) pullAhead() {
	if s.payload == nil || s.record.Started || s.attempting() || len(s.payload.missingImages()) > 0 {
		return
	}
	for _, h := range s.in.Hosts {
		if status := s.status.Hosts[h.ID]; status.Task.Agent == nil {
			status.Task.Pull = s.payload.images[engine.AgentTag]
			s.status.Hosts[h.ID] = status
		}
	}
}

func agentRuns(h *backend.Host) bool {
	return slices.ContainsFunc(h.Work.Checks, func(c api.Check) bool { return c.ID == checkAgent && c.Status == api.Success })
}

// silence is an agent's, which runs without the engine hearing it.
type silence struct {
	// since is zero while the agent is not running.
	since time.Time
	// restarts counts those that have not helped. Each doubles the wait, so that a slow agent gets to finish.
	restarts int
}

// watchAgent restarts an agent that runs but that the engine does not hear: after a refusal it hangs without exiting.
// It must not be called during an install, when an agent that registers again fails its host.
func (s *step) watchAgent(ours *backend.Host) {
	theirs, unheard := s.matched[ours.ID], s.backend.unheard[ours.ID]
	if theirs != nil && theirs.Status != statusDisconnected {
		delete(s.backend.unheard, ours.ID)
		return
	}
	patience, mayHang := s.backend.sys.register, ours.Connected && agentRuns(ours)
	if nameless, unmatched := s.awaitingInventory(); theirs == nil && nameless > 0 {
		// Only an inventory tells which host is which. While the engine hears as many agents as run, none hangs.
		patience, mayHang = s.backend.sys.inventory, mayHang && nameless < unmatched
	}
	switch {
	case !mayHang:
		unheard.since = time.Time{}
	case unheard.since.IsZero():
		unheard.since = time.Now()
	case time.Since(unheard.since) > patience<<unheard.restarts:
		s.restartAgent(ours.ID)
		s.event("warning", ours.ID, fmt.Sprintf("The engine does not hear the agent on %s, so the agent is restarted.", ours.Hostname))
		unheard = silence{restarts: unheard.restarts + 1}
	}
	s.backend.unheard[ours.ID] = unheard
}

// awaitingInventory counts the hosts that the engine hears but has no inventory of, and our running agents that match none of its hosts.
func (s *step) awaitingInventory() (nameless, unmatched int) {
	for _, h := range s.strangers() {
		if len(h.macs()) == 0 && h.Status != statusDisconnected {
			nameless++
		}
	}
	for i, h := range s.in.Hosts {
		if s.matched[h.ID] == nil && h.Connected && agentRuns(&s.in.Hosts[i]) {
			unmatched++
		}
	}
	return nameless, unmatched
}

func (s *step) restartAgent(hostID string) {
	if s.record.Restarts == nil {
		s.record.Restarts = map[string]int{}
	}
	s.record.Restarts[hostID]++
	delete(s.backend.unheard, hostID)
}
