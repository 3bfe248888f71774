package check

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// featureSets gives the releases that lack each one. The engine is sent none before 4.14.
var featureSets = map[string]releases{
	"": never, "Default": never, "TechPreviewNoUpgrade": never, "CustomNoUpgrade": never,
	"DevPreviewNoUpgrade": between(14, 15), "LatencySensitive": since(16), "OKD": between(14, 19),
}

var gateName = regexp.MustCompile(`^[\w.-]+$`)

func (k *checker) features() {
	k.capabilities()
	set := k.FeatureSet
	if set.State == cluster.Invalid || !k.knownName(codes.FeatureGates, "featureSet", set, slices.Sorted(maps.Keys(featureSets))) {
		return
	}
	k.refusef(featureSets[set.V], set.Pos, codes.FeatureGates, "featureSet %s is not one that this release has", set.V).WithValue(set.V).
		Fix("remove it, or write TechPreviewNoUpgrade or CustomNoUpgrade")
	if gates := k.FeatureGates.Items; len(gates) > 0 && set.V != "CustomNoUpgrade" {
		k.Errorf(gates[0].Pos, codes.FeatureGates, "featureGates can be used only with one featureSet").WithValue(gates[0].V).Fix("set \"featureSet: CustomNoUpgrade\"")
	}
	for _, gate := range k.FeatureGates.Items {
		if _, _, ok := parseGate(gate.V); !ok {
			k.Errorf(gate.Pos, codes.FeatureGates, "the feature gate %q is not NAME=true or NAME=false", gate.V).WithValue(gate.V).Fix("write it like DualReplica=true")
		}
	}
	k.gatedSettings()
}

func parseGate(text string) (name string, on, ok bool) {
	name, value, _ := strings.Cut(text, "=")
	on, err := strconv.ParseBool(value)
	return name, on, err == nil && gateName.MatchString(name)
}

// gate returns what featureGates or a preview feature set says of a gate. It is Absent when the release's default holds.
func (k *checker) gate(name string) (state cluster.Value[bool]) {
	switch set := k.FeatureSet; {
	case set.State == cluster.Invalid || k.FeatureGates.State == cluster.Invalid:
		return cluster.InvalidAt[bool](set.Pos)
	case set.V == "TechPreviewNoUpgrade" || set.V == "DevPreviewNoUpgrade":
		return cluster.At(true, set.Pos)
	}
	for _, gate := range k.FeatureGates.Items {
		switch given, on, ok := parseGate(gate.V); {
		case given != name:
		case ok:
			state = cluster.At(on, gate.Pos)
		default:
			return cluster.InvalidAt[bool](gate.Pos)
		}
	}
	return state
}

// gatedSettings reports the settings whose feature gate is closed.
func (k *checker) gatedSettings() {
	var arbiter, secondNetwork diag.Pos
	// Where the files name no feature set, the engine of 4.19 opens the arbiter's gate by itself.
	if k.Arbiter.Replicas.V > 0 && k.FeatureSet.V == "CustomNoUpgrade" {
		arbiter = k.Arbiter.Replicas.Pos
	}
	for _, domain := range k.Platform.VSphere.Domains {
		secondNetwork = cmp.Or(secondNetwork, placeOf(domain.Networks, 1))
	}
	for _, s := range []struct {
		what, gate string
		at         diag.Pos
		// The gate came with the release first, and is open by default from the release open.
		first, open int
	}{
		{"an arbiter", "HighlyAvailableArbiter", arbiter, 19, 20},
		{"a second vCenter", "VSphereMultiVCenters", placeOf(k.Platform.VSphere.Servers, 1), 17, 18},
		{"a second network in a failure domain", "VSphereMultiNetworks", secondNetwork, 18, 19},
	} {
		switch gate := k.gate(s.gate); {
		case s.at == diag.Pos{} || gate.V || gate.State == cluster.Invalid:
		case gate.OK():
			k.refusef(since(max(s.first, 19)), gate.Pos, codes.FeatureGates, "the feature gate %s is switched off, and %s needs it", s.gate, s.what).
				WithValue(s.gate).Also(s.at, "%s", s.what).Fix("write %s=true", s.gate)
		default:
			k.refusef(between(s.first, s.open-1), s.at, codes.FeatureGates, "in OpenShift %s, %s needs the feature gate %s", k.ReleaseVersion(), s.what, s.gate).
				WithValue(s.gate).Fix("set \"featureSet: TechPreviewNoUpgrade\", or use OpenShift 4.%d or later", s.open)
		}
	}
}

// placeOf returns where item i of a list stands, or nothing if it is shorter.
func placeOf[T any](list cluster.List[T], i int) diag.Pos {
	if i >= len(list.Items) {
		return diag.Pos{}
	}
	return list.Items[i].Pos
}

// knowsEveryName reports whether the release is one whose capabilities and feature sets are all in the tables here.
func (k *checker) knowsEveryName() bool { return k.refuses(before(22)) == sure }

// knownName refuses a misspelt name. One that is like no other gets only a warning if it may come from a later release.
func (k *checker) knownName(code, what string, name cluster.Value[string], known []string) bool {
	if slices.Contains(known, name.V) {
		return true
	}
	if near := yamltree.Suggest(name.V, known); near != "" {
		k.Errorf(name.Pos, code, "%s %q is not known", what, name.V).WithValue(name.V).Fix("did you mean %q?", near)
	} else {
		k.reportf(k.knowsEveryName(), name.Pos, code, "%s %q is not one that agentgen knows", what, name.V).WithValue(name.V).Fix("check it against the release's documentation")
	}
	return false
}
