package openshift

import (
	"slices"
	"strings"
	"testing"

	"agentgen/internal/shared/api"
)

// Up to 4.21 the engine forgets the inventory of a host that registers again during preparation. Later ones keep it.
func TestRebootInPreparationWithTheDisksSwapped(t *testing.T) {
	forVersions(t, []string{"4.21.0", "5.1.0"}, rebootWithTheDisksSwapped)
}

func rebootWithTheDisksSwapped(t *testing.T, version string) {
	s := newSite(t, compactPlan(), version)
	n := s.nodes[1]
	n.Inventory.Disks[0].SizeBytes = n.Disk.SizeBytes
	s.boot(s.nodes...)
	s.reach(api.PhaseReady)
	s.nodes[0].silent.Store(true)
	s.clickInstall()
	s.until("the preparation", func() bool { return s.status.Hosts[n.ID].Status == "preparing-successful" })

	n.stopWorker()
	n.machine.Kill("")
	disks := slices.Clone(n.Inventory.Disks)
	disks[0].Name, disks[0].Path, disks[1].Name, disks[1].Path = disks[1].Name, disks[1].Path, disks[0].Name, disks[0].Path
	n.BootID, n.stateDir, n.Inventory.Disks, n.Disk = "second", t.TempDir(), disks, &disks[1]
	s.restartService()
	s.boot(n)
	s.until("the preparation's end", func() bool { return s.countEvents("master-1 has booted again") > 0 })
	s.nodes[0].silent.Store(false)
	if order := s.finish()[1]; order.BootDevice != chosenDisk || len(order.Format) > 0 {
		t.Errorf("the order is %+v", order)
	}
	if removed := s.engine.sent("DELETE /infra-envs/ID/hosts/ID"); len(removed) != 1 {
		t.Errorf("the inventory of the first boot was removed %d times", len(removed))
	}
}

func TestEngineClearsOnlyWhatItIsAskedTo(t *testing.T) {
	s := bootedSite(t, compactPlan())
	n := s.nodes[1]
	n.Effects = []api.Effect{{Fate: api.Cleared, Disk: n.Inventory.Disks[2]}}
	s.awaitCheck(checkSettings, "it does not clear the disk /dev/sdc")
	n.Effects = []api.Effect{{Fate: api.Cleared, Disk: n.Inventory.Disks[0]}}
	for i, order := range s.install() {
		if slices.Contains(order.Format, otherDisk) != (i == 1) {
			t.Errorf("host %d got %+v", i, order)
		}
	}
}

func TestEngineDiskMustBeOurs(t *testing.T) {
	disk := func(path, wwn, serial string) api.Disk {
		return api.Disk{ID: "link", ByID: "link", Path: path, WWN: wwn, Serial: serial}
	}
	ours := disk("/dev/sda", "0x1", "A")
	for name, tc := range map[string]struct {
		theirs []api.Disk
		want   string
	}{
		"a serial read another way": {[]api.Disk{disk("/dev/sda", "0x1", "5000a")}, ""},
		"two paths":                 {[]api.Disk{ours, disk("/dev/sdb", "0x1", "A")}, ""},
		"another WWN":               {[]api.Disk{disk("/dev/sda", "0x2", "")}, "its agent takes /dev/sda"},
		"the serial elsewhere":      {[]api.Disk{disk("/dev/sda", "", "B"), disk("/dev/sdb", "", "A")}, "its agent takes /dev/sda"},
		"a shared WWN":              {[]api.Disk{ours, disk("/dev/sdb", "0x1", "B")}, "a WWN that another disk has too"},
	} {
		if _, err := engineDisk(ours, tc.theirs); (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// The engine of 4.18 takes a VROC volume, but does not tell the new system to assemble it.
func TestVROCVolumeGetsItsKernelArguments(t *testing.T) {
	s := newSite(t, compactPlan(), "4.18.0")
	s.nodes[1].Inventory.Disks[1].DriveType = api.DriveRAID
	s.boot(s.nodes...)
	for i, order := range s.install() {
		if strings.Contains(order.InstallerArgs, `"rd.md=1","--append-karg","rd.auto=1"`) != (i == 1) {
			t.Errorf("host %d got %s", i, order.InstallerArgs)
		}
	}
}
