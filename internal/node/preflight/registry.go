package preflight

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
)

const (
	registryTimeout = 20 * time.Second
	replyLimit      = 1 << 20
	manifestTypes   = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, " +
		"application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"
)

// registryClient speaks just enough of the distribution protocol to ask whether one image can be pulled.
type registryClient struct {
	registry, repository string
	// version is ":tag" or "@digest".
	version   string
	insecure  bool
	transport *http.Transport
	// credentials are in the form that Basic authentication takes.
	credentials plan.Secret
}

// statusError is a refusal by the registry, its token server or the proxy.
type statusError struct {
	code      int
	proxy     bool
	challenge string
}

func (e *statusError) Error() string { return fmt.Sprintf("%d %s", e.code, http.StatusText(e.code)) }

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

func newRegistryClient(cluster *plan.Cluster, dial dialFunc, from registry.Place) *registryClient {
	roots, _ := cluster.Roots()
	proxy := (&httpproxy.Config{HTTPProxy: string(cluster.Proxy.HTTP), HTTPSProxy: string(cluster.Proxy.HTTPS), NoProxy: cluster.Proxy.NoProxy}).ProxyFunc()
	name, version := registry.Split(from.Spec)
	c := &registryClient{version: version, insecure: from.Insecure}
	c.registry, c.repository, _ = strings.Cut(name, "/")
	logins, _ := registry.ReadLogins(cluster.PullSecret) // A secret that cannot be read has no entry.
	if login, _ := logins.For(name); login.Auth != nil {
		c.credentials = *login.Auth
	}
	c.transport = &http.Transport{
		DialContext:       dial,
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: roots, InsecureSkipVerify: c.insecure},
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
			if reply.StatusCode != http.StatusOK {
				return &statusError{code: reply.StatusCode, proxy: true}
			}
			return nil
		},
	}
	return c
}

func (c *registryClient) name() string { return c.registry + "/" + c.repository }

// proxyHost names the proxy in the way, without its password. It is empty when there is none.
func (c *registryClient) proxyHost() string {
	proxy, _ := c.transport.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: c.registry}})
	if proxy == nil {
		return ""
	}
	return proxy.Host
}

func (c *registryClient) route() string {
	if proxy := c.proxyHost(); proxy != "" {
		return " through the proxy " + proxy
	}
	return ""
}

// findManifest returns the image's digest, which for several architectures is that of their list.
func (c *registryClient) findManifest(ctx context.Context) (digest string, err error) {
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	location := registry.Server(c.registry) + "/v2/" + c.repository + "/manifests/" + c.version[1:]
	body, err := c.getManifest(ctx, "https://"+location)
	if c.insecure && errors.Is(err, http.ErrSchemeMismatch) {
		body, err = c.getManifest(ctx, "http://"+location)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(body)), err
}

func (c *registryClient) getManifest(ctx context.Context, location string) ([]byte, error) {
	var manifest struct{ SchemaVersion int }
	body, err := c.get(ctx, location, "", &manifest)
	var refusal *statusError
	if errors.As(err, &refusal) && refusal.code == http.StatusUnauthorized {
		var authorization string
		if authorization, err = c.authorize(ctx, refusal.challenge); err == nil {
			body, err = c.get(ctx, location, authorization, &manifest)
		}
	}
	if err == nil && manifest.SchemaVersion == 0 {
		return nil, errNotARegistry
	}
	return body, err
}

var (
	errNotARegistry    = errors.New("what answers is not a registry")
	challengeParameter = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

// authorize answers a challenge, fetching a token if it asks for one.
func (c *registryClient) authorize(ctx context.Context, challenge string) (string, error) {
	basic := ""
	if c.credentials != "" {
		basic = "Basic " + string(c.credentials)
	}
	if !strings.HasPrefix(strings.ToLower(challenge), "bearer ") {
		return basic, nil
	}
	parameters := map[string]string{}
	for _, match := range challengeParameter.FindAllStringSubmatch(challenge, -1) {
		parameters[strings.ToLower(match[1])] = match[2]
	}
	realm, err := url.Parse(parameters["realm"])
	if err != nil || realm.Scheme != "https" && !c.insecure {
		return "", fmt.Errorf("its token server, %q, is not an HTTPS address", parameters["realm"])
	}
	query := realm.Query()
	query.Set("service", parameters["service"])
	query.Set("scope", "repository:"+c.repository+":pull")
	realm.RawQuery = query.Encode()
	var grant struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	_, err = c.get(ctx, realm.String(), basic, &grant)
	return "Bearer " + cmp.Or(grant.Token, grant.AccessToken), err
}

// get decodes a reply, and returns it as it came.
func (c *registryClient) get(ctx context.Context, location, authorization string, into any) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", manifestTypes+", application/json")
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	reply, err := (&http.Client{Transport: c.transport}).Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // The wrapper only repeats the URL.
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, &statusError{code: reply.StatusCode, challenge: reply.Header.Get("WWW-Authenticate")}
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, replyLimit))
	if err != nil || json.Unmarshal(body, into) != nil {
		return nil, cmp.Or(ctx.Err(), errNotARegistry)
	}
	return body, nil
}
