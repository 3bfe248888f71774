// Package state holds what people want and what the hosts report, and makes every decision about an install.
// It does no I/O and reads no clock: the caller passes the time in, stores Saved, and does the locking.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// The kinds of refusal. Test for them with errors.Is; the error's own text is for the operator.
var (
	ErrInvalid  = errors.New("invalid value")
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("not possible now")
)

type refusal struct {
	kind   error
	reason string
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// Timing holds the waits of an install.
type Timing struct {
	// Report is the least time between a host's reports.
	Report time.Duration
	// Silence is how long a host may go without a report before it counts as disconnected.
	Silence time.Duration
	// Settle is how long all must stay ready before an automatic install, so that the checks between the last host
	// to arrive and the others get their say.
	Settle time.Duration
	// Trial is how long new settings have to bring every host back in touch.
	Trial time.Duration
}

// OrDefault fills in the fields that are zero.
func (t Timing) OrDefault() Timing {
	return Timing{cmp.Or(t.Report, time.Second), cmp.Or(t.Silence, 30*time.Second), cmp.Or(t.Settle, 5*time.Second), cmp.Or(t.Trial, time.Minute)}
}

// State is one install. It is not safe for concurrent use.
type State struct {
	Saved
	Timing Timing

	// plan is image under Layers.
	image, plan *plan.Plan
	trial       *trial
	// reviewed is the view in which the latest attempt was started.
	reviewed *View
	byID     map[string]*host
	unsaved  bool
	// progressed is set when only percentages and their words are unsaved. They change too often to save each time.
	progressed bool

	// status is the back end's last word, and statusOf the intent that it was about.
	status   backend.Status
	statusOf intentKey
	// readySince is when readyRevision was first seen to be fit for an automatic install.
	readySince    time.Time
	readyRevision string

	// Both are derived from the rest, and nil when out of date.
	layout *layout
	view   *View
}

// Saved is the part of a State that outlives the process. Its JSON is a stored format.
type Saved struct {
	CreatedAt   time.Time    `json:"created_at"`
	APIVIPs     []netip.Addr `json:"api_vips,omitempty"`
	IngressVIPs []netip.Addr `json:"ingress_vips,omitempty"`
	// Hosts are in order of arrival.
	Hosts   []*host  `json:"hosts,omitempty"`
	Attempt *attempt `json:"attempt,omitempty"`
	// ManualOnly turns the automatic install off.
	ManualOnly bool           `json:"manual_only,omitempty"`
	Events     []api.LogEvent `json:"events,omitempty"`

	// Layers are those that have been kept, and Latest is the last change that was asked for.
	Layers   layers.Layers `json:"layers,omitzero"`
	Latest   api.Trial     `json:"latest,omitzero"`
	PushedAt time.Time     `json:"pushed_at,omitzero"`
	// Repaired is set for good once a host's network has been edited.
	Repaired bool `json:"repaired,omitempty"`
	// Secrets are those of every plan that the hosts have tried, for clearing logs.
	Secrets []plan.Secret `json:"secrets,omitempty"`
}

// host is a machine that has reported. What its fields point to is replaced, never changed, so copies can share it.
type host struct {
	ID          string           `json:"id"`
	BootID      string           `json:"boot_id"`
	FirstSeen   time.Time        `json:"first_seen"`
	Inventory   api.Inventory    `json:"inventory"`
	Work        api.Work         `json:"work,omitzero"`
	InstalledOn string           `json:"installed_on,omitempty"`
	Settings    api.HostSettings `json:"settings,omitzero"`
	// Listed counts the plan's hosts from 1, and is 0 for a host that nobody listed.
	Listed int `json:"listed,omitempty"`
	// StandIn is set when the operator, and not a MAC, tied the host to that entry.
	StandIn    bool `json:"stand_in,omitempty"`
	Rendezvous bool `json:"rendezvous,omitempty"`
	// Admitted is set when the host was listed, or the cluster had room for it when it arrived.
	Admitted bool  `json:"admitted,omitempty"`
	Edit     edit  `json:"edit,omitzero"`
	Write    write `json:"write,omitzero"`
	// Backend is the back end's view of the boot BackendBootID.
	Backend       backend.HostStatus `json:"backend,omitzero"`
	BackendBootID string             `json:"backend_boot_id,omitempty"`

	checks   []api.Check
	skew     time.Duration
	lastSeen time.Time
	// linkLocal is that of the last report.
	linkLocal string
	// heard is set once the host has reported to this process, and silent while it has stopped.
	heard, silent bool
	// stale is set while the back end has no word on the host, and Backend is its last.
	stale bool
}

// edit is what the operator has said about a host.
type edit struct {
	Hostname  string     `json:"hostname,omitempty"`
	Role      plan.Role  `json:"role,omitempty"`
	Disk      *api.Pin   `json:"disk,omitempty"`
	Included  *bool      `json:"included,omitempty"`
	Decisions []decision `json:"decisions,omitempty"`
}

// decision says whether a disk that holds another system is cleared or kept.
type decision struct {
	Disk  api.Pin `json:"disk"`
	Clear bool    `json:"clear,omitempty"`
}

func (h *host) included() bool {
	if h.Edit.Included != nil {
		return *h.Edit.Included
	}
	return h.Admitted
}

// installed reports whether the back end has finished with the host.
func (h *host) installed() bool { return h.Backend.Status == statusInstalled }

// New returns the state of an install that no host has joined yet.
func New(p *plan.Plan, now time.Time) *State {
	s := &State{Timing: Timing{}.OrDefault(), image: p, plan: p, byID: map[string]*host{}}
	s.Saved = Saved{CreatedAt: now, APIVIPs: p.Cluster.APIVIPs, IngressVIPs: p.Cluster.IngressVIPs}
	s.event(now, severityInfo, "", "The service started, and expects %s.", prose.Count(p.Cluster.ExpectedHosts(), "host"))
	return s
}

// Restore carries on from what an earlier process saved.
func Restore(image *plan.Plan, saved Saved, now time.Time) (*State, error) {
	p := saved.Layers.Over(image)
	s := &State{Timing: Timing{}.OrDefault(), image: image, plan: p, Saved: saved, byID: map[string]*host{}}
	for _, h := range s.Hosts {
		if h == nil || s.byID[h.ID] != nil || h.Listed < 0 || h.Listed > len(p.Hosts) {
			return nil, errors.New("its hosts do not fit the plan")
		}
		h.lastSeen = now
		s.byID[h.ID] = h
	}
	s.event(now, severityWarning, "", "The service restarted, and carries on where it was.")
	if s.Latest.State == api.TrialRunning {
		s.undo("The change of settings", "The service restarted meanwhile.", now)
	}
	return s, nil
}

// AfterLoss is New for a service whose saved state could not be used. An install may have begun, so none starts by itself.
func AfterLoss(p *plan.Plan, cause error, now time.Time) *State {
	s := New(p, now)
	s.ManualOnly = true
	s.event(now, severityError, "", "Earlier edits are lost, and no install will start by itself: %v.", cause)
	return s
}

// Clone returns a copy on which a change can be tried, and dropped if it cannot be saved.
func (s *State) Clone() *State {
	c := *s
	c.Hosts, c.byID, c.layout = make([]*host, len(s.Hosts)), make(map[string]*host, len(s.Hosts)), nil
	for i, h := range s.Hosts {
		copied := *h
		c.Hosts[i], c.byID[h.ID] = &copied, &copied
	}
	if s.Attempt != nil {
		copied := *s.Attempt
		c.Attempt = &copied
	}
	c.Events = slices.Clip(s.Events)
	return &c
}

// Unsaved reports whether Saved has changed since MarkSaved.
func (s *State) Unsaved() bool { return s.unsaved }

// MarkSaved records that Saved has been stored.
func (s *State) MarkSaved() { s.unsaved, s.progressed = false, false }

// rearranged notes a change that may move a name, role or disk.
func (s *State) rearranged() { s.layout, s.view, s.unsaved = nil, nil, true }

// listing returns the plan's entry for a host, which is empty if it has none.
func (s *State) listing(h *host) plan.Host {
	if h.Listed == 0 {
		return plan.Host{}
	}
	return s.plan.Hosts[h.Listed-1]
}
