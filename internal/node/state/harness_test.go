package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

// world is a State with a clock and a back end.
type world struct {
	*State
	t        *testing.T
	now      time.Time
	backend  fleet.Backend
	attempts int
}

// newWorld returns a world to which the given hosts have reported.
func newWorld(t *testing.T, p *plan.Plan, hosts ...int) *world {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	w := &world{State: New(p, now), t: t, now: now}
	for _, i := range hosts {
		w.report(i)
	}
	return w
}

// unlisted returns a plan that names no host.
func unlisted(masters, workers int) *plan.Plan {
	p := fleet.Plan(masters, workers)
	p.Hosts = nil
	return p
}

// report sends host i's report after changes, steps the back end, and returns the orders from before that step.
func (w *world) report(i int, changes ...func(*api.Report)) api.Orders {
	w.t.Helper()
	r := fleet.Report(i, w.now)
	for _, change := range changes {
		change(&r)
	}
	orders, err := w.Report(r, w.now)
	w.must(err)
	w.step()
	return orders
}

func (w *world) step() {
	in := w.Intent()
	w.Apply(in, w.backend.Step(w.t.Context(), in), w.now)
}

// answer changes what the back end says from now on.
func (w *world) answer(change func(*backend.Status)) {
	w.backend.Adjust(change)
	w.step()
}

func (w *world) wait(d time.Duration) {
	w.now = w.now.Add(d)
	w.Tick(w.now)
	w.step()
}

func (w *world) patch(i int, patch api.HostPatch) error {
	return w.PatchHost(fleet.ID(i), patch, w.now)
}

func (w *world) install() error {
	w.attempts++
	return w.Install(fmt.Sprint("attempt-", w.attempts), w.View().Revision, w.now)
}

// restart replaces the State with one that has been through its stored form.
func (w *world) restart() {
	w.t.Helper()
	text, err := json.Marshal(w.Saved)
	w.must(err)
	var saved Saved
	w.must(json.Unmarshal(text, &saved))
	w.State, err = Restore(w.image, saved, w.now)
	w.must(err)
}

func (w *world) host(i int) *HostDetail { return w.View().Host(fleet.ID(i)) }

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) wantRefusal(err, kind error, text string) {
	w.t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		w.t.Errorf("got %v, want %q with %q", err, kind, text)
	}
}

func (w *world) wantPhase(phase api.Phase) {
	w.t.Helper()
	if v := w.View(); v.Phase != phase {
		w.t.Fatalf("the phase is %s, want %s; blockers: %+v", v.Phase, phase, v.Blockers)
	}
}

// wantBlocker checks that the install is refused, and the words of the first blocker.
func (w *world) wantBlocker(texts ...string) {
	w.t.Helper()
	v := w.View()
	if v.CanInstall || len(v.Blockers) == 0 {
		w.t.Fatalf("nothing blocks, want %q", texts)
	}
	for _, text := range texts {
		if got := describe(v.Blockers[0]); !strings.Contains(got, text) {
			w.t.Errorf("the first blocker is %q, want %q in it", got, text)
		}
	}
	w.wantRefusal(w.install(), ErrConflict, v.Blockers[0].Message)
}

// wantRoles checks the role of each row, with "-" for none.
func (w *world) wantRoles(want string) {
	w.t.Helper()
	var roles []string
	for _, h := range w.View().Hosts {
		roles = append(roles, (string(h.Role) + "-")[:1])
	}
	if got := strings.Join(roles, ""); got != want {
		w.t.Errorf("the roles are %s, want %s", got, want)
	}
}

func deadDNS(r *api.Report) { r.Checks[2] = fleet.DeadDNS }

func authoritative(s *backend.Status) { s.Authoritative = true }
