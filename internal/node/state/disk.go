package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

const (
	diskCheckID = "has-min-valid-disks"
	hintCheckID = "disk-matches-hints"
)

// diskFault says why a disk cannot take a host of this role, or nothing.
func (s *State) diskFault(h *host, d api.Disk, role plan.Role) string {
	least := s.plan.MinimumFor(role).DiskGB
	switch {
	case d.IsInstallationMedia:
		return "it holds the boot image"
	case !d.Eligibility.Eligible:
		return cmp.Or(strings.TrimSuffix(strings.Join(d.Eligibility.Reasons, ", "), "."), "it cannot be installed to")
	case d.SizeBytes/api.GB < int64(least):
		return fmt.Sprintf("it is smaller than %d GB", least)
	}
	return s.engineFault(&h.Inventory, d)
}

// chooseDisk returns a host's installation disk, or nil, with the check that says why. A choice or hint that
// cannot be met never falls back to another disk.
func (s *State) chooseDisk(l *layout, p *place) (*api.Disk, api.Check) {
	if p.Edit.Disk != nil {
		return s.operatorsDisk(p.host, p.role)
	}
	if c, stranded := s.strandedHints(l, p); stranded {
		return nil, c
	}
	return s.automaticDisk(p.host, p.role)
}

// automaticDisk is the choice that the cluster's files make.
func (s *State) automaticDisk(h *host, role plan.Role) (*api.Disk, api.Check) {
	disks, hints := h.Inventory.Disks, s.listing(h).Hints
	usable := slices.DeleteFunc(api.MatchDisks(hints, disks), func(d api.Disk) bool {
		return s.diskFault(h, d, role) != "" || s.caution(d) != "" && !namesOneDisk(hints)
	})
	slices.SortStableFunc(usable, compareDisks)
	hinted := hints != plan.DiskHints{}
	if free := slices.DeleteFunc(slices.Clone(usable), func(d api.Disk) bool { return s.spokenFor(h, role, d) }); len(free) > 0 {
		usable = free
	}
	// Installing again goes over the earlier install, not over a disk that was spared then.
	if d := findDisk(usable, h.InstalledOn); d != nil {
		return d, diskChosen(*d, "which holds the earlier install")
	}
	switch {
	case len(usable) > 0 && hinted:
		return &usable[0], diskChosen(usable[0], "which matches the root device hints")
	case len(usable) > 0:
		return &usable[0], diskChosen(usable[0], "by default")
	case hinted:
		return nil, api.Check{
			ID: hintCheckID, Category: categoryHardware, Status: api.Failure,
			Message: fmt.Sprintf("No usable disk matches the root device hints (%s). %s", hints.Terms(), s.disksSeen(h, role)),
			Tried:   "Compared every hint with each of the host's disks.",
			Fix:     "Choose a disk for this host, or correct rootDeviceHints and run agentgen apply.",
		}
	case slices.ContainsFunc(disks, func(d api.Disk) bool { return s.diskFault(h, d, role) == "" }):
		return nil, diskFailure("No disk is taken by default. "+s.disksSeen(h, role), "Mend that, or choose one of them yourself.")
	}
	return nil, diskFailure("No disk can be installed to. "+s.disksSeen(h, role),
		fmt.Sprintf("Attach a disk of at least %d GB, or create a volume on the RAID controller.", s.plan.MinimumFor(role).DiskGB))
}

// compareDisks orders disks as the engine does, so that files written for openshift-install erase the same one:
// NVMe last, then HDD, RAID and SSD, then the smallest, then by SCSI address, which unlike a kernel name outlasts
// a reboot. A SAN's LUN, which other hosts may share, comes after all.
func compareDisks(a, b api.Disk) int {
	lastIf := func(holds func(api.Disk) bool) int {
		switch {
		case holds(a) == holds(b):
			return 0
		case holds(a):
			return 1
		}
		return -1
	}
	return cmp.Or(
		lastIf(api.Disk.OnSAN),
		lastIf(func(d api.Disk) bool { return strings.HasPrefix(d.Name, "nvme") }),
		cmp.Compare(a.DriveType, b.DriveType),
		cmp.Compare(a.SizeBytes, b.SizeBytes),
		cmp.Compare(a.HCTL, b.HCTL),
	)
}

func (s *State) operatorsDisk(h *host, role plan.Role) (*api.Disk, api.Check) {
	const fix = "Choose this host's disk again."
	d := h.find(*h.Edit.Disk)
	if d == nil {
		return nil, diskFailure(fmt.Sprintf("The chosen disk %s %s", h.whyLost(*h.Edit.Disk), s.disksSeen(h, role)), fix)
	}
	if fault := s.diskFault(h, *d, role); fault != "" {
		return nil, diskFailure(fmt.Sprintf("The chosen disk %s cannot be used: %s.", d, fault), fix)
	}
	return d, diskChosen(*d, "as chosen by the operator")
}

func findDisk(disks []api.Disk, id string) *api.Disk {
	if i := slices.IndexFunc(disks, func(d api.Disk) bool { return d.ID == id }); i >= 0 && id != "" {
		return &disks[i]
	}
	return nil
}

// diskID returns the ID of the disk that has name as its ID or as one of its paths, or else name.
func diskID(disks []api.Disk, name string) string {
	if name != "" && findDisk(disks, name) == nil {
		if matches := api.MatchDisks(plan.DiskHints{DeviceName: name}, disks); len(matches) > 0 {
			return matches[0].ID
		}
	}
	return name
}

func (s *State) disksSeen(h *host, role plan.Role) string {
	disks := h.Inventory.Disks
	if len(disks) == 0 {
		return "The host has no disks."
	}
	seen := make([]string, len(disks))
	for i, d := range disks {
		seen[i] = d.String()
		if fault := cmp.Or(s.diskFault(h, d, role), s.caution(d)); fault != "" {
			seen[i] += " [" + fault + "]"
		}
	}
	return "Disks seen: " + prose.First(seen, 12) + "."
}

func diskChosen(d api.Disk, why string) api.Check {
	return passed(diskCheckID, categoryHardware, fmt.Sprintf("The installation disk is %s, %s.", d, why))
}

func diskFailure(message, fix string) api.Check {
	return api.Check{
		ID: diskCheckID, Category: categoryHardware, Status: api.Failure,
		Message: message, Tried: "Looked at each of the host's disks.", Fix: fix,
	}
}

// describeDisks fills in what the review and the list of disks show.
func (s *State) describeDisks(d *HostDetail, p *place) {
	d.BootID, d.Effects, d.Hints = p.BootID, p.effects, s.listing(p.host).Hints.Terms()
	d.Changes = s.changes(d.HostSummary)
	for _, disk := range p.Inventory.Disks {
		d.DiskFaults = append(d.DiskFaults, s.diskFault(p.host, disk, p.role))
	}
	if d.Chosen = p.Edit.Disk != nil; d.Chosen {
		d.Automatic, _ = s.automaticDisk(p.host, p.role)
	}
	d.CanStandIn = p.StandIn || p.Listed == 0 && len(s.arrange().vacant) > 0
	if p.StandIn {
		d.Replaces = s.listedName(p.Listed - 1)
	}
}
