package state

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/test/fleet"
)

// hostAt has the back end say that host i is in a stage.
func hostAt(i int, status, stage string, percent int) func(*backend.Status) {
	return func(s *backend.Status) {
		s.Hosts[fleet.ID(i)] = backend.HostStatus{Status: status, Stage: stage, Stages: fleet.Stages, Percent: percent, Detail: stage}
	}
}

func (w *world) wantText(have string, texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		if !strings.Contains(have, text) {
			w.t.Errorf("%q is not in %q", text, have)
		}
	}
}

func TestLastKnownProgressOutlastsARestart(t *testing.T) {
	// Host 1 reboots before the restart, and host 2 during it.
	w := newWorld(t, fleet.Plan(1, 2), 0, 1, 2)
	w.must(w.install())
	w.answer(hostAt(1, "installing-in-progress", "Rebooting", 60))
	w.MarkSaved()
	w.answer(hostAt(1, "installing-in-progress", "Rebooting", 70))
	if w.wait(time.Second); !w.Unsaved() {
		t.Error("a crash would lose the latest percentage")
	}

	w.restart()
	w.answer(func(s *backend.Status) { s.Hosts = nil })
	w.wait(time.Minute)
	w.report(0)
	if h := w.host(1); h.Stage != "Rebooting" || h.Percent != 70 || h.Status != "installing-in-progress" || h.Lost || !h.Stale || h.Detail != "" {
		t.Errorf("the host is %+v", h)
	}
	if v := w.View(); len(v.Warnings) > 0 || strings.Contains(fmt.Sprint(v.AllEvents), "has stopped") {
		t.Errorf("a host that rebooted as ordered is missed: %+v %v", v.Warnings, v.AllEvents)
	}
	if w.answer(hostAt(1, "installed", "Done", 100)); w.host(1).Stale || w.host(1).Percent != 100 {
		t.Errorf("with news the host is %+v", w.host(1))
	}
	if !w.host(2).Lost {
		t.Error("a silent host is not missed, though the back end says that it is writing")
	}
}

func TestFailedHostShowsTheStageThatItReached(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	w.must(w.install())
	w.answer(hostAt(1, "error", "Failed", 0))
	w.answer(func(s *backend.Status) { hostAt(0, "error", "Failed", 0)(s); hostAt(1, "error", "Failed", 0)(s) })
	w.restart()
	w.step()
	if got := []string{w.host(0).Reached, w.host(1).Reached}; !slices.Equal(got, []string{"Writing image to disk", "Starting installation"}) {
		t.Errorf("the hosts reached %q", got)
	}
}

func TestDeadEndSaysSoAndTakesNoEdits(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	w.must(w.patch(1, api.HostPatch{Hostname: new("renamed")}))
	w.must(w.install())
	w.answer(func(s *backend.Status) { s.Phase, s.DeadEnd = api.PhaseFailed, true })
	for range 2 {
		w.wait(time.Minute)
		w.wantBlocker("cannot be tried again", "boot every host from the image again", "loses the edits to renamed:")
		w.wantRefusal(w.patch(1, api.HostPatch{Hostname: new("late")}), ErrConflict, "booted the image again")
		w.wantRefusal(w.SetVIPs(nil, nil, w.now), ErrConflict, "booted the image again")
		if v := w.View(); v.Editable || w.host(1).Editable || !v.DeadEnd || len(v.Blockers) != 1 || v.Phase != api.PhaseFailed {
			t.Errorf("the view is %+v", v)
		}
		w.wantText(fmt.Sprint(w.report(0).Failing), "cannot be tried again")
		// The back end has yet to speak after this.
		w.restart()
		w.backend.Adjust(func(s *backend.Status) { *s = backend.Status{} })
	}
}

func TestAdviceForASilentHostCanBeFollowed(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	advice := func() string {
		w.wait(time.Minute)
		w.report(0)
		defer w.report(1)
		return w.host(1).Failing[0].Fix
	}
	w.wantText(advice(), "leave it out")
	w.must(w.install())
	w.wantText(advice(), "cancel the install")
	w.answer(func(s *backend.Status) { s.Phase = api.PhaseHandover })
	if fix := advice(); strings.Contains(fix, "leave") || strings.Contains(fix, "cancel") {
		t.Errorf("during the handover the advice is %q", fix)
	}
}

func TestLeftOutHostsAreCountedAndExplained(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 2), 0, 1, 8)
	w.wantText(w.host(8).Failing[0].Message, "kept for worker-1")
	w.report(2)
	w.wantText(w.host(8).Failing[0].Message, "no place free")

	w.must(w.patch(2, api.HostPatch{Included: new(false)}))
	w.wantText(w.View().Message, "4 hosts reported, with 2 left out. The cluster needs 3.")
	w.wantText(w.host(8).Failing[0].Message, "unless you include it")
}

func TestHostsOfOneNameAreToldApart(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 2), 0, 1, 2)
	w.must(w.patch(2, api.HostPatch{Hostname: new("worker-0")}))
	w.wantBlocker("worker-0 (10.20.0.11), worker-0 (10.20.0.12): 2 hosts are named worker-0.")
	if got := w.View().Blockers[0].HostIDs; !slices.Equal(got, []string{fleet.ID(1), fleet.ID(2)}) {
		t.Errorf("the blocker is about %v", got)
	}
	w.report(2, func(r *api.Report) { r.Inventory.Interfaces[0].IPv4Addresses = []string{"10.20.0.11/16"} })
	w.wantBlocker("worker-0 ("+fleet.MAC(1)+")", "worker-0 ("+fleet.MAC(2)+")")
}

func TestOrdersKeepTheVIPsApart(t *testing.T) {
	p := fleet.Plan(3, 0)
	p.Cluster.UserManagedLoadBalancer = true
	w := newWorld(t, p)
	w.must(w.SetVIPs(p.Cluster.IngressVIPs, p.Cluster.APIVIPs, w.now))
	if o := w.report(0); !slices.Equal(o.APIVIPs, p.Cluster.IngressVIPs) || !slices.Equal(o.IngressVIPs, p.Cluster.APIVIPs) {
		t.Errorf("the orders are %+v", o)
	}
}
