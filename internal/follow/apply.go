package follow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"agentgen/internal/media/diff"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/registry"
)

const (
	// verdictPatience covers a trial, and the time that the rendezvous host takes to come back from one.
	verdictPatience = 2 * time.Minute
	// lookTimeout is short, since a connection to an address that has just gone gets no answer.
	lookTimeout = 4 * time.Second
)

// Update is what pushing a directory's plan would do to the running hosts.
type Update struct {
	api.Push
	// Changes are from what the hosts run to what they would run.
	Changes []diff.Change
	// Kept are the edits made on site that the files neither repeat nor replace.
	Kept layers.Edits

	running api.Running
	// reasons are those for a push that Changes do not give.
	reasons []string
}

// NewUpdate compares the plan of a directory with what is running. It refuses what only a boot can change.
func NewUpdate(running api.Running, files *plan.Plan, discardEdits bool) (*Update, error) {
	next := *files
	// A build may have pinned the release's digest, or have been told the release by a flag.
	was := running.Files.Release
	if next.Release.Image == "" || registry.IsPinOf(was, next.Release) {
		next.Release = was
	}
	if err := layers.CheckPush(running.Files, &next); err != nil {
		return nil, exit.InvalidInput.Errorf("nothing was changed: %w", err)
	}
	u, after := &Update{Push: api.Push{Plan: &next, DiscardEdits: discardEdits}, running: running}, &next
	if !discardEdits {
		after, u.Kept = running.Edits.Over(&next)
	}
	before, _ := running.Edits.Over(running.Files)
	u.Changes = diff.Compare(diff.Side{Plan: before}, diff.Side{Plan: after})
	old, _ := json.Marshal(running.Files) // A plan holds only what JSON can.
	switch current, _ := json.Marshal(&next); {
	case len(u.Changes) > 0:
	case len(u.Kept) < len(running.Edits) && !discardEdits:
		u.reasons = append(u.reasons, "The hosts' settings stay as they are, and the service learns that the files now say the same.")
	case len(u.Kept) < len(running.Edits) || !bytes.Equal(old, current):
		u.reasons = append(u.reasons, "Only details differ, such as the order of the hosts or the wording of a networkConfig.")
	}
	if len(running.Behind) > 0 {
		u.reasons = append(u.reasons, "These hosts went back to older settings, and try again: "+prose.List(running.Behind)+".")
	}
	return u, nil
}

// NewRelease reports whether the update changes the release.
func (u *Update) NewRelease() bool { return u.Plan.Release != u.running.Files.Release }

// Needed reports whether there is anything to push.
func (u *Update) Needed() bool { return len(u.Changes)+len(u.reasons) > 0 }

// WriteText lists the changes, and the edits that stay.
func (u *Update) WriteText(w io.Writer) error {
	err := diff.WriteText(w, u.Changes)
	for _, reason := range u.reasons {
		fmt.Fprintln(w, prose.Line(reason))
	}
	if len(u.Kept) > 0 {
		fmt.Fprintln(w, "These edits were made on site, and stay unless you give --discard-edits:")
	}
	for _, c := range u.Kept {
		subject := "all hosts"
		if h := u.Plan.HostWith([]string{c.Host}); h != nil && h.Hostname != "" {
			subject = h.Hostname
		} else if c.Host != "" {
			subject = c.Host
		}
		fmt.Fprintln(w, " ", prose.Line(fmt.Sprintf("%s: %s is %q, and %q in the files", subject, c.Field.Label(), c.Field.Shown(c.To), c.Field.Shown(c.From))))
	}
	return err
}

// Send pushes the update and waits for the verdict. say gets what is happening meanwhile.
func (u *Update) Send(ctx context.Context, client *api.Client, say func(string)) (api.Trial, error) {
	trial, err := client.Push(ctx, u.running, u.Push)
	if err != nil {
		return trial, err
	}
	say(trial.Message)
	before, _ := u.running.Edits.Over(u.running.Files)
	return awaitVerdict(ctx, client, before.RendezvousIP, trial)
}

// awaitVerdict follows a trial to its end. If the service moves from the address was, it is looked for at both: that
// someone reaches the new one is part of the proof.
func awaitVerdict(ctx context.Context, client *api.Client, was netip.Addr, trial api.Trial) (api.Trial, error) {
	clients := []*api.Client{client}
	if moved := client.Moved(was, trial.RendezvousIP); moved != nil {
		defer moved.Close()
		clients = append(clients, moved)
	}
	for i, deadline := 0, time.Now().Add(verdictPatience); time.Now().Before(deadline); i++ {
		select {
		case <-ctx.Done():
			return trial, ctx.Err()
		case <-time.After(500 * time.Millisecond):
		}
		look, cancel := context.WithTimeout(ctx, lookTimeout)
		o, err := clients[i%len(clients)].Overview(look)
		cancel()
		switch {
		case err != nil:
		case o.Settings.Latest.ID != trial.ID:
			return trial, errors.New("the service has since been asked for another change: see 'agentgen status'")
		case o.Settings.Latest.State == api.TrialUndone:
			return o.Settings.Latest, errors.New(prose.Line(o.Settings.Latest.Message))
		case o.Settings.Latest.State == api.TrialKept:
			return o.Settings.Latest, nil
		}
	}
	return trial, fmt.Errorf("%w: a change that it has not kept is undone by each host", ErrUnreachable)
}
