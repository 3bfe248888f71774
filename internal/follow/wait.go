package follow

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/prose"
)

// The ways in which a wait ends badly.
var (
	// ErrFailed means that the install was seen to fail, or to be stuck when the time ran out.
	ErrFailed = errors.New("the install did not complete")
	// ErrUnreachable means that the time ran out with nothing answering, so the install may yet be well.
	ErrUnreachable = errors.New("cannot reach the hosts, so the outcome is unknown")
)

// Bootstrapped is the goal of a control plane that stands by itself.
func Bootstrapped(s Status) bool { return s.Stage == Finishing || s.Stage == Complete }

// Installed is the goal of a finished install.
func Installed(s Status) bool { return s.Stage == Complete }

// Wait looks until goal holds, the install fails or ctx ends. It shows each look to seen, and returns the last.
func (f *Follower) Wait(ctx context.Context, goal func(Status) bool, seen func(Status)) (Status, error) {
	last := Status{Stage: Unreachable, Summary: "Nothing answered in the time allowed."}
	for {
		s := f.Look(ctx)
		// A look that the deadline cut short says nothing about the hosts.
		if ctx.Err() != nil && !goal(s) {
			return last, gaveUp(ctx, last)
		}
		if last = s; f.record != nil {
			f.record(ctx, s)
		}
		seen(s)
		switch {
		case goal(s):
			return s, nil
		case s.fatal != nil:
			return s, s.fatal
		case s.Stage == Failed:
			return s, failure(ErrFailed, s)
		case s.refused != nil && s.Cluster == nil:
			return s, fmt.Errorf("the service refuses the token in auth/: %w", s.refused)
		}
		select {
		case <-ctx.Done():
			return s, gaveUp(ctx, s)
		case <-time.After(f.Interval):
		}
	}
}

func gaveUp(ctx context.Context, s Status) error {
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ctx.Err()
	case s.Stage == Unreachable:
		return explain(ErrUnreachable, s)
	}
	return failure(fmt.Errorf("%w in the time allowed", ErrFailed), s)
}

// failure gives err the exit class of the half of the install that failed.
func failure(err error, s Status) error {
	if Bootstrapped(s) || s.Joining != nil || s.Service != nil && !s.Service.Mode.CreatesCluster() {
		return exit.InstallFailed.Wrap(explain(err, s))
	}
	return exit.BootstrapFailed.Wrap(explain(err, s))
}

// explain adds to err all that is in the way.
func explain(err error, s Status) error {
	return fmt.Errorf("%w\n  %s", err, strings.Join(append([]string{prose.Printable(s.Summary)}, s.Obstacles()...), "\n  "))
}
