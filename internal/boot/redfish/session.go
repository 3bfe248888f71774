package redfish

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stmcginnis/gofish"
	schema "github.com/stmcginnis/gofish/redfish"
)

const (
	// grace is how long signing in or out may outlast a cancellation. BMCs have few sessions, and keep them for long.
	grace    = 15 * time.Second
	maxReply = 8 << 20
)

// session is one sign-in to one BMC, used by one goroutine. Resources are decoded into small types of our own,
// because gofish's hide the allowable values and fail on any of a hundred properties that a vendor got wrong.
type session struct {
	Target
	client    *gofish.APIClient
	transport *transport
	interval  time.Duration
}

// transport sends requests to one BMC only, under a context that can change: gofish fixes its own when it connects,
// and could then not sign out after a cancellation.
type transport struct {
	http.RoundTripper
	ctx      context.Context
	endpoint string
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if to := r.URL.Scheme + "://" + r.URL.Host; !sameEndpoint(to, t.endpoint) {
		return nil, fmt.Errorf("the BMC redirects to %s, which gets no credentials: if that is right, put it in bmc.address", to)
	}
	return t.RoundTripper.RoundTrip(r.WithContext(t.ctx))
}

func sameEndpoint(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, ":443"), strings.TrimSuffix(b, ":443"))
}

func signIn(ctx context.Context, target Target, opts Options) (*session, error) {
	s := &session{Target: target, interval: opts.Interval}
	// BMCs sit on a management network, so no proxy is used. Old ones offer only RSA key exchange.
	s.transport = &transport{ctx: ctx, endpoint: target.Address.endpoint(), RoundTripper: &http.Transport{
		DialContext:     (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: target.Insecure, RootCAs: opts.RootCAs, CipherSuites: cipherSuites()},
	}}
	config := gofish.ClientConfig{Endpoint: target.Address.endpoint(), HTTPClient: &http.Client{Transport: s.transport}}
	connect := func() (err error) {
		s.client, err = gofish.Connect(config)
		return err
	}
	if err := s.whileBusy(ctx, connect); err != nil {
		return nil, err
	}
	var auth *schema.AuthToken
	err := s.despiteCancel(func() (err error) {
		auth, err = s.client.Service.CreateSession(target.Username, string(target.Password))
		return err
	})
	switch {
	case err == nil && auth.Token != "":
		config.Session = &gofish.Session{ID: auth.Session, Token: auth.Token}
	case err == nil || lacksSessions(err):
		config.BasicAuth, config.Username, config.Password = true, target.Username, string(target.Password)
	default:
		return nil, err
	}
	// gofish takes credentials only as it connects. The session must be usable even now, if only to be closed.
	return s, s.despiteCancel(connect)
}

func cipherSuites() []uint16 {
	ids := []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	for _, suite := range tls.CipherSuites() {
		ids = append(ids, suite.ID)
	}
	return ids
}

// lacksSessions reports a service that takes only Basic authentication, such as sushy-tools.
func lacksSessions(err error) bool {
	return hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented) ||
		err != nil && strings.Contains(err.Error(), "no target provided") // gofish found no link to Sessions.
}

func (s *session) signOut() error {
	open, err := s.client.GetSession()
	if err != nil {
		return nil // Basic authentication opens none.
	}
	return s.despiteCancel(func() error { return s.client.Service.DeleteSession(open.ID) })
}

// despiteCancel makes a request that may outlast the session's context, by grace.
func (s *session) despiteCancel(request func() error) error {
	outer := s.transport.ctx
	ctx, cancel := context.WithCancel(context.WithoutCancel(outer))
	defer cancel()
	defer context.AfterFunc(outer, func() { time.AfterFunc(grace, cancel) })()
	s.transport.ctx = ctx
	defer func() { s.transport.ctx = outer }()
	return s.whileBusy(ctx, request)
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

// whileBusy repeats a request for as long as the BMC says that it is too busy to take it.
func (s *session) whileBusy(ctx context.Context, request func() error) error {
	for {
		err := request()
		if !hasStatus(err, http.StatusServiceUnavailable, http.StatusTooManyRequests) && !mentions(err, "SYS518", "InvalidOperationForSystemState") {
			return err
		}
		if s.pause(ctx) != nil {
			return err
		}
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

type reply struct {
	status int
	header http.Header
	body   []byte
}

func (s *session) request(ctx context.Context, method, link string, body any, etag string) (reply, error) {
	// Some BMCs give whole URLs as links, naming themselves as we may not know them.
	u, err := url.Parse(link)
	if err != nil || !strings.HasPrefix(u.Path, "/") {
		return reply{}, fmt.Errorf("the BMC gave the link %q, which leads nowhere", link)
	}
	var r reply
	err = s.whileBusy(ctx, func() (err error) {
		var resp *http.Response
		switch method {
		case http.MethodGet:
			resp, err = s.client.Get(u.RequestURI())
		case http.MethodPost:
			resp, err = s.client.Post(u.RequestURI(), body)
		case http.MethodPatch:
			resp, err = s.client.PatchWithHeaders(u.RequestURI(), body, ifMatch(etag))
		}
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		r = reply{status: resp.StatusCode, header: resp.Header}
		r.body, err = io.ReadAll(io.LimitReader(resp.Body, maxReply))
		return err
	})
	return r, err
}

func ifMatch(etag string) map[string]string {
	if etag == "" {
		return nil
	}
	return map[string]string{"If-Match": etag}
}

// get reads a resource. A property of an unexpected type stays zero.
func get[T any](ctx context.Context, s *session, link string) (T, error) {
	var v T
	r, err := s.request(ctx, http.MethodGet, link, nil, "")
	if err != nil {
		return v, err
	}
	err = json.Unmarshal(r.body, &v)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return v, fmt.Errorf("%s is not a Redfish resource: %w", link, err)
	}
	return v, nil
}

// act runs an action to its end.
func (s *session) act(ctx context.Context, target string, parameters object) error {
	r, err := s.request(ctx, http.MethodPost, target, parameters, "")
	if err != nil {
		return err
	}
	return s.await(ctx, r)
}

// patch changes a resource. Some BMCs demand its ETag, and some then refuse their own weak one, or any.
func (s *session) patch(ctx context.Context, link string, changes object) (reply, error) {
	r, err := s.request(ctx, http.MethodGet, link, nil, "")
	if err != nil {
		return r, err
	}
	var inBody struct {
		ETag string `json:"@odata.etag"`
	}
	etag := r.header.Get("ETag")
	if etag == "" && json.Unmarshal(r.body, &inBody) == nil {
		etag = inBody.ETag
	}
	for _, tag := range []string{etag, strings.TrimPrefix(etag, "W/"), ""} {
		if r, err = s.request(ctx, http.MethodPatch, link, changes, tag); !hasStatus(err, http.StatusPreconditionFailed) {
			break
		}
	}
	if err != nil {
		return r, err
	}
	return r, s.await(ctx, r)
}

// await follows the task behind a 202 reply.
func (s *session) await(ctx context.Context, r reply) error {
	monitor := r.header.Get("Location")
	if r.status != http.StatusAccepted || monitor == "" {
		return nil
	}
	return s.until(ctx, func() (bool, error) {
		r, err := s.request(ctx, http.MethodGet, monitor, nil, "")
		if err != nil {
			// A monitor may vanish with its task.
			if hasStatus(err, http.StatusNotFound, http.StatusGone) {
				return true, nil
			}
			return false, err
		}
		var t task
		_ = json.Unmarshal(r.body, &t) // A finished task's monitor may answer with no body.
		return t.outcome(r.status)
	})
}
