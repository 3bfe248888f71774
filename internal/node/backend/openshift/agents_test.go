package openshift

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/engine"
)

func TestSlowInventoryIsLeftToFinish(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	slow := s.nodes[1]
	slow.probing.Store(true)
	s.boot(s.nodes...)
	s.until("the others matched and the slow one heard", func() bool {
		var c cluster
		return len(s.backend.engineIDs) == 2 && s.backend.client.get(s.Context(), "/clusters/"+s.backend.record.ClusterID, &c) == nil && len(c.Hosts) == 3
	})
	s.backend.sys.inventory = 0
	s.throughout("no restart", func() bool { return s.countEvents("agent is restarted") == 0 })
	slow.probing.Store(false)
	s.reach(api.PhaseReady)
	if n := slow.agentStarts.Load(); n != 1 {
		t.Errorf("the agent started %d times", n)
	}
}

// A hung agent cannot be told from a slow one until the slow one's inventory comes, so it must not wait for that.
func TestHungAgentBesideASlowInventory(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	hung := s.nodes[2]
	s.nodes[1].probing.Store(true)
	hung.startup = time.Hour
	s.boot(s.nodes...)
	s.until("two hosts heard", func() bool {
		var c cluster
		return len(s.backend.engineIDs) == 1 && s.backend.client.get(s.Context(), "/clusters/"+s.backend.record.ClusterID, &c) == nil && len(c.Hosts) == 2
	})
	s.backend.sys.inventory = s.engine.tick
	s.until("the restart", func() bool { return hung.agentStarts.Load() > 1 })
}

func TestAgentSlowerThanTheWaitGetsToFinish(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	slow := s.nodes[1]
	slow.startup = max(time.Second, 40*s.engine.tick)
	s.backend.sys.register, s.backend.sys.inventory = slow.startup/8, slow.startup/8
	s.boot(s.nodes...)
	s.reach(api.PhaseReady)
	if s.countEvents("agent on master-1") == 0 {
		t.Error("the agent was never taken to hang")
	}
}

func TestAgentIsPulledBeforeTheClusterIsRegistered(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	early := s.nodes[1]
	s.boot(s.nodes[0], early)
	s.until("the agent's image on the early host", func() bool {
		_, err := early.sys.run(s.Context(), "podman", "image", "exists", s.images[engine.AgentTag])
		return err == nil && len(early.worker.Work().Checks) == 0
	})
	if n := early.agentStarts.Load(); n != 0 || s.backend.record.ClusterID != "" {
		t.Fatalf("with a host missing, the agent started %d times, for the cluster %q", n, s.backend.record.ClusterID)
	}
	s.boot(s.nodes[2])
	s.reach(api.PhaseReady)
}

// A host that boots again is ordered a new agent while it still pulls for the first order.
func TestOrderReplacedDuringThePullIsNotCarriedOut(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	n := s.nodes[1]
	order := func(generation string) {
		n.worker.Order(api.Task{Agent: &api.AgentOrder{Image: s.images[engine.AgentTag], Generation: generation}})
	}
	var starts atomic.Int32
	n.machine.Pull = func(image string, authFile []byte) (map[string][]byte, error) {
		order("new")
		return s.pull(image, authFile)
	}
	exec := n.sys.exec
	n.sys.exec = func(ctx context.Context, stdout, stderr io.Writer, argv ...string) error {
		if slices.Equal(argv, []string{"systemctl", "start", agentUnit}) {
			starts.Add(1)
		}
		return exec(ctx, stdout, stderr, argv...)
	}
	s.boot(n)
	order("old")
	for deadline := time.Now().Add(s.engine.patience); n.worker.started() != "new"; time.Sleep(s.engine.tick) {
		if time.Now().After(deadline) {
			t.Fatal("the new order was not carried out")
		}
	}
	if starts.Load() != 1 {
		t.Errorf("the agent started %d times", starts.Load())
	}
}
