package redfish

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
)

// Disk is what the host will see as one: a drive, or a RAID volume. What the BMC does not say is zero.
type Disk struct {
	Name      string `json:"name,omitempty"`
	SizeBytes int64  `json:"sizeBytes,omitempty"`
	// Kind is HDD, SSD or volume.
	Kind   string `json:"kind,omitempty"`
	Vendor string `json:"vendor,omitempty"`
	Model  string `json:"model,omitempty"`
	Serial string `json:"serial,omitempty"`
	// WWN is spelt as Linux does.
	WWN string `json:"wwn,omitempty"`
}

const kindVolume = "volume"

// String ends with the hint that chooses the disk, if the BMC gives one.
func (d Disk) String() string {
	words := []string{d.Kind, cmp.Or(d.Model, d.Name)}
	if d.SizeBytes > 0 {
		words = slices.Insert(words, 0, api.FormatSize(d.SizeBytes))
	}
	if d.Serial != "" {
		words = append(words, "serial="+d.Serial)
	} else if d.WWN != "" {
		words = append(words, "wwn="+d.WWN)
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// device is a Drive, a Volume, or a device of a SimpleStorage.
type device struct {
	link
	Name, Manufacturer, Model, SerialNumber, MediaType string
	VolumeType, RAIDType                               string
	CapacityBytes                                      int64
	Status                                             status
	Identifiers                                        []struct{ DurableName, DurableNameFormat string }
	Links                                              struct{ Drives []link }
}

// readDisks reads Storage or, on BMCs that are older than that, SimpleStorage.
func (s *session) readDisks(ctx context.Context, sys system) (disks []Disk, err error) {
	controllers, err := members[controller](ctx, s, sys.Storage)
	if err == nil && len(controllers) == 0 {
		controllers, err = members[controller](ctx, s, sys.SimpleStorage)
	}
	for _, c := range controllers {
		devices, err := s.devices(ctx, c)
		if err != nil {
			return disks, err
		}
		for _, d := range devices {
			// A SimpleStorage also lists empty bays and backplanes.
			if !d.Status.absent() && (d.CapacityBytes > 0 || d.Path != "") {
				disks = append(disks, s.disk(d))
			}
		}
	}
	return disks, err
}

// controller is a Storage or a SimpleStorage.
type controller struct {
	Drives  []link
	Volumes link
	Devices []device
}

// devices lists a controller's RAID volumes, and the drives that are in none.
func (s *session) devices(ctx context.Context, c controller) ([]device, error) {
	volumes, err := members[device](ctx, s, c.Volumes)
	if err != nil {
		return nil, err
	}
	found, free := c.Devices, c.Drives
	for _, v := range volumes {
		// A drive that is passed through may be listed as a volume too.
		if len(v.Links.Drives) == 1 && (v.VolumeType == "RawDevice" || v.RAIDType == "None" || v.VolumeType+v.RAIDType == "") {
			continue
		}
		v.MediaType = kindVolume
		found = append(found, v)
		free = slices.DeleteFunc(free, func(drive link) bool { return slices.Contains(v.Links.Drives, drive) })
	}
	drives, err := each[device](ctx, s, free)
	return append(found, drives...), err
}

func (s *session) disk(d device) Disk {
	disk := Disk{
		Name: s.clean(d.Name), SizeBytes: d.CapacityBytes, Kind: s.clean(d.MediaType),
		Vendor: s.clean(d.Manufacturer), Model: s.clean(d.Model), Serial: s.clean(d.SerialNumber),
	}
	for _, id := range d.Identifiers {
		if prefix := map[string]string{"NAA": "0x", "EUI": "eui.", "NGUID": "eui."}[id.DurableNameFormat]; prefix != "" && id.DurableName != "" {
			disk.WWN = prefix + strings.NewReplacer(":", "", "-", "", "0x", "").Replace(strings.ToLower(s.clean(id.DurableName)))
		}
	}
	return disk
}
