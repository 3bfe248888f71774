// Package lab boots a cluster's hosts as QEMU guests on a sealed network, without root.
package lab

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"agentgen/internal/boot/lab/fabric"
)

// Config describes a lab. FromCluster gives one that matches a cluster's directory.
type Config struct {
	// Dir holds the guests' disks while the lab runs, and their serial logs. One lab uses it at a time.
	Dir string
	// Architecture is x86_64, which is the default, or aarch64.
	Architecture string
	Accel        Accel
	Machines     []Machine
	// Bridge, if set, is an existing bridge that the guests join. The fields below are then unused.
	Bridge string

	// Network is the sealed network. Start adds what Machines and Services imply.
	Network  fabric.Config
	Services []Service
	// Relay is a command that, given a host address as a further argument, runs the function Relay.
	// QEMU starts it for each connection to one of Services.
	Relay []string

	// Logf, if set, receives what happens to the guests.
	Logf func(format string, args ...any)
}

// Machine describes one guest.
type Machine struct {
	Name string
	NICs []NIC
	// Serial is the serial number. The default follows from the name and the MACs.
	Serial string
	// Address is the IPv4 address to which the guest's ports are forwarded. With DHCP, the lab leases it.
	Address netip.Addr
	DHCP    bool
	// NativeVLAN is the VLAN that the switch gives the guest's untagged frames.
	NativeVLAN uint16
	// WebPort is the port of 127.0.0.1 that leads to the guest's port 8080. Zero takes a free one.
	WebPort int

	CPUs, MemoryMiB int
	Disks           []Disk
	// UEFI goes without saying for SecureBoot, and for aarch64.
	UEFI, SecureBoot bool
	// Medium is the image in the CD drive or, with USB, on a USB disk. It is only read.
	Medium string
	USB    bool
	// SecondDrive adds a CD drive, which holds ConfigImage at each boot, and ports for Guest.PlugStick.
	SecondDrive bool
	ConfigImage string
	// BootFile, if set, is the URL of an iPXE script, which the first NIC boots when no disk or medium does.
	BootFile string
}

// NIC is one network card.
type NIC struct {
	MAC string
	// Late leaves the card out until Guest.Plug.
	Late bool
	// Port is the card's port on the switch: its VLANs and its LLDP. The machine's NativeVLAN holds unless it names one.
	Port fabric.Port
}

// Bus is how a disk is attached, which decides its name in the guest.
type Bus string

// The buses.
const (
	Virtio Bus = "" // vda, vdb
	SCSI   Bus = "scsi"
	NVMe   Bus = "nvme"
)

// Disk is one disk, blank at first. Its file is sparse.
type Disk struct {
	SizeGB int
	Bus    Bus
	Serial string
	// Vendor, Model and WWN apply to SCSI disks.
	Vendor, Model, WWN string
}

// Service lets the guests reach one TCP port of this machine, such as a registry's.
type Service struct {
	// Guest is where the guests connect: an otherwise unused address on one of the lab's networks.
	Guest netip.AddrPort
	// Host is a loopback address.
	Host netip.AddrPort
}

// fabricConfig checks the sealed network and completes it with the machines' leases and the services.
func (c *Config) fabricConfig() (fabric.Config, error) {
	network := c.Network
	network.Leases, network.Services = nil, nil
	for _, m := range c.Machines {
		if network.NetworkOf(m.Address) < 0 {
			return network, fmt.Errorf("%s has no IPv4 address on the lab's networks, and only IPv4 is forwarded: use --bridge", m.Name)
		}
		lease, err := m.lease()
		if err != nil {
			return network, err
		}
		network.Leases = append(network.Leases, lease)
		network.Reserved = append([]netip.Addr{m.Address}, network.Reserved...)
	}
	for _, s := range c.Services {
		if err := c.checkService(s); err != nil {
			return network, fmt.Errorf("cannot offer %s at %s: %w", s.Host, s.Guest, err)
		}
		network.Services = append(network.Services, s.Guest.Addr())
	}
	return network, nil
}

func (m *Machine) lease() (fabric.Lease, error) {
	lease := fabric.Lease{BootFile: m.BootFile}
	if m.DHCP {
		lease.Addr = m.Address
	}
	for _, nic := range m.NICs {
		mac, err := net.ParseMAC(nic.MAC)
		if err != nil || len(mac) != 6 {
			return lease, fmt.Errorf("%s: %q is not a MAC address", m.Name, nic.MAC)
		}
		lease.MACs = append(lease.MACs, fabric.MAC(mac))
	}
	return lease, nil
}

func (c *Config) checkService(s Service) error {
	i := c.Network.NetworkOf(s.Guest.Addr())
	switch {
	case !s.Host.Addr().IsLoopback():
		return errors.New("the lab is sealed, and reaches only this machine's loopback addresses")
	case i < 0:
		return fmt.Errorf("choose an address on one of the lab's networks, such as %s", c.Network.Networks[0].Gateway.Masked())
	case c.Network.Networks[i].Gateway.Addr() == s.Guest.Addr():
		return errors.New("that is the gateway's address: choose an unused one")
	}
	for _, m := range c.Machines {
		if m.Address == s.Guest.Addr() {
			return fmt.Errorf("that is the address of %s: choose an unused one", m.Name)
		}
	}
	return nil
}
