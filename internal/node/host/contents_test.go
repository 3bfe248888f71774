package host_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/test/fakehost"
)

func TestWhatDisksHold(t *testing.T) {
	h := fakehost.New(t)
	h.Program = func(string, ...string) ([]byte, error) { return []byte("  pv-1:data\n  pv-2:data\n  pv-3:\n"), nil }
	const lvm, raid = "E:ID_FS_TYPE=LVM2_member", "E:ID_FS_TYPE=linux_raid_member\nE:ID_FS_USAGE=raid\nE:ID_FS_LABEL=boot\nE:ID_FS_UUID=77e1"
	for name, partition := range map[string]string{
		"sda": "E:ID_FS_LABEL=boot", "sdb": "E:ID_PART_ENTRY_TYPE=c12a7328-f81f-11d2-ba4b-00a0c93ec93b",
		"sdc": "E:ID_PART_ENTRY_SCHEME=dos\nE:ID_PART_ENTRY_FLAGS=0x80", "sdd": "E:ID_PART_ENTRY_SCHEME=dos\nE:ID_FS_LABEL=data",
		"sde": lvm + "\nE:ID_FS_UUID=pv-1", "sdf": raid, "sdg": lvm + "\nE:ID_FS_UUID=pv-3",
	} {
		h.AddDisk(name, 200, "E:ID_PART_TABLE_TYPE=gpt")
		h.AddPartition(name, 1, partition)
	}
	h.AddDisk("md127", 200, lvm, "E:ID_FS_UUID=pv-2")
	h.Write("/sys/block/sdf/sdf1/holders/md127", "")
	h.AddDisk("sdh", 200, "E:DM_MULTIPATH_DEVICE_PATH=1")
	h.AddDisk("dm-0", 200)
	h.AddDisk("dm-3", 1, "E:ID_FS_LABEL=boot")
	h.Write("/sys/block/sdh/holders/dm-0", "")
	h.Write("/sys/block/dm-0/holders/dm-3", "")
	read := func() map[string]string {
		got := map[string]string{}
		for _, d := range h.Disks() {
			got[d.Name] = fmt.Sprint(d.System, strings.Join(d.Groups, ", "), d.Holders)
		}
		return got
	}
	want := map[string]string{
		"sda": "coreos", "sdb": "boot-loader", "sdc": "boot-loader", "sdd": "", "sde": "LVM group data",
		"sdf": "LVM group data, RAID array 77e1", "sdg": "", "sdh": "coreosdm-0",
	}
	read()
	if diff := cmp.Diff(want, read()); diff != "" || len(h.Calls("pvs")) != 1 {
		t.Error(diff, h.Calls(""))
	}

	h.Reboot()
	h.Program = func(string, ...string) ([]byte, error) { return nil, errors.New("no such program") }
	if got := read(); got["sde"] != "LVM group of unknown name" || got["sdg"] != got["sde"] {
		t.Errorf("without LVM, the disks hold %q", got)
	}
}
