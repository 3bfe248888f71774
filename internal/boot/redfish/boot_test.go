package redfish_test

import (
	"context"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentgen/internal/boot/lab/bmc"
	"agentgen/internal/boot/redfish"
)

const password = "s3cret-Calvin"

// machine records what it booted.
type machine struct {
	mu       sync.Mutex
	on, once bool
	medium   string
	boots    []string
}

func (m *machine) with(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

func (m *machine) IsOn() (on bool)              { m.with(func() { on = m.on }); return }
func (m *machine) BootsMediumOnce() (once bool) { m.with(func() { once = m.once }); return }
func (m *machine) PowerOff()                    { m.with(func() { m.on = false }) }
func (m *machine) BootMediumOnce(once bool)     { m.with(func() { m.once = once }) }
func (m *machine) SetMedium(path string)        { m.with(func() { m.medium = path }) }
func (m *machine) Reset() error                 { return m.PowerOn() }

func (m *machine) PowerOn() error {
	m.with(func() {
		booted := []byte("disk")
		if m.once {
			booted, _ = os.ReadFile(m.medium)
		}
		m.on, m.once, m.boots = true, false, append(m.boots, string(booted))
	})
	return nil
}

// rig is the lab's BMC over a recording machine, behind a self-signed certificate.
type rig struct {
	machine
	bmc    *bmc.BMC
	server *httptest.Server
	target redfish.Target
}

// newRig calls intercept, if given, before each request. It returns true when it has answered.
func newRig(t *testing.T, intercept func(http.ResponseWriter, *http.Request) bool) *rig {
	r := &rig{}
	r.bmc = bmc.New(bmc.Config{Machine: &r.machine, Username: "root", Password: password, System: bmc.DefaultSystem, MediaFile: filepath.Join(t.TempDir(), "cd")})
	r.server, r.target = listen(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if intercept == nil || !intercept(w, req) {
			r.bmc.ServeHTTP(w, req)
		}
	}))
	return r
}

func listen(t *testing.T, handler http.Handler) (*httptest.Server, redfish.Target) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	address := redfish.Address{Scheme: "https", Host: server.Listener.Addr().String()}
	return server, redfish.Target{Host: "host", Address: address, Username: "root", Password: password, Insecure: true}
}

// options serve every path as its own content.
func options(t *testing.T, name string) redfish.Options {
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path[1:]) }))
	t.Cleanup(files.Close)
	return redfish.Options{Image: files.URL + "/" + name, Timeout: time.Minute, Interval: time.Millisecond}
}

func bootOne(ctx context.Context, target redfish.Target, opts redfish.Options) redfish.Result {
	return redfish.Boot(ctx, []redfish.Target{target}, opts)[0]
}

// want checks a result, what the machine has booted, and that no session is left.
func (r *rig) want(t *testing.T, got redfish.Result, failure, boots string) {
	t.Helper()
	if got.OK != (failure == "") || !strings.Contains(got.Error, failure) || strings.Contains(got.Error, password) {
		t.Errorf("got %+v, want the error %q", got, failure)
	}
	r.with(func() {
		if got := strings.Join(r.boots, " "); got != boots {
			t.Errorf("the machine booted %q, want %q", got, boots)
		}
	})
	if n := r.bmc.OpenSessions(); n != 0 {
		t.Errorf("%d sessions are open", n)
	}
}

func TestOccupiedMediaIsEjected(t *testing.T) {
	r := newRig(t, nil)
	r.want(t, bootOne(t.Context(), r.target, options(t, "old.iso")), "", "old.iso")
	got := bootOne(t.Context(), r.target, options(t, "new.iso"))
	r.want(t, got, "", "old.iso new.iso")
	if want := "ok (agentgen lab guest, found powered on); ejected old.iso"; got.Summary("ok") != want {
		t.Errorf("got %q, want %q", got.Summary("ok"), want)
	}
}

func TestCheckChangesNothing(t *testing.T) {
	r := newRig(t, func(_ http.ResponseWriter, req *http.Request) bool {
		if req.Method != http.MethodGet && !strings.Contains(req.URL.Path, "Sessions") {
			t.Errorf("%s %s", req.Method, req.URL)
		}
		return false
	})
	opts := options(t, "a.iso")
	opts.CheckOnly = true
	r.want(t, bootOne(t.Context(), r.target, opts), "", "")
}

func TestWrongPasswordIsTriedOnceAndStopsNobodyElse(t *testing.T) {
	var attempts atomic.Int32
	wrong, right := newRig(t, func(_ http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path != "/redfish/v1/" {
			attempts.Add(1)
		}
		return false
	}), newRig(t, nil)
	wrong.target.Password = password + "x"
	got := redfish.Boot(t.Context(), []redfish.Target{wrong.target, right.target}, options(t, "a.iso"))
	wrong.want(t, got[0], `signing in: the BMC refused the password of the user "root"`, "")
	right.want(t, got[1], "", "a.iso")
	if attempts.Load() != 1 {
		t.Errorf("%d attempts, which could lock the account", attempts.Load())
	}
}

func TestSelfSignedCertificate(t *testing.T) {
	r, opts := newRig(t, nil), options(t, "a.iso")
	r.target.Insecure = false
	r.want(t, bootOne(t.Context(), r.target, opts), "disableCertificateVerification", "")
	opts.RootCAs = x509.NewCertPool()
	opts.RootCAs.AddCert(r.server.Certificate())
	r.want(t, bootOne(t.Context(), r.target, opts), "", "a.iso")
}

func TestSlowBMCHoldsUpNobody(t *testing.T) {
	fast := newRig(t, nil)
	var requests atomic.Int32
	slow := newRig(t, func(w http.ResponseWriter, _ *http.Request) bool {
		// Busy until the other machine is up, and then for two requests in three.
		busy := !fast.IsOn() || requests.Add(1)%3 != 0
		if busy {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return busy
	})
	got := redfish.Boot(t.Context(), []redfish.Target{slow.target, fast.target}, options(t, "a.iso"))
	slow.want(t, got[0], "", "a.iso")
	fast.want(t, got[1], "", "a.iso")
}

func hang(req *http.Request) bool {
	_, _ = io.Copy(io.Discard, req.Body)
	<-req.Context().Done()
	return true
}

func TestSilentBMCTimesOut(t *testing.T) {
	r, opts := newRig(t, func(_ http.ResponseWriter, req *http.Request) bool { return hang(req) }), options(t, "a.iso")
	opts.Timeout = 50 * time.Millisecond
	r.want(t, bootOne(t.Context(), r.target, opts), "had not finished after 50ms: if it is only slow, raise --timeout", "")
}

func TestInterruptClosesTheSession(t *testing.T) {
	for step, hangs := range map[string]bool{"InsertMedia": true, "Sessions": false} {
		ctx, cancel := context.WithCancel(t.Context())
		r := newRig(t, func(_ http.ResponseWriter, req *http.Request) bool {
			if !strings.HasSuffix(req.URL.Path, step) {
				return false
			}
			cancel()
			return hangs && hang(req)
		})
		r.want(t, bootOne(ctx, r.target, options(t, "a.iso")), "interrupted", "")
		cancel()
	}
}

func TestFailuresLeaveTheMachineAlone(t *testing.T) {
	refuse := func(call string, status int, body string) func(http.ResponseWriter, *http.Request) bool {
		return func(w http.ResponseWriter, req *http.Request) bool {
			if !strings.Contains(req.Method+" "+req.URL.Path+".", call) {
				return false
			}
			w.Header().Set("Location", "https://127.0.0.1:1/")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
			return true
		}
	}
	for failure, intercept := range map[string]func(http.ResponseWriter, *http.Request) bool{
		"inserting the image: the BMC answered 400 Bad Request: no [redacted] [2J": refuse("InsertMedia", 400, "no\n"+password+"\x1b[2J"),
		"setting the next boot: the BMC answered 403 Forbidden: Needs a licence.":  refuse("PATCH", 403, `{"error":{"@Message.ExtendedInfo":[{"Message":"Needs a licence."}]}}`),
		"offers no virtual CD": refuse("/VirtualMedia.", 200, `{"Members":[]}`),
		"gets no credentials":  refuse("/Sessions.", 307, ""),
		"has 2 systems":        refuse("/Systems.", 200, `{"Members":[{"@odata.id":"/a"},{"@odata.id":"/b"}]}`),
		"not a Redfish":        refuse("/Systems.", 200, "<html>"),
	} {
		r := newRig(t, intercept)
		r.want(t, bootOne(t.Context(), r.target, options(t, "a.iso")), failure, "")
	}
}

func TestWrongAddresses(t *testing.T) {
	r, opts := newRig(t, nil), options(t, "a.iso")
	r.target.Address.System = "/redfish/v1/Systems/System.Embedded.1"
	r.want(t, bootOne(t.Context(), r.target, opts), "end bmc.address with one of [/redfish/v1/Systems/1]", "")

	plain := httptest.NewServer(r.bmc)
	r.target.Address.Host = plain.Listener.Addr().String()
	r.want(t, bootOne(t.Context(), r.target, opts), "+http", "")
	plain.Close()
}
