// Package engine knows how the installation engine (assisted-service) differs between OpenShift releases.
// It does no I/O, so that the workstation can warn about what the hosts will do.
package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// The payload tags of the engine's images, which are also the keys of plan.Engine.Images.
const (
	ServiceTag    = "agent-installer-api-server"
	AgentTag      = "agent-installer-node-agent"
	InstallerTag  = "agent-installer-orchestrator"
	ControllerTag = "agent-installer-csr-approver"
)

// Tags lists the payload tags of the engine's images.
func Tags() []string { return []string{ServiceTag, AgentTag, InstallerTag, ControllerTag} }

// Release is an OpenShift minor version.
type Release struct{ Major, Minor int }

// Oldest is the first release whose payload holds an engine, and Newest the last that the table was checked against.
var (
	Oldest = Release{4, 12}
	Newest = Release{5, 1}
)

var versionPattern = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(?:$|[.-])`)

// ParseRelease reads a version such as 4.20, 4.20.6 or 4.21.0-okd-scos.3.
func ParseRelease(version string) (Release, bool) {
	m := versionPattern.FindStringSubmatch(version)
	if m == nil {
		return Release{}, false
	}
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return Release{major, minor}, true
}

func (r Release) String() string { return fmt.Sprintf("%d.%d", r.Major, r.Minor) }

// Before reports whether r is older than other.
func (r Release) Before(other Release) bool {
	return cmp.Or(cmp.Compare(r.Major, other.Major), cmp.Compare(r.Minor, other.Minor)) < 0
}

// Feature is something that the engines of only some releases have.
type Feature struct {
	// since is the first release that has it and until, if set, the first that no longer does.
	since, until Release
}

// The differences between releases. Nothing else in agentgen compares an engine's version.
var (
	// SingularVIPs is api_vip and ingress_vip, and PluralVIPs is api_vips and ingress_vips.
	SingularVIPs = Feature{until: Release{4, 15}}
	PluralVIPs   = Feature{since: Release{4, 13}}
	// AssumesX86 is an engine that takes its installer from the release listed for x86_64, whatever it runs on.
	AssumesX86 = Feature{until: Release{4, 13}}
	// InfraEnvTrustBundle is additional_trust_bundle. Without it the bundle travels in the overrides.
	InfraEnvTrustBundle = Feature{since: Release{4, 13}}
	ExternalPlatform    = Feature{since: Release{4, 15}}
	Authentication      = Feature{since: Release{4, 17}}
	ControlPlaneCount   = Feature{since: Release{4, 18}}
	LoadBalancer        = Feature{since: Release{4, 19}}
	Arbiters            = Feature{since: Release{4, 19}}
	// RoleLists are values such as "masters,arbiters" for hyperthreading and disk encryption.
	RoleLists = Feature{since: Release{4, 20}}
	Fencing   = Feature{since: Release{4, 21}}
	// Operators is olm_operators in an install that outlives the engine. Older ones take the field, but their controller
	// asks the engine, which is gone by then, for the objects that set each operator up.
	Operators = Feature{since: Release{4, 21}}
	// SeveralMachineNetworks is more than one in a single-stack cluster that has no user-managed load balancer.
	SeveralMachineNetworks = Feature{until: Release{4, 13}}
	// LongTrustBundle is one of more than MaxTrustBundle characters.
	LongTrustBundle = Feature{until: Release{4, 14}}
	// IPv6First is a dual-stack cluster whose networks list IPv6 first.
	IPv6First = Feature{since: Release{4, 21}}
	// LargeAnywhere is an engine that, if it has ControlPlaneCount, sets no limit on the platform or the architecture for it.
	LargeAnywhere = Feature{until: Release{4, 19}}
	// ArbiterOnNone is an arbiter on the platform none.
	ArbiterOnNone = Feature{since: Release{4, 22}}
	// PartnerNetworks is a network_type of Calico, Cilium, CiscoACI or None.
	PartnerNetworks = Feature{since: Release{4, 22}}
	// ISCSI is an installation disk on iSCSI on any platform, SharedISCSI one whose session uses the default route's
	// interface, and MultipathISCSI one with several paths.
	ISCSI          = Feature{since: Release{4, 16}}
	SharedISCSI    = Feature{until: Release{4, 17}}
	MultipathISCSI = Feature{since: Release{4, 19}}
	// RAIDVolumes is an installation disk that is a VROC volume.
	RAIDVolumes = Feature{since: Release{4, 18}}
	// MultipathRoot is a system that must be told by root= to take its root file system from the multipath device.
	MultipathRoot = Feature{until: Release{4, 18}}
	// TLSProxy is a proxy that is itself reached by https.
	TLSProxy = Feature{since: Release{4, 23}}

	// vCenterUsername is a vCenter's user under the key username.
	vCenterUsername = Feature{since: Release{4, 14}, until: Release{4, 15}}
	// largeExternal is four or five control-plane hosts on the external platform.
	largeExternal = Feature{since: Release{4, 23}}
	never         = Feature{since: Never}

	// looseDomains is a base domain with "--", or with digits or a hyphen in its last label. That label may have hyphens in
	// only one place while fewHyphens holds and, if it is the only label, only after its first character while earlyHyphen does.
	looseDomains = Feature{since: Release{4, 14}}
	fewHyphens   = Feature{since: Release{4, 14}, until: Release{4, 16}}
	earlyHyphen  = Feature{since: Release{4, 14}, until: Release{4, 15}}
	// addressInDomain is a base domain such as 192.0.2.5.example.com. A single label of 63 characters went with it.
	addressInDomain = Feature{until: Release{4, 16}}
	// colonInPassword and emptyLogins are about the pull secret's entries.
	colonInPassword = Feature{since: Release{4, 14}}
	emptyLogins     = Feature{since: Release{4, 17}}
)

// Has reports whether r's engine has f. A release after Newest has what Newest has, and one before Oldest what Oldest has.
func (r Release) Has(f Feature) bool {
	return !r.Before(f.since) && (f.until == Release{} || r.Before(f.until))
}
