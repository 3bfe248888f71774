package engine

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
)

// Gap is something that a plan asks for and a release's engine cannot give.
type Gap struct {
	Code string
	// Field is the setting's path in install-config.yaml. It is empty when the gap is about the release itself.
	Field        string
	Message, Fix string
	// Blocks is set when the hosts will refuse to install.
	Blocks bool
}

// Gaps compares a plan with what r's engine can do. It finds nothing in the os mode.
func (r Release) Gaps(p *plan.Plan) []Gap {
	if !p.Mode.UsesEngine() {
		return nil
	}
	if gap, ok := r.noEngine(p); ok {
		return []Gap{gap}
	}
	var gaps []Gap
	if p.Mode.CreatesCluster() {
		gaps = r.topologyGaps(&p.Cluster)
	}
	if stored, err := ReadOverrides(&p.Cluster); err == nil {
		for _, row := range r.prune(stored.All) {
			gaps = append(gaps, r.notSent(row, r.nextTaking(row.Path)))
		}
	}
	if c := &p.Cluster; c.Arbiters > 0 && c.Hyperthreading != nil && r.Has(Arbiters) && !r.Has(RoleLists) {
		gaps = append(gaps, r.notSent(Setting{Path: "arbiter.hyperthreading"}, RoleLists.since))
	}
	if !r.Has(Authentication) {
		gaps = append(gaps, Gap{
			Code:    codes.EngineUnauthenticated,
			Message: fmt.Sprintf("the engine of OpenShift %s has no authentication: whoever reaches port 8090 of the rendezvous host controls the install and can read the cluster's credentials", r),
			Fix:     fmt.Sprintf("install on a network that you trust, or use OpenShift %s or later", Authentication.since),
		})
	}
	if Newest.Before(r) {
		gaps = append(gaps, Gap{
			Code:    codes.ReleaseNewerThanKnown,
			Message: fmt.Sprintf("OpenShift %s is newer than this agentgen knows, so its engine is driven like that of %s", r, Newest),
			Fix:     "if the engine refuses a request, use a newer agentgen",
		})
	}
	return gaps
}

func (r Release) noEngine(p *plan.Plan) (Gap, bool) {
	var missing []string
	for _, tag := range Tags() {
		if p.Engine.Images[tag] == "" {
			missing = append(missing, tag)
		}
	}
	return Gap{
		Code:    codes.ReleaseWithoutEngine,
		Message: fmt.Sprintf("OpenShift %s has no installation engine in its payload; the first release with one is %s", r, Oldest),
		Fix:     fmt.Sprintf("use OpenShift %s or later, or name these images under engine.images in agentgen.yaml: %s", Oldest, strings.Join(missing, ", ")),
		Blocks:  true,
	}, r.Before(Oldest) && len(missing) > 0
}

// topologyGaps finds the settings without which the result would be another kind of cluster.
func (r Release) topologyGaps(c *plan.Cluster) (gaps []Gap) {
	platform, large := c.Platform.Type, c.ControlPlanes > 3
	limited := large && !r.Has(LargeAnywhere)
	dualStack := slices.ContainsFunc(c.ServiceNetworks, func(n netip.Prefix) bool { return n.Addr().Is4() != c.ServiceNetworks[0].Addr().Is4() })
	for _, need := range []struct {
		asked       bool
		feature     Feature
		field, what string
	}{
		{large, ControlPlaneCount, "controlPlane.replicas", "more than three control-plane hosts"},
		{c.Arbiters > 0, Arbiters, "arbiter", "an arbiter"},
		{c.ControlPlanes == 2 && c.Arbiters == 0, Fencing, "controlPlane.replicas", "two control-plane hosts with fencing"},
		{c.Platform.Type == "external", ExternalPlatform, "platform.external", "the external platform"},
		{c.UserManagedLoadBalancer, LoadBalancer, "platform." + c.Platform.Type + ".loadBalancer", "a user-managed load balancer"},
		{strings.HasPrefix(string(c.Proxy.HTTPS), "https:"), TLSProxy, "proxy.httpsProxy", "a proxy whose own URL starts with https"},
		{limited && platform == "external", largeExternal, "controlPlane.replicas", "more than three control-plane hosts on the external platform"},
		{limited && (platform == "vsphere" || platform == "nutanix"), never, "controlPlane.replicas", "more than three control-plane hosts on " + platform},
		{limited && c.Architecture == "aarch64", never, "controlPlane.replicas", "more than three control-plane hosts of arm64 (aarch64)"},
		{platform == "nutanix" && c.Architecture == "aarch64", never, "platform.nutanix", "arm64 (aarch64) hosts on nutanix"},
		{platform == "external" && c.ControlPlanes == 2 && c.Arbiters == 0, never, "platform.external", "fencing on the external platform"},
		{c.UserManagedLoadBalancer && platform == "nutanix", never, "platform.nutanix.loadBalancer", "a UserManaged load balancer on nutanix"},
		{c.UserManagedLoadBalancer && dualStack, never, "platform." + platform + ".loadBalancer", "a UserManaged load balancer and both IPv4 and IPv6"},
	} {
		switch {
		case !need.asked || r.Has(need.feature):
		case need.feature == never:
			gaps = append(gaps, Gap{
				Code: codes.Platform, Field: need.field, Blocks: true,
				Message: "no release's engine can install a cluster with " + need.what, Fix: "change " + need.field,
			})
		default:
			gaps = append(gaps, Gap{
				Code: codes.ReleaseTooOld, Field: need.field, Blocks: true,
				Message: fmt.Sprintf("the engine of OpenShift %s cannot install a cluster with %s", r, need.what),
				Fix:     fmt.Sprintf("use OpenShift %s or later, or change %s", need.feature.since, need.field),
			})
		}
	}
	return gaps
}

func (r Release) notSent(row Setting, since Release) Gap {
	gap := Gap{Code: codes.FieldNotSent, Field: row.Path, Blocks: row.Essential}
	why, effect := fmt.Sprintf("the engine of OpenShift %s does not take it", r), "has no effect"
	gap.Fix = fmt.Sprintf("use OpenShift %s or later, or remove the setting", since)
	if since == Never {
		why, gap.Fix = "no release's engine takes it", "remove the setting, and use a manifest in openshift/ if the cluster needs it"
	}
	if row.Essential {
		effect, gap.Fix = "can only be "+row.Default, "remove the setting, and change the cluster once it is installed"
	}
	gap.Message = fmt.Sprintf("%s %s: %s", row.Path, effect, why)
	return gap
}
