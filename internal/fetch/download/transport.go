package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"

	"agentgen/internal/shared/plan"
)

// NewTransport returns a transport that trusts the cluster's CA bundle as well as the system's, and uses the cluster's
// proxy, or else the environment's. The environment's NO_PROXY counts too, for a workstation that cannot reach the
// cluster's proxy.
func NewTransport(c *plan.Cluster) (*http.Transport, error) {
	roots, ok := c.Roots()
	if !ok {
		return nil, errors.New("the trust bundle holds no certificate in PEM")
	}
	env := httpproxy.FromEnvironment()
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(string(c.Proxy.HTTP), env.HTTPProxy),
		HTTPSProxy: cmp.Or(string(c.Proxy.HTTPS), env.HTTPSProxy),
		NoProxy:    c.Proxy.NoProxy + "," + env.NoProxy,
	}).ProxyFunc()
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		OnProxyConnectResponse: func(_ context.Context, proxy *url.URL, _ *http.Request, r *http.Response) error {
			if r.StatusCode == http.StatusOK {
				return nil
			}
			// This is how net/http reports a proxy that it cannot reach.
			return &net.OpError{Op: "proxyconnect", Net: "tcp", Err: fmt.Errorf("%s answered %s", proxy.Host, r.Status)}
		},
		DialContext:           (&net.Dialer{Timeout: stallAfter}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:   stallAfter,
		ResponseHeaderTimeout: stallAfter,
		IdleConnTimeout:       time.Minute,
	}, nil
}
