package state

import (
	"fmt"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// This file is the guard. A disk is written in two ways: by a host, on the task that it gets in answer to a report,
// and by the engine, on a back end's reading of the Intent. guard sees each report before either is worked out from it.

// target is what the operator reviewed of one host.
type target struct {
	Hostname string    `json:"hostname"`
	Role     plan.Role `json:"role"`
	Disk     api.Pin   `json:"disk"`
	// Effects are those on the installation disk and on the others. Pins has the disk of each.
	Effects []api.Effect `json:"effects"`
	Pins    []api.Pin    `json:"pins"`
	// Revision is that of the service's layers, and Stamp that of the edits made on the host's console, which a boot loses.
	Revision string `json:"revision,omitempty"`
	Stamp    string `json:"stamp,omitempty"`
}

func newTarget(p *place) target {
	t := target{Hostname: p.name, Role: p.role, Disk: p.pin(*p.disk), Effects: p.effects, Revision: p.Settings.Revision, Stamp: p.Settings.Local.Stamp}
	for _, e := range p.effects {
		t.Pins = append(t.Pins, p.pin(e.Disk))
	}
	return t
}

// allows reports whether the review showed this effect, on this very disk.
func (t target) allows(h *host, e api.Effect) bool {
	for i, reviewed := range t.Effects {
		d := h.find(t.Pins[i])
		unseen := e.Disk.ID == "" && reviewed.Disk.Path == e.Disk.Path
		// A disk that is being cleared loses its system before it leaves its group.
		covered := reviewed.Fate == e.Fate || reviewed.Fate == api.Cleared && e.Fate == api.Broken
		if covered && (unseen || d != nil && d.SameDevice(e.Disk)) {
			return true
		}
	}
	return false
}

// write is the last install that a host began.
type write struct {
	Attempt  string `json:"attempt"`
	Target   target `json:"target"`
	BootID   string `json:"boot_id"`
	Finished bool   `json:"finished,omitempty"`
	Failed   bool   `json:"failed,omitempty"`
}

func (h *host) pin(d api.Disk) api.Pin { return api.NewPin(d, h.Inventory.Disks, h.BootID) }

func (h *host) find(pin api.Pin) *api.Disk { return pin.Find(h.Inventory.Disks, h.BootID) }

// began reports whether the host has acted on the latest attempt, after which there is no order left to hold back.
func (s *State) began(h *host) bool { return s.Attempt != nil && h.Write.Attempt == s.Attempt.ID }

// guard stops the attempt if a host that has yet to begin is not as it was reviewed.
func (s *State) guard(h *host, now time.Time) {
	s.noteWrite(h)
	a := s.Attempt
	if !s.canCancel() || s.began(h) {
		return
	}
	if fault := s.unreviewed(s.arrange().byID[h.ID]); fault != "" {
		a.Cancelled, a.Halt = true, fault
		s.event(now, severityError, h.ID, "%s The install is being stopped for a new review.", fault)
	}
}

// noteWrite keeps Write up to date with what the host, or the engine, says of its work.
func (s *State) noteWrite(h *host) {
	a, w := s.Attempt, h.Write
	if a == nil {
		return
	}
	byEngine := s.plan.Mode.UsesEngine() && h.Backend.Stage != ""
	if t, ok := a.Targets[h.ID]; ok && !s.began(h) && (h.Work.Attempt == a.ID || byEngine) {
		w = write{Attempt: a.ID, Target: t, BootID: h.BootID}
	}
	if w.Attempt != "" && h.Work.Attempt == w.Attempt {
		w.Finished, w.Failed = h.Work.Percent == 100, h.Work.Failed
	}
	if w.Attempt != h.Write.Attempt || w.Finished != h.Write.Finished || w.Failed != h.Write.Failed {
		h.Write = w
		s.rearranged()
	}
}

// unreviewed says how installing a host now would differ from what was reviewed, or nothing.
func (s *State) unreviewed(p *place) string {
	t, ok := s.Attempt.Targets[p.ID]
	if !ok {
		return ""
	}
	if t.Stamp != p.Settings.Local.Stamp {
		return fmt.Sprintf("On %s, the settings that were typed on the console are not those of the review.", p.name)
	}
	if p.find(t.Disk) == nil {
		return fmt.Sprintf("On %s, the reviewed disk %s", p.name, p.whyLost(t.Disk))
	}
	for _, e := range p.effects {
		if e.Fate != api.Written && e.Fate != api.Kept && !t.allows(p.host, e) {
			return fmt.Sprintf("On %s, the review did not show that %s.", p.name, e)
		}
	}
	return ""
}

// whyLost ends a sentence about a disk that find does not find.
func (h *host) whyLost(pin api.Pin) string {
	if !pin.Unique && pin.BootID != h.BootID {
		return pin.Disk.String() + " has no WWN or serial of its own, so it cannot be told from others now that the host has booted again."
	}
	return pin.Disk.String() + " is gone, or cannot be told from another."
}

// task returns the back end's task for a host, if it is for this boot. Whatever the back end says, an order to write
// goes out only in the attempt that is running, and only as it was reviewed. It carries the disks' identities.
func (s *State) task(p *place) api.Task {
	if !p.included || p.BootID != p.BackendBootID {
		return api.Task{}
	}
	task := p.Backend.Task
	if task.Install == nil {
		return task
	}
	order, a := *task.Install, s.Attempt
	task.Install = nil
	if !s.locked() || a.Cancelled || a.ID != order.Attempt || s.began(p.host) && p.Write.BootID != p.BootID {
		return task
	}
	if order.BootID == p.BootID && order.DiskID == p.disk.ID && order.Hostname == p.name && order.Role == p.role {
		order.Reviewed = &api.Reviewed{Disk: *p.disk, Clear: api.DisksWith(api.Cleared, p.effects)}
		order.Settings, task.Install = p.Settings.Revision+p.Settings.Local.Stamp, &order
	}
	return task
}

// holdReviewed fixes what the operator reviewed: for every host during an install, and for good once a host is installed.
func (s *State) holdReviewed(l *layout) {
	if s.Attempt == nil {
		return
	}
	for _, p := range l.places {
		t, ok := s.Attempt.Targets[p.ID]
		switch {
		case ok && (s.frozen() || p.installed()):
			p.included, p.name, p.role, p.disk = true, t.Hostname, t.Role, &t.Disk.Disk
			if d := p.find(t.Disk); d != nil {
				p.disk = d
			}
			p.diskCheck = diskChosen(*p.disk, "as reviewed")
			if s.locked() && s.began(p.host) {
				p.effects = t.Effects
			}
		case s.frozen():
			p.included = false
		}
	}
}

// changes says how a host differs from the review of an attempt that has stopped.
func (s *State) changes(now api.HostSummary) []string {
	if s.Attempt == nil || s.frozen() {
		return nil
	}
	t, included := s.Attempt.Targets[now.ID]
	return now.ChangesSince(api.HostSummary{
		Included: included, Hostname: t.Hostname, Role: t.Role, BootID: t.Disk.BootID, Disk: &t.Disk.Disk, Effects: t.Effects,
	})
}
