package openshift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"agentgen/internal/media/secrets"
	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/enginedouble"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

// sharedAuth is made once, because RSA keys take a while.
var sharedAuth = sync.OnceValues(func() (plan.Auth, error) {
	dir, err := os.MkdirTemp("", "auth")
	if err != nil {
		return plan.Auth{}, err
	}
	defer os.RemoveAll(dir)
	s, err := secrets.Ensure(context.Background(), dir, compactPlan())
	if err != nil {
		return plan.Auth{}, err
	}
	return s.ForPlan(plan.ModeOpenShift), nil
})

// site is a cluster's hosts, with the real back end and workers on them. A test plays the service: it calls Step
// and carries tasks and reports between the two.
type site struct {
	*testing.T
	plan    *plan.Plan
	version string
	engine  *engineUnderTest
	nodes   []*node

	service *replanner
	// backend is the one that service uses.
	backend     *reconciler
	stopBackend context.CancelFunc
	backendCtx  context.Context
	intent      backend.Intent
	status      backend.Status
	events      []api.LogEvent

	// registryFault, while set, is what every pull fails with.
	registryFault atomic.Pointer[string]
	// login is the credential that the registry wants in the pull secret.
	login  string
	images map[string]string
}

// node is one host.
type node struct {
	backend.Host
	sys        *system
	machine    *enginedouble.Machine
	stateDir   string
	worker     *worker
	stopWorker func()
	booted     bool
	excluded   bool
	// engineID is what its agent calls the host.
	engineID string

	agentStarts, pullFailures atomic.Int32
	// silent lasts until the agent restarts. While probing is set, the agent is heard but sends no inventory.
	silent, probing atomic.Bool
	// startup is how long each start of the agent takes before it registers.
	startup time.Duration
	// holdAt is the stage before which the installer waits, and failAt the one at which it fails.
	holdAt, failAt atomic.Value
	// askedFor is where its agent last sought the Ignition config of a running cluster, and configFault what that fails with.
	askedFor    atomic.Pointer[enginedouble.ConfigRequest]
	configFault atomic.Pointer[error]
	orders      chan enginedouble.InstallOrder
}

// newSite returns a site whose hosts are all still off. Its payload has the engine's version.
func newSite(t *testing.T, p *plan.Plan, version string) *site {
	t.Helper()
	auth, err := sharedAuth()
	if err != nil {
		t.Fatal(err)
	}
	p.Auth = auth
	s := &site{T: t, plan: p, version: version, engine: newEngine(t, version), images: enginedouble.Images("registry.example.test/ocp/art")}
	s.intent.APIVIPs, s.intent.IngressVIPs = p.Cluster.APIVIPs, p.Cluster.IngressVIPs
	for i, h := range siteHosts(p) {
		s.nodes = append(s.nodes, s.newNode(i, h))
	}
	s.restartService()
	t.Cleanup(func() {
		s.stopService()
		for _, n := range s.nodes {
			n.stopWorker()
			n.machine.Kill("")
		}
	})
	return s
}

// bootedSite returns a site of the usual release, with every host on.
func bootedSite(t *testing.T, p *plan.Plan) *site {
	t.Helper()
	s := newSite(t, p, usualVersion())
	s.boot(s.nodes...)
	return s
}

func (s *site) newNode(i int, h backend.Host) *node {
	n := &node{
		Host: h, stateDir: s.TempDir(), stopWorker: func() {}, orders: make(chan enginedouble.InstallOrder, 8),
		engineID: fmt.Sprintf("aaaaaaaa-0000-4000-8000-%012d", i),
	}
	n.machine = &enginedouble.Machine{Root: s.TempDir(), Pull: s.pull}
	n.machine.Start = func(ctx context.Context, argv []string, env map[string]string) error {
		switch enginedouble.Option(argv, "--name") {
		case "assisted-db":
			return s.engine.runDatabase(ctx)
		case "service":
			return s.engine.runService(ctx, n.machine.Root, env)
		}
		s.runAgent(ctx, n, argv, env)
		return ctx.Err()
	}
	n.sys = &system{root: n.machine.Root, exec: n.machine.Exec, port: s.engine.port, pace: pace{
		poll: s.engine.tick, retry: 2 * s.engine.tick, register: time.Hour, inventory: time.Hour, silence: time.Hour,
	}}
	return n
}

func (s *site) pull(image string, authFile []byte) (map[string][]byte, error) {
	switch fault := s.registryFault.Load(); {
	case fault != nil:
		return nil, errors.New(*fault)
	case !strings.Contains(string(authFile), s.login) || len(authFile) == 0:
		return nil, fmt.Errorf("initializing source docker://%s: reading manifest: unauthorized: authentication required", image)
	case image == s.plan.Release.Image:
		return enginedouble.ReleaseFiles(s.version, s.images), nil
	}
	return nil, nil
}

func (s *site) runAgent(ctx context.Context, n *node, argv []string, env map[string]string) {
	if got, want := enginedouble.Option(argv, "--url"), engineURL(s.plan, s.engine.port); got != want {
		s.Errorf("the agent is sent to %s, want %s", got, want)
	}
	n.agentStarts.Add(1)
	n.silent.Store(false)
	// Like the real agent, it prefers other links to the disks than our inventory does.
	inventory := n.Inventory
	inventory.Disks = slices.Clone(inventory.Disks)
	for i, d := range inventory.Disks {
		inventory.Disks[i].ID = cmp.Or(d.ByID, d.Path)
	}
	agent := enginedouble.Agent{
		URL: s.engine.url, InfraEnvID: enginedouble.Option(argv, "--infra-env-id"), Image: enginedouble.Option(argv, "--agent-version"),
		Token: env["PULL_SECRET_TOKEN"], HostID: n.engineID, Inventory: inventory, Poll: 4 * s.engine.tick,
		Hooks: enginedouble.Hooks{
			Silent:    n.silent.Load,
			Probing:   n.probing.Load,
			PullFails: func() bool { return n.pullFailures.Add(-1) >= 0 },
			Download: func(from enginedouble.ConfigRequest) error {
				n.askedFor.Store(&from)
				return *cmp.Or(n.configFault.Load(), new(error))
			},
			Ordered: func(order enginedouble.InstallOrder) { n.orders <- order },
			Stage: func(ctx context.Context, stage string) error {
				for n.holdAt.Load() == stage && sleep(ctx, s.engine.tick) {
				}
				if n.failAt.Load() == stage {
					return errors.New("coreos-installer: writing to disk: Input/output error")
				}
				return nil
			},
		},
	}
	if sleep(ctx, n.startup) {
		agent.Run(ctx)
	}
}

// boot starts, or restarts, our agent on each of nodes.
func (s *site) boot(nodes ...*node) {
	for _, n := range nodes {
		n.stopWorker()
		ctx, cancel := context.WithCancel(context.Background())
		var done sync.WaitGroup
		w := newWorker(s.plan, n.stateDir, n.sys)
		done.Go(func() { w.Run(ctx) })
		n.worker, n.booted, n.stopWorker = w, true, func() { cancel(); done.Wait() }
	}
}

func (s *site) stopService() {
	if s.backend != nil {
		s.stopBackend()
		for s.backend.launcher.running.Load() {
			time.Sleep(time.Millisecond)
		}
	}
}

func (s *site) restartService() {
	s.stopService()
	s.backendCtx, s.stopBackend = context.WithCancel(context.Background())
	// The back end has a copy, so that a test may change its pace between Steps.
	sys := *s.nodes[0].sys
	s.service = newReplanner(s.plan, s.nodes[0].stateDir, &sys)
	s.backend = s.service.current.Load()
}

func (s *site) step() {
	s.intent.Hosts = nil
	for _, n := range s.nodes {
		if n.booted && !n.excluded {
			n.Work = n.worker.Work()
			s.intent.Hosts = append(s.intent.Hosts, n.Host)
		}
	}
	before := s.status.Message
	if s.status = s.service.Step(s.backendCtx, s.intent); s.status.Message != before {
		s.Logf("%s %s: %s", time.Now().Format(time.TimeOnly), s.status.Phase, s.status.Message)
	}
	s.events, s.backend = append(s.events, s.status.Events...), s.service.current.Load()
	for _, n := range s.nodes {
		if n.booted {
			n.worker.Order(s.status.Hosts[n.ID].Task)
		}
	}
}

// until steps until done, and fails with all that the page would show if that takes too long.
func (s *site) until(what string, done func() bool) {
	s.Helper()
	deadline := time.Now().Add(s.engine.patience)
	for s.step(); !done(); s.step() {
		if time.Now().After(deadline) {
			s.Fatalf("never saw %s\n%s", what, s.page())
		}
		time.Sleep(s.engine.tick)
	}
}

// throughout checks, over several rounds of the agents, that something stays so.
func (s *site) throughout(what string, holds func() bool) {
	s.Helper()
	for range 15 {
		if s.step(); !holds() {
			s.Fatalf("expected %s throughout\n%s", what, s.page())
		}
		time.Sleep(s.engine.tick)
	}
}

func (s *site) inPhase(phase api.Phase) func() bool {
	return func() bool { return s.status.Phase == phase }
}

func (s *site) reach(phase api.Phase) {
	s.Helper()
	s.until("the phase "+string(phase), s.inPhase(phase))
}

func (s *site) clickInstall() { s.intent.Attempt, s.intent.Cancelled = uuid.NewString(), false }

// install goes from wherever the site is to the handover, and returns each host's one install order.
func (s *site) install() []enginedouble.InstallOrder {
	s.Helper()
	s.reach(api.PhaseReady)
	s.clickInstall()
	return s.finish()
}

func (s *site) finish() (orders []enginedouble.InstallOrder) {
	s.Helper()
	s.until("the handover", func() bool { return s.status.Phase == api.PhaseHandover || s.status.Phase == api.PhaseFailed })
	if s.status.Phase == api.PhaseFailed {
		s.Fatal(s.page())
	}
	for _, n := range s.nodes {
		if n.excluded {
			continue
		}
		s.until(n.Hostname+" rebooting", func() bool { return s.status.Hosts[n.ID].Stage == "Rebooting" })
		if len(n.orders) != 1 {
			s.Fatalf("%s got %d install orders", n.Hostname, len(n.orders))
		}
		orders = append(orders, <-n.orders)
	}
	return orders
}

// checks are all that do not pass: the cluster's, each host's and each worker's.
func (s *site) checks() []api.Check {
	all := slices.Clone(s.status.Checks)
	for _, n := range s.nodes {
		all = slices.Concat(all, s.status.Hosts[n.ID].Checks, n.Work.Checks)
	}
	return slices.DeleteFunc(all, func(c api.Check) bool { return c.Status == api.Success })
}

// awaitCheck waits for a check that does not pass and whose message or fix has each of words.
func (s *site) awaitCheck(id string, words ...string) (found api.Check) {
	s.Helper()
	s.until(fmt.Sprintf("the check %s saying %q", id, words), func() bool {
		return slices.ContainsFunc(s.checks(), func(c api.Check) bool {
			found = c
			return c.ID == id && !slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(c.Message+c.Fix, w) })
		})
	})
	return found
}

func (s *site) countEvents(words string) (n int) {
	for _, e := range s.events {
		if strings.Contains(e.Message, words) {
			n++
		}
	}
	return n
}

func (s *site) page() string {
	text := fmt.Sprintf("%s: %s\n", s.status.Phase, s.status.Message)
	for _, c := range s.checks() {
		text += fmt.Sprintf("  check %s %s (advisory %v): %s\n", c.ID, c.Status, c.Advisory, c.Message)
	}
	for _, n := range s.nodes {
		h := s.status.Hosts[n.ID]
		text += fmt.Sprintf("  host %s: %s, %s, %s\n", n.Hostname, h.Status, h.Stage, h.Detail)
	}
	for _, e := range s.events[max(0, len(s.events)-15):] {
		text += "  event " + e.Message + "\n"
	}
	return text
}
