package keeper

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
)

// configureTimeout keeps a program that hangs from holding up the way back.
const configureTimeout = 30 * time.Second

// Send delivers one report.
type Send = func(context.Context, api.Report) (api.Orders, error)

// Term is the time for which a host runs one set of settings.
type Term struct {
	Plan *plan.Plan

	keeper   *Keeper
	settings settings
	// trouble is why the host is not configured as Plan says, or nothing.
	trouble atomic.Value
	written bool
}

// Run configures the host and calls work, until ctx ends. Whenever the settings change it ends work's context and
// does both again, so that nothing else has to cope with a plan that changes.
func (k *Keeper) Run(ctx context.Context, work func(context.Context, *Term) error) error {
	for ctx.Err() == nil {
		t := &Term{keeper: k, settings: k.look().Running}
		t.Plan = t.settings.plan(k.Image)
		t.configure(ctx)
		term, end := context.WithCancel(ctx)
		ended := make(chan error)
		go func() {
			err := work(term, t)
			end()
			ended <- err
		}()
		for k.pause(term) && k.look().Running.id() == t.settings.id() {
			t.configure(ctx)
		}
		end()
		if err := <-ended; err != nil {
			return err
		}
	}
	return nil
}

func (k *Keeper) pause(ctx context.Context) bool {
	select {
	case <-time.After(k.Tick):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// look returns the record, once a trial that is overdue has been ended.
func (k *Keeper) look() record {
	r := k.read()
	if r.Trial == nil {
		return r
	}
	// If that cannot be stored, the host still goes back.
	r, err := k.update(k.expire)
	if err != nil {
		slog.Warn("Cannot store this host's settings", "error", err)
	}
	return r
}

// configure also takes in the NICs that appear later.
func (t *Term) configure(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, configureTimeout)
	defer cancel()
	m := t.keeper.Machine
	err := m.UpdateNetwork(ctx, t.Plan)
	if !t.written {
		unwritten := m.WriteSettings(ctx, t.Plan)
		t.written, err = unwritten == nil, errors.Join(err, unwritten)
	}
	trouble := ""
	if err != nil {
		trouble = prose.Line(redact.New(t.Plan).String(err.Error()))
	}
	if t.trouble.Swap(trouble) != trouble && err != nil {
		slog.Warn("Configuring this host failed, and is tried again", "error", trouble)
	}
}

// Through returns a Send that says in each report which settings the host runs, and obeys what the answer says of them.
func (t *Term) Through(send Send) Send {
	k := t.keeper
	return func(ctx context.Context, report api.Report) (api.Orders, error) {
		r := k.read()
		report.Settings = api.HostSettings{
			Revision: t.settings.Layers.Revision, Local: t.settings.Local, Undos: r.Undos, Refused: r.Refused,
			Trying: r.Trial != nil || r.Running.id() != t.settings.id(), Trouble: t.trouble.Load().(string),
		}
		orders, err := send(ctx, report)
		if errors.Is(ctx.Err(), context.Canceled) {
			return orders, err
		}
		_, unstored := k.update(func(r *record) error {
			if r.Running.id() != t.settings.id() {
				return nil // The term is over, and what worked in it says nothing of the next.
			}
			if r.Answered, r.InTouch = err == nil, err == nil && !orders.LinkLocal; err == nil {
				r.Installing, r.Present = orders.Installing, orders.Present
				k.obey(r, orders)
			}
			return nil
		})
		return orders, errors.Join(err, unstored)
	}
}
