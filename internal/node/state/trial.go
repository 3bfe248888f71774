package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

// This file sees a change of settings through. The hosts try it while the service still goes by the old settings. It
// is kept for all or for none. A trial is not saved, so a service that restarts has everyone go back. A host that
// hears no verdict goes back by itself.

// trial is a change that the hosts are trying.
type trial struct {
	layers layers.Layers
	plan   *plan.Plan
	what   string
	began  time.Time
	// awaited are the hosts that have yet to report under the new settings, and may do so by link-local if the value is set.
	awaited map[string]bool
	// once are those of them whose last report would do. It takes two, since the first may have left while the old network was still up.
	once map[string]bool
	// untold are those of them that have not been given the settings, and toldAt is when the last one was.
	untold map[string]bool
	toldAt time.Time
	// moving is set until the rendezvous host runs a network that differs. Reports from before that prove nothing.
	moving bool
	// unwitnessed is set until the operator has reached that network.
	unwitnessed bool
	// failure ends the trial before its time.
	failure string
}

// propose starts a trial. what is the subject of a sentence, and remote says that the operator came over the network.
func (s *State) propose(next layers.Layers, what string, remote bool, now time.Time) error {
	next.Revision = strconv.FormatInt(now.UnixNano(), 36) + strconv.Itoa(s.Events[len(s.Events)-1].Seq)
	t := &trial{layers: next, plan: next.Over(s.image), what: what, began: now}
	t.awaited, t.once, t.untold = map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, h := range s.Hosts {
		if h.Rendezvous && h.included() {
			if err := s.checkRendezvous(h, t); err != nil {
				return err
			}
		}
		// A host that the files no longer list is meant to lose its network.
		dropped := h.Listed > 0 && !h.Rendezvous && len(t.plan.Hosts) < len(s.plan.Hosts) && successor(t.plan, s.listing(h)) < 0
		if h.included() && !h.silent && !h.installed() && !dropped {
			if t.awaited[h.ID] = h.linkLocal != ""; !h.Rendezvous {
				t.untold[h.ID] = true
			}
		}
	}
	t.unwitnessed = t.moving && remote
	s.Secrets = slices.Concat(s.Secrets, redact.Of(t.plan))
	slices.Sort(s.Secrets)
	s.trial, s.Secrets = t, slices.Compact(s.Secrets)

	s.Latest = api.Trial{ID: next.Revision, State: api.TrialRunning, RendezvousIP: t.plan.RendezvousIP}
	s.Latest.Message = what + " is being tried. It is undone if it cuts a host off."
	if t.plan.RendezvousIP != s.plan.RendezvousIP {
		s.Latest.Message += fmt.Sprintf(" The page moves to http://%s/.", t.plan.ServiceAddress())
	}
	s.event(now, severityInfo, "", "%s", s.Latest.Message)
	return nil
}

// checkRendezvous refuses settings under which the service's own host would not have the rendezvous address.
func (s *State) checkRendezvous(h *host, t *trial) error {
	was, is, wanted := h.entryUnder(s.Layers, s.plan), h.entryUnder(t.layers, t.plan), t.plan.RendezvousIP
	t.moving = !slices.Equal(was.Keyfiles, is.Keyfiles) || !slices.Equal(was.Interfaces, is.Interfaces) || wanted != s.plan.RendezvousIP
	// A host that has the address by DHCP is taken to keep it, unless it is given a static one.
	leased := slices.Contains(addresses(&h.Inventory), wanted) && !layers.Holds(was.Addresses, wanted)
	stays := layers.Holds(is.Addresses, wanted) || leased && len(is.Addresses) <= len(was.Addresses)
	switch {
	case t.moving && !stays:
		return refuse(ErrInvalid, "%s is the rendezvous host, so it must have the rendezvous address, %s. Only a new image and a boot can give that part to another host.",
			s.hostname(h), wanted)
	case t.moving && h.silent:
		return refuse(ErrConflict, "The rendezvous host's agent does not report, so its network cannot be changed.")
	}
	return nil
}

// entryUnder returns what the host would go by under l, which gives p. It is empty for a host that p leaves to DHCP.
func (h *host) entryUnder(l layers.Layers, p *plan.Plan) plan.Host {
	p, _ = h.Settings.Local.Under(l).Edits.Over(p)
	return *cmp.Or(p.HostWith(h.Inventory.MACs()), &plan.Host{})
}

// settingsOrder tells a host which settings to run. The rendezvous host gets a new network last, so that the others
// can still be told.
func (s *State) settingsOrder(h *host, now time.Time) api.SettingsOrder {
	wanted, t := s.Layers, s.trial
	if t != nil && t.untold[h.ID] {
		delete(t.untold, h.ID)
		t.toldAt = now
	}
	othersTold := func() bool {
		return len(t.untold) == 0 && now.Sub(t.toldAt) > s.Timing.Report || now.Sub(t.began) > s.Timing.Trial/6
	}
	trying := t != nil && (!h.Rendezvous || !t.moving || h.Settings.Revision == t.layers.Revision || othersTold())
	if trying {
		wanted = t.layers
	}
	order := api.SettingsOrder{Revision: wanted.Revision, Trial: trying}
	if h.Settings.Revision != wanted.Revision && !refuses(h, wanted.Revision) {
		order.Layers = &wanted
	}
	return order
}

func refuses(h *host, revision string) bool {
	return h.Settings.Refused != nil && *h.Settings.Refused == revision
}

// behind reports whether the kept settings have cut a host off, so that it is given them again only with another change.
func (s *State) behind(h *host) bool {
	return h.Settings.Revision != s.Layers.Revision && refuses(h, s.Layers.Revision)
}

// noteTrial counts a host's report for or against the trial.
func (s *State) noteTrial(h *host) {
	t := s.trial
	if t == nil {
		return
	}
	mayDetour, awaited := t.awaited[h.ID]
	proof := h.Settings.Revision == t.layers.Revision && h.Settings.Trouble == "" && (h.Rendezvous || !t.moving) && (mayDetour || h.linkLocal == "")
	switch {
	case !awaited:
	case refuses(h, t.layers.Revision):
		t.failure = s.hostname(h) + " lost the rendezvous host."
	case proof && t.once[h.ID]:
		delete(t.awaited, h.ID)
		t.moving = t.moving && !h.Rendezvous
	}
	t.once[h.ID] = proof
}

// Witness records that a request has come over the network from someone other than a host.
func (s *State) Witness() {
	if t := s.trial; t != nil && !t.moving {
		t.unwitnessed = false
	}
}

// TrialOver reports whether EndTrial is due. Call it regularly.
func (s *State) TrialOver(now time.Time) bool {
	t := s.trial
	return t != nil && (t.failure != "" || len(t.awaited) == 0 && !t.unwitnessed || now.Sub(t.began) >= s.Timing.Trial)
}

// EndTrial keeps the change or undoes it. The hosts may hear of that only once it is saved.
func (s *State) EndTrial(now time.Time) {
	t := s.trial
	var lost []string
	failure := t.failure
	for _, h := range s.Hosts {
		switch _, awaited := t.awaited[h.ID]; {
		case !awaited:
		case h.Settings.Revision == t.layers.Revision && h.Settings.Trouble != "":
			failure = fmt.Sprintf("%s could not take it: %s.", s.hostname(h), h.Settings.Trouble)
		case h.Rendezvous || !t.moving:
			lost = append(lost, s.hostname(h))
		}
	}
	switch s.trial = nil; {
	case failure != "":
		s.undo(t.what, failure, now)
	case t.moving:
		s.undo(t.what, "The rendezvous host did not get its address.", now)
	case len(lost) > 0:
		s.undo(t.what, prose.Some(lost)+" lost the rendezvous host.", now)
	case t.unwitnessed:
		s.undo(t.what, fmt.Sprintf("Nobody reached this service at %s.", t.plan.ServiceAddress()), now)
	default:
		s.adopt(t.layers, t.plan, now)
		s.Latest.State, s.Latest.Message = api.TrialKept, t.what+" is in effect."
		s.event(now, severityInfo, "", "%s", s.Latest.Message)
	}
}

func (s *State) undo(what, why string, now time.Time) {
	s.Latest.State, s.Latest.Message = api.TrialUndone, fmt.Sprintf("%s was undone. %s Every host goes back to its old settings by itself.", what, why)
	s.event(now, severityError, "", "%s", s.Latest.Message)
}

// trialChecks hold up the install until the trial is over.
func (s *State) trialChecks() []api.Check {
	if s.trial == nil {
		return nil
	}
	return []api.Check{{ID: "settings-kept", Category: categoryCluster, Status: api.Pending, Message: s.Latest.Message}}
}

// settingsChecks hold up the install for a host that does not run the service's settings.
func (s *State) settingsChecks(p *place) []api.Check {
	c := api.Check{ID: "settings-in-step", Category: categoryNetwork}
	switch runs := p.Settings; {
	case s.trial != nil || p.silent || p.installed():
		return nil
	case s.behind(p.host):
		c = fail(c, "The latest settings cut the host off, so it went back to its old ones.", "", "Mend its switch port or the cluster's files and run agentgen apply, or "+api.EditNetwork+".")
	case runs.Trouble != "":
		c = fail(c, fmt.Sprintf("The host cannot take its settings: %s.", runs.Trouble), "", "It tries again. See its journal.")
	case runs.Revision != s.Layers.Revision || runs.Trying:
		c.Status, c.Message = api.Pending, "The host is taking up new settings."
	default:
		return nil
	}
	return []api.Check{c}
}
