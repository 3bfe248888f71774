package check

import (
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/yamltree"
)

var (
	capabilities = strings.Fields(`baremetal Build CloudControllerManager CloudCredential Console CSISnapshot DeploymentConfig ImageRegistry
		Ingress Insights MachineAPI marketplace NodeTuning openshift-samples OperatorLifecycleManager OperatorLifecycleManagerV1 Storage`)
	featureSets   = []string{"", "Default", "TechPreviewNoUpgrade", "DevPreviewNoUpgrade", "CustomNoUpgrade", "LatencySensitive", "OKD"}
	capabilitySet = regexp.MustCompile(`^(|None|vCurrent|v[0-9]+\.[0-9]+)$`)
	featureGate   = regexp.MustCompile(`^\w+=(?i:true|false)$`)
)

func (k *checker) features() {
	k.capabilities()
	set := k.FeatureSet
	if set.State == cluster.Invalid || !k.knownName(codes.FeatureGates, "featureSet", set, featureSets) {
		return
	}
	if gates := k.FeatureGates.Items; len(gates) > 0 && set.V != "CustomNoUpgrade" {
		k.Errorf(gates[0].Pos, codes.FeatureGates, "featureGates can be used only with one featureSet").WithValue(gates[0].V).Fix("set \"featureSet: CustomNoUpgrade\"")
	}
	for _, gate := range k.FeatureGates.Items {
		if !featureGate.MatchString(gate.V) {
			k.Errorf(gate.Pos, codes.FeatureGates, "the feature gate %q is not NAME=true or NAME=false", gate.V).WithValue(gate.V).Fix("write it like DualReplica=true")
		}
	}
}

// knownName refuses a misspelt name. One that is like no other may come from a later release, and gets a warning.
func (k *checker) knownName(code, what string, name cluster.Value[string], known []string) bool {
	if slices.Contains(known, name.V) {
		return true
	}
	if near := yamltree.Suggest(name.V, known); near != "" {
		k.Errorf(name.Pos, code, "%s %q is not known", what, name.V).WithValue(name.V).Fix("did you mean %q?", near)
	} else {
		k.Warnf(name.Pos, code, "%s %q is not one that agentgen knows", what, name.V).WithValue(name.V).Fix("check it against the release's documentation")
	}
	return false
}

func (k *checker) capabilities() {
	baseline, whole := k.BaselineCapabilities, k.Capabilities.State != cluster.Invalid
	for _, name := range k.Capabilities.Items {
		whole = k.knownName(codes.Capabilities, "the capability", name, capabilities) && whole
	}
	if baseline.OK() && !capabilitySet.MatchString(baseline.V) {
		k.Errorf(baseline.Pos, codes.Capabilities, "baselineCapabilitySet %q is not known", baseline.V).WithValue(baseline.V).Fix("write None, vCurrent, or a version such as v4.18")
	}
	if baseline.V != "None" || !whole {
		return
	}
	has := func(name string) bool { return slices.Contains(k.Capabilities.Values(), name) }
	for _, need := range []struct {
		name, by      string
		applies, sure bool
	}{
		// Ingress could not be turned off before 4.16, nor the lifecycle manager before 4.15.
		{"Ingress", "every cluster", !k.releaseBefore(16), true},
		{"OperatorLifecycleManager", "the capability marketplace", has("marketplace") && !k.releaseBefore(15), true},
		{"baremetal", "the platform baremetal", k.platformIs(cluster.PlatformBareMetal), false},
	} {
		if need.applies && !has(need.name) {
			k.reportf(need.sure, baseline.Pos, codes.Capabilities, "baselineCapabilitySet None leaves out %s, which %s needs", need.name, need.by).
				WithValue(baseline.V).Fix("add %s to additionalEnabledCapabilities", need.name)
		}
	}
}
