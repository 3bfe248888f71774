//go:build lab && linux

package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"agentgen/internal/media/secrets"
	"agentgen/internal/node/backend"
	"agentgen/internal/node/host"
	"agentgen/internal/node/server"
	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
	"agentgen/test/testenv"
)

// neighbour is another machine: a thread in a network namespace of its own, at the far end of a veth pair.
type neighbour chan func()

func shell(script string) error {
	_, err := host.RunProgram(context.Background(), "sh", "-ec", "PATH=$PATH:/usr/sbin; "+script)
	return err
}

// newNeighbour has the addresses that end in 1, and this machine those that end in 10 and 11, of each network.
func newNeighbour(t *testing.T, link, v4, v6 string) neighbour {
	home, err := os.Open("/proc/thread-self/ns/net")
	check(t, err)
	defer home.Close()
	n := make(neighbour)
	t.Cleanup(func() { close(n) })
	go func() {
		runtime.LockOSThread() // The thread ends with the goroutine.
		for job := range n {
			job()
		}
	}()
	check(t, n.do(func() error {
		return errors.Join(unix.Unshare(unix.CLONE_NEWNET), shell(fmt.Sprintf(`ip link add far type veth peer name %s netns %s
			ip address add %s1/24 dev far; ip address add %s1/64 dev far nodad; ip link set far up; ip route add default via %[3]s10`,
			link, fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), home.Fd()), v4, v6)))
	}))
	check(t, shell(fmt.Sprintf(`for n in 10 11; do ip address add %s$n/24 dev %s; ip address add %s$n/64 dev %[2]s nodad; done
		ip link set %[2]s up`, v4, link, v6)))
	return n
}

func (n neighbour) do(job func() error) error {
	done := make(chan error)
	n <- func() { done <- job() }
	return <-done
}

func (n neighbour) dial(_ context.Context, network, address string) (conn net.Conn, err error) {
	err = n.do(func() (err error) {
		conn, err = net.DialTimeout(network, address, 5*time.Second)
		return err
	})
	return conn, err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// get returns the body of a page, or the error.
func get(client *http.Client, url string) string {
	resp, err := client.Get(url)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body)
}

func answer(listener net.Listener, text string) {
	go func() {
		_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }))
	}()
}

// readyEngine overrules every check that it can.
type readyEngine struct{ backend.Backend }

func (readyEngine) Step(context.Context, backend.Intent) backend.Status {
	return backend.Status{Authoritative: true, Phase: api.PhaseReady}
}

func TestLabBootstrapGetsThePagesPort(t *testing.T) {
	nft := testenv.Program(t, "nft")
	testenv.Program(t, "ip")
	if !testenv.Sealed(t) {
		return
	}
	laptop := newNeighbour(t, "eth0", "192.0.2.", "2001:db8::")
	p := &plan.Plan{
		Version: plan.Version, Mode: plan.ModeOpenShift, RendezvousIP: netip.MustParseAddr("192.0.2.10"),
		Cluster: plan.Cluster{Name: "demo", BaseDomain: "example.com", ControlPlanes: 1},
	}
	auth, err := secrets.Ensure(t.Context(), t.TempDir(), p)
	check(t, err)
	p.Auth = auth.ForPlan(p.Mode)
	h := fakehost.New(t)
	h.AddNIC("eth0", "52:54:00:00:00:01", "192.0.2.10/24")
	var hasNft atomic.Bool
	h.Program = func(name string, args ...string) ([]byte, error) {
		if name != "nft" {
			return nil, nil
		} else if !hasNft.Load() {
			return nil, &exec.Error{Name: name, Err: exec.ErrNotFound}
		}
		return host.RunProgram(t.Context(), nft, args...)
	}
	start := func() (stop func()) {
		return fakehost.Start(t, func(ctx context.Context) {
			config := server.Config{Plan: p, Backend: readyEngine{}, StateDir: h.Path("/var/service"), Timing: state.Timing{Report: tick}}
			if err := serveOnPort(ctx, h.Machine, config, 100*time.Millisecond); err != nil {
				t.Error(err)
			}
		})
	}
	stop := start()

	pinned, err := api.PinnedTLS(p.Auth.TLSCert)
	check(t, err)
	outside := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: laptop.dial, TLSClientConfig: pinned, DisableKeepAlives: true}}
	inside := &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	pageIsUp := func(when string) {
		t.Helper()
		for _, url := range []string{"http://192.0.2.10", "https://192.0.2.10", "http://192.0.2.11", "http://[2001:db8::10]", "https://[2001:db8::11]"} {
			fakehost.Eventually(t, "the page at "+url+" "+when, func() bool { return strings.Contains(get(outside, url+":8080/"), "<html") })
		}
	}
	operator, err := api.NewClient(fmt.Sprint("192.0.2.10:", innerPort), p.Auth.TLSCert, auth.Token)
	check(t, err)
	awaitBlocker := func(wanted bool) {
		t.Helper()
		fakehost.Eventually(t, fmt.Sprint("the blocker to be there: ", wanted), func() bool {
			o, err := operator.Overview(t.Context())
			return err == nil && wanted == slices.ContainsFunc(o.Blockers, func(b api.Blocker) bool {
				return b.ID == "bootstrap-port" && strings.Contains(b.Message, "executable file not found")
			})
		})
	}

	pageIsUp("without nft")
	awaitBlocker(true)
	hasNft.Store(true)
	awaitBlocker(false)

	// Each way to bind the port, with the addresses at which this machine then reaches it.
	for _, bind := range [][]string{
		{"tcp4", "0.0.0.0", "127.0.0.1", "192.0.2.10"}, {"tcp4", "127.0.0.1", "127.0.0.1"}, {"tcp4", "192.0.2.10", "192.0.2.10"},
		{"tcp6", "[::]", "[::1]"}, {"tcp6", "[2001:db8::10]", "[2001:db8::10]"}, {"tcp", "", "127.0.0.1", "[::1]", "192.0.2.11"},
	} {
		var bootstrap net.Listener
		fakehost.Eventually(t, "a free port on "+bind[1], func() bool {
			bootstrap, err = net.Listen(bind[0], bind[1]+":8080")
			return err == nil
		})
		answer(bootstrap, "metrics")
		for _, address := range bind[2:] {
			if got := get(inside, "http://"+address+":8080/"); got != "metrics" {
				t.Errorf("bound to %q, this machine gets %.80q from %s", bind[1], got, address)
			}
		}
		pageIsUp("beside " + bind[1])
		if bind[1] != "" {
			check(t, bootstrap.Close())
		}
	}

	client, err := ordinaryClient(p, h.Machine)
	check(t, err)
	id, err := h.ID(p)
	check(t, err)
	inventory, err := h.Inventory()
	check(t, err)
	if _, err := client().Report(t.Context(), api.Report{HostID: id, BootID: h.BootID(), Inventory: inventory, Time: time.Now()}); err != nil {
		t.Errorf("the rendezvous host's own report: %v", err)
	}

	// A connection that is open outlasts the renewals, and a rule of someone else's for the same port.
	conn, err := laptop.dial(t.Context(), "tcp", "192.0.2.10:8080")
	check(t, err)
	defer conn.Close()
	check(t, shell(`nft 'add table ip nat; add chain ip nat PREROUTING { type nat hook prerouting priority -100; }
		add rule ip nat PREROUTING tcp dport 8080 fib daddr type local dnat to :9'`))
	renewals := len(h.Calls("nft"))
	fakehost.Eventually(t, "three renewals", func() bool { return len(h.Calls("nft")) > renewals+3 })
	_, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
	if page, _ := io.ReadAll(conn); err != nil || !strings.Contains(string(page), "<html") {
		t.Errorf("the open connection gives %q, %v", page, err)
	}
	pageIsUp("beside another's rule")
	check(t, shell("nft flush ruleset"))
	pageIsUp("after a flush")

	stop()
	if got := get(outside, "http://192.0.2.10:8080/"); !strings.Contains(got, "refused") {
		t.Errorf("while the service is down, the laptop gets %.80q", got)
	}
	start()
	pageIsUp("after a restart")

	// What the machine forwards, as for a container, is not the page's.
	proxy := newNeighbour(t, "eth1", "198.51.100.", "2001:db8:1::")
	check(t, os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
	check(t, proxy.do(func() error {
		listener, err := net.Listen("tcp4", ":8080")
		if err == nil {
			answer(listener, "proxy")
		}
		return err
	}))
	if got := get(outside, "http://198.51.100.1:8080/"); got != "proxy" {
		t.Errorf("a forwarded connection gets %.80q", got)
	}
}
