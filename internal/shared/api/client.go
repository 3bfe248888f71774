package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"agentgen/internal/shared/plan"
)

const (
	connectTimeout = 5 * time.Second
	callTimeout    = 20 * time.Second
	logsTimeout    = 5 * time.Minute
	maxAnswerBytes = 64 << 20
)

// Client talks to the service over TLS. It is safe for concurrent use.
type Client struct {
	address string
	token   plan.Secret
	http    *http.Client
	// transport is that of http.
	transport *http.Transport
}

// NewClient returns a client of the service at address, a host and port. It trusts certPEM and nothing else,
// whatever the clock says, and uses no proxy.
func NewClient(address, certPEM string, token plan.Secret) (*Client, error) {
	config, err := PinnedTLS(certPEM)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: callTimeout,
		IdleConnTimeout:     30 * time.Second,
	}
	return newClient(address, token, transport), nil
}

func newClient(address string, token plan.Secret, transport *http.Transport) *Client {
	noRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{address, token, &http.Client{Transport: transport, CheckRedirect: noRedirect}, transport}
}

// PinnedTLS returns a configuration that accepts exactly the certificate in certPEM.
func PinnedTLS(certPEM string) (*tls.Config, error) {
	pin, _ := pem.Decode([]byte(certPEM))
	if pin == nil || pin.Type != "CERTIFICATE" {
		return nil, errors.New("the service's certificate is not a PEM certificate")
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// The comparison below replaces the usual verification, whose dates a wrong clock would fail.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !bytes.Equal(state.PeerCertificates[0].Raw, pin.Bytes) {
				return ErrWrongCertificate
			}
			return nil
		},
	}, nil
}

// Close drops the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Report sends what a host knows and returns what the service wants of it. It needs the hosts' token.
func (c *Client) Report(ctx context.Context, report Report) (Orders, error) {
	var orders Orders
	err := c.call(ctx, request{method: http.MethodPost, path: ReportPath, body: report}, &orders)
	return orders, err
}

// Overview returns the state of the install.
func (c *Client) Overview(ctx context.Context) (*Overview, error) {
	var overview Overview
	if err := c.call(ctx, request{method: http.MethodGet, path: OverviewPath}, &overview); err != nil {
		return nil, err
	}
	return &overview, nil
}

// Install starts the install that reviewed describes. It is refused if a host, name, role, disk or VIP has changed since.
func (c *Client) Install(ctx context.Context, reviewed *Overview) error {
	path := ClusterPath(reviewed.ClusterID) + "/actions/install"
	return c.call(ctx, request{method: http.MethodPost, path: path, revision: reviewed.Revision}, nil)
}

// Cancel calls off the install that is under way.
func (c *Client) Cancel(ctx context.Context) error {
	overview, err := c.Overview(ctx)
	if err != nil {
		return err
	}
	return c.call(ctx, request{method: http.MethodPost, path: ClusterPath(overview.ClusterID) + "/actions/cancel"}, nil)
}

// PatchHost changes what is wanted of a host.
func (c *Client) PatchHost(ctx context.Context, hostID string, patch HostPatch) error {
	return c.call(ctx, request{method: http.MethodPatch, path: HostsPath + "/" + url.PathEscape(hostID), body: patch}, nil)
}

// Logs writes a tar.gz of the hosts' journals, the checks, the events and the back end's logs, secrets removed.
func (c *Client) Logs(ctx context.Context, w io.Writer) error {
	overview, err := c.Overview(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	resp, err := c.send(ctx, request{method: http.MethodGet, path: ClusterPath(overview.ClusterID) + "/logs"})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(w, resp.Body); err != nil {
		return fmt.Errorf("downloading the logs: %w", err)
	}
	return nil
}

type request struct {
	method, path, revision string
	body                   any
}

// call sends r, and decodes the answer into out unless that is nil.
func (c *Client) call(ctx context.Context, r request, out any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	resp, err := c.send(ctx, r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	if err != nil {
		return c.unreachable(err)
	}
	if out == nil {
		return nil
	}
	if err := json.Unmarshal(data, out); err != nil {
		return fmt.Errorf("reading the answer of the service at %s: %w", c.address, err)
	}
	return nil
}

// send returns the response to r if it is a success.
func (c *Client) send(ctx context.Context, r request) (*http.Response, error) {
	var body bytes.Buffer
	if r.body != nil {
		if err := json.NewEncoder(&body).Encode(r.body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, "https://"+c.address+r.path, &body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+string(c.token))
	req.Header.Set("Content-Type", "application/json")
	if r.revision != "" {
		req.Header.Set("If-Match", `"`+r.revision+`"`)
	}
	resp, err := c.http.Do(req)
	switch {
	case errors.Is(err, ErrWrongCertificate):
		return nil, fmt.Errorf("%s: %w", c.address, ErrWrongCertificate)
	case err != nil:
		return nil, c.unreachable(err)
	case resp.StatusCode >= http.StatusMultipleChoices:
		defer resp.Body.Close()
		return nil, readRefusal(resp)
	}
	return resp, nil
}

func (c *Client) unreachable(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, c.address, err)
}
