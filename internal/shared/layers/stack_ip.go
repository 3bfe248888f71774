package layers

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/keyfile"
)

var everywhere = map[string]string{"ipv4": "0.0.0.0/0", "ipv6": "::/0"}

// prefixes reads a list, and leaves out what is no address.
func prefixes(list string) (all []netip.Prefix) {
	for _, item := range Items(list) {
		if prefix, err := netip.ParsePrefix(item); err == nil {
			all = append(all, prefix)
		}
	}
	return all
}

// byFamily sorts a list of addresses, with or without prefix lengths.
func byFamily(list string) map[string][]string {
	sorted := map[string][]string{}
	for _, item := range Items(list) {
		text, _, _ := strings.Cut(item, "/")
		if addr, err := netip.ParseAddr(text); err == nil {
			sorted[familyOf(addr)] = append(sorted[familyOf(addr)], item)
		}
	}
	return sorted
}

func addressesOf(f *keyfile.File) (all []netip.Prefix) {
	for _, family := range families {
		for _, key := range f.Numbered(family, "address") {
			all = append(all, prefixes(f.Get(family, key))...)
		}
	}
	return all
}

func leased(f *keyfile.File, family string) bool {
	return slices.Contains([]string{"auto", "dhcp"}, f.Get(family, "method"))
}

func automatic(f *keyfile.File) bool { return leased(f, "ipv4") || leased(f, "ipv6") }

func enabled(f *keyfile.File, family string) bool {
	return leased(f, family) || f.Get(family, "method") == "manual"
}

// defaultRoutes returns the keys of a profile's default routes in the main table.
func defaultRoutes(f *keyfile.File, family string) []string {
	return slices.DeleteFunc(f.Numbered(family, "route"), func(key string) bool {
		options := f.Get(family, key+"_options")
		inMain := !strings.Contains(options, "table=") || strings.Contains(options+",", "table=254,")
		return !inMain || !strings.HasPrefix(f.Get(family, key), everywhere[family]+",")
	})
}

func gatewaysOf(f *keyfile.File) (all []string) {
	for _, family := range families {
		all = append(all, Items(f.Get(family, "gateway"))...)
		for _, key := range defaultRoutes(f, family) {
			if addr, err := netip.ParseAddr(strings.Split(f.Get(family, key), ",")[1]); err == nil && !addr.IsUnspecified() {
				all = append(all, addr.String())
			}
		}
	}
	return all
}

// writeAddresses leaves a family that is leased as it is, beside static addresses of the other.
func (s *stack) writeAddresses(want Values) error {
	if want[Address] == "" {
		return fault(Address, "the host needs one, such as 192.0.2.10/24, or dhcp.")
	}
	f, wanted, was := s.top, byFamily(want[Address]), addressesOf(s.top)
	for _, family := range families {
		old := f.Numbered(family, "address")
		for _, key := range old[min(len(old), len(wanted[family])):] {
			f.Delete(family, key)
		}
		for i, address := range wanted[family] {
			f.Set(family, fmt.Sprint("address", i), address)
		}
		switch {
		case len(wanted[family]) > 0:
			f.Set(family, "method", "manual")
		case want[Address] == DHCP && (len(old) > 0 || len(was) == 0 && family == "ipv4"):
			f.Set(family, "method", "auto")
		case len(old) > 0:
			disable(f, family)
		}
	}
	replaced := func(a netip.Prefix) bool { return slices.Contains(was, a) }
	at := max(0, slices.IndexFunc(s.host.Addresses, replaced))
	s.host.Addresses = slices.Insert(slices.DeleteFunc(slices.Clone(s.host.Addresses), replaced), at, addressesOf(f)...)
	return nil
}

func disable(f *keyfile.File, family string) {
	f.Drop(family)
	f.Set(family, "method", "disabled")
}

// writeGateways keeps the metric and the options of a route that was there.
func (s *stack) writeGateways(want Values) error {
	f, wanted := s.top, byFamily(want[Gateway])
	for _, family := range families {
		f.Delete(family, "gateway")
		old := defaultRoutes(f, family)
		for i, gateway := range wanted[family] {
			addr, err := netip.ParseAddr(gateway)
			near := func(a netip.Prefix) bool { return a.Contains(addr) || a.IsSingleIP() && a.Addr().Is4() == addr.Is4() }
			switch own := addressesOf(f); {
			case err != nil:
				return fault(Gateway, "%.80q is not an IP address.", gateway)
			case Holds(own, addr):
				return fault(Gateway, "%s is the host's own address.", addr)
			case !slices.ContainsFunc(own, near) && (!enabled(f, family) || !leased(f, family) && !addr.IsLinkLocalUnicast()):
				return fault(Gateway, "%s is not in the subnet of the host's address, %s.", addr, want[Address])
			case i < len(old):
				parts := strings.Split(f.Get(family, old[i]), ",")
				parts[1] = gateway
				f.Set(family, old[i], strings.Join(parts, ","))
			default:
				key := f.Unused(family, "route")
				f.Set(family, key+"_options", "table=254")
				f.Set(family, key, everywhere[family]+","+gateway+",0")
			}
		}
		for _, key := range old[min(len(old), len(wanted[family])):] {
			f.Delete(family, key)
			f.Delete(family, key+"_options")
		}
	}
	return nil
}

// writeServers puts the name servers where the old ones were, beside the search domains. They replace those of a lease.
func (s *stack) writeServers(want Values) error {
	wanted := byFamily(want[DNS])
	for _, family := range families {
		target := s.top
		for _, f := range s.files {
			if f.Get(family, "dns") != "" {
				target = f
			}
		}
		for _, f := range s.files {
			if f != target || len(wanted[family]) == 0 {
				f.Delete(family, "dns")
			}
		}
		if leased(s.top, family) {
			s.top.Set(family, "ignore-auto-dns", fmt.Sprint(len(wanted) > 0))
		}
		if len(wanted[family]) == 0 {
			continue
		}
		if !enabled(target, family) {
			return fault(DNS, "the host has no address of the same IP version as %s.", wanted[family][0])
		}
		target.Set(family, "dns", strings.Join(wanted[family], ";"))
		target.SetDefault(family, "dns-priority", "40")
	}
	return nil
}
