package check

import (
	"regexp"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
)

var setName = regexp.MustCompile(`^v[0-9]\.([1-9][0-9]?|0)$`)

func (k *checker) capabilities() {
	names := cluster.CapabilityNames()
	for _, name := range k.Capabilities.Items {
		known := k.knownName(codes.Capabilities, "the capability", name, names)
		if first := cluster.OptionalSince(name.V).Minor; known {
			k.refusef(before(first), name.Pos, codes.Capabilities, "OpenShift %s has no capability %s: that part is always installed, or came later", k.ReleaseVersion(), name.V).
				WithValue(name.V).Fix("remove it, or use OpenShift 4.%d or later", first)
		}
	}
	if set, ok := k.BaselineSet(); !ok {
		k.baseline()
	} else {
		k.neededCapabilities(set)
	}
}

// baseline reports a baseline set that is missing or not known.
func (k *checker) baseline() {
	baseline := k.BaselineCapabilities
	const fix = "write None, vCurrent, or one of v4.11 to v4.18 that is not newer than the release"
	switch {
	case baseline.State == cluster.Absent && len(k.Capabilities.Items) > 0:
		k.refusef(always, k.Capabilities.Pos, codes.Capabilities, "capabilities has additionalEnabledCapabilities and no baselineCapabilitySet").
			Fix("add \"baselineCapabilitySet: None\" to install only these, or remove capabilities to install all")
	case !baseline.OK() || baseline.V == "vCurrent":
	case !setName.MatchString(baseline.V):
		k.Errorf(baseline.Pos, codes.Capabilities, "baselineCapabilitySet %q is not known", baseline.V).WithValue(baseline.V).Fix(fix)
	default:
		k.reportf(k.knowsEveryName(), baseline.Pos, codes.Capabilities, "baselineCapabilitySet %s is not a set that the release is known to have", baseline.V).WithValue(baseline.V).Fix(fix)
	}
}

func (k *checker) neededCapabilities(set int) {
	has := func(name string) bool { return !k.LacksCapability(name) }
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
		if baseline := k.BaselineCapabilities; need.applies && k.LacksCapability(need.name) {
			k.refusef(need.in, baseline.Pos, codes.Capabilities, "baselineCapabilitySet %s leaves out %s, which %s needs", baseline.V, need.name, need.by).
				WithValue(baseline.V).Fix("add %s to additionalEnabledCapabilities", need.name)
		}
	}
}
