package state

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

const otherSystemCheckID = "boot-label"

// effects lists all that installing a host would do to its disks, the installation disk first.
func (s *State) effects(p *place) []api.Effect {
	switch {
	case p.disk == nil:
		return nil
	case p.installed():
		return []api.Effect{{Fate: api.Written, Disk: *p.disk, Note: "The host is installed, and is left alone."}}
	}
	others := p.otherDisks()
	var systems []api.Effect
	for _, d := range others {
		if e, ok := p.systemEffect(d); ok && !d.MadeOf(*p.disk) {
			systems = append(systems, e)
		}
	}
	cleared := api.DisksWith(api.Cleared, systems)
	install := p.installEffect(len(cleared) > 0)
	if members := p.disk.Members; members != nil {
		install.Note = strings.TrimSpace(fmt.Sprintf("%s It lies on %s.", install.Note, prose.Some(members)))
	}
	install.Note = strings.TrimSpace(install.Note + " " + s.caution(*p.disk))
	if hints := s.listing(p.host).Hints.Terms(); hints != "" && len(api.MatchDisks(s.listing(p.host).Hints, []api.Disk{*p.disk})) == 0 {
		install.Note = strings.TrimSpace(fmt.Sprintf("%s It does not match the root device hints (%s).", install.Note, hints))
	}
	effects := append([]api.Effect{install}, systems...)
	for _, d := range others {
		if !slices.ContainsFunc(cleared, d.SameDevice) {
			effects = append(effects, groupEffects(d, append([]api.Disk{*p.disk}, cleared...))...)
		}
	}
	effects = append(effects, s.wipeEffects(p)...)
	return append(effects, s.takenEffects(p, effects)...)
}

// otherDisks are those beside the installation disk and the image, each once however many paths it has.
func (p *place) otherDisks() (others []api.Disk) {
	for _, d := range p.Inventory.Disks {
		if !d.IsInstallationMedia && d.DriveType != "ODD" && !d.SameDevice(*p.disk) && !slices.ContainsFunc(others, d.SameDevice) && !p.behindVolume(d) {
			others = append(others, d)
		}
	}
	return others
}

// wroteTo reports whether the host's last write left CoreOS on a disk, or is about to.
func (h *host) wroteTo(d api.Disk) bool {
	w := h.Write
	if w.Attempt == "" || w.Failed || !w.Finished && w.BootID != h.BootID {
		return false
	}
	written := h.find(w.Target.Disk)
	return written != nil && written.SameDevice(d)
}

// installEffect follows the host's own rule: a finished write is done again only if the order differs.
func (p *place) installEffect(clears bool) api.Effect {
	e, w := api.Effect{Fate: api.Erased, Disk: *p.disk}, p.Write
	same := w.Target.Hostname == p.name && w.Target.Role == p.role && w.Target.Revision == p.Settings.Revision && w.Target.Stamp == p.Settings.Local.Stamp
	switch written := p.wroteTo(e.Disk); {
	case written && w.Finished && w.BootID == p.BootID && same && !clears:
		e.Fate, e.Note = api.Written, "An earlier attempt finished it, so it is not written again."
	case written && !w.Finished:
		e.Note = "An earlier attempt has begun to write it."
	case written || p.InstalledOn == e.Disk.ID:
		e.Note = "It holds a finished install."
	}
	return e
}

// systemEffect says what becomes of a disk that is not chosen, if it holds a system.
func (h *host) systemEffect(d api.Disk) (api.Effect, bool) {
	e := api.Effect{Fate: api.InTheWay, Disk: d, CanClear: clearable(d)}
	const twice = " CoreOS does not boot while two disks hold it."
	switch {
	case h.wroteTo(d):
		e.Note = "An earlier attempt wrote CoreOS to it." + twice
	case d.System == api.CoreOS || h.InstalledOn == d.ID:
		e.Note = "It holds an earlier CoreOS, or another file system labelled boot." + twice
	case d.System == api.BootLoader && e.CanClear:
		e.Note, e.CanKeep = "It holds a boot loader, which the firmware may start in place of the new system.", true
	default:
		return e, false
	}
	switch clear, decided := h.decision(d); {
	case clear && e.CanClear:
		e.Fate = api.Cleared
	case decided && !clear && e.CanKeep:
		e.Fate = api.Kept
	}
	return e, true
}

// clearable follows the engine, which leaves alone what can be unplugged and what other hosts may share.
func clearable(d api.Disk) bool {
	return d.Eligibility.Eligible && !d.OnSAN() && !strings.HasPrefix(d.Name, "mmcblk")
}

// decision returns what the operator has said of a disk that holds another system.
func (h *host) decision(d api.Disk) (clear, decided bool) {
	for _, one := range slices.Backward(h.Edit.Decisions) {
		if found := h.find(one.Disk); found != nil && found.SameDevice(d) {
			return one.Clear, true
		}
	}
	return false, false
}

func groupEffects(d api.Disk, erased []api.Disk) []api.Effect {
	if i := slices.IndexFunc(erased, d.MadeOf); i >= 0 {
		return []api.Effect{{Fate: api.Broken, Disk: d, Note: fmt.Sprintf("It lies on %s, and the install breaks it up.", erased[i].Path)}}
	}
	for _, group := range d.Groups {
		if i := slices.IndexFunc(erased, func(other api.Disk) bool { return slices.Contains(other.Groups, group) }); i >= 0 {
			note := fmt.Sprintf("It is in the %s with %s, and the install breaks that up.", group, erased[i].Path)
			return []api.Effect{{Fate: api.Broken, Disk: d, Note: note}}
		}
	}
	return nil
}

func (s *State) wipeEffects(p *place) (effects []api.Effect) {
	for _, wipe := range s.plan.Wipes {
		if wipe.Role != p.role || wipe.ByOperator {
			continue
		}
		e := api.Effect{Fate: api.Wiped, Note: fmt.Sprintf("%s erases %s.", wipe.Source, wipe.Device)}
		switch d := namedDisk(p.Inventory.Disks, wipe.Device); {
		case d == nil:
			e.Disk.Path = wipe.Device
			e.Note += " That name fits no disk that the host reports: check which one it is."
		case !strings.HasPrefix(wipe.Device, "/dev/disk/"):
			e.Disk = *d
			e.Note += " The kernel may give that name to another disk at the next boot."
		case d.SameDevice(*p.disk):
			continue
		default:
			e.Disk = *d
		}
		effects = append(effects, e)
	}
	return effects
}

var partitionSuffix = regexp.MustCompile(`(-part|p)?\d+$`)

// namedDisk returns the disk that a device is, or is a partition of. A host reports only one of each disk's links
// under by-id, but the others end in its serial or WWN.
func namedDisk(disks []api.Disk, device string) *api.Disk {
	for _, name := range []string{device, partitionSuffix.ReplaceAllString(device, ""), strings.TrimRight(device, "0123456789")} {
		if matches := api.MatchDisks(plan.DiskHints{DeviceName: name}, disks); name != "" && len(matches) > 0 {
			return &matches[0]
		}
		for i, d := range disks {
			bySerial := d.Serial != "" && (strings.HasSuffix(name, "_"+d.Serial) || strings.HasSuffix(name, "-"+d.Serial))
			byWWN := d.WWN != "" && strings.HasSuffix(name, strings.TrimPrefix(d.WWN, "0x"))
			if strings.HasPrefix(name, "/dev/disk/by-id/") && (bySerial || byWWN) {
				return &disks[i]
			}
		}
	}
	return nil
}

// otherSystemCheck blocks while a disk that is not chosen could keep the new system from booting.
func otherSystemCheck(p *place) api.Check {
	c := passed(otherSystemCheckID, categoryHardware, "No other disk is in the way of the new system.")
	i := slices.IndexFunc(p.effects, func(e api.Effect) bool { return e.Fate == api.InTheWay })
	if i < 0 {
		return c
	}
	e := p.effects[i]
	fix := "It cannot be cleared from here: detach it from the host, or wipe it yourself."
	switch {
	case e.CanKeep:
		fix = "Install to that disk, or clear or keep it in the review (agentgen install --clear or --keep)."
	case e.CanClear:
		fix = "Install to that disk, or clear it in the review (agentgen install --clear)."
	}
	return fail(c, fmt.Sprintf("%s is in the way. %s", e.Disk.Path, e.Note), "Read the labels and types of the partitions on each disk.", fix)
}

// groupChecks warn of data that is lost on a disk which nobody chose.
func groupChecks(p *place) (checks []api.Check) {
	for _, e := range p.effects {
		if e.Fate == api.Broken {
			checks = append(checks, fail(api.Check{ID: "shared-group", Category: categoryHardware, Advisory: true},
				fmt.Sprintf("%s loses data, so no install starts by itself. %s", e.Disk.Path, e.Note),
				"Looked for LVM groups and arrays on each disk.", "Choose another installation disk if that data is needed."))
		}
	}
	return checks
}
