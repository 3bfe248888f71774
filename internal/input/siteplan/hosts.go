package siteplan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/signoff"
)

// Host is one listed machine.
type Host struct {
	// Name is the hostname, or else a label for the host.
	Name     string    `json:"name"`
	Hostname string    `json:"hostname,omitempty"`
	Role     plan.Role `json:"role"`
	// RoleAssumed is set when the files give no role and more than one is free: the install may choose otherwise.
	RoleAssumed bool             `json:"roleAssumed,omitempty"`
	Rendezvous  bool             `json:"rendezvous,omitempty"`
	Interfaces  []plan.Interface `json:"interfaces"`
	Addresses   []netip.Prefix   `json:"addresses,omitempty"`
	DHCP        bool             `json:"dhcp"`
	Gateways    []netip.Addr     `json:"gateways,omitempty"`
	DNSServers  []netip.Addr     `json:"dnsServers,omitempty"`
	// Links describes the bonds, VLANs and MTUs that the switch must match.
	Links []string `json:"links,omitempty"`
	Disk  Disk     `json:"disk"`
}

// Disk is the one that a host will lose.
type Disk struct {
	Hints       plan.DiskHints `json:"rootDeviceHints,omitzero"`
	Description string         `json:"description"`
	// Warning is set when the hints may not single out the disk that is meant.
	Warning string `json:"warning,omitempty"`
}

func (b *builder) addHosts(planned []plan.Host) {
	var unhinted []string
	for i := range b.c.Hosts {
		h := describeHost(&b.c.Hosts[i])
		h.Rendezvous = slices.ContainsFunc(h.Addresses, func(a netip.Prefix) bool { return a.Addr() == b.Cluster.RendezvousIP })
		if h.Disk.Hints == (plan.DiskHints{}) {
			unhinted = append(unhinted, h.Name)
		}
		for _, link := range b.Links {
			if link.Host == signoff.NameOf(planned[i]) {
				h.Links = append(h.Links, link.String())
			}
		}
		b.Hosts = append(b.Hosts, h)
	}
	b.assumeRoles()
	if len(unhinted) > 0 {
		b.warnf("No rootDeviceHints for %s: the first suitable disk will be erased, whatever it holds.", strings.Join(unhinted, ", "))
	}
	if b.UnlistedHosts = max(b.c.ExpectedHosts()-len(b.Hosts), 0); b.UnlistedHosts > 0 {
		b.warnf("%d of the %d hosts are not listed. They need DHCP, and have no disk hint: the first suitable disk of each will be erased.",
			b.UnlistedHosts, b.c.ExpectedHosts())
	}
	if !slices.ContainsFunc(b.Hosts, func(h Host) bool { return h.Rendezvous }) {
		b.warnf("DHCP must reserve the rendezvous address %s for a control-plane host.", b.Cluster.RendezvousIP)
	}
	for _, wipe := range b.Wipes {
		if !wipe.Needed && !wipe.ByOperator {
			b.warnf("%s erases %s on each %s, at its first boot.", wipe.Source, wipe.Device, wipe.Role)
		}
	}
	if b.Cluster.AutoInstall {
		b.warnf("autoInstall is on: the disks are erased as soon as every host is ready, with no confirmation.")
	}
}

func (b *builder) warnf(format string, args ...any) {
	b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
}

// assumeRoles fills the free places with the hosts that have no role: control planes first, starting with the rendezvous host.
func (b *builder) assumeRoles() {
	free := map[plan.Role]int{plan.Master: b.Cluster.ControlPlanes, plan.Arbiter: b.Cluster.Arbiters, plan.Worker: b.Cluster.Workers}
	for _, h := range b.Hosts {
		free[h.Role]--
	}
	roles := slices.DeleteFunc(slices.Clone(plan.Roles), func(r plan.Role) bool { return free[r] <= 0 })
	for _, rendezvous := range []bool{true, false} {
		for i := range b.Hosts {
			h := &b.Hosts[i]
			next := slices.IndexFunc(roles, func(r plan.Role) bool { return free[r] > 0 })
			if h.Role == "" && h.Rendezvous == rendezvous && next >= 0 {
				h.Role, h.RoleAssumed = roles[next], len(roles) > 1 && !rendezvous
				free[h.Role]--
			}
		}
	}
}

func describeHost(from *cluster.Host) Host {
	h := Host{Name: from.Label(), Hostname: from.Hostname.V, Role: from.Role.V, DHCP: from.Network == nil, Disk: describeDisk(from.Hints)}
	for _, nic := range from.Interfaces {
		h.Interfaces = append(h.Interfaces, plan.Interface{Name: nic.Name.V, MAC: nic.MAC.V})
	}
	if from.Network == nil {
		return h
	}
	for _, a := range from.Network.Addresses() {
		h.Addresses = append(h.Addresses, a.Prefix)
	}
	for _, r := range from.Network.Routes {
		if r.Destination.Bits() == 0 && r.NextHop.IsValid() && !slices.Contains(h.Gateways, r.NextHop) {
			h.Gateways = append(h.Gateways, r.NextHop)
		}
	}
	for _, s := range from.Network.DNSServers {
		h.DNSServers = append(h.DNSServers, s.Addr)
	}
	for _, i := range from.Network.Interfaces {
		h.DHCP = h.DHCP || !i.Down && (i.IPv4.Dynamic || i.IPv6.Dynamic)
	}
	return h
}

func describeDisk(h plan.DiskHints) Disk {
	if h == (plan.DiskHints{}) {
		return Disk{Description: "the first suitable disk", Warning: "no hint"}
	}
	var terms []string
	for _, t := range [][2]string{
		{"name", h.DeviceName}, {"SCSI address", h.HCTL}, {"serial number", h.SerialNumber}, {"WWN", h.WWN},
		{"model containing", h.Model}, {"vendor containing", h.Vendor},
	} {
		if t[1] != "" {
			terms = append(terms, t[0]+" "+t[1])
		}
	}
	if h.MinSizeGigabytes > 0 {
		terms = append(terms, fmt.Sprintf("at least %d GB", h.MinSizeGigabytes))
	}
	if h.Rotational != nil {
		terms = append(terms, map[bool]string{true: "spinning platters", false: "no spinning platters"}[*h.Rotational])
	}
	d := Disk{Hints: h, Description: "the disk with " + strings.Join(terms, ", ")}
	switch {
	case h.SerialNumber != "" || h.WWN != "" || h.HCTL != "":
	case h.DeviceName == "":
		d.Description = "the first suitable disk with " + strings.Join(terms, ", ")
	case plan.ProbeOrder.MatchString(h.DeviceName):
		d.Warning = "with several disks, this name can change between boots"
	}
	return d
}

// nodeAddresses returns the addresses by which the cluster knows a host: one for each family, in the machine network if any is.
func (b *builder) nodeAddresses(h Host) []netip.Addr {
	var addrs []netip.Addr
	for _, a := range h.Addresses {
		_, inMachine := plan.Holding(b.Cluster.MachineNetworks, a.Addr())
		if inMachine && !slices.ContainsFunc(addrs, func(other netip.Addr) bool { return other.Is4() == a.Addr().Is4() }) {
			addrs = append(addrs, a.Addr())
		}
	}
	if len(addrs) == 0 && len(h.Addresses) > 0 && !h.DHCP {
		return []netip.Addr{h.Addresses[0].Addr()}
	}
	return addrs
}
