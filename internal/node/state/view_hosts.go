package state

import (
	"cmp"
	"slices"
	"time"

	"agentgen/internal/shared/api"
)

// The host statuses that the service gives, in assisted-service's words but for the last.
const (
	statusDiscovering  = "discovering"
	statusInsufficient = "insufficient"
	statusKnown        = "known"
	statusDisconnected = "disconnected"
	statusDisabled     = "disabled"
	statusPreparing    = "preparing-for-installation"
	statusInstalled    = "installed"
	statusError        = "error"
	statusMissing      = "missing"
)

// HostDetail is all that is known of a host.
type HostDetail struct {
	api.HostSummary
	Inventory api.Inventory
	// DiskFaults says for each of Inventory.Disks why it cannot be chosen, or nothing.
	DiskFaults []string
	// Automatic is the disk that the cluster's files choose, while the operator's choice stands in its place.
	Automatic *api.Disk
	// Chosen is set when the operator chose the disk, and Hints are the host's root device hints in words.
	Chosen bool
	Hints  string
	// CanStandIn is set when the host could take the place of one of View.Vacancies.
	CanStandIn bool
	// Checks are all of the host's: OwnChecks, and then the back end's EngineChecks.
	Checks, OwnChecks, EngineChecks []api.Check
	// Reached is the last of Stages that has begun.
	Stages    []string
	Reached   string
	FirstSeen time.Time
	Editable  bool
	// Spared is set when an earlier attempt installed the host, so that a retry leaves it alone.
	Spared bool
	// Lost is set when the host is silent and should not be.
	Lost bool
	// Stale is set while the back end has no word on the host, whose progress is the last that was known.
	Stale bool
}

// viewHosts lists the plan's hosts in its order, whether they have reported or not, and then the others.
func (s *State) viewHosts(v *View, l *layout, judged *verdict) {
	v.Details = make([]HostDetail, 0, len(l.places)+len(l.missing))
	missing, who := l.missing, subjects(l)
	addMissingBefore := func(position int) {
		for ; len(missing) > 0 && missing[0]+1 < position; missing = missing[1:] {
			v.Details = append(v.Details, s.missingDetail(missing[0]))
		}
	}
	for _, p := range l.places {
		addMissingBefore(s.position(p.host))
		v.Details = append(v.Details, s.detail(l, p, who[p], judged))
	}
	addMissingBefore(len(s.plan.Hosts) + 1)
	v.Hosts = make([]api.HostSummary, len(v.Details))
	for i := range v.Details {
		v.Hosts[i] = v.Details[i].HostSummary
	}
}

func (s *State) missingDetail(index int) HostDetail {
	listed := s.plan.Hosts[index]
	summary := api.HostSummary{
		Hostname: s.listedName(index), Role: listed.Role, MACs: listedMACs(listed),
		Listed: true, Included: !s.frozen(), Missing: true, Status: statusMissing,
	}
	for _, prefix := range listed.Addresses {
		summary.Addresses = append(summary.Addresses, prefix.Addr().String())
		summary.Rendezvous = summary.Rendezvous || prefix.Addr() == s.plan.RendezvousIP
	}
	return HostDetail{HostSummary: summary}
}

func (s *State) detail(l *layout, p *place, who subject, judged *verdict) HostDetail {
	b := p.Backend
	d := HostDetail{
		HostSummary: api.HostSummary{
			ID: p.ID, Hostname: p.name, Role: p.role, MACs: append([]string{}, p.Inventory.MACs()...), Rendezvous: p.Rendezvous,
			Listed: p.Listed > 0, Included: p.included, Connected: !p.silent, InstalledOn: p.InstalledOn,
			Disk: p.disk, Stage: b.Stage, Percent: b.Percent, Detail: b.Detail, Cables: p.Inventory.Cables(),
		},
		Inventory: p.Inventory, Stages: b.Stages, Reached: b.Reached, Stale: p.stale, FirstSeen: p.FirstSeen,
		Editable: !s.frozen() && !p.installed(), Spared: !s.frozen() && p.installed(), Lost: p.lost(),
	}
	if !p.silent {
		d.LinkLocal = p.linkLocal
	}
	if d.Detail == d.Stage {
		d.Detail = "" // The engine gives the stage again when it has nothing to add.
	}
	for _, addr := range p.addresses {
		d.Addresses = append(d.Addresses, addr.String())
	}
	s.describeDisks(&d, p)
	d.OwnChecks, d.EngineChecks = s.judgeHost(l, p, who, judged)
	d.Checks = slices.Concat(d.OwnChecks, d.EngineChecks)
	d.Failing = failing(d.Checks)
	d.Status = s.hostStatus(p, d.Checks)
	return d
}

// judgeHost returns the checks that matter to a host at this point, and counts them in the verdict.
func (s *State) judgeHost(l *layout, p *place, who subject, judged *verdict) (own, engine []api.Check) {
	switch {
	case s.frozen() && p.included && p.lost():
		c := s.connectedCheck(p)
		c.Advisory = true
		return judged.require(fromService, []api.Check{c}, who), nil
	case s.frozen() || p.installed():
		if s.locked() && !p.rebooting() {
			judged.require(fromWorker, failing(slices.Concat(p.Work.Checks, p.Backend.Checks)), who)
		}
		return slices.Concat(asAdvisory(p.checks), p.Work.Checks), p.Backend.Checks
	case !p.included:
		for _, c := range p.checks {
			if c.ID == api.CablingCheck && !p.silent && len(l.missing) > 0 { // It may say which missing host this is.
				judged.advise(fromHost, asAdvisory([]api.Check{c}), who)
			}
		}
		return slices.Concat(judged.require(fromService, s.requirements(l, p), who), p.checks), nil
	case p.silent:
		// Its other results are stale, and would only hide this one.
		return judged.require(fromHost, []api.Check{s.connectedCheck(p)}, who), nil
	}
	return slices.Concat(
		judged.advise(fromHost, p.reported(), who),
		judged.require(fromService, s.requirements(l, p), who),
		judged.require(fromService, s.dayOneChecks(p), who),
		judged.advise(fromService, s.advice(l, p), who),
		judged.advise(fromWorker, p.Work.Checks, who),
	), judged.advise(fromBackendHost, p.Backend.Checks, who)
}

func (s *State) hostStatus(p *place, checks []api.Check) string {
	blocked := func(status api.CheckStatus) bool {
		return slices.ContainsFunc(checks, func(c api.Check) bool { return blocks(c) && c.Status == status })
	}
	switch theirs := p.Backend.Status; {
	case !p.included:
		return statusDisabled
	case s.locked() && theirs == statusKnown:
		return statusPreparing
	case s.locked() || p.installed():
		return cmp.Or(theirs, statusPreparing)
	case s.deadEnd():
		return cmp.Or(theirs, statusError)
	case p.silent:
		return statusDisconnected
	case theirs != "" && theirs != statusKnown:
		return theirs
	case blocked(api.Failure):
		return statusInsufficient
	case blocked(api.Pending) || (theirs == "" && s.status.Authoritative && s.status.Phase != api.PhaseReady):
		return statusDiscovering
	}
	return statusKnown
}
