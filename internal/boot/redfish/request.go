package redfish

import (
	"bytes"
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

	"github.com/stmcginnis/gofish/common"
)

const (
	maxReply     = 8 << 20
	maxRedirects = 10
)

var errRedirect = errors.New("the BMC redirects")

// newClient talks to one BMC only. BMCs sit on a management network, so no proxy is used.
func newClient(target Target, opts Options) *http.Client {
	// Old BMCs offer only RSA key exchange.
	suites := []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	for _, suite := range tls.CipherSuites() {
		suites = append(suites, suite.ID)
	}
	return &http.Client{
		Transport: &http.Transport{
			DialContext:     (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
			TLSClientConfig: &tls.Config{InsecureSkipVerify: target.Insecure, RootCAs: opts.RootCAs, CipherSuites: suites},
			// Some BMCs drop a connection that is used again. Some weaken the ETag of what they compress, and then refuse it.
			DisableKeepAlives:  true,
			DisableCompression: true,
		},
		CheckRedirect: func(r *http.Request, via []*http.Request) error {
			if to := r.URL.Scheme + "://" + r.URL.Host; !sameEndpoint(to, target.Address.endpoint()) {
				return fmt.Errorf("%w to %s, which gets no credentials: if that is right, put it in bmc.address", errRedirect, to)
			}
			if len(via) > maxRedirects {
				return fmt.Errorf("%w in a circle", errRedirect)
			}
			return nil
		},
	}
}

func sameEndpoint(a, b string) bool {
	return strings.EqualFold(strings.TrimSuffix(a, ":443"), strings.TrimSuffix(b, ":443"))
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// send makes one request, once.
func (s *session) send(ctx context.Context, method, link string, body any, etag string) (reply, error) {
	req, err := s.newRequest(ctx, method, link, body)
	if err != nil {
		return reply{}, err
	}
	if etag != "" {
		req.Header.Set("If-Match", etag)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		if misdirected(err) || !s.reached && undelivered(err) {
			return reply{}, err
		}
		return reply{}, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	defer resp.Body.Close()
	s.reached = true
	r := reply{status: resp.StatusCode, header: resp.Header}
	r.body, err = io.ReadAll(io.LimitReader(resp.Body, maxReply))
	switch {
	case r.status >= http.StatusMultipleChoices:
		return r, common.ConstructError(r.status, r.body)
	case err != nil && method == http.MethodGet: // The status of a write says enough.
		return r, fmt.Errorf("%w: %w", errNoAnswer, err)
	}
	return r, nil
}

func (s *session) newRequest(ctx context.Context, method, link string, body any) (*http.Request, error) {
	// Some BMCs give whole URLs as links, naming themselves as we may not know them.
	u, err := url.Parse(link)
	if err != nil || !strings.HasPrefix(u.Path, "/") {
		return nil, fmt.Errorf("the BMC gave the link %q, which leads nowhere", link)
	}
	var data []byte
	header := http.Header{"Accept": {"application/json"}, "OData-Version": {"4.0"}}
	if body != nil {
		header.Set("Content-Type", "application/json")
		if data, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, s.Address.endpoint()+u.RequestURI(), bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if req.Header = header; s.basic {
		req.SetBasicAuth(s.Username, string(s.Password))
	} else if s.token != "" {
		req.Header.Set("X-Auth-Token", s.token)
	}
	return req, nil
}

// read gets a resource as it is sent.
func (s *session) read(ctx context.Context, link string) (r reply, err error) {
	err = s.persist(ctx, func() (err error) {
		ctx, cancel := context.WithTimeout(ctx, s.readLimit)
		defer cancel()
		r, err = s.request(ctx, http.MethodGet, link, nil, "")
		return err
	})
	return r, err
}

// get reads a resource. A property of an unexpected type stays zero.
func get[T any](ctx context.Context, s *session, link string) (T, error) {
	var v T
	r, err := s.read(ctx, link)
	if err != nil {
		return v, err
	}
	err = json.Unmarshal(r.body, &v)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !mistyped {
		return v, fmt.Errorf("%s is not a Redfish resource: %w", link, err)
	}
	return v, nil
}

// act runs an action to its end, once.
func (s *session) act(ctx context.Context, target string, parameters object) error {
	r, err := s.request(ctx, http.MethodPost, target, parameters, "")
	if err != nil {
		return err
	}
	return s.await(ctx, r)
}

// patch changes a resource. Some BMCs demand its ETag, and some then refuse their own weak one, or any.
func (s *session) patch(ctx context.Context, link string, changes object) (reply, error) {
	r, err := s.read(ctx, link)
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
		// The ETag stays good while the BMC is busy. Any other failure is for the caller, who can read the state.
		err = s.ensure(ctx, change{send: func() (err error) {
			r, err = s.request(ctx, http.MethodPatch, link, changes, tag)
			return err
		}})
		if !hasStatus(err, http.StatusPreconditionFailed) {
			break
		}
	}
	if err != nil {
		return r, err
	}
	return r, s.await(ctx, r)
}
