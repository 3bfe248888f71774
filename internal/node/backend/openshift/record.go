package openshift

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/atomicfile"
)

const recordVersion = 1

// record is what the back end must not forget when the service restarts. All else is read back from the engine.
type record struct {
	Version   int    `json:"version"`
	ClusterID string `json:"clusterID,omitempty"`
	// Restarts counts, by host, the times that its agent was told to start again.
	Restarts map[string]int `json:"restarts,omitempty"`
	// Namings holds, by host, the naming of its disks under which the engine took its inventory.
	Namings map[string]string `json:"namings,omitempty"`
	// EventsUntil is the time of the last event that was passed on.
	EventsUntil time.Time `json:"eventsUntil,omitzero"`
	Attempt     attempt   `json:"attempt,omitzero"`
	// Started is set for good once the engine has been seen past preparation, from where it writes systems to the disks.
	Started  bool `json:"started,omitempty"`
	Handover bool `json:"handover,omitempty"`
	Percent  int  `json:"percent,omitempty"`
	// Added lists the hosts that have been installed as nodes of a running cluster.
	Added []string `json:"added,omitempty"`
}

// attempt is one request to install, which may take several install calls.
type attempt struct {
	ID string `json:"id"`
	// Called is stored before an install call, and cleared when the engine turns out not to be at work on it.
	Called bool `json:"called,omitempty"`
	// Failures counts the preparations that failed, and Cause is why the last one did or why the attempt ended.
	Failures int    `json:"failures,omitempty"`
	Cause    string `json:"cause,omitempty"`
	// Outcome is PhaseFailed or PhaseCancelled once the attempt is over.
	Outcome api.Phase `json:"outcome,omitempty"`
}

func loadRecord(path string) (record, error) {
	r := record{Version: recordVersion}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err == nil && r.Version != recordVersion {
		err = fmt.Errorf("format version %d is not %d", r.Version, recordVersion)
	}
	if err != nil {
		return r, fmt.Errorf("reading %s: %w", path, err)
	}
	return r, nil
}

// save stores the record if it has changed.
func (b *reconciler) save() error {
	data, err := json.Marshal(b.record)
	if err != nil || string(data) == b.saved {
		return err
	}
	if err := atomicfile.WriteFile(b.recordPath, data, 0o600); err != nil {
		return err
	}
	b.saved = string(data)
	return nil
}
