package openshift

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
)

// diskPatch adds to patch what makes the engine write to the chosen disk, clear those that it was asked to, and spare the rest.
func diskPatch(patch object, ours *backend.Host, theirs *host) error {
	disks := theirs.Inventory.value.Disks
	chosen, err := installationDisk(ours.Disk, disks)
	if err != nil {
		return err
	}
	erased := []string{chosen}
	for _, d := range api.DisksWith(api.Cleared, ours.Effects) {
		cleared, err := engineDisk(d, disks)
		if err != nil {
			return err
		}
		if !slices.Contains(theirs.ToFormat, cleared.ID) {
			return fmt.Errorf("it does not clear the disk %s, so wipe that one yourself", d)
		}
		erased = append(erased, cleared.ID)
	}
	if chosen != theirs.DiskID {
		patch["disks_selected_config"] = []object{{"id": chosen, "role": "install"}}
	}
	if changes := spareOthers(erased, theirs); len(changes) > 0 {
		patch["disks_skip_formatting"] = changes
	}
	return nil
}

// engineDisk returns the engine's entry for one of our disks. The two agents may prefer different links to a device
// and read its serial differently, but they agree on its kernel name while renewInventories keeps them to one boot.
func engineDisk(ours api.Disk, disks []api.Disk) (api.Disk, error) {
	i := slices.IndexFunc(disks, func(d api.Disk) bool { return d.Path == ours.Path && d.SizeBytes == ours.SizeBytes })
	if i < 0 {
		return ours, fmt.Errorf("its agent does not see the disk %s", ours)
	}
	theirs := disks[i]
	otherWWN := ours.WWN != "" && theirs.WWN != "" && !strings.EqualFold(ours.WWN, theirs.WWN)
	otherSerial := ours.Serial != "" && ours.Serial != theirs.Serial && slices.ContainsFunc(disks, func(d api.Disk) bool { return d.Serial == ours.Serial })
	if otherWWN || otherSerial {
		return ours, fmt.Errorf("its agent takes %s for %s", ours, theirs)
	}
	// The installer follows the id as a link, and udev moves a link between the disks that claim it.
	if theirs.ID == theirs.ByID && slices.ContainsFunc(disks, func(d api.Disk) bool {
		return theirs.WWN != "" && d.WWN == theirs.WWN && d.DriveType != "Multipath" && (d.Serial != theirs.Serial || d.SizeBytes != theirs.SizeBytes)
	}) {
		return ours, fmt.Errorf("it would find the disk %s by a WWN that another disk has too", ours)
	}
	return theirs, nil
}

// installationDisk returns the engine's id for the chosen disk.
func installationDisk(chosen *api.Disk, disks []api.Disk) (string, error) {
	if chosen == nil {
		return "", errors.New("no installation disk is chosen")
	}
	disk, err := engineDisk(*chosen, disks)
	if err != nil {
		return "", err
	}
	// A SAN disk is installed through the multipath device that holds its paths.
	holders := strings.Split(disk.Holders, ",")
	if i := slices.IndexFunc(disks, func(d api.Disk) bool { return d.DriveType == "Multipath" && slices.Contains(holders, d.Name) }); i >= 0 {
		disk = disks[i]
	}
	if e := disk.Eligibility; !e.Eligible {
		return "", fmt.Errorf("the disk %s is not eligible: %s", chosen, strings.Join(e.Reasons, "; "))
	}
	return disk.ID, nil
}

// spareOthers keeps the engine from wiping every bootable disk. It also takes the mark off those that are to be
// erased, and off disks that have gone, which fails a validation.
func spareOthers(erased []string, h *host) (changes []object) {
	for _, id := range h.ToFormat {
		if !slices.Contains(erased, id) && !slices.Contains(h.Spared, id) {
			changes = append(changes, object{"disk_id": id, "skip_formatting": true})
		}
	}
	for _, id := range h.Spared {
		if slices.Contains(erased, id) || !slices.ContainsFunc(h.Inventory.value.Disks, func(d api.Disk) bool { return d.ID == id }) {
			changes = append(changes, object{"disk_id": id, "skip_formatting": false})
		}
	}
	return changes
}

// naming changes whenever a kernel name may have come to mean another disk: with a reboot, or a disk plugged or pulled.
func naming(h *backend.Host) string {
	sum := sha256.New()
	fmt.Fprintln(sum, h.BootID)
	for _, d := range h.Inventory.Disks {
		if d.Eligibility.Eligible {
			fmt.Fprintf(sum, "%q %q %q %q %d\n", d.Path, d.ByPath, d.WWN, d.Serial, d.SizeBytes)
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:12])
}

// renewInventories removes from the engine each host whose disks may have other names than its inventory there says.
// From 4.22 the engine keeps that inventory when an agent registers again during preparation, and nothing in it tells its age.
func (s *step) renewInventories(ctx context.Context) {
	if s.record.Namings == nil {
		s.record.Namings = map[string]string{}
	}
	for i := range s.in.Hosts {
		ours := &s.in.Hosts[i]
		if !s.outdated(ours) {
			s.record.Namings[ours.ID] = naming(ours)
			continue
		}
		// After a failure it stays outdated, which holds the install back.
		if s.forget(ctx, ours.ID) == nil {
			s.record.Namings[ours.ID] = naming(ours)
		}
	}
}

// forget removes a host from the engine, and has its agent register it afresh.
func (s *step) forget(ctx context.Context, hostID string) error {
	if theirs := s.matched[hostID]; theirs != nil {
		if err := s.try("remove "+theirs.ID, func() error { return s.client.remove(ctx, s.hostPath(theirs)) }); err != nil {
			return err
		}
		s.cluster.Hosts = slices.DeleteFunc(s.cluster.Hosts, func(h *host) bool { return h == theirs })
		delete(s.matched, hostID)
	}
	s.restartAgent(hostID)
	return nil
}

func (s *step) outdated(ours *backend.Host) bool {
	known, ok := s.record.Namings[ours.ID]
	return ok && known != naming(ours)
}

// watchPreparation calls a preparation off if the engine would go on from it to write to other disks than ours.
// The attempt then tries again, once the engine has been put right.
func (s *step) watchPreparation(ctx context.Context) {
	for i := range s.in.Hosts {
		ours, patch := &s.in.Hosts[i], object{}
		theirs := s.matched[ours.ID]
		if theirs == nil || !s.outdated(ours) && diskPatch(patch, ours, theirs) == nil && len(patch) == 0 {
			continue
		}
		s.backend.preparationError = ours.Hostname + " has booted again, or its disks have changed"
		s.callOff(ctx)
		return
	}
}
