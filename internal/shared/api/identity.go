package api

import (
	"slices"
	"strings"
)

// Pin remembers a disk so that it can be found again, whatever the kernel calls it by then.
type Pin struct {
	Disk   Disk   `json:"disk"`
	BootID string `json:"boot_id"`
	// Unique is set when the disk had a WWN or serial that no other disk of the host had.
	Unique bool `json:"unique,omitempty"`
}

// NewPin remembers d, which is one of a host's disks in the boot bootID.
func NewPin(d Disk, disks []Disk, bootID string) Pin {
	return Pin{Disk: d, BootID: bootID, Unique: d.uniqueAmong(disks)}
}

// Find returns the disk among those that the host has in the boot bootID, or nil. It is known by its WWN and serial.
// One that has neither, or shares them with another disk, is known by its path, and only within the same boot.
func (p Pin) Find(disks []Disk, bootID string) *Disk {
	var found *Disk
	for i, d := range disks {
		switch {
		case !d.looksLike(p.Disk):
		case bootID == p.BootID && d.Path == p.Disk.Path && d.ByPath == p.Disk.ByPath:
			return &disks[i]
		case p.Unique && d.uniqueAmong(disks) && (found == nil || d.ByPath == p.Disk.ByPath):
			found = &disks[i]
		}
	}
	return found
}

// Identified reports whether the disk has a WWN or a serial.
func (d Disk) Identified() bool { return d.WWN != "" || d.Serial != "" }

func (d Disk) looksLike(other Disk) bool {
	return strings.EqualFold(d.WWN, other.WWN) && d.Serial == other.Serial && d.Model == other.Model && d.SizeBytes == other.SizeBytes
}

func (d Disk) uniqueAmong(disks []Disk) bool {
	return d.Identified() && !slices.ContainsFunc(disks, func(other Disk) bool { return d.looksLike(other) && !d.SameDevice(other) })
}

// SameDevice reports whether two entries of one inventory are one disk: the same entry, or two paths to one LUN.
func (d Disk) SameDevice(other Disk) bool {
	multipath := d.OnSAN() && other.OnSAN() || d.Holders != "" && d.Holders == other.Holders
	return d.ID == other.ID || multipath && d.WWN != "" && d.looksLike(other)
}

// MadeOf reports whether d is a RAID volume that lies on member.
func (d Disk) MadeOf(member Disk) bool { return slices.Contains(d.Members, member.Path) }

// OnSAN reports whether the disk is a LUN, which other hosts may use too.
func (d Disk) OnSAN() bool {
	return strings.Contains(d.ByPath, "-fc-") || strings.Contains(d.ByPath, "/fc-") || strings.Contains(d.ByPath, "-iscsi-")
}
