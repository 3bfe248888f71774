package fabric

import (
	"bytes"
	"maps"
	"net"
	"net/netip"
	"slices"
)

// Ports, offsets, options and message types of RFC 2131 and RFC 2132.
const (
	dhcpServerPort, dhcpClientPort = 67, 68

	offsetYourAddr, offsetClientMAC, offsetCookie, offsetOptions = 16, 28, 236, 240

	optMask, optRouter, optDNS, optRequested, optLeaseTime, optType, optServer, optBootFile, optEnd = 1, 3, 6, 50, 51, 53, 54, 67, 255

	dhcpDiscover, dhcpOffer, dhcpRequest, dhcpAck, dhcpNak = 1, 2, 3, 5, 6
)

var dhcpCookie = []byte{99, 130, 83, 99}

func (r *router) serveDHCP(from station, request []byte) {
	if len(request) < offsetOptions || !bytes.Equal(request[offsetCookie:offsetOptions], dhcpCookie) {
		return
	}
	options := dhcpOptions(request[offsetOptions:])
	kind, ok := map[string]byte{string(rune(dhcpDiscover)): dhcpOffer, string(rune(dhcpRequest)): dhcpAck}[string(options[optType])]
	if !ok {
		return
	}
	client := station{from.vlan, MAC(request[offsetClientMAC:])}
	addr, ok := r.bind(client)
	if !ok {
		return
	}
	if wanted := options[optRequested]; kind == dhcpAck && wanted != nil && !bytes.Equal(wanted, addr.AsSlice()) {
		kind = dhcpNak
	}
	gateway := r.Networks[r.NetworkOf(addr)].Gateway
	reply := r.dhcpReply(request, kind, addr, gateway, r.leaseOf(client.mac).BootFile)
	all := netip.AddrFrom4([4]byte{255, 255, 255, 255})
	p := newUDP(netip.AddrPortFrom(gateway.Addr(), dhcpServerPort), netip.AddrPortFrom(all, dhcpClientPort), reply)
	r.transmit(frame{broadcast, routerMAC, from.vlan, etherIPv4, p.raw})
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

func (r *router) dhcpReply(request []byte, kind byte, addr netip.Addr, gateway netip.Prefix, bootFile string) []byte {
	b := make([]byte, offsetCookie)
	copy(b, request[:offsetYourAddr])
	copy(b[offsetClientMAC:], request[offsetClientMAC:offsetClientMAC+16])
	b[0] = 2 // BOOTREPLY
	b = append(b, dhcpCookie...)
	option := func(code byte, value ...byte) {
		if len(value) > 0 && len(value) < 256 {
			b = append(append(b, code, byte(len(value))), value...)
		}
	}
	option(optType, kind)
	option(optServer, gateway.Addr().AsSlice()...)
	if kind != dhcpNak {
		copy(b[offsetYourAddr:], addr.AsSlice())
		option(optLeaseTime, be.AppendUint32(nil, 24*60*60)...)
		option(optMask, net.CIDRMask(gateway.Bits(), 32)...)
		option(optRouter, gateway.Addr().AsSlice()...)
		var servers []byte
		for _, server := range r.NameServers {
			servers = append(servers, server.AsSlice()...)
		}
		option(optDNS, servers...)
		option(optBootFile, []byte(bootFile)...)
	}
	return append(b, optEnd)
}

func dhcpOptions(b []byte) map[byte][]byte {
	options := map[byte][]byte{}
	for len(b) >= 2 && b[0] != optEnd {
		if b[0] == 0 {
			b = b[1:]
			continue
		}
		end := 2 + int(b[1])
		if end > len(b) {
			break
		}
		options[b[0]], b = b[2:end], b[end:]
	}
	return options
}
