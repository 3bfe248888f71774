//go:build linux

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/isotest"
)

const wipingConfigs = `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 98-containers
  labels: {machineconfiguration.openshift.io/role: master}
spec:
  config:
    ignition: {version: 3.2.0}
    storage:
      disks:
      - {device: /dev/vdc, wipeTable: true, partitions: [{label: containers}]}
      - {device: /dev/vdd, partitions: [{label: added}]}
      filesystems:
      - {device: /dev/disk/by-partlabel/containers, format: xfs, wipeFilesystem: true}
      - {device: /dev/disk/by-label/root, format: xfs, wipeFilesystem: true}
---
apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: 98-array
  labels: {machineconfiguration.openshift.io/role: worker}
spec:
  config:
    ignition: {version: 3.2.0}
    storage:
      raid: [{name: data, level: raid1, devices: [/dev/sde, /dev/sdf]}]
      luks: [{name: vault, device: /dev/sdg, wipeVolume: true}]
      filesystems: [{device: /dev/md/data, format: xfs, wipeFilesystem: true}, {device: /dev/sdh1, format: xfs, wipeFilesystem: true}]
`

func TestTheTerminalsReviewTellsAll(t *testing.T) {
	dir := copyCase(t, "ok-compact")
	if files, _ := carried(t, createImage(t, dir, isotest.File(t, isotest.Options{}))); bytes.Contains(files[plan.Path], []byte(`"wipes"`)) {
		t.Error("a plan that wipes nothing has the field")
	}
	check(t, os.MkdirAll(filepath.Join(dir, "openshift"), 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "openshift", "disks.yaml"), []byte(wipingConfigs), 0o600))
	r := rehearseIn(t, dir, "127.0.0.1:0")
	var wiped []string
	for _, wipe := range r.plan.Wipes {
		wiped = append(wiped, string(wipe.Role)+wipe.Device)
	}
	if want := []string{"master/dev/vdc", "worker/dev/sde", "worker/dev/sdf", "worker/dev/sdg", "worker/dev/sdh1"}; !slices.Equal(wiped, want) {
		t.Errorf("the plan wipes %q", wiped)
	}

	eventually(t, dir, []string{"plan", release}, 0, "The MachineConfig 98-containers erases /dev/vdc on each master")

	const mistyped = "52:54:00:18:22:31"
	r.boot(t, 0, "", func(report *api.Report) { report.Inventory.Disks[1].System = api.CoreOS })
	r.boot(t, 1, "", func(report *api.Report) {
		report.Inventory.Disks[0].Groups, report.Inventory.Disks[1].Groups = []string{"LVM group data"}, []string{"LVM group data"}
	})
	r.boot(t, 2, "", func(report *api.Report) {
		report.Inventory.Hostname, report.Inventory.Interfaces[0].MACAddress, report.Inventory.Disks[1].DriveType = "stranger", mistyped, "HDD"
	})
	install := func(args ...string) []string { return append([]string{"install", "--address", r.address}, args...) }
	eventually(t, dir, []string{"status", "--address", r.address}, 0, "stranger", "node1: /dev/vdb is in the way.*--clear", "node2 +master +\\S+ +known")
	eventually(t, dir, install("--yes", "--include", "stranger=node2"), 1, "not a listed host that is missing.*node3")
	eventually(t, dir, install("--dry-run", "--include", "stranger=node3", "--role", "stranger=master", "--clear", "node1=/dev/vdb"), 0,
		`node3 +master .*/dev/vda`, "node3: The host with the MAC "+mistyped+" stands in for node3",
		`node1: /dev/vdb .* will be cleared.* earlier CoreOS`, `node2: /dev/vdb .* loses data.* LVM group data with /dev/vda`,
		`node1: /dev/vdc will be wiped at the first boot. The MachineConfig 98-containers`)
	eventually(t, dir, install("--yes"), 0, "has started")
	r.steer(t, api.PhaseFailed, "")
	eventually(t, dir, install("--dry-run", "--hostname", "node2=second"), 0, "Changed since the last attempt:\n- second: It was named node2.")
}

func TestThePlanTellsWhatAnIgnitionConfigWipes(t *testing.T) {
	dir := copyCase(t, "ok-compact")
	const config = `{"ignition": {"version": "3.3.0"}, "storage": {"disks": [{"device": "/dev/vdb", "wipeTable": true}]}}`
	check(t, os.WriteFile(filepath.Join(dir, "master.ign"), []byte(config), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "agentgen.yaml"), []byte("ignition: {master: master.ign}\n"), 0o600))
	if r := agentgen(t, dir, "plan", "--install-mode=os"); !r.has(0, "Your Ignition config erases /dev/vdb on each master") {
		t.Error(r)
	}
}
