package state

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// ErrOtherAttempt refuses a request that was meant for an attempt other than View.Attempt.
var ErrOtherAttempt = refuse(ErrConflict, "That install has ended, and the request does not apply to a later one.")

// View is a State at one moment. Nothing changes it, so it may be read without a lock.
type View struct {
	api.Overview
	// Plan is what the hosts run, with what was typed on their consoles. Machines are the cluster's hosts, for layers.ClusterValues.
	Plan     *plan.Plan
	Machines []layers.Machine
	// Details has an entry for each of Overview.Hosts.
	Details   []HostDetail
	AllEvents []api.LogEvent
	Vacancies []Vacancy
	// InstallerSays is what an authoritative back end is doing before an install, such as pulling its images.
	InstallerSays string
	// Editable is set while names, roles, disks and, if HasVIPs, the VIPs may be changed.
	Editable, HasVIPs, CanCancel bool
	// DeadEnd is set when no install can start until every host has booted again. The first blocker says how.
	DeadEnd bool
	// Attempt names the latest install that was asked for.
	Attempt string
	// StartedAt is zero until an install has been asked for.
	CreatedAt, StartedAt time.Time
}

// Host returns the host with an ID, or nil.
func (v *View) Host(id string) *HostDetail {
	if i := slices.IndexFunc(v.Details, func(h HostDetail) bool { return h.ID == id }); i >= 0 && id != "" {
		return &v.Details[i]
	}
	return nil
}

var phaseMessages = map[api.Phase]string{
	api.PhasePreparing:  "The hosts are being prepared.",
	api.PhaseInstalling: "The hosts are being installed.",
	api.PhaseHandover:   "The rendezvous host is about to reboot, and this service ends with it. The install is not finished: follow it with `agentgen wait-for install-complete`.",
	api.PhaseDone:       "Every disk is written, and the hosts reboot from them.",
	api.PhaseFailed:     "The install failed.",
	api.PhaseCancelled:  "The install was cancelled, and disks may be half written.",
}

// View returns how things stand. It returns the same pointer until something changes.
func (s *State) View() *View {
	if s.view != nil {
		return s.view
	}
	l, key, c := s.arrange(), keyOf(s.Intent()), &s.plan.Cluster
	v := &View{
		Overview: api.Overview{
			ClusterID: s.plan.Auth.ClusterID, InfraEnvID: s.plan.Auth.InfraEnvID, Name: c.Name, BaseDomain: c.BaseDomain,
			Mode: s.plan.Mode, Version: cmp.Or(s.status.Version, s.plan.Release.Version), APIVIPs: s.APIVIPs, IngressVIPs: s.IngressVIPs,
			ExpectedHosts: s.neededHosts(l), Revision: key.revision, AutoInstall: s.autoInstallArmed(), Events: last(s.Events, recentEvents),
		},
		AllEvents: s.Events, Editable: !s.frozen(), DeadEnd: s.deadEnd(), HasVIPs: s.vipsEditable(), CanCancel: s.canCancel(), CreatedAt: s.CreatedAt,
	}
	// An edit makes an authoritative back end's answer stale for a moment, but does not bring back what it overruled.
	judged := &verdict{overruled: s.status.Authoritative && s.status.Phase == api.PhaseReady}
	v.Vacancies = s.vacancies(l)
	s.viewHosts(v, l, judged)
	s.viewCluster(v, l, judged)
	s.viewSettings(v, l)
	if v.DeadEnd {
		// The hosts' details keep their checks, but mending those would lead nowhere.
		judged = &verdict{}
		v.Checks = slices.Concat(judged.require(fromCluster, []api.Check{s.wayOut(l)}), v.Checks)
	}
	if !s.locked() && !s.backendReady(key) && len(judged.blockers.groups) == 0 {
		judged.require(fromBackend, []api.Check{s.waitingForBackend()})
	}
	v.Blockers, v.Warnings = judged.blockers.sorted(), judged.warnings.sorted()
	v.CanInstall = !s.locked() && len(v.Blockers) == 0
	s.viewPhase(v, l)
	s.view = v
	return v
}

func (s *State) viewCluster(v *View, l *layout, judged *verdict) {
	if s.frozen() {
		v.Checks = s.status.Checks
		judged.require(fromBackend, failing(v.Checks))
		return
	}
	for _, c := range append(s.trialChecks(), s.clusterRequirements(l)...) {
		var hosts []subject
		if c.ID == missingCheckID {
			for _, i := range l.missing {
				hosts = append(hosts, subject{name: s.listedName(i)})
			}
		}
		v.Checks = append(v.Checks, judged.require(fromCluster, []api.Check{c}, hosts...)...)
	}
	if s.status.Authoritative && s.Attempt == nil {
		v.InstallerSays = s.status.Message
	}
	v.Checks = append(v.Checks, judged.advise(fromBackend, s.status.Checks)...)
}

func (s *State) waitingForBackend() api.Check {
	c := api.Check{ID: "installer-ready", Category: categoryCluster, Status: api.Pending, Message: "Waiting for the installer to be ready."}
	switch {
	case s.status.Phase == api.PhaseReady:
		c.Message = "Waiting for the installer to take in the latest changes."
	case s.status.Phase == api.PhaseFailed && s.Attempt == nil:
		c.Status, c.Message = api.Failure, cmp.Or(s.status.Message, "The installer has failed.")
	case s.Attempt != nil && s.status.Message == s.Attempt.Message:
		c.Message = "Another attempt needs the installer to be ready again."
	default:
		c.Message = cmp.Or(s.status.Message, c.Message)
	}
	return c
}

func (s *State) viewPhase(v *View, l *layout) {
	switch a := s.Attempt; {
	case a != nil:
		v.Attempt = a.ID
		v.Phase, v.Message, v.Percent, v.StartedAt = a.Phase, cmp.Or(a.Message, phaseMessages[a.Phase]), a.Percent, a.StartedAt
		if a.Cancelled && (a.Phase == api.PhasePreparing || a.Phase == api.PhaseInstalling) {
			v.Message = "The install is being cancelled."
		}
	case v.CanInstall:
		v.Phase, v.Message = api.PhaseReady, fmt.Sprintf("%s can be installed.", prose.Count(len(l.members), "host"))
	case s.status.Phase == api.PhaseFailed || v.DeadEnd:
		v.Phase, v.Message = api.PhaseFailed, cmp.Or(s.status.Message, phaseMessages[api.PhaseFailed])
	default:
		v.Phase, v.Message = api.PhaseDiscovering, arrivals(l, v.ExpectedHosts)
	}
}

// arrivals counts the hosts that have reported, and those that are left out if the rest are too few.
func arrivals(l *layout, expected int) string {
	if len(l.members) < min(len(l.places), expected) {
		return fmt.Sprintf("%s reported, with %d left out. The cluster needs %d.", prose.Count(len(l.places), "host"), len(l.places)-len(l.members), expected)
	}
	return fmt.Sprintf("%d of %s reported.", min(len(l.members), expected), prose.Count(expected, "host"))
}
