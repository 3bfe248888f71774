package kube_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"agentgen/internal/follow/kube"
	"agentgen/test/daemon"
	"agentgen/test/kubeapi"
)

// TestMain lets the test binary play a credential plugin, which counts its runs in a file.
func TestMain(m *testing.M) {
	counter := os.Getenv("PLUGIN_COUNTER")
	if counter == "" {
		os.Exit(m.Run())
	}
	if !strings.Contains(os.Getenv("KUBERNETES_EXEC_INFO"), `"kind":"ExecCredential"`) || os.Args[1] == "fail" {
		fmt.Fprintln(os.Stderr, "the session has expired")
		os.Exit(1)
	}
	runs, _ := os.ReadFile(counter)
	_ = os.WriteFile(counter, append(runs, '.'), 0o600)
	switch {
	case os.Args[1] == "hang":
		time.Sleep(2 * time.Second)
		os.Exit(1)
	case os.Args[1] == "once" && len(runs) > 0:
		os.Exit(1)
	case os.Args[1] == "once":
		os.Args[1] = "2999-01-01T00:00:00Z"
	}
	fmt.Printf(`{"apiVersion": %q, "kind": "ExecCredential", "status": {"token": "run-%d", "expirationTimestamp": %q}}`, pluginAPI, len(runs)+1, os.Args[1])
}

const pluginAPI = "client.authentication.k8s.io/v1"

// serve starts a TLS server, valid for 127.0.0.1 and example.com, and returns its kubeconfig cluster entry.
func serve(t *testing.T, handler http.HandlerFunc) (*httptest.Server, map[string]any) {
	s := httptest.NewUnstartedServer(handler)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	return s, map[string]any{"server": s.URL, "certificate-authority-data": ca}
}

func echoToken(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%q", strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

func write(t *testing.T, dir, name string, data []byte) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, cluster, user map[string]any, fallback ...string) *kube.Client {
	c, err := kube.Open(kube.Options{Kubeconfig: write(t, t.TempDir(), "config", kubeapi.Kubeconfig(t, cluster, user)), Fallback: fallback})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func wantToken(t *testing.T, c *kube.Client, want string) {
	t.Helper()
	var got string
	if err := c.GetPath(t.Context(), "/", &got); err != nil || got != want {
		t.Errorf("the server saw the token %q (%v), want %q", got, err, want)
	}
}

func TestKubeconfigListIsMerged(t *testing.T) {
	s, cluster := serve(t, echoToken)
	first, second := t.TempDir(), t.TempDir()
	write(t, first, "token", []byte("from-file\n"))
	write(t, second, "ca.crt", cluster["certificate-authority-data"].([]byte))
	t.Setenv("KUBECONFIG", strings.Join([]string{
		filepath.Join(first, "absent"),
		write(t, first, "config", []byte("\ufeffcurrent-context: a\r\nusers: [{name: a, user: {tokenFile: token}}]\r\n")),
		write(t, second, "config", fmt.Appendf(nil, `
current-context: b
clusters: [{name: c, cluster: {server: %q, certificate-authority: ca.crt}}]
users: [{name: a, user: {token: shadowed}}, {name: b, user: {token: inline}}]
contexts: [{name: a, context: {cluster: c, user: a}}, {name: b, context: {cluster: c, user: b}}]
`, s.URL)),
	}, string(os.PathListSeparator)))
	for context, want := range map[string]string{"": "from-file", "b": "inline"} {
		c, err := kube.Open(kube.Options{Context: context})
		if err != nil {
			t.Fatal(err)
		}
		wantToken(t, c, want)
	}
}

func TestBadKubeconfig(t *testing.T) {
	const context = "contexts: [{name: a, context: {cluster: c, user: u}}]\n"
	const cluster = context + "clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]\n"
	for text, want := range map[string]string{
		"users: [{user: {token: hunter2, ": "not a well-formed kubeconfig",
		"":                                 "defines no context",
		"current-context: b\n" + context:   `no context "b"; choose one of: a`,
		context:                            `cluster "c", which is not defined`,
		cluster:                            `user "u", who is not defined`,
		cluster + "users: [{name: u, user: {username: x, password: hunter2}}]":                                                         "use a client certificate",
		cluster + "users: [{name: u, user: {client-key-data: aHVudGVyMg==}}]":                                                          "client certificate",
		cluster + "users: [{name: u, user: {token: hunter2}}, {name: u}]":                                                              "not a well-formed kubeconfig",
		context + "users: [{name: u}]\nclusters: [{name: c, cluster: {server: 'https://127.0.0.1:1', proxy-url: 'me:hunter2@proxy'}}]": "proxy-url",
		context + "users: [{name: u}]\nclusters: [{name: c, cluster: {server: 'https://me:hunter2@127.0.0.1:1'}}]":                     "https://HOST",
		context + "users: [{name: u}]\nclusters: [{name: c, cluster: {server: 'http://[::1]'}}]":                                       "https://HOST",
	} {
		_, err := kube.Open(kube.Options{Kubeconfig: write(t, t.TempDir(), "config", []byte(text))})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

// withPlugin returns a client whose user runs command, or this program, and the file that takes the place of stderr.
func withPlugin(t *testing.T, cluster map[string]any, command, arg string) (*kube.Client, string) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	before := os.Stderr
	os.Stderr = stderr
	t.Cleanup(func() { os.Stderr, _ = before, stderr.Close() })
	return open(t, cluster, map[string]any{"exec": map[string]any{
		"apiVersion": pluginAPI, "command": cmp.Or(command, self), "args": []string{arg}, "installHint": "Get the CLI.",
		"env": []any{map[string]string{"name": "PLUGIN_COUNTER", "value": filepath.Join(t.TempDir(), "runs")}},
	}}), stderr.Name()
}

func TestCredentialPlugin(t *testing.T) {
	_, cluster := serve(t, echoToken)
	c, _ := withPlugin(t, cluster, "", time.Now().Add(time.Hour).Format(time.RFC3339))
	wantToken(t, c, "run-1")
	wantToken(t, c, "run-1")

	c, _ = withPlugin(t, cluster, "", time.Now().Add(-time.Hour).Format(time.RFC3339))
	var first, second string
	if err := errors.Join(c.GetPath(t.Context(), "/", &first), c.GetPath(t.Context(), "/", &second)); err != nil || first == second {
		t.Errorf("the expired token %q was followed by %q (%v)", first, second, err)
	}
}

func TestFailingCredentialPlugin(t *testing.T) {
	_, cluster := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	for _, tc := range []struct{ command, arg, want, stderr string }{
		{"", "fail", "exit code 1", "the session has expired\n"},
		{"no-such-plugin", "", "Get the CLI.", ""},
		{"", "hunter2", "printed no ExecCredential", ""},
		{"", "once", "HTTP 401", ""}, // client-go logs that the plugin's second run failed.
	} {
		c, stderr := withPlugin(t, cluster, tc.command, tc.arg)
		err := c.GetPath(t.Context(), "/", nil)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") || kube.IsTransient(err) {
			t.Errorf("got %v, want %q", err, tc.want)
		}
		if got, _ := os.ReadFile(stderr); string(got) != tc.stderr {
			t.Errorf("%s: stderr holds %q, want %q", tc.want, got, tc.stderr)
		}
	}
}

func TestAPluginThatHangsEndsWithTheContext(t *testing.T) {
	_, cluster := serve(t, echoToken)
	c, _ := withPlugin(t, cluster, "", "hang")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := c.GetPath(ctx, "/", nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func untrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}

func TestFallbackVerifiesTheName(t *testing.T) {
	s, cluster := serve(t, echoToken)
	user, address := map[string]any{"token": "t"}, s.Listener.Addr().String()
	cluster["server"] = "https://" + daemon.FreeAddress(t)
	if err := open(t, cluster, user).GetPath(t.Context(), "/", nil); !kube.IsUnreachable(err) || untrusted(err) {
		t.Errorf("with no fallback: %v", err)
	}
	wantToken(t, open(t, cluster, user, daemon.FreeAddress(t), address), "t")

	// The certificate covers the fallback address but not this name.
	cluster["tls-server-name"] = "api.other.test"
	if err := open(t, cluster, user, address).GetPath(t.Context(), "/", nil); !untrusted(err) {
		t.Errorf("with the wrong name: %v", err)
	}
}

func TestFallbackOnlySkipsTheName(t *testing.T) {
	_, cluster := serve(t, echoToken)
	path := write(t, t.TempDir(), "config", kubeapi.Kubeconfig(t, cluster, nil))
	c, err := kube.Open(kube.Options{Kubeconfig: path, Fallback: []string{daemon.FreeAddress(t)}, FallbackOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	if err := c.GetPath(t.Context(), "/", nil); !kube.IsUnreachable(err) {
		t.Errorf("got %v", err)
	}
}

func TestWriteIsNotRepeated(t *testing.T) {
	var requests atomic.Int32
	s, cluster := serve(t, func(http.ResponseWriter, *http.Request) {
		requests.Add(1)
		panic(http.ErrAbortHandler)
	})
	err := open(t, cluster, nil, s.Listener.Addr().String()).Create(t.Context(), kube.Nodes, "x", nil)
	if !kube.IsUnreachable(err) || requests.Load() != 1 {
		t.Errorf("%d requests, %v", requests.Load(), err)
	}
}

func TestListFollowsPages(t *testing.T) {
	_, cluster := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{"": `{"metadata": {"continue": "n"}, "items": [1]}`, "n": `{"items": [2]}`}[r.FormValue("continue")])
	})
	if got, err := kube.List[int](t.Context(), open(t, cluster, nil), kube.Nodes, ""); fmt.Sprint(got) != "[1 2]" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRefusalsAreNotUnreachable(t *testing.T) {
	for status, is := range map[int]func(error) bool{401: kube.IsDenied, 403: kube.IsDenied, 404: kube.IsNotFound, 409: kube.IsConflict, 503: kube.IsTransient} {
		_, cluster := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, `{"message": "because"}`, status) })
		err := open(t, cluster, nil).Get(t.Context(), kube.Nodes.Named("a"), nil)
		if !is(err) || kube.IsUnreachable(err) || !strings.Contains(err.Error(), "because") {
			t.Errorf("HTTP %d gave %v", status, err)
		}
	}
}
