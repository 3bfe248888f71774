package follow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/signoff"
)

// Markdown returns the record as a document to hand over.
func (r Record) Markdown() string {
	var hosts, disks, cables [][]string
	for _, h := range r.Hosts {
		inv, maker := h.Inventory, h.Inventory.SystemVendor
		hosts = append(hosts, []string{
			h.Hostname, string(h.Role), prose.List(h.Addresses), strings.TrimSpace(maker.Manufacturer + " " + maker.ProductName), maker.SerialNumber,
			fmt.Sprint(inv.CPU.Count), api.FormatMemory(inv.Memory.PhysicalBytes), inv.Boot.CurrentBootMode, hostState(h.HostSummary),
		})
		for _, d := range inv.Disks {
			if !d.IsInstallationMedia {
				disks = append(disks, []string{h.Hostname, d.Path, api.FormatSize(d.SizeBytes), strings.TrimSpace(d.Vendor + " " + d.Model), d.Serial, d.WWN, useOf(h, d)})
			}
		}
		for _, nic := range inv.Interfaces {
			link, wire := "down", cmp.Or(nic.Wire, &api.Wire{})
			if nic.HasCarrier && nic.SpeedMbps > 0 {
				link = fmt.Sprint(nic.SpeedMbps, " Mbit/s")
			} else if nic.HasCarrier {
				link = "up"
			}
			cables = append(cables, []string{
				h.Hostname, nic.Name, nic.MACAddress, link, fmt.Sprint(nic.MTU), prose.List(slices.Concat(nic.IPv4Addresses, nic.IPv6Addresses)), wire.Switch, wire.Port,
			})
		}
	}
	doc := "# As built: " + signoff.MarkdownText(r.Cluster.Name+"."+r.Cluster.BaseDomain) + "\n"
	for _, t := range []signoff.Table{
		{Title: "Cluster", Header: []string{"Fact", "Value"}, Rows: r.facts()},
		{Title: "Hosts", Header: []string{"Host", "Role", "Addresses", "Model", "Serial number", "CPUs", "Memory", "Firmware", "State"}, Rows: hosts},
		{Title: "Disks", Header: []string{"Host", "Disk", "Size", "Model", "Serial number", "WWN", "Use"}, Rows: disks},
		{Title: "Interfaces and cabling", Header: []string{"Host", "Interface", "MAC", "Link", "MTU", "Addresses", "Switch", "Port"}, Rows: cables},
		differences(r.Cluster.Settings),
		{Title: "Checks", Header: []string{"Check", "Result", "Hosts", "Message"}, Rows: r.checks()},
	} {
		if len(t.Rows) > 0 {
			doc += "\n" + t.Markdown()
		}
	}
	return doc
}

func (r Record) facts() [][]string {
	o := r.Cluster
	when := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format("2006-01-02 15:04 UTC")
	}
	rows := [][]string{
		{"Recorded", when(r.TakenAt)}, {"Phase then", string(o.Phase)}, {"Install started", when(r.StartedAt)}, {"Install mode", string(o.Mode)},
		{"OpenShift", o.Version}, {"Release", r.Release}, {"Base ISO", r.Base}, {"agentgen", r.MadeBy},
		{"API VIPs", prose.List(o.APIVIPs)}, {"Ingress VIPs", prose.List(o.IngressVIPs)},
	}
	if c := r.Installed; c != nil {
		rows = append(rows, []string{"Cluster when last seen", fmt.Sprintf("%s, with %d of %d nodes and %d of %d operators ready",
			cmp.Or(c.Version, "no version yet"), ready(c.Nodes), len(c.Nodes), ready(c.Operators), len(c.Operators))}, []string{"Console", c.ConsoleURL})
	}
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}

func useOf(h api.HostRecord, d api.Disk) string {
	if h.Disk != nil && h.Disk.SameDevice(d) {
		return "Installation disk"
	}
	if i := slices.IndexFunc(h.Effects, func(e api.Effect) bool { return e.Disk.SameDevice(d) }); i >= 0 {
		return h.Effects[i].Fate.Label()
	}
	return "Not touched"
}

// checks gives a row to each check that passed, for all the hosts that passed it, and one to each other result.
func (r Record) checks() (rows [][]string) {
	var order []api.Check
	hosts := map[api.Check][]string{}
	add := func(host string, checks []api.Check) {
		for _, c := range checks {
			key := api.Check{ID: c.ID, Status: c.Status}
			if c.Status != api.Success {
				key.Message, key.Advisory = c.Message, c.Advisory
			}
			if hosts[key] == nil {
				order = append(order, key)
			}
			hosts[key] = slices.Compact(append(hosts[key], host))
		}
	}
	add("the cluster", r.Cluster.Checks)
	for _, h := range r.Hosts {
		add(h.Hostname, h.Checks)
	}
	slices.SortStableFunc(order, func(a, b api.Check) int { return strings.Compare(string(a.Status), string(b.Status)) })
	for _, c := range order {
		result, who := map[api.CheckStatus]string{api.Success: "Passed", api.Pending: "Pending", api.Failure: "Failed"}[c.Status], prose.List(hosts[c])
		if c.Status == api.Failure && c.Advisory {
			result = "Warning"
		}
		if len(hosts[c]) == len(r.Hosts) && len(r.Hosts) > 1 {
			who = "all"
		}
		rows = append(rows, []string{c.ID, result, who, c.Message})
	}
	return rows
}

func differences(s api.Settings) signoff.Table {
	t := signoff.Table{Title: "Changed on site", Header: []string{"Host", "Setting", "In the files", "Running"}}
	for _, d := range s.Differences {
		t.Rows = append(t.Rows, []string{cmp.Or(d.Host, "all hosts"), d.Label, d.From, d.To})
	}
	return t
}

// onSite is the part of a status that says what was changed since the image was made.
func onSite(s api.Settings) (text string) {
	if s.Latest.State == api.TrialUndone {
		text = "\n" + prose.Line(s.Latest.Message) + "\n"
	}
	if t := differences(s); len(t.Rows) > 0 {
		t.Note = "'agentgen status --format patch' gives a patch that brings the files up to date."
		text += "\n" + t.Text()
	}
	return text
}
