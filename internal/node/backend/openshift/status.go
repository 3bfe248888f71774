package openshift

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
)

// describeHosts copies each host's state, stages and validations from the engine, and orders its agent.
func (s *step) describeHosts() {
	for _, ours := range s.in.Hosts {
		status := backend.HostStatus{Status: "discovering", Task: s.task(ours.ID)}
		if theirs := s.matched[ours.ID]; theirs != nil {
			status.Status, status.Stages = theirs.Status, theirs.Stages
			status.Stage, status.Percent = theirs.Progress.Stage, theirs.Progress.Percent
			status.Detail = theirs.StatusInfo
			if theirs.Status == "installing-in-progress" {
				status.Detail = cmp.Or(theirs.Progress.Info, theirs.StatusInfo)
			}
			status.Detail = clip(s.backend.board.hide.String(status.Detail))
			status.Checks = s.engineChecks(theirs.Validations, theirs.Status != statusKnown && !theirs.spent() && s.cluster.editable())
		}
		s.status.Hosts[ours.ID] = status
	}
}

var (
	// neverBlocking are the validations that a host may fail and still be installed.
	neverBlocking = []string{"ntp-synced", "mtu-valid", "release-domain-name-resolved-correctly"}
	// waits fail while hosts are still on their way. As failures they would be shown before the cause.
	waits = []string{"all-hosts-are-ready-to-install", "sufficient-masters-count", "has-inventory"}
)

// engineChecks converts validations. Only the engine's status says whether they hold anything back, so all
// are advisory unless held is set.
func (s *step) engineChecks(v validations, held bool) (checks []api.Check) {
	for _, group := range slices.Sorted(maps.Keys(v.value)) {
		for _, one := range v.value[group] {
			switch {
			case one.Status == "disabled", one.Status == "success" && group == "operators":
				// Dozens of these say only that an operator was not asked for.
			case one.Status == "success":
				checks = append(checks, passed(one.ID, one.Message))
			default:
				c := failed(one.ID, clip(s.backend.board.hide.String(one.Message)), "")
				if one.Status == "pending" || slices.Contains(waits, one.ID) {
					c.Status = api.Pending
				}
				c.Advisory = !held || slices.Contains(neverBlocking, one.ID)
				checks = append(checks, c)
			}
		}
	}
	return checks
}

func (s *step) readEventsIfDue(ctx context.Context) {
	if time.Since(s.backend.eventsRead) >= s.backend.sys.poll {
		s.readEvents(ctx)
	}
}

// readEvents passes on the engine's new events. They can arrive out of order, so a time alone cannot tell
// which are new, except after a restart.
func (s *step) readEvents(ctx context.Context) {
	s.backend.eventsRead = time.Now()
	var events []event
	if s.client.get(ctx, "/events?cluster_id="+s.cluster.ID, &events) != nil {
		return // They are all still there the next time.
	}
	restarted := s.backend.seenEvents == nil
	if restarted {
		s.backend.seenEvents = map[event]bool{}
	}
	ourIDs := map[string]string{}
	for ours, theirs := range s.backend.engineIDs {
		ourIDs[theirs] = ours
	}
	until := s.record.EventsUntil
	for _, e := range events {
		e.Time = e.Time.UTC()
		if !s.backend.seenEvents[e] && (!restarted || e.Time.After(until)) {
			s.status.Events = append(s.status.Events, api.LogEvent{
				Time: e.Time, Severity: e.Severity, HostID: ourIDs[e.HostID], Message: clip(s.backend.board.hide.String(e.Message)),
			})
			s.record.EventsUntil = e.Time
			s.noteCause(e, ourIDs[e.HostID])
		}
		s.backend.seenEvents[e] = true
	}
}
