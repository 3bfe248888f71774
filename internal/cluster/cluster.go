// Package cluster is the one description of a cluster that both input forms decode into. Each value remembers where
// it stands, and whether it was given, is a default, or has already been reported as invalid.
package cluster

import (
	"io/fs"
	"net/netip"

	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// Form names the files that a cluster was read from.
type Form string

// The input forms.
const (
	FormInstallConfig Form = "install-config"
	FormZTP           Form = "cluster-manifests"
)

// The values of Platform.Type.
const (
	PlatformBareMetal = "baremetal"
	PlatformNone      = "none"
	PlatformVSphere   = "vsphere"
	PlatformNutanix   = "nutanix"
	PlatformExternal  = "external"
)

// Platforms are all of them.
var Platforms = []string{PlatformBareMetal, PlatformNone, PlatformVSphere, PlatformNutanix, PlatformExternal}

// Cluster is everything that a directory says.
type Cluster struct {
	// Dir is the directory, as the user named it. Positions hold paths that start with it.
	Dir string
	// FleetSite is the name of the site in its fleet, and empty for a cluster that stands alone.
	FleetSite string
	// FS holds its files.
	FS fs.FS
	// Form is empty when the directory holds neither form.
	Form Form
	// Pos is the start of install-config.yaml or the AgentClusterInstall, for findings with no better place.
	Pos diag.Pos
	// Unreadable is set when the cluster's own documents are missing or did not parse. Its values are then Absent
	// and only the rules about Hosts alone make sense.
	Unreadable bool

	Name, Namespace, BaseDomain Value[string]
	// Release is a pull spec. A version has already been turned into one.
	Release Value[string]

	ControlPlane, Arbiter, Workers Pool
	// Fencing lists controlPlane.fencing.credentials.
	Fencing []Fencing

	Platform Platform
	Network  Network

	// PullSecret is the text as given, not yet known to be JSON.
	PullSecret Value[plan.Secret]
	// SSHKeys has an item for each line that is neither blank nor a comment. Any may be a private key's: never show one.
	SSHKeys     List[plan.Secret]
	Proxy       Proxy
	Mirrors     []Mirror
	TrustBundle Value[string]
	NTPSources  List[string]

	FIPS               Value[bool]
	SchedulableMasters Value[bool]
	DiskEncryption     *plan.DiskEncryption
	// FeatureSet, FeatureGates and the capabilities are for checks. They reach the hosts through Overrides.
	FeatureSet           Value[string]
	FeatureGates         List[string]
	BaselineCapabilities Value[string]
	Capabilities         List[string]
	// Overrides holds the install-config settings that the plan has no field for, as decoded JSON. It may hold passwords.
	Overrides map[string]any
	// OverridesAt has the position of each of them that was read, by its path in engine.Settings.
	OverridesAt map[string]diag.Pos

	// RendezvousIP is Default when it was taken from a host, and then stands at that host's address.
	RendezvousIP         Value[netip.Addr]
	BootArtifactsBaseURL Value[plan.Secret]
	Hosts                []Host
	// HostsIncomplete is set when a file or entry that may list hosts could not be read.
	HostsIncomplete bool
	// Running is set when Hosts are to join a cluster that runs already. OtherHosts are then the listed ones that are not.
	Running    *Running
	OtherHosts []Host

	// Operators has every operator that the cluster subscribes to.
	Operators []Operator
	// Setups has what agentgen.yaml gives each role, and SetupsAt whether that role has a section of its own.
	Setups   map[plan.Role]Setup
	SetupsAt map[plan.Role]Value[bool]

	// MirrorSets has what the mirror sets among Manifests tell the cluster. Mirrors has those that the live hosts need too.
	MirrorSets []Mirror

	Manifests []Manifest
	Settings  Settings
	// Sources holds the text of each file that was read, by the name in its positions. It is not redacted.
	Sources map[string]plan.Secret
	// Harmless has what may be shown of them, and Unparsed names those that could not be parsed whole.
	Harmless *Harmless
	Unparsed []string
	// Secrets has every secret that was read.
	Secrets []plan.Secret
}

// Pool is the hosts of one role.
type Pool struct {
	Replicas Value[int]
	// Architecture is x86_64, aarch64, ppc64le or s390x, whichever way the file spells it.
	Architecture   Value[string]
	Hyperthreading Value[bool]
}

// Fencing is the way to power off one of two control planes. It names its host by Hostname or by MAC.
type Fencing struct {
	Pos           diag.Pos
	Hostname, MAC Value[string]
	Address       Value[plan.Secret]
}

// Platform is the infrastructure under the cluster.
type Platform struct {
	Type                                 Value[string]
	APIVIPs, IngressVIPs                 List[netip.Addr]
	UserManagedLoadBalancer              Value[bool]
	ExternalName, CloudControllerManager Value[string]
	VSphere                              VSphere
	Nutanix                              Nutanix
}

// Network is the cluster's address ranges. Prefixes keep any host bits that the file gave them.
type Network struct {
	Type Value[string]
	// Machine is Default for install-config's 10.0.0.0/16, and in the ZTP form when derived from the static addresses.
	// In the ZTP form it is Absent when there are none to derive it from.
	Machine List[netip.Prefix]
	Cluster List[ClusterNetwork]
	Service List[netip.Prefix]
	// UserManaged is true for the platforms none and external, unless an AgentClusterInstall says otherwise.
	UserManaged Value[bool]
	// JoinSubnet is ovnKubernetesConfig.ipv4.internalJoinSubnet, which replaces 100.64.0.0/16.
	JoinSubnet Value[netip.Prefix]
}

// ClusterNetwork is a pod range. HostPrefix is Absent when the file leaves it out.
type ClusterNetwork struct {
	CIDR       netip.Prefix
	HostPrefix Value[int]
}

// Proxy is the cluster-wide proxy, as given. Its URLs may hold a password.
type Proxy struct {
	HTTP, HTTPS Value[plan.Secret]
	NoProxy     Value[string]
}

// Mirror is a mirrored registry or repository. Pos is that of its source.
type Mirror struct {
	plan.Mirror
	Pos diag.Pos
}

// Architecture is that of the image: the control plane's.
func (c *Cluster) Architecture() string { return c.ControlPlane.Architecture.V }

// ServiceAddress is the rendezvous host's address and port.
func (c *Cluster) ServiceAddress() string {
	return (&plan.Plan{RendezvousIP: c.RendezvousIP.V}).ServiceAddress()
}

// Pool returns the pool of a role, or nil for the empty role.
func (c *Cluster) Pool(role plan.Role) *Pool {
	switch role {
	case plan.Master:
		return &c.ControlPlane
	case plan.Arbiter:
		return &c.Arbiter
	case plan.Worker:
		return &c.Workers
	}
	return nil
}

// ExpectedHosts is the sum of the replicas.
func (c *Cluster) ExpectedHosts() int {
	return c.ControlPlane.Replicas.V + c.Arbiter.Replicas.V + c.Workers.Replicas.V
}
