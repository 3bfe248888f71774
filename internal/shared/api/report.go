package api

import (
	"net/netip"
	"time"

	"agentgen/internal/shared/plan"
)

// ReportPath takes a Report by POST, with the hosts' token, and answers with Orders.
const ReportPath = "/api/agentgen/v1/report"

// Report is all that a host knows. Each one is whole, so a service that lost its state learns it all again.
type Report struct {
	// HostID is a UUID made from the host's permanent MACs, and so is the same after a reboot.
	HostID string `json:"host_id"`
	// BootID changes when the host reboots.
	BootID string `json:"boot_id"`
	// Time is the host's clock when it sent the report.
	Time      time.Time `json:"time"`
	Inventory Inventory `json:"inventory"`
	// Checks are those that only the host can make. The service adds hardware, disk and clock checks.
	Checks []Check `json:"checks,omitempty"`
	Work   Work    `json:"work,omitzero"`
	// InstalledOn is the ID of a disk that already holds a finished install made from this ISO.
	InstalledOn string `json:"installed_on,omitempty"`
	// Logs answers Orders.SendLogs with a part of the host's logs.
	Logs *Logs `json:"logs,omitempty"`
	// LinkLocal names the link and VLAN that the report went through, if it went by IPv6 link-local.
	LinkLocal string       `json:"link_local,omitempty"`
	Settings  HostSettings `json:"settings,omitzero"`
}

// CheckStatus is the outcome of a Check, in assisted-service's words.
type CheckStatus string

// The outcomes of a Check.
const (
	Success CheckStatus = "success"
	Failure CheckStatus = "failure"
	Pending CheckStatus = "pending"
)

// Check is one preflight result.
type Check struct {
	ID       string      `json:"id"`
	Category string      `json:"category,omitempty"`
	Status   CheckStatus `json:"status"`
	// Advisory is set when a failure does not block the install.
	Advisory bool `json:"advisory,omitempty"`
	// Message says what came back, as a sentence that stands alone.
	Message string `json:"message"`
	Tried   string `json:"tried,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// EditNetwork is how a Fix speaks of the form for a host's network, so that a console can name its key instead.
const EditNetwork = "edit this host's network"

// Work is what the back end is doing on a host.
type Work struct {
	// Attempt is the InstallOrder that Stage is about. It is empty before one arrives.
	Attempt string `json:"attempt,omitempty"`
	Stage   string `json:"stage,omitempty"`
	Percent int    `json:"percent,omitempty"`
	// Detail is the latest word from the tool at work, or the cause when Failed.
	Detail string `json:"detail,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Checks are the back end's own, such as the progress of a pull.
	Checks []Check `json:"checks,omitempty"`
}

// Orders is what the service wants of a host. Each one is whole, and acting on one twice is harmless.
type Orders struct {
	// NextReportMillis is how long the host waits before it reports again.
	NextReportMillis int       `json:"next_report_millis"`
	Hostname         string    `json:"hostname,omitempty"`
	Role             plan.Role `json:"role,omitempty"`
	// Peers are the hosts to try for reach and MTU.
	Peers []Peer `json:"peers,omitempty"`
	// APIVIPs and IngressVIPs are where the cluster's names should lead.
	APIVIPs     []netip.Addr `json:"api_vips,omitempty"`
	IngressVIPs []netip.Addr `json:"ingress_vips,omitempty"`
	// VIPs must not answer. They are left out once the install has started.
	VIPs []netip.Addr `json:"vips,omitempty"`
	// Installing is set from the start of an install, when preflight stops.
	Installing bool `json:"installing,omitempty"`
	// Present has, for the console of a host that is not listed, the first MAC of each listed host that another machine is.
	Present []string `json:"present,omitempty"`
	// Failing are the checks made by the service that this host fails, for its console.
	Failing []Check `json:"failing,omitempty"`
	// SendLogs, when it differs from the last one answered, asks for Report.Logs.
	SendLogs string        `json:"send_logs,omitempty"`
	Task     Task          `json:"task,omitzero"`
	Settings SettingsOrder `json:"settings,omitzero"`
	// LinkLocal is set, by the host itself, on orders that came by IPv6 link-local.
	LinkLocal bool `json:"-"`
}

// Peer is another host.
type Peer struct {
	Name      string       `json:"name"`
	Addresses []netip.Addr `json:"addresses"`
}

// Task is the back end's part of Orders.
type Task struct {
	Install *InstallOrder `json:"install,omitempty"`
	Agent   *AgentOrder   `json:"agent,omitempty"`
	// Pull is the image of the engine's agent, given before the agent may start.
	Pull string `json:"pull,omitempty"`
}

// InstallOrder tells a host to write its disk, in the os mode. A host carries out each Attempt at most once.
type InstallOrder struct {
	Attempt string `json:"attempt"`
	// BootID is the boot that the order is for. A host that has booted again since ignores the order.
	BootID   string    `json:"boot_id"`
	DiskID   string    `json:"disk_id"`
	Hostname string    `json:"hostname"`
	Role     plan.Role `json:"role"`
	// Reboot is set once the host may reboot.
	Reboot bool `json:"reboot,omitempty"`
	// Settings names those that the host runs. A disk that was written under others is written again.
	Settings string `json:"settings,omitempty"`
	// Reviewed is added by the service's guard, not by the back end. A host writes nothing without it.
	Reviewed *Reviewed `json:"reviewed,omitempty"`
}

// Reviewed describes the disks that an order may write to. The host finds them by their identity.
type Reviewed struct {
	Disk  Disk   `json:"disk"`
	Clear []Disk `json:"clear,omitempty"`
}

// AgentOrder tells a host to run the engine's agent. A new Generation restarts it.
type AgentOrder struct {
	Image      string `json:"image"`
	Generation string `json:"generation"`
}
