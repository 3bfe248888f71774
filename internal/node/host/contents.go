package host

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
)

// loaderPartitions are the partition types that firmware boots from: EFI, GRUB's for a BIOS, and PReP, on GPT and MBR.
var loaderPartitions = []string{
	"c12a7328-f81f-11d2-ba4b-00a0c93ec93b", "21686148-6449-6e6f-744e-656564454649", "9e1a2d38-c612-4316-aa26-8b49521e5a8b", "0xef", "0x41",
}

const lvmTimeout = 10 * time.Second

// readContents fills in what a disk holds, from udev's records of it and of all that is built on it.
func (m *Machine) readContents(disk *api.Disk) {
	for _, device := range m.builtOn(disk.Name) {
		property := m.udev(m.udevKey(device)).properties
		active := property["ID_PART_ENTRY_SCHEME"] == "dos" && property["ID_PART_ENTRY_FLAGS"] == "0x80"
		switch {
		case property["ID_FS_LABEL"] == "boot" && property["ID_FS_USAGE"] != "raid":
			disk.System = api.CoreOS
		case disk.System == "" && (active || slices.Contains(loaderPartitions, property["ID_PART_ENTRY_TYPE"])):
			disk.System = api.BootLoader
		}
		switch kind := property["ID_FS_TYPE"]; {
		case kind == "LVM2_member":
			if group := m.volumeGroup(property["ID_FS_UUID"]); group != "" {
				disk.Groups = append(disk.Groups, "LVM group "+group)
			}
		case kind == "linux_raid_member":
			disk.Groups = append(disk.Groups, "RAID array "+property["ID_FS_UUID"])
		case strings.HasSuffix(kind, "_raid_member"):
			disk.Groups = append(disk.Groups, "firmware RAID "+m.firmwareSet(device, kind))
		}
	}
	slices.Sort(disk.Groups)
	disk.Groups = slices.Compact(disk.Groups)
}

// builtOn returns a block device, its partitions, and the maps and arrays on top of them, as paths under blockDir.
func (m *Machine) builtOn(device string) []string {
	devices := []string{device}
	for _, name := range m.list(blockDir, device) {
		if strings.HasPrefix(name, device) {
			devices = append(devices, m.builtOn(device+"/"+name)...)
		}
	}
	for _, holder := range m.list(blockDir, device, "holders") {
		devices = append(devices, m.builtOn(holder)...)
	}
	return devices
}

// volumeGroup names the group of a physical volume, or nothing if it has none. udev does not know it, so LVM is
// asked, once in a boot. Volumes that LVM cannot place count as one group, which errs towards a warning.
func (m *Machine) volumeGroup(volume string) string {
	const saved = runDir + "/volume-groups.json"
	groups := map[string]string{}
	_ = json.Unmarshal([]byte(m.text(saved)), &groups) // With no record, LVM has not been asked.
	if group, known := groups[volume]; known {
		return group
	}
	ctx, cancel := context.WithTimeout(context.Background(), lvmTimeout)
	defer cancel()
	out, err := m.Run(ctx, "pvs", "--readonly", "--noheadings", "--separator", ":", "--options", "pv_uuid,vg_name")
	if err != nil {
		slog.Warn("Cannot list the LVM groups", "error", err)
	}
	groups[volume] = "of unknown name"
	for line := range strings.Lines(string(out)) {
		if id, group, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			groups[id] = group
		}
	}
	if err := m.saveJSON(saved, groups); err != nil {
		slog.Warn("Cannot keep the LVM groups", "error", err)
	}
	return groups[volume]
}
