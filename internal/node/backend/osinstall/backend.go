// Package osinstall is the back end of the os mode: each host writes CoreOS to its disk with coreos-installer.
//
// No host reboots until every disk is written, so after a failure all of them are still there for another try.
package osinstall

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
)

// The stages of a host, in assisted-service's words. A write is finished when it is at 100 percent.
const (
	stageStarting  = "Starting installation"
	stageWriting   = "Writing image to disk"
	stageRebooting = "Rebooting"
	stageFailed    = "Failed"
)

// Backend orders the writes and then the reboots.
type Backend struct {
	// Farewell is how long the end of the install stays on the page before the rendezvous host reboots.
	Farewell time.Duration
	// Patience is how long the rendezvous host waits for a silent host, whose disk is written, to confirm its reboot.
	Patience time.Duration

	path string
	// ledger is nil until it has been read.
	ledger *ledger
	// writtenAt and doneAt are when this process first saw every disk written, and every other host gone.
	writtenAt, doneAt time.Time
}

// ledger is the stored course of one attempt.
type ledger struct {
	Version int              `json:"version"`
	Attempt string           `json:"attempt"`
	Hosts   map[string]entry `json:"hosts"`
}

// entry is one host's course. Its marks are never taken back.
type entry struct {
	// BootID is the boot that was ordered to write. A later one remembers nothing, and would write again.
	BootID    string `json:"bootID"`
	Written   bool   `json:"written,omitempty"`
	Rebooting bool   `json:"rebooting,omitempty"`
	Failure   string `json:"failure,omitempty"`
}

// New returns the back end, which keeps its state in stateDir.
func New(stateDir string) *Backend {
	return &Backend{Farewell: 10 * time.Second, Patience: 5 * time.Minute, path: filepath.Join(stateDir, "os-backend.json")}
}

// Logs implements backend.Backend. There are none: coreos-installer's words are in each host's journal.
func (*Backend) Logs(context.Context) map[string][]byte { return nil }

// Step implements backend.Backend.
func (b *Backend) Step(_ context.Context, in backend.Intent) backend.Status {
	if in.Attempt == "" {
		return backend.Status{Phase: api.PhaseReady, Hosts: forgottenWork(in)}
	}
	events, err := b.record(in)
	if err != nil {
		// An order that is not on record could be given twice.
		return backend.Status{Phase: api.PhaseInstalling, Attempt: in.Attempt, Message: "The install is held up: " + err.Error()}
	}
	status := b.status(in)
	status.Events = events
	return status
}

// record brings the ledger up to date with what the hosts have reported.
func (b *Backend) record(in backend.Intent) ([]api.LogEvent, error) {
	if b.ledger == nil {
		var stored ledger
		if _, err := load(b.path, &stored); err != nil {
			return nil, err
		}
		b.ledger = &stored
	}
	next := ledger{Version: formatVersion, Attempt: in.Attempt, Hosts: map[string]entry{}}
	retry := b.ledger.Attempt != in.Attempt
	var events []api.LogEvent
	for _, h := range in.Hosts {
		before, known := b.ledger.Hosts[h.ID]
		if gone := before.Rebooting && before.BootID == h.BootID; !known || retry && !gone {
			before = entry{BootID: h.BootID}
		}
		next.Hosts[h.ID] = before.after(h, in.Attempt)
		events = append(events, news(h, before, next.Hosts[h.ID])...)
	}
	if !retry && maps.Equal(next.Hosts, b.ledger.Hosts) {
		return nil, nil
	}
	if err := store(b.path, next); err != nil {
		return nil, err
	}
	if b.ledger = &next; retry {
		b.writtenAt, b.doneAt = time.Time{}, time.Time{}
	}
	return events, nil
}

func (e entry) after(h backend.Host, attempt string) entry {
	switch work := h.Work; {
	case e.Failure != "":
	case h.BootID != e.BootID:
		if !e.Written {
			e.Failure = "The host restarted before its disk was written."
		}
	case work.Attempt == attempt && work.Failed:
		e.Failure = work.Detail
	case work.Attempt == attempt:
		e.Rebooting = e.Rebooting || work.Stage == stageRebooting
		e.Written = e.Written || e.Rebooting || work.Percent == 100
	case h.Disk == nil && !e.Written:
		e.Failure = "The chosen disk has gone."
	}
	return e
}

func news(h backend.Host, before, now entry) (events []api.LogEvent) {
	say := func(happened bool, severity, what string) {
		if happened {
			events = append(events, api.LogEvent{Time: time.Now(), Severity: severity, HostID: h.ID, Message: h.Hostname + what})
		}
	}
	say(now.Failure != before.Failure, "error", ": "+now.Failure)
	say(now.Written != before.Written, "info", " has written its disk.")
	say(now.Rebooting != before.Rebooting, "info", " is rebooting.")
	return events
}

// tally counts the hosts by how far they have come.
type tally struct {
	written int
	failure string
	// awaited are the hosts, other than the rendezvous host, that have yet to confirm their reboot.
	awaited, awaitedAndSilent int
}

func (b *Backend) tally(in backend.Intent) (t tally) {
	for _, h := range in.Hosts {
		e := b.ledger.Hosts[h.ID]
		if e.Failure != "" && t.failure == "" {
			t.failure = h.Hostname + ": " + e.Failure
		}
		if e.Written {
			t.written++
		}
		if !h.Rendezvous && !e.Rebooting && h.BootID == e.BootID {
			t.awaited++
			if !h.Connected {
				t.awaitedAndSilent++
			}
		}
	}
	return t
}

// since returns how long ago it was first called with this mark.
func since(mark *time.Time) time.Duration {
	if mark.IsZero() {
		*mark = time.Now()
	}
	return time.Since(*mark)
}

func (b *Backend) status(in backend.Intent) backend.Status {
	status := backend.Status{Phase: api.PhaseInstalling, Attempt: in.Attempt, Hosts: map[string]backend.HostStatus{}}
	var rebootOthers, rebootRendezvous bool
	switch t := b.tally(in); {
	case in.Cancelled:
		status.Phase, status.Message = api.PhaseCancelled, "The install was cancelled. A write that has begun runs to its end, and no further host reboots."
	case t.failure != "":
		status.Phase, status.Message = api.PhaseFailed, t.failure
	case in.Ended:
		// The host that failed has been left out since.
		status.Phase = api.PhaseFailed
	case t.written < len(in.Hosts):
		status.Message = fmt.Sprintf("Writing the disks: %d of %d finished.", t.written, len(in.Hosts))
	case t.awaited > 0 && (since(&b.writtenAt) < b.Patience || t.awaitedAndSilent < t.awaited):
		rebootOthers, status.Message = true, "Every disk is written. The hosts are rebooting, and the rendezvous host goes last."
	default:
		rebootOthers, rebootRendezvous = true, since(&b.doneAt) >= b.Farewell
		status.Phase, status.Message = api.PhaseDone, "Every disk is written and the hosts are rebooting. This page ends when the rendezvous host does."
		if t.awaited > 0 {
			status.Message += " Hosts that have stopped reporting may have to be rebooted by hand."
		}
	}
	total := 0
	for _, h := range in.Hosts {
		e := b.ledger.Hosts[h.ID]
		hs := hostStatus(h, e, in.Attempt, status.Phase)
		if in.MayWrite() && status.Phase != api.PhaseFailed && e.Failure == "" && !e.Rebooting && h.BootID == e.BootID && h.Disk != nil {
			hs.Task.Install = &api.InstallOrder{
				Attempt: in.Attempt, BootID: e.BootID, DiskID: h.Disk.ID, Hostname: h.Hostname, Role: h.Role,
				Reboot: rebootRendezvous || rebootOthers && !h.Rendezvous,
			}
		}
		if h.Rendezvous && status.Phase == api.PhaseDone {
			hs.Status, hs.Stage, hs.Percent, hs.Detail = "installed", stageRebooting, 100, "It reboots last, in a few seconds."
		}
		status.Hosts[h.ID], total = hs, total+hs.Percent
	}
	if status.Percent = total / max(1, len(in.Hosts)); status.Phase == api.PhaseDone {
		status.Percent = 100
	}
	return status
}
