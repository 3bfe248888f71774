package preflight

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
)

const ownMAC = "52:54:00:00:00:0a"

// segment is a made-up network. Only the addresses in servers can be dialled, and they lead to loopback.
type segment struct {
	mu sync.Mutex
	// macs holds who answers for an address, and mtus the largest ping that reaches it.
	macs    map[string]string
	mtus    map[string]int
	servers map[string]string
}

func (s *segment) Neighbours(_ context.Context, _ host.Link, _, target netip.Addr, ignore []string) ([]string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if mac := s.macs[target.String()]; mac != "" && !slices.Contains(ignore, mac) {
		return []string{mac}, nil
	}
	return nil, nil
}

func (s *segment) Ping(_ context.Context, to netip.Addr, size int) (bool, error) {
	return size <= s.mtus[to.String()], nil
}

func (s *segment) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if local, ok := s.servers[address]; ok {
		return new(net.Dialer).DialContext(ctx, network, local)
	}
	if name, _, _ := net.SplitHostPort(address); net.ParseIP(name) == nil {
		return nil, &net.DNSError{Name: name, Err: "no such host"}
	}
	return nil, os.NewSyscallError("connect", syscall.EHOSTUNREACH)
}

// fixture is a listed host at 192.0.2.10 on a sound network, which each test then breaks.
type fixture struct {
	*Runner
	t       *testing.T
	host    *fakehost.Host
	segment *segment
}

func addrs(texts ...string) (list []netip.Addr) {
	for _, text := range texts {
		list = append(list, netip.MustParseAddr(text))
	}
	return list
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, host: fakehost.New(t), segment: &segment{
		macs:    map[string]string{"192.0.2.1": "52:54:00:00:00:01", "192.0.2.10": ownMAC},
		mtus:    map[string]int{"192.0.2.11": 1500},
		servers: map[string]string{},
	}}
	f.host.AddRoute(f.host.AddNIC("ens3", ownMAC, "192.0.2.10/24"), "0.0.0.0/0", "192.0.2.1")
	f.Runner = New(&plan.Plan{
		Mode: plan.ModeOpenShift,
		Cluster: plan.Cluster{
			Name: "demo", BaseDomain: "example.com", ControlPlanes: 3, APIVIPs: addrs("192.0.2.5"), IngressVIPs: addrs("192.0.2.6"),
		},
		Hosts: []plan.Host{{
			Interfaces: []plan.Interface{{Name: "eth0", MAC: ownMAC}}, Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.10/24")},
		}},
	}, f.host.Machine, f.segment, time.Millisecond)
	f.Order(api.Orders{VIPs: addrs("192.0.2.5", "192.0.2.6"), Peers: []api.Peer{{Name: "node-2", Addresses: addrs("198.51.100.2", "192.0.2.11")}}})
	return f
}

// outcome is "ok", "blocks", "advises", "pending" or "absent".
func outcome(checks []api.Check, id string) (string, api.Check) {
	i := slices.IndexFunc(checks, func(c api.Check) bool { return c.ID == id })
	switch {
	case i < 0:
		return "absent", api.Check{}
	case checks[i].Status == api.Success:
		return "ok", checks[i]
	case checks[i].Status == api.Pending:
		return "pending", checks[i]
	case checks[i].Advisory:
		return "advises", checks[i]
	}
	return "blocks", checks[i]
}

// expect runs a group once, and looks for words in the message and fix of one of its checks.
func (f *fixture) expect(run func(context.Context, *site) []api.Check, id, want string, words ...string) api.Check {
	f.t.Helper()
	s, err := f.survey()
	if err != nil {
		f.t.Fatal(err)
	}
	got, check := outcome(run(f.t.Context(), s), id)
	if got != want {
		f.t.Errorf("%s %s, want %s: %+v", id, got, want, check)
	}
	if check.Status == api.Failure && (check.Tried == "" || check.Fix == "") {
		f.t.Errorf("%s does not say what was tried and how to fix it: %+v", id, check)
	}
	for _, word := range words {
		if !strings.Contains(check.Message+" "+check.Fix, word) {
			f.t.Errorf("%s does not say %q: %+v", id, word, check)
		}
	}
	return check
}

func TestLinks(t *testing.T) {
	f := newFixture(t)
	f.expect(checkLinks, "link", "ok", "ens3")
	f.expect(checkLinks, "address", "ok", "192.0.2.10/24")
	f.plan.Hosts[0].Interfaces = append(f.plan.Hosts[0].Interfaces, plan.Interface{Name: "eth1", MAC: "52:54:00:00:00:0b"})
	f.expect(checkLinks, "link", "advises", "No NIC has the MAC 52:54:00:00:00:0b, which is listed for eth1.")
	f.host.EditLinks(func(links []host.Link) []host.Link { links[0].Carrier, links[0].Addresses = false, nil; return links })
	f.expect(checkLinks, "link", "blocks", "ens3 (52:54:00:00:00:0a, listed as eth0) has no link.", "cable")
	f.expect(checkLinks, "address", "blocks", "The static address 192.0.2.10/24 is not in use")
}

func TestGateway(t *testing.T) {
	f := newFixture(t)
	f.expect(checkGateways, "gateway", "ok", "192.0.2.1 on ens3")
	f.host.AddRoute(2, "0.0.0.0/0", "192.0.2.10")
	f.expect(checkGateways, "gateway", "advises", "The gateway 192.0.2.10 is this host's own address.")
	delete(f.segment.macs, "192.0.2.1")
	f.expect(checkGateways, "gateway", "blocks", "The gateway 192.0.2.1 does not answer on ens3.", api.EditNetwork)
	f.machine = fakehost.New(t).Machine
	f.expect(checkGateways, "gateway", "blocks", "There is no default route.")
}

func TestAddressesInUse(t *testing.T) {
	f := newFixture(t)
	f.expect(checkOwnAddresses, "address-unique", "ok")
	f.expect(checkVIPs, "vips-free", "ok", "192.0.2.5, 192.0.2.6")
	f.segment.macs["192.0.2.10"], f.segment.macs["192.0.2.6"] = "52:54:00:00:00:77", "52:54:00:00:00:78"
	f.expect(checkOwnAddresses, "address-unique", "blocks", "The address 192.0.2.10 is already in use by the machine with MAC 52:54:00:00:00:77")
	f.expect(checkVIPs, "vips-free", "blocks", "The VIP 192.0.2.6 is already in use by the machine with MAC 52:54:00:00:00:78")
	f.plan.Cluster.UserManagedLoadBalancer = true
	f.expect(checkVIPs, "vips-free", "absent")
	// NetworkManager has declined the address.
	f.host.EditLinks(func(links []host.Link) []host.Link { links[0].Addresses = nil; return links })
	f.expect(checkOwnAddresses, "address-unique", "blocks", "52:54:00:00:00:77")
}

func TestPeers(t *testing.T) {
	f := newFixture(t)
	f.expect(checkPeers, "peers-reachable", "ok")
	f.expect(checkPeers, "peers-mtu", "ok")
	f.host.EditLinks(func(links []host.Link) []host.Link { links[0].MTU = 9000; return links })
	f.expect(checkPeers, "peers-mtu", "advises", "Packets of 9000 bytes, the MTU of ens3, do not reach node-2 (192.0.2.11), but those of 1500 bytes do.")
	var peers []api.Peer
	for i := 20; i < 50; i++ {
		peers = append(peers, api.Peer{Name: fmt.Sprint("node-", i), Addresses: addrs(fmt.Sprint("192.0.2.", i))})
	}
	f.Order(api.Orders{Peers: append(peers, api.Peer{Name: "no-address"})})
	f.expect(checkPeers, "peers-reachable", "blocks", "node-20 (192.0.2.20) does not answer a ping.", "There are 25 more")
	f.expect(checkPeers, "peers-mtu", "absent")
}

func TestRunnerRepeatsAndFollowsTheMode(t *testing.T) {
	f := newFixture(t)
	f.plan.Mode = plan.ModeOS
	f.segment.macs = map[string]string{"192.0.2.10": "52:54:00:00:00:77"}
	await := func(id, want string) {
		t.Helper()
		fakehost.Eventually(t, id+" "+want, func() bool {
			got, _ := outcome(f.Checks(), id)
			return got == want
		})
	}
	await("address-unique", "pending")
	stop := fakehost.Start(t, f.Run)
	await("gateway", "advises")
	await("dns-servers", "advises")
	await("address-unique", "blocks")
	await("release-image", "absent")
	f.segment.mu.Lock()
	f.segment.macs = map[string]string{"192.0.2.1": "52:54:00:00:00:01"}
	f.segment.mu.Unlock()
	await("gateway", "ok")
	await("address-unique", "ok")
	stop()
	f.host.Write("/etc/resolv.conf", "nameserver 192.0.2.2\n")
	await("dns-servers", "pending")
	await("gateway", "ok")
}
