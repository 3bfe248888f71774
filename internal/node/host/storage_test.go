package host_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/test/fakehost"
)

func wantDisks(t *testing.T, h *fakehost.Host, want ...string) {
	t.Helper()
	var got []string
	for _, d := range h.Disks() {
		words := fmt.Sprintln(d.Name, d.DriveType, d.ISCSI.HostIPAddress, strings.Join(d.Members, "+"), strings.Join(d.Eligibility.Reasons, " "), d.Caution)
		got = append(got, strings.Join(strings.Fields(words), " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestVROCVolumeIsADisk(t *testing.T) {
	h := fakehost.New(t)
	h.AddVROC("nvme0n1", "nvme1n1")
	h.AddDisk("md0", 200)
	h.Write("/sys/block/md0/md/metadata_version", "1.2\n")
	const member = " SSD It is part of an Intel VROC set, which installing to it breaks up."
	wantDisks(t, h, "md126 RAID /dev/nvme0n1+/dev/nvme1n1", "nvme0n1"+member, "nvme1n1"+member)
	if d := h.Disks()[0]; d.Serial != "1f:2e:3d:4c" || d.ID != "/dev/disk/by-id/md-uuid-1f:2e:3d:4c" {
		t.Errorf("the volume would not be known after a reboot: %+v", d)
	}
	if err := os.Remove(h.Path("/sys/block/md126/slaves/nvme1n1")); err != nil {
		t.Fatal(err)
	}
	wantDisks(t, h, "md126 RAID /dev/nvme0n1 The volume lacks one of its disks.", "nvme0n1"+member, "nvme1n1"+member)

	// udev first records a volume before mdadm can say which it is.
	h.Write("/run/udev/data/b"+strings.TrimSpace(h.Read("/sys/block/md126/dev")), "")
	wantDisks(t, h, "nvme0n1"+member, "nvme1n1"+member)
}

func TestISCSIDiskMustBeTheFirmwares(t *testing.T) {
	const boot, data = "iqn.2026-01.com.example:boot", "iqn.2026-01.com.example:data"
	h := fakehost.New(t)
	h.BootFromISCSI(boot, "198.51.100.5")
	h.AddLUN("sda", boot, "198.51.100.5", "198.51.100.20", 1)
	h.AddLUN("sdb", boot, "198.51.100.5", "198.51.100.20", 2)
	h.AddLUN("sdc", data, "198.51.100.5", "198.51.100.20", 1)
	h.AddLUN("sdd", boot, "203.0.113.5", "203.0.113.20", 1)
	h.Write("/sys/block/sdd/device/state", "transport-offline\n")
	wantDisks(t, h,
		"sda iSCSI 198.51.100.20",
		"sdb iSCSI 198.51.100.20 The firmware boots from another LUN of its target.",
		"sdc iSCSI 198.51.100.20 The firmware is not set to boot from its iSCSI target.",
		"sdd iSCSI 203.0.113.20 Its iSCSI session is down.")
}
