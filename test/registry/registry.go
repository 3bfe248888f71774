// Package registry starts a container registry with TLS and a password, and pushes synthetic OpenShift releases to it.
package registry

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	inprocess "github.com/google/go-containerregistry/pkg/registry"
	"golang.org/x/crypto/bcrypt"

	"agentgen/internal/shared/plan"
	"agentgen/test/daemon"
)

// The one login that a registry takes.
const (
	User     = "mirror"
	Password = "registry-test-password"
)

// Options vary a registry.
type Options struct {
	// Names are host names and addresses for the certificate, beside 127.0.0.1 and localhost.
	Names []string
	// Wrap, if set, stands in front of an in-process registry, to watch or spoil requests.
	Wrap func(http.Handler) http.Handler
}

// Registry is a running registry. It ends with the test.
type Registry struct {
	// Host is 127.0.0.1:PORT.
	Host string
	// CA is the certificate that clients must trust, in PEM.
	CA string

	client *http.Client
	// Down stops the registry. Up, for the real one only, starts it again with the same address and content.
	Down, Up func()
}

// InProcess starts go-containerregistry's registry, which needs no other program.
func InProcess(t testing.TB, o Options) *Registry {
	t.Helper()
	certs := newCertificates(t, o.Names)
	open := inprocess.New(inprocess.Logger(log.New(io.Discard, "", 0)))
	var handler http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != User || password != Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "wrong login", http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	})
	if o.Wrap != nil {
		handler = o.Wrap(handler)
	}
	pair, err := tls.X509KeyPair(certs.leaf, certs.key)
	check(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return &Registry{Host: server.Listener.Addr().String(), CA: string(certs.ca), client: certs.client(), Down: server.Close}
}

const configFormat = `version: 0.1
log: {level: warn}
storage: {filesystem: {rootdirectory: %[1]s/data}}
auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}
http:
  addr: %[2]s
  tls: {certificate: %[1]s/tls.crt, key: %[1]s/tls.key}
`

// Start starts the real docker-registry. The test is skipped if it is not installed.
func Start(t testing.TB, o Options) *Registry {
	t.Helper()
	certs, dir := newCertificates(t, o.Names), t.TempDir()
	r := &Registry{Host: daemon.FreeAddress(t), CA: string(certs.ca), client: certs.client()}
	hash, err := bcrypt.GenerateFromPassword([]byte(Password), bcrypt.MinCost)
	check(t, err)
	for name, content := range map[string][]byte{
		"tls.crt":    certs.leaf,
		"tls.key":    certs.key,
		"htpasswd":   fmt.Appendf(nil, "%s:%s\n", User, hash),
		"config.yml": fmt.Appendf(nil, configFormat, dir, r.Host),
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	r.Up = func() {
		process := daemon.Start(t, "docker-registry", "serve", filepath.Join(dir, "config.yml"))
		process.AwaitPort(t, r.Host)
		r.Down = process.Stop
	}
	r.Up()
	return r
}

// Port returns the registry's port, for clients that reach it under another name.
func (r *Registry) Port() string {
	_, port, _ := net.SplitHostPort(r.Host)
	return port
}

// PullSecret returns a pull secret with the login for the registry, and for each further HOST:PORT that it goes by.
func (r *Registry) PullSecret(aliases ...string) plan.Secret {
	login := base64.StdEncoding.EncodeToString([]byte(User + ":" + Password))
	entries := fmt.Sprintf(`%q:{"auth":%q}`, r.Host, login)
	for _, alias := range aliases {
		entries += fmt.Sprintf(`,%q:{"auth":%q}`, alias, login)
	}
	return plan.Secret(`{"auths":{` + entries + `}}`)
}

// Cluster returns the settings of an x86_64 cluster that trusts the registry and can log in to it.
func (r *Registry) Cluster() *plan.Cluster {
	return &plan.Cluster{Architecture: "x86_64", PullSecret: r.PullSecret(), TrustBundle: r.CA}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
