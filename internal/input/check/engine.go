package check

import (
	"cmp"
	"fmt"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/ovn"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/pkg/diag"
)

// engineGaps reports what the release's engine cannot do or, if its version is not known, what none can.
func (k *checker) engineGaps() {
	release, known := engine.ParseRelease(k.ReleaseVersion())
	if !known {
		release = engine.Newest
	}
	places := map[string]diag.Pos{
		"controlPlane.replicas":         k.ControlPlane.Replicas.Pos,
		"arbiter":                       k.Arbiter.Replicas.Pos,
		"platform." + k.Platform.Type.V: k.Platform.Type.Pos,
		"platform." + k.Platform.Type.V + ".loadBalancer": k.Platform.UserManagedLoadBalancer.Pos,
		"": k.Release.Pos,
	}
	for _, gap := range release.Gaps(k.planned) {
		if (gap.Code == codes.ReleaseTooOld || gap.Code == codes.Platform) && k.badTopology {
			continue
		}
		at := places[gap.Field]
		if gap.Code == codes.FieldNotSent {
			at = cmp.Or(k.overrideAt(gap.Field), at)
		}
		// An old release is only a warning: its image still boots, and its page says what is missing.
		k.reportf(gap.Blocks && gap.Code != codes.ReleaseWithoutEngine, cmp.Or(at, k.Pos), gap.Code, "%s", gap.Message).
			WithValue(cmp.Or(gap.Field, k.Release.V)).Fix("%s", gap.Fix)
	}
}

// overrideAt returns the place of a setting in the overrides, or of the nearest mapping around it.
func (k *checker) overrideAt(path string) diag.Pos {
	if at, found := k.OverridesAt[path]; found || path == "" {
		return at
	}
	return k.overrideAt(engine.Parent(path))
}

// joinSubnet makes sure that the Network object can carry install-config's join subnet, which no engine takes.
func (k *checker) joinSubnet() {
	join, own := k.Network.JoinSubnet, ovn.OwnJoinSubnet(k.Cluster)
	switch {
	case join.State != cluster.Given || !k.Network.Type.OK():
	case k.Network.Type.V != ovn.NetworkType:
		k.Warnf(join.Pos, codes.FieldNotSent, "internalJoinSubnet has no effect: the network type is not %s", ovn.NetworkType).Fix("remove it")
	case own.OK() && own.V.Masked() != join.V.Masked():
		k.Errorf(join.Pos, codes.ConflictingValues, "the join subnet is %s here and %s in your Network manifest", join.V, own.V).
			WithValue(join.V.String()).Also(own.Pos, "the manifest's value").Fix("remove one of the two")
	case k.Settings.Windows == nil: // Its overlay needs the same of that object.
		faults := ovn.CheckOwn(k.Cluster, codes.InvalidManifest, "the join subnet")
		if k.List = append(k.List, faults...); len(faults) == 0 && !own.OK() {
			k.Warnf(join.Pos, codes.FieldNotSent, "no engine takes internalJoinSubnet, so it reaches the cluster in a Network manifest, and the installer still keeps %s free", defaultJoin).
				WithValue(join.V.String()).Fix("to choose that yourself, set it in your own Network manifest under openshift/")
		}
	}
}

// engineRefusals reports the values with which the engine would not register the cluster. When it is not known which
// engine that is, as with a digest, it goes by the newest, and is sure only of what the oldest refuses too.
func (k *checker) engineRefusals() {
	c := &k.planned.Cluster
	release, known := engine.ParseRelease(k.ReleaseVersion())
	if !known || release.Before(engine.Oldest) || k.Settings.Engine.Images[engine.ServiceTag] != "" {
		release, known = engine.Newest, false
	}
	settings := map[string]struct {
		code, subject, value string
		pos                  diag.Pos
	}{
		engine.FieldName:       {"cluster-name", fmt.Sprintf("the cluster name %q", c.Name), c.Name, k.Name.Pos},
		engine.FieldBaseDomain: {"base-domain", fmt.Sprintf("baseDomain %q", c.BaseDomain), c.BaseDomain, k.BaseDomain.Pos},
		engine.FieldPullSecret: {"pull-secret", k.pullSecretField(), "", k.PullSecret.Pos},
	}
	for _, refusal := range release.Refusals(c) {
		s := settings[refusal.Field]
		if slices.ContainsFunc(k.List, func(d diag.Diagnostic) bool { return d.Code == s.code }) {
			continue
		}
		sure := known || slices.ContainsFunc(engine.Oldest.Refusals(c), func(r engine.Refusal) bool { return r.Field == refusal.Field })
		who := "the engine of OpenShift " + release.String() + " refuses"
		switch {
		case !sure:
			who = "the engines of recent releases refuse"
		case !known:
			who = "OpenShift's engine refuses"
		}
		k.reportf(sure, s.pos, s.code, "%s %s, which %s", s.subject, refusal.Problem, who).WithValue(s.value).Fix("%s", refusal.Fix)
	}
}
