// Package keeper keeps a host on the settings that it should run, and takes it back to the old ones when new ones cut it off.
package keeper

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
)

const (
	recordPath = plan.StateDir + "/layers.v1.json"
	// Patience is how long a host runs new settings without hearing that they may stay. The service decides sooner.
	Patience = 70 * time.Second
)

// Keeper holds a host's settings in a file, which the agent and the consoles share, and which outlasts them.
type Keeper struct {
	Image   *plan.Plan
	Machine *host.Machine
	// Tick is the pause between looks at the record and the NICs.
	Tick, Patience time.Duration
	// Uptime is a clock that all processes share and that is never set.
	Uptime func() time.Duration
}

// New returns the Keeper of a host that has booted image.
func New(image *plan.Plan, m *host.Machine) *Keeper {
	return &Keeper{Image: image, Machine: m, Tick: time.Second, Patience: Patience, Uptime: m.Uptime}
}

// settings are all that lies over the image's plan on one host.
type settings struct {
	Layers layers.Layers `json:"layers,omitzero"`
	Local  layers.Local  `json:"local,omitzero"`
}

// id changes whenever the settings do.
func (s settings) id() [2]string { return [2]string{s.Layers.Revision, s.Local.Stamp} }

func (s settings) plan(image *plan.Plan) *plan.Plan {
	p, _ := s.Local.Edits.Over(s.Layers.Over(image))
	return p
}

type record struct {
	Running settings `json:"running"`
	Trial   *trial   `json:"trial,omitempty"`
	// Undos and Refused are as in api.HostSettings.
	Undos   int     `json:"undos,omitempty"`
	Refused *string `json:"refused,omitempty"`
	// Answered is set while the service answers, InTouch while it does so at the rendezvous address, and Installing as
	// its last answer said.
	Answered   bool `json:"answered,omitempty"`
	InTouch    bool `json:"in_touch,omitempty"`
	Installing bool `json:"installing,omitempty"`
	// Present is as in the last api.Orders.
	Present []string `json:"present,omitempty"`
	// Led is set for good once a service has changed the settings.
	Led bool `json:"led,omitempty"`
}

// trial is the way back from settings that have yet to prove themselves.
type trial struct {
	Before settings      `json:"before"`
	Until  time.Duration `json:"until"`
	// Judged is set when the service watches the change, and so has the last word.
	Judged bool `json:"judged,omitempty"`
	// Answers counts those that have come from the rendezvous address since.
	Answers int `json:"answers,omitempty"`
}

// enoughAnswers prove a change that nobody judges. The first may still travel over a DHCP lease that is being replaced.
const enoughAnswers = 3

func (k *Keeper) read() (r record) {
	data, err := os.ReadFile(k.Machine.Path(recordPath))
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		slog.Warn("Cannot read this host's settings, and going by the image's", "error", err)
		return record{}
	}
	return r
}

// update changes the record, unless change fails, and returns it.
func (k *Keeper) update(change func(*record) error) (record, error) {
	path := k.Machine.Path(recordPath)
	lock := flock.New(path + ".lock")
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), lock.Lock()); err != nil {
		return k.read(), err
	}
	defer lock.Close()
	r := k.read()
	before, _ := json.Marshal(r) // It came from JSON.
	if err := change(&r); err != nil {
		return r, err
	}
	after, err := json.Marshal(r)
	if err != nil || bytes.Equal(before, after) {
		return r, err
	}
	return r, atomicfile.WriteFile(path, after, 0o600)
}

// try runs next. A host that is in touch has something to lose, and keeps a way back. So does any that the service watches.
func (k *Keeper) try(r *record, next settings, judged bool) {
	if before := r.Running; r.Trial != nil || r.InTouch || judged {
		if r.Trial != nil {
			before = r.Trial.Before
		}
		r.Trial = &trial{Before: before, Until: k.Uptime() + k.Patience, Judged: judged}
	}
	r.Running = next
}

// obey acts on the answer to a report that was made under the running settings.
func (k *Keeper) obey(r *record, orders api.Orders) {
	switch order, t := orders.Settings, r.Trial; {
	case order.Revision == r.Running.Layers.Revision:
		if t == nil || order.Trial {
			return
		}
		if !orders.LinkLocal {
			t.Answers++
		}
		if t.Judged || t.Answers >= enoughAnswers {
			r.Trial = nil
		}
	case t != nil && order.Revision == t.Before.Layers.Revision:
		slog.Warn("The service has undone the change of settings")
		r.Running, r.Trial = t.Before, nil
	case order.Layers != nil:
		next := settings{*order.Layers, r.Running.Local.Under(*order.Layers)}
		_, next.Local.Edits = next.Local.Edits.Over(next.Layers.Over(k.Image))
		k.try(r, next, order.Trial)
		r.Led, r.Refused = true, nil
	}
}

// expire goes back from settings whose time is up.
func (k *Keeper) expire(r *record) error {
	t := r.Trial
	if t == nil || k.Uptime() < t.Until {
		return nil
	}
	slog.Warn("No word has come from the rendezvous host under the new settings, so this host goes back to the old ones")
	if left := r.Running.Layers.Revision; left != t.Before.Layers.Revision {
		r.Refused = &left
	}
	r.Running, r.Trial, r.Undos = t.Before, nil, r.Undos+1
	return nil
}

// Plan returns the plan that the host runs.
func (k *Keeper) Plan() *plan.Plan { return k.read().Running.plan(k.Image) }

// Shared returns it without the console's edits.
func (k *Keeper) Shared() *plan.Plan { return k.read().Running.Layers.Over(k.Image) }

// Vacant returns the listed hosts that this one could be: those that have a MAC and, as far as it has heard, are not there.
func (k *Keeper) Vacant() []plan.Host {
	r := k.read()
	return slices.DeleteFunc(slices.Clone(r.Running.Layers.Over(k.Image).Hosts), func(h plan.Host) bool {
		return len(h.Interfaces) == 0 || slices.Contains(r.Present, h.Interfaces[0].MAC)
	})
}

// Led reports whether a service has ever changed the host's settings.
func (k *Keeper) Led() bool { return k.read().Led }

// Edit changes the console's layer. edit gets that layer and the plan under it. The agent takes the change up within a Tick.
func (k *Keeper) Edit(edit func(e layers.Edits, base *plan.Plan) (layers.Edits, error)) error {
	_, err := k.update(func(r *record) error {
		switch {
		case r.Installing:
			return errors.New("the install has started, so nothing can be changed")
		case r.Trial != nil && r.Trial.Judged:
			return errors.New("another change of settings is being tried, which takes a minute at most")
		}
		base := r.Running.Layers.Over(k.Image)
		edits, err := edit(r.Running.Local.Edits, base)
		if err != nil {
			return err
		}
		p, _ := edits.Over(base)
		links, _ := k.Machine.Kernel.Links() // Without them the check below passes, and the host's own finds the clash.
		if own := host.Listed(p, links); own != nil && r.Answered && layers.Holds(own.Addresses, p.RendezvousIP) {
			return errors.New("that would give this host the address of the rendezvous host, which is up")
		}
		if p.RendezvousIP != base.RendezvousIP {
			return &layers.Fault{Field: layers.Address, Reason: "only the service can tell the other hosts of a new rendezvous address. Mend the rest first, so that it starts."}
		}
		k.try(r, settings{r.Running.Layers, layers.Local{Stamp: rand.Text(), Edits: edits}}, false)
		return nil
	})
	return err
}
