package check

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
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

// The baseline sets that are named for a release run from v4.11 to v4.18.
const firstSet, lastSet = 11, 18

var setName = regexp.MustCompile(`^v([0-9])\.([1-9][0-9]?|0)$`)

func (k *checker) capabilities() {
	whole := k.Capabilities.State != cluster.Invalid
	names := slices.Sorted(maps.Keys(capabilities))
	for _, name := range k.Capabilities.Items {
		known := k.knownName(codes.Capabilities, "the capability", name, names)
		if first := capabilities[name.V].release; known {
			k.refusef(before(first), name.Pos, codes.Capabilities, "OpenShift %s has no capability %s: that part is always installed, or came later", k.ReleaseVersion(), name.V).
				WithValue(name.V).Fix("remove it, or use OpenShift 4.%d or later", first)
		}
		whole = whole && known
	}
	if set, ok := k.baselineSet(); ok && whole {
		k.neededCapabilities(set)
	}
}

// baselineSet returns the minor version of a baseline that may leave something out. That of None is 0.
func (k *checker) baselineSet() (minor int, ok bool) {
	baseline := k.BaselineCapabilities
	m := setName.FindStringSubmatch(baseline.V)
	if m != nil && m[1] == "4" {
		minor, _ = strconv.Atoi(m[2])
	}
	const fix = "write None, vCurrent, or one of v4.11 to v4.18 that is not newer than the release"
	switch {
	case baseline.State == cluster.Absent && len(k.Capabilities.Items) > 0:
		k.refusef(always, k.Capabilities.Pos, codes.Capabilities, "capabilities has additionalEnabledCapabilities and no baselineCapabilitySet").
			Fix("add \"baselineCapabilitySet: None\" to install only these, or remove capabilities to install all")
	case !baseline.OK() || baseline.V == "vCurrent":
	case baseline.V == "None":
		return 0, true
	case m == nil:
		k.Errorf(baseline.Pos, codes.Capabilities, "baselineCapabilitySet %q is not known", baseline.V).WithValue(baseline.V).Fix(fix)
	case minor < firstSet || minor > lastSet || k.releaseBefore(minor):
		k.reportf(k.knowsEveryName(), baseline.Pos, codes.Capabilities, "baselineCapabilitySet %s is not a set that the release is known to have", baseline.V).WithValue(baseline.V).Fix(fix)
	default:
		return minor, true
	}
	return 0, false
}

func (k *checker) neededCapabilities(set int) {
	added := map[string]bool{}
	for _, name := range k.Capabilities.Items {
		added[name.V] = true
	}
	has := func(name string) bool { return added[name] || capabilities[name].set <= set }
	// None has always been held to these two, and the other sets only later.
	ingress, lifecycle := since(16), since(17)
	if set == 0 {
		ingress, lifecycle = always, always
	}
	platform := "the platform " + k.Platform.Type.V
	hypervisor := k.platformIs(cluster.PlatformVSphere, cluster.PlatformNutanix)
	for _, need := range []struct {
		name, by string
		applies  bool
		in       releases
	}{
		{"Ingress", "every cluster", true, ingress},
		{"OperatorLifecycleManager", "the capability marketplace", has("marketplace"), lifecycle},
		{"MachineAPI", "the capability baremetal", has("baremetal"), between(14, 16)},
		{"baremetal", platform, k.platformIs(cluster.PlatformBareMetal), since(16)},
		{"CloudCredential", platform, hypervisor || k.platformIs(cluster.PlatformExternal), since(15)},
		{"CloudControllerManager", platform, hypervisor || k.Platform.CloudControllerManager.V == "External", since(16)},
	} {
		if baseline := k.BaselineCapabilities; need.applies && !has(need.name) && !k.releaseBefore(capabilities[need.name].release) {
			k.refusef(need.in, baseline.Pos, codes.Capabilities, "baselineCapabilitySet %s leaves out %s, which %s needs", baseline.V, need.name, need.by).
				WithValue(baseline.V).Fix("add %s to additionalEnabledCapabilities", need.name)
		}
	}
}
