package state

import (
	"strings"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
	"agentgen/test/fleet"
)

// readFrom gives a report the disks that the agent finds on a machine, whose default route leaves by eno1.
func readFrom(h *fakehost.Host) func(*api.Report) {
	return func(r *api.Report) {
		r.Inventory.Disks, r.Inventory.Routes = h.Disks(), []api.Route{{Interface: "eno1", Destination: "0.0.0.0"}}
	}
}

func TestVROCVolumeStandsForItsMembers(t *testing.T) {
	h := fakehost.New(t)
	h.AddVROC("sda", "sdb")
	w := newWorld(t, fleet.Plan(1, 0))
	w.report(0, readFrom(h))
	w.wantEffects(0, "erased:md126")
	if note := w.host(0).Effects[0].Note; !strings.Contains(note, "/dev/sda, /dev/sdb") {
		t.Errorf("the review says %q", note)
	}
	w.must(w.patch(0, api.HostPatch{DiskID: new("/dev/sda")}))
	w.wantEffects(0, "erased:sda broken:md126 broken:sdb")

	h.AddPartition("md126", 3, "E:ID_FS_LABEL=boot")
	w = newWorld(t, fleet.Plan(1, 0))
	w.report(0, readFrom(h))
	w.wantEffects(0, "erased:md126")
}

func TestDisksThatAreNeverTheDefault(t *testing.T) {
	const target, portal = "iqn.2026-01.com.example:boot", "198.51.100.5"
	vroc := func(h *fakehost.Host) { h.AddVROC("sda", "sdb") }
	iscsi := func(own string, lun int) func(*fakehost.Host) {
		return func(h *fakehost.Host) {
			h.BootFromISCSI(target, portal)
			h.AddLUN("sda", target, portal, own, lun)
		}
	}
	apart, shared := iscsi("198.51.100.20", 1), iscsi(fleet.Address(0).String(), 1)
	for name, tc := range map[string]struct {
		// release is empty for the os mode.
		release string
		machine func(*fakehost.Host)
		listed  plan.Host
		want    string
	}{
		"VROC":                        {"4.18.0", vroc, plan.Host{}, "disk is /dev/md126"},
		"VROC too early":              {"4.17.0", vroc, plan.Host{}, "OpenShift 4.17 does not install to a VROC volume"},
		"a member, by its size":       {"", vroc, plan.Host{Hints: plan.DiskHints{MinSizeGigabytes: 470}}, "part of an Intel VROC set"},
		"a member, by its serial":     {"", vroc, plan.Host{Hints: plan.DiskHints{SerialNumber: "S-sdb"}}, "disk is /dev/sdb"},
		"iSCSI":                       {"4.21.0", apart, plan.Host{}, "disk is /dev/sda"},
		"iSCSI too early":             {"4.15.0", apart, plan.Host{}, "OpenShift 4.15 does not install to iSCSI"},
		"another LUN":                 {"", iscsi("198.51.100.20", 2), plan.Host{}, "boots from another LUN"},
		"one NIC":                     {"4.17.0", shared, plan.Host{}, "the NIC of the default route"},
		"one NIC, early":              {"4.16.0", shared, plan.Host{}, "disk is /dev/sda"},
		"one static NIC, the os mode": {"", shared, plan.Host{NetworkYAML: "x"}, "disk is /dev/sda"},
		"static":                      {"4.21.0", apart, plan.Host{NetworkYAML: "x"}, "does not carry networkConfig"},
		"static, and named":           {"4.21.0", apart, plan.Host{NetworkYAML: "x", Hints: plan.DiskHints{DeviceName: "/dev/sda"}}, "disk is /dev/sda"},
	} {
		p, h := fleet.Plan(1, 0), fakehost.New(t)
		p.Hosts[0].Hints, p.Hosts[0].NetworkYAML = tc.listed.Hints, tc.listed.NetworkYAML
		if tc.release != "" {
			p.Mode, p.Release.Version = plan.ModeOpenShift, tc.release
		}
		tc.machine(h)
		w := newWorld(t, p)
		w.report(0, readFrom(h))
		got := w.arrange().byID[fleet.ID(0)]
		if !strings.Contains(got.diskCheck.Message, tc.want) || (got.disk != nil) != strings.HasPrefix(tc.want, "disk is") {
			t.Errorf("%s: chose %v: %s", name, got.disk, got.diskCheck.Message)
		}
	}
}
