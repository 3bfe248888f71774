package state

import (
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

// attempt is one request to install.
type attempt struct {
	ID        string    `json:"id"`
	StartedAt time.Time `json:"started_at"`
	// Targets is what the operator reviewed, by host ID. It never changes.
	Targets   map[string]target `json:"targets"`
	Cancelled bool              `json:"cancelled,omitempty"`
	// Halt is why the guard, and not the operator, cancelled the attempt.
	Halt string `json:"halt,omitempty"`
	// Phase, Message and Percent are the back end's last word on this attempt.
	Phase   api.Phase `json:"phase"`
	Message string    `json:"message,omitempty"`
	Percent int       `json:"percent,omitempty"`
	// DeadEnd is set for good once the back end has said that no other attempt can follow.
	DeadEnd bool `json:"dead_end,omitempty"`
}

// stopped reports whether the attempt has failed or been cancelled.
func (a *attempt) stopped() bool { return a.Phase == api.PhaseFailed || a.Phase == api.PhaseCancelled }

// locked reports whether an install is under way or complete.
func (s *State) locked() bool { return s.Attempt != nil && !s.Attempt.stopped() }

func (s *State) canCancel() bool {
	a := s.Attempt
	return a != nil && !a.Cancelled && (a.Phase == api.PhasePreparing || a.Phase == api.PhaseInstalling)
}

// Install starts the attempt named id. Unless revision is empty, it must be that of the current View.
func (s *State) Install(id, revision string, now time.Time) error {
	v := s.View()
	switch {
	case s.locked():
		return refuse(ErrConflict, "The install has already started.")
	case s.deadEnd():
		return refuse(ErrConflict, "%s", describe(v.Blockers[0]))
	case revision != "" && revision != v.Revision:
		return refuse(ErrConflict, "The hosts, their disks, the VIPs or the settings have changed since you reviewed them. Review them again.")
	case !v.CanInstall:
		return refuse(ErrConflict, "The cluster is not ready. %s", describe(v.Blockers[0]))
	}
	targets := map[string]target{}
	for _, p := range s.arrange().members {
		targets[p.ID] = newTarget(p)
	}
	s.reviewed, s.Attempt = v, &attempt{ID: id, StartedAt: now, Targets: targets, Phase: api.PhasePreparing}
	s.rearranged()
	s.event(now, severityInfo, "", "The install was started on %s.", prose.Count(len(targets), "host"))
	return nil
}

func describe(b api.Blocker) string {
	if len(b.Hosts) == 0 || b.ID == missingCheckID {
		return strings.TrimSpace(b.Message + " " + b.Fix)
	}
	return strings.TrimSpace(prose.First(b.Hosts, 3) + ": " + b.Message + " " + b.Fix)
}

// Cancel calls off the attempt. It has ended once the back end says so.
func (s *State) Cancel(now time.Time) error {
	if !s.canCancel() {
		return refuse(ErrConflict, "No install that can be cancelled is under way.")
	}
	s.Attempt.Cancelled = true
	s.event(now, severityWarning, "", "The operator asked to cancel the install.")
	return nil
}

// autoInstallArmed reports whether the install will start by itself. It does so at most once, and never over a host
// that holds a finished install or is at work on one that this service has forgotten. Its review is the cluster's
// files, which speak of the installation disk and of what their configs wipe: harm to any other disk needs a person.
func (s *State) autoInstallArmed() bool {
	needsPerson := func(p *place) bool {
		return p.InstalledOn != "" || p.Work.Attempt != "" ||
			slices.ContainsFunc(p.effects, func(e api.Effect) bool { return e.Fate == api.Cleared || e.Fate == api.Broken })
	}
	return s.plan.AutoInstall && !s.ManualOnly && s.Attempt == nil && !slices.ContainsFunc(s.arrange().members, needsPerson)
}

// AutoInstallDue returns the revision that should now be installed unasked, if there is one. Call it regularly.
func (s *State) AutoInstallDue(now time.Time) (revision string, due bool) {
	if !s.autoInstallArmed() || !s.View().CanInstall {
		s.readyRevision = ""
		return "", false
	}
	if current := s.View().Revision; current != s.readyRevision {
		s.readyRevision, s.readySince = current, now
	}
	return s.readyRevision, now.Sub(s.readySince) >= s.Timing.Settle
}
