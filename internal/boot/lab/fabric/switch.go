// Package fabric is the lab's sealed network: a VLAN-aware learning switch, and a router that answers ARP, ping,
// DHCP and DNS. It opens no socket: frames come and go only through the connections that it is handed.
package fabric

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"sync"
)

const (
	maxFrame = 65536 + 18
	// queueLength frames may wait for a slow guest. Later ones are dropped, so that it cannot stall the others.
	queueLength = 4096
)

// Fabric is one network. Its methods may be called at the same time.
type Fabric struct {
	mu      sync.Mutex
	ports   map[*port]bool
	learned map[station]*port
	router  *router
}

type station struct {
	vlan uint16
	mac  MAC
}

type port struct {
	// owner groups the ports of one guest, which may be bonded: a frame never returns to the guest that sent it.
	owner string
	Port
	queue chan []byte
}

func (p *port) send(f frame) {
	if !p.carries(f.vlan) {
		return
	}
	if f.vlan == p.Native {
		f.vlan = 0
	}
	select {
	case p.queue <- f.bytes():
	default:
	}
}

// New returns a fabric with no ports.
func New(cfg Config) *Fabric {
	f := &Fabric{ports: map[*port]bool{}, learned: map[station]*port{}}
	f.router = newRouter(cfg, func(fr frame) { f.forward(nil, fr) })
	return f
}

// ServeGuest joins one of a guest's NICs to a new port, until conn ends.
// Each frame on conn follows its length in four big-endian bytes, as in QEMU's stream back end.
func (f *Fabric) ServeGuest(guest string, setup Port, conn io.ReadWriteCloser) {
	p := &port{guest, setup, make(chan []byte, queueLength)}
	f.locked(func() { f.ports[p] = true })
	go f.announce(p)
	f.pump(p, conn, func(fr frame) {
		if fr.vlan = cmp.Or(fr.vlan, p.Native); fr.dst.isLinkLocal() || !p.carries(fr.vlan) {
			return
		}
		f.learned[station{fr.vlan, fr.src}] = p
		if fr.dst == routerMAC || fr.dst == broadcast {
			f.router.fromGuest(fr)
		}
		if fr.dst != routerMAC {
			f.forward(p, fr)
		}
	})
	f.locked(func() {
		delete(f.ports, p)
		maps.DeleteFunc(f.learned, func(_ station, at *port) bool { return at == p })
	})
	close(p.queue)
}

// ServeUplink hands conn the TCP traffic for the gateway and the services of Config.Networks[network], and routes
// what comes back, until conn ends.
func (f *Fabric) ServeUplink(network int, conn io.ReadWriteCloser) {
	p := &port{queue: make(chan []byte, queueLength)}
	f.locked(func() { f.router.uplinks[network] = p })
	f.pump(p, conn, func(fr frame) { f.router.fromUplink(p, fr) })
	f.locked(func() { delete(f.router.uplinks, network) })
	close(p.queue)
}

// Forget empties the switch's table, as a real switch does when a link goes down.
func (f *Fabric) Forget() { f.locked(func() { clear(f.learned) }) }

func (f *Fabric) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// forward sends a frame to the port where its destination was last heard, or else to every other guest.
func (f *Fabric) forward(from *port, fr frame) {
	foreign := func(p *port) bool { return from == nil || p.owner != from.owner }
	if p := f.learned[station{fr.vlan, fr.dst}]; p != nil && !fr.dst.isGroup() {
		if foreign(p) {
			p.send(fr)
		}
		return
	}
	for p := range f.ports {
		if foreign(p) {
			p.send(fr)
		}
	}
}

// pump writes the port's queue to conn, and calls receive under the lock for each frame that it reads.
func (f *Fabric) pump(p *port, conn io.ReadWriteCloser, receive func(frame)) {
	defer conn.Close()
	go func() {
		w := bufio.NewWriterSize(conn, maxFrame)
		for b := range p.queue {
			// A failed write means a closed connection, which ends the reader below.
			_, _ = w.Write(be.AppendUint32(nil, uint32(len(b))))
			_, _ = w.Write(b)
			if len(p.queue) == 0 {
				_ = w.Flush()
			}
		}
	}()
	r := bufio.NewReaderSize(conn, maxFrame)
	for {
		raw, ok := readFrame(r)
		if !ok {
			return
		}
		if fr, ok := parseFrame(raw); ok {
			f.locked(func() { receive(fr) })
		}
	}
}

func readFrame(r io.Reader) ([]byte, bool) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil || be.Uint32(size[:]) > maxFrame {
		return nil, false
	}
	raw := make([]byte, be.Uint32(size[:]))
	_, err := io.ReadFull(r, raw)
	return raw, err == nil
}
