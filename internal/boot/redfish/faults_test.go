package redfish_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
)

var faults = map[string]func(http.ResponseWriter){
	"dropped":      func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	"server error": func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) },
}

// usedRig is running, with an image in its drive. It meets intercept only from then on.
func usedRig(t *testing.T, intercept func(*rig, http.ResponseWriter, *http.Request) bool) *rig {
	var used atomic.Pointer[rig]
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) bool {
		return used.Load() != nil && intercept(used.Load(), w, req)
	})
	r.want(t, bootOne(t.Context(), r.target, options(t, "old.iso")), "", "old.iso")
	used.Store(r)
	return r
}

func TestEveryReadMayFailOnce(t *testing.T) {
	all := maps.Clone(faults)
	all["cut short"] = func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
	}
	for name, fault := range all {
		t.Run(name, func(t *testing.T) {
			var reads atomic.Int32
			r := usedRig(t, func(_ *rig, w http.ResponseWriter, req *http.Request) bool {
				fails := req.Method == http.MethodGet && reads.Add(1)%2 == 1
				if fails {
					fault(w)
				}
				return fails
			})
			r.want(t, bootOne(t.Context(), r.target, options(t, "new.iso")), "", "old.iso new.iso")
		})
	}
}

func TestReadThatHangsIsRepeated(t *testing.T) {
	var reads atomic.Int32
	r, opts := newRig(t, func(_ http.ResponseWriter, req *http.Request) bool { return reads.Add(1) == 1 && hang(req) }), options(t, "a.iso")
	opts.Timeout = 10 * time.Second
	r.want(t, bootOne(t.Context(), r.target, opts), "", "a.iso")
}

func TestReadThatAlwaysFailsEndsBeforeTheTimeout(t *testing.T) {
	r := newRig(t, func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	r.want(t, bootOne(t.Context(), r.target, options(t, "a.iso")), "signing in: the BMC gave no answer", "")
}

// A write fails once, before or after it has taken effect. It must take effect exactly once.
func TestFailedWrites(t *testing.T) {
	for _, call := range []string{"EjectMedia", "InsertMedia", "PATCH", "Reset", "DELETE"} {
		for name, fault := range faults {
			for _, applied := range []bool{false, true} {
				t.Run(fmt.Sprint(call, " ", name, " ", applied), func(t *testing.T) {
					var sent atomic.Int32
					r := usedRig(t, func(r *rig, w http.ResponseWriter, req *http.Request) bool {
						if !strings.Contains(req.Method+req.URL.Path, call) || sent.Add(1) > 1 {
							return false
						}
						if applied {
							r.bmc.ServeHTTP(httptest.NewRecorder(), req)
						}
						fault(w)
						return true
					})
					failure, boots, sends := "", "old.iso new.iso", int32(2)
					if call == "Reset" && !applied {
						failure, boots, sends = "may or may not be restarting", "old.iso", 1
					} else if applied && call != "DELETE" {
						sends = 1
					}
					got := bootOne(t.Context(), r.target, options(t, "new.iso"))
					if r.want(t, got, failure, boots); sent.Load() != sends || got.Warning != "" {
						t.Errorf("sent %d times, want %d; warning %q", sent.Load(), sends, got.Warning)
					}
				})
			}
		}
	}
}

func isSignIn(req *http.Request) bool {
	return req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "Sessions")
}

func TestCiscoGivesTheSessionInTheBodyOnly(t *testing.T) {
	r := usedRig(t, func(r *rig, w http.ResponseWriter, req *http.Request) bool {
		if isSignIn(req) {
			answer := httptest.NewRecorder()
			r.bmc.ServeHTTP(answer, req)
			w.Header().Set("X-Auth-Token", answer.Header().Get("X-Auth-Token"))
			_, _ = answer.Body.WriteTo(w)
		}
		return isSignIn(req)
	})
	r.want(t, bootOne(t.Context(), r.target, options(t, "new.iso")), "", "old.iso new.iso")
}

func TestLostSignInIsNotRepeated(t *testing.T) {
	r := usedRig(t, func(r *rig, _ http.ResponseWriter, req *http.Request) bool {
		if isSignIn(req) {
			r.bmc.ServeHTTP(httptest.NewRecorder(), req)
			panic(http.ErrAbortHandler)
		}
		return false
	})
	got := bootOne(t.Context(), r.target, options(t, "new.iso"))
	if !got.OK || !strings.Contains(got.Warning, "session stays open") || r.bmc.OpenSessions() != 1 {
		t.Errorf("got %+v and %d sessions", got, r.bmc.OpenSessions())
	}
}

func TestForgottenSessionIsRenewed(t *testing.T) {
	for failure, times := range map[string]int32{"": 1, "refused the password": 100} {
		var inserts, signIns atomic.Int32
		r := usedRig(t, func(_ *rig, _ http.ResponseWriter, req *http.Request) bool {
			if isSignIn(req) {
				signIns.Add(1)
			}
			if strings.HasSuffix(req.URL.Path, "InsertMedia") && inserts.Add(1) <= times {
				req.Header.Del("X-Auth-Token")
			}
			return false
		})
		r.want(t, bootOne(t.Context(), r.target, options(t, "new.iso")), failure, map[bool]string{true: "old.iso new.iso", false: "old.iso"}[failure == ""])
		if signIns.Load() != 2 {
			t.Errorf("%d sign-ins, want 2", signIns.Load())
		}
	}
}

func TestHeadersThatBMCsMind(t *testing.T) {
	r := newRig(t, func(_ http.ResponseWriter, req *http.Request) bool {
		if req.Header.Get("OData-Version") != "4.0" || req.Header.Get("Accept-Encoding") != "" || !req.Close {
			t.Errorf("%s %s has the headers %v", req.Method, req.URL, req.Header)
		}
		return false
	})
	r.want(t, bootOne(t.Context(), r.target, options(t, "a.iso")), "", "a.iso")
}

// The time for each host should not grow with their number.
func BenchmarkTargets(b *testing.B) {
	for _, n := range []int{500, 5000} {
		c := &cluster.Cluster{Hosts: make([]cluster.Host, n)}
		for i := range c.Hosts {
			c.Hosts[i].BMC = &cluster.BMC{Address: cluster.Value[plan.Secret]{V: plan.Secret(fmt.Sprintf("redfish://bmc%05d.example.com", i))}}
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				redfish.Targets(c)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/host")
		})
	}
}
