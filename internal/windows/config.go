// Package windows reads the windows section of agentgen.yaml, checks it, and turns it into extra manifests. That is all
// that building an image sees of it. The packages below this one hold the "agentgen windows" commands.
package windows

import (
	"net/netip"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// Config is the windows section, with its defaults filled in.
type Config struct {
	// AuthDir is the cluster's auth/.
	AuthDir string
	Pos     diag.Pos
	Hosts   []Host
	// Key is the path of the user's own private key. Without one, a pair is made in auth/.
	Key        cluster.Value[string]
	Overlay    Overlay
	Operator   Operator
	OpenCenter OpenCenterSettings
	EKS        EKSSettings
}

// Host is one Windows server.
type Host struct {
	Pos  diag.Pos
	Name cluster.Value[string]
	// Address is an IPv4 address, or a DNS name in lower case.
	Address cluster.Value[string]
	User    cluster.Value[string]
	Version cluster.Value[Version]
}

// IP returns the host's address, unless that is a name.
func (h Host) IP() (netip.Addr, bool) {
	ip, err := netip.ParseAddr(h.Address.V)
	return ip, err == nil
}

// Overlay is OVN's hybrid overlay, from which each Windows node gets one block for its pods.
type Overlay struct {
	CIDR       cluster.Value[netip.Prefix]
	HostPrefix cluster.Value[int]
	VXLANPort  cluster.Value[int]
}

// The overlay's defaults.
const (
	defaultHostPrefix = 23
	defaultVXLANPort  = 4789
)

var defaultOverlay = netip.MustParsePrefix("10.132.0.0/14")

func (o Overlay) withDefaults() Overlay {
	return Overlay{o.CIDR.Or(defaultOverlay), o.HostPrefix.Or(defaultHostPrefix), o.VXLANPort.Or(defaultVXLANPort)}
}

// Operator says where the Windows Machine Config Operator comes from.
type Operator struct {
	// Distribution is ocp or okd. It chooses the defaults of the rest.
	Distribution                                        cluster.Value[string]
	Source, SourceNamespace, Package, Channel, Approval cluster.Value[string]
}

// OpenCenterSettings describe the servers for openCenter's OpenStack module, and its Ansible collection.
type OpenCenterSettings struct {
	ImageID, Flavor, VolumeType, CollectionVersion cluster.Value[string]
	VolumeSize                                     cluster.Value[int]
}

// EKSSettings describe a managed node group.
type EKSSettings struct {
	Cluster, Edition                        cluster.Value[string]
	Subnets, InstanceTypes                  cluster.List[string]
	Version                                 cluster.Value[Version]
	MinSize, DesiredSize, MaxSize, DiskSize cluster.Value[int]
	Taint                                   cluster.Value[bool]
}

// Versions lists the Windows versions that a target will run, oldest first.
func (w *Config) Versions(target Target) []Version {
	if target == EKS && w.EKS.Version.OK() {
		return []Version{w.EKS.Version.V}
	}
	var versions []Version
	for _, h := range w.Hosts {
		versions = append(versions, h.Version.V)
	}
	if len(versions) == 0 {
		return []Version{Server2022}
	}
	slices.Sort(versions)
	return slices.Compact(versions)
}

// Load decodes the windows section of c and checks it for a target. The Config is nil when there is no such section.
// The rules that compare it with an OpenShift cluster are in CheckCluster.
func Load(c *cluster.Cluster, target Target) (*Config, diag.List) {
	if c.Settings.Windows == nil {
		return nil, nil
	}
	w, findings := decode(c.Settings.Windows, target, c.Harmless)
	w.AuthDir = c.Settings.AuthDir
	w.checkHosts(&findings)
	w.checkKey(&findings)
	w.checkEKS(&findings)
	return w, findings
}

// Check checks the windows section of an OpenShift cluster, if it has one.
func Check(c *cluster.Cluster) diag.List {
	w, findings := Load(c, OpenShift)
	if w == nil {
		return nil
	}
	if findings = append(findings, w.CheckCluster(c)...); findings.HasErrors() || !installsOpenShift(c) {
		return findings
	}
	if _, err := w.Manifests(c); err != nil {
		findings.Errorf(w.Pos, codes.WindowsManifest, "%v", err).Fix("correct the file in openshift/")
	}
	return findings
}

// Wanted returns the windows section of a checked cluster if that needs manifests for it, and otherwise nil.
func Wanted(c *cluster.Cluster) *Config {
	if w, _ := Load(c, OpenShift); installsOpenShift(c) {
		return w
	}
	return nil
}
