// Package fleet simulates a cluster's plan, its hosts' reports and a back end, for tests of the service.
package fleet

import (
	"fmt"
	"net/netip"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// Plan lists masters and then workers, in the os mode. Host 0 is the rendezvous host. It has no Auth.
func Plan(masters, workers int) *plan.Plan {
	p := &plan.Plan{
		Version: plan.Version, Mode: plan.ModeOS, RendezvousIP: Address(0),
		Cluster: plan.Cluster{
			Name: "edge", BaseDomain: "example.com", Architecture: "x86_64", ControlPlanes: masters, Workers: workers,
			Platform: plan.Platform{Type: "baremetal"}, NetworkType: "OVNKubernetes",
			MachineNetworks: []netip.Prefix{netip.MustParsePrefix("10.20.0.0/16")},
			ClusterNetworks: []plan.ClusterNetwork{{CIDR: netip.MustParsePrefix("10.128.0.0/14"), HostPrefix: 23}},
			ServiceNetworks: []netip.Prefix{netip.MustParsePrefix("172.30.0.0/16")},
			APIVIPs:         []netip.Addr{netip.MustParseAddr("10.20.0.5")},
			IngressVIPs:     []netip.Addr{netip.MustParseAddr("10.20.0.6")},
		},
	}
	for i := range masters + workers {
		h := plan.Host{Hostname: fmt.Sprintf("master-%d", i), Role: plan.Master, Interfaces: []plan.Interface{{Name: "eno1", MAC: MAC(i)}}}
		if i >= masters {
			h.Hostname, h.Role = fmt.Sprintf("worker-%d", i-masters), plan.Worker
		}
		p.Hosts = append(p.Hosts, h)
	}
	return p
}

// ID is host i's.
func ID(i int) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", i+1) }

// MAC is that of host i's first interface.
func MAC(i int) string { return fmt.Sprintf("52:54:00:00:%02x:%02x", i>>8, i&0xff) }

// Address is host i's.
func Address(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 20, byte(i / 200), byte(10 + i%200)})
}

// DiskID is that of a disk of host i, such as "sda".
func DiskID(i int, name string) string { return fmt.Sprintf("/dev/disk/by-id/scsi-%d-%s", i, name) }

// Report is what host i says when all is well. It has the disks sda and sdb, and the image in sr0.
func Report(i int, now time.Time) api.Report {
	disk := func(name, model string, gb int64) api.Disk {
		return api.Disk{
			ID: DiskID(i, name), Name: name, Path: "/dev/" + name, DriveType: "SSD", Model: model, SizeBytes: gb * api.GB,
			Serial: fmt.Sprintf("S6K%03d%X", i, name[2]), Eligibility: api.Eligibility{Eligible: true},
		}
	}
	image := api.Disk{ID: "/dev/sr0", Name: "sr0", Path: "/dev/sr0", DriveType: "ODD", SizeBytes: api.GB, IsInstallationMedia: true}
	r := api.Report{
		HostID: ID(i), BootID: "first", Time: now,
		Inventory: api.Inventory{
			Hostname: "localhost", Boot: api.Boot{CurrentBootMode: "uefi"},
			CPU:          api.CPU{Architecture: "x86_64", Count: 32, ModelName: "Example 3.0 GHz"},
			Memory:       api.Memory{PhysicalBytes: 128 << 30, UsableBytes: 125 << 30},
			SystemVendor: api.SystemVendor{Manufacturer: "Example", ProductName: "Rack 1U", SerialNumber: fmt.Sprintf("EX%05d", i)},
			Interfaces: []api.Interface{
				{
					Name: "eno1", Type: "physical", MACAddress: MAC(i), MTU: 1500, SpeedMbps: 25000, HasCarrier: true,
					IPv4Addresses: []string{Address(i).String() + "/16"}, IPv6Addresses: []string{},
				},
				{Name: "eno2", Type: "physical", MACAddress: "56" + MAC(i)[2:], MTU: 1500, IPv4Addresses: []string{}, IPv6Addresses: []string{}},
			},
			Disks: []api.Disk{image, disk("sda", "Boot 480", 480), disk("sdb", "Data 4T", 4000)},
		},
	}
	for _, c := range [][2]string{
		{"link", "eno1 has a link."}, {"gateway", "The gateway 10.20.0.1 answers."}, {"dns", "The DNS server 10.20.0.2 answers."},
		{"wildcard", "No wildcard covers edge.example.com."}, {"peers", "Every other host answers."}, {"vips", "Nothing answers on the VIPs."},
	} {
		r.Checks = append(r.Checks, api.Check{ID: c[0], Category: "network", Status: api.Success, Message: c[1]})
	}
	return r
}

// DeadDNS is a failure that a host may report.
var DeadDNS = api.Check{
	ID: "dns", Category: "network", Status: api.Failure, Message: "The DNS server 10.20.0.2 does not answer.",
	Tried: "Asked it for api.edge.example.com, over UDP and TCP.", Fix: "Start the server, or open port 53 to it from the machine network.",
}
