// Package server is the service on the rendezvous host: the API, the web UI, and the loop that drives the back end.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"agentgen/internal/node/backend"
	"agentgen/internal/node/server/page"
	"agentgen/internal/node/state"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
)

const (
	headerTimeout  = 10 * time.Second
	readTimeout    = 30 * time.Second
	writeTimeout   = time.Minute
	idleTimeout    = time.Minute
	maxHeaderBytes = 32 << 10
	// stepGap is the least time between two steps of the back end, however fast things change.
	stepGap = 100 * time.Millisecond
)

// Config is what a Server needs.
type Config struct {
	Plan    *plan.Plan
	Backend backend.Backend
	// Base is the volume label of the ISO that the host booted.
	Base string
	// Console has the service take edits at its ConsoleSocket.
	Console bool
	// StateDir keeps what must survive a restart. The server uses only its subdirectory "service".
	StateDir string
	// Log defaults to slog.Default.
	Log *slog.Logger
	// OnPairingCode, if set, gets the code for the console when Serve starts and whenever the code changes.
	// The code is empty while pairing is locked, until expires.
	OnPairingCode func(code string, expires time.Time)
	// Timing's zero fields take their defaults. The back end is stepped at least once in each Timing.Report.
	Timing state.Timing
}

// Server serves one install.
type Server struct {
	// plan is the image's. Only what no push can change is read from it.
	plan     *plan.Plan
	base     string
	backend  backend.Backend
	console  bool
	log      *slog.Logger
	timing   state.Timing
	tls      *tls.Config
	store    store
	sessions *sessions
	pairing  *pairing
	journals *journals
	pages    *page.Renderer
	// streams counts the open event streams.
	streams atomic.Int32
	// wake asks for a step of the back end without delay.
	wake chan struct{}

	mu    sync.Mutex
	state *state.State
	// logged is the number of the last event that has been copied to the log.
	logged int
	// hide knows the image's secrets, and as many of the state's as hidden counts.
	hide   *redact.Redactor
	hidden int
}

// New returns a Server that carries on from whatever is in cfg.StateDir.
func New(cfg Config) (*Server, error) {
	if cfg.Plan == nil || cfg.Backend == nil || cfg.StateDir == "" {
		return nil, errors.New("the service needs a plan, a back end and a state directory")
	}
	auth := cfg.Plan.Auth
	if auth.TokenSHA256 == "" || auth.HostToken == "" {
		return nil, errors.New("the plan has no tokens: make the image again")
	}
	cert, err := tls.X509KeyPair([]byte(auth.TLSCert), []byte(auth.TLSKey))
	if err != nil {
		return nil, fmt.Errorf("reading the service's certificate from the plan: %w", err)
	}
	s := &Server{
		plan: cfg.Plan, backend: cfg.Backend, log: cmp.Or(cfg.Log, slog.Default()), timing: cfg.Timing.OrDefault(),
		tls:  &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12},
		base: cfg.Base, console: cfg.Console, pairing: &pairing{show: cfg.OnPairingCode}, wake: make(chan struct{}, 1),
	}
	if s.store, err = openStore(cfg.StateDir, auth); err != nil {
		return nil, err
	}
	if s.pages, err = page.NewRenderer(); err != nil {
		return nil, err
	}
	s.state = s.store.loadState(cfg.Plan, time.Now())
	s.state.Timing = s.timing
	s.logged = s.state.Events[len(s.state.Events)-1].Seq - 1
	s.sessions, s.journals = loadSessions(s.store), newJournals(s.store.path("journals"))
	return s, nil
}

// Serve answers HTTP and HTTPS on listeners, and drives the back end, until ctx ends. It closes the listeners,
// and carries on if the caller closes one sooner.
func (s *Server) Serve(ctx context.Context, listeners ...net.Listener) error {
	group, ctx := errgroup.WithContext(ctx)
	web := &http.Server{
		Handler: s.routes(), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		MaxHeaderBytes: maxHeaderBytes, ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	if s.console {
		socket, err := s.listenToConsole()
		if err != nil {
			s.log.Error("this host's console cannot change any settings", "error", err)
		} else {
			listeners = append(listeners, socket)
		}
	}
	s.pairing.tick(time.Now())
	for _, listener := range listeners {
		group.Go(func() error {
			if err := web.Serve(sniff(listener, s.tls)); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
				return fmt.Errorf("serving on %s: %w", listener.Addr(), err)
			}
			return nil
		})
	}
	// The two loops are apart because one step of the back end can take minutes.
	group.Go(func() error { s.repeat(ctx, nil, s.tick); return nil })
	group.Go(func() error { s.repeat(ctx, s.wake, func() { s.step(ctx) }); return nil })
	group.Go(func() error { <-ctx.Done(); return web.Close() })
	err := group.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(err, s.store.saveState(s.state))
}

// repeat calls work at once, and then regularly or when woken, until ctx ends.
func (s *Server) repeat(ctx context.Context, wake <-chan struct{}, work func()) {
	gap := min(stepGap, s.timing.Report)
	for ctx.Err() == nil {
		work()
		time.Sleep(gap)
		select {
		case <-ctx.Done():
		case <-wake:
		case <-time.After(s.timing.Report - gap):
		}
	}
}

// step lets the back end act, on an intent that a restart would find again.
func (s *Server) step(ctx context.Context) {
	s.mu.Lock()
	if err := s.store.saveState(s.state); err != nil {
		// Edits and attempts are saved before they take effect, so only the hosts' news is at stake, and they repeat it.
		s.log.Error("saving the state", "error", err)
	}
	intent := s.state.Intent()
	s.mu.Unlock()

	status := s.backend.Step(ctx, intent)
	if ctx.Err() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Apply(intent, status, time.Now())
}

// tick does what depends on the time alone.
func (s *Server) tick() {
	now := time.Now()
	s.pairing.tick(now)
	s.mu.Lock()
	s.state.Tick(now)
	revision, due := s.state.AutoInstallDue(now)
	events, tried := s.state.Events, s.state.TrialOver(now)
	s.mu.Unlock()

	for _, e := range events {
		if e.Seq > s.logged {
			s.log.Info(s.redactor().String(e.Message), "severity", e.Severity)
			s.logged = e.Seq
		}
	}
	if tried {
		if err := s.endTrial(); err != nil {
			s.log.Error("ending the trial of new settings", "error", err)
		}
	}
	if due {
		if err := s.install(revision); err != nil {
			s.log.Error("starting the automatic install", "error", err)
		}
	}
}

func (s *Server) install(revision string) error {
	return s.change(func(next *state.State, now time.Time) error { return next.Install(uuid.NewString(), revision, now) })
}

// change makes an operator's change. It takes effect only once it is on disk.
func (s *Server) change(apply func(next *state.State, now time.Time) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.state.Clone()
	if err := apply(next, time.Now()); err != nil {
		return err
	}
	if err := s.store.saveState(next); err != nil {
		return fmt.Errorf("nothing was changed, because the state could not be saved: %w", err)
	}
	s.state = next
	s.wakeBackend()
	return nil
}

func (s *Server) wakeBackend() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Server) view() *state.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.View()
}
