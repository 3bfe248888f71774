package state

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

// deadEnd reports whether nothing is under way, and nothing can start until the hosts have booted again.
func (s *State) deadEnd() bool {
	return !s.locked() && (s.status.DeadEnd || s.Attempt != nil && s.Attempt.DeadEnd)
}

// frozen reports whether edits are refused. At a dead end they would only be lost with the reboot.
func (s *State) frozen() bool { return s.locked() || s.deadEnd() }

// applyDeadEnd keeps the back end's word through a restart. It may come after the attempt has stopped.
func (s *State) applyDeadEnd(status backend.Status, now time.Time) {
	if status.DeadEnd != s.status.DeadEnd {
		s.layout = nil
	}
	if a := s.Attempt; status.DeadEnd && a != nil && a.stopped() && !a.DeadEnd {
		a.DeadEnd = true
		s.rearranged()
		s.event(now, severityError, "", "No other attempt can start until every host has booted the image again.")
	}
}

func deadEndCheck() api.Check {
	return fail(api.Check{ID: "install-can-start", Category: categoryCluster},
		"The install cannot be tried again from here. Disks may have been written, and the installer does not start twice.", "",
		"Download the logs first (agentgen gather), and mend the cause. "+
			"Then boot every host from the image again, the rendezvous host too, and see that none starts from its disk.")
}

// wayOut is deadEndCheck, with what following it costs.
func (s *State) wayOut(l *layout) api.Check {
	c := deadEndCheck()
	if edited := s.edited(l); len(edited) > 0 {
		c.Fix += fmt.Sprintf(" That loses the edits to %s: put them in the cluster's files first (agentgen status --format patch), and make a new image.", prose.Some(edited))
	}
	return c
}

// edited names what the operator has changed.
func (s *State) edited(l *layout) (names []string) {
	if c := &s.plan.Cluster; !slices.Equal(s.APIVIPs, c.APIVIPs) || !slices.Equal(s.IngressVIPs, c.IngressVIPs) {
		names = append(names, "the VIPs")
	}
	if s.Layers.Revision != "" {
		names = append(names, "the settings")
	}
	for _, p := range l.places {
		if p.StandIn || len(p.Settings.Local.Edits) > 0 || !reflect.ValueOf(p.Edit).IsZero() {
			names = append(names, p.name)
		}
	}
	return names
}
