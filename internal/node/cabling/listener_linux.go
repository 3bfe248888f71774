package cabling

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/bpf"

	"agentgen/internal/node/host"
	"agentgen/internal/node/packet"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// longestFrame leaves room for a long list of VLANs.
const longestFrame = 9216

// Listener listens on every NIC, with a profile or without, and in a bond too. NetworkManager keeps them all up.
// It remembers from one Run to the next, since a switch may speak only twice a minute.
type Listener struct {
	machine *host.Machine
	tick    time.Duration

	mu   sync.Mutex
	nics map[string]*memory
	// filters has each open socket, with the filter that it was last given.
	filters map[*packet.Socket][]bpf.Instruction
	// pausedAt is zero while it listens.
	pausedAt time.Time
}

// New returns a Listener that looks for new NICs and pulled cables once in each tick.
func New(m *host.Machine, tick time.Duration) *Listener {
	return &Listener{machine: m, tick: tick, nics: map[string]*memory{}, filters: map[*packet.Socket][]bpf.Instruction{}}
}

// Run listens until ctx ends.
func (l *Listener) Run(ctx context.Context) {
	packet.Each(ctx, l.tick, l.review, filter(nil, false), l.listen)
}

// Pause closes the sockets, or opens them again. What was heard stays as it is meanwhile.
func (l *Listener) Pause(paused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pausedAt = l.now(); !paused {
		l.pausedAt = time.Time{}
	}
}

func (l *Listener) now() time.Time { return cmp.Or(l.pausedAt, time.Now()) }

// review forgets what came through a cable that is now out, renews the filters, and returns the NICs to listen on.
func (l *Listener) review() ([]host.Link, error) {
	links, err := l.machine.Kernel.Links()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.pausedAt.IsZero() {
		return nil, nil
	}
	for _, link := range links {
		if !link.Carrier {
			delete(l.nics, link.Name)
		}
	}
	for socket := range l.filters {
		l.refilter(socket)
	}
	return slices.DeleteFunc(links, func(link host.Link) bool { return link.Kind != host.KindPhysical }), err
}

func (l *Listener) memory(name string) *memory {
	if l.nics[name] == nil {
		l.nics[name] = newMemory()
	}
	return l.nics[name]
}

func (l *Listener) listen(socket *packet.Socket) {
	for buf, open := make([]byte, longestFrame), true; open; {
		frame, vlan, err := socket.Read(buf)
		l.mu.Lock()
		if open = err == nil; open {
			l.memory(socket.Name).hear(frame, vlan, l.now())
			l.refilter(socket)
		} else {
			delete(l.filters, socket)
		}
		l.mu.Unlock()
	}
}

func (l *Listener) refilter(socket *packet.Socket) {
	if next := filter(l.memory(socket.Name).resting(l.now())); !slices.Equal(next, l.filters[socket]) {
		l.filters[socket] = next
		if err := socket.Filter(next); err != nil {
			slog.Debug("Cannot renew a packet filter", "link", socket.Name, "error", err)
		}
	}
}

// filter passes LLDP and LACP whole, and the header of a frame whose tag is news. So a busy link costs one frame
// a minute for each VLAN, and nobody's payload is read.
func filter(resting []int, full bool) []bpf.Instruction {
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: packet.TypeAt, Size: 2},
		bpf.JumpIf{Val: etherLLDP, SkipTrue: 1},
		bpf.JumpIf{Val: etherSlow, SkipFalse: 1},
		bpf.RetConstant{Val: longestFrame},
	}
	if !full {
		program = append(program,
			bpf.LoadExtension{Num: bpf.ExtVLANTagPresent},
			bpf.JumpIf{Val: 0, SkipTrue: uint8(len(resting) + 4)},
			bpf.LoadExtension{Num: bpf.ExtVLANTag},
			bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: 0xfff},
		)
		for i, tag := range append([]int{0}, resting...) {
			program = append(program, bpf.JumpIf{Val: uint32(tag), SkipTrue: uint8(len(resting) - i + 1)})
		}
		program = append(program, bpf.RetConstant{Val: packet.PayloadAt})
	}
	return append(program, bpf.RetConstant{})
}

func (l *Listener) heard(name string) *api.Wire {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.memory(name).wire(l.now())
}

// Describe gives each of interfaces what it has heard.
func (l *Listener) Describe(interfaces []api.Interface) {
	for i := range interfaces {
		interfaces[i].Wire = l.heard(interfaces[i].Name)
	}
}

// Cables lists the NICs that have heard something.
func (l *Listener) Cables() (cables []api.Cable) {
	_, nics := l.survey()
	for _, n := range nics {
		cables = append(cables, api.Cable{Interface: n.Name, Wire: n.wire})
	}
	return cables
}

// Checks compares what was heard with the host's links and with p. None of them blocks.
func (l *Listener) Checks(p *plan.Plan) []api.Check {
	links, nics := l.survey()
	return judge(p, links, nics)
}

func (l *Listener) survey() (links []host.Link, nics []nic) {
	links, _ = l.machine.Links() // A listing fails only when a change interrupts it.
	for _, link := range links {
		if w := l.heard(link.Name); w != nil {
			nics = append(nics, nic{link, *w})
		}
	}
	return links, nics
}
