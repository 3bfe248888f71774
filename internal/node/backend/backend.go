// Package backend is the seam between the service, which holds what people want, and whatever installs.
package backend

import (
	"context"
	"net/netip"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// Backend runs on the rendezvous host.
type Backend interface {
	// Step reads, compares and patches once, and says how things stand. The service calls it from one goroutine,
	// about once a second and after each change, holding no lock. Trouble is reported in the Status.
	Step(ctx context.Context, in Intent) Status
	// Logs returns the back end's own logs, by file name. It may be called during a Step.
	Logs(ctx context.Context) map[string][]byte
}

// Worker runs on every host.
type Worker interface {
	// Run works until ctx ends.
	Run(ctx context.Context)
	// Order hands over the latest task. It does not block.
	Order(task api.Task)
	// Work says how things stand. It does not block.
	Work() api.Work
}

// Intent is what people have asked for, and what the hosts have reported. A Backend does not change it.
type Intent struct {
	// Plan is the image's with all that has been pushed or edited since. It is another pointer after each change, and
	// does not change during an attempt. Repaired is set once a host's network is not as its NetworkYAML says.
	Plan     *plan.Plan
	Repaired bool
	// Settings names the settings of all hosts, with those typed on their consoles.
	Settings string

	APIVIPs, IngressVIPs []netip.Addr
	// Hosts are those that have reported and are included.
	Hosts []Host
	// Attempt names the install that was asked for. It is empty until then, and new for each retry.
	Attempt string
	// Cancelled is set when Attempt has been called off.
	Cancelled bool
	// Ended is set once Attempt has failed or been cancelled. From then on Hosts show edits that nobody has reviewed.
	Ended bool
}

// MayWrite reports whether Hosts are as they were reviewed, in an attempt that is running. A back end orders nothing
// that writes to a disk unless it does.
func (in Intent) MayWrite() bool { return in.Attempt != "" && !in.Cancelled && !in.Ended }

// Host is one included host.
type Host struct {
	ID, BootID string
	Hostname   string
	Role       plan.Role
	Rendezvous bool
	Connected  bool
	Inventory  api.Inventory
	// Disk is the chosen disk, under the names that it has in this boot, or nil when none fits.
	Disk *api.Disk
	// Effects are all that the install may do to the host's disks.
	Effects []api.Effect
	// Work is the last that the host reported.
	Work api.Work
	// InstalledOn is the ID of a disk that, by the host's last report, holds a finished install made from this ISO.
	InstalledOn string
}

// Status is the back end's view.
type Status struct {
	// Phase is PhaseReady only when the back end could install exactly the Intent that it was given.
	Phase api.Phase
	// Attempt is the one that Phase is about. It is empty before the back end has taken one up.
	Attempt string
	Message string
	Percent int
	// Version is the release's, once it is known.
	Version string
	// Authoritative is set when the back end alone decides readiness, and preflight only explains.
	Authoritative bool
	// DeadEnd is set when no further attempt can start until every host has booted the image again.
	DeadEnd bool
	// Checks are about the cluster, or the back end itself.
	Checks []api.Check
	// Hosts is keyed by Host.ID. During an install, a host that it lacks keeps its last status.
	Hosts map[string]HostStatus
	// Events are those that are new since the last Step. The service numbers them.
	Events []api.LogEvent
}

// HostStatus is the back end's view of one host. All but its Checks is kept across a restart of the service.
type HostStatus struct {
	// Status is an assisted-service host status. Empty leaves it to the service.
	Status string   `json:"status,omitempty"`
	Stage  string   `json:"stage,omitempty"`
	Stages []string `json:"stages,omitempty"`
	// Reached is the last of Stages that began, for when Stage is none of them, as after a failure. If it is empty,
	// the service goes by the stages that it has been told of.
	Reached string      `json:"reached,omitempty"`
	Percent int         `json:"percent,omitempty"`
	Detail  string      `json:"detail,omitempty"`
	Checks  []api.Check `json:"-"`
	// Task goes to the host in the answer to its next report.
	Task api.Task `json:"task,omitzero"`
}
