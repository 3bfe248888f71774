package cluster

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"agentgen/internal/shared/engine"
)

// capabilities gives the 4.x release that made each one optional, and the first baseline set that holds it.
var capabilities = map[string]struct{ release, set int }{
	"baremetal": {11, 11}, "marketplace": {11, 11}, "openshift-samples": {11, 11}, "MachineAPI": {14, 11},
	"Console": {12, 12}, "CSISnapshot": {12, 12}, "Insights": {12, 12}, "Storage": {12, 12},
	"NodeTuning": {13, 13},
	"Build":      {14, 14}, "DeploymentConfig": {14, 14}, "ImageRegistry": {14, 14},
	"CloudCredential": {15, 15}, "OperatorLifecycleManager": {15, 15},
	"CloudControllerManager": {16, 16}, "Ingress": {16, 16},
	"OperatorLifecycleManagerV1": {18, 18},
}

// CapabilityNames lists the capabilities that are known.
func CapabilityNames() []string { return slices.Sorted(maps.Keys(capabilities)) }

// OptionalSince returns the first release that can leave a capability out.
func OptionalSince(capability string) engine.Release {
	return engine.Release{Major: 4, Minor: capabilities[capability].release}
}

// The baseline sets that are named for a release run from v4.11 to v4.18.
const firstSet, lastSet = 11, 18

var setName = regexp.MustCompile(`^v4\.([1-9][0-9])$`)

// BaselineSet returns the minor version of a known baseline that may leave something out. That of None is 0.
func (c *Cluster) BaselineSet() (minor int, ok bool) {
	baseline := c.BaselineCapabilities
	m := setName.FindStringSubmatch(baseline.V)
	if m == nil {
		return 0, baseline.OK() && baseline.V == "None"
	}
	minor, _ = strconv.Atoi(m[1])
	return minor, firstSet <= minor && minor <= lastSet && !c.releaseBefore(engine.Release{Major: 4, Minor: minor})
}

// LacksCapability reports whether the files leave a capability out of the cluster. It is false when a baseline or a name
// in them is not understood. A release whose version is not known counts as a recent one.
func (c *Cluster) LacksCapability(name string) bool {
	set, ok := c.BaselineSet()
	if !ok || c.Capabilities.State == Invalid || capabilities[name].set <= set || c.releaseBefore(OptionalSince(name)) {
		return false
	}
	return !slices.ContainsFunc(c.Capabilities.Items, func(added Value[string]) bool {
		_, known := capabilities[added.V]
		return added.V == name || !known
	})
}

func (c *Cluster) releaseBefore(other engine.Release) bool {
	r, known := engine.ParseRelease(c.ReleaseVersion())
	return known && r.Before(other)
}
