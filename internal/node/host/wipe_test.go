package host_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/test/fakehost"
)

// usedServer has a volume group on sda and sdb, another on an array of sdc and sdd, and a VROC set.
func usedServer(t *testing.T) *fakehost.Host {
	h := fakehost.New(t)
	for _, name := range []string{"sda", "sdb", "sdc", "sdd"} {
		h.AddDisk(name, 200)
		h.AddPartition(name, 1)
	}
	h.AddPartition("sda", 2)
	h.Stack("dm-0", 300, []string{"sda/sda1", "sdb/sdb1"})
	h.Stack("dm-1", 10, []string{"sdb/sdb1"})
	h.Stack("md0", 200, []string{"sdc/sdc1", "sdd/sdd1"})
	h.Stack("dm-2", 100, []string{"md0"})
	h.AddVROC("sde", "sdf")
	h.Write("/proc/swaps", "Filename Type Size Used Priority\n/dev/sda2 partition 1 0 -2\n")
	return h
}

func TestWipeStopsOnlyWhatLiesOnItsDisks(t *testing.T) {
	const wipe = "wipefs --all --force "
	for disks, want := range map[string][]string{
		"sda":     {"dmsetup remove --retry map-dm-0", "swapoff /dev/sda2", wipe + "/dev/sda2 /dev/sda1 /dev/sda"},
		"sdc":     {"dmsetup remove --retry map-dm-2", "mdadm --stop /dev/md0", wipe + "/dev/sdc1 /dev/sdc"},
		"sdc sdd": {"dmsetup remove --retry map-dm-2", "mdadm --stop /dev/md0", wipe + "/dev/sdc1 /dev/sdc /dev/sdd1 /dev/sdd"},
		"sde":     {"mdadm --stop /dev/md126", "mdadm --stop /dev/md127", wipe + "/dev/sde"},
		"md126":   {wipe + "/dev/md126"},
	} {
		h := usedServer(t)
		err := h.Wipe(t.Context(), strings.Fields(disks))
		if diff := cmp.Diff(append(want, "udevadm settle"), h.Calls("")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", disks, err, diff)
		}
	}
}

func TestWipeErasesNothingThatItCannotFree(t *testing.T) {
	for want, spoil := range map[string]func(*fakehost.Host){
		"/dev/dm-2 is mounted on /mnt/data": func(h *fakehost.Host) {
			h.Write("/proc/self/mountinfo", "90 1 "+strings.TrimSpace(h.Read("/sys/block/dm-2/dev"))+" / /mnt/data rw - xfs /dev/mapper/map-dm-2 rw\n")
		},
		"/dev/bcache0 is in use": func(h *fakehost.Host) { h.Stack("bcache0", 1, []string{"md0"}) },
		"busy": func(h *fakehost.Host) {
			h.Program = func(string, ...string) ([]byte, error) { return nil, errors.New("busy") }
		},
	} {
		h := usedServer(t)
		spoil(h)
		if err := h.Wipe(t.Context(), []string{"sda", "sdc"}); err == nil || !strings.Contains(err.Error(), want) || len(h.Calls("wipefs")) > 0 {
			t.Errorf("got %v after %q, want %s", err, h.Calls(""), want)
		}
	}
}
