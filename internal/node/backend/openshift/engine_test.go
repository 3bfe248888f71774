package openshift

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/test/enginedouble"
)

// usualVersion is the release of the tests that are about no particular one.
func usualVersion() string {
	if realProgram != "" {
		return realVersion
	}
	return "5.1.0"
}

// forVersions runs a test for each release, or against a real engine for its own alone.
func forVersions(t *testing.T, versions []string, test func(t *testing.T, version string)) {
	if realProgram != "" {
		versions = []string{realVersion}
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

func onlyDouble(t *testing.T) {
	t.Helper()
	if realProgram != "" {
		t.Skip("needs the double")
	}
}

// call is one request that reached the engine.
type call struct {
	// route is the method and path, with each id replaced by "ID".
	route, path string
	body        []byte
	status      int
}

// engineUnderTest is the double or a real assisted-service, behind a front that records each request and holds it to the swagger.
type engineUnderTest struct {
	t    *testing.T
	url  string
	port uint16
	// tick is the unit of every wait, and patience the longest.
	tick, patience time.Duration
	validate       func(*http.Request, []byte) error

	mu sync.Mutex
	// release is the double's own, when that is not the payload's.
	release string
	// crash, while set, is what the service exits with.
	crash error
	db    *enginedouble.Database
	// realDB is the port of the real database, and realDir the real service's directory.
	realDB, realDir string
	service         http.Handler
	env             map[string]string
	calls           []call
	// intercept may take a request in the engine's place.
	intercept func(w http.ResponseWriter, r *http.Request, engine http.Handler)
}

func newEngine(t *testing.T, version string) *engineUnderTest {
	t.Helper()
	e := &engineUnderTest{t: t, tick: 4 * time.Millisecond, patience: 2 * time.Minute, validate: swaggerValidator(t, version)}
	if realProgram != "" {
		requireSealed(t)
		e.tick, e.patience = 400*time.Millisecond, 5*time.Minute
	}
	front := httptest.NewServer(e)
	t.Cleanup(front.Close)
	e.url, e.port = front.URL, netip.MustParseAddrPort(front.Listener.Addr().String()).Port()
	return e
}

func (e *engineUnderTest) with(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
}

var idPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func routeOf(method, path string) string {
	return method + " " + idPattern.ReplaceAllString(strings.TrimPrefix(path, api.V2Path), "ID")
}

func (e *engineUnderTest) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	service, intercept := e.service, e.intercept
	e.mu.Unlock()
	body, err := io.ReadAll(r.Body)
	if service == nil || err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if err := e.validate(r, body); err != nil {
		e.t.Errorf("%s %s breaks the swagger: %v", r.Method, r.URL.Path, err)
	}
	recorded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		service.ServeHTTP(answer, r)
		if r.Method != http.MethodGet {
			e.with(func() { e.calls = append(e.calls, call{routeOf(r.Method, r.URL.Path), r.URL.Path, body, answer.Code}) })
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	})
	if intercept != nil {
		intercept(w, r, recorded)
	} else {
		recorded(w, r)
	}
}

// sent returns the calls to a route so far.
func (e *engineUnderTest) sent(route string) (calls []call) {
	e.with(func() {
		for _, c := range e.calls {
			if c.route == route {
				calls = append(calls, c)
			}
		}
	})
	return calls
}

// bodies joins those of all calls so far.
func (e *engineUnderTest) bodies() string {
	var all strings.Builder
	e.with(func() {
		for _, c := range e.calls {
			all.Write(c.body)
		}
	})
	return all.String()
}

func (e *engineUnderTest) environment() (env map[string]string) {
	e.with(func() { env = e.env })
	return env
}

func (e *engineUnderTest) runDatabase(ctx context.Context) error {
	if realProgram != "" {
		return e.runPostgres(ctx)
	}
	db := &enginedouble.Database{}
	e.with(func() { e.db = db })
	<-ctx.Done()
	e.with(func() { e.db = nil })
	db.Stop()
	return errors.New("database system is shut down")
}

// runService waits for the database, as the real one does.
func (e *engineUnderTest) runService(ctx context.Context, root string, env map[string]string) error {
	var db *enginedouble.Database
	var realDB, release string
	var crash error
	for db == nil && realDB == "" {
		if !sleep(ctx, time.Millisecond) {
			return ctx.Err()
		}
		e.with(func() { db, realDB, release, crash, e.env = e.db, e.realDB, e.release, e.crash, env })
	}
	if crash != nil {
		return crash
	}
	defer e.with(func() { e.service = nil })
	if realDB != "" {
		return e.runReal(ctx, root, env, realDB)
	}
	service, err := enginedouble.NewService(release, env, db)
	if err != nil {
		return err
	}
	e.with(func() { e.service = service })
	<-ctx.Done()
	return errors.New("signal: killed")
}
