// Package kubeapi runs a real etcd and kube-apiserver on loopback for a test. No controller runs, so objects stay
// exactly as the test and the code under test leave them.
package kubeapi

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"agentgen/internal/follow/kube"
	"agentgen/test/daemon"
)

// Options are what a test may bring of its own. All are PEM.
type Options struct {
	// ServingCert (which may be a chain) and ServingKey replace the self-signed certificate for 127.0.0.1.
	ServingCert, ServingKey []byte
	// ClientCA signs the client certificates that the server accepts.
	ClientCA []byte
}

// Server is a running API server. It stops when the test ends.
type Server struct {
	// Address is 127.0.0.1:PORT.
	Address string
	// Token belongs to an administrator.
	Token string
	// Kubeconfig is the path of a file for that administrator. It verifies the server only when the serving
	// certificate is not the test's own.
	Kubeconfig string
	// Client uses Kubeconfig.
	Client *kube.Client

	apiserver *daemon.Process
}

// Start returns a server that is ready and has its system namespaces.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	etcd := startEtcd(t, dir)
	s := &Server{Address: daemon.FreeAddress(t), Token: "lab-administrator"}
	cert, key := SelfSigned(t, "127.0.0.1")
	cluster := map[string]any{"server": "https://" + s.Address, "certificate-authority-data": cert}
	signing := write("signing.key", key)
	if o.ServingCert != nil {
		cert, key = o.ServingCert, o.ServingKey
		cluster = map[string]any{"server": "https://" + s.Address, "insecure-skip-tls-verify": true}
	}
	_, port, _ := net.SplitHostPort(s.Address)
	args := []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.1.0.0/24", "--cert-dir=" + dir,
		"--tls-cert-file=" + write("serving.crt", cert), "--tls-private-key-file=" + write("serving.key", key),
		"--service-account-issuer=https://" + s.Address, "--service-account-key-file=" + signing, "--service-account-signing-key-file=" + signing,
		"--token-auth-file=" + write("tokens.csv", []byte(s.Token+",admin,1,system:masters\n")), "--authorization-mode=RBAC",
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition", "--enable-priority-and-fairness=false", "--watch-cache=false",
	}
	if o.ClientCA != nil {
		args = append(args, "--client-ca-file="+write("client-ca.crt", o.ClientCA))
	}
	s.apiserver = daemon.Start(t, "kube-apiserver", args...)
	s.Kubeconfig = write("kubeconfig", Kubeconfig(t, cluster, map[string]any{"token": s.Token}))
	var err error
	if s.Client, err = kube.Open(kube.Options{Kubeconfig: s.Kubeconfig}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Client.Close)
	s.apiserver.Await(t, func() error { return s.Client.GetPath(t.Context(), "/readyz", nil) })
	for _, name := range []string{"default", "kube-system"} {
		s.apiserver.Await(t, func() error { return s.Client.Get(t.Context(), kube.Namespaces.Named(name), nil) })
	}
	return s
}

func startEtcd(t testing.TB, dir string) (url string) {
	t.Helper()
	address, peer := daemon.FreeAddress(t), "http://"+daemon.FreeAddress(t)
	url = "http://" + address
	etcd := daemon.Start(t, "etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	etcd.AwaitPort(t, address)
	return url
}

// Stop ends the API server early, so that it can no longer be reached.
func (s *Server) Stop() { s.apiserver.Stop() }

// Kubeconfig returns a kubeconfig with one context, from the fields of its cluster and its user.
func Kubeconfig(t testing.TB, cluster, user map[string]any) []byte {
	t.Helper()
	data, err := yaml.Marshal(map[string]any{
		"apiVersion": "v1", "kind": "Config", "current-context": "lab",
		"clusters": []any{map[string]any{"name": "lab", "cluster": cluster}},
		"users":    []any{map[string]any{"name": "lab", "user": user}},
		"contexts": []any{map[string]any{"name": "lab", "context": map[string]any{"cluster": "lab", "user": "lab"}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// InstallCRD defines a kind with any fields, and waits until it is served. It has no status subresource, so a test
// writes status with the rest of the object.
func (s *Server) InstallCRD(t testing.TB, ref kube.Ref, kind string, namespaced bool) {
	t.Helper()
	group, version, _ := strings.Cut(ref.APIVersion, "/")
	scope := "Cluster"
	if namespaced {
		scope = "Namespaced"
	}
	crds := kube.Ref{APIVersion: "apiextensions.k8s.io/v1", Resource: "customresourcedefinitions"}
	s.Put(t, crds.Named(ref.Resource+"."+group), "CustomResourceDefinition", fmt.Sprintf(`
spec:
  group: %s
  scope: %s
  names: {plural: %s, kind: %s}
  versions:
  - {name: %s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, scope, ref.Resource, kind, version))
	s.apiserver.Await(t, func() error {
		_, err := kube.List[struct{}](t.Context(), s.Client, ref, "")
		return err
	})
}

// Put creates the object at ref from YAML, or merges the YAML into the object that is there. The YAML needs no
// apiVersion, kind or name.
func (s *Server) Put(t testing.TB, ref kube.Ref, kind, body string) {
	t.Helper()
	if err := s.put(t.Context(), ref, kind, body); err != nil {
		t.Fatalf("putting %s %s: %v", kind, ref.Name, err)
	}
}

func (s *Server) put(ctx context.Context, ref kube.Ref, kind, body string) error {
	object := map[string]any{}
	if err := yaml.Unmarshal([]byte(body), &object); err != nil {
		return err
	}
	if object == nil {
		object = map[string]any{}
	}
	metadata, ok := object["metadata"].(map[string]any)
	if !ok {
		metadata = map[string]any{}
	}
	metadata["name"] = ref.Name
	object["apiVersion"], object["kind"], object["metadata"] = ref.APIVersion, kind, metadata
	err := s.Client.Patch(ctx, ref, object, nil)
	if kube.IsNotFound(err) {
		return s.Client.Create(ctx, ref, object, nil)
	}
	return err
}
