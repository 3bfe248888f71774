package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// engineFault says why this release's engine cannot install to an iSCSI disk or a RAID volume, or nothing.
func (s *State) engineFault(inv *api.Inventory, d api.Disk) string {
	r, known := engine.ParseRelease(cmp.Or(s.status.Version, s.plan.Release.Version))
	if !known {
		r = engine.Newest
	}
	switch {
	case !s.plan.Mode.UsesEngine():
	case d.DriveType == api.DriveRAID && !r.Has(engine.RAIDVolumes):
		return fmt.Sprintf("OpenShift %s does not install to a VROC volume", r)
	case d.DriveType != api.DriveISCSI:
	case !r.Has(engine.ISCSI) && s.plan.Cluster.Platform.ExternalName != "oci":
		return fmt.Sprintf("OpenShift %s does not install to iSCSI", r)
	case d.Holders != "" && !r.Has(engine.MultipathISCSI):
		return fmt.Sprintf("OpenShift %s does not install to iSCSI over several paths", r)
	case !r.Has(engine.SharedISCSI) && onDefaultRoute(inv, d.ISCSI.HostIPAddress):
		return "its iSCSI session uses the NIC of the default route, and OpenShift needs another for it"
	}
	return ""
}

// caution says why a disk that can be installed to is taken only if someone names it, or nothing.
func (s *State) caution(d api.Disk) string {
	static := func(h plan.Host) bool { return h.NetworkYAML != "" }
	// One networkConfig makes the engine leave every host's network to --copy-network, which does not work on iSCSI.
	if d.DriveType == api.DriveISCSI && s.plan.Mode.UsesEngine() && slices.ContainsFunc(s.plan.Hosts, static) {
		return strings.TrimSpace("OpenShift does not carry networkConfig to a system on iSCSI, which then needs DHCP. " + d.Caution)
	}
	return d.Caution
}

// onDefaultRoute reports whether every default route of an address's family leaves by the interface that has it.
func onDefaultRoute(inv *api.Inventory, address string) (on bool) {
	everywhere := "0.0.0.0"
	if strings.Contains(address, ":") {
		everywhere = "::"
	}
	holds := func(prefix string) bool { return strings.HasPrefix(prefix, address+"/") }
	for _, route := range inv.Routes {
		if route.Destination != everywhere {
			continue
		}
		if on = slices.ContainsFunc(inv.Interfaces, func(i api.Interface) bool {
			return i.Name == route.Interface && slices.ContainsFunc(slices.Concat(i.IPv4Addresses, i.IPv6Addresses), holds)
		}); !on {
			return false
		}
	}
	return on
}

// namesOneDisk reports whether hints point at a disk, and do not just describe a kind.
func namesOneDisk(h plan.DiskHints) bool { return h.DeviceName+h.SerialNumber+h.WWN+h.HCTL != "" }

// behindVolume reports whether a disk is only part of a RAID volume, which stands for it in the review. That ends
// when the installation disk is part of the volume too.
func (p *place) behindVolume(d api.Disk) bool {
	return slices.ContainsFunc(p.Inventory.Disks, func(volume api.Disk) bool { return volume.MadeOf(d) && !volume.MadeOf(*p.disk) })
}
