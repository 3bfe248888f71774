package check

import (
	"net/netip"
	"slices"
)

// prefixSet finds a network that holds an address in a time that does not grow with their number.
type prefixSet struct {
	has     map[netip.Prefix]bool
	lengths []int
}

func newPrefixSet(networks []netip.Prefix) prefixSet {
	s := prefixSet{has: map[netip.Prefix]bool{}}
	for _, n := range networks {
		if s.has[n.Masked()] = true; !slices.Contains(s.lengths, n.Bits()) {
			s.lengths = append(s.lengths, n.Bits())
		}
	}
	return s
}

// holding returns a network that addr lies in.
func (s prefixSet) holding(addr netip.Addr) (netip.Prefix, bool) {
	for _, bits := range s.lengths {
		if n, err := addr.Prefix(bits); err == nil && n.IsValid() && s.has[n] {
			return n, true
		}
	}
	return netip.Prefix{}, false
}

func (s prefixSet) holds(addr netip.Addr) bool {
	_, ok := s.holding(addr)
	return ok
}

// holdsAny reports whether a network holds one of some addresses, which are in order.
func holdsAny(network netip.Prefix, sorted []netip.Addr) bool {
	i, _ := slices.BinarySearchFunc(sorted, network.Masked().Addr(), netip.Addr.Compare)
	return i < len(sorted) && network.Contains(sorted[i])
}
