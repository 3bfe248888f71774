package lab

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/boot/lab/fabric"
	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/nmstate"
)

// FromCluster describes a lab for a valid cluster: a machine for each listed host and for each further one that the
// install expects, and the gateways, name servers and names that their configuration takes for granted.
func FromCluster(c *cluster.Cluster) (Config, error) {
	if _, err := platformFor(c.Architecture()); err != nil {
		return Config{}, err
	}
	p := c.Plan()
	cfg := Config{Architecture: c.Architecture(), Network: networkOf(c, p)}
	for i := range c.Hosts {
		cfg.Machines = append(cfg.Machines, listedMachine(&c.Hosts[i], p))
	}
	for len(cfg.Machines) < c.ExpectedHosts() {
		cfg.Machines = append(cfg.Machines, unlistedMachine(len(cfg.Machines), p))
	}
	cfg.connectUntagged(c)
	cfg.leaseAddresses(c, p.RendezvousIP)
	cfg.addRecords(p)
	return cfg, nil
}

// unlistedMachine returns the nth machine of a lab, with a MAC that no host has. It uses DHCP and has no Address yet.
func unlistedMachine(n int, p *plan.Plan) Machine {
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
	name := cmp.Or(h.Hostname.V, h.Object, "host-"+strconv.Itoa(h.Index))
	m := sized(name, p.MinimumFor(cmp.Or(h.Role.V, plan.Master)), h.Hints)
	m.Serial = h.Serial.V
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

// mainInterface names the interface that has the address or, failing that, asks for one.
func mainInterface(h *cluster.Host, addr netip.Addr) string {
	if h.Network != nil {
		for _, i := range h.Network.Interfaces {
			if slices.ContainsFunc(i.IPv4.Addresses, func(a nmstate.Address) bool { return a.Prefix.Addr() == addr }) {
				return i.Name
			}
		}
	}
	return dhcpInterface(h)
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

// connectUntagged puts each machine that does not tag its own traffic on the VLAN where its address belongs.
// Under DHCP that is the rendezvous host's.
func (cfg *Config) connectUntagged(c *cluster.Cluster) {
	for i := range cfg.Machines {
		m := &cfg.Machines[i]
		network := cfg.Network.NetworkOf(cmp.Or(m.Address, c.RendezvousIP.V))
		if network >= 0 && (i >= len(c.Hosts) || vlanOf(&c.Hosts[i], mainInterface(&c.Hosts[i], m.Address), 0) == 0) {
			m.NativeVLAN = cfg.Network.Networks[network].VLAN
		}
	}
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
		vlan, role := m.NativeVLAN, plan.Master
		if i < len(c.Hosts) {
			h := &c.Hosts[i]
			vlan, role = cmp.Or(vlanOf(h, dhcpInterface(h), 0), vlan), cmp.Or(h.Role.V, role)
		}
		if unclaimed && role == plan.Master && rendezvous.Is4() {
			m.Address, unclaimed = rendezvous, false
		} else {
			m.Address = cfg.freeAddress(vlan, rendezvous)
		}
	}
}

// freeAddress reserves an address on a VLAN, in the subnet of near if that is on it. It is invalid when none is left.
func (cfg *Config) freeAddress(vlan uint16, near netip.Addr) netip.Addr {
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
