package lab

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/lab/fabric"
	"agentgen/internal/plan"
)

// spareNetwork serves DHCP when every network of the cluster is tagged. RFC 2544 sets it aside for test labs.
var spareNetwork = netip.MustParsePrefix("198.18.0.0/24")

// FromCluster describes a lab for a valid cluster: a machine for each listed host and for each further one that the
// install expects, and the gateways, name servers and names that their configuration takes for granted.
func FromCluster(c *cluster.Cluster) (Config, error) {
	if arch := c.Architecture(); arch != "x86_64" {
		return Config{}, fmt.Errorf("the cluster is %s, and the lab runs only x86_64 guests", arch)
	}
	p := c.Plan()
	cfg := Config{Network: networkOf(c, p)}
	for i := range c.Hosts {
		cfg.Machines = append(cfg.Machines, listedMachine(&c.Hosts[i], p))
	}
	for len(cfg.Machines) < c.ExpectedHosts() {
		cfg.Machines = append(cfg.Machines, UnlistedMachine(len(cfg.Machines), p))
	}
	cfg.leaseAddresses(c, p.RendezvousIP)
	cfg.addRecords(p)
	return cfg, nil
}

// UnlistedMachine returns the nth machine of a lab, with a MAC that no host has. It uses DHCP and has no Address yet.
func UnlistedMachine(n int, p *plan.Plan) Machine {
	m := sized("host-"+strconv.Itoa(n), p.MinimumFor(plan.Master), plan.DiskHints{})
	for ; m.NICs == nil; n += 1 << 12 {
		if mac := fmt.Sprintf("52:54:00:1a:%02x:%02x", byte(n>>8), byte(n)); p.HostIndex([]string{mac}) < 0 {
			m.NICs = []NIC{{MAC: mac}}
		}
	}
	m.DHCP = true
	return m
}

func listedMachine(h *cluster.Host, p *plan.Plan) Machine {
	name := cmp.Or(h.Hostname.V, "host-"+strconv.Itoa(h.Index))
	m := sized(name, p.MinimumFor(cmp.Or(h.Role.V, plan.Master)), h.Hints)
	for _, i := range h.Interfaces {
		m.NICs = append(m.NICs, NIC{MAC: i.MAC.V})
	}
	rank := func(addr netip.Addr) int {
		switch {
		case addr == p.RendezvousIP:
			return 3
		case slices.ContainsFunc(p.Cluster.MachineNetworks, func(n netip.Prefix) bool { return n.Contains(addr) }):
			return 2
		}
		return min(addr.BitLen(), 1)
	}
	for _, a := range h.Network.Addresses() {
		if addr := a.Prefix.Addr(); addr.Is4() && rank(addr) > rank(m.Address) {
			m.Address = addr
		}
	}
	m.DHCP = !m.Address.IsValid() && (h.Network == nil || dhcpInterface(h) != "")
	return m
}

// dhcpInterface names the host's first interface that asks for an IPv4 address, if it describes one.
func dhcpInterface(h *cluster.Host) string {
	if h.Network != nil {
		for _, i := range h.Network.Interfaces {
			if i.IPv4.Dynamic && !i.Down {
				return i.Name
			}
		}
	}
	return ""
}

// sized returns a machine that just meets the minimum, with a disk that the hints match.
func sized(name string, least plan.Minimum, hints plan.DiskHints) Machine {
	// The kernel keeps some memory to itself, and a live system holds its files there.
	memory := max(least.MemoryMiB+least.MemoryMiB/8, 1024)
	disk := Disk{SizeGB: max(least.DiskGB, hints.MinSizeGigabytes, 8) + 1, Serial: hints.SerialNumber, Vendor: hints.Vendor, Model: hints.Model, WWN: hints.WWN}
	before := 0
	switch device := strings.TrimPrefix(hints.DeviceName, "/dev/"); {
	case len(device) == 3 && (device[:2] == "sd" || device[:2] == "vd"):
		before = max(0, int(device[2])-'a')
		disk.Bus = map[string]Bus{"sd": SCSI, "vd": Virtio}[device[:2]]
	case strings.HasPrefix(device, "nvme"):
		disk.Bus = NVMe
	case hints.Vendor+hints.Model+hints.WWN+hints.HCTL != "":
		disk.Bus = SCSI
	}
	disks := append(slices.Repeat([]Disk{{SizeGB: disk.SizeGB, Bus: disk.Bus}}, min(before, 7)), disk)
	return Machine{Name: name, CPUs: max(least.CPUs, 1), MemoryMiB: memory, Disks: disks}
}

// networkOf finds the IPv4 subnets, their VLANs and gateways, and the name servers.
func networkOf(c *cluster.Cluster, p *plan.Plan) fabric.Config {
	n := fabric.Config{Reserved: slices.Concat(p.Cluster.APIVIPs, p.Cluster.IngressVIPs, []netip.Addr{p.RendezvousIP})}
	var gateways []netip.Addr
	dhcpVLAN := uint16(0)
	for i := range c.Hosts {
		h := &c.Hosts[i]
		if h.Network == nil {
			continue
		}
		addSubnets(&n, h)
		dhcpVLAN = cmp.Or(dhcpVLAN, vlanOf(h, dhcpInterface(h), 0))
		for _, r := range h.Network.Routes {
			gateways = append(gateways, r.NextHop)
		}
		for _, s := range h.Network.DNSServers {
			if s.Addr.Is4() && !slices.Contains(n.NameServers, s.Addr) {
				n.NameServers = append(n.NameServers, s.Addr)
			}
		}
	}
	for _, subnet := range p.Cluster.MachineNetworks {
		if !slices.ContainsFunc(n.Networks, func(have fabric.Network) bool { return have.Gateway.Overlaps(subnet) }) {
			addSubnet(&n, dhcpVLAN, subnet)
		}
	}
	if !slices.ContainsFunc(n.Networks, func(have fabric.Network) bool { return have.VLAN == 0 }) {
		addSubnet(&n, 0, spareNetwork)
	}
	placeGateways(&n, gateways)
	return n
}

func addSubnets(n *fabric.Config, h *cluster.Host) {
	for _, i := range h.Network.Interfaces {
		for _, a := range i.IPv4.Addresses {
			if !i.Down && a.Prefix.Addr().IsGlobalUnicast() {
				n.Reserved = append(n.Reserved, a.Prefix.Addr())
				addSubnet(n, vlanOf(h, i.Name, 0), a.Prefix)
			}
		}
	}
}

// addSubnet adds a network whose gateway is yet to be placed.
func addSubnet(n *fabric.Config, vlan uint16, subnet netip.Prefix) {
	network := fabric.Network{VLAN: vlan, Gateway: subnet.Masked()}
	if subnet.Addr().Is4() && subnet.Bits() <= 30 && !slices.Contains(n.Networks, network) {
		n.Networks = append(n.Networks, network)
	}
}

// placeGateways gives each network the next hop that the hosts' routes name, or else a free address.
func placeGateways(n *fabric.Config, nextHops []netip.Addr) {
	// An address that a host holds stays the host's.
	taken := slices.Clone(n.Reserved)
	n.NameServers = slices.DeleteFunc(n.NameServers, func(a netip.Addr) bool { return slices.Contains(taken, a) })
	var placed []fabric.Network
	for _, network := range n.Networks {
		subnet := network.Gateway
		if i := slices.IndexFunc(nextHops, func(a netip.Addr) bool { return subnet.Contains(a) && !slices.Contains(taken, a) }); i >= 0 {
			placed = append(placed, fabric.Network{VLAN: network.VLAN, Gateway: netip.PrefixFrom(nextHops[i], subnet.Bits())})
		} else if addr, ok := n.Reserve(subnet); ok {
			placed = append(placed, fabric.Network{VLAN: network.VLAN, Gateway: netip.PrefixFrom(addr, subnet.Bits())})
		}
	}
	n.Networks = placed
	if len(n.NameServers) == 0 && len(placed) > 0 {
		n.NameServers = []netip.Addr{placed[0].Gateway.Addr()}
	}
}

// vlanOf returns the tag that an interface's frames carry on the wire: its own, or that of a port beneath it.
func vlanOf(h *cluster.Host, name string, depth int) uint16 {
	if name == "" || depth > 4 {
		return 0
	}
	if list := h.NetworkDoc.Get("interfaces"); list != nil {
		for _, item := range list.Items {
			if is, id := item.Get("name"), item.Get("vlan").Get("id"); is != nil && is.Text == name && id != nil {
				tag, _ := strconv.ParseUint(id.Text, 0, 12)
				return uint16(tag)
			}
		}
	}
	for _, port := range h.Network.Interfaces {
		if port.Controller == name {
			return vlanOf(h, port.Name, depth+1)
		}
	}
	return 0
}

// leaseAddresses chooses what DHCP gives each machine. If no host holds the rendezvous address, the first
// control plane that asks gets it.
func (cfg *Config) leaseAddresses(c *cluster.Cluster, rendezvous netip.Addr) {
	unclaimed := !slices.ContainsFunc(cfg.Machines, func(m Machine) bool { return m.Address == rendezvous })
	for i := range cfg.Machines {
		m := &cfg.Machines[i]
		if !m.DHCP {
			continue
		}
		vlan, role := uint16(0), plan.Master
		if i < len(c.Hosts) {
			vlan, role = vlanOf(&c.Hosts[i], dhcpInterface(&c.Hosts[i]), 0), cmp.Or(c.Hosts[i].Role.V, role)
		}
		if unclaimed && role == plan.Master && rendezvous.Is4() {
			m.Address, unclaimed = rendezvous, false
		} else {
			m.Address = cfg.FreeAddress(vlan, rendezvous)
		}
	}
}

// FreeAddress reserves an address on a VLAN, in the subnet of near if that is on it. It is invalid when none is left.
func (cfg *Config) FreeAddress(vlan uint16, near netip.Addr) netip.Addr {
	networks := cfg.Network.Networks
	i := cfg.Network.NetworkOf(near)
	if i < 0 || networks[i].VLAN != vlan {
		i = slices.IndexFunc(networks, func(n fabric.Network) bool { return n.VLAN == vlan })
	}
	if i < 0 {
		return netip.Addr{}
	}
	addr, _ := cfg.Network.Reserve(networks[i].Gateway)
	return addr
}

// addRecords publishes the hosts' and the cluster's names. With no VIPs, the latter lead to the rendezvous host.
func (cfg *Config) addRecords(p *plan.Plan) {
	domain := "." + p.Cluster.Domain()
	add := func(name string, addrs ...netip.Addr) {
		if len(addrs) == 0 {
			addrs = []netip.Addr{p.RendezvousIP}
		}
		for _, addr := range addrs {
			cfg.Network.Records = append(cfg.Network.Records, fabric.Record{Name: name, Addr: addr})
		}
	}
	for _, m := range cfg.Machines {
		if strings.Contains(m.Name, ".") {
			add(m.Name, m.Address)
		} else {
			add(m.Name+domain, m.Address)
		}
	}
	add("api"+domain, p.Cluster.APIVIPs...)
	add("api-int"+domain, p.Cluster.APIVIPs...)
	add("*.apps"+domain, p.Cluster.IngressVIPs...)
}
