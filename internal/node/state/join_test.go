package state

import (
	"net/netip"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

// joiningWorld has two listed workers, which have both reported, for a cluster of one node.
func joiningWorld(t *testing.T, node plan.Node) *world {
	p := fleet.Plan(0, 2)
	p.Mode, p.Join.Nodes = plan.ModeNodes, []plan.Node{node}
	return newWorld(t, p, 0, 1)
}

func TestAHostThatClashesWithANodeBlocks(t *testing.T) {
	for want, node := range map[string]plan.Node{
		"is the cluster's node old":            {Name: "old", MAC: fleet.MAC(1)},
		"old has the address 10.20.0.11 too":   {Name: "old", Addresses: []netip.Addr{fleet.Address(1)}},
		"has a node worker-1.example.com alre": {Name: "worker-1.example.com"},
	} {
		t.Run(want, func(t *testing.T) {
			w := joiningWorld(t, node)
			w.wantBlocker(want)
			// The other host goes in without it.
			w.must(w.patch(1, api.HostPatch{Included: new(false)}))
			w.step()
			w.wantPhase(api.PhaseReady)
			w.must(w.install())
		})
	}
}

func TestAddedHostsAreWorkersAndLeaveTheVIPsAlone(t *testing.T) {
	w := joiningWorld(t, plan.Node{Name: "worker-10"})
	w.wantPhase(api.PhaseReady)
	w.wantRoles("ww")
	w.wantRefusal(w.patch(1, api.HostPatch{Role: new(plan.Master)}), ErrInvalid, "Only workers")
	w.wantRefusal(w.SetVIPs(w.IngressVIPs, w.APIVIPs, w.now), ErrInvalid, "running cluster")
	if vips := w.report(1).VIPs; len(vips) > 0 {
		t.Errorf("the host is told to find %v free", vips)
	}
}
