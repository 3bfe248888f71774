package sheet

import (
	"net"
	"net/netip"
	"slices"
	"strings"
)

// addresses reads each address, with the prefix length or netmask that follows it or stands in the prefix columns.
func (e entry) addresses(network string) []Address {
	words, prefixes := e.words(network, colAddress, ",;|"), e.words(network, colPrefix, ",;|")
	if len(e.in(network, colAddress)) == 0 && slices.ContainsFunc(prefixes, func(c cell) bool { return isHostWithLength(c.text) }) {
		// A column headed CIDR holds the address when no other does.
		words, prefixes = prefixes, nil
	}
	var addresses []Address
	for _, c := range joinNetmasks(words) {
		text, length, inline := strings.Cut(c.text, "/")
		if ip, ok := e.ip(c.with(text)); ok && inline {
			addresses = append(addresses, Address{ip, e.prefixLength(c.with(length), ip.V)})
		} else if ok {
			addresses = append(addresses, Address{Value: ip})
		}
	}
	e.takePrefixes(addresses, prefixes, false)
	e.takePrefixes(addresses, prefixes, true)
	// The first family becomes the cluster's primary one, which the order of two columns must not decide.
	slices.SortStableFunc(addresses, func(a, b Address) int {
		if a.Pos == b.Pos {
			return 0
		}
		return a.V.BitLen() - b.V.BitLen()
	})
	return addresses
}

func isHostWithLength(text string) bool {
	return strings.Contains(text, "/") && isIP(text) && !isSubnet(text)
}

func isNetmask(text string) bool { return strings.HasPrefix(text, "255.") }

// joinNetmasks reads "192.0.2.21 255.255.255.0" as one address.
func joinNetmasks(words []cell) []cell {
	var joined []cell
	for _, c := range words {
		if last := len(joined) - 1; last >= 0 && isNetmask(c.text) && !strings.Contains(joined[last].text, "/") {
			joined[last].text += "/" + c.text
		} else {
			joined = append(joined, c)
		}
	}
	return joined
}

// takePrefixes gives one family's addresses their lengths from the prefix columns: one each, or else the one that all agree on.
func (e entry) takePrefixes(addresses []Address, prefixes []cell, is6 bool) {
	var family []*Address
	for i := range addresses {
		if addresses[i].V.Is6() == is6 {
			family = append(family, &addresses[i])
		}
	}
	prefixes = slices.DeleteFunc(slices.Clone(prefixes), func(c cell) bool { return !isLengthOf(c.text, is6) })
	for i, a := range family {
		if a.Bits > 0 {
			continue
		}
		own := prefixes
		if len(prefixes) == len(family) {
			own = prefixes[i : i+1]
		}
		for _, c := range own {
			if bits := e.prefixLength(c, a.V); a.Bits == 0 {
				a.Bits = bits
			} else if bits != a.Bits {
				e.bad(c, "the length that "+own[0].text+" gives for "+a.V.String(), "make the two cells agree")
			}
		}
	}
}

// isLengthOf reports whether a cell of a prefix column is meant as a length for that family. A bare network address is none.
func isLengthOf(text string, is6 bool) bool {
	const longestIPv4 = 32
	if a, err := netip.ParseAddr(text); err == nil && !a.IsUnspecified() && !isNetmask(text) {
		return false
	}
	return is6 == (strings.Contains(text, ":") || wholeNumber(strings.TrimPrefix(text, "/")) > longestIPv4)
}

// prefixLength reads 24, /24, 255.255.255.0 or 192.0.2.0/24.
func (e entry) prefixLength(c cell, of netip.Addr) int {
	text := c.text[strings.LastIndexByte(c.text, '/')+1:]
	bits := wholeNumber(text)
	if mask, err := netip.ParseAddr(text); err == nil && mask.Is4() && of.Is4() {
		bits, _ = net.IPMask(mask.AsSlice()).Size()
	}
	if bits < 1 || bits > of.BitLen() {
		e.bad(c, "a prefix length or netmask for "+of.String(), "write it as 24 or 255.255.255.0")
		return of.BitLen()
	}
	return bits
}
