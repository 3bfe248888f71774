//go:build unix

package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentgen/internal/media/secrets"
	"agentgen/internal/node/backend/osinstall"
	"agentgen/internal/node/host"
	"agentgen/internal/node/keeper"
	"agentgen/internal/node/preflight"
	"agentgen/internal/node/server"
	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
)

const tick = 10 * time.Millisecond

// installer stands in for coreos-installer. It notes its arguments, and stops halfway until the test gives it an ending.
const installer = `#!/bin/sh
cd "$(dirname "$0")"
echo "$*" >>writes
echo "Read disk 1.0 GiB/2.5 GiB (40%)" >&2
while [ ! -s ending ]; do sleep 0.02; done
. ./ending
`

const (
	succeed = `echo "Read disk 2.5 GiB/2.5 GiB (100%)"; echo "Install complete."`
	failIO  = `printf '\nError: decoding and writing image\n\nCaused by:\n    Input/output error (os error 5)\n\nError: install failed\n' >&2; exit 1`
)

// rig is the real service and three real agents, on fake machines joined by loopback.
type rig struct {
	t     *testing.T
	plan  *plan.Plan
	token plan.Secret
	hosts []*rigHost

	stopService     func()
	operator, agent atomic.Pointer[api.Client]

	mu      sync.Mutex
	reboots []int
}

type rigHost struct {
	*fakehost.Host
	stopAgent func()
	// cut loses the host's reports, and deaf only the answers.
	cut, deaf atomic.Bool
	answered  atomic.Int64
	// uptime is a clock that only a test moves.
	uptime atomic.Int64
	// losesAnswer, if it is set before the agent starts, chooses reports whose answers are lost.
	losesAnswer func(api.Report) bool
}

// quietNetwork has a gateway and peers that answer, and nothing else.
type quietNetwork struct{}

func (quietNetwork) Neighbours(_ context.Context, _ host.Link, from, _ netip.Addr, _ []string) ([]string, error) {
	if from.IsValid() {
		return []string{"52:54:00:00:00:fe"}, nil
	}
	return nil, nil
}

func (quietNetwork) Ping(context.Context, netip.Addr, int) (bool, error) { return true, nil }

func (quietNetwork) DialContext(context.Context, string, string) (net.Conn, error) {
	return nil, errors.New("there is no such server")
}

func newRig(t *testing.T, autoInstall bool) *rig {
	r := &rig{t: t, plan: &plan.Plan{
		Version: plan.Version, Mode: plan.ModeOS, AutoInstall: autoInstall, RendezvousIP: netip.MustParseAddr("192.0.2.10"),
		Cluster: plan.Cluster{Name: "demo", BaseDomain: "example.com", ControlPlanes: 3},
	}}
	auth, err := secrets.Ensure(t.Context(), t.TempDir(), r.plan)
	if err != nil {
		t.Fatal(err)
	}
	r.plan.Auth, r.token = auth.ForPlan(plan.ModeOS), auth.Token
	for i := range 3 {
		r.addHost(i)
	}
	r.startService()
	for i := range r.hosts {
		r.startAgent(i)
	}
	return r
}

func (r *rig) addHost(i int) {
	mac, address := fmt.Sprintf("52:54:00:00:00:%02x", i), fmt.Sprintf("192.0.2.%d/24", 10+i)
	r.plan.Hosts = append(r.plan.Hosts, plan.Host{
		Hostname: fmt.Sprint("node-", i), Interfaces: []plan.Interface{{Name: "eth0", MAC: mac}},
		Keyfiles: []plan.Keyfile{{Name: "eth0.nmconnection", Content: plan.Secret(
			"[connection]\ninterface-name=eth0\ntype=ethernet\n[ipv4]\nmethod=manual\naddress0=" + address + "\n")}},
		Addresses: []netip.Prefix{netip.MustParsePrefix(address)},
	})
	h := &rigHost{Host: fakehost.New(r.t)}
	h.AddRoute(h.AddNIC("ens3", mac, address), "0.0.0.0/0", "192.0.2.1")
	h.AddDisk("sda", 200)
	h.AddDisk("sdb", 200)
	h.Write("/bin/coreos-installer", installer)
	var writers sync.WaitGroup
	r.t.Cleanup(func() {
		h.Write("/bin/ending", "exit 1")
		writers.Wait()
	})
	h.Program = func(name string, args ...string) ([]byte, error) {
		switch name {
		case "systemd-run":
			writers.Go(func() {
				if err := osinstall.RunJob(h.Machine, args[len(args)-1], io.Discard); err != nil {
					r.t.Error(err)
				}
			})
		case "systemctl":
			if !slices.Contains(args, "reboot") {
				break
			}
			h.cut.Store(true)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.reboots = append(r.reboots, i)
		case "journalctl":
			return fmt.Appendf(nil, "the journal of host %d\n", i), nil
		}
		return nil, nil
	}
	r.hosts = append(r.hosts, h)
}

func (r *rig) startService() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.t.Fatal(err)
	}
	for client, token := range map[*atomic.Pointer[api.Client]]plan.Secret{&r.operator: r.token, &r.agent: r.plan.Auth.HostToken} {
		c, err := api.NewClient(listener.Addr().String(), r.plan.Auth.TLSCert, token)
		if err != nil {
			r.t.Fatal(err)
		}
		client.Store(c)
	}
	m := r.hosts[0].Machine
	back := osinstall.New(m.Path("/var/service"))
	back.Farewell = 0
	config := server.Config{
		Plan: r.plan, Backend: back, StateDir: m.Path("/var/service"), Timing: state.Timing{Report: 3 * tick, Silence: time.Second, Settle: tick},
	}
	r.stopService = fakehost.Start(r.t, func(ctx context.Context) {
		if err := serve(ctx, m, config, func(context.Context) ([]net.Listener, error) { return []net.Listener{listener}, nil }); err != nil && ctx.Err() == nil {
			r.t.Error(err)
		}
	})
}

// killService restarts the service on its state as it was before it could shut down in good order.
func (r *rig) killService() {
	dir, snapshot := r.hosts[0].Path("/var/service"), ""
	fakehost.Eventually(r.t, "a copy of the state", func() bool {
		snapshot = r.t.TempDir()
		return os.CopyFS(snapshot, os.DirFS(dir)) == nil
	})
	r.stopService()
	if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(snapshot))); err != nil {
		r.t.Fatal(err)
	}
	r.startService()
}

func (r *rig) startAgent(i int) {
	h := r.hosts[i]
	if err := h.PrepareNetwork(r.t.Context(), r.keeper(i).Plan(), 0); err != nil {
		r.t.Fatal(err)
	}
	send := func(ctx context.Context, report api.Report) (api.Orders, error) {
		lost := errors.New("connect: no route to host")
		if h.cut.Load() || r.apart(h) {
			return api.Orders{}, lost
		}
		orders, err := r.agent.Load().Report(ctx, report)
		if err == nil {
			h.answered.Add(1)
		}
		if h.deaf.Load() || h.losesAnswer != nil && h.losesAnswer(report) {
			return api.Orders{}, lost
		}
		return orders, err
	}
	h.stopAgent = fakehost.Start(r.t, func(ctx context.Context) {
		err := r.keeper(i).Run(ctx, func(ctx context.Context, term *keeper.Term) error {
			worker := osinstall.NewWorker(term.Plan, h.Machine, h.Path(plan.StateDir))
			worker.Installer, worker.Tick = h.Path("/bin/coreos-installer"), tick
			checker := preflight.New(term.Plan, h.Machine, quietNetwork{}, 5*tick)
			(&Agent{Plan: term.Plan, Machine: h.Machine, Tick: 5 * tick, Worker: worker, Checker: checker, Send: term.Through(send)}).Run(ctx)
			return nil
		})
		if err != nil {
			r.t.Error(err)
		}
	})
}

func (r *rig) keeper(i int) *keeper.Keeper {
	k := keeper.New(r.plan, r.hosts[i].Machine)
	k.Tick, k.Uptime = 5*tick, func() time.Duration { return time.Duration(r.hosts[i].uptime.Load()) }
	return k
}

// apart reports whether a host's profiles put it on another VLAN than the rendezvous host's.
func (r *rig) apart(h *rigHost) bool {
	return h.setting("vlan", "id") != r.hosts[0].setting("vlan", "id")
}

// setting returns one from whichever of the host's profiles has it.
func (h *rigHost) setting(section, key string) (value string) {
	files, _ := os.ReadDir(h.Path(host.ProfileDir))
	for _, f := range files {
		value += keyfile.Parse("", h.Read(host.ProfileDir+"/"+f.Name())).Get(section, key)
	}
	return value
}

func (r *rig) killAgent(i int) {
	r.hosts[i].stopAgent()
	r.startAgent(i)
}

// await returns the first overview that is as wanted.
func (r *rig) await(what string, wanted func(*api.Overview) bool) (o *api.Overview) {
	r.t.Helper()
	reached := false
	defer func() {
		if !reached {
			r.t.Logf("the last overview: %+v", o)
		}
	}()
	fakehost.Eventually(r.t, what, func() bool {
		var err error
		o, err = r.operator.Load().Overview(r.t.Context())
		return err == nil && wanted(o)
	})
	reached = true
	return o
}

func (r *rig) awaitPhase(phase api.Phase) *api.Overview {
	r.t.Helper()
	return r.await(string(phase), func(o *api.Overview) bool { return o.Phase == phase })
}

// row returns the row of the host that has the ith address.
func row(o *api.Overview, i int) api.HostSummary {
	for _, h := range o.Hosts {
		if slices.Contains(h.Addresses, fmt.Sprint("192.0.2.", 10+i)) {
			return h
		}
	}
	return api.HostSummary{}
}

func (r *rig) install() {
	r.t.Helper()
	r.await("an install to start", func(o *api.Overview) bool { return o.CanInstall && r.operator.Load().Install(r.t.Context(), o) == nil })
}

// settle lets every host that can exchange enough reports with the service to act on whatever is due.
func (r *rig) settle() {
	r.t.Helper()
	for _, h := range r.hosts {
		enough := h.answered.Load() + 10
		fakehost.Eventually(r.t, "more reports", func() bool { return h.cut.Load() || h.answered.Load() >= enough })
	}
}

// writes returns, for each host, the disk of each run of the installer.
func (r *rig) writes() (all []string) {
	for _, h := range r.hosts {
		var disks []string
		for line := range strings.Lines(h.Read("/bin/writes")) {
			disks = append(disks, strings.TrimSpace(line[strings.LastIndex(line, "/")+1:]))
		}
		all = append(all, strings.Join(disks, "+"))
	}
	return all
}

func (r *rig) expectWrites(want ...string) {
	r.t.Helper()
	if got := r.writes(); !slices.Equal(got, want) {
		r.t.Fatalf("the disks written are %q, want %q", got, want)
	}
}

func (r *rig) rebooted() []int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.reboots)
}

func (r *rig) awaitReboots() {
	r.t.Helper()
	fakehost.Eventually(r.t, "three reboots", func() bool { return len(r.rebooted()) >= 3 })
	if order := r.rebooted(); len(order) != 3 || order[2] != 0 {
		r.t.Errorf("the hosts rebooted in the order %v", order)
	}
}

func (r *rig) endWrites(endings ...string) {
	for i, ending := range endings {
		r.hosts[i].Write("/bin/ending", ending)
	}
}

func (r *rig) awaitHalfway() {
	r.t.Helper()
	r.await("three writes under way", func(o *api.Overview) bool {
		return !slices.ContainsFunc(o.Hosts, func(h api.HostSummary) bool { return !strings.Contains(h.Detail, "(40%)") })
	})
}
