// Package parallel does one thing to many hosts, names or images at once.
package parallel

import "golang.org/x/sync/errgroup"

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
