package cluster

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
)

// ignitionStorage is the part of an Ignition config that can destroy data. Later versions spell it the same.
type ignitionStorage struct {
	Storage struct {
		Disks []struct {
			Device     string
			WipeTable  bool
			Partitions []struct {
				Label              string
				WipePartitionEntry bool
			}
		}
		Raid []struct{ Devices []string }
		Luks []struct {
			Device     string
			WipeVolume bool
		}
		Filesystems []struct {
			Device         string
			WipeFilesystem bool
		}
	}
}

// wipes lists the devices that the user's configs erase at a host's first boot, and those that are taken for storage.
func (c *Cluster) wipes() (wipes []plan.Wipe) {
	add := func(role plan.Role, source string, config []byte) {
		for _, device := range wipedDevices(config) {
			wipes = append(wipes, plan.Wipe{Role: role, Device: device, Source: source})
		}
	}
	for _, m := range c.Manifests {
		metadata := m.Doc.Get("metadata")
		kind, config := m.Doc.Get("kind"), m.Doc.Get("spec").Get("config")
		role, name := metadata.Get("labels").Get("machineconfiguration.openshift.io/role"), metadata.Get("name")
		if !c.Settings.Mode.UsesEngine() || kind == nil || kind.Text != "MachineConfig" || config == nil || role == nil {
			continue
		}
		source := "A MachineConfig in " + m.Name
		if name != nil {
			source = "The MachineConfig " + name.Text
		}
		add(plan.Role(role.Text), source, config.JSON())
	}
	for _, role := range slices.Sorted(maps.Keys(c.Settings.RoleIgnition)) {
		add(role, "Your Ignition config", []byte(c.Settings.RoleIgnition[role]))
	}
	if c.Settings.Mode.UsesEngine() {
		wipes = append(wipes, c.claims()...)
	}
	return wipes
}

// wipedDevices leaves out what lies on the installation disk, and what the config makes itself before it wipes it.
func wipedDevices(config []byte) (devices []string) {
	var parsed ignitionStorage
	_ = json.Unmarshal(config, &parsed) // A field of the wrong type is skipped, and Ignition refuses the config.
	storage, labels := parsed.Storage, []string{"root", "boot", "EFI-SYSTEM", "BIOS-BOOT"}
	for _, disk := range storage.Disks {
		wiped := disk.WipeTable
		for _, partition := range disk.Partitions {
			wiped, labels = wiped || partition.WipePartitionEntry, append(labels, partition.Label)
		}
		if wiped {
			devices = append(devices, disk.Device)
		}
	}
	for _, array := range storage.Raid {
		devices = append(devices, array.Devices...)
	}
	for _, volume := range storage.Luks {
		if volume.WipeVolume {
			devices = append(devices, volume.Device)
		}
	}
	for _, fs := range storage.Filesystems {
		if fs.WipeFilesystem {
			devices = append(devices, fs.Device)
		}
	}
	slices.Sort(devices)
	return slices.DeleteFunc(slices.Compact(devices), func(device string) bool {
		dir, name := path.Split(device)
		byLabel := dir == "/dev/disk/by-partlabel/" || dir == "/dev/disk/by-label/"
		made := dir == "/dev/md/" && len(storage.Raid) > 0 || (dir == "/dev/mapper/" || strings.HasPrefix(name, "dm-name-")) && len(storage.Luks) > 0
		return device == "" || byLabel && slices.Contains(labels, name) || made || strings.HasPrefix(name, "coreos-boot-disk")
	})
}
