package openshift

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"agentgen/internal/shared/api"
)

func TestCauseOfAFailedPreparation(t *testing.T) {
	for cause, fail := range map[string]func(s *site){
		// The host looks well again by the time that the back end takes its next Step.
		"master-1: Host failed to prepare": func(s *site) {
			s.nodes[1].pullFailures.Store(1)
			s.reach(api.PhaseReady)
			s.clickInstall()
			s.until("the call", func() bool { return s.installCalls() > 0 })
			s.withoutSteps("the engine ready again", func(c cluster) bool { return strings.Contains(c.StatusInfo, "ready to be installed") })
		},
		"The install call failed": func(s *site) {
			s.engine.intercept = func(w http.ResponseWriter, r *http.Request, engine http.Handler) {
				if routeOf(r.Method, r.URL.Path) == postInstall {
					panic(http.ErrAbortHandler)
				}
				engine.ServeHTTP(w, r)
			}
			s.reach(api.PhaseReady)
			s.clickInstall()
		},
	} {
		t.Run(cause, func(t *testing.T) {
			s := bootedSite(t, compactPlan())
			fail(s)
			s.until("the failure", func() bool { return s.countEvents("Preparing the install failed") > 0 })
			if message := s.status.Message; !strings.Contains(message, cause) || strings.Contains(message, "ready to be installed") || s.status.DeadEnd {
				t.Errorf("after the failure:\n%s", s.page())
			}
		})
	}
}

// withoutSteps waits for the engine while the back end does not look.
func (s *site) withoutSteps(what string, done func(cluster) bool) {
	s.Helper()
	for deadline := time.Now().Add(s.engine.patience); ; time.Sleep(s.engine.tick) {
		var clusters []cluster
		client := s.backend.client
		// Reading the whole cluster lets the double move on from a host's failure.
		if client.get(s.Context(), "/clusters", &clusters) == nil && client.get(s.Context(), "/clusters/"+clusters[0].ID, &clusters[0]) == nil && done(clusters[0]) {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("never saw %s", what)
		}
	}
}
