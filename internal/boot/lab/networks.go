package lab

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"

	"agentgen/internal/boot/lab/fabric"
	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
)

// spareNetwork serves DHCP when every network of the cluster is tagged. RFC 2544 sets it aside for test labs.
var spareNetwork = netip.MustParsePrefix("198.18.0.0/24")

// networkOf finds the IPv4 subnets, their VLANs and gateways, and the name servers.
func networkOf(c *cluster.Cluster, p *plan.Plan) fabric.Config {
	n := fabric.Config{Reserved: slices.Concat(p.Cluster.APIVIPs, p.Cluster.IngressVIPs, []netip.Addr{p.RendezvousIP})}
	var gateways []netip.Addr
	dhcpVLAN := uint16(0)
	for i := range c.Hosts {
		h := &c.Hosts[i]
		if h.Network == nil {
			continue
		}
		addSubnets(&n, h)
		dhcpVLAN = cmp.Or(dhcpVLAN, vlanOf(h, dhcpInterface(h), 0))
		for _, r := range h.Network.Routes {
			gateways = append(gateways, r.NextHop)
		}
		for _, s := range h.Network.DNSServers {
			if s.Addr.Is4() && !slices.Contains(n.NameServers, s.Addr) {
				n.NameServers = append(n.NameServers, s.Addr)
			}
		}
	}
	// A subnet that some hosts tag and others do not is one VLAN, which the latter have as their native one.
	all := slices.Clone(n.Networks)
	n.Networks = slices.DeleteFunc(n.Networks, func(plain fabric.Network) bool {
		return plain.VLAN == 0 && slices.ContainsFunc(all, func(other fabric.Network) bool { return other.VLAN != 0 && other.Gateway == plain.Gateway })
	})
	for _, subnet := range p.Cluster.MachineNetworks {
		if !slices.ContainsFunc(n.Networks, func(have fabric.Network) bool { return have.Gateway.Overlaps(subnet) }) {
			addSubnet(&n, dhcpVLAN, subnet)
		}
	}
	if !slices.ContainsFunc(n.Networks, func(have fabric.Network) bool { return have.VLAN == 0 }) {
		addSubnet(&n, 0, spareNetwork)
	}
	placeGateways(&n, gateways)
	return n
}

func addSubnets(n *fabric.Config, h *cluster.Host) {
	for _, i := range h.Network.Interfaces {
		for _, a := range i.IPv4.Addresses {
			if !i.Down && a.Prefix.Addr().IsGlobalUnicast() {
				n.Reserved = append(n.Reserved, a.Prefix.Addr())
				addSubnet(n, vlanOf(h, i.Name, 0), a.Prefix)
			}
		}
	}
}

// addSubnet adds a network whose gateway is yet to be placed.
func addSubnet(n *fabric.Config, vlan uint16, subnet netip.Prefix) {
	network := fabric.Network{VLAN: vlan, Gateway: subnet.Masked()}
	if subnet.Addr().Is4() && subnet.Bits() <= 30 && !slices.Contains(n.Networks, network) {
		n.Networks = append(n.Networks, network)
	}
}

// placeGateways gives each network the next hop that the hosts' routes name, or else a free address.
func placeGateways(n *fabric.Config, nextHops []netip.Addr) {
	// An address that a host holds stays the host's.
	taken := slices.Clone(n.Reserved)
	n.NameServers = slices.DeleteFunc(n.NameServers, func(a netip.Addr) bool { return slices.Contains(taken, a) })
	var placed []fabric.Network
	for _, network := range n.Networks {
		subnet := network.Gateway
		if i := slices.IndexFunc(nextHops, func(a netip.Addr) bool { return subnet.Contains(a) && !slices.Contains(taken, a) }); i >= 0 {
			placed = append(placed, fabric.Network{VLAN: network.VLAN, Gateway: netip.PrefixFrom(nextHops[i], subnet.Bits())})
		} else if addr, ok := n.Reserve(subnet); ok {
			placed = append(placed, fabric.Network{VLAN: network.VLAN, Gateway: netip.PrefixFrom(addr, subnet.Bits())})
		}
	}
	n.Networks = placed
	if len(n.NameServers) == 0 && len(placed) > 0 {
		n.NameServers = []netip.Addr{placed[0].Gateway.Addr()}
	}
}

// vlanOf returns the tag that an interface's frames carry on the wire: its own, or that of a port beneath it.
func vlanOf(h *cluster.Host, name string, depth int) uint16 {
	if name == "" || depth > 4 {
		return 0
	}
	if list := h.NetworkDoc.Get("interfaces"); list != nil {
		for _, item := range list.Items {
			if is, id := item.Get("name"), item.Get("vlan").Get("id"); is != nil && is.Text == name && id != nil {
				tag, _ := strconv.ParseUint(id.Text, 0, 12)
				return uint16(tag)
			}
		}
	}
	for _, port := range h.Network.Interfaces {
		if port.Controller == name {
			return vlanOf(h, port.Name, depth+1)
		}
	}
	return 0
}
