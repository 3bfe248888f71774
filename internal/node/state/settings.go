package state

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
)

// ErrOtherSettings refuses a push that was reviewed against settings which have changed since.
var ErrOtherSettings = refuse(ErrConflict, "The hosts' settings have changed since you saw them. Review the change again.")

func (s *State) refuseNewSettings() error {
	if s.trial != nil {
		return refuse(ErrConflict, "Another change of settings is being tried. That takes a minute at most.")
	}
	return s.refuseIfLocked()
}

// Running returns all that a push is compared with.
func (s *State) Running() api.Running {
	files := *s.Layers.Files(s.image)
	files.Auth = plan.Auth{}
	running := api.Running{Revision: s.settingsRevision(), Files: &files, Edits: s.onSite().edits}
	for _, p := range s.arrange().members {
		if s.behind(p.host) {
			running.Behind = append(running.Behind, p.name)
		}
	}
	return running
}

// Push starts the trial of a plan. Unless revision is empty, it must be that of Running.
func (s *State) Push(push api.Push, revision string, now time.Time) error {
	if err := s.refuseNewSettings(); err != nil {
		return err
	}
	if revision != "" && revision != s.settingsRevision() {
		return ErrOtherSettings
	}
	if p := push.Plan; p == nil || p.Version != s.image.Version || !p.RendezvousIP.IsValid() {
		return refuse(ErrInvalid, "The request holds no plan of format version %d. Use the agentgen that made the image.", s.image.Version)
	}
	if err := layers.CheckPush(s.image, push.Plan); err != nil {
		return refuse(ErrInvalid, "Nothing was changed: %v.", err)
	}
	pushed, next := *push.Plan, s.Layers
	pushed.Auth, next.Pushed = plan.Auth{}, &pushed
	if _, next.Edits = next.Edits.Over(&pushed); push.DiscardEdits {
		next.Edits = nil
		for _, h := range s.Hosts {
			next = overruled(next, h)
		}
	}
	return s.propose(next, "The pushed plan", true, now)
}

// EditSettings starts the trial of an edit. remote is false when it was typed on the rendezvous host's console.
func (s *State) EditSettings(patch api.SettingsPatch, remote bool, now time.Time) (err error) {
	if err := s.refuseNewSettings(); err != nil {
		return err
	}
	next, files, what := s.Layers, s.Layers.Files(s.image), "The change for all hosts"
	if patch.Host == "" {
		next.Edits, err = next.Edits.SetCluster(files, s.machines(), patch.Values)
	} else {
		h, machine, name := s.findMachine(patch.Host)
		if machine == nil {
			return refuse(ErrNotFound, "No host has the ID or MAC %.40q.", patch.Host)
		}
		if h != nil {
			if i := s.plan.HostIndex(h.Inventory.MACs()); i >= 0 && i+1 != h.Listed {
				return refuse(ErrConflict, "%s has a MAC of %s, which is another host, so its network cannot be edited.", name, s.listedName(i))
			}
			next = s.absorbed(h)
		}
		next.Edits, err = next.Edits.SetHost(files, machine, patch.Values)
		what = "The new network of " + name
	}
	if err != nil {
		return invalid{err}
	}
	return s.propose(next, what, remote, now)
}

// invalid is a refusal that keeps its cause, which may name a field of a form.
type invalid struct{ error }

func (e invalid) Unwrap() []error { return []error{ErrInvalid, e.error} }

// findMachine also finds a listed host that has not reported. h is then nil.
func (s *State) findMachine(idOrMAC string) (h *host, machine layers.Machine, name string) {
	mac := strings.ToLower(idOrMAC)
	for _, h := range s.Hosts {
		if h.ID == idOrMAC || slices.Contains(h.Inventory.MACs(), mac) {
			return h, h.Inventory.Machine(), s.hostname(h)
		}
	}
	if i := s.plan.HostIndex([]string{mac}); i >= 0 {
		return nil, layers.AsListed(s.plan.Hosts[i]), s.listedName(i)
	}
	return nil, nil, ""
}

// machines are those of the cluster, whether they have reported or not.
func (s *State) machines() (all []layers.Machine) {
	l := s.arrange()
	for _, p := range l.members {
		all = append(all, p.Inventory.Machine())
	}
	for _, i := range l.missing {
		all = append(all, layers.AsListed(s.plan.Hosts[i]))
	}
	return slices.DeleteFunc(all, func(m layers.Machine) bool { return len(m) == 0 })
}

// absorbed returns the layers with what was typed on a host's console made a part of them. The operator has seen those
// values in the host's form, and may be changing one of them back.
func (s *State) absorbed(h *host) layers.Layers {
	next := s.Layers
	next.Edits = next.Edits.Absorb(next.Files(s.image), h.Inventory.Machine(), h.Listed-1, h.Settings.Local.Under(next).Edits)
	return overruled(next, h)
}

func overruled(l layers.Layers, h *host) layers.Layers {
	if local := h.Settings.Local; len(local.Edits) > 0 {
		l.Overruled = append(slices.Clip(l.Overruled), local.Stamp)
	}
	return l
}

// movesNetwork reports whether a host's network changes when it takes the entry that listed counts to.
func (s *State) movesNetwork(h *host, listed int) bool {
	return h.Listed != listed && len(s.listing(h).Keyfiles)+len(s.listing(&host{Listed: listed}).Keyfiles) > 0
}

// takeNetwork starts the trial in which a stand-in gets the network of its entry. If it cannot, it stands in all the same.
func (s *State) takeNetwork(h *host, now time.Time) {
	next := s.absorbed(h)
	edits, err := next.Edits.StandIn(next.Files(s.image), h.Inventory.Machine(), h.Listed-1)
	if next.Edits = edits; err == nil {
		err = s.propose(next, "The new network of "+s.hostname(h), true, now)
	}
	if err != nil {
		s.event(now, severityWarning, h.ID, "%s keeps the network that it has: %v", s.hostname(h), err)
	}
}

// updateSettings takes in the part of a report that says which settings the host runs.
func (s *State) updateSettings(h *host, runs api.HostSettings, now time.Time) {
	if was := h.Settings; !reflect.DeepEqual(was, runs) {
		h.Settings = runs
		s.rearranged()
		if runs.Undos > was.Undos {
			s.event(now, severityWarning, h.ID, "%s lost the rendezvous host after a change of settings, and went back to its old ones by itself.", s.hostname(h))
		} else if runs.Local.Stamp != was.Local.Stamp && len(runs.Local.Edits) > 0 {
			s.event(now, severityInfo, h.ID, "The network of %s was changed on its console.", s.hostname(h))
		}
		if h.StandIn && was.Local.Edits.StandsFor() != runs.Local.Edits.StandsFor() && s.trial == nil && !s.locked() {
			h.Listed, h.StandIn = 0, false
		}
	}
	if len(runs.Local.Edits) > 0 && !s.locked() {
		s.noteRepair()
	}
}

// noteRepair records that the hosts' networks are no longer all as the files' documents describe them.
func (s *State) noteRepair() {
	if !s.Repaired {
		s.Repaired = true
		s.rearranged()
	}
}

// knownMACs are those by which the plan may know a host: its own, or those of the one that its console chose.
func (h *host) knownMACs() []string {
	if mac := h.Settings.Local.Edits.StandsFor(); mac != "" {
		return []string{mac}
	}
	return h.Inventory.MACs()
}

// adopt goes by new settings. Where they say something new of a VIP, name, role or disk, that replaces the operator's edit.
func (s *State) adopt(next layers.Layers, p *plan.Plan, now time.Time) {
	old := s.plan
	if next.Pushed != s.Layers.Pushed {
		s.PushedAt = now.UTC()
	}
	s.Layers, s.plan = next, p
	if !slices.Equal(old.Cluster.APIVIPs, p.Cluster.APIVIPs) {
		s.APIVIPs = p.Cluster.APIVIPs
	}
	if !slices.Equal(old.Cluster.IngressVIPs, p.Cluster.IngressVIPs) {
		s.IngressVIPs = p.Cluster.IngressVIPs
	}
	if slices.ContainsFunc(next.Edits, func(c layers.Change) bool { return c.Host != "" }) {
		s.noteRepair()
	}
	s.relist(old)
	s.rearranged()
}

// relist ties each host to its entry in a new plan: by its MACs, or else, for a stand-in, as the old entry is known there.
func (s *State) relist(old *plan.Plan) {
	taken, was := map[int]bool{0: true}, map[*host]plan.Host{}
	for _, h := range s.Hosts {
		if h.Listed > 0 {
			was[h] = old.Hosts[h.Listed-1]
		}
		h.Listed = 0
	}
	claim := func(h *host, index int) {
		if h.Listed == 0 && !taken[index+1] {
			h.Listed, taken[index+1] = index+1, true
		}
	}
	// A host that was left out and replaced by a stand-in does not get its place back.
	for _, wasListed := range []bool{true, false} {
		for _, h := range s.Hosts {
			entry, listed := was[h]
			if listed != wasListed {
				continue
			}
			if claim(h, s.plan.HostIndex(h.knownMACs())); h.StandIn {
				claim(h, successor(s.plan, entry))
			}
		}
	}
	for _, h := range s.Hosts {
		entry, wasListed := was[h]
		h.StandIn = s.standsIn(h, h.Listed)
		h.Admitted = h.Listed > 0 || h.Rendezvous || h.Admitted && !wasListed
		h.Edit = h.Edit.under(entry, s.listing(h))
	}
	for _, h := range s.Hosts {
		if _, wasListed := was[h]; wasListed && !h.Admitted {
			h.Admitted = s.placesTaken() < s.plan.Cluster.ExpectedHosts()
		}
	}
}

// successor returns the index in p of another plan's entry, by its MACs or else its name, or -1.
func successor(p *plan.Plan, entry plan.Host) int {
	if i := p.HostIndex(listedMACs(entry)); i >= 0 || entry.Hostname == "" {
		return i
	}
	return slices.IndexFunc(p.Hosts, func(h plan.Host) bool { return h.Hostname == entry.Hostname })
}

// under returns what is left of an edit when the host's entry changes.
func (e edit) under(was, is plan.Host) edit {
	if is.Hostname != was.Hostname && is.Hostname != "" {
		e.Hostname = ""
	}
	if is.Role != was.Role && is.Role != "" {
		e.Role = ""
	}
	if is.Hints.Terms() != was.Hints.Terms() && is.Hints.Terms() != "" {
		e.Disk = nil
	}
	return e
}

// FieldOf returns the field of a form that a refusal is about, or nothing.
func FieldOf(err error) layers.Field {
	if fault, ok := errors.AsType[*layers.Fault](err); ok {
		return fault.Field
	}
	return ""
}
