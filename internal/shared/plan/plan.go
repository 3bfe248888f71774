// Package plan is the versioned file that an ISO carries: all that the hosts know of the cluster.
package plan

import (
	"encoding/json"
	"fmt"
	"net/netip"
)

// Version is the format that this release writes. Fields may be added within a version, never changed.
const Version = 1

// Paths and ports on a booted host.
const (
	Path       = "/etc/agentgen/plan.json"
	NodeBinary = "/usr/local/bin/agentgen-node"
	StateDir   = "/var/lib/agentgen"
	Port       = 8080
)

// FIPSArgument is the kernel argument with which the hosts of a FIPS cluster boot.
const FIPSArgument = "fips=1"

// Mode names the back end that installs. Ask it a question; nothing else compares modes.
type Mode string

// The back ends.
const (
	ModeOpenShift Mode = "openshift"
	ModeOS        Mode = "os"
	// ModeNodes adds workers to a running cluster. No file names it: it follows from the command.
	ModeNodes Mode = "nodes"
)

// Modes are the words that name a mode in a file or a flag.
var Modes = []string{string(ModeOpenShift), string(ModeOS)}

// UsesEngine reports whether the release's assisted-service installs the hosts.
func (m Mode) UsesEngine() bool { return m != ModeOS }

// CreatesCluster reports whether the install ends in a new OpenShift cluster.
func (m Mode) CreatesCluster() bool { return m.UsesEngine() && !m.AddsNodes() }

// AddsNodes reports whether the hosts join a cluster that runs already.
func (m Mode) AddsNodes() bool { return m == ModeNodes }

// RendezvousRole is the role that the rendezvous host must have.
func (m Mode) RendezvousRole() Role {
	if m.AddsNodes() {
		return Worker
	}
	return Master
}

// Role is a host's part in the cluster. Empty means that it is assigned later.
type Role string

// The roles.
const (
	Master  Role = "master"
	Arbiter Role = "arbiter"
	Worker  Role = "worker"
)

// Plan describes one cluster and how to install it.
type Plan struct {
	Version      int        `json:"version"`
	Mode         Mode       `json:"mode"`
	AutoInstall  bool       `json:"autoInstall,omitempty"`
	RendezvousIP netip.Addr `json:"rendezvousIP"`
	Cluster      Cluster    `json:"cluster"`
	Release      Release    `json:"release"`
	// Hosts are the listed hosts. There may be fewer than the cluster's replicas.
	Hosts     []Host     `json:"hosts,omitempty"`
	Manifests []Manifest `json:"manifests,omitempty"`
	// NoConsoleForm keeps people at a console from changing anything without a login.
	NoConsoleForm bool `json:"noConsoleForm,omitempty"`
	// BootArguments are the user's kernel arguments for the live system. The image's boot loader passes them.
	BootArguments []Secret `json:"bootArguments,omitempty"`
	// Minimums replaces the hardware minimums of a role, or of "sno".
	Minimums map[string]Minimum `json:"minimums,omitempty"`
	// RoleIgnition is the user's own Ignition config for each role, in the os mode.
	RoleIgnition map[Role]Secret `json:"roleIgnition,omitempty"`
	// Wipes are the devices that Manifests and RoleIgnition erase, for the review.
	Wipes []Wipe `json:"wipes,omitempty"`
	// Secrets are those inside the manifests, the hosts' networks and the kernel arguments, for clearing logs.
	Secrets []Secret `json:"secrets,omitempty"`
	Engine  Engine   `json:"engine,omitzero"`
	Join    Join     `json:"join,omitzero"`
	Auth    Auth     `json:"auth,omitzero"`

	// Unlisted are the hosts that nobody listed and that were given a network on site. No file holds them.
	Unlisted []Host `json:"-"`
}

// Wipe is a device that Ignition erases at the first boot of each host of a role, or that an operator takes later.
type Wipe struct {
	Role Role `json:"role"`
	// Device is empty when an operator takes every empty disk.
	Device string `json:"device"`
	// Source names the config, as the subject of a sentence.
	Source     string `json:"source"`
	ByOperator bool   `json:"byOperator,omitempty"`
	// Needed is set when a host may not be installed without the device.
	Needed bool `json:"needed,omitempty"`
}

// Release names the OpenShift payload.
type Release struct {
	Image string `json:"image,omitempty"`
	// Version is what the pull spec's tag says, and empty for a digest. The hosts read the true one from the payload.
	Version string `json:"version,omitempty"`
}

// Manifest is one document of an extra manifest, under the name that the engine gets.
type Manifest struct {
	Name    string `json:"name"`
	Content Secret `json:"content"`
}

// Minimum is the least hardware for a role.
type Minimum struct {
	CPUs      int `json:"cpus"`
	MemoryMiB int `json:"memoryMiB"`
	DiskGB    int `json:"diskGB"`
}

// Engine holds settings for the release's assisted-service.
type Engine struct {
	// Images replaces payload images, by payload tag.
	Images         map[string]string `json:"images,omitempty"`
	DataCollection bool              `json:"dataCollection,omitempty"`
	// DisableImagePolicy installs a cluster that does not demand signatures of OpenShift's images.
	DisableImagePolicy bool `json:"disableImagePolicy,omitempty"`
}

// Auth is the part of auth/ that the hosts need.
type Auth struct {
	ClusterID  string `json:"clusterID"`
	InfraEnvID string `json:"infraEnvID"`
	// TokenSHA256 is the hash of the operator's token, in hex. The token itself stays on the workstation.
	TokenSHA256 string `json:"tokenSHA256"`
	HostToken   Secret `json:"hostToken"`
	// TLSCert and TLSKey, in PEM, serve HTTPS on Port. Clients pin the certificate.
	TLSCert string `json:"tlsCert"`
	TLSKey  Secret `json:"tlsKey"`

	// The rest is for the engine. An image that adds nodes has only its key and tokens.

	// EnginePublicKey is a P-256 PUBLIC KEY in PEM, which verifies the two engine tokens.
	EnginePublicKey  string `json:"enginePublicKey,omitempty"`
	EngineUserToken  Secret `json:"engineUserToken,omitempty"`
	EngineAgentToken Secret `json:"engineAgentToken,omitempty"`
	// ClusterTLS is the engine's certificate override directory, by file name: four signers and the kubeadmin hash.
	ClusterTLS map[string]Secret `json:"clusterTLS,omitempty"`
	Kubeconfig Secret            `json:"kubeconfig,omitempty"`
}

// PasswordHashFile is the member of Auth.ClusterTLS that holds the bcrypt hash of the kubeadmin password.
const PasswordHashFile = "kubeadmin-password.hash"

// Decode reads a plan written by this release or an earlier one.
func Decode(data []byte) (*Plan, error) {
	var p Plan
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, fmt.Errorf("reading the plan: %w", err)
	}
	if p.Version < 1 || p.Version > Version {
		return nil, fmt.Errorf("the plan has format version %d and this agentgen reads 1 to %d: use the agentgen that made the image", p.Version, Version)
	}
	return &p, nil
}

// ServiceAddress is the rendezvous host's address and port.
func (p *Plan) ServiceAddress() string {
	return netip.AddrPortFrom(p.RendezvousIP, Port).String()
}

// MinimumFor returns the least hardware that a host of this role needs.
func (p *Plan) MinimumFor(role Role) Minimum {
	key := string(role)
	switch {
	case p.Cluster.SingleNode():
		key = "sno"
	case role == "":
		key = string(Worker)
	}
	if m, ok := p.Minimums[key]; ok {
		return m
	}
	return DefaultMinimums()[key]
}

// DefaultMinimums are OpenShift's hardware minimums, by role and for "sno".
func DefaultMinimums() map[string]Minimum {
	return map[string]Minimum{
		string(Master):  {CPUs: 4, MemoryMiB: 16384, DiskGB: 100},
		string(Worker):  {CPUs: 2, MemoryMiB: 8192, DiskGB: 100},
		string(Arbiter): {CPUs: 2, MemoryMiB: 8192, DiskGB: 50},
		"sno":           {CPUs: 8, MemoryMiB: 16384, DiskGB: 100},
	}
}
