// Package packet reads and writes whole Ethernet frames, beneath whatever a link is configured to do. It changes
// nothing that outlasts its sockets, and needs root.
package packet

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"agentgen/internal/node/host"
)

// Where an Ethernet frame has its type, and its payload.
const (
	TypeAt    = 12
	PayloadAt = 14
)

// Socket hears what arrives on one link. The link is promiscuous meanwhile, since a NIC otherwise drops the VLANs
// that it has not been told of.
type Socket struct {
	host.Link
	file *os.File
	raw  syscall.RawConn
}

func open(link host.Link, filter []bpf.Instruction) (*Socket, error) {
	// With no protocol, the socket hears nothing until it is bound, and by then it has its filter.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	s := &Socket{Link: link, file: os.NewFile(uintptr(fd), link.Name)}
	s.raw, _ = s.file.SyscallConn() // It fails only for a nil file.
	// This saves a copy of each frame that is sent. Older kernels lack it, and leave the job to the filter.
	_ = unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	if err := errors.Join(
		s.Filter(filter),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1),
		unix.SetsockoptPacketMreq(fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &unix.PacketMreq{Ifindex: int32(link.Index), Type: unix.PACKET_MR_PROMISC}),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: all, Ifindex: link.Index}),
	); err != nil {
		return nil, errors.Join(err, s.file.Close())
	}
	return s, nil
}

// Filter has the kernel choose the frames to pass on. It sees each one with its VLAN tag taken out.
func (s *Socket) Filter(filter []bpf.Instruction) error {
	program, err := bpf.Assemble(slices.Concat([]bpf.Instruction{
		bpf.LoadExtension{Num: bpf.ExtType}, bpf.JumpIf{Val: unix.PACKET_OUTGOING, SkipFalse: 1}, bpf.RetConstant{},
	}, filter))
	if err != nil {
		return err
	}
	code := &unix.SockFprog{Len: uint16(len(program)), Filter: (*unix.SockFilter)(unsafe.Pointer(&program[0]))}
	closed := s.raw.Control(func(fd uintptr) {
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, code)
	})
	return errors.Join(closed, err)
}

// Read waits for a frame, and returns it without its tag. The VLAN is 0 if it had none.
func (s *Socket) Read(buf []byte) (frame []byte, vlan int, err error) {
	var n, controlLength int
	control := make([]byte, 64)
	if closed := s.raw.Read(func(fd uintptr) bool {
		// A link that goes down says so once. The socket hears again when it is back.
		for err = unix.ENETDOWN; errors.Is(err, unix.ENETDOWN); {
			n, controlLength, _, _, err = unix.Recvmsg(int(fd), buf, control, 0)
		}
		return !errors.Is(err, unix.EAGAIN)
	}); closed != nil || err != nil {
		return nil, 0, errors.Join(closed, err)
	}
	var aux unix.TpacketAuxdata
	_, err = binary.Decode(control[unix.CmsgLen(0):controlLength], binary.NativeEndian, &aux)
	return buf[:n], int(aux.Vlan_tci & 0xfff), err
}

// Write sends a frame if the link takes it at once, and otherwise loses it, as any network may.
func (s *Socket) Write(frame []byte) {
	_ = s.raw.Control(func(fd uintptr) { _, _ = unix.Write(int(fd), frame) })
}

// Each calls use with a socket on each Ethernet link that links lists, and asks it again once in each tick, until
// ctx ends. A socket is closed when its link goes, or changes its name or MAC. use should return when a Read fails.
func Each(ctx context.Context, tick time.Duration, links func() ([]host.Link, error), filter []bpf.Instruction, use func(*Socket)) {
	type identity struct {
		index     int
		name, mac string
	}
	stops := map[identity]func(){}
	defer func() {
		for _, stop := range stops {
			stop()
		}
	}()
	for ctx.Err() == nil {
		// A listing fails only when a change interrupts it.
		if all, err := links(); err == nil {
			now := map[identity]host.Link{}
			for _, link := range all {
				now[identity{link.Index, link.Name, link.MAC}] = link
			}
			for id, stop := range stops {
				if _, there := now[id]; !there {
					stop()
					delete(stops, id)
				}
			}
			for id, link := range now {
				if stops[id] == nil && len(link.MAC) == len("00:00:00:00:00:00") {
					stops[id] = start(link, filter, use)
				}
			}
		}
		select {
		case <-time.After(tick):
		case <-ctx.Done():
		}
	}
}

func start(link host.Link, filter []bpf.Instruction, use func(*Socket)) (stop func()) {
	s, err := open(link, filter)
	if err != nil {
		slog.Warn("Cannot listen on a link", "link", link.Name, "error", err)
		return func() {}
	}
	var running sync.WaitGroup
	running.Go(func() { use(s) })
	return func() {
		_ = s.file.Close()
		running.Wait()
	}
}
