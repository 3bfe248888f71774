package host

import (
	"strings"

	"agentgen/internal/shared/api"
)

// vrocMember is udev's word for a disk that holds the metadata of Intel VROC or RST, which mdadm calls IMSM.
const vrocMember = "isw_raid_member"

// isVROCVolume picks the only arrays that are disks to us: mdadm assembles one only if the firmware supports it, and no
// firmware boots from an array that Linux made. One counts once udev has its UUID, by which a review remembers it.
func (m *Machine) isVROCVolume(name string) bool {
	// A volume's version is like external:/md127/0, with a hyphen for the first slash while it is not monitored.
	version := strings.TrimPrefix(m.text(blockDir, name, "md/metadata_version"), "external:")
	container, _, _ := strings.Cut(strings.TrimLeft(version, "/-"), "/")
	return m.text(blockDir, container, "md/metadata_version") == "external:imsm" && m.udev(m.udevKey(name)).properties["MD_UUID"] != ""
}

// describeRAID completes a VROC volume, or a member of one.
func (m *Machine) describeRAID(disk *api.Disk, property map[string]string) {
	if property["ID_FS_TYPE"] == vrocMember {
		disk.Caution = "It is part of an Intel VROC set, which installing to it breaks up."
	}
	if !m.isVROCVolume(disk.Name) {
		return
	}
	disk.DriveType, disk.Serial = api.DriveRAID, property["MD_UUID"]
	disk.Model = "Intel VROC " + m.text(blockDir, disk.Name, "md/level")
	for _, member := range m.list(blockDir, disk.Name, "slaves") {
		disk.Members = append(disk.Members, "/dev/"+member)
	}
	if len(disk.Members) < int(m.number(blockDir, disk.Name, "md/raid_disks")) {
		disk.Caution = "The volume lacks one of its disks."
	}
}

// firmwareSet names the set that a member of a firmware RAID is in. Its metadata tell udev only the kind, so sets
// that are not assembled count as one, which errs towards a warning.
func (m *Machine) firmwareSet(device, kind string) string {
	for _, holder := range m.list(blockDir, device, "holders") {
		if version, ok := strings.CutPrefix(m.text(blockDir, holder, "md/metadata_version"), "external:"); ok && !strings.Contains(version, "/") {
			return holder
		}
	}
	return strings.TrimSuffix(kind, "_raid_member")
}
