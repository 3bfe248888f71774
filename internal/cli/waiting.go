package cli

import "context"

// interruptible returns what read returns, unless ctx ends first. It is for a terminal or a pipe, whose reads cannot
// be cancelled; the process is about to end, so the read is left behind.
func interruptible[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
