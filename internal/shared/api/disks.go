package api

import (
	"fmt"
	"strconv"
	"strings"

	"agentgen/internal/shared/plan"
)

// GB is the unit of disk sizes in hints and minimums.
const GB = 1_000_000_000

// MatchDisks returns, in order, the disks that fit every hint that is set. It does not look at eligibility.
func MatchDisks(hints plan.DiskHints, disks []Disk) []Disk {
	var matches []Disk
	for _, d := range disks {
		if d.fits(hints) {
			matches = append(matches, d)
		}
	}
	return matches
}

func (d Disk) fits(h plan.DiskHints) bool {
	return (h.DeviceName == "" || h.DeviceName == d.Path || h.DeviceName == d.ByPath || h.DeviceName == d.ByID) &&
		(h.HCTL == "" || h.HCTL == d.HCTL) &&
		(h.SerialNumber == "" || h.SerialNumber == d.Serial) &&
		(h.WWN == "" || strings.EqualFold(h.WWN, d.WWN)) &&
		containsName(d.Model, h.Model) &&
		containsName(d.Vendor, h.Vendor) &&
		d.SizeBytes/GB >= int64(h.MinSizeGigabytes) &&
		(h.Rotational == nil || *h.Rotational == (d.DriveType == "HDD"))
}

// containsName takes an underscore for a space, because udev spells a disk's names with one and sysfs with the other.
func containsName(name, part string) bool {
	return strings.Contains(strings.ReplaceAll(name, "_", " "), strings.ReplaceAll(part, "_", " "))
}

// String names the disk so that a person can tell it from the others: "/dev/sda (480 GB SSD, MZ7L3480, serial S6KM)".
func (d Disk) String() string {
	if d.ID == "" && d.SizeBytes == 0 {
		return d.Path
	}
	facts := []string{strings.TrimSpace(FormatSize(d.SizeBytes) + " " + d.DriveType)}
	if d.Model != "" {
		facts = append(facts, d.Model)
	}
	if d.Serial != "" {
		facts = append(facts, "serial "+d.Serial)
	} else if d.WWN != "" {
		facts = append(facts, "WWN "+d.WWN)
	}
	return fmt.Sprintf("%s (%s)", d.Path, strings.Join(facts, ", "))
}

// FormatSize gives a disk's size in the decimal units of its label, rounded down.
func FormatSize(bytes int64) string {
	switch {
	case bytes >= 1000*GB:
		return strconv.FormatFloat(float64(bytes/(10*GB))/100, 'f', -1, 64) + " TB"
	case bytes >= 10*GB:
		return fmt.Sprintf("%d GB", bytes/GB)
	case bytes >= GB:
		return strconv.FormatFloat(float64(bytes/(GB/10))/10, 'f', -1, 64) + " GB"
	}
	return fmt.Sprintf("%d MB", bytes/1_000_000)
}

// FormatMemory gives an amount of memory in binary units.
func FormatMemory(bytes int64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/(1<<30)), ".0") + " GiB"
}
