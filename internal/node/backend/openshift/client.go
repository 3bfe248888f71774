package openshift

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
)

const (
	readTimeout = 30 * time.Second
	// writeTimeout is long because the engine queries the registry before it answers some calls.
	writeTimeout = 10 * time.Minute
	maxAnswer    = 256 << 20
)

// client calls the engine's REST API.
type client struct {
	base  string
	token plan.Secret
	http  *http.Client
	hide  *redact.Redactor
}

// newClient talks over loopback, which outlasts bootstrap's restart of NetworkManager, and never through a proxy.
func newClient(port uint16, token plan.Secret, hide *redact.Redactor) *client {
	return &client{
		base:  fmt.Sprintf("http://127.0.0.1:%d%s", port, api.V2Path),
		token: token, hide: hide,
		http: &http.Client{Transport: &http.Transport{IdleConnTimeout: time.Minute}},
	}
}

// refusal is an answer from the engine that is not a success.
type refusal struct {
	status int
	reason string
}

func (r *refusal) Error() string { return fmt.Sprintf("%s (HTTP %d)", r.reason, r.status) }

func refusalOf(err error) *refusal {
	r, _ := errors.AsType[*refusal](err)
	return r
}

func isNotFound(err error) bool {
	r := refusalOf(err)
	return r != nil && r.status == http.StatusNotFound
}

// probe asks something that needs the database, which /ready does not.
func (c *client) probe(ctx context.Context) error { return c.get(ctx, "/clusters", nil) }

func (c *client) get(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return c.call(ctx, http.MethodGet, path, nil, into)
}

// remove succeeds when the thing is already gone.
func (c *client) remove(ctx context.Context, path string) error {
	if err := c.call(ctx, http.MethodDelete, path, nil, nil); !isNotFound(err) {
		return err
	}
	return nil
}

func (c *client) call(ctx context.Context, method, path string, body, into any) error {
	var text []byte
	if body != nil {
		var err error
		if text, err = json.Marshal(body); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	// The bare token: the engine refuses "Bearer". One without authentication ignores the header.
	req.Header.Set("Authorization", string(c.token))
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	switch {
	case err != nil:
		return err
	case resp.StatusCode >= http.StatusMultipleChoices:
		return c.refusal(resp.StatusCode, answer)
	case into == nil:
		return nil
	}
	if raw, ok := into.(*[]byte); ok {
		*raw = answer
		return nil
	}
	if err := json.Unmarshal(answer, into); err != nil {
		return fmt.Errorf("reading the answer to %s %s: %w", method, path, err)
	}
	return nil
}

// refusal reads both of the engine's error shapes. Their codes differ in type, and say nothing that the status does not.
func (c *client) refusal(status int, answer []byte) *refusal {
	var body struct{ Reason, Message string }
	_ = json.Unmarshal(answer, &body) // What is not JSON is shown as it came.
	reason := cmp.Or(body.Reason, body.Message, string(answer), http.StatusText(status))
	reason, _, _ = strings.Cut(reason, " validation_info=")
	return &refusal{status, clip(strings.TrimSpace(c.hide.String(reason)))}
}
