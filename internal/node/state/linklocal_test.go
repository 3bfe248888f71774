package state

import (
	"slices"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/test/fleet"
)

func miscabled(r *api.Report) {
	r.Inventory.Interfaces[0].Wire = &api.Wire{Switch: "leaf-2", Port: "Eth1/7"}
	r.Checks = append(r.Checks, api.Check{ID: api.CablingCheck, Status: api.Failure, Advisory: true, Message: "The sheet says Eth1/5."})
}

func TestLinkLocalBlocksWhateverTheEngineSays(t *testing.T) {
	w := newWorld(t, fleet.Plan(3, 0), 0, 1, 2)
	w.answer(authoritative)
	w.report(1, byLinkLocal)
	w.wantBlocker("master-1", "only by IPv6 link-local (eno1)")
	w.restart()
	w.report(0)
	w.report(2)
	w.wantBlocker("master-1")
	w.report(1)
	w.report(9, byLinkLocal) // It is left out.
	w.must(w.install())
}

func TestNewsFromASwitchKeepsAReviewValid(t *testing.T) {
	w := newWorld(t, fleet.Plan(3, 0), 0, 1, 2)
	reviewed := w.View().Revision
	w.report(1, miscabled)
	w.must(w.Install("attempt", reviewed, w.now))
}

func TestAStrangersCablingIsToldWhileAHostIsMissing(t *testing.T) {
	w := newWorld(t, fleet.Plan(3, 0), 0, 1)
	told := func() bool {
		return slices.ContainsFunc(w.View().Warnings, func(b api.Blocker) bool { return b.ID == api.CablingCheck })
	}
	if w.report(9, miscabled); !told() {
		t.Errorf("with a host missing, the warnings are %+v", w.View().Warnings)
	}
	if w.report(2); told() {
		t.Errorf("with all hosts there, the warnings are %+v", w.View().Warnings)
	}
}
