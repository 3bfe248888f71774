package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"
)

const (
	// grace is how long signing in or out may outlast a cancellation. BMCs have few sessions, and keep them for long.
	grace = 15 * time.Second
	// maxRenewals bounds the sign-ins that replace a session which the BMC has forgotten.
	maxRenewals = 2
)

// session is one sign-in to one BMC, used by one goroutine. Resources are decoded into small types of our own,
// because gofish's hide the allowable values and fail on any of a hundred properties that a vendor got wrong.
type session struct {
	Target
	client *http.Client
	// interval is the pause before a BMC is asked again, and readLimit how long it may take over one read.
	interval, readLimit time.Duration
	// reached is set by the BMC's first answer.
	reached bool

	// sessions is the collection in which one signs in, and path the open session in it.
	sessions, path string
	token          string
	basic          bool
	renewals       int
	// stray is set when a session may be open whose address the BMC never gave.
	stray bool
}

func newSession(target Target, opts Options) *session {
	return &session{Target: target, client: newClient(target, opts), interval: cmp.Or(opts.Interval, 2*time.Second), readLimit: opts.Timeout / 5}
}

func (s *session) signIn(ctx context.Context) error {
	root, err := get[struct{ Links struct{ Sessions link } }](ctx, s, "/redfish/v1/")
	if err != nil {
		return err
	}
	// Some services, such as sushy-tools, take only Basic authentication.
	s.sessions = root.Links.Sessions.Path
	if s.basic = s.sessions == ""; s.basic {
		return nil
	}
	return s.open(ctx)
}

// open asks for a session, and settles for Basic authentication if the BMC gives none.
func (s *session) open(ctx context.Context) error {
	lasting, cancel := outlast(ctx)
	defer cancel()
	var r reply
	err := s.ensure(ctx, change{send: func() (err error) {
		r, err = s.send(lasting, http.MethodPost, s.sessions, object{"UserName": s.Username, "Password": string(s.Password)}, "")
		return err
	}})
	switch {
	case err == nil:
		// A Cisco CIMC gives the address in the body only.
		var inBody link
		_ = json.Unmarshal(r.body, &inBody) // The body is optional.
		s.token, s.path = r.header.Get("X-Auth-Token"), cmp.Or(r.header.Get("Location"), inBody.Path)
		s.stray = s.stray || s.token != "" && s.path == ""
	case uncertain(err) && ctx.Err() == nil:
		// Asking again could use up one more of the BMC's sessions.
		s.stray = true
	case !hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented):
		return err
	}
	s.basic = s.token == ""
	return nil
}

// request sends a request, in a new session if the BMC has forgotten ours, as one that restarts does.
func (s *session) request(ctx context.Context, method, link string, body any, etag string) (reply, error) {
	r, err := s.send(ctx, method, link, body, etag)
	if !hasStatus(err, http.StatusUnauthorized) || s.token == "" || s.renewals == maxRenewals {
		return r, err
	}
	s.renewals++
	if s.close(ctx) != nil {
		s.stray = true
	}
	if err := s.open(ctx); err != nil {
		return reply{}, err
	}
	return s.send(ctx, method, link, body, etag)
}

func (s *session) signOut(ctx context.Context) error {
	lasting, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	err := s.close(lasting)
	if err == nil && s.stray {
		return errors.New("the BMC did not say which session it had opened")
	}
	return err
}

// close ends the open session, if there is one. The token ends with it, so a repeat can do no harm.
func (s *session) close(ctx context.Context) error {
	defer func() { s.token, s.path = "", "" }()
	if s.token == "" || s.path == "" {
		return nil
	}
	err := s.persist(ctx, func() error {
		_, err := s.send(ctx, http.MethodDelete, s.path, nil, "")
		return err
	})
	if hasStatus(err, http.StatusUnauthorized, http.StatusNotFound) {
		return nil // It has ended already.
	}
	return err
}

// outlast returns a context that ends later than outer, by grace.
func outlast(outer context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(outer))
	stop := context.AfterFunc(outer, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
