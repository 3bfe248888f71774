//go:build lab

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentgen/test/testenv"
)

// The probe is tried under emulation, which works everywhere.
func TestLabProbeGuestRuns(t *testing.T) {
	qemu, kernel := testenv.Program(t, qemuProgram), filepath.Join(t.TempDir(), "kernel")
	iso, err := exec.Command(testenv.Root(t, "hack/standin/build.sh")).Output()
	if err != nil {
		t.Fatal(err)
	}
	if err := extractKernel(strings.TrimSpace(string(iso)), kernel); err != nil {
		t.Fatal(err)
	}
	if err := probe(qemu, TCG, kernel, 10*time.Minute); err != nil {
		t.Error(err)
	}
}

// QEMU must take every kind of disk, and a path with a comma. The guests have nothing to boot.
func TestLabStartsAndCleansUp(t *testing.T) {
	testenv.Program(t, qemuProgram)
	_, cfg := load(t, testenv.Root(t, "testdata/cases/ok-ha-bond-vlan"))
	cfg.Dir, cfg.Accel, cfg.Machines = filepath.Join(t.TempDir(), "a,b c"), TCG, cfg.Machines[:1]
	cfg.Machines[0].Disks = append(cfg.Machines[0].Disks, Disk{Bus: NVMe}, Disk{Bus: SCSI, WWN: "0xf000c500a1b2c3d4", Vendor: "ATA"}, Disk{Serial: "a,b"})
	cfg.Equip(Hardware{CPUs: 1, MemoryMiB: 256, DiskGB: 1, UEFI: true})
	l, err := Start(cfg)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Start(cfg); err == nil || !strings.Contains(err.Error(), "another lab is running") {
		t.Errorf("a second lab in the directory: %v", err)
	}
	g := l.Guests[0]
	if err := g.PowerOn(); err != nil || !g.IsOn() {
		t.Errorf("not on: %v", err)
	}
	if err := l.Close(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(g.DiskFiles[0]); err == nil || g.IsOn() || g.PowerOn() == nil {
		t.Error("the guest outlives the lab")
	}
}
