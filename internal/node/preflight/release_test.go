package preflight

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
)

const digest = "@sha256:0123"

func pullSecret(registry, password string) plan.Secret {
	return plan.Secret(fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, registry, base64.StdEncoding.EncodeToString([]byte("user:"+password))))
}

// serveRegistry puts a registry with token authentication at example.com, the name in httptest's certificate.
func (f *fixture) serveRegistry() (trustBundle string) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && password == "s3cret" && strings.HasSuffix(r.FormValue("scope"), "release:pull"):
			fmt.Fprint(w, `{"token":"granted"}`)
		case r.Header.Get("Authorization") != "Bearer granted":
			w.Header().Set("WWW-Authenticate", `Bearer realm="https://example.com/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/v2/mirror/release/manifests/"+digest[1:]:
			fmt.Fprint(w, `{"schemaVersion":2}`)
		default:
			http.NotFound(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	f.t.Cleanup(server.Close)
	f.segment.servers["example.com:443"] = server.Listener.Addr().String()
	f.plan.Release.Image = "source.example.org/ocp/release" + digest
	f.plan.Cluster.Mirrors = []plan.Mirror{{Source: "source.example.org/ocp", Mirrors: []string{"example.com/mirror"}}}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func (f *fixture) expectRelease(want string, words ...string) {
	f.t.Helper()
	if check := f.expect(checkRelease, "release-image", want, words...); strings.Contains(fmt.Sprint(check), "s3cret") {
		f.t.Errorf("a password is shown: %+v", check)
	}
}

func TestRelease(t *testing.T) {
	f := newFixture(t)
	bundle, c := f.serveRegistry(), &f.plan.Cluster
	f.expectRelease("blocks", "The certificate of example.com is not trusted", "Acme Co", "additionalTrustBundle", "source.example.org does not resolve")
	c.Mirrors[0].Insecure = c.Mirrors[0].Mirrors
	f.expectRelease("blocks", "example.com wants credentials, and the pull secret has none for it (401 Unauthorized).")
	c.Mirrors[0].Insecure, c.TrustBundle, c.PullSecret = nil, bundle, pullSecret("example.com", "s3cret-but-old")
	f.expectRelease("blocks", "example.com refuses the pull secret's credentials for mirror/release")
	c.PullSecret = pullSecret("example.com/mirror", "s3cret")
	f.expectRelease("ok", "The release can be pulled from example.com/mirror/release.")

	c.Mirrors[0].Mirrors = []string{"example.com/mirror/elsewhere"}
	f.expectRelease("blocks", "example.com does not have mirror/elsewhere/release"+digest)
	f.segment.servers["192.0.2.8:443"] = f.segment.servers["example.com:443"]
	c.Mirrors[0].Mirrors = []string{"192.0.2.8/mirror", "192.0.2.9/mirror"}
	f.expectRelease("blocks", "The certificate of 192.0.2.8 is for another name", "192.0.2.9 cannot be reached: no route to host.")
	f.plan.Release.Image = "source.example.org/ocp/release:4.18.1"
	c.Mirrors[0].Mirrors = []string{"example.com/mirror"}
	f.expectRelease("blocks", "example.com does not have mirror/release:4.18.1")
}

func TestReleaseFromSomethingElse(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome</html>") }))
	defer server.Close()
	f.segment.servers["example.com:5000"] = server.Listener.Addr().String()
	f.plan.Release.Image = "example.com:5000/release"
	f.expectRelease("blocks", "example.com:5000 does not speak HTTPS.")
	f.plan.Cluster.Mirrors = []plan.Mirror{{Source: "example.com:5000", ByTag: true, Mirrors: []string{"example.com:5000/m"}, Insecure: []string{"example.com:5000/m"}}}
	f.expectRelease("blocks", "what answers is not a registry")
}

func TestReleaseThroughProxy(t *testing.T) {
	f := newFixture(t)
	c := &f.plan.Cluster
	c.TrustBundle, c.PullSecret = f.serveRegistry(), pullSecret("https://example.com/v1/", "s3cret")
	registry := f.segment.servers["example.com:443"]
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("me:s3cret")) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		far, err := net.Dial("tcp", registry)
		if err != nil {
			t.Error(err)
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near) }()
		_, _ = io.Copy(near, far)
	}))
	defer proxy.Close()

	c.Proxy = plan.Proxy{HTTPS: "http://me:s3cret@192.0.2.7:3128", NoProxy: ".example.org,example.com"}
	f.expectRelease("ok")
	c.Proxy.NoProxy = ""
	f.expectRelease("blocks", "The proxy 192.0.2.7:3128 cannot be reached: no route to host.")
	f.segment.servers = map[string]string{"192.0.2.7:3128": proxy.Listener.Addr().String()}
	f.expectRelease("ok")
	c.Proxy.HTTPS = "http://me:s3cret-but-old@192.0.2.7:3128"
	f.expectRelease("blocks", "The proxy 192.0.2.7:3128 wants a user name and password", "407")
}

func TestReleaseIsSoughtOnTheMirrorThatPodmanTakes(t *testing.T) {
	f := newFixture(t)
	bundle := f.serveRegistry()
	c, findings := manifest.Load(t.Context(), fstest.MapFS{"install-config.yaml": {Data: fmt.Appendf(nil, `
{apiVersion: v1, metadata: {name: demo}, baseDomain: example.com, platform: {none: {}}, pullSecret: %q, additionalTrustBundle: %q,
 imageDigestSources: [{source: "*.example.org", mirrors: [example.com/mirror]}, {source: source.example.org, mirrors: [example.com/exact]}]}`,
		string(pullSecret("example.com", "s3cret")), bundle)}}, ".", manifest.Flags{})
	if f.plan.Cluster = c.Plan().Cluster; len(f.plan.Cluster.Mirrors) != 2 {
		t.Fatal(findings)
	}
	f.plan.Release.Image = "source.example.org/release" + digest
	f.expectRelease("blocks", "example.com does not have exact/release")
	f.plan.Release.Image = "other.example.org/release" + digest
	f.expectRelease("ok", "The release can be pulled from example.com/mirror/release.")
}
