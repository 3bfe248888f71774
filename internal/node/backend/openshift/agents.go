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

func agentRuns(h *backend.Host) bool {
	return slices.ContainsFunc(h.Work.Checks, func(c api.Check) bool { return c.ID == checkAgent && c.Status == api.Success })
}

// watchAgent restarts an agent that runs but that the engine does not hear: after a refusal it hangs without exiting.
// It must not be called during an install, when an agent that registers again fails its host.
func (s *step) watchAgent(ours *backend.Host) {
	theirs := s.matched[ours.ID]
	if !ours.Connected || !agentRuns(ours) || theirs != nil && theirs.Status != statusDisconnected {
		delete(s.backend.unheard, ours.ID)
		return
	}
	patience := s.backend.sys.register
	if theirs == nil && slices.ContainsFunc(s.cluster.Hosts, func(h *host) bool { return len(h.macs()) == 0 }) {
		patience = s.backend.sys.inventory
	}
	since, ok := s.backend.unheard[ours.ID]
	if !ok {
		s.backend.unheard[ours.ID] = time.Now()
	} else if time.Since(since) > patience {
		s.restartAgent(ours.ID)
		s.event("warning", ours.ID, fmt.Sprintf("The engine does not hear the agent on %s, so the agent is restarted.", ours.Hostname))
	}
}

func (s *step) restartAgent(hostID string) {
	if s.record.Restarts == nil {
		s.record.Restarts = map[string]int{}
	}
	s.record.Restarts[hostID]++
	delete(s.backend.unheard, hostID)
}
