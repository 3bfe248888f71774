package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
)

const (
	// storeVersion is the format of the files below. Fields may be added within a version, never changed.
	storeVersion = 1
	serviceDir   = "service"
	stateFile    = "state.json"
	sessionsFile = "sessions.json"
)

// store is the service's directory.
type store struct {
	dir  string
	auth plan.Auth
}

// envelope wraps each stored file.
type envelope struct {
	Version   int    `json:"version"`
	ClusterID string `json:"cluster_id"`
	Data      any    `json:"data"`
}

func openStore(stateDir string, auth plan.Auth) (store, error) {
	s := store{filepath.Join(stateDir, serviceDir), auth}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return s, fmt.Errorf("making the service's directory: %w", err)
	}
	return s, nil
}

// HasRun reports whether a service has kept its state in stateDir.
func HasRun(stateDir string) bool {
	_, err := os.Stat(filepath.Join(stateDir, serviceDir, stateFile))
	return err == nil
}

func (s store) path(name string) string { return filepath.Join(s.dir, name) }

func (s store) write(name string, data any) error {
	text, err := json.Marshal(envelope{storeVersion, s.auth.ClusterID, data})
	if err != nil {
		return err
	}
	return atomicfile.WriteFile(s.path(name), text, 0o600)
}

// read fills data, a pointer. After an error it may be partly filled.
func (s store) read(name string, data any) error {
	text, err := os.ReadFile(s.path(name))
	if err != nil {
		return err
	}
	file := envelope{Data: data}
	err = json.Unmarshal(text, &file)
	switch {
	case file.Version > storeVersion:
		return fmt.Errorf("it has format version %d, and this agentgen reads up to %d", file.Version, storeVersion)
	case err == nil && file.ClusterID != s.auth.ClusterID:
		return errors.New("it belongs to another cluster")
	}
	return err
}

// loadState always gives a state, because a service that will not start cannot say why.
func (s store) loadState(p *plan.Plan, now time.Time) *state.State {
	var saved state.Saved
	var restored *state.State
	err := s.read(stateFile, &saved)
	if errors.Is(err, fs.ErrNotExist) {
		return state.New(p, now)
	}
	if err == nil {
		restored, err = state.Restore(p, saved, now)
	}
	if err == nil {
		return restored
	}
	path := s.path(stateFile)
	err = errors.Join(err, os.Rename(path, path+".unusable"))
	return state.AfterLoss(p, fmt.Errorf("%s cannot be used: %w", path, err), now)
}

func (s store) saveState(st *state.State) error {
	if !st.Unsaved() {
		return nil
	}
	if err := s.write(stateFile, st.Saved); err != nil {
		return err
	}
	st.MarkSaved()
	return nil
}
