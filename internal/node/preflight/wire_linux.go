package preflight

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentgen/internal/node/host"
)

const (
	probeTries = 3
	probeWait  = 700 * time.Millisecond
)

// Wire is the host's real network. Its probes use raw sockets, and so need root.
type Wire struct{ net.Dialer }

// converse sends a question up to probeTries times, until accept likes a packet that receive got.
func converse(ctx context.Context, setDeadline func(time.Time) error, send func() error, receive func([]byte) (int, error), accept func([]byte) bool) (bool, error) {
	buf := make([]byte, largestPacket)
	for try := 0; try < probeTries && ctx.Err() == nil; try++ {
		if err := errors.Join(setDeadline(time.Now().Add(probeWait)), send()); err != nil {
			return false, err
		}
		for {
			n, err := receive(buf)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				break
			}
			if err != nil {
				return false, err
			}
			if accept(buf[:n]) {
				return true, nil
			}
		}
	}
	return false, ctx.Err()
}

// Neighbours implements Network. It stops at the first MAC that counts.
func (*Wire) Neighbours(ctx context.Context, link host.Link, from, target netip.Addr, ignore []string) (macs []string, err error) {
	own, err := net.ParseMAC(link.MAC)
	if err != nil || len(own) != 6 {
		return nil, fmt.Errorf("%s is not an Ethernet link", link.Name)
	}
	found := func(mac net.HardwareAddr) bool {
		if mac != nil && !slices.Contains(ignore, mac.String()) {
			macs = append(macs, mac.String())
		}
		return len(macs) > 0
	}
	if target.Is4() {
		err = askARP(ctx, link, own, from, target, found)
	} else {
		err = askND(ctx, link, own, target, found)
	}
	return macs, err
}

func askARP(ctx context.Context, link host.Link, own net.HardwareAddr, from, target netip.Addr, found func(net.HardwareAddr) bool) error {
	if !from.IsValid() {
		from = netip.IPv4Unspecified()
	}
	protocol := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ARP))
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return err
	}
	socket := os.NewFile(uintptr(fd), "arp")
	defer socket.Close()
	everyone := &unix.SockaddrLinklayer{Protocol: protocol, Ifindex: link.Index, Halen: 6, Addr: [8]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}}
	if err := unix.Bind(fd, everyone); err != nil {
		return err
	}
	// Ethernet, IPv4, the lengths of their addresses and "request"; then the sender's addresses and the target's.
	request := slices.Concat([]byte{0, 1, 8, 0, 6, 4, 0, 1}, own, from.AsSlice(), make([]byte, 6), target.AsSlice())
	_, err = converse(ctx, socket.SetDeadline, func() error { return unix.Sendto(fd, request, 0, everyone) }, socket.Read, func(p []byte) bool {
		return len(p) >= len(request) && bytes.Equal(p[14:18], target.AsSlice()) && found(p[8:14])
	})
	return err
}

const (
	neighbourSolicitation  = 135
	neighbourAdvertisement = 136
	optionSourceMAC        = 1
	optionTargetMAC        = 2
)

func askND(ctx context.Context, link host.Link, own net.HardwareAddr, target netip.Addr, found func(net.HardwareAddr) bool) error {
	config := net.ListenConfig{Control: socketOptions(func(fd int) error {
		// Neighbours discard what may have come through a router.
		return errors.Join(unix.BindToDevice(fd, link.Name), unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_HOPS, 255))
	})}
	conn, err := config.ListenPacket(ctx, "ip6:58", "::")
	if err != nil {
		return err
	}
	defer conn.Close()
	group := &net.IPAddr{IP: net.ParseIP("ff02::1:ff00:0")}
	copy(group.IP[13:], target.AsSlice()[13:])
	request := slices.Concat([]byte{neighbourSolicitation, 0, 0, 0, 0, 0, 0, 0}, target.AsSlice(), []byte{optionSourceMAC, 1}, own)
	send := func() error {
		_, err := conn.WriteTo(request, group)
		return err
	}
	_, err = converse(ctx, conn.SetDeadline, send, payloadOf(conn), func(p []byte) bool {
		if len(p) < 24 || p[0] != neighbourAdvertisement || !bytes.Equal(p[8:24], target.AsSlice()) {
			return false
		}
		for options := p[24:]; len(options) >= 8 && options[1] > 0; options = options[min(len(options), 8*int(options[1])):] {
			if options[0] == optionTargetMAC {
				return found(options[2:8])
			}
		}
		return false
	})
	return err
}

// echo is what differs between a ping over IPv4 and over IPv6.
type echo struct {
	network        string
	header         int
	request, reply byte
	// level, option and value forbid fragments, and ignore what the kernel believes the path's MTU to be.
	level, option, value int
}

var (
	echo4 = echo{"ip4:1", 20, 8, 0, unix.IPPROTO_IP, unix.IP_MTU_DISCOVER, unix.IP_PMTUDISC_PROBE}
	echo6 = echo{"ip6:58", 40, 128, 129, unix.IPPROTO_IPV6, unix.IPV6_MTU_DISCOVER, unix.IPV6_PMTUDISC_PROBE}
)

// Ping implements Network.
func (*Wire) Ping(ctx context.Context, to netip.Addr, size int) (bool, error) {
	e := echo6
	if to.Is4() {
		e = echo4
	}
	dialer := net.Dialer{Control: socketOptions(func(fd int) error { return unix.SetsockoptInt(fd, e.level, e.option, e.value) })}
	conn, err := dialer.DialContext(ctx, e.network, to.String())
	if err != nil {
		return false, err
	}
	defer conn.Close()
	request := make([]byte, size-e.header)
	request[0] = e.request
	_, _ = rand.Read(request[4:16]) // It never fails.
	if to.Is4() {                   // The kernel sums ICMPv6 itself.
		binary.BigEndian.PutUint16(request[2:], checksum(request[:16]))
	}
	send := func() error {
		_, err := conn.Write(request)
		return err
	}
	return converse(ctx, conn.SetDeadline, send, payloadOf(conn.(net.PacketConn)), func(p []byte) bool {
		return len(p) == len(request) && p[0] == e.reply && bytes.Equal(p[4:], request[4:])
	})
}

// checksum is the Internet checksum of data, whose length is even, followed by any number of zeros.
func checksum(data []byte) uint16 {
	var sum uint32
	for pair := range slices.Chunk(data, 2) {
		sum += uint32(binary.BigEndian.Uint16(pair))
	}
	sum = sum>>16 + sum&0xffff
	return ^uint16(sum + sum>>16)
}

// payloadOf reads packets without their IP header, which Read would leave on.
func payloadOf(conn net.PacketConn) func([]byte) (int, error) {
	return func(buf []byte) (int, error) {
		n, _, err := conn.ReadFrom(buf)
		return n, err
	}
}

func socketOptions(set func(fd int) error) func(_, _ string, c syscall.RawConn) error {
	return func(_, _ string, c syscall.RawConn) error {
		var setErr error
		err := c.Control(func(fd uintptr) { setErr = set(int(fd)) })
		return errors.Join(err, setErr)
	}
}
