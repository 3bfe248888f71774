package redfish

import (
	"context"
	"errors"
	"net/http"
	"time"
)

// How often a request is sent before its failure counts. A BMC that says it is busy is asked until the timeout.
const (
	readAttempts  = 10
	writeAttempts = 4
	// settleAttempts covers the minute that an iDRAC10 may need after a power-off, or to create a job.
	settleAttempts = 30
)

// errNoAnswer marks a connection that broke or fell silent.
var errNoAnswer = errors.New("the BMC gave no answer")

// overloaded reports a BMC that can serve nothing for the moment.
func overloaded(err error) bool {
	return hasStatus(err, http.StatusServiceUnavailable, http.StatusTooManyRequests) || mentions(err, idracNotReady)
}

// busy reports a write that the BMC has not carried out, and will take later.
func busy(err error) bool { return overloaded(err) || mentions(err, tryAgain...) }

// uncertain reports a failure that may pass, and after which a write may or may not have taken effect.
func uncertain(err error) bool {
	status := statusOf(err)
	return errors.Is(err, errNoAnswer) || status >= http.StatusInternalServerError && status != http.StatusNotImplemented && !busy(err)
}

// pause waits one interval.
func (s *session) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(s.interval):
		return nil
	}
}

// until polls a condition.
func (s *session) until(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := s.pause(ctx); err != nil {
			return err
		}
	}
}

// persist repeats a request that is safe to repeat, through failures that may pass.
func (s *session) persist(ctx context.Context, request func() error) error {
	var last error
	for failures := 0; ; {
		err := request()
		if !overloaded(err) {
			if failures++; !uncertain(err) || failures == readAttempts {
				return err
			}
		}
		if last = telling(ctx, err, last); s.pause(ctx) != nil {
			return last
		}
	}
}

// telling chooses the BMC's last refusal over a request that the timeout cut short.
func telling(ctx context.Context, err, last error) error {
	if last != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) && errors.Is(err, errNoAnswer) {
		return last
	}
	return err
}

// change is a write, and the way to tell that it has taken effect.
type change struct {
	send func() error
	// done reads the state. It is nil if the BMC does not show it.
	done func() (bool, error)
	// attempts bounds the sends after a conflict or an uncertain failure. It is zero where the state could hide a write
	// that has taken effect: that one is sent again only if the BMC says it was busy.
	attempts int
}

// ensure makes a change. After any failure it reads the state first: the answer may have been lost, or the BMC may
// have refused because there was nothing to do.
func (s *session) ensure(ctx context.Context, c change) error {
	var last error
	for failures := 0; ; {
		err := c.send()
		if err == nil || errors.Is(err, errNoTask) && c.done != nil {
			return nil
		}
		last = telling(ctx, err, last)
		mayPass := busy(err)
		if !mayPass && (uncertain(err) || hasStatus(err, http.StatusConflict)) {
			failures++
			mayPass = failures < c.attempts
		}
		if (mayPass || uncertain(err)) && s.pause(ctx) != nil {
			return last
		}
		// An overloaded BMC has carried out nothing. Where a repeat could do harm, even that is not taken on trust.
		if c.done != nil && !hasStatus(err, http.StatusUnauthorized) && (!overloaded(err) || c.attempts == 0) {
			done, readErr := c.done()
			if readErr != nil {
				return last
			}
			if done {
				return nil
			}
		}
		if !mayPass {
			return last
		}
	}
}
