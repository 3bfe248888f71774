//go:build lab

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

// The probe is tried under emulation, which works everywhere.
func TestLabProbeGuestRuns(t *testing.T) {
	qemu, kernel := testenv.Program(t, "qemu-system-x86_64"), filepath.Join(t.TempDir(), "kernel")
	iso, err := exec.Command(testenv.Root(t, "hack/standin/build.sh")).Output()
	if err != nil {
		t.Fatal(err)
	}
	if err := extractKernel(strings.TrimSpace(string(iso)), kernel); err != nil {
		t.Fatal(err)
	}
	if err := platforms[0].probe(qemu, TCG, kernel, 10*time.Minute); err != nil {
		t.Error(err)
	}
}

// QEMU must take every kind of board, firmware and disk, the newer processor, and a path with a comma. The guests have
// nothing to boot.
func TestLabStartsAndCleansUp(t *testing.T) {
	for _, p := range platforms {
		for name, secureBoot := range map[string]bool{"UEFI": false, "Secure Boot": true} {
			t.Run(p.arch+" "+name, func(t *testing.T) { startAndCleanUp(t, p, secureBoot) })
		}
	}
}

func startAndCleanUp(t *testing.T, p platform, secureBoot bool) {
	testenv.Program(t, "qemu-system-"+p.arch)
	_, cfg := load(t, testenv.Root(t, "testdata/cases/ok-ha-bond-vlan"))
	cfg.Dir, cfg.Accel, cfg.Machines = filepath.Join(t.TempDir(), "a,b c"), TCG, cfg.Machines[:1]
	cfg.Machines[0].Disks = append(cfg.Machines[0].Disks, Disk{Bus: NVMe}, Disk{Bus: SCSI, WWN: "0xf000c500a1b2c3d4", Vendor: "ATA"}, Disk{Serial: "a,b"})
	cfg.Architecture = p.arch
	medium := isotest.File(t, isotest.Options{Arch: p.arch, Label: "rhcos-10.2.20260922-0"})
	cfg.Equip(Hardware{CPUs: 1, MemoryMiB: 256, DiskGB: 1, UEFI: !secureBoot, SecureBoot: secureBoot, Medium: medium})
	l, err := Start(cfg)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Start(cfg); err == nil || !strings.Contains(err.Error(), "another lab is running") {
		t.Errorf("a second lab in the directory: %v", err)
	}
	g := l.Guests[0]
	if err := g.PowerOn(); err != nil || !g.IsOn() || g.cpu != p.newerCPU {
		t.Errorf("not on with the newer processor, but %q: %v", g.cpu, err)
	}
	if err := l.Close(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(g.DiskFiles[0]); err == nil || g.IsOn() || g.PowerOn() == nil {
		t.Error("the guest outlives the lab")
	}
}
