package kube

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"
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
func newRoutes(server *url.URL, cluster clusterEntry, creds *credentials, fallback []string) ([]route, error) {
	config := &tls.Config{
		MinVersion:           tls.VersionTLS12,
		ServerName:           cmp.Or(cluster.ServerName, server.Hostname()),
		InsecureSkipVerify:   cluster.Insecure,
		GetClientCertificate: creds.certificate,
	}
	if len(cluster.CAData) > 0 {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(cluster.CAData) {
			return nil, errors.New("its certificate authority holds no PEM certificate")
		}
	}
	dialer := &net.Dialer{Timeout: connectTimeout}
	byName := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext,
		TLSClientConfig: config, TLSHandshakeTimeout: 2 * connectTimeout, IdleConnTimeout: time.Minute,
	}
	if cluster.ProxyURL != "" {
		proxy, err := url.Parse(cluster.ProxyURL)
		if err != nil {
			return nil, errors.New("its proxy-url is not a URL")
		}
		byName.Proxy = http.ProxyURL(proxy)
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

// exchange sends a request by each route in turn, starting with the one that worked last. Once a request that
// changes something may have arrived, it is not sent again.
func (c *Client) exchange(req *http.Request, body []byte) (status int, answer []byte, err error) {
	first := int(c.lastGood.Load())
	var failures error
	for i := range c.routes {
		n := (first + i) % len(c.routes)
		status, answer, connected, err := c.routes[n].exchange(req, body)
		if err == nil {
			c.lastGood.Store(int32(n))
			return status, answer, nil
		}
		if err := req.Context().Err(); err != nil {
			return 0, nil, err
		}
		if address := c.routes[n].address; address != "" {
			err = fmt.Errorf("at %s: %w", address, err)
		}
		if failures != nil {
			err = fmt.Errorf("%w; %w", failures, err)
		}
		failures = err
		if connected && req.Method != http.MethodGet {
			break
		}
	}
	return 0, nil, &UnreachableError{Server: c.server, Err: failures}
}

func (r route) exchange(req *http.Request, body []byte) (status int, answer []byte, connected bool, err error) {
	var gotConn atomic.Bool
	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	defer cancel()
	req = req.Clone(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { gotConn.Store(true) }}))
	if body != nil {
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	resp, err := r.transport.RoundTrip(req)
	if err != nil {
		return 0, nil, gotConn.Load(), err
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	return resp.StatusCode, answer, true, err
}
