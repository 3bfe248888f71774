package redfish

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// Check signs in to each BMC, finds its drive, and compares its server with the host that the files list. It changes nothing.
func Check(ctx context.Context, targets []Target, hosts []cluster.Host, opts Options) []Result {
	opts.CheckOnly = true
	results := Boot(ctx, targets, opts)
	for i := range results {
		r := &results[i]
		listed := slices.IndexFunc(hosts, func(h cluster.Host) bool { return h.Label() == r.Host })
		if r.hardware == nil || listed < 0 {
			continue
		}
		r.compareMACs(&hosts[listed], results)
		r.compareDisks(&hosts[listed])
		r.compareSerial(&hosts[listed])
		if r.OK = len(r.Mismatches) == 0; !r.OK {
			r.Error = "the files do not match the server that the BMC reports"
		}
	}
	return results
}

func (r *Result) mismatch(format string, args ...any) {
	r.Mismatches = append(r.Mismatches, fmt.Sprintf(format, args...))
}

func (r *Result) warn(format string, args ...any) {
	r.Warning = strings.TrimPrefix(r.Warning+"; "+fmt.Sprintf(format, args...), "; ")
}

// knows reports whether the BMC gave the whole list of a part, and warns if it did not.
func (r *Result) knows(part string, count int) bool {
	why, failed := r.hardware.Unread[part]
	if failed || count == 0 {
		r.warn("the %s were not compared: %s", part, cmp.Or(why, "the BMC lists none"))
	}
	return !failed && count > 0
}

func (r *Result) compareMACs(h *cluster.Host, all []Result) {
	nics := r.hardware.NICs
	if len(h.Interfaces) == 0 || !r.knows(partNICs, len(nics)) {
		return
	}
	var unlisted []string
	for _, n := range nics {
		if !slices.ContainsFunc(h.Interfaces, func(i cluster.Interface) bool { return i.MAC.V == n.MAC }) {
			unlisted = append(unlisted, n.MAC)
		}
	}
	for _, listed := range h.Interfaces {
		mac := listed.MAC
		if i := indexOfMAC(nics, mac.V); i >= 0 {
			if nics[i].Link == "down" {
				r.warn("%s (%s, %s) has no link", listed.Name.V, mac.V, nics[i].Slot)
			}
			continue
		}
		owner := slices.IndexFunc(all, func(o Result) bool { return o.hardware != nil && indexOfMAC(o.hardware.NICs, mac.V) >= 0 })
		switch meant := nearest(mac.V, unlisted); {
		case owner >= 0:
			r.mismatch("%s: %s is in the server behind the BMC of %s: the MACs or the BMC addresses are swapped", mac.Pos, mac.V, all[owner].Host)
		case meant != "":
			r.mismatch("%s: the server has no NIC with the MAC %s; did you mean %s?", mac.Pos, mac.V, meant)
		default:
			r.mismatch("%s: the server has no NIC with the MAC %s, unless on a card that its BMC cannot see. Its MACs that are not listed: %s",
				mac.Pos, mac.V, cmp.Or(prose.List(unlisted), "none"))
		}
	}
}

// nearest returns the one of macs that is fewest digits away from mac, if a slip could explain it.
func nearest(mac string, macs []string) (best string) {
	least := 3
	for _, other := range macs {
		differ := 0
		for i := range min(len(mac), len(other)) {
			if mac[i] != other[i] {
				differ++
			}
		}
		if differ < least {
			best, least = other, differ
		}
	}
	return best
}

func (r *Result) compareDisks(h *cluster.Host) {
	// Only Linux knows a disk's name and SCSI address, and it gives ATA as the vendor of many.
	hints := h.Hints
	hints.DeviceName, hints.HCTL, hints.Vendor = "", "", ""
	if rest := (plan.DiskHints{DeviceName: h.Hints.DeviceName, HCTL: h.Hints.HCTL, Vendor: h.Hints.Vendor}).Terms(); rest != "" {
		r.warn("only the host can check %s", rest)
	}
	disks := r.hardware.Disks
	if hints != (plan.DiskHints{}) && r.knows(partDisks, len(disks)) && !slices.ContainsFunc(disks, func(d Disk) bool { return d.mayFit(hints) }) {
		r.mismatch("%s: no disk matches the root device hints (%s). The server has: %s", h.HintsPos, hints.Terms(), prose.List(disks))
	}
}

// mayFit applies the hosts' own rule, and lets each hint pass of which the BMC knows nothing, or spells otherwise than Linux.
func (d Disk) mayFit(hints plan.DiskHints) bool {
	seen := api.Disk{
		Serial: cmp.Or(d.Serial, hints.SerialNumber), WWN: cmp.Or(d.WWN, hints.WWN), DriveType: d.Kind,
		Model: strings.ToLower(d.Vendor + " " + d.Model), SizeBytes: cmp.Or(d.SizeBytes, math.MaxInt64),
	}
	if hints.Model = strings.ToLower(hints.Model); d.Model == "" || d.Kind == kindVolume || strings.Contains(hints.Model, strings.ToLower(d.Model)) {
		hints.Model = ""
	}
	if d.Kind != "HDD" && d.Kind != "SSD" {
		hints.Rotational = nil
	}
	// Linux gives the WWN of many SAS disks as their serial number.
	if strings.EqualFold("0x"+hints.SerialNumber, d.WWN) {
		hints.SerialNumber = ""
	}
	return len(api.MatchDisks(hints, []api.Disk{seen})) > 0
}

func (r *Result) compareSerial(h *cluster.Host) {
	if serial := r.hardware.Serial; h.Serial.OK() && serial != "" && !strings.EqualFold(h.Serial.V, serial) {
		r.mismatch("%s: the server's serial number is %s, not %s: correct it, or the BMC's address", h.Serial.Pos, serial, h.Serial.V)
	}
}
