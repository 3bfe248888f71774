// Package kube is a small client for the Kubernetes REST API. Objects are the caller's own types, carried as JSON.
package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/version"
)

// fieldManager is the name under which the server records our writes.
const fieldManager = "agentgen"

// Options say which cluster to talk to.
type Options struct {
	// Kubeconfig is the file to read. Empty means those of $KUBECONFIG, or else ~/.kube/config.
	Kubeconfig string
	// Context replaces the kubeconfig's current-context.
	Context string
	// Fallback lists addresses (IP, or IP:port) to dial when the server's name does not lead to it. The certificate
	// must still be valid for that name.
	Fallback []string
	// FallbackOnly dials the Fallback addresses, if there are any, without ever looking up the name.
	FallbackOnly bool
}

// Client talks to one API server. It is safe for concurrent use. Where a method takes into, that may be nil.
type Client struct {
	router
	// signed adds the user's credentials to a request, and hands it to the router.
	signed http.RoundTripper
}

// Open reads a kubeconfig. It does not contact the server.
func Open(o Options) (*Client, error) {
	// The default rules are not used whole, since they move an old kubeconfig to a new place.
	files := &clientcmd.ClientConfigLoadingRules{Precedence: clientcmd.NewDefaultClientConfigLoadingRules().Precedence}
	if o.Kubeconfig != "" {
		files.Precedence = []string{o.Kubeconfig}
	}
	c, err := open(files, o)
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", strings.Join(files.Precedence, ", "), err)
	}
	return c, nil
}

func open(files *clientcmd.ClientConfigLoadingRules, o Options) (*Client, error) {
	config, err := readConfig(files, o.Context)
	if err != nil {
		return nil, err
	}
	server, err := url.Parse(config.Host)
	if err != nil || server.Scheme != "https" || server.Host == "" || server.User != nil {
		return nil, fmt.Errorf("its server must have the form https://HOST[:PORT]")
	}
	c := &Client{router: router{server: strings.TrimRight(config.Host, "/")}}
	if c.routes, err = newRoutes(server, config, o.Fallback); err != nil {
		return nil, err
	}
	if o.FallbackOnly && len(c.routes) > 1 {
		c.routes = c.routes[1:]
	}
	config.UserAgent = "agentgen/" + version.String()
	c.signed, err = rest.HTTPWrappersForConfig(config, &c.router)
	return c, err
}

// Server returns the server's URL, as the kubeconfig gives it.
func (c *Client) Server() string { return c.server }

// Close drops the idle connections.
func (c *Client) Close() {
	for _, r := range c.routes {
		r.transport.CloseIdleConnections()
	}
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, ref Ref, into any) error {
	return c.GetPath(ctx, ref.path(), into)
}

// GetPath reads a path that is no object, such as /version or /readyz.
func (c *Client) GetPath(ctx context.Context, path string, into any) error {
	return c.do(ctx, http.MethodGet, path, "", nil, into)
}

// List reads the objects of a collection that match a label selector, which may be empty.
func List[T any](ctx context.Context, c *Client, ref Ref, labelSelector string) ([]T, error) {
	var all []T
	query := url.Values{"limit": {"500"}, "labelSelector": {labelSelector}}
	for {
		var page struct {
			Metadata struct{ Continue string }
			Items    []T
		}
		if err := c.GetPath(ctx, ref.collection().path()+"?"+query.Encode(), &page); err != nil {
			return nil, err
		}
		all = append(all, page.Items...)
		if page.Metadata.Continue == "" {
			return all, nil
		}
		query.Set("continue", page.Metadata.Continue)
	}
}

// Create adds object to ref's collection.
func (c *Client) Create(ctx context.Context, ref Ref, object, into any) error {
	return c.write(ctx, http.MethodPost, ref.collection(), "application/json", "", object, into)
}

// Patch applies a JSON merge patch. One that holds metadata.resourceVersion is a conflict if the object has changed.
func (c *Client) Patch(ctx context.Context, ref Ref, patch, into any) error {
	return c.write(ctx, http.MethodPatch, ref, "application/merge-patch+json", "", patch, into)
}

// Apply creates or changes an object by server-side apply, taking over the fields that it sets. A field that an
// earlier Apply set and this one leaves out is removed.
func (c *Client) Apply(ctx context.Context, ref Ref, object, into any) error {
	return c.write(ctx, http.MethodPatch, ref, "application/apply-patch+yaml", "&force=true", object, into)
}

func (c *Client) write(ctx context.Context, method string, ref Ref, contentType, query string, object, into any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return c.do(ctx, method, ref.path()+"?fieldManager="+fieldManager+query, contentType, body, into)
}

func (c *Client) do(ctx context.Context, method, path, contentType string, body []byte, into any) error {
	req, err := http.NewRequestWithContext(ctx, method, c.server+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Accept", "application/json, */*")
	if contentType != "" {
		req.Header.Set("Content-Type", contentType)
	}
	// client-go cannot stop a credential plugin that hangs.
	resp, err := parallel.Until(ctx, func() (*http.Response, error) { return c.signed.RoundTrip(req) })
	if err != nil && (ctx.Err() != nil || IsUnreachable(err)) {
		return cmp.Or(ctx.Err(), err)
	} else if err != nil {
		return pluginError(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return statusError(resp)
	} else if into == nil {
		return nil
	}
	if err := json.NewDecoder(resp.Body).Decode(into); err != nil {
		return fmt.Errorf("reading the answer to %s %s: %w", method, req.URL.Path, err)
	}
	return nil
}
