//go:build lab && linux

package e2e

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"agentgen/internal/follow/kube"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/isotest"
	"agentgen/test/kubeapi"
	"agentgen/test/testenv"
)

// startCluster runs a real API server as the installer would set it up from the image's signers, behind the API VIP.
func startCluster(t *testing.T, p *plan.Plan) *kubeapi.Server {
	t.Helper()
	files := p.Auth.ClusterTLS
	signer, err := tls.X509KeyPair([]byte(files["kube-apiserver-lb-signer.crt"]), []byte(files["kube-apiserver-lb-signer.key"]))
	check(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	cert, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames: []string{"api." + p.Cluster.Domain()}, NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, signer.Leaf, key.Public(), signer.PrivateKey)
	check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	check(t, err)
	cluster := kubeapi.Start(t, kubeapi.Options{
		ServingCert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		ServingKey:  pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}),
		ClientCA:    []byte(files["admin-kubeconfig-signer.crt"]),
	})

	vip, err := net.Listen("tcp", net.JoinHostPort(p.Cluster.APIVIPs[0].String(), "6443"))
	check(t, err)
	t.Cleanup(func() { _ = vip.Close() })
	go func() {
		for outer, err := vip.Accept(); err == nil; outer, err = vip.Accept() {
			go relay(outer, cluster.Address)
		}
	}()
	return cluster
}

func relay(outer net.Conn, address string) {
	defer outer.Close()
	if inner, err := net.Dial("tcp", address); err == nil {
		go func() { _, _ = io.Copy(inner, outer); _ = inner.Close() }()
		_, _ = io.Copy(outer, inner)
	}
}

// TestLabFollowToAWorkingCluster runs where no name resolves, with nothing but the directory to go by.
func TestLabFollowToAWorkingCluster(t *testing.T) {
	program(t)
	if !testenv.Sealed(t, "192.168.40.21/24") {
		return
	}
	r := rehearse(t, "192.168.40.21:8080")
	for i := range r.plan.Hosts {
		r.boot(t, i, "")
	}
	eventually(t, r.dir, []string{"install", "--yes"}, 0)
	r.steer(t, api.PhaseFailed, "node2 did not reboot")
	eventually(t, r.dir, []string{"wait-for", "bootstrap-complete"}, 5, "node2 did not reboot")
	eventually(t, r.dir, []string{"install", "--yes"}, 0)
	r.steer(t, api.PhaseHandover, "")

	// One wait spans the handover, the silence and the new cluster.
	var log strings.Builder
	wait := exec.CommandContext(t.Context(), program(t), "wait-for", "install-complete", "--dir", r.dir, "--timeout=5m")
	wait.Stdout, wait.Stderr = &log, &log
	check(t, wait.Start())
	eventually(t, r.dir, []string{"wait-for", "bootstrap-complete", "--timeout=2s"}, 5, "in the time allowed")
	r.stop()
	eventually(t, r.dir, []string{"wait-for", "bootstrap-complete", "--timeout=1s"}, 1, "outcome is unknown")

	cluster := startCluster(t, r.plan)
	eventually(t, r.dir, []string{"status"}, 0, "Waiting for bootstrap", "node node1 has not joined")
	cluster.Put(t, kube.ConfigMaps.In("kube-system").Named("bootstrap"), "ConfigMap", "data: {status: complete}")
	eventually(t, r.dir, []string{"agent", "wait-for", "bootstrap-complete"}, 0, "Bootstrap is complete")

	finishInstall(t, r.dir, cluster)
	if err := wait.Wait(); err != nil || !strings.HasSuffix(log.String(), "Console: https://console.apps.example.com\n") {
		t.Errorf("%v\n%s", err, log.String())
	}
	trustRouter(t, r, cluster)
	archive := filepath.Join(t.TempDir(), "gathered.tar.gz")
	eventually(t, r.dir, []string{"gather", "--output", archive}, 0, "not gathered: journals")
	if !strings.Contains(unpack(t, archive), "cluster/clusteroperators.json") {
		t.Error("the archive lacks the operators")
	}
	rotatePassword(t, r, cluster)

	// The same address with other signers is not our cluster.
	eventually(t, r.dir, []string{"rotate", "auth"}, 0)
	eventually(t, r.dir, []string{"status"}, 1, "certificate")
}

func finishInstall(t *testing.T, dir string, cluster *kubeapi.Server) {
	t.Helper()
	versions := kube.Ref{APIVersion: "config.openshift.io/v1", Resource: "clusterversions"}
	operators := kube.Ref{APIVersion: "config.openshift.io/v1", Resource: "clusteroperators"}
	routes := kube.Ref{APIVersion: "route.openshift.io/v1", Resource: "routes"}
	cluster.InstallCRD(t, versions, "ClusterVersion", false)
	cluster.InstallCRD(t, operators, "ClusterOperator", false)
	cluster.InstallCRD(t, routes, "Route", true)

	cluster.Put(t, kube.Nodes.Named("node1"), "Node", `status: {conditions: [{type: Ready, status: "False", message: no CNI}]}`)
	cluster.Put(t, operators.Named("ingress"), "ClusterOperator", `status: {conditions: [{type: Available, status: "False", message: no router}]}`)
	eventually(t, dir, []string{"wait-for", "install-complete", "--timeout=2s"}, 6,
		"node node1 is not ready: no CNI", "node node2 has not joined", "operator ingress is not available: no router")

	cluster.Put(t, operators.Named("ingress"), "ClusterOperator", `status: {conditions: [
  {type: Available, status: "True"}, {type: Progressing, status: "True", message: rolling out}]}`)
	cluster.Put(t, versions.Named("version"), "ClusterVersion", `status: {desired: {version: 4.21.0}, conditions: [
  {type: Available, status: "True"}, {type: Failing, status: "False"}, {type: Progressing, status: "False"}]}`)
	eventually(t, dir, []string{"wait-for", "install-complete", "--timeout=2s"}, 6, "finish progressing: ingress", "rolling out")
	cluster.Put(t, operators.Named("ingress"), "ClusterOperator", `status: {conditions: [
  {type: Available, status: "True"}, {type: Progressing, status: "False", lastTransitionTime: "2020-01-01T00:00:00Z"}]}`)
	eventually(t, dir, []string{"status"}, 0, "Waiting for the console's route")
	cluster.Put(t, kube.Namespaces.Named("openshift-console"), "Namespace", "{}")
	cluster.Put(t, routes.In("openshift-console").Named("console"), "Route",
		`status: {ingress: [{host: console.apps.example.com, conditions: [{type: Admitted, status: "True"}]}]}`)
}

// trustRouter wants a kubeconfig that reaches both the API and a route, and that changes no later image.
func trustRouter(t *testing.T, r *rehearsal, cluster *kubeapi.Server) {
	t.Helper()
	wait, base := []string{"wait-for", "install-complete"}, isotest.File(t, isotest.Options{})
	image := read(t, createImage(t, r.dir, base))
	eventually(t, r.dir, wait, 0, "the router's CA was not added", "default-ingress-cert")

	route := httptest.NewTLSServer(http.NotFoundHandler())
	defer route.Close()
	cluster.Put(t, kube.Namespaces.Named("openshift-config-managed"), "Namespace", "{}")
	cluster.Put(t, kube.ConfigMaps.In("openshift-config-managed").Named("default-ingress-cert"), "ConfigMap",
		fmt.Sprintf("data: {ca-bundle.crt: %q}", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: route.Certificate().Raw})))
	eventually(t, r.dir, wait, 0, "Added the router's CA")
	amended := read(t, r.dir, "auth", "kubeconfig")
	config, err := clientcmd.RESTConfigFromKubeConfig(amended)
	check(t, err)
	client, err := rest.HTTPClientFor(config)
	check(t, err)
	answer, err := client.Get(route.URL)
	check(t, err)
	check(t, answer.Body.Close())

	eventually(t, r.dir, wait, 0, "is installed")
	if !bytes.Equal(read(t, createImage(t, r.dir, base)), image) {
		t.Error("the next image differs")
	}
	if !bytes.Equal(read(t, r.dir, "auth", "kubeconfig"), amended) {
		t.Error("another wait or a build changed the kubeconfig again")
	}
}

func rotatePassword(t *testing.T, r *rehearsal, cluster *kubeapi.Server) {
	t.Helper()
	rotate, kubeadmin := []string{"rotate", "kubeadmin-password"}, kube.Secrets.In("kube-system").Named("kubeadmin")
	eventually(t, r.dir, rotate, 1, "has no kubeadmin user")
	cluster.Put(t, kubeadmin, "Secret", "stringData: {kubeadmin: '"+string(r.plan.Auth.ClusterTLS["kubeadmin-password.hash"])+"'}")
	old := read(t, r.dir, "auth", "kubeadmin-password")

	output := eventually(t, r.dir, rotate, 0, "new kubeadmin password")
	now := read(t, r.dir, "auth", "kubeadmin-password")
	var stored struct{ Data map[string][]byte }
	check(t, cluster.Client.Get(t.Context(), kubeadmin, &stored))
	if hash := stored.Data["kubeadmin"]; bcrypt.CompareHashAndPassword(hash, now) != nil || bcrypt.CompareHashAndPassword(hash, old) == nil {
		t.Error("the cluster does not take the new password alone")
	}
	if strings.Contains(output.String(), string(now)) {
		t.Error("the password was printed")
	}
}
