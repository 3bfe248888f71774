package check

import (
	"net/netip"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/nmstate"
)

// holder is a host and one of its static addresses.
type holder struct {
	host *cluster.Host
	nmstate.Address
}

// certainty says how far the files settle a question.
type certainty int

const (
	unknown certainty = iota
	likely
	sure
)

// allStatic says how sure it is that a host gets no address of one family but those in its networkConfig.
func allStatic(h *cluster.Host, is6 bool) certainty {
	if h.Network == nil || h.Network.Incomplete || h.Incomplete {
		return unknown
	}
	if slices.ContainsFunc(h.Network.Interfaces, func(i nmstate.Interface) bool { return !i.Down && ipOf(i, is6).Dynamic }) {
		return unknown
	}
	if _, idle := idleNIC(h); idle {
		return likely
	}
	return sure
}

// idleNIC finds a mapped NIC that networkConfig does not use. With no profile, it runs DHCP.
func idleNIC(h *cluster.Host) (cluster.Interface, bool) {
	// "boot" is the name that stands for a bootMACAddress, whichever NIC that is.
	used := map[string]bool{"boot": true}
	for _, i := range h.Network.Interfaces {
		used[i.Name], used[i.Parent.Text], used[i.MAC.Text] = true, true, true
	}
	for _, nic := range h.Interfaces {
		if !used[nic.Name.V] && !used[nic.MAC.V] {
			return nic, true
		}
	}
	return cluster.Interface{}, false
}

func ipOf(i nmstate.Interface, is6 bool) nmstate.IP {
	if is6 {
		return i.IPv6
	}
	return i.IPv4
}

// hostAddresses checks each static address, and fills in holders.
func (k *checker) hostAddresses() {
	machine := newPrefixSet(k.Network.Machine.Values())
	for n := range k.Hosts {
		h := &k.Hosts[n]
		if h.Network == nil {
			continue
		}
		spare := spareAddresses(h, machine)
		for _, i := range h.Network.Interfaces {
			for _, a := range slices.Concat(i.IPv4.Addresses, i.IPv6.Addresses) {
				addr := a.Prefix.Addr()
				// These are on no wire, so hosts may share their addresses, as for anycast.
				local := i.Type == "loopback" || i.Type == "dummy" || i.Type == "veth"
				if i.Down || addr.IsLinkLocalUnicast() || local && addr.IsLoopback() {
					continue
				}
				k.usableAddress(!spare(addr), "the address", a.Pos, a.Prefix)
				if first, taken := k.holders[addr]; !taken {
					k.holders[addr] = holder{h, a}
				} else if !local {
					k.duplicateAddress(first, holder{h, a})
				}
			}
		}
	}
}

func (k *checker) duplicateAddress(first, second holder) {
	addr := first.Prefix.Addr()
	if first.host == second.host {
		k.Warnf(second.Pos, codes.DuplicateIP, "%s has the address %s twice", first.host.Label(), addr).WithValue(addr.String()).
			Also(first.Pos, "first used here").Fix("remove one")
		return
	}
	k.Errorf(second.Pos, codes.DuplicateIP, "%s and %s both have the address %s", first.host.Label(), second.host.Label(), addr).WithValue(addr.String()).
		Also(first.Pos, "the address of %s", first.host.Label()).Fix("give each host its own address")
}

// usableAddress reports an address that no machine on its subnet can have: as an error if the install needs it.
func (k *checker) usableAddress(needed bool, what string, at diag.Pos, p netip.Prefix) bool {
	addr, problem := p.Addr(), ""
	// A /31 and a /32 have no network or broadcast address.
	subnetted := addr.Is4() && p.Bits() <= 30
	switch {
	case !addr.IsGlobalUnicast() && !addr.IsLinkLocalUnicast():
		problem = "not a unicast address that other hosts can reach"
	case subnetted && addr == p.Masked().Addr():
		problem = "the network address of " + p.Masked().String()
	case subnetted && !p.Contains(addr.Next()):
		problem = "the broadcast address of " + p.Masked().String()
	default:
		return true
	}
	k.reportf(needed, at, codes.ReservedAddress, "%s %s is %s", what, addr, problem).WithValue(addr.String()).Fix("choose another address, or correct the prefix length")
	return false
}
