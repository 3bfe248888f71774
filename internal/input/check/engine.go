package check

import (
	"cmp"
	"fmt"
	"slices"

	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/pkg/diag"
)

// engineGaps reports what the release's engine cannot do.
func (k *checker) engineGaps() {
	release, known := engine.ParseRelease(k.ReleaseVersion())
	if !known {
		return
	}
	places := map[string]diag.Pos{
		"controlPlane.replicas": k.ControlPlane.Replicas.Pos,
		"arbiter":               k.Arbiter.Replicas.Pos,
		"platform.external":     k.Platform.Type.Pos,
		"platform." + k.Platform.Type.V + ".loadBalancer": k.Platform.UserManagedLoadBalancer.Pos,
		"": k.Release.Pos,
	}
	for _, gap := range release.Gaps(k.planned) {
		if gap.Code == codes.ReleaseTooOld && k.badTopology {
			continue
		}
		// An old release is only a warning: its image still boots, and its page says what is missing.
		k.reportf(gap.Blocks && gap.Code != codes.ReleaseWithoutEngine, cmp.Or(places[gap.Field], k.OverridesAt[gap.Field], k.Pos), gap.Code, "%s", gap.Message).
			WithValue(cmp.Or(gap.Field, k.Release.V)).Fix("%s", gap.Fix)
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
