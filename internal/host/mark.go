package host

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/api"
	"agentgen/internal/plan"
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
			marked[disk.ID] = disk.Eligibility.Eligible && m.bearsMark(disk.Name, InstallMark(p))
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

// bearsMark looks through the boot entries in the partition that CoreOS names "boot". One that has
// CoreOS's file system and cannot be read counts as marked, which only leaves the decision to a person.
func (m *Machine) bearsMark(disk, mark string) (found bool) {
	for _, partition := range m.list(blockDir, disk) {
		if !slices.Contains(strings.Split(m.text(blockDir, disk, partition, "uevent"), "\n"), "PARTNAME=boot") {
			continue
		}
		err := m.Kernel.ReadExt4("/dev/"+partition, func(dir string) {
			entries, _ := filepath.Glob(filepath.Join(dir, "loader", "entries", "*.conf"))
			for _, entry := range entries {
				text, _ := os.ReadFile(entry)
				found = found || slices.Contains(strings.Fields(string(text)), mark)
			}
		})
		if err != nil {
			slog.Warn("Cannot look for an earlier install", "error", err)
			found = found || m.udev(m.udevKey(disk, partition)).properties["ID_FS_TYPE"] == "ext4"
		}
	}
	return found
}
