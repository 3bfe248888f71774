package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
)

// intentKey tells one Intent from another, leaving out what only reports progress.
type intentKey struct {
	revision, attempt string
	cancelled         bool
}

func keyOf(in backend.Intent) intentKey {
	sum := sha256.New()
	fmt.Fprintln(sum, in.APIVIPs, in.IngressVIPs, in.Settings, in.Repaired)
	for _, h := range in.Hosts {
		fmt.Fprintf(sum, "%q %q %q %q %q\n", h.ID, h.BootID, h.Hostname, h.Role, h.InstalledOn)
		if d := h.Disk; d != nil {
			fmt.Fprintf(sum, "%q %q %q %q %d\n", d.ID, d.Path, d.Serial, d.WWN, d.SizeBytes)
		}
		for _, e := range h.Effects {
			// A write that finishes under an open review only makes the install do less.
			if e.Fate != api.Erased && e.Fate != api.Written {
				fmt.Fprintf(sum, "%q %q %q %q\n", e.Fate, e.Disk.ID, e.Disk.WWN, e.Disk)
			}
		}
	}
	return intentKey{fmt.Sprintf("%x", sum.Sum(nil)[:12]), in.Attempt, in.Cancelled}
}

// Intent returns what the back end should bring about. It stays valid whatever happens to the State.
func (s *State) Intent() backend.Intent {
	members := s.arrange().members
	in := backend.Intent{
		Plan: s.plan, Repaired: s.Repaired, Settings: s.settingsRevision(),
		APIVIPs: s.APIVIPs, IngressVIPs: s.IngressVIPs, Hosts: make([]backend.Host, len(members)),
	}
	if a := s.Attempt; a != nil {
		in.Attempt, in.Cancelled, in.Ended = a.ID, a.Cancelled, a.stopped()
	}
	for i, p := range members {
		in.Hosts[i] = backend.Host{
			ID: p.ID, BootID: p.BootID, Hostname: p.name, Role: p.role, Rendezvous: p.Rendezvous, Connected: !p.silent,
			Inventory: p.Inventory, Disk: p.disk, Effects: p.effects, Work: p.Work, InstalledOn: p.InstalledOn,
		}
	}
	return in
}

// Apply takes in the back end's answer to in, which may by now be out of date.
func (s *State) Apply(in backend.Intent, status backend.Status, now time.Time) {
	for _, e := range status.Events {
		s.record(now, e)
	}
	s.applyHosts(in, status.Hosts)
	s.applyAttempt(in, status, now)
	s.applyDeadEnd(status, now)
	status.Events, status.Hosts = nil, nil
	if status.Version != s.status.Version {
		s.rearranged() // The release decides which disks can be used.
	}
	if key := keyOf(in); key != s.statusOf || !reflect.DeepEqual(status, s.status) {
		s.status, s.statusOf, s.view = status, key, nil
	}
}

func (s *State) applyHosts(in backend.Intent, statuses map[string]backend.HostStatus) {
	boots := make(map[string]string, len(in.Hosts))
	for _, h := range in.Hosts {
		boots[h.ID] = h.BootID
	}
	for _, h := range s.Hosts {
		next, told := statuses[h.ID]
		stale := !told && h.Backend.Status != "" && s.frozen()
		if stale != h.stale {
			h.stale, s.view = stale, nil
		}
		if stale {
			continue
		}
		next.Reached = reached(h.Backend, next)
		if h.BackendBootID == boots[h.ID] && reflect.DeepEqual(h.Backend, next) {
			continue
		}
		if h.Backend.Status != next.Status {
			s.rearranged()
		}
		if h.BackendBootID != boots[h.ID] || h.Backend.Stage != next.Stage || !reflect.DeepEqual(h.Backend.Task, next.Task) {
			s.unsaved = true
		}
		h.Backend, h.BackendBootID, s.view, s.progressed = next, boots[h.ID], nil, true
	}
}

// reached returns the last stage that a host has begun.
func reached(was, is backend.HostStatus) string {
	switch {
	case is.Stage == "" || len(is.Stages) == 0:
		return ""
	case slices.Contains(is.Stages, is.Stage):
		return is.Stage
	}
	return cmp.Or(is.Reached, was.Reached, is.Stages[0])
}

// applyAttempt moves the attempt on. An attempt that has ended stays so, and a handover is not taken back.
// After a cancel, only an answer that knows of it counts.
func (s *State) applyAttempt(in backend.Intent, status backend.Status, now time.Time) {
	a := s.Attempt
	if !s.locked() || a.Phase == api.PhaseDone || status.Attempt != a.ID || in.Cancelled != a.Cancelled {
		return
	}
	phase := status.Phase
	switch phase {
	case api.PhasePreparing, api.PhaseInstalling:
		if a.Phase == api.PhaseHandover {
			return
		}
	case api.PhaseHandover, api.PhaseDone, api.PhaseFailed, api.PhaseCancelled:
	default:
		phase = a.Phase
		if a.Cancelled && status.Phase == api.PhaseReady {
			phase = api.PhaseCancelled
		}
	}
	if a.Halt != "" && (phase == api.PhaseFailed || phase == api.PhaseCancelled) {
		phase, status.Message = api.PhaseFailed, strings.TrimSpace(a.Halt+" "+status.Message)
	}
	changed := phase != a.Phase
	s.progressed = s.progressed || a.Message != status.Message || a.Percent != status.Percent
	a.Phase, a.Message, a.Percent = phase, status.Message, status.Percent
	if changed {
		s.rearranged()
		s.notePhase(now)
	}
}

func (s *State) notePhase(now time.Time) {
	switch a := s.Attempt; a.Phase {
	case api.PhaseFailed:
		s.event(now, severityError, "", "The install failed. %s", a.Message)
	case api.PhaseCancelled:
		s.event(now, severityWarning, "", "The install was cancelled.")
	case api.PhaseHandover, api.PhaseDone:
		s.event(now, severityInfo, "", "%s", phaseMessages[a.Phase])
	}
}

// backendReady reports whether the back end could take a new attempt at the current intent.
func (s *State) backendReady(current intentKey) bool {
	if s.status.Authoritative {
		return s.status.Phase == api.PhaseReady && s.statusOf == current
	}
	return s.status.Phase == api.PhaseReady || (s.Attempt != nil && (s.status.Phase == api.PhaseFailed || s.status.Phase == api.PhaseCancelled))
}
