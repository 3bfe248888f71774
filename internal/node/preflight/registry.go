package preflight

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"agentgen/internal/shared/plan"
)

const (
	registryTimeout = 20 * time.Second
	replyLimit      = 1 << 20
	manifestTypes   = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, " +
		"application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json"
)

// registryClient speaks just enough of the distribution protocol to ask whether one image can be pulled.
type registryClient struct {
	from      source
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

func newRegistryClient(s *site, from source) *registryClient {
	cluster := &s.plan.Cluster
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	roots.AppendCertsFromPEM([]byte(cluster.TrustBundle))
	proxy := (&httpproxy.Config{HTTPProxy: string(cluster.Proxy.HTTP), HTTPSProxy: string(cluster.Proxy.HTTPS), NoProxy: cluster.Proxy.NoProxy}).ProxyFunc()
	return &registryClient{from: from, credentials: credentialsFor(cluster.PullSecret, from), transport: &http.Transport{
		DialContext:       s.network.DialContext,
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: roots, InsecureSkipVerify: from.insecure},
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, reply *http.Response) error {
			if reply.StatusCode != http.StatusOK {
				return &statusError{code: reply.StatusCode, proxy: true}
			}
			return nil
		},
	}}
}

// credentialsFor returns the pull secret's most specific entry for an image.
func credentialsFor(pullSecret plan.Secret, from source) plan.Secret {
	var config struct {
		Auths map[string]struct{ Auth, Username, Password string }
	}
	_ = json.Unmarshal([]byte(pullSecret), &config) // A secret that cannot be read has no entry.
	longest, credentials := "", ""
	for key, entry := range config.Auths {
		if _, rest, isURL := strings.Cut(key, "://"); isURL {
			key, _, _ = strings.Cut(rest, "/")
		}
		if len(key) > len(longest) && strings.HasPrefix(from.name()+"/", key+"/") {
			longest, credentials = key, cmp.Or(entry.Auth, base64.StdEncoding.EncodeToString([]byte(entry.Username+":"+entry.Password)))
		}
	}
	return plan.Secret(credentials)
}

// proxyHost names the proxy in the way, without its password. It is empty when there is none.
func (c *registryClient) proxyHost() string {
	proxy, _ := c.transport.Proxy(&http.Request{URL: &url.URL{Scheme: "https", Host: c.from.registry}})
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

func (c *registryClient) findManifest(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, registryTimeout)
	defer cancel()
	server := c.from.registry
	if server == "docker.io" {
		server = "registry-1.docker.io"
	}
	location := server + "/v2/" + c.from.repository + "/manifests/" + c.from.version[1:]
	err := c.getManifest(ctx, "https://"+location)
	if c.from.insecure && errors.Is(err, http.ErrSchemeMismatch) {
		return c.getManifest(ctx, "http://"+location)
	}
	return err
}

func (c *registryClient) getManifest(ctx context.Context, location string) error {
	var manifest struct{ SchemaVersion int }
	err := c.get(ctx, location, "", &manifest)
	var refusal *statusError
	if errors.As(err, &refusal) && refusal.code == http.StatusUnauthorized {
		var authorization string
		if authorization, err = c.authorize(ctx, refusal.challenge); err == nil {
			err = c.get(ctx, location, authorization, &manifest)
		}
	}
	if err == nil && manifest.SchemaVersion == 0 {
		return errNotARegistry
	}
	return err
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
	if err != nil || realm.Scheme != "https" && !c.from.insecure {
		return "", fmt.Errorf("its token server, %q, is not an HTTPS address", parameters["realm"])
	}
	query := realm.Query()
	query.Set("service", parameters["service"])
	query.Set("scope", "repository:"+c.from.repository+":pull")
	realm.RawQuery = query.Encode()
	var grant struct {
		Token       string `json:"token"`
		AccessToken string `json:"access_token"`
	}
	err = c.get(ctx, realm.String(), basic, &grant)
	return "Bearer " + cmp.Or(grant.Token, grant.AccessToken), err
}

func (c *registryClient) get(ctx context.Context, location, authorization string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", manifestTypes+", application/json")
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	reply, err := (&http.Client{Transport: c.transport}).Do(request)
	if err != nil {
		return errors.Unwrap(err) // The wrapper only repeats the URL.
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return &statusError{code: reply.StatusCode, challenge: reply.Header.Get("WWW-Authenticate")}
	}
	if json.NewDecoder(io.LimitReader(reply.Body, replyLimit)).Decode(into) != nil {
		return cmp.Or(ctx.Err(), errNotARegistry)
	}
	return nil
}
