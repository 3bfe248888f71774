package server

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgen/internal/media/secrets"
	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

// rig is a running service with a simulated back end.
type rig struct {
	t       testing.TB
	plan    *plan.Plan
	token   string
	dir     string
	address string
	console bool
	timing  state.Timing
	backend *fleet.Backend
	server  *Server
	stop    func()

	operator, hosts *api.Client
	http            *http.Client

	mu   sync.Mutex
	code string
}

// newRig gives p its secrets, and returns a rig that has not been started.
func newRig(t testing.TB, p *plan.Plan) *rig {
	t.Helper()
	made, err := secrets.Ensure(t.Context(), t.TempDir(), &plan.Plan{Mode: plan.ModeOS, Cluster: p.Cluster, RendezvousIP: p.RendezvousIP})
	check(t, err)
	p.Auth = made.ForPlan(plan.ModeOS)
	if p.Mode == plan.ModeOpenShift {
		p.Auth.Kubeconfig = "kind: Config\nclient-key-data: a2V5LW9mLXRoZS1hZG1pbi1rZXktb2YtdGhlLWFkbWluLWtleS1vZi10aGU=\n"
	}
	return &rig{
		t: t, plan: p, token: string(made.Token), dir: t.TempDir(), address: "127.0.0.1:0", backend: &fleet.Backend{},
		timing: state.Timing{Report: 10 * time.Millisecond, Silence: time.Hour, Settle: time.Millisecond},
	}
}

// readyRig returns a running service to which all of p's listed hosts have reported.
func readyRig(t testing.TB, p *plan.Plan) *rig {
	t.Helper()
	r := newRig(t, p)
	r.start()
	r.reportAll()
	r.waitPhase(api.PhaseReady)
	return r
}

// start runs the service, on the port that it had before if it has run before.
func (r *rig) start() {
	r.t.Helper()
	server, err := New(Config{
		Plan: r.plan, Backend: r.backend, StateDir: r.dir, Log: slog.New(slog.DiscardHandler), Timing: r.timing, Console: r.console,
		OnPairingCode: func(code string, _ time.Time) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.code = code
		},
	})
	check(r.t, err)
	var listener net.Listener
	eventually(r.t, "the port", func() bool {
		listener, err = net.Listen("tcp", r.address)
		return err == nil
	})
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Serve(ctx, listener) }()
	r.server, r.stop = server, sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			r.t.Errorf("Serve: %v", err)
		}
	})
	r.t.Cleanup(r.stop)
	r.connect(listener.Addr().String())
}

func (r *rig) connect(address string) {
	r.address = address
	r.operator, r.hosts = r.client(plan.Secret(r.token)), r.client(r.plan.Auth.HostToken)
	pinned, err := api.PinnedTLS(r.plan.Auth.TLSCert)
	check(r.t, err)
	r.http = &http.Client{
		Transport:     &http.Transport{TLSClientConfig: pinned},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (r *rig) client(token plan.Secret) *api.Client {
	client, err := api.NewClient(r.address, r.plan.Auth.TLSCert, token)
	check(r.t, err)
	return client
}

func (r *rig) pairingCode() (code string) {
	eventually(r.t, "a pairing code", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		code = r.code
		return code != ""
	})
	return code
}

// report sends host i's report, after changes.
func (r *rig) report(i int, changes ...func(*api.Report)) api.Orders {
	r.t.Helper()
	report := fleet.Report(i, time.Now())
	for _, change := range changes {
		change(&report)
	}
	orders, err := r.hosts.Report(r.t.Context(), report)
	check(r.t, err)
	return orders
}

func (r *rig) reportAll() {
	r.t.Helper()
	for i := range r.plan.Hosts {
		r.report(i)
	}
}

func (r *rig) overview() *api.Overview {
	r.t.Helper()
	overview, err := r.operator.Overview(r.t.Context())
	check(r.t, err)
	return overview
}

func (r *rig) waitPhase(phase api.Phase) {
	r.t.Helper()
	eventually(r.t, "the phase "+string(phase), func() bool { return r.overview().Phase == phase })
}

// expand fills in a path's IDs, and shortens the v2 API's root to /v2.
func (r *rig) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "/v2/"); ok {
		path = api.V2Path + "/" + rest
	}
	return strings.NewReplacer("{cluster}", r.plan.Auth.ClusterID, "{infraEnv}", r.plan.Auth.InfraEnvID, "{host}", fleet.ID(1)).Replace(path)
}

// answer is a response that has been read.
type answer struct {
	request *http.Request
	status  int
	header  http.Header
	body    string
}

// request makes a request from a line such as "GET /v2/clusters". header holds names and values in turn.
func (r *rig) request(scheme, line, body string, header ...string) *http.Request {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, scheme+"://"+r.address+r.expand(path), strings.NewReader(body))
	check(r.t, err)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	return request
}

// send is request, sent. Of an event stream it reads only the header.
func (r *rig) send(scheme, line, body string, header ...string) answer {
	r.t.Helper()
	request := r.request(scheme, line, body, header...)
	response, err := r.http.Do(request)
	check(r.t, err)
	defer response.Body.Close()
	var text []byte
	if response.Header.Get("Content-Type") != "text/event-stream" {
		text, err = io.ReadAll(response.Body)
		check(r.t, err)
	}
	return answer{request, response.StatusCode, response.Header, string(text)}
}

// call is send over TLS, as the operator.
func (r *rig) call(line, body string, header ...string) answer {
	r.t.Helper()
	return r.send("https", line, body, append(header, "Authorization", "Bearer "+r.token)...)
}

func (a answer) want(t testing.TB, status int, texts ...string) answer {
	t.Helper()
	if a.status != status {
		t.Errorf("%s %s: status %d, want %d: %.300s", a.request.Method, a.request.URL.Path, a.status, status, a.body)
	}
	wantText(t, a.body, texts...)
	return a
}

func wantText(t testing.TB, have string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(have, text) {
			t.Errorf("%q is not in: %.2000s", text, have)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func openShiftPlan(masters, workers int) *plan.Plan {
	p := fleet.Plan(masters, workers)
	p.Mode, p.Release = plan.ModeOpenShift, plan.Release{Image: "registry.example.com/release:4.20.3-x86_64", Version: "4.20.3"}
	return p
}

const markup = `<img src=x onerror="window.hacked=1"></select><script>window.hacked=1</script>`

// withMarkup puts markup in every text of a report that the page shows.
func withMarkup(r *api.Report) {
	inv := &r.Inventory
	inv.Hostname, inv.CPU.ModelName, inv.SystemVendor.ProductName, inv.Interfaces[1].Name = markup, markup, markup, markup
	inv.Disks[1].Model, inv.Disks[1].ID, inv.Disks[1].Path, inv.Disks[1].Serial = markup, markup, markup, markup
	r.Checks = append(r.Checks, api.Check{ID: markup, Status: api.Failure, Message: markup, Tried: markup, Fix: markup})
}
