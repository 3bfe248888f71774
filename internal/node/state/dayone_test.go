package state

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/api"
	"agentgen/test/fleet"
	"agentgen/test/testenv"
)

// dayOneWorld is a single node with settings in its agentgen.yaml, under a back end that is ready whatever it has.
func dayOneWorld(t *testing.T, settings string) *world {
	files := fstest.MapFS{"agentgen.yaml": {Data: []byte("release: 4.20.0\n" + settings)}}
	for _, name := range []string{"install-config.yaml", "agent-config.yaml"} {
		data, err := fs.ReadFile(os.DirFS(testenv.Root(t, "manifests-examples", "single-node")), name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = &fstest.MapFile{Data: data}
	}
	c, findings := manifest.Load(t.Context(), files, "site", manifest.Flags{})
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	p, simulated := c.Plan(), fleet.Plan(1, 0)
	p.Hosts, p.RendezvousIP, p.Cluster.MachineNetworks = simulated.Hosts, simulated.RendezvousIP, simulated.Cluster.MachineNetworks
	w := newWorld(t, p)
	w.answer(authoritative)
	return w
}

func TestWhatDayOneAsksOfTheHardware(t *testing.T) {
	const tang = "roles: {all: {encryption: {tang: [{url: 'http://tang.example.com', thumbprint: PLjNyRdGw03zlRoGjQYMahSZGu9}]}}}"
	type change = func(*api.Report)
	asItIs := func(*api.Report) {}
	data := func(r *api.Report) *api.Disk { return &r.Inventory.Disks[2] }
	reports := func(id string, status api.CheckStatus) change {
		return func(r *api.Report) {
			r.Checks = append(r.Checks, api.Check{ID: id, Status: status, Advisory: true, Message: "Tang is as it is."})
		}
	}
	for _, tc := range []struct {
		// says starts with "?" for a warning.
		settings, says string
		wrong, right   change
	}{
		{"roles: {all: {encryption: tpm}}", "has version 1.2",
			func(r *api.Report) { r.Inventory.TPMVersion = "1.2" }, func(r *api.Report) { r.Inventory.TPMVersion = "2.0" }},
		{tang, "Tang is", reports("tang-master", api.Failure), reports("tang-worker", api.Failure)},
		{"operators: [virtualization]", "virtual machines", asItIs, func(r *api.Report) { r.Inventory.CPU.Flags = []string{"svm"} }},
		{"operators: [sriov]", "?SR-IOV", asItIs, func(r *api.Report) { r.Inventory.Interfaces[1].MaxVFs = 8 }},
		{"operators: [lvm]", "?needs 9 CPUs", func(r *api.Report) { r.Inventory.CPU.Count = 8 }, asItIs},
		{"operators: [lvm]", "needs an empty disk", func(r *api.Report) { data(r).FileSystem = "xfs" }, asItIs},
		{"operators: [lvm]\nroles: {all: {containerStorage: {disk: /dev/sdb}}}", "needs an empty disk", asItIs, disks("first", "A", "B", "C")},
		{"operators: [{name: lvm, disks: [/dev/sdb]}]", "to be empty", func(r *api.Report) { data(r).Bootable = true }, asItIs},
		{"operators: [{name: lvm, disks: [/dev/disk/by-path/two]}]\nroles: {all: {containerStorage: {disk: /dev/sdb}}}", "another use",
			func(r *api.Report) { data(r).ByPath = "/dev/disk/by-path/two" },
			func(r *api.Report) {
				disks("first", "A", "B", "C")(r)
				r.Inventory.Disks[len(r.Inventory.Disks)-1].ByPath = "/dev/disk/by-path/two"
			}},
		{"roles: {master: {containerStorage: {disk: /dev/disk/by-path/two}}}", "no such disk", asItIs, func(r *api.Report) { data(r).ByPath = "/dev/disk/by-path/two" }},
		{"roles: {master: {containerStorage: {disk: /dev/sda}}}", "is the installation disk", func(r *api.Report) { data(r).SizeBytes = 20 * api.GB }, asItIs},
		{"roles: {all: {containerStorage: {rootGB: 120}}}", "leaves 10 GB", func(r *api.Report) { r.Inventory.Disks[1].SizeBytes = 130 * api.GB }, asItIs},
	} {
		t.Run(tc.says, func(t *testing.T) {
			w := dayOneWorld(t, tc.settings)
			w.report(0, tc.wrong)
			if says, warns := strings.CutPrefix(tc.says, "?"); !warns {
				w.wantBlocker(says)
			} else if v := w.View(); !v.CanInstall || !slices.ContainsFunc(v.Warnings, func(b api.Blocker) bool { return strings.Contains(b.Message, says) }) {
				t.Errorf("blockers %+v, warnings %+v", v.Blockers, v.Warnings)
			}
			w.report(0, tc.right)
			if v := w.View(); !v.CanInstall || len(v.Warnings) > 0 {
				t.Errorf("a false alarm: blockers %+v, warnings %+v", v.Blockers, v.Warnings)
			}
		})
	}
}

func TestTheReviewShowsTheDisksThatStorageTakes(t *testing.T) {
	w := dayOneWorld(t, "operators: [lvm]\nroles: {all: {containerStorage: {disk: /dev/sdb}}}")
	used := func(r *api.Report) { r.Inventory.Disks[len(r.Inventory.Disks)-1].Bootable = true }
	w.report(0, disks("1", "A", "B", "C", "D"), used)
	w.wantEffects(0, "erased:sda wiped:sdb taken:sdc")
	w.must(w.install())
	w.report(0, disks("1", "A", "B", "C", "D"))
	if w.wantPhase(api.PhaseFailed); !strings.Contains(w.View().Message, "serial D) will be taken") {
		t.Error(w.View().Message)
	}
}
