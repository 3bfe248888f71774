// Package release reads an OpenShift release and its component images from a registry, through the cluster's pull
// secret, mirrors, CA bundle and proxy.
package release

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"agentgen/internal/fetch/download"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
	"agentgen/internal/shared/version"
)

// Client pulls images for one cluster. It is safe for concurrent use.
type Client struct {
	// Retrying, if set, is told when a layer's download is resumed.
	Retrying func(error)

	cluster         *plan.Cluster
	logins          registry.Logins
	secure, relaxed *http.Transport
	patience        time.Duration
	// silent holds the error of each registry that gave no answer, so that it is waited for only once.
	silent sync.Map
}

// NewClient returns a client for the cluster's architecture and settings.
func NewClient(c *plan.Cluster) (*Client, error) {
	logins, err := registry.ReadLogins(c.PullSecret)
	if err != nil && c.PullSecret != "" {
		return nil, errors.New(`the pull secret is not JSON of the form {"auths":{"REGISTRY":{"auth":"BASE64"}}}`)
	}
	secure, err := download.NewTransport(c)
	if err != nil {
		return nil, err
	}
	relaxed := secure.Clone()
	relaxed.TLSClientConfig.InsecureSkipVerify = true // only for the mirrors that the user marked insecure
	return &Client{cluster: c, logins: logins, secure: secure, relaxed: relaxed, patience: download.Patience}, nil
}

// Image finds an image for the cluster's architecture where podman would: on its mirrors and then at its source. If it is in
// none of those places, the error is a *PullError.
func (c *Client) Image(ctx context.Context, spec string) (*Image, error) {
	return c.find(ctx, spec, true)
}

func (c *Client) find(ctx context.Context, spec string, asHost bool) (*Image, error) {
	places, err := locations(spec, c.cluster.Mirrors, asHost)
	if err != nil {
		return nil, err
	}
	failure := &PullError{Image: spec}
	for _, place := range places {
		// The places share the time, so that a list of silent mirrors fails as soon as one would.
		img, err := c.fetch(ctx, place, c.patience/time.Duration(len(places)))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil {
			img.Skipped = failure.Attempts
			return img, nil
		}
		_, hasLogin := c.login(place)
		attempt := explain(place, err, hasLogin)
		failure.Attempts = append(failure.Attempts, attempt)
		if attempt.Step == StepArchitecture {
			break // Every copy is the same.
		}
	}
	return nil, failure
}

var errNoAnswer = errors.New("no answer in time")

// connect finds a registry and logs in to it.
func (c *Client) connect(ctx context.Context, place location, patience time.Duration) (http.RoundTripper, error) {
	repo := place.ref.Context()
	if err, ok := c.silent.Load(repo.RegistryStr()); ok {
		return nil, err.(error)
	}
	var base http.RoundTripper = httpsOnly{c.secure, repo.Registry}
	if place.insecure {
		base = c.relaxed
	}
	base = transport.NewRetry(transport.NewUserAgent(download.Bounded{Next: base}, "agentgen/"+version.String()),
		transport.WithRetryBackoff(transport.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 4}),
		transport.WithRetryStatusCodes(http.StatusTooManyRequests, http.StatusInternalServerError,
			http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout),
		transport.WithRetryPredicate(func(err error) bool {
			_, status := errors.AsType[*transport.Error](err)
			return status || download.Transient(err)
		}))

	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	login, _ := c.login(place)
	rt, err := transport.NewWithContext(limited, repo.Registry, login, base, []string{repo.Scope(transport.PullScope)})
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w (%v)", errNoAnswer, patience.Round(100*time.Millisecond))
		c.silent.Store(repo.RegistryStr(), err)
	}
	return rt, err
}

var errPlainHTTP = errors.New("plain HTTP is used only for a mirror that is marked insecure")

// httpsOnly stops the registry library from falling back on plain HTTP for private addresses, which would send the pull
// secret in the clear.
type httpsOnly struct {
	next     http.RoundTripper
	registry name.Registry
}

func (t httpsOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	addr, _ := netip.ParseAddr(r.URL.Hostname())
	local := addr.IsLoopback() || r.URL.Hostname() == "localhost"
	if r.URL.Scheme == "http" && r.URL.Host == t.registry.RegistryStr() && !local {
		return nil, errPlainHTTP
	}
	return t.next.RoundTrip(r)
}
