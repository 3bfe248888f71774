// Package openshift installs OpenShift through the release's own engine: assisted-service and its database on the
// rendezvous host, and its agent on every host. docs/reference/engine.md describes how they are started and driven.
package openshift

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
)

// reconciler makes the engine's state equal the Intent, one Step at a time.
type reconciler struct {
	sys      *system
	plan     *plan.Plan
	board    *board
	client   *client
	launcher *launcher

	recordPath string
	record     record
	// saved is the record as it is on disk, and unreadable why it could not be loaded.
	saved      string
	unreadable error

	// announced is set once a Status has said that registration, which can take minutes, is next.
	announced bool
	refusals  map[string]heldRefusal
	// engineIDs are the engine's host ids by ours. They outlast the inventory, which a registering agent clears.
	engineIDs map[string]string
	// unheard holds, by host, the agents that the engine does not hear.
	unheard    map[string]silence
	seenEvents map[event]bool
	eventsRead time.Time
	nextCall   time.Time
	// callError is what the last install call failed with, until the engine is seen at work on it. preparationError
	// and hostTrouble are what the engine and the hosts have failed with since.
	callError, preparationError string
	hostTrouble                 []string
	// reported is the attempt whose outcome a Status has carried. Only after that may the phase be ready again.
	reported string
}

// New returns the back end of the rendezvous host. It keeps a small record in stateDir.
// The first Step starts the engine in the background, for as long as that Step's context lasts.
func New(p *plan.Plan, stateDir string) backend.Backend {
	return newReplanner(p, stateDir, liveSystem())
}

func newReconciler(p *plan.Plan, stateDir string, sys *system) *reconciler {
	hide := redact.New(p)
	b := &reconciler{
		sys:        sys,
		plan:       p,
		board:      &board{hide: hide},
		client:     newClient(sys.port, p.Auth.EngineUserToken, hide),
		recordPath: filepath.Join(stateDir, "engine.json"),
		refusals:   map[string]heldRefusal{},
		engineIDs:  map[string]string{},
		unheard:    map[string]silence{},
	}
	b.launcher = &launcher{sys: sys, plan: p, board: b.board, client: b.client, puller: puller{sys, p, b.board}}
	b.record, b.unreadable = loadRecord(b.recordPath)
	b.launcher.inUse = b.record.Started || b.record.Attempt.Called
	return b
}

// step is the work of one Step.
type step struct {
	// backend holds what lasts from one Step to the next. plan, client and record are its own.
	backend *reconciler
	plan    *plan.Plan
	client  *client
	record  *record

	in     backend.Intent
	status backend.Status
	// payload is nil until the release is read, and cluster whenever the engine could not be read.
	payload *payload
	cluster *cluster
	// matched holds the engine's hosts by our ids.
	matched map[string]*host
}

// Step implements backend.Backend.
func (b *reconciler) Step(ctx context.Context, in backend.Intent) backend.Status {
	s := &step{backend: b, plan: b.plan, client: b.client, record: &b.record, in: in}
	s.status = backend.Status{Authoritative: true, Hosts: map[string]backend.HostStatus{}}
	if b.unreadable != nil {
		s.add(failed(checkRunning, fmt.Sprintf("Cannot tell whether an install has begun: %v.", b.unreadable), rebootAdvice))
		s.conclude()
		return s.status
	}
	if mac := bootstrapMAC(in.Hosts, b.plan.RendezvousIP); mac != "" {
		b.launcher.bootstrapMAC.Store(&mac)
	}
	b.launcher.start(ctx)
	// In this order, a launched engine always comes with its payload and its checks.
	launched := b.launcher.launched.Load()
	s.payload, s.status.Checks = b.launcher.release.Load(), b.board.list()
	s.takeUpAttempt()
	if launched {
		s.drive(ctx)
	}
	s.pullAhead()
	s.conclude()
	if err := b.save(); err != nil {
		s.add(advisory(failed(checkInstall, fmt.Sprintf("Cannot store the back end's record: %v.", err), "")))
	}
	return s.status
}

func (s *step) drive(ctx context.Context) {
	if err := s.read(ctx); err != nil {
		if !slices.ContainsFunc(s.status.Checks, blocks) {
			s.add(failed(checkRegistered, fmt.Sprintf("Cannot read the engine's state: %v.", err), ""))
		}
		return
	}
	if s.plan.Mode.AddsNodes() {
		s.driveJoin(ctx)
		return
	}
	s.follow(ctx)
	editable := !s.record.Started && (s.cluster == nil || s.cluster.editable())
	registered := !editable || s.register(ctx)
	if s.cluster == nil {
		return
	}
	if registered {
		s.describeHosts()
	}
	if registered && editable {
		s.reconcileHosts(ctx)
		s.install(ctx)
	}
	s.status.Checks = append(s.status.Checks, s.engineChecks(s.cluster.Validations, s.cluster.Status != statusReady && editable)...)
	s.readEventsIfDue(ctx)
}

// read fetches the cluster. It leaves s.cluster nil when the engine has none.
func (s *step) read(ctx context.Context) error {
	var clusters []cluster
	if err := s.client.get(ctx, "/clusters", &clusters); err != nil {
		return err
	}
	id := ""
	for _, c := range clusters {
		if id == "" || c.ID == s.record.ClusterID {
			id = c.ID
		}
	}
	s.adopt(id)
	if id == "" {
		return nil
	}
	var c cluster
	if err := s.client.get(ctx, "/clusters/"+id, &c); err != nil {
		return err
	}
	s.cluster = &c
	s.matchHosts()
	return nil
}

// adopt notes which cluster the engine holds. Agents' generations derive from its id, so a new one restarts them all.
func (s *step) adopt(id string) {
	if id == s.record.ClusterID {
		return
	}
	if s.record.ClusterID != "" {
		s.lost()
	}
	s.record.ClusterID, s.record.Restarts, s.record.Namings = id, nil, nil
	clear(s.backend.engineIDs)
	clear(s.backend.unheard)
	clear(s.backend.refusals)
}

func (s *step) add(c api.Check) { s.status.Checks = append(s.status.Checks, c) }

func (s *step) event(severity, hostID, message string) {
	s.status.Events = append(s.status.Events, api.LogEvent{Time: time.Now(), Severity: severity, HostID: hostID, Message: message})
}

func bootstrapMAC(hosts []backend.Host, rendezvous netip.Addr) string {
	for _, h := range hosts {
		if !h.Rendezvous {
			continue
		}
		for _, nic := range h.Inventory.Interfaces {
			for _, cidr := range slices.Concat(nic.IPv4Addresses, nic.IPv6Addresses) {
				if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.Addr() == rendezvous {
					return cmp.Or(nic.ClonedMAC, nic.MACAddress) // as the engine's agent reports it
				}
			}
		}
	}
	return ""
}
