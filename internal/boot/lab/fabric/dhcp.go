package fabric

import (
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

func (r *router) serveDHCP(from station, data []byte) {
	request, err := dhcpv4.FromBytes(data)
	if err != nil || len(request.ClientHWAddr) != len(MAC{}) {
		return
	}
	kind, ok := dhcpAnswers[request.MessageType()]
	if !ok {
		return
	}
	client := station{from.vlan, MAC(request.ClientHWAddr)}
	addr, ok := r.bind(client)
	if !ok {
		return
	}
	gateway := r.Networks[r.NetworkOf(addr)].Gateway
	fields := r.leaseFields(addr, gateway, r.leaseOf(client.mac).BootFile)
	if wanted := request.RequestedIPAddress(); kind == dhcpv4.MessageTypeAck && wanted != nil && !wanted.Equal(addr.AsSlice()) {
		kind, fields = dhcpv4.MessageTypeNak, nil
	}
	fields = append(fields, dhcpv4.WithMessageType(kind), dhcpv4.WithOption(dhcpv4.OptServerIdentifier(gateway.Addr().AsSlice())))
	if reply, err := dhcpv4.NewReplyFromRequest(request, fields...); err == nil {
		all := netip.AddrFrom4([4]byte{255, 255, 255, 255})
		p := newUDP(netip.AddrPortFrom(gateway.Addr(), dhcpv4.ServerPort), netip.AddrPortFrom(all, dhcpv4.ClientPort), reply.ToBytes())
		r.transmit(frame{broadcast, routerMAC, from.vlan, etherIPv4, p.raw})
	}
}

var dhcpAnswers = map[dhcpv4.MessageType]dhcpv4.MessageType{
	dhcpv4.MessageTypeDiscover: dhcpv4.MessageTypeOffer, dhcpv4.MessageTypeRequest: dhcpv4.MessageTypeAck,
}

func (r *router) leaseOf(mac MAC) Lease {
	if i := slices.IndexFunc(r.Leases, func(l Lease) bool { return slices.Contains(l.MACs, mac) }); i >= 0 {
		return r.Leases[i]
	}
	return Lease{}
}

// bind returns the client's address, which stays the same for the life of the fabric.
func (r *router) bind(client station) (netip.Addr, bool) {
	if addr, ok := r.bound[client]; ok {
		return addr, true
	}
	addr := r.leaseOf(client.mac).Addr
	if !r.onLink(client.vlan, addr) || slices.Contains(slices.Collect(maps.Values(r.bound)), addr) {
		i := slices.IndexFunc(r.Networks, func(n Network) bool { return n.VLAN == client.vlan })
		if i < 0 {
			return addr, false
		}
		var ok bool
		if addr, ok = r.Reserve(r.Networks[i].Gateway); !ok {
			return addr, false
		}
	}
	r.bound[client] = addr
	return addr, true
}

func (r *router) leaseFields(addr netip.Addr, gateway netip.Prefix, bootFile string) []dhcpv4.Modifier {
	fields := []dhcpv4.Modifier{
		dhcpv4.WithYourIP(addr.AsSlice()), dhcpv4.WithLeaseTime(24 * 60 * 60),
		dhcpv4.WithNetmask(net.CIDRMask(gateway.Bits(), 32)), dhcpv4.WithRouter(gateway.Addr().AsSlice()),
	}
	var servers []net.IP
	for _, server := range r.NameServers {
		servers = append(servers, server.AsSlice())
	}
	if servers != nil {
		fields = append(fields, dhcpv4.WithDNS(servers...))
	}
	if bootFile != "" {
		fields = append(fields, dhcpv4.WithOption(dhcpv4.OptBootFileName(bootFile)))
	}
	return fields
}
