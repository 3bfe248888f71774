package nmstate

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
)

var (
	resolverFlags = strings.Fields(`debug edns0 inet6 ip6-bytestring ip6-dotint no-aaaa no-check-names no-ip6-dotint no-reload
		no-tld-query rotate single-request single-request-reopen trust-ad use-vc`)
	resolverNumber = regexp.MustCompile(`^(ndots|timeout|attempts):[0-9]+$`)
	searchDomain   = regexp.MustCompile(`^~?[\pL\pN_.-]+$`)
)

// The priorities of the family that is asked first, and of the other.
const firstDNSPriority, secondDNSPriority = "40", "50"

// placeDNS puts each family's name servers on one profile. Search domains and options go with the first server.
func (d *decoder) placeDNS(o *object) {
	before := d.errors
	servers, zoned := d.readServers(o.get("server"))
	var search, options []string
	for _, v := range o.get("search").list() {
		search = append(search, v.text())
		if v.node.Text != "" && !searchDomain.MatchString(v.node.Text) {
			v.invalid(codes.NMStateInvalidValue, "is not a domain").Fix("write each domain as an item of its own")
		}
	}
	for _, v := range o.get("options").list() {
		if resolverNumber.MatchString(v.node.Text) {
			options = append(options, v.node.Text)
		} else {
			options = append(options, v.oneOf(slices.Concat(resolverFlags, []string{"ndots:1", "timeout:5", "attempts:2"})...))
		}
	}
	o.close()
	if d.errors > before {
		return
	}

	var first *family
	for n, group := range servers {
		f := d.serverHolder(group, zoned)
		if f == nil {
			continue
		}
		var addrs []string
		for _, s := range group {
			addrs = append(addrs, s.Addr.String())
		}
		f.set("dns", strings.Join(addrs, ";"))
		f.set("dns-priority", secondDNSPriority)
		if n == 0 {
			first = f
		}
	}
	if len(servers) == 0 && len(search)+len(options) > 0 {
		if first = d.searchHolder(); first == nil && !d.gaps {
			d.errorf(o.node.Pos, codes.NMStateDNSInterface, "no interface has an address, so none can hold the search domains or options").
				Fix("give an interface an address or DHCP")
		}
	}
	if first != nil {
		first.set("dns-priority", firstDNSPriority)
		first.set("dns-search", strings.Join(search, ";"))
		first.set("dns-options", strings.Join(options, ";"))
	}
}

// readServers returns the servers in runs of one family, and the interface that a link-local one names after its "%".
func (d *decoder) readServers(list value) (groups [][]Server, zoned Ref) {
	for _, v := range list.list() {
		addr, err := netip.ParseAddr(v.node.Text)
		if err != nil {
			v.addr()
			continue
		}
		if zone := addr.Zone(); zone != "" {
			if zoned.Text != "" && zoned.Text != zone {
				v.invalid(codes.NMStateConflict, "is on another interface than the link-local server before it").Fix("use link-local servers on one interface only")
			}
			zoned = Ref{zone, v.node.Pos}
		}
		s := Server{addr.WithZone(""), v.node.Pos}
		d.config.DNSServers = append(d.config.DNSServers, s)
		if len(groups) == 0 || groups[len(groups)-1][0].Addr.Is6() != addr.Is6() {
			if groups = append(groups, nil); len(groups) == 3 {
				v.invalid(codes.NMStateDNSOrder, "comes after a server of the other address family, and NetworkManager cannot keep that order").
					Fix("list all IPv4 servers together, and all IPv6 servers together")
			}
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], s)
	}
	return groups, zoned
}

// dnsCandidates are the interfaces that may hold DNS settings, in the document's order.
func (d *decoder) dnsCandidates() []*iface {
	return slices.DeleteFunc(slices.Clone(d.ifaces), func(i *iface) bool { return !i.active() || !i.holdsIP() || i.Type == typeLoopback })
}

// serverHolder chooses the first interface that takes no servers from DHCP, else the first that runs DHCP.
// Unlike nmstate, it passes over one that is down.
func (d *decoder) serverHolder(servers []Server, zoned Ref) *family {
	first, is6 := servers[0], servers[0].Addr.Is6()
	candidates := d.dnsCandidates()
	if is6 && zoned.Text != "" {
		i := d.lookUp("the name server's interface", zoned)
		if i == nil {
			return nil
		}
		candidates = []*iface{i}
	}
	var skipped *iface
	for _, autoDNS := range []bool{false, true} {
		for _, i := range candidates {
			switch f := i.family(is6); {
			case !f.addressed() || f.AutoDNS != autoDNS:
			case i.Down:
				skipped = i
			default:
				if skipped != nil {
					d.findings.Warnf(first.Pos, codes.NMStateDNSInterface, "name server %s goes on %q, though nmstate would put it on %q, which is down", first.Addr, i.Name, skipped.Name).
						WithValue(first.Addr.String()).Also(skipped.Pos, "this interface is down").Fix("turn %s off on the interface that is down", f.name())
				}
				return f
			}
		}
	}
	if !d.gaps {
		d.errorf(first.Pos, codes.NMStateDNSInterface, "name server %s cannot be reached: no interface that is up has an %s address", first.Addr, familyName(is6)).
			WithValue(first.Addr.String()).Fix("remove the server, or give an interface an %s address or DHCP", familyName(is6))
	}
	return nil
}

// searchHolder chooses the first interface that runs DHCP, else the first with an address. On each, IPv6 comes first.
func (d *decoder) searchHolder() *family {
	for _, dynamic := range []bool{true, false} {
		for _, i := range d.dnsCandidates() {
			for _, f := range []*family{&i.v6, &i.v4} {
				if !i.Down && f.addressed() && f.Dynamic == dynamic {
					return f
				}
			}
		}
	}
	return nil
}
