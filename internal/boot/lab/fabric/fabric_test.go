package fabric

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/miekg/dns"
)

var addr = netip.MustParseAddr

func testFabric() *Fabric {
	return New(Config{
		Networks:    []Network{{0, netip.MustParsePrefix("192.0.2.1/24")}, {7, netip.MustParsePrefix("198.51.100.1/24")}},
		NameServers: []netip.Addr{addr("203.0.113.53")},
		Records:     []Record{{"one.example.com", addr("192.0.2.10")}, {"*.apps.example.com", addr("192.0.2.6")}},
		Services:    []netip.Addr{addr("192.0.2.2")},
		Leases:      []Lease{{MACs: []MAC{{2, 0, 0, 0, 0, 1}, {2, 0, 0, 0, 0, 2}}, Addr: addr("192.0.2.10"), BootFile: "http://192.0.2.2/x"}},
		Reserved:    []netip.Addr{addr("192.0.2.3")},
	})
}

// nic is the far end of a port.
type nic struct {
	t    *testing.T
	conn net.Conn
	mac  MAC
}

func plug(t *testing.T, id byte, serve func(io.ReadWriteCloser)) *nic {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = far.Close() })
	_ = far.SetDeadline(time.Now().Add(time.Minute))
	go serve(near)
	n := &nic{t, far, MAC{2, 0, 0, 0, 0, id}}
	// The port exists once it has read a frame, and it drops this one.
	n.send(MAC{0x01, 0x80, 0xc2, 0, 0, 2}, 0, 0x8809, []byte("lacp"))
	return n
}

func guest(t *testing.T, f *Fabric, owner string, id byte) *nic {
	return plug(t, id, func(conn io.ReadWriteCloser) { f.ServeGuest(owner, Port{}, conn) })
}

func (n *nic) send(dst MAC, vlan, kind uint16, payload []byte) {
	n.t.Helper()
	b := frame{dst, n.mac, vlan, kind, payload}.bytes()
	if _, err := n.conn.Write(append(be.AppendUint32(nil, uint32(len(b))), b...)); err != nil {
		n.t.Fatal(err)
	}
}

func (n *nic) next() frame {
	n.t.Helper()
	raw, ok := readFrame(n.conn)
	if !ok {
		n.t.Fatal("no frame came")
	}
	f, _ := parseFrame(raw)
	return f
}

// nextPacket skips ARP.
func (n *nic) nextPacket() packet {
	n.t.Helper()
	for {
		if f := n.next(); f.kind == etherIPv4 {
			p, _ := parsePacket(f.payload)
			return p
		}
	}
}

func (n *nic) expect(text string) {
	n.t.Helper()
	if got := n.next(); string(got.payload) != text {
		n.t.Fatalf("NIC %d got %q, want %q", n.mac[5], got.payload, text)
	}
}

func TestSwitchLearnsAndNeverReflects(t *testing.T) {
	const other = 0x88b5
	f := testFabric()
	a, twin, b, c := guest(t, f, "a", 1), guest(t, f, "a", 2), guest(t, f, "b", 3), guest(t, f, "c", 4)
	a.send(broadcast, 7, other, []byte("hello"))
	b.expect("hello")
	c.expect("hello")
	b.send(a.mac, 7, other, []byte("private"))
	a.expect("private")
	b.send(broadcast, 7, other, []byte("last"))
	c.expect("last")
	twin.expect("last")

	f.Forget()
	b.send(a.mac, 7, other, []byte("flooded"))
	twin.expect("flooded")
}

func TestNativeVLAN(t *testing.T) {
	f := testFabric()
	trunk, access := guest(t, f, "a", 1), plug(t, 2, func(conn io.ReadWriteCloser) { f.ServeGuest("b", Port{Native: 7}, conn) })
	trunk.send(broadcast, 0, 0x88b5, []byte("other"))
	trunk.send(broadcast, 7, 0x88b5, []byte("ours"))
	if got := access.next(); got.vlan != 0 || string(got.payload) != "ours" {
		t.Errorf("the access port got %+v", got)
	}
	access.send(trunk.mac, 0, 0x88b5, []byte("back"))
	if got := trunk.next(); got.vlan != 7 {
		t.Errorf("the trunk got %+v", got)
	}
}

func TestVLANKeptOffAPort(t *testing.T) {
	f := testFabric()
	trunk, narrow := guest(t, f, "a", 1), plug(t, 2, func(conn io.ReadWriteCloser) { f.ServeGuest("b", Port{VLANs: []uint16{8}}, conn) })
	for _, ends := range [][2]*nic{{trunk, narrow}, {narrow, trunk}} {
		ends[0].send(broadcast, 7, 0x88b5, []byte("barred"))
		ends[0].send(broadcast, 8, 0x88b5, []byte("listed"))
		ends[0].send(broadcast, 0, 0x88b5, []byte("untagged"))
		ends[1].expect("listed")
		ends[1].expect("untagged")
	}
}

func TestRouterJoinsVLANsAndLetsNothingOut(t *testing.T) {
	f := testFabric()
	a, b := guest(t, f, "a", 1), guest(t, f, "b", 2)
	a.send(routerMAC, 0, etherIPv4, newPacket(addr("192.0.2.10"), addr("198.51.100.9"), protoTCP, []byte("data")).raw)
	asked := b.next()
	question, _ := parseARP(asked.payload)
	if asked.vlan != 7 || question.target != addr("198.51.100.9") {
		t.Fatalf("got %+v on VLAN %d", question, asked.vlan)
	}
	b.send(routerMAC, 7, etherARP, question.answer(b.mac).bytes())
	if got := b.next(); got.vlan != 7 || got.dst != b.mac || !bytes.HasSuffix(got.payload, []byte("data")) {
		t.Errorf("got %+v", got)
	}

	uplink := plug(t, 9, func(conn io.ReadWriteCloser) { f.ServeUplink(0, conn) })
	a.send(routerMAC, 0, etherIPv4, newPacket(addr("192.0.2.10"), addr("203.0.113.9"), protoTCP, []byte("outward")).raw)
	if got := a.nextPacket(); got.proto != protoICMP || got.payload[0] != 3 || checksum(got.payload) != 0 || checksum(got.raw[:20]) != 0 {
		t.Errorf("want a sound ICMP unreachable, got %+v", got)
	}
	b.send(routerMAC, 7, etherIPv4, newPacket(addr("198.51.100.9"), addr("192.0.2.2"), protoTCP, []byte("service")).raw)
	if got := uplink.nextPacket(); string(got.payload) != "service" {
		t.Errorf("the uplink got %q", got.payload)
	}
}

func TestGatewayIsOnlyOnItsVLAN(t *testing.T) {
	a := guest(t, testFabric(), "a", 1)
	for _, target := range []string{"198.51.100.1", "192.0.2.99", "192.0.2.1"} {
		a.send(broadcast, 0, etherARP, arp{op: arpRequest, senderMAC: a.mac, sender: addr("192.0.2.10"), target: addr(target)}.bytes())
	}
	if got, _ := parseARP(a.next().payload); got.sender != addr("192.0.2.1") {
		t.Errorf("the router claims %s", got.sender)
	}
}

// dhcpRequest lays a request out by hand, after RFC 2131. Option 53 is its type, and option 50 the address that it wants.
func dhcpRequest(mac byte, options ...byte) []byte {
	b := make([]byte, 236)
	copy(b, []byte{1, 1, 6, 0, 'x', 'i', 'd', mac})
	copy(b[28:], []byte{2, 0, 0, 0, 0, mac})
	return append(append(append(b, 99, 130, 83, 99), options...), 255)
}

func TestDHCP(t *testing.T) {
	a := guest(t, testFabric(), "a", 1)
	const lease = " from 192.0.2.1: ffffff00 [192.0.2.1] [203.0.113.53] 24h0m0s http://192.0.2.2/x"
	for _, tc := range []struct {
		mac     byte
		vlan    uint16
		options []byte
		want    string
	}{
		{1, 0, []byte{53, 1, 1}, "OFFER 192.0.2.10" + lease},
		{1, 0, []byte{0, 53, 1, 3, 50, 4, 192, 0, 2, 10}, "ACK 192.0.2.10" + lease},
		{1, 0, []byte{53, 1, 3, 50, 4, 192, 0, 2, 11}, "NAK 0.0.0.0 from 192.0.2.1: <nil> [] [] 0s "},
		{2, 0, []byte{53, 1, 1}, "OFFER 192.0.2.4" + lease},
		{3, 7, []byte{53, 1, 1}, "OFFER 198.51.100.2 from 198.51.100.1: ffffff00 [198.51.100.1] [203.0.113.53] 24h0m0s "},
	} {
		request := dhcpRequest(tc.mac, tc.options...)
		a.send(broadcast, tc.vlan, etherIPv4, newUDP(netip.MustParseAddrPort("0.0.0.0:68"), netip.MustParseAddrPort("255.255.255.255:67"), request).raw)
		_, _, data, _ := a.nextPacket().udp()
		r, err := dhcpv4.FromBytes(data)
		if err != nil || r.OpCode != dhcpv4.OpcodeBootReply || !bytes.Equal(data[1:8], request[1:8]) || !bytes.Equal(data[28:44], request[28:44]) {
			t.Fatalf("%+v: %v is no reply to it (%v)", tc, r, err)
		}
		got := fmt.Sprintf("%s %s from %s: %s %s %s %s %s",
			r.MessageType(), r.YourIPAddr, r.ServerIdentifier(), r.SubnetMask(), r.Router(), r.DNS(), r.IPAddressLeaseTime(0), r.BootFileNameOption())
		if got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestDNS(t *testing.T) {
	a := guest(t, testFabric(), "a", 1)
	for _, tc := range []struct {
		name string
		kind uint16
		want string
	}{
		{"ONE.example.com.", dns.TypeA, "NOERROR 192.0.2.10"},
		{"one.example.com.", dns.TypeAAAA, "NOERROR"},
		{"console.apps.example.com.", dns.TypeA, "NOERROR 192.0.2.6"},
		{"10.2.0.192.in-addr.arpa.", dns.TypePTR, "NOERROR one.example.com."},
		{"6.2.0.192.in-addr.arpa.", dns.TypePTR, "NXDOMAIN"},
		{"xapps.example.com.", dns.TypeA, "NXDOMAIN"},
	} {
		query, _ := new(dns.Msg).SetQuestion(tc.name, tc.kind).Pack()
		a.send(routerMAC, 0, etherIPv4, newUDP(netip.MustParseAddrPort("192.0.2.10:999"), netip.MustParseAddrPort("203.0.113.53:53"), query).raw)
		_, _, data, _ := a.nextPacket().udp()
		var reply dns.Msg
		if err := reply.Unpack(data); err != nil {
			t.Fatal(err)
		}
		got := dns.RcodeToString[reply.Rcode]
		for _, answer := range reply.Answer {
			got += " " + dns.Field(answer, 1)
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}

// A guest that reads nothing and sends damaged frames must not stop the others.
func TestOutlivesABrokenGuest(t *testing.T) {
	f, random := testFabric(), rand.New(rand.NewPCG(1, 2))
	broken := guest(t, f, "broken", 1)
	request := dhcpRequest(1, 53, 1, 1)
	for i := range 3 * queueLength {
		to := netip.AddrPortFrom(addr("203.0.113.53"), []uint16{53, 67}[i%2])
		b := newUDP(netip.MustParseAddrPort("192.0.2.10:68"), to, request).raw
		b[random.IntN(len(b))] = byte(random.Uint32())
		broken.send(routerMAC, 0, []uint16{etherIPv4, etherIPv4, etherARP}[i%3], b[:min(len(b), random.IntN(3*len(b)))])
	}
	a, b := guest(t, f, "a", 2), guest(t, f, "b", 3)
	a.send(broadcast, 0, 0x88b5, []byte("alive"))
	for string(b.next().payload) != "alive" {
		continue
	}
}
