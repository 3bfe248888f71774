package openshift

import (
	"fmt"
	"net/netip"
	"slices"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// The engine's ids of each host's disks. The first holds another system, and the second is chosen.
const otherDisk, chosenDisk = "/dev/disk/by-id/wwn-0x5000a", "/dev/disk/by-id/wwn-0x5000b"

// siteHosts makes up the machines that a plan expects, the rendezvous host first.
func siteHosts(p *plan.Plan) (hosts []backend.Host) {
	c := &p.Cluster
	roles := slices.Concat(slices.Repeat([]plan.Role{plan.Master}, c.ControlPlanes),
		slices.Repeat([]plan.Role{plan.Arbiter}, c.Arbiters), slices.Repeat([]plan.Role{plan.Worker}, c.Workers))
	next := []netip.Prefix{netip.PrefixFrom(p.RendezvousIP, 24)}
	for _, network := range c.MachineNetworks {
		if network.Contains(p.RendezvousIP) {
			next[0] = netip.PrefixFrom(p.RendezvousIP, network.Bits())
		} else if network.Addr().Is4() != p.RendezvousIP.Is4() {
			next = append(next, netip.PrefixFrom(network.Addr().Next().Next(), network.Bits()))
		}
	}
	vips := slices.Concat(c.APIVIPs, c.IngressVIPs)
	for i, role := range roles {
		h := backend.Host{ID: fmt.Sprint("host-", i), Hostname: fmt.Sprintf("%s-%d", role, i), Role: role, Rendezvous: i == 0, Connected: true}
		h.Inventory = hardware(i, c.Architecture, next)
		if c.Platform.ExternalName == "oci" {
			h.Inventory.SystemVendor.Manufacturer = "OracleCloud.com"
		}
		if c.Platform.Type == "nutanix" {
			h.Inventory.SystemVendor.Manufacturer, h.Inventory.SystemVendor.Virtual = "Nutanix", true
		}
		if c.Platform.Type == "vsphere" {
			h.Inventory.SystemVendor.Manufacturer, h.Inventory.SystemVendor.Virtual = "VMware, Inc.", true
		}
		h.Disk = &h.Inventory.Disks[1]
		hosts = append(hosts, h)
		for j, prefix := range next {
			addr := prefix.Addr().Next()
			for slices.Contains(vips, addr) {
				addr = addr.Next()
			}
			next[j] = netip.PrefixFrom(addr, prefix.Bits())
		}
	}
	return hosts
}

func hardware(i int, arch string, addresses []netip.Prefix) api.Inventory {
	disk := func(letter string, gigabytes int64) api.Disk {
		byPath := "/dev/disk/by-path/pci-0000:00:1f.2-ata-" + letter
		return api.Disk{
			ID: byPath, ByPath: byPath, ByID: "/dev/disk/by-id/wwn-0x5000" + letter, Name: "sd" + letter, Path: "/dev/sd" + letter,
			DriveType: "SSD", SizeBytes: gigabytes * 1e9, Bootable: letter == "a", Eligibility: api.Eligibility{Eligible: true},
		}
	}
	nic := api.Interface{
		Name: "eth0", Type: "physical", MACAddress: fmt.Sprintf("52:54:00:aa:00:%02x", i), MTU: 1500, HasCarrier: true,
		IPv4Addresses: []string{}, IPv6Addresses: []string{},
	}
	var routes []api.Route
	for _, prefix := range addresses {
		route := api.Route{Interface: "eth0", Destination: "0.0.0.0", Family: 2, Gateway: prefix.Masked().Addr().Next().String()}
		if prefix.Addr().Is4() {
			nic.IPv4Addresses = append(nic.IPv4Addresses, prefix.String())
		} else {
			nic.IPv6Addresses, route.Destination, route.Family = append(nic.IPv6Addresses, prefix.String()), "::", 10
		}
		routes = append(routes, route)
	}
	return api.Inventory{
		Hostname: fmt.Sprint("node-", i), CPU: api.CPU{Architecture: arch, Count: 8}, Boot: api.Boot{CurrentBootMode: "uefi"},
		Memory:       api.Memory{PhysicalBytes: 32 << 30, UsableBytes: 31 << 30},
		SystemVendor: api.SystemVendor{Manufacturer: "Test", ProductName: "Test", SerialNumber: fmt.Sprint("S", i)},
		Interfaces:   []api.Interface{nic}, Routes: routes, Disks: []api.Disk{disk("a", 130), disk("b", 500), disk("c", 20)},
	}
}
