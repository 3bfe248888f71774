package api

import (
	"cmp"
	"fmt"
	"slices"
)

// MissingHostsCheck is the ID of the check that names the listed hosts which have not reported.
const MissingHostsCheck = "listed-hosts-present"

// TangCheck starts the ID of a host's checks of Tang servers. Once made, each ends in a hyphen and a role.
const TangCheck = "tang"

// Fate is what an install does to a disk.
type Fate string

// The fates of a disk.
const (
	// Erased is that of the installation disk, and Written replaces it when an earlier attempt's write will do.
	Erased  Fate = "erased"
	Written Fate = "written"
	// Cleared disks hold another system, and lose their partition table because the operator asked for it.
	Cleared Fate = "cleared"
	// InTheWay disks hold another system, and block the install. Kept ones hold a boot loader that the operator accepts.
	InTheWay Fate = "in-the-way"
	Kept     Fate = "kept"
	// Broken disks share an LVM group or an array with one that is erased or cleared.
	Broken Fate = "broken"
	// Wiped disks are erased at the first boot, by a MachineConfig or the user's Ignition config.
	Wiped Fate = "wiped"
	// Taken disks go to a storage operator once the cluster runs.
	Taken Fate = "taken"
)

var fateWords = map[Fate]struct{ label, clause string }{
	Erased:   {"To be erased", "will be erased"},
	Written:  {"Already written", "is already written"},
	Cleared:  {"To be cleared", "will be cleared, and all on it lost"},
	InTheWay: {"In the way", "is in the way"},
	Kept:     {"Kept", "is kept"},
	Broken:   {"Loses data", "loses data"},
	Wiped:    {"Wiped at first boot", "will be wiped at the first boot"},
	Taken:    {"Taken for storage", "will be taken for storage"},
}

// Label is the fate as a table shows it.
func (f Fate) Label() string { return fateWords[f].label }

// Erases reports whether all that the disk holds is lost.
func (f Fate) Erases() bool { return f == Erased || f == Cleared || f == Wiped || f == Taken }

// Effect is one line of the review: what the install does to one disk.
type Effect struct {
	Fate Fate `json:"fate"`
	// Disk has only a Path when a config names a device that the host does not report.
	Disk Disk `json:"disk"`
	// Note says why, in whole sentences.
	Note string `json:"note,omitempty"`
	// CanClear and CanKeep say what HostPatch.Clear takes for this disk.
	CanClear bool `json:"can_clear,omitempty"`
	CanKeep  bool `json:"can_keep,omitempty"`
}

// String says what becomes of the disk, as a sentence without its full stop.
func (e Effect) String() string { return e.Disk.String() + " " + fateWords[e.Fate].clause }

// DisksWith returns the disks that have a fate.
func DisksWith(fate Fate, effects []Effect) (disks []Disk) {
	for _, e := range effects {
		if e.Fate == fate {
			disks = append(disks, e.Disk)
		}
	}
	return disks
}

// CountErased counts the disks of hosts that an install would erase.
func CountErased(hosts []HostSummary) int {
	erased := map[[2]string]bool{}
	for _, h := range hosts {
		for _, e := range h.Effects {
			if e.Fate.Erases() {
				erased[[2]string{h.ID, e.Disk.Path}] = true
			}
		}
	}
	return len(erased)
}

// ChangesSince says, a sentence each, how the review of a host differs from an earlier one.
func (h HostSummary) ChangesSince(old HostSummary) (changes []string) {
	say := func(happened bool, format string, args ...any) {
		if happened {
			changes = append(changes, fmt.Sprintf(format, args...))
		}
	}
	if !h.Included || !old.Included {
		say(h.Included, "It was not in the install.")
		say(old.Included, "It has left the install.")
		return changes
	}
	say(h.Hostname != old.Hostname, "It was named %s.", old.Hostname)
	say(h.Role != old.Role, "Its role was %s.", old.Role)
	say(h.BootID != old.BootID, "It has booted again.")
	switch was, is := old.Disk, h.Disk; {
	case was == nil:
		say(is != nil, "It had no installation disk.")
	case is == nil:
		say(true, "Its installation disk was %s, and now it has none.", was)
	case !is.looksLike(*was) || is.ID != was.ID && (!is.Identified() || h.BootID == old.BootID):
		say(true, "Its installation disk is another one: it was %s, and is %s.", was, is)
	case h.BootID != old.BootID && !is.Identified():
		say(true, "%s has no WWN or serial, so it may be another disk than before.", is.Path)
	default:
		say(is.Path != was.Path, "Its installation disk was called %s, and is now %s.", was.Path, is.Path)
	}
	for _, e := range h.Effects {
		say(e.isNewTo(old.Effects), "New: %s.", e)
	}
	for _, e := range old.Effects {
		say(e.isNewTo(h.Effects) && e.Fate != InTheWay, "No longer true: %s.", e)
	}
	return changes
}

// isNewTo leaves out the installation disk, which is compared by itself.
func (e Effect) isNewTo(others []Effect) bool {
	return e.Fate != Erased && e.Fate != Written && !slices.ContainsFunc(others, func(other Effect) bool {
		return other.Fate == e.Fate && cmp.Or(other.Disk.ID, other.Disk.Path) == cmp.Or(e.Disk.ID, e.Disk.Path) && other.Disk.looksLike(e.Disk)
	})
}

// ChangesSince says what differs from an earlier overview: for each host by its ID, and for the cluster under "".
func (o *Overview) ChangesSince(old *Overview) map[string][]string {
	changes, before := map[string][]string{}, map[string]HostSummary{}
	for _, h := range old.Hosts {
		before[h.ID] = h
	}
	for _, h := range o.Hosts {
		if found := h.ChangesSince(before[h.ID]); !h.Missing && len(found) > 0 {
			changes[h.ID] = found
		}
	}
	if !slices.Equal(o.APIVIPs, old.APIVIPs) || !slices.Equal(o.IngressVIPs, old.IngressVIPs) {
		changes[""] = []string{fmt.Sprintf("The VIPs were %v for the API and %v for ingress.", old.APIVIPs, old.IngressVIPs)}
	}
	return changes
}
