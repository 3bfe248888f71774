package fleet

import (
	"context"
	"sync"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
)

// Stages are those that Status gives each host.
var Stages = []string{"Starting installation", "Installing", "Writing image to disk", "Rebooting", "Done"}

// Status is what a simple back end says of an intent: ready at once, and then installing until it is cancelled.
func Status(in backend.Intent) backend.Status {
	status := backend.Status{Phase: api.PhaseReady, Attempt: in.Attempt, Hosts: map[string]backend.HostStatus{}}
	switch {
	case in.Attempt == "":
	case in.Cancelled:
		status.Phase = api.PhaseCancelled
	default:
		status.Phase, status.Percent = api.PhaseInstalling, 40
		for _, h := range in.Hosts {
			hs := backend.HostStatus{Status: "installing-in-progress", Stage: Stages[2], Stages: Stages, Percent: h.Work.Percent, Detail: h.Work.Detail}
			if h.Disk != nil {
				hs.Task.Install = &api.InstallOrder{Attempt: in.Attempt, BootID: h.BootID, DiskID: h.Disk.ID, Hostname: h.Hostname, Role: h.Role}
			}
			status.Hosts[h.ID] = hs
		}
	}
	return status
}

// Backend answers with Status, as changed by the last Adjust.
type Backend struct {
	// Files is what Logs returns.
	Files map[string][]byte

	mu     sync.Mutex
	adjust func(*backend.Status)
	intent backend.Intent
}

// Adjust has every later answer pass through change, unless that is nil.
func (b *Backend) Adjust(change func(*backend.Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.adjust = change
}

// Intent returns that of the last Step.
func (b *Backend) Intent() backend.Intent {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.intent
}

// Step implements backend.Backend.
func (b *Backend) Step(_ context.Context, in backend.Intent) backend.Status {
	b.mu.Lock()
	b.intent = in
	adjust := b.adjust
	b.mu.Unlock()
	status := Status(in)
	if adjust != nil {
		adjust(&status)
	}
	return status
}

// Logs implements backend.Backend.
func (b *Backend) Logs(context.Context) map[string][]byte { return b.Files }
