package host

import "strings"

const udevDir = "/run/udev/data"

// udevRecord is what udev has learned about a device.
type udevRecord struct {
	properties map[string]string
	// links are relative to /dev.
	links []string
}

// udev reads the record of a device, such as b8:0 for a disk or n2 for a NIC.
func (m *Machine) udev(device string) udevRecord {
	record := udevRecord{properties: map[string]string{}}
	for line := range strings.SplitSeq(m.text(udevDir, device), "\n") {
		if link, ok := strings.CutPrefix(line, "S:"); ok {
			record.links = append(record.links, link)
		} else if property, ok := strings.CutPrefix(line, "E:"); ok {
			key, value, _ := strings.Cut(property, "=")
			record.properties[key] = value
		}
	}
	return record
}

// udevDone reports whether udev has handled a device, or is not there to do so.
func (m *Machine) udevDone(device string) bool {
	return m.exists(udevDir, device) || !m.exists(udevDir)
}

// busy reports whether the record is one that udev writes while it is still at work on the device.
func (r udevRecord) busy() bool {
	return r.properties["ID_RENAMING"] == "1" || r.properties["ID_PROCESSING"] == "1"
}
