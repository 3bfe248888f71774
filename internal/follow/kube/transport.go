package kube

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const (
	connectTimeout = 5 * time.Second
	requestTimeout = 30 * time.Second
	maxResponse    = 64 << 20
)

// route is one way to the server: by its name, or straight to a fallback address.
type route struct {
	// address is empty for the route by name.
	address   string
	transport *http.Transport
}

// newRoutes returns the route by name and then one for each fallback address. All verify the same name.
func newRoutes(server *url.URL, config *rest.Config, fallback []string) ([]route, error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, fmt.Errorf("its certificates or credential plugin cannot be used: %w", err)
	}
	dialer := &net.Dialer{Timeout: connectTimeout}
	byName := &http.Transport{
		Proxy: config.Proxy, DialContext: dialer.DialContext,
		TLSClientConfig: tlsConfig, TLSHandshakeTimeout: 2 * connectTimeout, IdleConnTimeout: time.Minute,
	}
	if byName.Proxy == nil {
		byName.Proxy = http.ProxyFromEnvironment
	}
	routes := []route{{transport: byName}}
	for _, address := range fallback {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(address, cmp.Or(server.Port(), "443"))
		}
		direct := byName.Clone()
		direct.Proxy = nil
		direct.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, network, address)
		}
		routes = append(routes, route{address, direct})
	}
	return routes, nil
}

// router sends a request by each route in turn, starting with the one that worked last. Once a request that
// changes something may have arrived, it is not sent again.
type router struct {
	server   string
	routes   []route
	lastGood atomic.Int32
}

func (r *router) RoundTrip(req *http.Request) (*http.Response, error) {
	first := int(r.lastGood.Load())
	var failures error
	for i := range r.routes {
		n := (first + i) % len(r.routes)
		var connected atomic.Bool
		resp, err := r.routes[n].exchange(req, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
		if err == nil {
			r.lastGood.Store(int32(n))
			return resp, nil
		}
		if address := r.routes[n].address; address != "" {
			err = fmt.Errorf("at %s: %w", address, err)
		}
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
		if connected.Load() && req.Method != http.MethodGet {
			break
		}
	}
	return nil, &UnreachableError{Server: r.server, Err: failures}
}

// exchange reads the whole answer, so that one cut short counts as the route's failure.
func (r route) exchange(req *http.Request, trace *httptrace.ClientTrace) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	defer cancel()
	req = req.Clone(httptrace.WithClientTrace(ctx, trace))
	req.Body, _ = req.GetBody() // It is in memory.
	resp, err := r.transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	resp.Body = io.NopCloser(bytes.NewReader(answer))
	return resp, err
}
