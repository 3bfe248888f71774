package host

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// InstallMark is the kernel argument by which an installed system is known to have come from this cluster's image.
func InstallMark(p *plan.Plan) string { return "agentgen.installed=" + p.Auth.ClusterID }

// InstalledOn returns the ID of the first disk that bore InstallMark when the machine started, or nothing.
// Each disk is read once in a boot, so that an installer never finds it mounted.
func (m *Machine) InstalledOn(p *plan.Plan, disks []api.Disk) (string, error) {
	const saved = runDir + "/marks.json"
	marked := map[string]bool{}
	_ = json.Unmarshal([]byte(m.text(saved)), &marked) // With no record, no disk has been read.
	known, found := len(marked), ""
	for _, disk := range disks {
		if _, read := marked[disk.ID]; !read {
			if partitions, ready := m.bootPartitions(disk.Name); ready {
				marked[disk.ID] = disk.Eligibility.Eligible && m.bearsMark(partitions, InstallMark(p))
			}
		}
		if marked[disk.ID] && found == "" {
			found = disk.ID
		}
	}
	if len(marked) == known {
		return found, nil
	}
	return found, m.saveJSON(saved, marked)
}

// bootPartitions returns the udev key of each of a disk's partitions that CoreOS would name "boot", by device name.
// On a multipath disk they are maps on top of the multipath device, and ready is false until udev has seen those.
func (m *Machine) bootPartitions(disk string) (partitions map[string]string, ready bool) {
	partitions = map[string]string{}
	property := m.udev(m.udevKey(disk)).properties
	if property["ID_FS_TYPE"] == vrocMember {
		return nil, true // They are the volume's, which mdadm could not assemble while one was mounted.
	}
	for _, name := range m.list(blockDir, disk) {
		if slices.Contains(strings.Split(m.text(blockDir, disk, name, "uevent"), "\n"), "PARTNAME=boot") {
			partitions[name] = m.udevKey(disk, name)
		}
	}
	if property["DM_MULTIPATH_DEVICE_PATH"] != "1" {
		return partitions, true
	}
	for _, whole := range m.list(blockDir, disk, "holders") {
		names := m.list(blockDir, whole, "holders")
		ready = m.udevDone(m.udevKey(whole)) && (len(names) > 0 || m.udev(m.udevKey(whole)).properties["ID_PART_TABLE_TYPE"] == "")
		for _, name := range names {
			key := m.udevKey(name)
			if ready = ready && m.udevDone(key); m.udev(key).properties["ID_FS_LABEL"] == "boot" {
				return map[string]string{name: key}, true
			}
		}
	}
	return partitions, ready
}

// bearsMark looks through the boot entries of partitions. One that has CoreOS's file system and cannot be read
// counts as marked, which only leaves the decision to a person.
func (m *Machine) bearsMark(partitions map[string]string, mark string) (found bool) {
	for name, udevKey := range partitions {
		err := m.Kernel.ReadVolume("/dev/"+name, "ext4", func(dir string) {
			entries, _ := filepath.Glob(filepath.Join(dir, "loader", "entries", "*.conf"))
			for _, entry := range entries {
				text, _ := os.ReadFile(entry)
				found = found || slices.Contains(strings.Fields(string(text)), mark)
			}
		})
		if err != nil {
			slog.Warn("Cannot look for an earlier install", "error", err)
			found = found || m.udev(udevKey).properties["ID_FS_TYPE"] == "ext4"
		}
	}
	return found
}
