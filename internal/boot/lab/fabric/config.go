package fabric

import (
	"net/netip"
	"slices"
)

// Config describes the router. It speaks IPv4 only; the switch carries anything between guests.
type Config struct {
	Networks []Network
	// NameServers are the addresses, inside or outside Networks, that answer DNS over UDP from Records.
	NameServers []netip.Addr
	Records     []Record
	// Services are addresses inside Networks whose TCP traffic goes to that network's uplink.
	Services []netip.Addr
	Leases   []Lease
	// Reserved are further addresses that DHCP never hands out.
	Reserved []netip.Addr
}

// Network is one subnet.
type Network struct {
	// VLAN is zero for untagged frames.
	VLAN uint16
	// Gateway is the router's address, with the subnet's prefix length.
	Gateway netip.Prefix
}

// Record is a name with no final dot, which may start with "*.". The first record of an address also gives its reverse name.
type Record struct {
	Name string
	Addr netip.Addr
}

// Lease is what DHCP tells one guest.
type Lease struct {
	MACs []MAC
	// Addr, if set, goes to the first of MACs that asks on its network. Other NICs get any free address.
	Addr netip.Addr
	// BootFile, if set, is what the guest's PXE firmware loads. iPXE takes a URL.
	BootFile string
}

// NetworkOf returns the index of the first network that holds addr, or -1.
func (c *Config) NetworkOf(addr netip.Addr) int {
	return slices.IndexFunc(c.Networks, func(n Network) bool { return n.Gateway.Contains(addr) })
}

// owns reports whether the router answers for addr.
func (c *Config) owns(addr netip.Addr) bool {
	return slices.Contains(c.NameServers, addr) || slices.Contains(c.Services, addr) ||
		slices.ContainsFunc(c.Networks, func(n Network) bool { return n.Gateway.Addr() == addr })
}

// Reserve takes the lowest address of subnet that nothing in c uses. It fails when the subnet is full.
func (c *Config) Reserve(subnet netip.Prefix) (netip.Addr, bool) {
	for addr := subnet.Masked().Addr().Next(); subnet.Contains(addr.Next()); addr = addr.Next() {
		leased := slices.ContainsFunc(c.Leases, func(l Lease) bool { return l.Addr == addr })
		if !leased && !c.owns(addr) && !slices.Contains(c.Reserved, addr) {
			c.Reserved = append(slices.Clip(c.Reserved), addr)
			return addr, true
		}
	}
	return netip.Addr{}, false
}
