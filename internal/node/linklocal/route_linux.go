// Package linklocal keeps a host in touch with the service when its own network is wrong, by TCP between IPv6
// link-local addresses. Both ends keep theirs in a namespace of their own and put the frames on the wire themselves.
// So it works with any profile or none, and NetworkManager, the engine and the installed system see nothing of it.
package linklocal

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

// patience is how many ticks the rendezvous address must fail before the search begins. It spares a host that is
// only bringing its network up.
const patience = 10

var prefix = netip.MustParsePrefix("fe80::/64")

// address makes a link-local address of the first 8 bytes of id.
func address(id []byte) netip.Addr {
	return netip.AddrFrom16([16]byte(slices.Concat(prefix.Addr().AsSlice()[:8], id[:8])))
}

// serviceAddress is the cluster's own, and does not change with the rendezvous address.
func serviceAddress(p *plan.Plan) netip.AddrPort {
	sum := sha256.Sum256([]byte(p.Auth.ClusterID + p.Auth.TLSCert))
	return netip.AddrPortFrom(address(sum[:]).WithZone(deviceName), plan.Port)
}

// plannedVLANs are those of all hosts, since this one may not know which it is.
func plannedVLANs(p *plan.Plan) (vlans []int) {
	for _, h := range p.Hosts {
		for _, k := range h.Keyfiles {
			profile := keyfile.Parse(k.Name, string(k.Content))
			for _, text := range []string{profile.Get("vlan", "id"), profile.Get("ovs-port", "tag")} {
				if id, _ := strconv.Atoi(text); id > 0 && !slices.Contains(vlans, id) {
					vlans = append(vlans, id)
				}
			}
		}
	}
	return vlans
}

// Route is a host's way to the service: the rendezvous address, or link-local for as long as only that works.
// On the rendezvous host it answers the others. Both ends are closed during an install.
type Route struct {
	plan     *plan.Plan
	machine  *host.Machine
	ordinary func() *api.Client
	tick     time.Duration

	mu sync.Mutex
	// failingSince is zero while the rendezvous address answers.
	failingSince time.Time
	// orders are the last that came from there, or nil.
	orders *api.Orders
	// detour is set while reports go by link-local, and via then says through which link and VLAN.
	detour *api.Client
	via    string
}

// New returns a Route whose first choice is the client that ordinary gives.
func New(p *plan.Plan, m *host.Machine, ordinary func() *api.Client, tick time.Duration) *Route {
	return &Route{plan: p, machine: m, ordinary: ordinary, tick: tick}
}

func (r *Route) way() (client *api.Client, via string) {
	r.mu.Lock()
	client, via = r.detour, r.via
	r.mu.Unlock()
	if client == nil {
		return r.ordinary(), ""
	}
	return client, via
}

// Client returns the client of the way that is in use.
func (r *Route) Client() *api.Client {
	client, _ := r.way()
	return client
}

// Report sends a report the way that is in use, and says which in the report and the orders.
func (r *Route) Report(ctx context.Context, report api.Report) (api.Orders, error) {
	began := time.Now()
	client, via := r.way()
	report.LinkLocal = via
	orders, err := client.Report(ctx, report)
	orders.LinkLocal = via != ""
	lost := errors.Is(err, api.ErrUnreachable) || errors.Is(err, api.ErrWrongCertificate)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case orders.LinkLocal && lost:
		r.detour = nil
	case orders.LinkLocal:
	case err == nil:
		r.failingSince, r.orders, r.detour = time.Time{}, &orders, nil
	case lost && r.failingSince.IsZero():
		r.failingSince = began
	}
	return orders, err
}

// job is what a host does over link-local.
type job int

const (
	idle job = iota
	searching
	answering
)

func (r *Route) job() job {
	links, err := r.machine.Kernel.Links()
	for tries := 0; err != nil && tries < 3; tries++ {
		links, err = r.machine.Kernel.Links() // A change has interrupted the listing.
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch rendezvous := host.Holds(links, r.plan.RendezvousIP); {
	case r.orders != nil && r.orders.Installing:
	case rendezvous && r.orders != nil:
		return answering
	case !r.failingSince.IsZero() && time.Since(r.failingSince) > patience*r.tick:
		return searching
	}
	return idle
}

// Run searches or answers, whenever there is cause, until ctx ends.
func (r *Route) Run(ctx context.Context) {
	for warned := false; r.pause(ctx); {
		var err error
		switch r.job() {
		case searching:
			err = r.search(ctx)
		case answering:
			err = r.answer(ctx)
		}
		if err != nil && !warned {
			warned = true
			slog.Warn("Cannot use IPv6 link-local, so a host with a wrong network is not seen", "error", err)
		}
	}
}

func (r *Route) pause(ctx context.Context) bool {
	select {
	case <-time.After(r.tick):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (r *Route) search(ctx context.Context) error {
	service := serviceAddress(r.plan)
	own := make([]byte, 8)
	_, _ = rand.Read(own) // It never fails.
	t, err := openTunnel(ctx, r.machine, address(own), plannedVLANs(r.plan), r.tick)
	if err != nil {
		return err
	}
	defer t.close()
	client := r.ordinary().Through(func(ctx context.Context) (conn net.Conn, err error) {
		err = t.do(func() (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, "tcp6", service.String())
			return err
		})
		return conn, err
	})
	defer client.Close()
	defer r.choose(nil, "")
	for r.pause(ctx) && r.job() == searching {
		// The rendezvous address is tried last, so that a service which has only just started is not taken for out of reach.
		if r.Client() != client && client.Greet(ctx) != nil || r.ordinary().Greet(ctx) == nil {
			r.choose(nil, "")
		} else if paths := t.pathsTo(service.Addr().WithZone(""), false); len(paths) > 0 {
			r.choose(client, paths[0].String())
		}
	}
	return nil
}

func (r *Route) choose(detour *api.Client, via string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failingSince.IsZero() {
		detour, via = nil, "" // A report has got through meanwhile.
	}
	if via != "" && via != r.via {
		slog.Warn("The rendezvous address does not answer, so reports go by IPv6 link-local", "through", via)
	}
	r.detour, r.via = detour, via
}
