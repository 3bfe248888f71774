package lab

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"agentgen/internal/cluster"
)

// Hardware changes every machine. A zero field leaves it as the cluster needs it.
type Hardware struct {
	CPUs, MemoryMiB, DiskGB int
	// Disks is the least number of disks.
	Disks                 int
	UEFI, SecureBoot, USB bool
	Medium, ConfigImage   string
}

// Equip applies h to each machine.
func (c *Config) Equip(h Hardware) {
	for i := range c.Machines {
		m := &c.Machines[i]
		m.CPUs, m.MemoryMiB = cmp.Or(h.CPUs, m.CPUs), cmp.Or(h.MemoryMiB, m.MemoryMiB)
		m.UEFI, m.SecureBoot, m.USB, m.Medium = h.UEFI, h.SecureBoot, h.USB, h.Medium
		m.SecondDrive, m.ConfigImage = h.ConfigImage != "", h.ConfigImage
		for len(m.Disks) < h.Disks {
			m.Disks = append(m.Disks, Disk{SizeGB: m.Disks[0].SizeGB, Bus: m.Disks[0].Bus})
		}
		for j := range m.Disks {
			m.Disks[j].SizeGB = cmp.Or(h.DiskGB, m.Disks[j].SizeGB)
		}
	}
}

// Keep drops all but the named machines. With no names it keeps them all.
func (c *Config) Keep(names []string) (err error) {
	for _, m := range c.Machines {
		// The address of a machine that is left out stays out of DHCP's hands.
		c.Network.Reserved = append(c.Network.Reserved, m.Address)
	}
	c.Machines, err = cluster.Pick(c.Machines, names, func(m Machine) string { return m.Name }, "--host: no host is named %q: the hosts are %s")
	return err
}

// ForwardWeb puts the page of the machine at address on a port of 127.0.0.1. It fails if the port is taken.
func (c *Config) ForwardWeb(address netip.Addr, port int) error {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return err
	}
	for i := range c.Machines {
		if c.Machines[i].Address == address {
			c.Machines[i].WebPort = port
		}
	}
	return listener.Close()
}

// MemoryMiB is what the machines may come to use together.
func (c *Config) MemoryMiB() (total int) {
	for _, m := range c.Machines {
		total += m.MemoryMiB
	}
	return total
}

// ParseService reads GUEST_ADDRESS:PORT=HOST_PORT, where HOST_PORT may also be a loopback address and port.
func ParseService(text string) (Service, error) {
	guestText, hostText, _ := strings.Cut(text, "=")
	if !strings.Contains(hostText, ":") {
		hostText = "127.0.0.1:" + hostText
	}
	guest, guestErr := netip.ParseAddrPort(guestText)
	host, hostErr := netip.ParseAddrPort(hostText)
	if guestErr != nil || hostErr != nil {
		return Service{}, fmt.Errorf("%q is not like 192.168.111.5:5000=5000 (the address that the guests use, then the port on 127.0.0.1)", text)
	}
	return Service{guest, host}, nil
}
