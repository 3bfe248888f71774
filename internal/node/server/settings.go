package server

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/redact"
)

// maxPlanBytes leaves room for all the manifests that a directory may hold.
const maxPlanBytes = 48 << 20

// withToken guards a plan, which holds the cluster's secrets and can give anyone a login. A browser's session will not
// do, since a code on the console opens one.
func withToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil || r.Header.Get("Authorization") == "" {
			writeError(w, r, http.StatusForbidden, "This takes the operator's token, over TLS. Use agentgen apply.")
			return
		}
		next(w, r)
	}
}

func (s *Server) getPlan(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	running := s.state.Running()
	s.mu.Unlock()
	running.Base = s.base
	writeJSON(w, http.StatusOK, running)
}

// putPlan refuses a field that it does not know: a newer agentgen's setting would otherwise be dropped in silence.
func (s *Server) putPlan(w http.ResponseWriter, r *http.Request) {
	var push api.Push
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPlanBytes))
	if decoder.DisallowUnknownFields(); decodeBody(w, r, decoder, &push) {
		s.propose(w, r, func(next *state.State, now time.Time) error {
			return next.Push(push, strings.Trim(r.Header.Get("If-Match"), `"`), now)
		})
	}
}

func (s *Server) patchSettings(w http.ResponseWriter, r *http.Request) {
	var patch api.SettingsPatch
	if readJSON(w, r, &patch) {
		s.propose(w, r, func(next *state.State, now time.Time) error { return next.EditSettings(patch, !fromConsole(r), now) })
	}
}

const consoleSocket = "console.sock"

// ConsoleSocket is where the service takes a SettingsPatch, and nothing else, from its own host's console. Only root can open it.
func ConsoleSocket(stateDir string) string { return filepath.Join(stateDir, serviceDir, consoleSocket) }

func (s *Server) listenToConsole() (net.Listener, error) {
	path := s.store.path(consoleSocket)
	_ = os.Remove(path) // A killed process leaves it, and Listen reports any other trouble.
	return net.Listen("unix", path)
}

func fromConsole(r *http.Request) bool {
	_, unix := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	return unix
}

// propose starts a trial, and answers with it or with the refusal.
func (s *Server) propose(w http.ResponseWriter, r *http.Request, start func(*state.State, time.Time) error) {
	var trial api.Trial
	err := s.change(func(next *state.State, now time.Time) error {
		err := start(next, now)
		trial = next.Latest
		return err
	})
	if err != nil {
		writeRefusal(w, r, err)
		return
	}
	writeJSON(w, http.StatusAccepted, trial)
}

// witness tells a trial that the operator still reaches the service.
func (s *Server) witness() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Witness()
}

// endTrial decides a trial whose time has come.
func (s *Server) endTrial() error {
	return s.change(func(next *state.State, now time.Time) error {
		if next.TrialOver(now) {
			next.EndTrial(now)
		}
		return nil
	})
}

// redactor knows the secrets of every plan that the hosts have been given.
func (s *Server) redactor() *redact.Redactor {
	s.mu.Lock()
	defer s.mu.Unlock()
	if secrets := s.state.Secrets; s.hide == nil || len(secrets) != s.hidden {
		s.hide, s.hidden = redact.New(s.plan, secrets...), len(secrets)
	}
	return s.hide
}
