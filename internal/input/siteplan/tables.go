package siteplan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// table is one section of the text and Markdown forms. Its cells are plain text.
type table struct {
	title string
	// note stands above the rows, or in their place.
	note   string
	header []string
	rows   [][]string
}

func (p *Plan) tables() []table {
	tables := []table{p.summary(), p.hostTable(), p.linkTable(), p.windowsTable(), p.dnsTable(), p.portTable(), p.poolTable(), p.diskTable()}
	return slices.DeleteFunc(tables, func(t table) bool { return len(t.rows) == 0 && t.note == "" })
}

func (p *Plan) summary() table {
	c := p.Cluster
	rows := [][]string{
		{"Domain", c.Domain},
		{"Release", c.Release},
		{"Install mode", string(c.InstallMode)},
		{"Platform", c.Platform + ", " + c.Architecture},
		{"Hosts", fmt.Sprintf("%d control plane, %d arbiter, %d worker", c.ControlPlanes, c.Arbiters, c.Workers)},
		{"Machine network", prose.List(c.MachineNetworks)},
		{"Rendezvous address", c.RendezvousIP.String()},
		{"API VIP", prose.List(c.APIVIPs)},
		{"Ingress VIP", prose.List(c.IngressVIPs)},
		{"Kept for pods and services", prose.List(c.InternalNetworks)},
	}
	return table{title: "Cluster", header: []string{"Setting", "Value"}, rows: slices.DeleteFunc(rows, func(r []string) bool { return r[1] == "" })}
}

func (p *Plan) hostTable() table {
	t := table{title: "Hosts", header: []string{"Host", "Role", "Addresses", "Gateway", "Name servers", "MAC addresses"}}
	if p.UnlistedHosts > 0 {
		t.note = fmt.Sprintf("Not listed, and expected to use DHCP: %d.", p.UnlistedHosts)
	}
	for _, h := range p.Hosts {
		role, addresses := string(h.Role), prose.Texts(h.Addresses)
		if h.RoleAssumed {
			role += " (assumed)"
		}
		if h.Rendezvous {
			role += ", rendezvous"
		}
		if h.DHCP {
			addresses = append(addresses, "DHCP")
		}
		var macs []string
		for _, nic := range h.Interfaces {
			macs = append(macs, nic.MAC+" ("+nic.Name+")")
		}
		t.rows = append(t.rows, []string{h.Name, role, strings.Join(addresses, ", "), prose.List(h.Gateways), prose.List(h.DNSServers), strings.Join(macs, ", ")})
	}
	return t
}

func (p *Plan) linkTable() table {
	t := table{title: "Switch ports", header: []string{"Host", "The switch must match"}}
	for _, h := range p.Hosts {
		if len(h.Links) > 0 {
			t.rows = append(t.rows, []string{h.Name, strings.Join(h.Links, "; ")})
		}
	}
	return t
}

func (p *Plan) windowsTable() table {
	t := table{title: "Windows hosts", header: []string{"Host", "DNS name", "Address"}}
	for _, h := range p.WindowsHosts {
		address := ""
		if h.Address.IsValid() {
			address = h.Address.String()
		}
		t.rows = append(t.rows, []string{h.Name, h.DNSName, address})
	}
	return t
}

func (p *Plan) dnsTable() table {
	t := table{title: "DNS records", header: []string{"Name", "Type", "Value", "Need", "For"}}
	for _, r := range p.DNS {
		t.rows = append(t.rows, []string{r.Name, r.Type, r.Value, map[bool]string{true: "required", false: "optional"}[r.Required], r.Purpose})
	}
	return t
}

func (p *Plan) portTable() table {
	t := table{title: "Firewall ports", header: []string{"Protocol", "Ports", "From", "To", "For"}}
	for _, r := range p.Ports {
		t.rows = append(t.rows, []string{r.Protocol, r.Ports, r.From, r.To, r.Purpose})
	}
	return t
}

func (p *Plan) poolTable() table {
	t := table{title: "Load balancer", note: "None is needed.", header: []string{"Pool", "Port", "Address", "Members", "Health check"}}
	for _, pool := range p.LoadBalancer {
		t.note = "Pass TCP through, with no TLS termination and no session persistence for the API."
		members := slices.Clone(pool.Members)
		if pool.UnlistedMembers > 0 {
			members = append(members, fmt.Sprintf("%d not listed", pool.UnlistedMembers))
		}
		t.rows = append(t.rows, []string{pool.Name, strconv.Itoa(pool.Port), cmp.Or(prose.List(pool.Addresses), "yours"), strings.Join(members, ", "), pool.HealthCheck})
	}
	return t
}

func (p *Plan) diskTable() table {
	t := table{title: "Disks that will be erased", header: []string{"Host", "Disk", "Warning"}}
	for _, h := range p.Hosts {
		t.rows = append(t.rows, []string{h.Name, h.Disk.Description, h.Disk.Warning})
	}
	if p.UnlistedHosts > 0 {
		d := describeDisk(plan.DiskHints{})
		t.rows = append(t.rows, []string{"each host that is not listed", d.Description, d.Warning})
	}
	return t
}
