package state

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

// disks replaces a host's disks with equal ones, named sda and on. Each of serials is a disk's, and may be empty.
func disks(boot string, serials ...string) func(*api.Report) {
	return func(r *api.Report) {
		r.BootID, r.Inventory.Disks = boot, nil
		for i, serial := range serials {
			name := fmt.Sprintf("sd%c", 'a'+i)
			d := api.Disk{ID: "/dev/" + name, Name: name, Path: "/dev/" + name, Serial: serial, SizeBytes: 480 * api.GB, Eligibility: api.Eligibility{Eligible: true}}
			if serial != "" && !slices.Contains(slices.Delete(slices.Clone(serials), i, i+1), serial) {
				d.ID = "/dev/disk/by-id/ata-" + serial
			}
			r.Inventory.Disks = append(r.Inventory.Disks, d)
		}
	}
}

// paths makes the disks the paths to one LUN.
func paths(boot string, ports ...string) func(*api.Report) {
	return func(r *api.Report) {
		disks(boot, slices.Repeat([]string{"LUN"}, len(ports))...)(r)
		for i, port := range ports {
			d := &r.Inventory.Disks[i]
			d.WWN, d.ByPath, d.System = "0x6001", "/dev/disk/by-path/pci-0000:3b:00.0-fc-"+port+"-lun-1", api.CoreOS
			d.ID = d.ByPath
		}
	}
}

func holding(index int, system api.System, groups ...string) func(*api.Report) {
	return func(r *api.Report) { r.Inventory.Disks[index].System, r.Inventory.Disks[index].Groups = system, groups }
}

func (w *world) wantEffects(i int, want string) {
	w.t.Helper()
	var got []string
	for _, e := range w.host(i).Effects {
		got = append(got, fmt.Sprint(e.Fate, ":", strings.TrimPrefix(e.Disk.Path, "/dev/")))
	}
	if strings.Join(got, " ") != want {
		w.t.Errorf("the effects are %q, want %s", got, want)
	}
}

func TestGuardFollowsTheDiskOrStops(t *testing.T) {
	type change = func(*api.Report)
	for name, tc := range map[string]struct {
		before, after change
		// path is where the order must go, and halt why there must be none.
		path, halt string
	}{
		"swapped":               {disks("1", "A", "B"), disks("2", "B", "A"), "/dev/sdb", ""},
		"plugged again":         {disks("1", "A", "B"), disks("1", "B", "A"), "/dev/sdb", ""},
		"no serial, same boot":  {disks("1", "", ""), disks("1", "", ""), "/dev/sda", ""},
		"no serial, rebooted":   {disks("1", "", ""), disks("2", "", ""), "", "has no WWN or serial of its own"},
		"one serial, rebooted":  {disks("1", "A", "A"), disks("2", "A", "A"), "", "has no WWN or serial of its own"},
		"only its twin is left": {disks("1", "A", "A"), disks("2", "A"), "", "has no WWN or serial of its own"},
		"a twin appears":        {disks("1", "A"), disks("2", "A", "A"), "", "cannot be told from another"},
		"replaced":              {disks("1", "A", "B"), disks("1", "C", "B"), "", "serial A) is gone"},
		"paths swapped":         {paths("1", "x", "y"), paths("2", "y", "x"), "/dev/sdb", ""},
		"its path is down":      {paths("1", "x", "y"), paths("2", "y"), "/dev/sda", ""},
		"a system appears": {disks("1", "A"), func(r *api.Report) {
			disks("1", "A", "B")(r)
			holding(1, api.CoreOS)(r)
		}, "", "did not show that /dev/sdb (480 GB, serial B) is in the way"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fleet.Plan(1, 0))
			w.report(0, tc.before)
			w.must(w.install())
			w.step()
			w.restart()
			r := fleet.Report(0, w.now)
			tc.after(&r)
			first, err := w.Report(r, w.now)
			w.must(err)
			if tc.halt != "" && (first.Task.Install != nil || w.Intent().MayWrite()) {
				t.Fatalf("the order is %+v, and the intent %+v", first.Task.Install, w.Intent())
			}
			w.restart()
			w.step()
			order, v := w.report(0, tc.after).Task.Install, w.View()
			if tc.halt == "" && (order == nil || order.Reviewed.Disk.Path != tc.path || v.Hosts[0].Disk.Path != tc.path) {
				t.Errorf("the order is %+v, and the row shows %v", order, v.Hosts[0].Disk)
			}
			if tc.halt != "" && (order != nil || v.Phase != api.PhaseFailed || !strings.Contains(v.Message, tc.halt) || len(v.Hosts[0].Changes) == 0) {
				t.Errorf("the order is %+v, with %s: %s, and the changes %q", order, v.Phase, v.Message, v.Hosts[0].Changes)
			}
		})
	}
}

func TestGuardLetsOutOnlyTheReviewedOrder(t *testing.T) {
	for name, spoil := range map[string]func(*api.InstallOrder){
		"disk":    func(o *api.InstallOrder) { o.DiskID = fleet.DiskID(0, "sdb") },
		"name":    func(o *api.InstallOrder) { o.Hostname = "other" },
		"role":    func(o *api.InstallOrder) { o.Role = plan.Worker },
		"boot":    func(o *api.InstallOrder) { o.BootID = "other" },
		"attempt": func(o *api.InstallOrder) { o.Attempt = "other" },
	} {
		w := newWorld(t, fleet.Plan(1, 0), 0)
		w.must(w.install())
		w.answer(func(s *backend.Status) { spoil(s.Hosts[fleet.ID(0)].Task.Install) })
		if order := w.report(0).Task.Install; order != nil {
			t.Errorf("an order for another %s went out: %+v", name, order)
		}
	}
}

func TestNoOrderAfterAFailure(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	w.must(w.install())
	w.answer(func(s *backend.Status) { s.Phase = api.PhaseFailed })
	w.must(w.patch(1, api.HostPatch{Hostname: new("renamed")}))
	w.step()
	if order := w.report(1).Task.Install; order != nil || w.Intent().MayWrite() {
		t.Errorf("the order is %+v", order)
	}
	if got := w.host(1).Changes; !slices.Equal(got, []string{"It was named worker-0."}) || len(w.host(0).Changes) > 0 {
		t.Errorf("the changes are %q and %q", got, w.host(0).Changes)
	}
}

func TestAHostThatHasBegunStopsNothing(t *testing.T) {
	p := fleet.Plan(1, 0)
	p.Mode = plan.ModeOpenShift
	w := newWorld(t, p)
	w.report(0, disks("1", ""))
	w.must(w.install())
	w.step()
	w.report(0, disks("1", ""))
	w.report(0, disks("2", ""))
	if order := w.report(0, disks("2", "")).Task.Install; order != nil || !w.Intent().MayWrite() {
		t.Errorf("a host that booted the image again got %+v, with the intent %+v", order, w.Intent())
	}
}

func TestChoicesDoNotMoveToAnotherDisk(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 0))
	w.report(0, disks("1", "A", "B", ""), holding(2, api.BootLoader))
	w.must(w.patch(0, api.HostPatch{DiskID: new("/dev/sdb"), Clear: map[string]bool{"/dev/sdc": true}}))
	reviewed := w.View()
	w.report(0, disks("2", "B", "A", ""), holding(2, api.BootLoader))
	w.wantEffects(0, "erased:sda in-the-way:sdc")
	w.wantRefusal(w.Install("a", reviewed.Revision, w.now), ErrConflict, "changed since")
	got := strings.Join(w.View().ChangesSince(&reviewed.Overview)[fleet.ID(0)], " ")
	if want := "It has booted again. Its installation disk was called /dev/sdb, and is now /dev/sda. New: /dev/sdc (480 GB) is in the way."; !strings.HasPrefix(got, want) {
		t.Errorf("the changes are %q", got)
	}
	w.must(w.patch(0, api.HostPatch{DiskID: new("/dev/sdc")}))
	w.report(0, disks("3", "B", "A", ""))
	w.wantBlocker("The chosen disk /dev/sdc (480 GB) has no WWN or serial of its own")
}

func TestEqualDisksGoBySCSIAddress(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 0))
	w.report(0, disks("1", "A", "B"), func(r *api.Report) { r.Inventory.Disks[0].HCTL, r.Inventory.Disks[1].HCTL = "0:2:1:0", "0:2:0:0" })
	w.wantEffects(0, "erased:sdb")
}

func TestRetryTellsWhatIsWritten(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	w.must(w.install())
	finished := func(r *api.Report) { r.Work = api.Work{Attempt: "attempt-1", Percent: 100} }
	w.report(0, finished)
	w.report(1, func(r *api.Report) { r.Work = api.Work{Attempt: "attempt-1", Failed: true} })
	w.answer(func(s *backend.Status) { s.Phase = api.PhaseFailed })
	w.restart()
	w.wantEffects(0, "written:sda")
	if n := api.CountErased(w.View().Hosts); n != 1 {
		t.Errorf("%d disks are to be erased", n)
	}
	w.must(w.patch(0, api.HostPatch{Hostname: new("renamed")}))
	w.wantEffects(0, "erased:sda")

	w.report(0, finished)
	w.report(1, func(r *api.Report) { r.Work = api.Work{Attempt: "attempt-1", Failed: true} })
	for i := range 2 {
		w.must(w.patch(i, api.HostPatch{DiskID: new("/dev/sdb")}))
	}
	w.wantEffects(1, "erased:sdb")
	w.wantBlocker("renamed: /dev/sda is in the way", "CoreOS does not boot while two disks hold it", "clear it in the review")
	w.must(w.patch(0, api.HostPatch{Clear: map[string]bool{"/dev/sda": true}}))
	w.backend.Adjust(nil)
	w.must(w.install())
	w.step()
	if r := w.report(0, finished).Task.Install.Reviewed; r.Disk.Name != "sdb" || len(r.Clear) != 1 || r.Clear[0].Name != "sda" {
		t.Errorf("the order is for %+v", r)
	}
}

func TestOtherSystems(t *testing.T) {
	p := fleet.Plan(1, 0)
	p.AutoInstall = true
	w := newWorld(t, p)
	w.answer(authoritative)
	machine := func(r *api.Report) {
		disks("1", "A", "B", "C", "D", "E")(r)
		for i, system := range []api.System{api.CoreOS, api.CoreOS, api.BootLoader, "", api.BootLoader} {
			holding(i, system)(r)
		}
		r.Inventory.Disks[4].Eligibility.Eligible = false
	}
	w.report(0, machine)
	w.wantEffects(0, "erased:sda in-the-way:sdb in-the-way:sdc")
	for disk, reason := range map[string]string{"sda": "is the installation disk", "sdd": "holds no system", "sde": "holds no system", "sdz": "has no disk"} {
		w.wantRefusal(w.patch(0, api.HostPatch{Clear: map[string]bool{"/dev/" + disk: true}}), ErrConflict, reason)
	}
	w.must(w.patch(0, api.HostPatch{Clear: map[string]bool{"/dev/sdb": false, "/dev/sdc": false}}))
	w.wantEffects(0, "erased:sda in-the-way:sdb kept:sdc")
	if w.wantBlocker("/dev/sdb is in the way"); w.dueWithin(10) {
		t.Error("an automatic install is due")
	}
	w.must(w.patch(0, api.HostPatch{Clear: map[string]bool{"/dev/sdb": true}}))
	w.wantEffects(0, "erased:sda cleared:sdb kept:sdc")
	if w.dueWithin(10) || !w.View().CanInstall {
		t.Error("a disk is cleared only on a person's word")
	}

	w.report(0, machine, holding(4, api.CoreOS))
	w.wantBlocker("/dev/sde is in the way", "detach it")
	w.wantRefusal(w.patch(0, api.HostPatch{Clear: map[string]bool{"/dev/sde": true}}), ErrConflict, "not cleared from here")
}

func TestClearingUnderWayStopsNothing(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 0))
	w.report(0, holding(1, "", "LVM group old"), holding(2, api.BootLoader, "LVM group old"))
	w.must(w.patch(0, api.HostPatch{Clear: map[string]bool{"/dev/sdb": true}}))
	w.must(w.install())
	if w.report(0, holding(1, "", "LVM group old"), holding(2, "", "LVM group old")); !w.Intent().MayWrite() {
		t.Error(w.Attempt.Halt)
	}
}

func TestGroupsAndWipes(t *testing.T) {
	p := fleet.Plan(1, 0)
	p.AutoInstall = true
	for _, device := range []string{"/dev/sdd2", "/dev/disk/by-id/scsi-SATA_Model_C-part1", "/dev/disk/by-id/ata-A", "/dev/nvme0n1"} {
		p.Wipes = append(p.Wipes, plan.Wipe{Role: plan.Master, Device: device})
	}
	p.Wipes = append(p.Wipes, plan.Wipe{Role: plan.Worker, Device: "/dev/sdb"})
	w := newWorld(t, p)
	w.report(0, disks("1", "A", "B", "C", "D"), holding(0, "", "LVM group data"), holding(1, "", "LVM group data"), holding(2, "", "LVM group other"))
	w.wantEffects(0, "erased:sda broken:sdb wiped:sdd wiped:sdc wiped:nvme0n1")
	if w.dueWithin(10) || !w.View().CanInstall || !strings.Contains(w.View().Warnings[0].Message, "LVM group data with /dev/sda") {
		t.Errorf("the warnings are %+v", w.View().Warnings)
	}
	w.report(0, disks("1", "A", "B", "C", "D"))
	if !w.dueWithin(10) {
		t.Error("what the cluster's files wipe holds an automatic install back")
	}
	w.must(w.install())
	w.step()
	if w.report(0, disks("1", "A", "B", "C", "D")).Task.Install == nil {
		t.Errorf("no order went out: %s", w.Attempt.Halt)
	}
	w.report(0, disks("2", "A", "D", "C", "B"))
	if w.wantPhase(api.PhaseFailed); !strings.Contains(w.View().Message, "/dev/sdd (480 GB, serial B) will be wiped") {
		t.Error(w.View().Message)
	}
}

func TestStandingIn(t *testing.T) {
	p := fleet.Plan(2, 1)
	p.Hosts[1].Hints = plan.DiskHints{Model: "Data"}
	w := newWorld(t, p, 0, 7, 8)
	w.wantRefusal(w.patch(7, api.HostPatch{Replaces: new("master-0")}), ErrConflict, "These are: master-1, worker-0.")
	w.wantRefusal(w.patch(0, api.HostPatch{Replaces: new("master-1")}), ErrConflict, "is itself a listed host")

	// A plain Include is all that a released client can send.
	w.must(w.patch(7, api.HostPatch{Included: new(true)}))
	w.must(w.patch(8, api.HostPatch{Included: new(true)}))
	w.wantBlocker("The root device hints of master-1 (model: Data) apply to no host")

	w.must(w.patch(7, api.HostPatch{Replaces: new("worker-0")}))
	w.must(w.patch(8, api.HostPatch{Replaces: new(strings.ToUpper(fleet.MAC(1)))}))
	w.restart()
	for _, i := range []int{0, 7, 8} {
		w.report(i)
	}
	w.wantPhase(api.PhaseReady)
	w.wantRoles("mmw")
	if h := w.host(8); h.Hostname != "master-1" || h.Disk.Name != "sdb" || h.Replaces != "master-1" || len(w.View().Warnings) > 0 {
		t.Errorf("the stand-in is %+v, with the warnings %+v", h.HostSummary, w.View().Warnings)
	}

	// The listed host turns up after all. It gets its place back only when the operator says so.
	w.wait(time.Minute)
	if w.report(1); w.host(1).Included || w.host(8) == nil {
		t.Errorf("the rows are %+v", w.View().Hosts)
	}
	w.must(w.patch(8, api.HostPatch{Included: new(false)}))
	if w.report(1); !w.host(1).Included || w.host(1).Hostname != "master-1" {
		t.Errorf("the listed host is %+v", w.host(1).HostSummary)
	}

	// A host that was left out can be replaced too.
	w.must(w.patch(1, api.HostPatch{Included: new(false)}))
	w.must(w.patch(8, api.HostPatch{Replaces: new("master-1")}))
	if w.report(1); w.host(1).Included || w.host(8).Disk.Name != "sdb" {
		t.Errorf("the rows are %+v", w.View().Hosts)
	}
}

func TestMistypedRendezvousHostKeepsItsHints(t *testing.T) {
	p := fleet.Plan(1, 0)
	p.AutoInstall, p.Hosts[0].Interfaces[0].MAC, p.Hosts[0].Hints = true, fleet.MAC(9), plan.DiskHints{Model: "Data"}
	w := newWorld(t, p, 0)
	if w.wantBlocker("hints of master-0"); w.dueWithin(10) {
		t.Error("an automatic install is due")
	}
	w.must(w.patch(0, api.HostPatch{Replaces: new("master-0")}))
	w.wantEffects(0, "erased:sdb")
	w.must(w.patch(0, api.HostPatch{DiskID: new("/dev/sda")}))
	if h := w.host(0); h.Automatic.Name != "sdb" || !strings.Contains(h.Effects[0].Note, "does not match the root device hints (model: Data)") {
		t.Errorf("got %v and %+v", h.Automatic, h.Effects)
	}
}
