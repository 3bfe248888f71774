package server

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/test/fleet"
)

// public is every route that needs no token. It is written out here so that opening another one fails a test.
var public = []string{"GET /{$}", "GET /static/{file}", "GET /ui/phase", "POST " + sessionPath}

// requestLine turns a route's pattern into a request that matches it.
func requestLine(pattern string) string {
	if !strings.Contains(pattern, " ") {
		pattern = "POST " + pattern + "clusters"
	}
	return strings.NewReplacer("{$}", "", "{file}", "app.js").Replace(pattern)
}

func TestEveryRouteWithEveryWrongCredential(t *testing.T) {
	r := readyRig(t, openShiftPlan(3, 0))
	before, auth := r.overview(), r.plan.Auth
	cookie := r.server.cookieName(&http.Request{})
	for _, route := range r.server.routeTable() {
		for _, scheme := range []string{"http", "https"} {
			for name, header := range map[string][]string{
				"none":           nil,
				"wrong":          {"Authorization", "Bearer wrong"},
				"empty":          {"Authorization", "Bearer "},
				"the hash":       {"Authorization", "Bearer " + auth.TokenSHA256},
				"a wrong cookie": {"Cookie", cookie + "=wrong; __Host-" + cookie + "=" + string(auth.HostToken)},
				"the hosts'":     {"Authorization", "Bearer " + string(auth.HostToken)},
			} {
				want := http.StatusUnauthorized
				switch {
				case slices.Contains(public, route.pattern) && strings.HasPrefix(route.pattern, "GET"):
					want = http.StatusOK
				case slices.Contains(public, route.pattern):
				case name == "the hosts'" && route.pattern == "POST "+api.ReportPath && scheme == "https":
					want = http.StatusBadRequest // let in, and the body is no report
				case name == "the hosts'":
					want = http.StatusForbidden
				}
				got := r.send(scheme, requestLine(route.pattern), `{"secret":"`+string(auth.HostToken)+`"}`, header...)
				if got.status != want || got.header.Get("Set-Cookie") != "" || strings.Contains(got.body, "master-0") {
					t.Errorf("%s over %s with the credential %s: status %d, want %d: %.200s", route.pattern, scheme, name, got.status, want, got.body)
				}
			}
		}
	}
	r.call("POST "+api.ReportPath, "{}").want(t, http.StatusForbidden)
	if after := r.overview(); after.Phase != before.Phase || after.Revision != before.Revision {
		t.Errorf("the state changed to %+v", after)
	}
}

func TestBareVisitShowsOnlyThePhase(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	got := r.send("http", "GET /", "").want(t, http.StatusOK, "Ready to install", "Pairing code or token")
	for _, private := range []string{"example.com", "10.20.", r.plan.Auth.ClusterID, r.pairingCode()} {
		if strings.Contains(got.body, private) {
			t.Errorf("the sign-in page shows %s", private)
		}
	}
	wantText(t, got.header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	r.send("http", "GET /static/..%2Ftemplates%2Fpage.html", "").want(t, http.StatusBadRequest)
}

// signIn returns the Cookie header that a secret earns.
func (r *rig) signIn(scheme, secret string) string {
	r.t.Helper()
	return r.cookieOf(scheme, r.send(scheme, "POST "+sessionPath, `{"secret":"`+secret+`"}`).want(r.t, http.StatusNoContent))
}

func (r *rig) cookieOf(scheme string, a answer) string {
	r.t.Helper()
	cookie, err := http.ParseSetCookie(a.header.Get("Set-Cookie"))
	check(r.t, err)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Secure != (scheme == "https") || cookie.Value == r.token {
		r.t.Errorf("over %s the cookie is %s", scheme, cookie)
	}
	return cookie.Name + "=" + cookie.Value
}

func TestSessionSurvivesARestartUntilSignOut(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	link := r.send("http", "GET /?token="+r.token, "").want(t, http.StatusSeeOther)
	if to := link.header.Get("Location"); to != "/" {
		t.Errorf("the link leads to %s", to)
	}
	if cookie := r.send("http", "GET /?token=wrong", "").header.Get("Set-Cookie"); cookie != "" {
		t.Errorf("a wrong token earned %s", cookie)
	}
	cookies := map[string]string{"http": r.cookieOf("http", link), "https": r.signIn("https", r.token)}
	r.stop()
	r.start()
	for scheme, cookie := range cookies {
		r.send(scheme, "GET /", "", "Cookie", cookie).want(t, http.StatusOK, "master-0")
		r.send(scheme, "DELETE "+sessionPath, "", "Cookie", cookie).want(t, http.StatusNoContent)
		r.send(scheme, "GET "+api.OverviewPath, "", "Cookie", cookie).want(t, http.StatusUnauthorized)
	}
}

func TestCrossSiteWritesAreRefused(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	cookie := r.signIn("http", r.token)
	for _, route := range r.server.routeTable() {
		line := requestLine(route.pattern)
		if strings.HasPrefix(line, "GET") {
			continue
		}
		for _, header := range [][2]string{
			{"Origin", "http://other.example.com"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"},
			{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		} {
			r.send("http", line, "{}", "Cookie", cookie, header[0], header[1]).want(t, http.StatusForbidden, "another site")
		}
	}
	r.send("http", "POST /v2/clusters/{cluster}/actions/install", "", "Cookie", cookie, "Origin", "http://"+r.address).want(t, http.StatusAccepted)
}

func TestPairingCodeWorksOnceAndGuessingLocksIt(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	try := func(code string) answer { return r.send("http", "POST "+sessionPath, `{"secret":"`+code+`"}`) }
	used := r.pairingCode()
	r.signIn("http", " "+strings.ToLower(used))
	current := r.pairingCode()
	for range maxWrongCodes {
		try(used).want(t, http.StatusUnauthorized)
	}
	try(current).want(t, http.StatusTooManyRequests)
	r.signIn("http", r.token)
}

func TestPairingCodeExpires(t *testing.T) {
	var shown string
	now := time.Now()
	for age, want := range map[time.Duration]error{codeShown + time.Minute: nil, 2*codeShown + time.Second: errWrongCode} {
		p := &pairing{show: func(code string, _ time.Time) { shown = normalizeCode(code) }}
		p.tick(now)
		first := shown
		for passed := time.Duration(0); passed < age; passed += time.Second {
			p.tick(now.Add(passed))
		}
		if err := p.redeem(first, now.Add(age)); !errors.Is(err, want) || shown == first {
			t.Errorf("after %s the code gave %v", age, err)
		}
		for range maxWrongCodes {
			_ = p.redeem("", now.Add(age))
		}
		locked := shown
		p.tick(now.Add(age + pairingLockout))
		if err := p.redeem(shown, now.Add(age+pairingLockout)); locked != "" || err != nil {
			t.Errorf("the console showed %q while locked, and the next code gave %v", locked, err)
		}
	}
}

func TestSizesAreBounded(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	large := `{"secret":"` + strings.Repeat("a", maxBodyBytes) + `"}`
	r.send("http", "POST "+sessionPath, large).want(t, http.StatusBadRequest, "larger than")
	r.send("http", "GET /", "", "Padding", strings.Repeat("a", 2*maxHeaderBytes)).want(t, http.StatusRequestHeaderFieldsTooLarge)
	report := fleet.Report(7, time.Now())
	report.Logs = &api.Logs{Journal: strings.Repeat("a", maxReportBytes)}
	if _, err := r.hosts.Report(t.Context(), report); err == nil || len(r.overview().Hosts) != 3 {
		t.Errorf("an oversized report gave %v", err)
	}
}

func TestIdleClientsHoldUpNobodyAndAreDropped(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the header timeout")
	}
	t.Parallel()
	r := readyRig(t, fleet.Plan(1, 0))
	var conns []net.Conn
	for _, start := range []string{"", "GET / HT", "\x16\x03"} {
		conn, err := net.Dial("tcp", r.address)
		check(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, start)
		check(t, errors.Join(err, conn.SetDeadline(time.Now().Add(6*headerTimeout))))
		conns = append(conns, conn)
	}
	r.send("http", "GET /", "").want(t, http.StatusOK)
	for i, conn := range conns {
		if _, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("connection %d was kept", i)
		}
	}
}
