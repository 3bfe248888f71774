package state

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"github.com/google/uuid"

	"agentgen/internal/shared/api"
)

// maxExtraHosts bounds the hosts that are remembered beyond those expected.
const maxExtraHosts = 1000

// Report takes in what a host says, and returns what is wanted of it.
func (s *State) Report(r api.Report, now time.Time) (api.Orders, error) {
	if id, err := uuid.Parse(r.HostID); err != nil || id.String() != r.HostID {
		return api.Orders{}, refuse(ErrInvalid, "host_id %.40q is not a UUID in lower case", r.HostID)
	}
	h := s.byID[r.HostID]
	if h == nil {
		if len(s.Hosts) >= s.plan.Cluster.ExpectedHosts()+maxExtraHosts {
			return api.Orders{}, refuse(ErrConflict, "the service already knows %d hosts, and takes no more", len(s.Hosts))
		}
		h = s.register(r, now)
	}
	s.updateMachine(h, r, now)
	s.updateProgress(h, r, now)
	s.noteTrial(h)
	s.guard(h, now)
	return s.orders(h, now), nil
}

func (s *State) register(r api.Report, now time.Time) *host {
	h := &host{ID: r.HostID, BootID: r.BootID, FirstSeen: now, Inventory: r.Inventory, Settings: r.Settings}
	s.claimListing(h)
	h.Admitted = h.Listed > 0 || (!s.locked() && s.placesTaken() < s.plan.Cluster.ExpectedHosts())
	s.Hosts, s.byID[h.ID] = append(s.Hosts, h), h
	s.rearranged()
	if h.Listed > 0 {
		s.event(now, severityInfo, h.ID, "%s has reported.", s.hostname(h))
	} else {
		s.event(now, severityInfo, h.ID, "%s has reported. It is not listed in the cluster's files.", s.hostname(h))
	}
	return h
}

// claimListing ties an unlisted host to the plan's entry for its MACs. A machine that comes back with other network
// cards has a new ID, so a holder of the entry that has gone silent gives it up and is forgotten.
func (s *State) claimListing(h *host) {
	listed := s.plan.HostIndex(h.knownMACs()) + 1
	if listed == 0 {
		return
	}
	standIn := s.standsIn(h, listed)
	if standIn && s.trial != nil {
		return // The trial may be the one in which it gives that place up.
	}
	if i := slices.IndexFunc(s.Hosts, func(other *host) bool { return other.Listed == listed }); i >= 0 {
		holder := s.Hosts[i]
		if !holder.silent || holder.StandIn || s.locked() {
			return
		}
		if reflect.ValueOf(h.Edit).IsZero() {
			h.Edit = holder.Edit
		}
		delete(s.byID, holder.ID)
		s.Hosts = slices.Delete(s.Hosts, i, i+1)
	}
	h.Listed, h.Admitted, h.StandIn = listed, true, standIn
	s.rearranged()
}

// placesTaken counts the included hosts, and the listed ones that are still to come.
func (s *State) placesTaken() int {
	taken := len(s.plan.Hosts)
	for _, h := range s.Hosts {
		switch {
		case h.Listed == 0 && h.included():
			taken++
		case h.Listed > 0 && !h.included():
			taken--
		}
	}
	return taken
}

// admitRendezvous includes the rendezvous host, if need be in the place of the last host that was admitted unasked.
func (s *State) admitRendezvous(h *host) {
	h.Rendezvous, h.Admitted, h.Edit.Included = true, true, nil
	for _, other := range slices.Backward(s.Hosts) {
		if s.placesTaken() <= s.plan.Cluster.ExpectedHosts() {
			break
		}
		if other.Listed == 0 && !other.Rendezvous {
			other.Admitted = false
		}
	}
	s.rearranged()
}

// updateMachine takes in the part of a report that can change names, roles and disks.
func (s *State) updateMachine(h *host, r api.Report, now time.Time) {
	if h.BootID != r.BootID {
		s.event(now, severityWarning, h.ID, "%s has booted the image again.", s.hostname(h))
	} else if h.silent {
		s.event(now, severityInfo, h.ID, "%s is reporting again.", s.hostname(h))
	}
	if h.BootID != r.BootID || h.InstalledOn != r.InstalledOn || !reflect.DeepEqual(h.Inventory, r.Inventory) {
		h.BootID, h.InstalledOn, h.Inventory = r.BootID, r.InstalledOn, r.Inventory
		s.rearranged()
	}
	if s.updateSettings(h, r.Settings, now); h.Listed == 0 {
		s.claimListing(h)
	}
	if !h.Rendezvous && slices.Contains(addresses(&h.Inventory), s.plan.RendezvousIP) && !s.hasRendezvous() {
		s.admitRendezvous(h)
	}
}

func (s *State) hasRendezvous() bool {
	return slices.ContainsFunc(s.Hosts, func(h *host) bool { return h.Rendezvous && h.included() })
}

// updateProgress takes in the rest of a report.
func (s *State) updateProgress(h *host, r api.Report, now time.Time) {
	skew := r.Time.Sub(now).Round(time.Minute)
	if !h.heard || h.silent || h.skew != skew || h.linkLocal != r.LinkLocal || !slices.Equal(h.checks, r.Checks) || !reflect.DeepEqual(h.Work, r.Work) {
		s.view = nil
	}
	if h.Work.Attempt != r.Work.Attempt || h.Work.Stage != r.Work.Stage || h.Work.Failed != r.Work.Failed {
		s.unsaved = true
	}
	s.noteRoute(h, r.LinkLocal, now)
	s.noteCheckChanges(h, r.Checks, now)
	h.checks, h.Work, h.skew = r.Checks, r.Work, skew
	h.lastSeen, h.heard, h.silent = now, true, false
}

// noteCheckChanges records an event for each check that starts or stops failing.
func (s *State) noteCheckChanges(h *host, checks []api.Check, now time.Time) {
	failed := map[string]bool{}
	for _, c := range failing(h.checks) {
		failed[c.ID] = true
	}
	failsNow := map[string]bool{}
	for _, c := range failing(checks) {
		failsNow[c.ID] = true
		if !failed[c.ID] {
			s.event(now, severityWarning, h.ID, "%s: %s", s.hostname(h), c.Message)
		}
	}
	for _, c := range checks {
		if c.Status == api.Success && failed[c.ID] && !failsNow[c.ID] {
			s.event(now, severityInfo, h.ID, "%s: %s", s.hostname(h), c.Message)
		}
	}
}

// Tick notices the hosts that have stopped reporting, and has the latest progress saved.
func (s *State) Tick(now time.Time) {
	s.unsaved = s.unsaved || s.progressed
	for _, h := range s.Hosts {
		if h.silent || now.Sub(h.lastSeen) <= s.Timing.Silence {
			continue
		}
		h.silent, s.view = true, nil
		if h.lost() {
			s.event(now, severityWarning, h.ID, "%s has stopped reporting.", s.hostname(h))
		}
	}
}

// lost reports whether the host is silent and should not be. After a restart only the back end can tell, since the
// host may have been told to reboot meanwhile.
func (h *host) lost() bool { return h.silent && !h.rebooting() && (h.heard || !h.stale) }

// rebooting reports whether the install has reached the point where the host leaves the image, and its silence is no fault.
func (h *host) rebooting() bool {
	reboot := slices.Index(h.Backend.Stages, "Rebooting")
	return h.installed() || (reboot >= 0 && slices.Index(h.Backend.Stages, cmp.Or(h.Backend.Reached, h.Backend.Stage)) >= reboot)
}
