package openshift

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentgen/internal/shared/api"
)

func (s *site) installCalls() (accepted int) {
	for _, c := range s.engine.sent(postInstall) {
		if c.status == http.StatusAccepted {
			accepted++
		}
	}
	return accepted
}

// startWriting installs until every host is about to write its disk, and holds them there.
func (s *site) startWriting() {
	s.Helper()
	s.holdAll("Installing")
	s.reach(api.PhaseReady)
	s.clickInstall()
	for _, n := range s.nodes {
		s.until(n.Hostname+" at work", func() bool { return s.status.Hosts[n.ID].Stage == "Starting installation" })
	}
}

func (s *site) holdAll(stage string) {
	for _, n := range s.nodes {
		n.holdAt.Store(stage)
	}
}

func TestRegistryDownThenBack(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	down := new(`pinging container registry mirror.example.test:5000: dial tcp 192.168.111.1:5000: connect: connection refused`)
	s.registryFault.Store(down)
	s.boot(s.nodes[0])
	s.awaitCheck(checkRelease, "connection refused", "Start the registry")
	s.throughout("the cause as the message", func() bool { return strings.Contains(s.status.Message, "connection refused") })
	s.registryFault.Store(nil)
	s.awaitCheck(checkRegistered, "3 hosts")

	s.registryFault.Store(down)
	s.boot(s.nodes[1:]...)
	s.awaitCheck(checkAgent, "the engine's agent", "connection refused")
	s.registryFault.Store(nil)
	s.checkOrders(s.install())
}

func TestWrongPullSecret(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	s.login = "b3RoZXI6b3RoZXI="
	s.boot(s.nodes...)
	s.awaitCheck(checkRelease, "unauthorized", "pullSecret")
	s.throughout("the phase discovering", s.inPhase(api.PhaseDiscovering))
}

func TestEngineRefusesThePullSecret(t *testing.T) {
	p := compactPlan()
	p.Cluster.PullSecret = `{"auths":{}}`
	bootedSite(t, p).awaitCheck(checkRegistered, "did not accept the cluster", "pull secret")
}

func TestEngineThatCannotStart(t *testing.T) {
	s := newSite(t, singleNodePlan(), usualVersion())
	s.engine.crash = errors.New("exec format error, with " + throwawayLogin)
	s.boot(s.nodes...)
	s.awaitCheck(checkRunning, "exec format error, with [redacted]")
	if log := string(s.backend.Logs(t.Context())["engine-service.log"]); !strings.Contains(log, "with [redacted]") {
		t.Errorf("the engine's log: %s", log)
	}
	s.engine.with(func() { s.engine.crash = nil })
	s.reach(api.PhaseReady)
}

func TestEngineKilledBeforeInstall(t *testing.T) {
	for unit, registrations := range map[string]int{"-service": 1, "-db": 2} {
		t.Run(unit[1:], func(t *testing.T) {
			s := bootedSite(t, compactPlan())
			s.reach(api.PhaseReady)
			s.nodes[0].machine.Kill(unit)
			s.checkOrders(s.install())
			if got := len(s.engine.sent("POST /clusters")); got != registrations || int(s.nodes[1].agentStarts.Load()) != registrations {
				t.Errorf("%d registrations and %d starts of an agent, want %d", got, s.nodes[1].agentStarts.Load(), registrations)
			}
			// Once at first, once when it was found lost, and once before the install call.
			if got := len(s.engine.sent("POST /clusters/ID/manifests")); got != 3 {
				t.Errorf("the manifest was uploaded %d times", got)
			}
		})
	}
}

func TestHungAgent(t *testing.T) {
	for name, hang := range map[string]func(s *site, n *node){
		"turned away": func(s *site, n *node) {
			if err := s.backend.client.remove(s.Context(), "/infra-envs/"+s.plan.Auth.InfraEnvID+"/hosts/"+n.engineID); err != nil {
				s.Fatal(err)
			}
		},
		"silent": func(s *site, n *node) {
			n.silent.Store(true)
			s.until("the host disconnected", func() bool {
				if realProgram == "" {
					s.engine.with(func() { s.engine.db.Age(time.Minute) })
				}
				return s.status.Hosts[n.ID].Status == statusDisconnected
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := bootedSite(t, compactPlan())
			s.reach(api.PhaseReady)
			n := s.nodes[1]
			hang(s, n)
			s.until("the others heard", func() bool {
				return s.status.Hosts[s.nodes[0].ID].Status != statusDisconnected && s.status.Hosts[s.nodes[2].ID].Status != statusDisconnected
			})
			s.throughout("the agent hanging", func() bool { return s.status.Phase != api.PhaseReady && n.agentStarts.Load() == 1 })
			s.backend.sys.register = 0
			s.until("the restart", func() bool { return s.countEvents("agent on master-1") > 0 })
			s.backend.sys.register = time.Hour
			s.checkOrders(s.install())
			if hung, other := n.agentStarts.Load(), s.nodes[2].agentStarts.Load(); hung != 2 || other != 1 {
				t.Errorf("the hung agent started %d times and another %d", hung, other)
			}
		})
	}
}

func TestFailedPreparationIsTriedAgain(t *testing.T) {
	const installerError = "failed to fetch Master Machines"
	for cause, fault := range map[string]func(s *site){
		"container images": func(s *site) { s.nodes[1].pullFailures.Store(1) },
		installerError: func(s *site) {
			if realProgram == "" {
				s.engine.db.FailInstaller(installerError)
			} else if err := os.WriteFile(filepath.Join(s.engine.realDir, "installer-fails"), nil, 0o600); err != nil {
				s.Fatal(err)
			}
		},
	} {
		t.Run(cause, func(t *testing.T) {
			s := bootedSite(t, compactPlan())
			s.reach(api.PhaseReady)
			s.engine.with(func() { fault(s) })
			s.clickInstall()
			s.until("the failure", func() bool { return s.countEvents("Preparing the install failed") > 0 })
			if s.status.Phase != api.PhasePreparing || !strings.Contains(s.status.Message, cause) {
				t.Errorf("after one failure:\n%s", s.page())
			}
			s.checkOrders(s.finish())
			if calls, uploads := s.installCalls(), len(s.engine.sent("POST /clusters/ID/manifests")); calls != 2 || uploads < 3 {
				t.Errorf("%d install calls and %d uploads", calls, uploads)
			}
		})
	}
}

func TestPreparationThatKeepsFailing(t *testing.T) {
	s := bootedSite(t, singleNodePlan())
	s.nodes[0].pullFailures.Store(1 << 20)
	s.reach(api.PhaseReady)
	s.clickInstall()
	s.reach(api.PhaseFailed)
	if !strings.Contains(s.status.Message, "container images") || s.status.Attempt != s.intent.Attempt {
		t.Errorf("the failure:\n%s", s.page())
	}
	s.nodes[0].pullFailures.Store(0)
	calls := s.installCalls()
	s.throughout("no call without a new request", func() bool { return s.installCalls() == calls })
	s.checkOrders(s.install())
}

func TestLateWorker(t *testing.T) {
	s := newSite(t, planWithWorkers(2), usualVersion())
	s.boot(s.nodes[:4]...)
	s.clickInstall()
	s.until("the engine ready without it", func() bool {
		var clusters []cluster
		return s.backend.client.get(t.Context(), "/clusters", &clusters) == nil && len(clusters) == 1 && clusters[0].Status == statusReady
	})
	s.awaitCheck(checkHosts, "all 5 hosts")
	s.throughout("no install call", func() bool { return len(s.engine.sent(postInstall)) == 0 })
	s.boot(s.nodes[4])
	s.checkOrders(s.finish())
}

func TestRestartsOfOurOwnNeverInstallTwice(t *testing.T) {
	s := bootedSite(t, compactPlan())
	// The engine takes the install call, but its answer is lost with our service.
	s.engine.intercept = func(w http.ResponseWriter, r *http.Request, engine http.Handler) {
		if routeOf(r.Method, r.URL.Path) == postInstall {
			engine.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		engine.ServeHTTP(w, r)
	}
	s.holdAll("Installing")
	s.reach(api.PhaseReady)
	s.clickInstall()
	s.until("the call", func() bool { return s.installCalls() > 0 })
	s.restartService()
	s.reach(api.PhaseInstalling)
	s.restartService()
	s.boot(s.nodes...)
	s.throughout("the phase installing", s.inPhase(api.PhaseInstalling))
	s.holdAll("")
	s.checkOrders(s.finish())
	if calls, starts := len(s.engine.sent(postInstall)), s.nodes[1].agentStarts.Load(); calls != 1 || starts != 1 {
		t.Errorf("%d install calls, and an agent started %d times", calls, starts)
	}
	if n := s.countEvents("Successfully registered cluster"); n != 1 {
		t.Errorf("an event was passed on %d times", n)
	}
}

func TestInstallThatEndsIsNotRepeated(t *testing.T) {
	for name, tc := range map[string]struct {
		fault func(s *site)
		phase api.Phase
		words string
	}{
		"failed write": {func(s *site) { s.nodes[0].failAt.Store("Installing"); s.nodes[0].holdAt.Store("") }, api.PhaseFailed, "Input/output error"},
		"engine lost":  {func(s *site) { s.nodes[0].machine.Kill("-db") }, api.PhaseFailed, "lost its state"},
		"cancelled":    {func(s *site) { s.intent.Cancelled = true }, api.PhaseCancelled, "half written"},
	} {
		t.Run(name, func(t *testing.T) {
			s := bootedSite(t, compactPlan())
			s.startWriting()
			tc.fault(s)
			s.reach(tc.phase)
			if !strings.Contains(s.status.Message, tc.words) {
				t.Errorf("the cause is missing:\n%s", s.page())
			}
			s.restartService()
			if s.step(); !s.status.DeadEnd {
				t.Errorf("no dead end:\n%s", s.page())
			}
			s.clickInstall()
			s.until("the engine", func() bool { return s.backend.launcher.launched.Load() })
			s.throughout("a refusal", s.inPhase(api.PhaseFailed))
			if calls, starts := len(s.engine.sent(postInstall)), s.nodes[1].agentStarts.Load(); calls != 1 || starts != 1 {
				t.Errorf("%d install calls, and an agent started %d times", calls, starts)
			}
		})
	}
}

func TestCancelWhilePreparing(t *testing.T) {
	s := bootedSite(t, compactPlan())
	s.reach(api.PhaseReady)
	s.nodes[1].silent.Store(true)
	s.clickInstall()
	s.until("the call", func() bool { return s.installCalls() > 0 })
	s.intent.Cancelled = true
	s.reach(api.PhaseCancelled)
	if !strings.Contains(s.status.Message, "speed test") || s.status.DeadEnd {
		t.Errorf("after the cancel:\n%s", s.page())
	}
	s.nodes[1].silent.Store(false)
	s.checkOrders(s.install())
}

func TestUnreadableRecordInstallsNothing(t *testing.T) {
	s := bootedSite(t, singleNodePlan())
	s.reach(api.PhaseReady)
	if err := os.WriteFile(s.backend.recordPath, []byte(`{"version": 2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	s.restartService()
	s.clickInstall()
	s.awaitCheck(checkRunning, "format version 2")
	s.throughout("no install call", func() bool { return s.installCalls() == 0 })
}

func TestNetworkConfigThatTheEngineRefuses(t *testing.T) {
	onlyDouble(t)
	p := compactPlan()
	p.Hosts[0].NetworkYAML = "newer-than-its-nmstate: true\n"
	s := bootedSite(t, p)
	s.checkOrders(s.install())
	if s.countEvents("nmstate refused") != 1 {
		t.Errorf("no warning\n%s", s.page())
	}
}
