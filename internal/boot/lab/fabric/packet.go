package fabric

import (
	"encoding/binary"
	"net/netip"
)

// MAC is an Ethernet address.
type MAC [6]byte

var broadcast = MAC{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}

func (m MAC) isGroup() bool { return m[0]&1 != 0 }

// isLinkLocal reports an address that switches never forward, such as LACP's and LLDP's.
func (m MAC) isLinkLocal() bool {
	return [5]byte(m[:5]) == [5]byte{0x01, 0x80, 0xc2, 0, 0} && m[5] < 0x10
}

const (
	etherIPv4 = 0x0800
	etherARP  = 0x0806
	etherVLAN = 0x8100

	protoICMP = 1
	protoTCP  = 6
	protoUDP  = 17

	arpRequest = 1
	arpReply   = 2
)

var be = binary.BigEndian

// frame is an Ethernet frame. vlan is zero when it has no tag.
type frame struct {
	dst, src MAC
	vlan     uint16
	kind     uint16
	payload  []byte
}

func parseFrame(b []byte) (frame, bool) {
	if len(b) < 18 {
		return frame{}, false
	}
	f := frame{dst: MAC(b), src: MAC(b[6:]), kind: be.Uint16(b[12:]), payload: b[14:]}
	if f.kind == etherVLAN {
		f.vlan, f.kind, f.payload = be.Uint16(b[14:])&0xfff, be.Uint16(b[16:]), b[18:]
	}
	return f, true
}

func (f frame) bytes() []byte {
	b := append(append(make([]byte, 0, 18+len(f.payload)), f.dst[:]...), f.src[:]...)
	if f.vlan != 0 {
		b = be.AppendUint16(be.AppendUint16(b, etherVLAN), f.vlan)
	}
	return append(be.AppendUint16(b, f.kind), f.payload...)
}

type arp struct {
	op                   uint16
	senderMAC, targetMAC MAC
	sender, target       netip.Addr
}

func parseARP(b []byte) (arp, bool) {
	if len(b) < 28 || be.Uint16(b[2:]) != etherIPv4 {
		return arp{}, false
	}
	return arp{be.Uint16(b[6:]), MAC(b[8:]), MAC(b[18:]), addrAt(b[14:]), addrAt(b[24:])}, true
}

func (a arp) bytes() []byte {
	b := be.AppendUint16([]byte{0, 1, 8, 0, 6, 4}, a.op)
	b = append(append(b, a.senderMAC[:]...), a.sender.AsSlice()...)
	return append(append(b, a.targetMAC[:]...), a.target.AsSlice()...)
}

// answer is the reply that gives mac as the owner of the address asked for.
func (a arp) answer(mac MAC) arp { return arp{arpReply, mac, a.senderMAC, a.target, a.sender} }

// packet is an IPv4 packet. raw is all of it, header included.
type packet struct {
	src, dst     netip.Addr
	proto        byte
	payload, raw []byte
}

func parsePacket(b []byte) (packet, bool) {
	if len(b) < 20 {
		return packet{}, false
	}
	header, total := int(b[0]&0xf)*4, int(be.Uint16(b[2:]))
	if header < 20 || total < header || total > len(b) {
		return packet{}, false
	}
	return packet{addrAt(b[12:]), addrAt(b[16:]), b[9], b[header:total], b[:total]}, true
}

func newPacket(src, dst netip.Addr, proto byte, payload []byte) packet {
	b := []byte{0x45, 0, 0, 0, 0, 0, 0x40, 0, 64, proto, 0, 0}
	be.PutUint16(b[2:], uint16(20+len(payload)))
	b = append(append(b, src.AsSlice()...), dst.AsSlice()...)
	be.PutUint16(b[10:], checksum(b))
	b = append(b, payload...)
	return packet{src, dst, proto, b[20:], b}
}

// udp returns the ports and data of a UDP packet.
func (p packet) udp() (from, to uint16, data []byte, ok bool) {
	if p.proto != protoUDP || len(p.payload) < 8 {
		return 0, 0, nil, false
	}
	return be.Uint16(p.payload), be.Uint16(p.payload[2:]), p.payload[8:], true
}

// newUDP leaves the checksum out, as IPv4 allows.
func newUDP(src, dst netip.AddrPort, data []byte) packet {
	header := make([]byte, 8)
	be.PutUint16(header, src.Port())
	be.PutUint16(header[2:], dst.Port())
	be.PutUint16(header[4:], uint16(8+len(data)))
	return newPacket(src.Addr(), dst.Addr(), protoUDP, append(header, data...))
}

func newICMP(src, dst netip.Addr, kind, code byte, body []byte) packet {
	b := append([]byte{kind, code, 0, 0}, body...)
	be.PutUint16(b[2:], checksum(b))
	return newPacket(src, dst, protoICMP, b)
}

func checksum(b []byte) uint16 {
	var sum uint32
	for i, octet := range b {
		sum += uint32(octet) << (8 * (1 - i%2))
	}
	for sum > 0xffff {
		sum = sum>>16 + sum&0xffff
	}
	return ^uint16(sum)
}

func addrAt(b []byte) netip.Addr { return netip.AddrFrom4([4]byte(b)) }
