// Package preflight makes the checks that only a host can make, over and over, and says how to mend what fails.
package preflight

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// Network is how the checks reach beyond the host.
type Network interface {
	// Neighbours asks by ARP or neighbour discovery who has target, and returns the MACs that answer, apart from
	// those in ignore. The zero from makes it a probe, which neither leaves a trace nor is answered by a proxy.
	Neighbours(ctx context.Context, link host.Link, from, target netip.Addr, ignore []string) ([]string, error)
	// Ping reports whether an unfragmented IP packet of size bytes is answered.
	Ping(ctx context.Context, to netip.Addr, size int) (bool, error)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// group is some checks that are made together.
type group struct {
	id, subject string
	run         func(context.Context, *site) []api.Check
	// blocks is set when the group can stop an install in the os mode too. openShiftOnly groups do not run in that mode,
	// and joinOnly groups only where nodes are added.
	blocks, openShiftOnly, joinOnly bool
	// only, if set, says which plans need the group.
	only func(*plan.Plan) bool
	// rest is the pause after a round without failure, in ticks.
	rest int
}

var groups = []group{
	{id: "link", subject: "the links", run: checkLinks, rest: 2},
	{id: "iscsi", subject: "for iSCSI targets", run: checkISCSI, rest: 60},
	{id: "gateway", subject: "the gateway", run: checkGateways, rest: 20},
	{id: "address-unique", subject: "that no other machine has this host's address", run: checkOwnAddresses, blocks: true, rest: 20},
	{id: "vips-free", subject: "that the VIPs are free", run: checkVIPs, rest: 20},
	{id: "dns-servers", subject: "the DNS servers", run: checkDNSServers, rest: 20},
	{id: "dns-names", subject: "the cluster's names", run: checkNames, openShiftOnly: true, rest: 20},
	{id: "config-server", subject: "the cluster's machine config server", run: checkConfigServer, joinOnly: true, rest: 60},
	{id: "peers-reachable", subject: "the other hosts", run: checkPeers, rest: 30},
	{id: api.TangCheck, subject: "the Tang servers", run: checkTang, only: usesTang, rest: 60},
	{id: "release-image", subject: "the release", run: checkRelease, openShiftOnly: true, rest: 300},
}

// retryTicks is the longest pause after a failure.
const retryTicks = 5

// Runner repeats the checks. Each group has its own pace, so one that waits for a timeout delays no other.
type Runner struct {
	plan    *plan.Plan
	machine *host.Machine
	network Network
	tick    time.Duration

	mu      sync.Mutex
	orders  api.Orders
	results map[string]result
}

// result is a group's latest round.
type result struct {
	checks []api.Check
	failed bool
	// local is the site's, as it was when the round began.
	local string
}

// New returns a Runner that looks for a change of links, routes, DNS servers or orders once in each tick.
func New(p *plan.Plan, m *host.Machine, network Network, tick time.Duration) *Runner {
	return &Runner{plan: p, machine: m, network: network, tick: tick, results: map[string]result{}}
}

// Order hands over the peers and VIPs to try. Checks pause during an install.
func (r *Runner) Order(orders api.Orders) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.orders = orders
}

// Checks returns the latest results. A group that has yet to finish is pending, and so is one that failed
// on a network that has changed since, as every host's does while it boots.
func (r *Runner) Checks() []api.Check {
	now, err := r.survey()
	r.mu.Lock()
	defer r.mu.Unlock()
	var all []api.Check
	for _, g := range r.groups() {
		last, done := r.results[g.id]
		checks := last.checks
		if !done || last.failed && err == nil && last.local != now.local {
			if r.orders.Installing {
				continue
			}
			checks = []api.Check{{ID: g.id, Status: api.Pending, Message: "Checking " + g.subject + "."}}
		}
		for _, check := range checks {
			check.Category = cmp.Or(check.Category, "network")
			// Writing a disk from the ISO needs nothing of the network but the way to the rendezvous host.
			check.Advisory = check.Advisory || !r.plan.Mode.UsesEngine() && !g.blocks
			all = append(all, check)
		}
	}
	return all
}

func (r *Runner) groups() []group {
	return slices.DeleteFunc(slices.Clone(groups), func(g group) bool {
		return g.openShiftOnly && !r.plan.Mode.UsesEngine() || g.joinOnly && !r.plan.Mode.AddsNodes() || g.only != nil && !g.only(r.plan)
	})
}

// Run checks until ctx ends.
func (r *Runner) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	var feeds []chan *site
	for _, g := range r.groups() {
		feed := make(chan *site, 1)
		feeds = append(feeds, feed)
		running.Go(func() { r.repeat(ctx, g, feed) })
		defer close(feed)
	}
	for ctx.Err() == nil {
		if s, err := r.survey(); err == nil && !s.orders.Installing {
			for _, feed := range feeds {
				select {
				case <-feed: // The group was busy, and this survey is out of date.
				default:
				}
				feed <- s
			}
		}
		select {
		case <-time.After(r.tick):
		case <-ctx.Done():
		}
	}
}

// repeat runs a group when its pause is over, or sooner if the site has changed.
func (r *Runner) repeat(ctx context.Context, g group, feed <-chan *site) {
	seen, wait := "", 0
	for s := range feed {
		if wait--; wait > 0 && s.fingerprint == seen {
			continue
		}
		checks := g.run(ctx, s)
		if ctx.Err() != nil {
			return
		}
		seen, wait = s.fingerprint, g.rest
		failed := slices.ContainsFunc(checks, func(c api.Check) bool { return c.Status != api.Success })
		if failed {
			wait = min(g.rest, max(retryTicks, g.rest/20))
		}
		r.mu.Lock()
		r.results[g.id] = result{checks, failed, s.local}
		r.mu.Unlock()
	}
}

// site is the host's situation at one moment. The checks only read it.
type site struct {
	plan    *plan.Plan
	machine *host.Machine
	network Network
	// listed is nil for a host that nobody listed.
	listed   *plan.Host
	links    []host.Link
	routes   []host.Route
	resolver resolver
	orders   api.Orders
	// local changes with the host's own network, and fingerprint with that or the orders.
	local, fingerprint string
}

func (r *Runner) survey() (s *site, err error) {
	s = &site{plan: r.plan, machine: r.machine, network: r.network, resolver: readResolver(r.machine)}
	if s.links, err = r.machine.Links(); err != nil {
		return nil, err
	}
	if s.routes, err = r.machine.Kernel.Routes(); err != nil {
		return nil, err
	}
	s.listed = host.Listed(r.plan, s.links)
	r.mu.Lock()
	s.orders = r.orders
	r.mu.Unlock()
	s.local = fmt.Sprint(s.links, s.routes, s.resolver.servers, s.resolver.tcp)
	s.fingerprint = fmt.Sprint(s.local, s.orders.Peers, s.orders.VIPs, s.orders.APIVIPs, s.orders.IngressVIPs)
	return s, nil
}

// onLink returns the link and the address by which addr is a neighbour.
func (s *site) onLink(addr netip.Addr) (host.Link, netip.Addr, bool) {
	for _, link := range s.links {
		for _, prefix := range link.Addresses {
			// DHCPv6 gives a /128, and the subnet is known only as a route.
			routed := prefix.Addr().Is4() == addr.Is4() && slices.ContainsFunc(s.routes, func(r host.Route) bool {
				return r.Link == link.Index && !r.Gateway.IsValid() && r.Destination.Contains(addr)
			})
			if prefix.Contains(addr) || routed {
				return link, prefix.Addr(), true
			}
		}
	}
	return host.Link{}, netip.Addr{}, false
}

func (s *site) link(index int) host.Link {
	if i := slices.IndexFunc(s.links, func(l host.Link) bool { return l.Index == index }); i >= 0 {
		return s.links[i]
	}
	return host.Link{}
}
