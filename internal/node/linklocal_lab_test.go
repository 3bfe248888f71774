//go:build lab && linux

package node

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"agentgen/internal/boot/lab/fabric"
	"agentgen/internal/media/secrets"
	"agentgen/internal/node/cabling"
	"agentgen/internal/node/console"
	"agentgen/internal/node/host"
	"agentgen/internal/node/linklocal"
	"agentgen/internal/node/server"
	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/daemon"
	"agentgen/test/fakehost"
	"agentgen/test/fleet"
	"agentgen/test/tap"
	"agentgen/test/testenv"
)

const wireTick = 50 * time.Millisecond

// realLinks gives a fake machine the namespace's links whose names start with "eno", as its NICs.
type realLinks struct{ host.Kernel }

func (realLinks) Links() ([]host.Link, error) {
	links, err := host.Local().Kernel.Links()
	links = slices.DeleteFunc(links, func(l host.Link) bool { return !strings.HasPrefix(l.Name, "eno") })
	for i, link := range links {
		links[i].Kind, links[i].PermanentMAC = host.KindPhysical, link.MAC
		if link.Name == "eno2" { // Not every kernel that runs this test has VLANs.
			links = append(links, host.Link{Index: 99, Name: "eno2.310", Kind: "vlan", VLAN: 310, Parent: link.Index})
		}
	}
	return links, err
}

// idler checks nothing and installs nothing.
type idler struct{}

func (idler) Run(context.Context) {}
func (idler) Checks() []api.Check { return nil }
func (idler) Work() api.Work      { return api.Work{} }

type idleChecker struct{ idler }
type idleWorker struct{ idler }

func (idleChecker) Order(api.Orders) {}
func (idleWorker) Order(api.Task)    {}

func wiredHost(t *testing.T) *fakehost.Host {
	h := fakehost.New(t)
	h.Kernel = realLinks{h.Kernel}
	h.AddDisk("sda", 200)
	for index := range 20 {
		h.Write(fmt.Sprint("/run/udev/data/n", index), "")
	}
	return h
}

func startWiredAgent(t *testing.T, p *plan.Plan) (*fakehost.Host, *linklocal.Route) {
	h := wiredHost(t)
	ordinary, err := ordinaryClient(p, h.Machine)
	check(t, err)
	agent := &Agent{Plan: p, Machine: h.Machine, Tick: wireTick, Checker: idleChecker{}, Worker: idleWorker{}}
	route := agent.connect(ordinary, cabling.New(h.Machine, wireTick))
	fakehost.Start(t, agent.Run)
	return h, route
}

// beRendezvous runs the service, behind its redirect, and an agent, until the process is killed.
func beRendezvous(t *testing.T, planFile string) {
	data, err := os.ReadFile(planFile)
	check(t, err)
	p, err := plan.Decode(data)
	check(t, err)
	h, _ := startWiredAgent(t, p)
	m := *h.Machine
	m.Run = func(ctx context.Context, name string, args ...string) ([]byte, error) {
		if name != "nft" {
			return nil, nil
		}
		return host.RunProgram(ctx, testenv.Program(t, name), args...)
	}
	// These agents take no settings, so the network that a stand-in is offered is soon withdrawn.
	config := server.Config{Plan: p, Backend: &fleet.Backend{}, StateDir: h.Path("/var/service"), Timing: state.Timing{Report: wireTick, Trial: time.Second}}
	check(t, serveOnPort(t.Context(), &m, config, time.Minute))
}

// startNetworkManager has it try DHCP on eno1 again and again, as it does on a host that nobody listed. eno2 has no profile.
func startNetworkManager(t *testing.T) {
	check(t, shell(`for dir in /run /var/lib /sys /etc/NetworkManager; do mount -t tmpfs none $dir; done
		mount -o remount,ro /sys # which tells NetworkManager not to wait for udev
		mkdir -p /run/dbus /run/NetworkManager/system-connections
		umask 077
		printf '[connection]\nid=eno1\ntype=ethernet\ninterface-name=eno1\nautoconnect-retries=0\n[ipv4]\nmethod=auto\ndhcp-timeout=1\n[ipv6]\nra-timeout=1\nmethod=auto\n' \
			>/run/NetworkManager/system-connections/eno1.nmconnection
		printf '[main]\nplugins=keyfile\ndns=none\nhostname-mode=none\nauth-polkit=false\nno-auto-default=*\n[keyfile]\nunmanaged-devices=except:interface-name:eno*\n[device]\nmatch-device=interface-name:eno*\nmanaged=1\n' >/run/main.conf`))
	const bus = "/run/dbus/system_bus_socket"
	daemon.Start(t, "dbus-daemon", "--session", "--nofork", "--address=unix:path="+bus).Await(t, func() error { return shell("test -S " + bus) })
	daemon.Start(t, "NetworkManager", "--debug", "--config=/run/main.conf", "--system-config-dir=/run/none").Await(t, func() error {
		return shell("nmcli -t device | grep -q '^eno1:.*:connecting'")
	})
}

// listeners counts the sockets that keep eno1 promiscuous.
func listeners() int {
	link, err := netlink.LinkByName("eno1")
	if err != nil {
		return -1
	}
	return link.Attrs().Promisc
}

// The host under test is this process. The rendezvous host is a second one, with IPv6 off, on an access port of VLAN 310.
func TestLabHostWithAWrongNetworkIsSeen(t *testing.T) {
	const role = "AGENTGEN_TEST_RENDEZVOUS_PLAN"
	if file := os.Getenv(role); file != "" {
		beRendezvous(t, file)
		return
	}
	for _, program := range []string{"ip", "nft", "NetworkManager", "nmcli", "dbus-daemon"} {
		testenv.Program(t, program)
	}
	if !testenv.Sealed(t) {
		return
	}
	p := fleet.Plan(1, 1)
	p.Mode = plan.ModeOpenShift
	p.Hosts[1].Interfaces[0].Switch, p.Hosts[1].Interfaces[0].Port = "LEAF-1", "Ethernet1/5"
	p.Hosts[1].Keyfiles = []plan.Keyfile{{Name: "v.nmconnection", Content: "[connection]\ntype=vlan\n[vlan]\nid=310\nparent=eno1\n"}}
	auth, err := secrets.Ensure(t.Context(), t.TempDir(), p)
	check(t, err)
	p.Auth = auth.ForPlan(p.Mode)
	dir := t.TempDir()
	data, err := json.Marshal(p)
	check(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "plan"), data, 0o600)))

	lab := fabric.New(fabric.Config{})
	rendezvous := make(neighbour)
	t.Cleanup(func() { close(rendezvous) })
	go func() {
		runtime.LockOSThread()
		for job := range rendezvous {
			job()
		}
	}()
	var process *daemon.Process
	start := func() error {
		process = daemon.Start(t, "env", role+"="+filepath.Join(dir, "plan"), "TMPDIR="+dir, fmt.Sprintf("/proc/%d/exe", os.Getpid()), "-test.run=^"+t.Name()+"$")
		return nil
	}
	check(t, rendezvous.do(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		tap.New(t, "eno1").Plug(lab, "rendezvous", fabric.Port{Native: 310, VLANs: []uint16{}})
		return shell(`echo 1 >/proc/sys/net/ipv6/conf/eno1/disable_ipv6; ip link set lo up
			ip link set eno1 address ` + fleet.MAC(0) + ` up; ip address add 10.20.0.10/16 dev eno1`)
	}))
	check(t, rendezvous.do(start))
	operator, err := api.NewClient(fmt.Sprint("10.20.0.10:", innerPort), p.Auth.TLSCert, auth.Token)
	check(t, err)
	operator = operator.Through(func(ctx context.Context) (net.Conn, error) {
		return rendezvous.dial(ctx, "tcp", fmt.Sprint("10.20.0.10:", innerPort))
	})

	// NetworkManager takes a veth for a NIC, and a TAP device for something else, so a bridge joins the two.
	first, second := tap.New(t, "tap1"), tap.New(t, "tap2")
	check(t, shell(`for n in 1 2; do ip link add eno$n address 52:54:00:00:99:0$n type veth peer name far$n
		ip link add name br$n up type bridge group_fwd_mask 0x4000; ip link set far$n master br$n up; ip link set tap$n master br$n up; done`))
	first.Plug(lab, "lost", fabric.Port{VLANs: []uint16{301, 310}, Switch: "leaf-1.example.com", Name: "Eth1/5"})
	second.Plug(lab, "lost", fabric.Port{VLANs: []uint16{301}, Switch: "leaf-2", Name: "Eth1/7"})
	startNetworkManager(t)
	linksBefore, err := netlink.LinkList()
	check(t, err)
	h, route := startWiredAgent(t, p)

	var overview *api.Overview
	var lost api.HostSummary
	await := func(what string, done func() bool) {
		t.Helper()
		defer func() {
			if t.Failed() {
				t.Logf("%+v", overview)
			}
		}()
		fakehost.Eventually(t, what, func() bool {
			time.Sleep(wireTick)
			if overview, err = operator.Overview(t.Context()); err != nil {
				return false
			}
			i := slices.IndexFunc(overview.Hosts, func(h api.HostSummary) bool { return slices.Contains(h.MACs, "52:54:00:00:99:01") })
			if i >= 0 {
				lost = overview.Hosts[i]
			}
			return i >= 0 && done()
		})
	}
	says := func(text string) bool {
		return slices.ContainsFunc(lost.Failing, func(c api.Check) bool { return strings.Contains(c.Message, text) })
	}
	await("the host with a mistyped MAC", func() bool {
		return lost.LinkLocal == "eno1, VLAN 310" && says("eno2 is on leaf-2 Eth1/7, which carries VLAN 301 and not 310.") &&
			says("eno1 is on leaf-1.example.com Eth1/5, where the sheet has worker-0 eno1 with the MAC "+fleet.MAC(1))
	})

	await("its console", func() bool {
		return strings.Contains(h.Read(console.StatusIssue), "Cables:  eno1 on leaf-1.example.com Eth1/5, eno2 on leaf-2 Eth1/7\n"+
			"Status:  Reporting to the rendezvous host, by IPv6 link-local only.\n")
	})
	t.Log("\n" + h.Read(console.StatusIssue))

	// Both ends are made of the same parts, so one of them shows what a kill leaves.
	check(t, rendezvous.do(func() error {
		before := listeners()
		process.Stop()
		if links, err := netlink.LinkList(); before != 2 || listeners() != 0 || err != nil || links[len(links)-1].Attrs().Name != "eno1" {
			t.Errorf("a kill leaves %d of %d sockets, and the links %v (%v)", listeners(), before, links, err)
		}
		return start()
	}))
	await("the host to find a new service", func() bool { return lost.LinkLocal == "eno1, VLAN 310" })

	// A large report gets through, also when NetworkManager gives up and takes the link's own link-local address away.
	check(t, shell(`nmcli device disconnect eno1; test -z "$(ip -6 address show dev eno1)"`))
	large := fleet.Report(7, time.Now())
	large.HostID = strings.Repeat(rand.Text(), 1<<14)
	fakehost.Eventually(t, "a large report to be read", func() bool {
		_, err := route.Client().Report(t.Context(), large)
		return err != nil && strings.Contains(err.Error(), "is not a UUID")
	})
	if links, _ := netlink.LinkList(); len(links) != len(linksBefore) || len(lost.Addresses) > 0 {
		t.Errorf("the search shows: %d links in place of %d, and the addresses %v", len(links), len(linksBefore), lost.Addresses)
	}
	check(t, shell(`test "$(nmcli -g name connection | grep -vx lo)" = eno1; test -z "$(find /etc/NetworkManager -type f)"`))

	check(t, operator.PatchHost(t.Context(), lost.ID, api.HostPatch{Included: new(true), Replaces: new("worker-0")}))
	first.Plug(lab, "lost", fabric.Port{Native: 310, VLANs: []uint16{}})
	const readdress = "nmcli connection modify --temporary eno1 ipv6.method disabled ipv4.method manual ipv4.addresses %s; nmcli connection up eno1"
	check(t, shell(fmt.Sprintf(readdress, "10.99.0.11/16")))
	await("a wrong subnet to be all that blocks", func() bool {
		return lost.LinkLocal == "eno1, untagged" && slices.Contains(lost.Addresses, "10.99.0.11") &&
			len(overview.Blockers) == 1 && overview.Blockers[0].ID == "rendezvous-reachable"
	})
	if err := operator.Install(t.Context(), overview); err == nil || !strings.Contains(err.Error(), "link-local") {
		t.Fatalf("Install: %v", err)
	}
	if n := listeners(); n != 2 {
		t.Errorf("%d sockets listen on eno1, want the search's and the cabling's", n)
	}

	check(t, shell(fmt.Sprintf(readdress, netip.PrefixFrom(fleet.Address(1), 16))))
	await("the search to end", func() bool { return lost.LinkLocal == "" && overview.CanInstall && listeners() == 1 })
	check(t, operator.Install(t.Context(), overview))
	await("all to be closed for the install", func() bool {
		n := listeners()
		_ = rendezvous.do(func() error { n += listeners(); return nil })
		return n == 0
	})
	check(t, shell(fmt.Sprintf("test $(ls -l /proc/%d/fd | grep -c ' net:') = 0", os.Getpid())))
}
