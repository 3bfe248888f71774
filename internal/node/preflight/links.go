package preflight

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/prose"
)

func checkLinks(_ context.Context, s *site) []api.Check {
	return []api.Check{checkCarrier(s), checkAddresses(s)}
}

// checkCarrier wants a link on every listed NIC, but blocks only when no NIC has one.
func checkCarrier(s *site) api.Check {
	var up, problems []string
	for _, link := range s.links {
		if link.Kind == host.KindPhysical && link.Carrier {
			up = append(up, link.Name)
		}
	}
	if s.listed != nil {
		for _, i := range s.listed.Interfaces {
			if nic, present := host.FindNIC(s.links, i.MAC); !present {
				problems = append(problems, fmt.Sprintf("No NIC has the MAC %s, which is listed for %s.", i.MAC, i.Name))
			} else if !nic.Carrier {
				problems = append(problems, fmt.Sprintf("%s (%s, listed as %s) has no link.", nic.Name, i.MAC, i.Name))
			}
		}
	}
	if len(up) == 0 && len(problems) == 0 {
		problems = []string{"No NIC has a link."}
	}
	return verdict(api.Check{
		ID: "link", Advisory: len(up) > 0, Message: "There is a link on " + prose.Some(up) + ".",
		Tried: "Read the MAC and the carrier of each NIC.",
		Fix:   "Check the cable and the switch port. To use another NIC, " + api.EditNetwork + ".",
	}, problems)
}

func checkAddresses(s *site) api.Check {
	var held []netip.Prefix
	for _, link := range s.links {
		held = append(held, link.Addresses...)
	}
	var problems []string
	fix := "Check that DHCP serves this network. If it should have a static address, its MAC may be mistyped: " + api.EditNetwork + "."
	if s.listed != nil {
		for _, want := range s.listed.Addresses {
			if !host.Holds(s.links, want.Addr()) && want.Addr().IsGlobalUnicast() {
				problems = append(problems, fmt.Sprintf("The static address %s is not in use on this host.", want))
				fix = "Check its link, and that no other machine has it. NetworkManager's lines in the host's journal say more."
			}
		}
	}
	if len(held) == 0 && len(problems) == 0 {
		problems = []string{"This host has no address."}
	}
	return verdict(api.Check{
		ID: "address", Advisory: len(held) > 0, Message: "This host has " + prose.Some(held) + ".",
		Tried: "Compared the host's addresses with those listed for it.", Fix: fix,
	}, problems)
}

// checkGateways asks by ARP or neighbour discovery, which a router must answer even if it drops pings.
func checkGateways(ctx context.Context, s *site) []api.Check {
	routes := slices.DeleteFunc(slices.Clone(s.routes), func(r host.Route) bool { return r.Destination.Bits() != 0 || !r.Gateway.IsValid() })
	if len(routes) == 0 {
		return []api.Check{verdict(api.Check{
			ID: "gateway", Tried: "Read the routing table.",
			Fix: "Have DHCP give a gateway, or " + api.EditNetwork + " and give one.",
		}, []string{"There is no default route."})}
	}
	var gateways []string
	for _, route := range routes {
		gateways = append(gateways, route.Gateway.String()+" on "+s.link(route.Link).Name)
	}
	problems := parallel.Map(mostAtOnce, routes, func(route host.Route) string {
		link := s.link(route.Link)
		if host.Holds(s.links, route.Gateway) {
			return fmt.Sprintf("The gateway %s is this host's own address.", route.Gateway)
		}
		_, from, _ := s.onLink(route.Gateway)
		switch macs, err := s.network.Neighbours(ctx, link, from, route.Gateway, nil); {
		case err != nil:
			// Not every kind of link has ARP.
			if answered, _ := s.network.Ping(ctx, route.Gateway.WithZone(link.Name), smallPacket); answered {
				return ""
			}
			return fmt.Sprintf("The gateway %s cannot be tried on %s: %s.", route.Gateway, link.Name, cause(err))
		case len(macs) == 0:
			return fmt.Sprintf("The gateway %s does not answer on %s.", route.Gateway, link.Name)
		}
		return ""
	})
	return []api.Check{verdict(api.Check{
		ID: "gateway", Advisory: slices.Contains(problems, ""), Message: "The gateway answers: " + prose.Some(gateways) + ".",
		Tried: "Asked by ARP or neighbour discovery for " + prose.Some(gateways) + ".",
		Fix:   "Check the VLAN of its switch port. If the gateway or the VLAN is wrong, " + api.EditNetwork + ".",
	}, problems)}
}

// checkOwnAddresses covers the listed addresses too, since NetworkManager declines one that it finds in use.
func checkOwnAddresses(ctx context.Context, s *site) []api.Check {
	var addrs []netip.Addr
	for _, link := range s.links {
		for _, prefix := range link.Addresses {
			addrs = append(addrs, prefix.Addr())
		}
	}
	if s.listed != nil {
		for _, prefix := range s.listed.Addresses {
			if !slices.Contains(addrs, prefix.Addr()) && prefix.Addr().IsGlobalUnicast() {
				addrs = append(addrs, prefix.Addr())
			}
		}
	}
	return s.checkUnused(ctx, "address", addrs, api.Check{
		ID: "address-unique", Fix: "Turn the other machine off or give it another address, or " + api.EditNetwork + ".",
	})
}

// checkVIPs leaves a VIP in another subnet to the hosts that are in it.
func checkVIPs(ctx context.Context, s *site) []api.Check {
	if s.plan.Cluster.UserManagedLoadBalancer {
		return nil // The VIPs are the load balancer's, and should answer.
	}
	vips := slices.DeleteFunc(slices.Clone(s.orders.VIPs), func(vip netip.Addr) bool {
		_, _, near := s.onLink(vip)
		return !near
	})
	return s.checkUnused(ctx, "VIP", vips, api.Check{
		ID: "vips-free", Fix: "Choose a VIP that is free, or turn off what holds it, which is often an earlier cluster.",
	})
}

// checkUnused fails if another machine answers for one of addrs. A link that cannot be asked proves nothing.
func (s *site) checkUnused(ctx context.Context, noun string, addrs []netip.Addr, check api.Check) []api.Check {
	if len(addrs) == 0 {
		return nil
	}
	// Linux answers for an address on any of its NICs, so the host's own MACs are no sign of a clash.
	var own []string
	for _, link := range s.links {
		own = append(own, link.MAC, link.PermanentMAC)
	}
	problems := parallel.Map(mostAtOnce, addrs, func(addr netip.Addr) string {
		for _, link := range s.linksToAsk(addr) {
			if macs, _ := s.network.Neighbours(ctx, link, netip.Addr{}, addr, own); len(macs) > 0 {
				return fmt.Sprintf("The %s %s is already in use by the machine with MAC %s, seen on %s.", noun, addr, prose.Some(macs), link.Name)
			}
		}
		return ""
	})
	check.Message = "No other machine answers for " + prose.Some(addrs) + "."
	check.Tried = "Asked by ARP or neighbour discovery who has " + prose.Some(addrs) + "."
	return []api.Check{verdict(check, problems)}
}

// linksToAsk returns the link that has addr or its subnet, or else every link that might have been meant to.
func (s *site) linksToAsk(addr netip.Addr) []host.Link {
	for _, link := range s.links {
		if host.Holds([]host.Link{link}, addr) {
			return []host.Link{link}
		}
	}
	if link, _, near := s.onLink(addr); near {
		return []host.Link{link}
	}
	return slices.DeleteFunc(slices.Clone(s.links), func(l host.Link) bool {
		hasFamily := slices.ContainsFunc(l.Addresses, func(p netip.Prefix) bool { return p.Addr().Is4() == addr.Is4() })
		return !l.Carrier || l.Controller != 0 || hasFamily
	})
}
