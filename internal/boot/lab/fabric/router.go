package fabric

import (
	"net/netip"
	"slices"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
)

// routerMAC is the router's address on every network.
var routerMAC = MAC{0x52, 0x55, 0, 0, 0, 1}

const (
	// refreshAfter is the age at which the router asks for a neighbour again, while still using what it knows.
	refreshAfter = 5 * time.Second
	// maxWaiting packets are kept for each address whose owner is not yet known.
	maxWaiting = 4
)

// router runs under the fabric's lock.
type router struct {
	Config
	transmit   func(frame)
	uplinks    map[int]*port
	neighbours map[netip.Addr]*neighbour
	bound      map[station]netip.Addr
}

type neighbour struct {
	station
	known   bool
	checked time.Time
	waiting []packet
}

func newRouter(cfg Config, transmit func(frame)) *router {
	return &router{cfg, transmit, map[int]*port{}, map[netip.Addr]*neighbour{}, map[station]netip.Addr{}}
}

// onLink reports whether addr belongs to a network on that VLAN.
func (r *router) onLink(vlan uint16, addr netip.Addr) bool {
	return slices.ContainsFunc(r.Networks, func(n Network) bool { return n.VLAN == vlan && n.Gateway.Contains(addr) })
}

func (r *router) fromGuest(f frame) {
	from := station{f.vlan, f.src}
	if a, ok := parseARP(f.payload); ok && f.kind == etherARP {
		r.learn(a.sender, from)
		if a.op == arpRequest && r.owns(a.target) && r.onLink(f.vlan, a.target) {
			r.transmit(frame{f.src, routerMAC, f.vlan, etherARP, a.answer(routerMAC).bytes()})
		}
		return
	}
	p, ok := parsePacket(f.payload)
	if !ok || f.kind != etherIPv4 {
		return
	}
	if _, to, data, ok := p.udp(); ok && to == dhcpv4.ServerPort {
		r.serveDHCP(from, data)
	} else if f.dst == routerMAC && r.onLink(f.vlan, p.src) {
		r.learn(p.src, from)
		r.route(p)
	}
}

// fromUplink treats the uplink as a point-to-point link, on which the router owns every address.
func (r *router) fromUplink(uplink *port, f frame) {
	if a, ok := parseARP(f.payload); ok && f.kind == etherARP && a.op == arpRequest {
		uplink.send(frame{f.src, routerMAC, 0, etherARP, a.answer(routerMAC).bytes()})
	} else if p, ok := parsePacket(f.payload); ok && f.kind == etherIPv4 {
		r.deliver(p)
	}
}

func (r *router) route(p packet) {
	switch network := r.NetworkOf(p.dst); {
	case r.owns(p.dst):
		r.answer(p, r.uplinks[network])
	case network >= 0:
		r.deliver(p)
	default:
		const netUnreachable = 0
		r.refuse(p, r.Networks[r.NetworkOf(p.src)].Gateway.Addr(), netUnreachable)
	}
}

// answer handles a packet for one of the router's own addresses. uplink may be nil.
func (r *router) answer(p packet, uplink *port) {
	const echoRequest, echoReply, portUnreachable = 8, 0, 3
	from, to, data, isUDP := p.udp()
	switch {
	case p.proto == protoICMP && len(p.payload) >= 8 && p.payload[0] == echoRequest:
		r.deliver(newICMP(p.dst, p.src, echoReply, 0, p.payload[4:]))
	case isUDP && to == 53 && slices.Contains(r.NameServers, p.dst):
		if reply := resolve(r.Records, data); reply != nil {
			r.deliver(newUDP(netip.AddrPortFrom(p.dst, to), netip.AddrPortFrom(p.src, from), reply))
		}
	case p.proto == protoTCP && uplink != nil:
		uplink.send(frame{broadcast, routerMAC, 0, etherIPv4, p.raw})
	case p.proto != protoICMP:
		r.refuse(p, p.dst, portUnreachable)
	}
}

// refuse tells the sender at once that p goes nowhere, which spares it a timeout.
func (r *router) refuse(p packet, from netip.Addr, code byte) {
	const unreachable = 3
	quoted := p.raw[:min(len(p.raw), 68)]
	r.deliver(newICMP(from, p.src, unreachable, code, append(make([]byte, 4), quoted...)))
}

func (r *router) neighbour(addr netip.Addr) *neighbour {
	if r.neighbours[addr] == nil {
		r.neighbours[addr] = &neighbour{}
	}
	return r.neighbours[addr]
}

func (r *router) learn(addr netip.Addr, at station) {
	if !r.onLink(at.vlan, addr) {
		return
	}
	n := r.neighbour(addr)
	waiting := n.waiting
	*n = neighbour{station: at, known: true, checked: time.Now()}
	for _, p := range waiting {
		r.deliver(p)
	}
}

// deliver sends a packet to the guest that holds its destination.
func (r *router) deliver(p packet) {
	n := r.neighbour(p.dst)
	if n.known {
		r.transmit(frame{n.mac, routerMAC, n.vlan, etherIPv4, p.raw})
		if time.Since(n.checked) < refreshAfter {
			return
		}
	} else {
		n.waiting = append(n.waiting[max(0, len(n.waiting)-maxWaiting+1):], p)
	}
	n.checked = time.Now()
	for _, network := range r.Networks {
		if network.Gateway.Contains(p.dst) {
			ask := arp{op: arpRequest, senderMAC: routerMAC, sender: network.Gateway.Addr(), target: p.dst}
			r.transmit(frame{broadcast, routerMAC, network.VLAN, etherARP, ask.bytes()})
		}
	}
}
