package linklocal

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"agentgen/internal/node/host"
	"agentgen/internal/node/packet"
)

// Places in an IPv6 packet that holds TCP.
const (
	protocolAt, sourceAt, destinationAt, tcpAt = 6, 8, 24, 40
	flagsAt, checksumInTCP, shortest           = tcpAt + 13, 16, tcpAt + 20
	flagSYN, flagACK                           = 0x02, 0x10
)

const (
	longest = packet.PayloadAt + tcpAt + 0xffff
	// mostPaths bounds what strangers can make us remember. A path that is forgotten is learnt again from the next packet.
	mostPaths = 4096
)

// trusted goes before each packet for the TUN device, as its virtio header, and spares it the test of its checksum.
// A NIC merges segments without summing them again. Ethernet and TLS have checks of their own.
var trusted = binary.NativeEndian.AppendUint16(binary.NativeEndian.AppendUint16(
	[]byte{unix.VIRTIO_NET_HDR_F_NEEDS_CSUM, 0, 0, 0, 0, 0}, tcpAt), checksumInTCP)

var (
	everyone = net.HardwareAddr{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	be       = binary.BigEndian
)

// tunnel carries a namespace's TCP over the machine's links. It needs no neighbour discovery: a call goes out on
// every link and VLAN, and all else returns the way that the other end was last heard.
type tunnel struct {
	*namespace
	address netip.Addr
	vlans   []int
	// close ends the tunnel, and waits until nothing is left of it.
	close func()

	mu      sync.Mutex
	sockets map[*packet.Socket]bool
	paths   map[netip.Addr]path
}

// path is the way to one other end.
type path struct {
	socket *packet.Socket
	vlan   int
	mac    net.HardwareAddr
}

func (p path) String() string {
	if p.vlan == 0 {
		return p.socket.Name + ", untagged"
	}
	return fmt.Sprintf("%s, VLAN %d", p.socket.Name, p.vlan)
}

// send uses the link's own MAC, so that the switch sees no stranger on its port.
func (p path) send(ip []byte) {
	own, _ := net.ParseMAC(p.socket.MAC) // The kernel gave it.
	frame := slices.Concat([]byte(p.mac), own)
	if p.vlan != 0 {
		frame = be.AppendUint16(be.AppendUint16(frame, unix.ETH_P_8021Q), uint16(p.vlan))
	}
	p.socket.Write(append(be.AppendUint16(frame, unix.ETH_P_IPV6), ip...))
}

// openTunnel has address, and makes its calls untagged and on vlans.
func openTunnel(ctx context.Context, m *host.Machine, address netip.Addr, vlans []int, tick time.Duration) (*tunnel, error) {
	n, err := newNamespace(address)
	if err != nil {
		return nil, err
	}
	t := &tunnel{namespace: n, address: address, vlans: append([]int{0}, vlans...), sockets: map[*packet.Socket]bool{}, paths: map[netip.Addr]path{}}
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(t.sendAll)
	running.Go(func() {
		packet.Each(ctx, tick, func() ([]host.Link, error) { return carriers(m) }, t.filter(), t.receiveAll)
	})
	t.close = func() {
		stop()
		n.close()
		running.Wait()
	}
	return t, nil
}

// carriers are the NICs, with a bond in place of its ports. They share its MAC, so a frame from one that stands by
// would draw the bond's traffic there.
func carriers(m *host.Machine) ([]host.Link, error) {
	links, err := m.Kernel.Links()
	return slices.DeleteFunc(links, func(l host.Link) bool { return l.Bonded || l.Kind != host.KindPhysical && l.Kind != "bond" }), err
}

// filter passes the IPv6 packets whose destination ends as our address does.
func (t *tunnel) filter() []bpf.Instruction {
	return []bpf.Instruction{
		bpf.LoadAbsolute{Off: packet.TypeAt, Size: 2},
		bpf.JumpIf{Val: unix.ETH_P_IPV6, SkipFalse: 3},
		bpf.LoadAbsolute{Off: packet.PayloadAt + destinationAt + 12, Size: 4},
		bpf.JumpIf{Val: be.Uint32(t.address.AsSlice()[12:]), SkipFalse: 1},
		bpf.RetConstant{Val: longest},
		bpf.RetConstant{},
	}
}

// ends returns the addresses of a TCP packet between link-local addresses. Nothing else is carried.
func ends(ip []byte) (from, to netip.Addr, ok bool) {
	if len(ip) < shortest || ip[0]>>4 != 6 || ip[protocolAt] != unix.IPPROTO_TCP {
		return from, to, false
	}
	from, to = netip.AddrFrom16([16]byte(ip[sourceAt:])), netip.AddrFrom16([16]byte(ip[destinationAt:]))
	return from, to, prefix.Contains(from) && prefix.Contains(to)
}

func (t *tunnel) sendAll() {
	for buf := make([]byte, longest); ; {
		n, err := t.device.Read(buf)
		if err != nil {
			return
		}
		ip := buf[len(trusted):n]
		if _, to, ok := ends(ip); ok {
			for _, p := range t.pathsTo(to, ip[flagsAt]&(flagSYN|flagACK) == flagSYN) {
				p.send(ip)
			}
		}
	}
}

// pathsTo returns the path on which an address was last heard, or for a new call every path that there could be.
func (t *tunnel) pathsTo(to netip.Addr, call bool) (paths []path) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if call {
		for socket := range t.sockets {
			for _, vlan := range t.vlans {
				paths = append(paths, path{socket, vlan, everyone})
			}
		}
	} else if p, known := t.paths[to]; known {
		paths = []path{p}
	}
	return paths
}

func (t *tunnel) receiveAll(socket *packet.Socket) {
	t.locked(func() { t.sockets[socket] = true })
	defer t.locked(func() { delete(t.sockets, socket) })
	for buf := make([]byte, longest); ; {
		frame, vlan, err := socket.Read(buf)
		if err != nil {
			return
		}
		if ip := t.learn(socket, frame, vlan); ip != nil {
			_, _ = t.device.Write(slices.Concat(trusted, ip)) // The kernel refuses what it cannot read.
		}
	}
}

// learn notes the way back from a frame that is for us, and returns its packet.
func (t *tunnel) learn(socket *packet.Socket, frame []byte, vlan int) []byte {
	ip := frame[min(len(frame), packet.PayloadAt):]
	from, to, ok := ends(ip)
	if !ok || to != t.address {
		return nil
	}
	t.locked(func() {
		if len(t.paths) >= mostPaths {
			clear(t.paths)
		}
		t.paths[from] = path{socket, vlan, slices.Clone(frame[6:packet.TypeAt])}
	})
	return ip
}

func (t *tunnel) locked(do func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do()
}
