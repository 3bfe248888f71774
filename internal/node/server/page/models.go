package page

import (
	"fmt"
	"net/netip"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// overview is what the sections are rendered from. It takes from the plan only what may be shown.
type overview struct {
	*state.View
	Trial                               *trial
	Steps                               []step
	Members, Missing, LeftOut, Failures int
	Topology, ClusterPath               string
	RendezvousIP                        netip.Addr
	MachineNetworks                     []netip.Prefix
	HasKubeconfig                       bool
	// Shown and Folded are the warnings that are seen at once, and the rest.
	Shown, Folded []api.Blocker
}

func newOverview(p *plan.Plan, v *state.View) overview {
	o := overview{
		View: v, Trial: newTrial(v), Steps: installSteps(v), Topology: topology(&p.Cluster), ClusterPath: api.ClusterPath(v.ClusterID),
		RendezvousIP: p.RendezvousIP, MachineNetworks: p.Cluster.MachineNetworks, HasKubeconfig: p.Auth.Kubeconfig != "",
	}
	for _, h := range v.Hosts {
		switch {
		case h.Missing:
			o.Missing++
		case h.Included:
			o.Members++
		default:
			o.LeftOut++
		}
	}
	for _, b := range v.Blockers {
		if b.Status == api.Failure {
			o.Failures++
		}
	}
	for _, w := range v.Warnings {
		// Beside blockers, only what the switches say is shown, since it may be their cause.
		if len(o.Shown) < 2 && (len(v.Blockers) == 0 || w.ID == api.CablingCheck) {
			o.Shown = append(o.Shown, w)
		} else {
			o.Folded = append(o.Folded, w)
		}
	}
	return o
}

func topology(c *plan.Cluster) string {
	if c.SingleNode() {
		return "A single node"
	}
	if c.ControlPlanes == 0 {
		return prose.Count(c.Workers, "new worker")
	}
	text := fmt.Sprintf("%d control plane", c.ControlPlanes)
	if c.Arbiters > 0 {
		text += ", " + prose.Count(c.Arbiters, "arbiter")
	}
	if c.Workers > 0 {
		text += ", " + prose.Count(c.Workers, "worker")
	}
	return text
}
