package release

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"

	"agentgen/internal/shared/plan"
	"agentgen/test/daemon"
	"agentgen/test/registry"
	"agentgen/test/testenv"
)

// proxied is a registry's name that only a test's proxy is ever asked for.
const proxied = "registry.example.com"

func newClient(t *testing.T, c *plan.Cluster) *Client {
	t.Helper()
	t.Setenv("NO_PROXY", "other.example.com")
	client, err := NewClient(c)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestLocations(t *testing.T) {
	mirrors := []plan.Mirror{{Source: "a.example.com/ocp", Mirrors: []string{"one.example/r"}}}
	for asHost, want := range map[bool]string{true: "a.example.com/ocp:4", false: "one.example/r:4"} {
		if places, err := locations("a.example.com/ocp:4", mirrors, asHost); err != nil || places[0].ref.String() != want || mirrors[0].ByTag {
			t.Errorf("as a host, %t: got %v, %v", asHost, places, err)
		}
	}
	portless := []plan.Mirror{{Source: "a.example.com", Mirrors: []string{"one.example/r"}}}
	if _, err := locations("a.example.com:5000/ocp:4", portless, false); err == nil || !strings.Contains(err.Error(), "the registry's port") {
		t.Errorf("podman cannot pull this either, but got %v", err)
	}
	for _, spec := range []string{"", "release:4", "a.example.com/Upper Case"} {
		if _, err := locations(spec, nil, false); err == nil {
			t.Errorf("%q passes for a pull spec", spec)
		}
	}
}

func TestUnreadablePullSecretIsNotQuoted(t *testing.T) {
	if _, err := NewClient(&plan.Cluster{PullSecret: `{"auths":{"a":{"auth":!hush}}}`}); err == nil || strings.Contains(err.Error(), "!") {
		t.Errorf("got %v", err)
	}
}

func TestReleaseOfSeveralArchitectures(t *testing.T) {
	r := registry.InProcess(t, registry.Options{Names: []string{proxied}})
	pushed := r.PushRelease(t, registry.Release{
		Version: "4.21.3", Platforms: []string{"amd64", "arm64"}, Source: proxied,
		Components: map[string]registry.Image{"cli": {}}, Stream: registry.Stream("aarch64", "https://example.com/live.iso", nil),
	})
	client := newClient(t, &plan.Cluster{Architecture: "aarch64", PullSecret: r.PullSecret(proxied), TrustBundle: r.CA, Proxy: plan.Proxy{HTTPS: r.Proxy(t)}})
	rel, err := client.Release(t.Context(), pushed.ByTag)
	if err != nil {
		t.Fatal(err)
	}
	media, err := rel.LiveMedia("aarch64", "")
	if err != nil || rel.Version != "4.21.3" || !strings.HasSuffix(pushed.ByDigest, rel.Digest) || media.ISO.Location != "https://example.com/live.iso" {
		t.Errorf("got %+v, %+v, %v", rel, media, err)
	}
	img, err := client.Image(t.Context(), rel.Components["cli"])
	if err != nil {
		t.Fatal(err)
	}
	var platform []byte
	if err := img.Extract(t.Context(), map[string]Visitor{"/platform": Into(&platform)}, "/platform"); err != nil || string(platform) != "arm64" {
		t.Errorf("got the image for %q, %v", platform, err)
	}
}

func TestFailuresNameTheirStep(t *testing.T) {
	r := registry.InProcess(t, registry.Options{})
	r.Push(t, "app:1", registry.Image{}, "amd64", "s390x")
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	proxy := r.Proxy(t)
	via := func(proxy plan.Secret) func(*plan.Cluster) { return func(c *plan.Cluster) { c.Proxy.HTTPS = proxy } }
	for text, tc := range map[string]struct {
		step   Step
		host   string
		change func(*plan.Cluster)
	}{
		"refused":                 {StepConnect, daemon.FreeAddress(t), nil},
		"no answer in time":       {StepConnect, silent.Addr().String(), nil},
		"additionalTrustBundle":   {StepTLS, r.Host, func(c *plan.Cluster) { c.TrustBundle = "" }},
		"the certificate lists":   {StepTLS, proxied, via(proxy)},
		"407":                     {StepProxy, proxied, via(plan.Secret(strings.Replace(string(proxy), "@", "x@", 1)))},
		"proxy's address":         {StepProxy, proxied, via(plan.Secret("http://u:" + registry.Password + "@" + daemon.FreeAddress(t)))},
		"has no entry":            {StepLogin, r.Host, func(c *plan.Cluster) { c.PullSecret = "" }},
		"refused the pull secret": {StepLogin, r.Host, func(c *plan.Cluster) { c.PullSecret = plan.Secret(`{"auths":{"` + r.Host + `":{"auth":"YTpi"}}}`) }},
		"no such image":           {StepFind, r.Host + "/other", nil},
		"is for amd64, s390x":     {StepArchitecture, r.Host, func(c *plan.Cluster) { c.Architecture = "aarch64" }},
	} {
		t.Run(text, func(t *testing.T) {
			c := r.Cluster()
			if tc.change != nil {
				tc.change(c)
			}
			client := newClient(t, c)
			if tc.host == silent.Addr().String() {
				client.patience = 100 * time.Millisecond
			}
			_, err := client.Image(t.Context(), tc.host+"/app:1")
			pull, ok := errors.AsType[*PullError](err)
			if !ok || pull.Attempts[0].Step != tc.step || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), registry.Password) {
				t.Errorf("got %v, want the step %s", err, tc.step)
			}
		})
	}
}

func TestInsecureMirror(t *testing.T) {
	r := registry.InProcess(t, registry.Options{})
	r.Push(t, "app:1", registry.Image{})
	mirror := plan.Mirror{Source: proxied, Mirrors: []string{r.Host}, Insecure: []string{r.Host}, ByTag: true, NeverContactSource: true}
	client := newClient(t, &plan.Cluster{Architecture: "x86_64", PullSecret: r.PullSecret(), Mirrors: []plan.Mirror{mirror}})
	if _, err := client.Image(t.Context(), proxied+"/app:1"); err != nil {
		t.Error(err)
	}
}

// passed stands for the network.
type passed struct{}

var errPassed = errors.New("the request was passed on")

func (passed) RoundTrip(*http.Request) (*http.Response, error) { return nil, errPassed }

func TestNoLoginInTheClear(t *testing.T) {
	for url, want := range map[string]error{
		"http://192.0.2.1:5000/v2/": errPlainHTTP, "https://192.0.2.1:5000/v2/": errPassed, "http://127.0.0.1:5000/v2/": errPassed,
	} {
		request := httptest.NewRequest(http.MethodGet, url, nil)
		host, _ := name.NewRegistry(request.URL.Host)
		if _, err := (httpsOnly{passed{}, host}).RoundTrip(request); !errors.Is(err, want) { //nolint:bodyclose // There is no response.
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestTokenLoginAndBusyRegistry(t *testing.T) {
	var pulling atomic.Bool
	var requests atomic.Int64
	r := registry.InProcess(t, registry.Options{Wrap: func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			_, password, _ := req.BasicAuth()
			switch {
			case !pulling.Load():
				next.ServeHTTP(w, req)
			case requests.Add(1) == 4:
				w.WriteHeader(http.StatusServiceUnavailable)
			case req.URL.Path == "/token" && password == registry.Password:
				_, _ = io.WriteString(w, `{"token":"granted"}`)
			case req.Header.Get("Authorization") == "Bearer granted":
				req.SetBasicAuth(registry.User, registry.Password)
				next.ServeHTTP(w, req)
			default:
				w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service="test"`, req.Host))
				w.WriteHeader(http.StatusUnauthorized)
			}
		})
	}})
	pushed := r.PushRelease(t, registry.Release{})
	pulling.Store(true)
	if rel, err := newClient(t, r.Cluster()).Release(t.Context(), pushed.ByDigest); err != nil || rel.Version != "4.20.0" {
		t.Errorf("got %+v, %v", rel, err)
	}
}

func TestRealStreams(t *testing.T) {
	for _, file := range []string{"stream-rhcos-9.8.json", "stream-scos-c10s.json"} {
		data, err := os.ReadFile(testenv.Shared(t, "contracts", "live-iso", file))
		if err != nil {
			t.Fatal(err)
		}
		for _, arch := range []string{"x86_64", "aarch64"} {
			m, err := ParseStream(data, arch)
			if err != nil || !strings.HasSuffix(m.ISO.Location, arch+".iso") || len(m.ISO.SHA256) != 64 || !strings.HasSuffix(m.RootFS.Location, "rootfs."+arch+".img") {
				t.Errorf("%s, %s: %+v, %v", file, arch, m, err)
			}
		}
		if _, err := ParseStream(data, "riscv64"); err == nil {
			t.Errorf("%s names an ISO for any architecture", file)
		}
	}
}

func TestChoiceOfOSStream(t *testing.T) {
	nine, ten := registry.Stream("x86_64", "nine", nil), registry.Stream("x86_64", "ten", nil)
	rel := &Release{bootImages: fmt.Appendf(nil, "data:\n  stream: '%s'\n  streams: '{\"rhel-10\":%s}'\n", nine, ten)}
	for stream, want := range map[string]string{"": "nine", "rhel-10": "ten", "rhel-11": ""} {
		if m, err := rel.LiveMedia("x86_64", stream); m.ISO.Location != want || (err != nil) != (want == "") {
			t.Errorf("%q: %+v, %v", stream, m, err)
		}
	}
}

func TestARegistryWithoutEndIsGivenUp(t *testing.T) {
	for want, endless := range map[string]http.HandlerFunc{
		"redirected more than": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.URL.Path, http.StatusTemporaryRedirect)
		},
		"too large": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 20<<20)) },
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v2/" {
				endless(w, r)
			}
		}))
		_, err := newClient(t, &plan.Cluster{}).Image(t.Context(), server.Listener.Addr().String()+"/ocp/release:4.21.0")
		if server.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
