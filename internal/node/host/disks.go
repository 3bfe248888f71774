package host

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
)

const (
	blockDir   = "/sys/block"
	sectorSize = 512 // sysfs counts in these, whatever the disk's own sectors are.
)

var (
	notADisk = regexp.MustCompile(`^((loop|ram|zram|fd|nbd|md|dm-)\d+|mmcblk\d+(boot\d+|rpmb))$`)
	hctl     = regexp.MustCompile(`^\d+:\d+:\d+:\d+$`)
)

// Disks lists the whole disks, drives and VROC volumes that udev has finished with.
func (m *Machine) Disks() []api.Disk {
	disks := []api.Disk{}
	shared := map[string]int{}
	for _, name := range m.list(blockDir) {
		if notADisk.MatchString(name) && !m.isVROCVolume(name) || m.number(blockDir, name, "hidden") == 1 || !m.udevDone(m.udevKey(name)) {
			continue
		}
		if disk := m.disk(name); disk.SizeBytes > 0 {
			disks = append(disks, disk)
			shared[disk.ByID]++
		}
	}
	for i := range disks {
		disk := &disks[i]
		// Disks that claim one identity, such as the paths to one LUN, are told apart by where they are plugged in.
		if disk.ID = disk.ByID; disk.ID == "" || shared[disk.ByID] > 1 {
			disk.ID = cmp.Or(disk.ByPath, disk.Path)
		}
	}
	return disks
}

// udevKey names the udev record of a disk, or of one of its partitions.
func (m *Machine) udevKey(elem ...string) string {
	return "b" + m.text(blockDir, filepath.Join(elem...), "dev")
}

func (m *Machine) disk(name string) api.Disk {
	record := m.udev(m.udevKey(name))
	property := record.properties
	attribute := func(file string) string { return m.text(blockDir, name, file) }
	disk := api.Disk{
		Name: name, Path: "/dev/" + name,
		ByID:       record.link("disk/by-id/wwn-", "disk/by-id/nvme-eui.", "disk/by-id/"),
		ByPath:     record.link("disk/by-path/"+property["ID_PATH"], "disk/by-path/"),
		Serial:     cmp.Or(property["ID_SCSI_SERIAL"], property["ID_SERIAL_SHORT"], attribute("serial"), attribute("device/serial"), property["ID_SERIAL"]),
		WWN:        cmp.Or(property["ID_WWN_WITH_EXTENSION"], property["ID_WWN"]),
		Model:      cmp.Or(strings.TrimSpace(strings.ReplaceAll(property["ID_MODEL_ENC"], `\x20`, " ")), attribute("device/model"), property["ID_MODEL"]),
		Vendor:     cmp.Or(attribute("device/vendor"), property["ID_VENDOR"]),
		DriveType:  "SSD",
		SizeBytes:  m.number(blockDir, name, "size") * sectorSize,
		Bootable:   property["ID_PART_TABLE_TYPE"] != "",
		FileSystem: property["ID_FS_TYPE"],
		Removable:  attribute("removable") == "1",
		// A live ISO is known by its file system, which works whether or not it is still mounted.
		IsInstallationMedia: property["ID_FS_TYPE"] == "iso9660",
	}
	if device, err := filepath.EvalSymlinks(m.Path(blockDir, name, "device")); err == nil && hctl.MatchString(filepath.Base(device)) {
		disk.HCTL = filepath.Base(device)
	}
	switch {
	case strings.HasPrefix(name, "sr") || property["ID_CDROM"] == "1":
		disk.DriveType = "ODD"
	case attribute("queue/rotational") == "1":
		disk.DriveType = "HDD"
	}
	if label := m.LiveLabel(); label != "" && disk.DriveType != "ODD" {
		// A disk that an old ISO was once written to may be reused.
		disk.IsInstallationMedia = disk.IsInstallationMedia && property["ID_FS_LABEL"] == label
	}
	if m.Generic() && len(m.configVolumesOn(name)) > 0 {
		disk.IsInstallationMedia = true
	}
	if property["DM_MULTIPATH_DEVICE_PATH"] == "1" {
		disk.Holders = strings.Join(m.list(blockDir, name, "holders"), ",")
	}
	m.describeRAID(&disk, property)
	fault := m.describeISCSI(&disk)
	disk.Eligibility = m.eligibility(disk, fault)
	m.readContents(&disk)
	return disk
}

// LiveLabel is the volume label of the ISO that the machine booted from, and empty after a network boot.
func (m *Machine) LiveLabel() string {
	for arg := range strings.FieldsSeq(m.text("/proc/cmdline")) {
		if label, ok := strings.CutPrefix(arg, "coreos.liveiso="); ok {
			return label
		}
	}
	return ""
}

// link returns the device's first link under the first of prefixes that has one.
func (r udevRecord) link(prefixes ...string) string {
	links := slices.Sorted(slices.Values(r.links))
	for _, prefix := range prefixes {
		if i := slices.IndexFunc(links, func(link string) bool { return strings.HasPrefix(link, prefix) }); i >= 0 {
			return "/dev/" + links[i]
		}
	}
	return ""
}

func (m *Machine) eligibility(disk api.Disk, fault string) api.Eligibility {
	var reasons []string
	switch {
	case disk.IsInstallationMedia:
		reasons = append(reasons, "It is the installation media.")
	case disk.DriveType == "ODD":
		reasons = append(reasons, "It is an optical drive.")
	case fault != "":
		reasons = append(reasons, fault)
	default:
		if disk.Removable {
			reasons = append(reasons, "It is removable.")
		}
		if m.number(blockDir, disk.Name, "ro") == 1 {
			reasons = append(reasons, "It is read-only.")
		}
	}
	return api.Eligibility{Eligible: len(reasons) == 0, Reasons: reasons}
}
