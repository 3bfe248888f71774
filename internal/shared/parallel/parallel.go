// Package parallel runs work side by side.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Map calls try for every item, for at most limit at a time, and returns the results in the items' order.
func Map[T, R any](limit int, items []T, try func(T) R) []R {
	results := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			results[i] = try(item)
			return nil
		})
	}
	_ = group.Wait() // No function above fails.
	return results
}

// Until returns what wait returns, unless ctx ends first. It is for a wait that cannot be cancelled, such as on a
// terminal, and leaves that behind: so the process should be about to end.
func Until[T any](ctx context.Context, wait func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = wait()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
