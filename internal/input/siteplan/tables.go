package siteplan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/signoff"
)

type table = signoff.Table

func (p *Plan) tables() []table {
	tables := []table{p.summary(), p.hostTable(), p.windowsTable(), p.dnsTable(), p.portTable(), p.poolTable(), p.diskTable()}
	return slices.DeleteFunc(append(tables, p.Tables()...), func(t table) bool { return len(t.Rows) == 0 && t.Note == "" })
}

func (p *Plan) summary() table {
	c := p.Cluster
	rows := [][]string{
		{"Domain", c.Domain},
		{"Release", cmp.Or(c.MirroredRelease, c.Release)},
		{"Install mode", string(c.InstallMode)},
		{"Platform", c.Platform + ", " + c.Architecture},
		{"Hosts", fmt.Sprintf("%d control plane, %d arbiter, %d worker", c.ControlPlanes, c.Arbiters, c.Workers)},
		{"Machine network", prose.List(c.MachineNetworks)},
		{"Rendezvous address", c.RendezvousIP.String()},
		{"API VIP", prose.List(c.APIVIPs)},
		{"Ingress VIP", prose.List(c.IngressVIPs)},
		{"Kept for pods and services", prose.List(c.InternalNetworks)},
	}
	return table{Title: "Cluster", Header: []string{"Setting", "Value"}, Rows: slices.DeleteFunc(rows, func(r []string) bool { return r[1] == "" })}
}

func (p *Plan) hostTable() table {
	t := table{Title: "Hosts", Header: []string{"Host", "Role", "Addresses", "Gateway", "Name servers", "MAC addresses"}}
	if p.UnlistedHosts > 0 {
		t.Note = fmt.Sprintf("Not listed, and expected to use DHCP: %d.", p.UnlistedHosts)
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
		t.Rows = append(t.Rows, []string{h.Name, role, strings.Join(addresses, ", "), prose.List(h.Gateways), prose.List(h.DNSServers), strings.Join(macs, ", ")})
	}
	return t
}

func (p *Plan) windowsTable() table {
	t := table{Title: "Windows hosts", Header: []string{"Host", "DNS name", "Address"}}
	for _, h := range p.WindowsHosts {
		address := ""
		if h.Address.IsValid() {
			address = h.Address.String()
		}
		t.Rows = append(t.Rows, []string{h.Name, h.DNSName, address})
	}
	return t
}

func (p *Plan) dnsTable() table {
	t := table{Title: "DNS records", Header: []string{"Name", "Type", "Value", "Need", "For"}}
	for _, r := range p.DNS {
		t.Rows = append(t.Rows, []string{r.Name, r.Type, r.Value, map[bool]string{true: "required", false: "optional"}[r.Required], r.Purpose})
	}
	return t
}

func (p *Plan) portTable() table {
	t := table{Title: "Firewall ports", Header: []string{"Protocol", "Ports", "From", "To", "For"}}
	for _, r := range p.Ports {
		t.Rows = append(t.Rows, []string{r.Protocol, r.Ports, r.From, r.To, r.Purpose})
	}
	return t
}

func (p *Plan) poolTable() table {
	t := table{Title: "Load balancer", Note: "None is needed.", Header: []string{"Pool", "Port", "Address", "Members", "Health check"}}
	for _, pool := range p.LoadBalancer {
		t.Note = "Pass TCP through, with no TLS termination and no session persistence for the API."
		members := slices.Clone(pool.Members)
		if pool.UnlistedMembers > 0 {
			members = append(members, fmt.Sprintf("%d not listed", pool.UnlistedMembers))
		}
		t.Rows = append(t.Rows, []string{pool.Name, strconv.Itoa(pool.Port), cmp.Or(prose.List(pool.Addresses), "yours"), strings.Join(members, ", "), pool.HealthCheck})
	}
	return t
}

func (p *Plan) diskTable() table {
	t := table{Title: "Disks that will be erased", Header: []string{"Host", "Disk", "Warning"}}
	for _, h := range p.Hosts {
		t.Rows = append(t.Rows, []string{h.Name, h.Disk.Description, h.Disk.Warning})
	}
	if p.UnlistedHosts > 0 {
		d := describeDisk(plan.DiskHints{})
		t.Rows = append(t.Rows, []string{"each host that is not listed", d.Description, d.Warning})
	}
	return t
}
