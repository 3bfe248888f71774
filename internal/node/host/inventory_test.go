package host_test

import (
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
)

func TestInventory(t *testing.T) {
	h := fakehost.New(t)
	h.Write("/sys/firmware/efi/systab", "")
	h.Write("/sys/class/dmi/id/sys_vendor", "Example Inc.\n")
	h.Write("/sys/class/dmi/id/product_name", "Rack 1\n")
	h.Write("/sys/class/dmi/id/product_serial", "S123\n")
	h.Write("/run/udev/data/+dmi:id", "E:MEMORY_DEVICE_0_SIZE=34359738368\nE:MEMORY_DEVICE_0_VOLATILE_SIZE=34359738368\nE:MEMORY_DEVICE_1_SIZE=1073741824\n")
	h.AddLink(host.Link{Name: "ens3", Kind: host.KindPhysical, MAC: macB, PermanentMAC: macA, Bonded: true, MTU: 9000, Carrier: true})
	h.Write("/sys/class/net/ens3/speed", "25000\n")
	h.Write("/sys/class/net/ens3/device/sriov_totalvfs", "64\n")
	h.Write("/sys/class/tpm/tpm0/tpm_version_major", "2\n")
	h.Write("/proc/cpuinfo", strings.Repeat("processor\t: 0\nmodel name\t: Test CPU\nflags\t\t: fpu vmx sse\nvmx flags\t: ept\n\n", 8))
	bond := h.AddLink(host.Link{Name: "bond0", Kind: "bond", MAC: macB, Addresses: []netip.Prefix{
		netip.MustParsePrefix("192.0.2.5/24"), netip.MustParsePrefix("2001:db8::5/64"),
	}})
	h.Write("/sys/class/net/bond0/speed", "-1\n")
	h.AddLink(host.Link{Name: "podman0", Kind: "bridge"})
	h.AddRoute(bond, "0.0.0.0/0", "192.0.2.1")
	h.AddDisk("sda", 480, "S:disk/by-id/scsi-35000", "S:disk/by-id/wwn-0x5000", "S:disk/by-path/pci-0000:01:00.0-scsi-0:2:0:0",
		"S:disk/by-path/pci-0000:01:00.0-scsi-0", "E:ID_PATH=pci-0000:01:00.0-scsi-0:2:0:0",
		`E:ID_MODEL_ENC=Fast\x20Disk\x20\x20`, "E:ID_SERIAL_SHORT=D1", "E:ID_WWN=0x5000", "E:ID_PART_TABLE_TYPE=gpt")
	h.Write("/sys/block/sda/queue/rotational", "1\n")
	h.Write("/sys/devices/0:2:0:0/vendor", "ACME    \n")
	if err := os.Symlink("../../devices/0:2:0:0", h.Path("/sys/block/sda/device")); err != nil {
		t.Fatal(err)
	}

	got, err := h.Inventory()
	want := api.Inventory{
		Hostname:     "localhost",
		CPU:          api.CPU{Count: 8, ModelName: "Test CPU", Flags: []string{"vmx"}},
		TPMVersion:   "2.0",
		Memory:       api.Memory{PhysicalBytes: 33 << 30, UsableBytes: 32 << 30},
		Boot:         api.Boot{CurrentBootMode: "uefi"},
		SystemVendor: api.SystemVendor{Manufacturer: "Example Inc.", ProductName: "Rack 1", SerialNumber: "S123"},
		Interfaces: []api.Interface{
			{Name: "ens3", Type: "physical", MACAddress: macA, MTU: 9000, SpeedMbps: 25000, MaxVFs: 64, HasCarrier: true},
			{Name: "bond0", Type: "bond", MACAddress: macB, IPv4Addresses: []string{"192.0.2.5/24"}, IPv6Addresses: []string{"2001:db8::5/64"}},
		},
		Disks: []api.Disk{{
			ID: "/dev/disk/by-id/wwn-0x5000", Name: "sda", Path: "/dev/sda", ByID: "/dev/disk/by-id/wwn-0x5000",
			ByPath: "/dev/disk/by-path/pci-0000:01:00.0-scsi-0:2:0:0", HCTL: "0:2:0:0", Serial: "D1", WWN: "0x5000",
			Model: "Fast Disk", Vendor: "ACME", DriveType: "HDD", SizeBytes: 480e9, Bootable: true, Eligibility: api.Eligibility{Eligible: true},
		}},
		Routes: []api.Route{{Interface: "bond0", Destination: "0.0.0.0/0", Gateway: "192.0.2.1", Family: 2}},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(api.CPU{}, "Architecture")); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestDiskEligibilityAndIDs(t *testing.T) {
	h := fakehost.New(t)
	h.Write("/proc/cmdline", "quiet coreos.liveiso=rhcos-9\n")
	h.AddDisk("sda", 16, "E:ID_FS_TYPE=iso9660", "E:ID_FS_LABEL=rhcos-9")
	h.AddDisk("sdb", 200, "E:ID_FS_TYPE=iso9660", "E:ID_FS_LABEL=an-old-iso")
	h.AddDisk("sdc", 200)
	h.Write("/sys/block/sdc/removable", "1\n")
	h.AddDisk("sdd", 200)
	h.Write("/sys/block/sdd/ro", "1\n")
	h.AddDisk("sde", 200, "S:disk/by-id/wwn-0x1", "S:disk/by-path/pci-1")
	h.AddDisk("sdf", 200, "S:disk/by-id/wwn-0x1", "S:disk/by-path/pci-2")
	h.AddDisk("sr0", 1)
	for _, name := range []string{"loop0", "zram0", "dm-1", "mmcblk0boot0"} {
		h.AddDisk(name, 200)
	}
	h.AddDisk("sdg", 0)
	h.Write("/sys/block/sdh/size", "1000000\n") // udev has not seen it yet.

	got := map[string]string{}
	for _, disk := range h.Disks() {
		got[disk.ID] = strings.Join(disk.Eligibility.Reasons, " ")
		if disk.Eligibility.Eligible != (got[disk.ID] == "") {
			t.Errorf("%s: %+v", disk.ID, disk.Eligibility)
		}
	}
	want := map[string]string{
		"/dev/sda": "It is the installation media.", "/dev/sdb": "", "/dev/sdc": "It is removable.", "/dev/sdd": "It is read-only.",
		"/dev/disk/by-path/pci-1": "", "/dev/disk/by-path/pci-2": "", "/dev/sr0": "It is an optical drive.",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestID(t *testing.T) {
	id := func(h *fakehost.Host) string {
		t.Helper()
		id, err := h.ID(&plan.Plan{})
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	withBMC := func(mac string) *fakehost.Host {
		h := fakehost.New(t)
		h.AddNIC("usb0", "02:00:00:00:00:01")
		h.Write("/run/udev/data/n2", "E:ID_BUS=usb\n")
		h.AddNIC("ens3", mac)
		return h
	}
	one, two := withBMC(macB), withBMC(macC)
	first := id(one)
	if first == id(two) {
		t.Error("two servers whose BMCs have the same MAC have the same ID")
	}
	if one.Reboot(); id(one) != first {
		t.Error("the ID changed with a reboot")
	}
	if one.AddNIC("ens2", macA); id(one) != first {
		t.Error("the ID changed with a late NIC")
	}
	if _, err := fakehost.New(t).ID(&plan.Plan{}); err == nil {
		t.Error("a host without a NIC has an ID")
	}
}

func TestInstalledOn(t *testing.T) {
	h, p := fakehost.New(t), &plan.Plan{Auth: plan.Auth{ClusterID: "c1"}}
	h.AddDisk("sda", 200)
	h.AddBootPartition("sda", "rw agentgen.installed=c10")
	h.AddDisk("sdb", 200)
	expect := func(want string, mounts int) {
		t.Helper()
		if got, err := h.InstalledOn(p, h.Disks()); got != want || err != nil || len(h.Calls("mount")) != mounts {
			t.Fatalf("got %q, %v after %v", got, err, h.Calls("mount"))
		}
	}
	expect("", 1)
	h.AddBootPartition("sdb", "rw "+host.InstallMark(p)+" quiet")
	expect("", 1) // The installer may still be at work on it.
	h.Reboot()
	expect("/dev/sdb", 3)
	expect("/dev/sdb", 3)
}

func TestInstalledOnMultipath(t *testing.T) {
	h, p := fakehost.New(t), &plan.Plan{}
	h.AddDisk("sda", 200, "E:DM_MULTIPATH_DEVICE_PATH=1")
	for _, step := range []struct {
		want string
		next func()
	}{
		{"", func() {
			h.AddDisk("dm-0", 200, "E:ID_PART_TABLE_TYPE=gpt")
			h.Write("/sys/block/sda/holders/dm-0", "")
		}},
		{"", func() {
			h.AddDisk("dm-3", 1, "E:ID_FS_LABEL=boot")
			h.Write("/sys/block/dm-0/holders/dm-3", "")
			h.Write("/dev/dm-3/loader/entries/ostree-1.conf", "options "+host.InstallMark(p))
		}},
		{"/dev/sda", func() {}},
	} {
		if got, err := h.InstalledOn(p, h.Disks()); got != step.want || err != nil {
			t.Fatalf("got %q, %v, want %q", got, err, step.want)
		}
		step.next()
	}
}
