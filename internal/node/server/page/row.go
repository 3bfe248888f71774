package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// row is all that a row of the host table shows. Equal rows render the same.
type row struct {
	Key, ID, Name, Address, Search string
	// MACs are written with digits alone.
	MACs                            string
	Rendezvous, Unlisted, LinkLocal bool
	// Apart marks a host that is missing or left out.
	Apart                bool
	Urgency              urgency
	Editable, CanInclude bool
	// CanStandIn offers the question of Include to a host that is included and has no disk.
	CanStandIn, StandsIn bool

	Status      Look
	Stage, Note string
	Working     bool
	Percent     int

	// Roles and Disks are empty when there is nothing to choose.
	Role, Disk                  option
	Roles, Disks                []option
	DiskNote, Hardware, Machine string
}

// urgency ranks the hosts that need attention.
type urgency int

const (
	urgencyNone urgency = iota
	urgencyWarning
	urgencyApart
	urgencyBlocked
)

// rowKey is the ID of a host's row. A missing host has only a name.
func rowKey(id, name string) string {
	if id == "" {
		return "missing-" + strings.ReplaceAll(name, " ", "_")
	}
	return "host-" + id
}

type option struct {
	Value, Label       string
	Selected, Disabled bool
}

func newRow(p *plan.Plan, v *state.View, index int) *row {
	h := &v.Details[index]
	r := &row{
		Key: rowKey(h.ID, h.Hostname), ID: h.ID, Name: h.Hostname, Rendezvous: h.Rendezvous, Unlisted: !h.Listed && len(p.Hosts) > 0,
		Search: strings.ToLower(strings.Join(slices.Concat([]string{h.Hostname}, h.Addresses, h.MACs), " ")),
		MACs:   strings.ToLower(strings.ReplaceAll(strings.Join(h.MACs, " "), ":", "")),
		Apart:  h.Missing || !h.Included, Editable: h.Editable && h.Included, CanInclude: h.Editable && !h.Included,
		Status: StatusLook(h.Status), Role: option{Value: string(h.Role), Label: roleLabel(h.Role)},
	}
	if len(h.Addresses) > 0 {
		r.Address = h.Addresses[0]
	}
	r.LinkLocal = h.LinkLocal != ""
	for _, cable := range h.Cables {
		r.Search += " " + strings.ToLower(cable.Place())
	}
	r.describeState(v, h)
	if h.Missing {
		return r
	}
	r.CanStandIn, r.StandsIn = r.Editable && h.CanStandIn && h.Disk == nil, h.Replaces != ""
	inv := &h.Inventory
	r.Hardware = prose.Count(inv.CPU.Count, "CPU") + " · " + api.FormatMemory(inv.Memory.PhysicalBytes)
	r.Machine = cmp.Or(inv.SystemVendor.ProductName, inv.SystemVendor.Manufacturer)
	if h.Disk != nil {
		r.Disk, r.DiskNote = option{Value: h.Disk.ID, Label: diskLabel(*h.Disk)}, identity(*h.Disk)
	}
	if r.Editable {
		r.Roles, r.Disks = roleOptions(p, h), diskOptions(h)
		r.Disk.Value = cmp.Or(r.Disk.Value, noDisk)
	}
	return r
}

// describeState puts under the status the one thing most worth knowing.
func (r *row) describeState(v *state.View, h *state.HostDetail) {
	r.Urgency = urgencyOf(h, r.Status)
	// After a failure or a cancel, other hosts may still be at work.
	begun := !v.Editable || h.Stage != ""
	r.Working = begun && h.Included && r.Status.Tone == "busy"
	if r.Working {
		r.Percent, r.Stage = h.Percent, h.Stage
		if h.Stage == r.Status.Label {
			r.Stage = ""
		}
	}
	progress := ""
	if begun {
		progress = h.Detail
	}
	first := func(wanted func(api.Check) bool) string {
		if i := slices.IndexFunc(h.Checks, wanted); i >= 0 {
			return h.Checks[i].Message
		}
		return ""
	}
	switch {
	case h.Missing:
		r.Note = "No report from " + strings.Join(h.MACs, ", ")
	case !h.Included:
		r.Note = "Will not be installed."
	case h.Lost:
		r.Note = "The host has stopped reporting."
	case h.Stale && r.Working:
		r.Note = "This is the last that was known."
	case r.Working || !h.Editable || (h.Status == "error" && h.Detail != ""):
		r.Note = h.Detail
	default:
		r.Note = cmp.Or(
			first(func(c api.Check) bool { return c.Status == api.Failure && !c.Advisory }),
			first(func(c api.Check) bool { return c.Status == api.Pending && !c.Advisory }),
			progress,
			first(func(c api.Check) bool { return c.Status == api.Failure }),
		)
	}
}

func urgencyOf(h *state.HostDetail, status Look) urgency {
	blocking := func(c api.Check) bool { return !c.Advisory }
	switch {
	case h.Missing || !h.Included:
		return urgencyApart
	case h.Lost || status.Tone == "bad" || status.Tone == "warn" || slices.ContainsFunc(h.Failing, blocking):
		return urgencyBlocked
	case len(h.Failing) > 0:
		return urgencyWarning
	}
	return urgencyNone
}

func roleOptions(p *plan.Plan, h *state.HostDetail) []option {
	if h.Rendezvous || p.Mode.AddsNodes() {
		return nil
	}
	var options []option
	for _, role := range []plan.Role{plan.Master, plan.Arbiter, plan.Worker} {
		if role != plan.Arbiter || p.Cluster.Arbiters > 0 {
			options = append(options, option{Value: string(role), Label: roleLabel(role), Selected: role == h.Role})
		}
	}
	return options
}

// noDisk is the value of a list in which no disk is chosen. The empty value takes the operator's choice back.
const noDisk = "none"

func diskOptions(h *state.HostDetail) []option {
	var options []option
	if h.Disk == nil {
		options = append(options, option{Value: noDisk, Label: "Choose a disk", Selected: true, Disabled: true})
	}
	for i, d := range h.Inventory.Disks {
		o := option{Value: d.ID, Label: diskLabel(d), Selected: h.Disk != nil && h.Disk.ID == d.ID}
		if id := cmp.Or(d.Serial, d.WWN); id != "" {
			o.Label += " · " + id
		}
		if fault := h.DiskFaults[i]; fault != "" {
			o.Label, o.Disabled = o.Label+" ("+fault+")", true
		}
		options = append(options, o)
	}
	// This entry comes last, so that the others keep their places in a list that is open.
	if h.Chosen {
		label := "Back to the default"
		if h.Hints != "" {
			label = "Back to the hints"
		}
		if h.Automatic != nil {
			label += ": " + h.Automatic.Path
		}
		options = append(options, option{Label: label})
	}
	return options
}

func diskLabel(d api.Disk) string {
	return strings.TrimSpace(fmt.Sprintf("%s · %s %s", d.Path, api.FormatSize(d.SizeBytes), d.DriveType))
}
