package state

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

func TestInstallsOnlyWhatWasReviewedAndOnlyOnce(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	reviewed := w.View().Revision
	w.report(1, func(r *api.Report) { r.Inventory.Disks[1].Serial = "swapped" })
	w.wantRefusal(w.Install("a", reviewed, w.now), ErrConflict, "changed since you reviewed")

	w.report(1)
	w.must(w.Install("a", reviewed, w.now))
	w.step()
	w.wantRefusal(w.install(), ErrConflict, "already started")
	w.wantRefusal(w.patch(1, api.HostPatch{Hostname: new("late")}), ErrConflict, "has started")
	w.wantRefusal(w.SetVIPs(nil, nil, w.now), ErrConflict, "has started")

	orders := w.report(1)
	if order := orders.Task.Install; order == nil || order.DiskID != fleet.DiskID(1, "sda") || !orders.Installing || orders.VIPs != nil {
		t.Errorf("the orders are %+v with %+v", orders, order)
	}
	if orders := w.report(1, func(r *api.Report) { r.BootID = "second" }); orders.Task.Install != nil {
		t.Error("a host that has rebooted got the order that was meant for its last boot")
	}
}

func TestAuthoritativeBackEndDecides(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0)
	w.answer(authoritative)
	w.wantBlocker("Missing 1 listed host")

	w.report(1, deadDNS)
	w.wantPhase(api.PhaseReady)
	if warnings := w.View().Warnings; len(warnings) != 1 || warnings[0].ID != "dns" {
		t.Errorf("the warnings are %+v", warnings)
	}

	// An edit lands while the back end is at work on the earlier intent.
	earlier := w.Intent()
	w.must(w.patch(1, api.HostPatch{DiskID: new("/dev/sdb")}))
	w.Apply(earlier, w.backend.Step(t.Context(), earlier), w.now)
	w.wantBlocker("take in the latest changes")
	w.step()
	w.wantPhase(api.PhaseReady)

	w.answer(func(s *backend.Status) { s.Authoritative, s.Phase, s.Message = true, api.PhaseDiscovering, "Starting." })
	w.wantBlocker(fleet.DeadDNS.Message)
	w.report(1)
	w.wantBlocker("Starting.")
}

func TestCancelAndRetry(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	w.wantRefusal(w.Cancel(w.now), ErrConflict, "No install")
	w.must(w.install())
	w.step()
	unaware := w.Intent()
	w.must(w.Cancel(w.now))
	w.Apply(unaware, backend.Status{Phase: api.PhaseDone, Attempt: unaware.Attempt, Hosts: fleet.Status(unaware).Hosts}, w.now)
	w.wantRefusal(w.install(), ErrConflict, "already started")
	if w.report(1).Task.Install != nil {
		t.Error("an order went out after the cancel")
	}
	w.wantPhase(api.PhaseCancelled)

	w.must(w.patch(1, api.HostPatch{DiskID: new("/dev/sdb")}))
	earlier := w.Intent()
	w.must(w.install())
	w.Apply(earlier, fleet.Status(earlier), w.now)
	w.wantPhase(api.PhasePreparing)
	w.step()
	if order := w.report(1).Task.Install; order == nil || order.DiskID != fleet.DiskID(1, "sdb") || order.Attempt == earlier.Attempt {
		t.Errorf("the retry's order is %+v", order)
	}
}

func TestRetrySparesAnInstalledHost(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	w.must(w.install())
	w.answer(func(s *backend.Status) {
		s.Phase, s.Message = api.PhaseFailed, "No space left on device."
		s.Hosts[fleet.ID(1)] = backend.HostStatus{Status: "installed"}
	})
	w.wait(time.Minute)
	w.report(0)
	if v := w.View(); v.Phase != api.PhaseFailed || v.Message != "No space left on device." || !v.CanInstall || !w.host(1).Spared {
		t.Errorf("%s: %s, blocked by %+v", v.Phase, v.Message, v.Blockers)
	}
	w.wantRefusal(w.patch(1, api.HostPatch{DiskID: new("/dev/sdb")}), ErrConflict, "is installed")
}

func TestHandoverIsNotTakenBackButMayFail(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 0), 0)
	w.must(w.install())
	for _, step := range [][2]api.Phase{
		{api.PhaseReady, api.PhasePreparing}, {api.PhaseHandover, api.PhaseHandover}, {api.PhaseInstalling, api.PhaseHandover},
		{api.PhaseFailed, api.PhaseFailed}, {api.PhaseInstalling, api.PhaseFailed},
	} {
		w.answer(func(s *backend.Status) { s.Phase = step[0] })
		w.wantPhase(step[1])
		w.restart()
		w.wantPhase(step[1])
	}
}

// dueWithin reports whether an automatic install comes due while the hosts keep on as they are.
func (w *world) dueWithin(seconds int) bool {
	for range seconds {
		if _, due := w.AutoInstallDue(w.now); due {
			return true
		}
		w.wait(time.Second)
	}
	return false
}

func TestAutoInstall(t *testing.T) {
	auto := func() *plan.Plan {
		p := fleet.Plan(1, 1)
		p.AutoInstall = true
		return p
	}
	w := newWorld(t, auto(), 0)
	if w.dueWithin(10) {
		t.Error("due with a host missing")
	}
	if w.report(1); w.dueWithin(3) || !w.dueWithin(4) {
		t.Error("not due just after the settling time")
	}

	for name, hold := range map[string]func(*world){
		"a finished install":  func(w *world) { w.report(1, func(r *api.Report) { r.InstalledOn = fleet.DiskID(1, "sda") }) },
		"a forgotten attempt": func(w *world) { w.report(1, func(r *api.Report) { r.Work.Attempt = "before the reboot" }) },
		"a failed attempt": func(w *world) {
			w.must(w.install())
			w.answer(func(s *backend.Status) { s.Phase = api.PhaseFailed })
		},
		"lost state": func(w *world) {
			w.State = AfterLoss(w.plan, errors.New("unreadable"), w.now)
			w.report(0)
			w.report(1)
		},
	} {
		w := newWorld(t, auto(), 0, 1)
		if hold(w); w.dueWithin(10) || w.View().AutoInstall || !w.View().CanInstall {
			t.Errorf("after %s, only the operator should be able to install", name)
		}
	}
	if newWorld(t, fleet.Plan(1, 0), 0).dueWithin(10) {
		t.Error("due though nobody asked for it")
	}
}

func TestRestartKeepsEditsAndOrders(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 0), 0)
	w.must(w.patch(0, api.HostPatch{Hostname: new("kept"), DiskID: new("/dev/sdb")}))
	w.restart()
	w.step()
	w.wantBlocker("kept: The host has not reported since the service restarted.")
	w.report(0)
	w.must(w.install())
	w.step()
	w.restart()
	want := api.InstallOrder{Attempt: w.Attempt.ID, BootID: "first", DiskID: fleet.DiskID(0, "sdb"), Hostname: "kept", Role: plan.Master}
	want.Reviewed = &api.Reviewed{Disk: fleet.Report(0, w.now).Inventory.Disks[2]}
	if got := w.report(0).Task.Install; !reflect.DeepEqual(got, &want) {
		t.Errorf("before the back end's first step, the order is %+v", got)
	}
}

// TestNoOrderForAnUnreviewedDisk runs random histories against a back end that orders whatever the intent holds,
// even after a failure.
func TestNoOrderForAnUnreviewedDisk(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		w := newWorld(t, unlisted(1, 1), 0, 1, 2)
		reviewed := map[[3]string]bool{}
		host := func() int { return rapid.IntRange(0, 2).Draw(rt, "host") }
		rt.Repeat(map[string]func(*rapid.T){
			"choose": func(rt *rapid.T) {
				_ = w.patch(host(), api.HostPatch{DiskID: new(rapid.SampledFrom([]string{"/dev/sda", "/dev/sdb"}).Draw(rt, "disk"))})
			},
			"include": func(rt *rapid.T) {
				_ = w.patch(host(), api.HostPatch{Included: new(rapid.Bool().Draw(rt, "included"))})
			},
			"install": func(*rapid.T) {
				if shown := w.View(); w.install() == nil {
					for _, h := range shown.Hosts {
						if h.Included {
							reviewed[[3]string{w.Attempt.ID, h.ID, h.Disk.ID}] = true
						}
					}
				}
			},
			"fail": func(*rapid.T) {
				w.answer(func(s *backend.Status) { s.Phase = api.PhaseFailed })
				w.backend.Adjust(nil)
			},
			"cancel":  func(*rapid.T) { _ = w.Cancel(w.now) },
			"restart": func(*rapid.T) { w.restart() },
			"": func(rt *rapid.T) {
				for i := range 3 {
					if order := w.report(i).Task.Install; order != nil && !reviewed[[3]string{order.Attempt, fleet.ID(i), order.DiskID}] {
						rt.Fatalf("host %d was told %+v", i, order)
					}
				}
			},
		})
	})
}
