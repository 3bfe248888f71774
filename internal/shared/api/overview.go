package api

import (
	"net/netip"
	"net/url"
	"time"

	"agentgen/internal/shared/plan"
)

// Routes for the operator's token, beside the v2 API.
const (
	// OverviewPath answers GET with an Overview.
	OverviewPath = "/api/agentgen/v1/overview"
	// HostsPath, followed by a slash and a host's ID, takes a HostPatch by PATCH.
	HostsPath = "/api/agentgen/v1/hosts"
	// V2Path is the root of the assisted-service API.
	V2Path = "/api/assisted-install/v2"
)

// ClusterPath is the v2 API's route for a cluster.
func ClusterPath(id string) string { return V2Path + "/clusters/" + url.PathEscape(id) }

// HostPatch changes what is wanted of a host. A nil field stays as it is; an empty string goes back to the default.
type HostPatch struct {
	Hostname *string    `json:"hostname,omitempty"`
	Role     *plan.Role `json:"role,omitempty"`
	// DiskID may also be any of the disk's paths.
	DiskID   *string `json:"disk_id,omitempty"`
	Included *bool   `json:"included,omitempty"`
	// Replaces is the name or a MAC of a listed host that is missing or left out. This host is included in its place,
	// and takes its name, role and disk hints.
	Replaces *string `json:"replaces,omitempty"`
	// Clear says, by ID or path, of disks that hold another system whether the install clears them or keeps them.
	Clear map[string]bool `json:"clear,omitempty"`
}

// Phase is how far the install has come.
type Phase string

// The phases. PhaseHandover is the last that the service sees in the openshift mode, and PhaseDone in the os mode.
const (
	PhaseDiscovering Phase = "discovering"
	PhaseReady       Phase = "ready"
	PhasePreparing   Phase = "preparing"
	PhaseInstalling  Phase = "installing"
	PhaseHandover    Phase = "handover"
	PhaseDone        Phase = "done"
	PhaseFailed      Phase = "failed"
	PhaseCancelled   Phase = "cancelled"
)

// Overview is the whole state of the install, as the page and the command line show it.
type Overview struct {
	ClusterID   string       `json:"cluster_id"`
	InfraEnvID  string       `json:"infra_env_id"`
	Name        string       `json:"name"`
	BaseDomain  string       `json:"base_domain"`
	Mode        plan.Mode    `json:"mode"`
	Version     string       `json:"version,omitempty"`
	APIVIPs     []netip.Addr `json:"api_vips,omitempty"`
	IngressVIPs []netip.Addr `json:"ingress_vips,omitempty"`
	Phase       Phase        `json:"phase"`
	// Message says in a sentence what is happening, or why the install failed.
	Message       string `json:"message"`
	Percent       int    `json:"percent"`
	ExpectedHosts int    `json:"expected_hosts"`
	// Revision changes whenever the included hosts, their names, roles, boots or effects, the VIPs or the settings do.
	Revision string `json:"revision"`
	// CanInstall is set when an install would be accepted now: in PhaseReady, or as a retry after a failure or a cancel.
	CanInstall bool `json:"can_install"`
	// AutoInstall is set while the install will start by itself once all is ready.
	AutoInstall bool `json:"auto_install,omitempty"`
	// Blockers are what stands in the way of the install now, the likeliest cause first.
	Blockers []Blocker `json:"blockers"`
	// Warnings are failed checks that do not block.
	Warnings []Blocker `json:"warnings,omitempty"`
	// Checks are about the cluster as a whole.
	Checks   []Check       `json:"checks,omitempty"`
	Hosts    []HostSummary `json:"hosts"`
	Settings Settings      `json:"settings,omitzero"`
	// Events are the most recent ones, oldest first.
	Events []LogEvent `json:"events,omitempty"`
}

// Blocker is a check that blocks, with the names of the hosts that it is about.
type Blocker struct {
	Check
	// Hosts adds an address or MAC to a name that several hosts have.
	Hosts []string `json:"hosts,omitempty"`
	// HostIDs has the ID of each of Hosts, unless they are missing and so have none.
	HostIDs []string `json:"host_ids,omitempty"`
}

// HostSummary is one row of the host table. A Missing host is listed in the plan but has not reported, and has no ID.
type HostSummary struct {
	ID         string    `json:"id,omitempty"`
	Hostname   string    `json:"hostname"`
	Role       plan.Role `json:"role,omitempty"`
	MACs       []string  `json:"macs"`
	Addresses  []string  `json:"addresses,omitempty"`
	Rendezvous bool      `json:"rendezvous,omitempty"`
	Listed     bool      `json:"listed"`
	Included   bool      `json:"included"`
	Missing    bool      `json:"missing,omitempty"`
	// Connected is set while the host reports.
	Connected bool `json:"connected,omitempty"`
	// LinkLocal names the host's link and VLAN while it reports only by IPv6 link-local.
	LinkLocal string `json:"link_local,omitempty"`
	// Cables are what its NICs have heard from their switches.
	Cables []Cable `json:"cables,omitempty"`
	// InstalledOn is the ID of a disk that already holds a finished install made from this ISO.
	InstalledOn string `json:"installed_on,omitempty"`
	// Status is an assisted-service host status, or "missing".
	Status  string `json:"status"`
	Disk    *Disk  `json:"disk,omitempty"`
	Stage   string `json:"stage,omitempty"`
	Percent int    `json:"percent,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Failing are the checks that this host fails.
	Failing []Check `json:"failing,omitempty"`
	// BootID changes when the host reboots.
	BootID string `json:"boot_id,omitempty"`
	// Replaces names the listed host whose place this one was given.
	Replaces string `json:"replaces,omitempty"`
	// Effects are all that an install does to the host's disks, Disk first.
	Effects []Effect `json:"effects,omitempty"`
	// Changes say what differs from the review of an attempt that failed or was cancelled.
	Changes []string `json:"changes,omitempty"`
}

// LogEvent is something that happened. Severity is info, warning, error or critical.
type LogEvent struct {
	// Seq counts up from 1 while the service keeps its state.
	Seq      int       `json:"seq"`
	Time     time.Time `json:"time"`
	Severity string    `json:"severity"`
	HostID   string    `json:"host_id,omitempty"`
	Message  string    `json:"message"`
}
