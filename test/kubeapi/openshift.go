package kubeapi

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"agentgen/internal/follow/kube"
)

// ClusterID is that of every cluster that PutOpenShift describes.
const ClusterID = "41940ee8-ec99-43de-8766-174381b4921d"

// The collections that a test of adding nodes may change.
var (
	ClusterVersions = kube.Ref{APIVersion: "config.openshift.io/v1", Resource: "clusterversions"}
	Infrastructures = kube.Ref{APIVersion: "config.openshift.io/v1", Resource: "infrastructures"}
	Proxies         = kube.Ref{APIVersion: "config.openshift.io/v1", Resource: "proxies"}
	MirrorSets      = kube.Ref{APIVersion: "config.openshift.io/v1", Resource: "imagedigestmirrorsets"}
	MachineConfigs  = kube.Ref{APIVersion: "machineconfiguration.openshift.io/v1", Resource: "machineconfigs"}
	requests        = kube.Ref{APIVersion: "certificates.k8s.io/v1", Resource: "certificatesigningrequests"}
	rbac            = kube.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Resource: "clusterrolebindings"}
)

// OpenShift is an installed bare-metal cluster.
type OpenShift struct {
	// Domain is NAME.BASEDOMAIN.
	Domain, Version, Release           string
	MachineNetwork, APIVIP, IngressVIP string
	PullSecret, SSHKey, TrustBundle    string
	// Mirror stands in for Source.
	Source, Mirror string
	// ConfigCA verifies the machine config server, which is on the API VIP.
	ConfigCA string
	// Masters gives each one's address, by its name.
	Masters map[string]string
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// PutOpenShift stores the objects from which a cluster's new nodes are set up, shaped as its installer and operators leave them.
func (s *Server) PutOpenShift(t testing.TB, c OpenShift) {
	t.Helper()
	for kind, ref := range map[string]kube.Ref{
		"ClusterVersion": ClusterVersions, "Infrastructure": Infrastructures, "Proxy": Proxies, "ImageDigestMirrorSet": MirrorSets, "MachineConfig": MachineConfigs,
	} {
		s.InstallCRD(t, ref, kind, false)
	}
	put := func(ref kube.Ref, kind, format string, args ...any) {
		s.Put(t, ref, kind, fmt.Sprintf(format, args...))
	}
	for _, name := range []string{"openshift-config", "openshift-machine-api"} {
		s.Put(t, kube.Namespaces.Named(name), "Namespace", "")
	}
	put(ClusterVersions.Named("version"), "ClusterVersion", `
spec: {clusterID: %s}
status:
  desired: {version: %q, image: %q}
  history: [{state: Completed, version: %[2]q, image: %[3]q}, {state: Completed, version: 4.16.0, image: "registry.example.com/older:1"}]`,
		ClusterID, c.Version, c.Release)
	put(Infrastructures.Named("cluster"), "Infrastructure", `
spec: {platformSpec: {type: BareMetal, baremetal: {}}}
status:
  apiServerURL: https://api.%s:6443
  apiServerInternalURI: https://api-int.%[1]s:6443
  platform: BareMetal
  platformStatus:
    type: BareMetal
    baremetal: {apiServerInternalIP: %s, apiServerInternalIPs: [%[2]s], ingressIP: %s, ingressIPs: [%[3]s], loadBalancer: {type: OpenShiftManagedDefault}}`,
		c.Domain, c.APIVIP, c.IngressVIP)
	s.Put(t, Proxies.Named("cluster"), "Proxy", `{spec: {trustedCA: {name: ""}}, status: {}}`)
	put(kube.ConfigMaps.In("kube-system").Named("cluster-config-v1"), "ConfigMap", `
data:
  install-config: |
    apiVersion: v1
    networking:
      networkType: OVNKubernetes
      machineNetwork: [{cidr: %s}]
      clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
      serviceNetwork: [172.30.0.0/16]
    pullSecret: ""
    sshKey: %q`, c.MachineNetwork, c.SSHKey)
	put(kube.Secrets.In("openshift-config").Named("pull-secret"), "Secret", `{type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: %q}}`, encoded(c.PullSecret))
	put(kube.ConfigMaps.In("openshift-config").Named("user-ca-bundle"), "ConfigMap", `data: {ca-bundle.crt: %q}`, c.TrustBundle)
	put(MirrorSets.Named("image-digest-mirror"), "ImageDigestMirrorSet", `spec: {imageDigestMirrors: [{source: %q, mirrors: [%q]}]}`, c.Source, c.Mirror)
	put(kube.Secrets.In("openshift-machine-api").Named("worker-user-data-managed"), "Secret", `data: {userData: %q}`, encoded(fmt.Sprintf(
		`{"ignition":{"config":{"merge":[{"source":"https://%s:22623/config/worker"}]},"security":{"tls":{"certificateAuthorities":[{"source":"data:text/plain;charset=utf-8;base64,%s"}]}},"version":"3.2.0"}}`,
		c.APIVIP, encoded(c.ConfigCA))))
	s.PutMachineConfig(t, "worker", "99-worker-ssh", fmt.Sprintf(`config: {passwd: {users: [{name: core, sshAuthorizedKeys: [%q]}]}}`, c.SSHKey+"\n"))
	for name, address := range c.Masters {
		s.PutNode(t, name, "master", address, true)
	}
	s.Allow(t, "system:node-bootstrapper", "system:authenticated")
}

// Allow gives a group a cluster role.
func (s *Server) Allow(t testing.TB, role, group string) {
	t.Helper()
	s.Put(t, rbac.Named(role+"-"+group), "ClusterRoleBinding", fmt.Sprintf(
		`{roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %q}, subjects: [{kind: Group, name: %q}]}`, role, group))
}

// PutMachineConfig stores one for a role. spec is the content of a flow mapping.
func (s *Server) PutMachineConfig(t testing.TB, role, name, spec string) {
	t.Helper()
	s.Put(t, MachineConfigs.Named(name), "MachineConfig", fmt.Sprintf(`{metadata: {labels: {machineconfiguration.openshift.io/role: %s}}, spec: {%s}}`, role, spec))
}

// PutNode registers a node or changes its status, as its kubelet would.
func (s *Server) PutNode(t testing.TB, name, role, address string, ready bool) {
	t.Helper()
	condition, ref := `status: "False", message: no CNI configuration file`, kube.Nodes.Named(name)
	if ready {
		condition = `status: "True", message: kubelet is posting ready status`
	}
	s.Put(t, ref, "Node", fmt.Sprintf(`metadata: {labels: {node-role.kubernetes.io/%s: ""}}`, role))
	ref.Subresource = "status"
	s.Put(t, ref, "Node", fmt.Sprintf(`
status:
  addresses: [{type: InternalIP, address: %q}, {type: Hostname, address: %s}]
  nodeInfo: {architecture: amd64}
  conditions: [{type: Ready, %s}]`, address, name, condition))
}

// As returns the path of a kubeconfig whose requests the server takes as those of another user.
func (s *Server) As(t testing.TB, user string, groups ...string) string {
	t.Helper()
	config, err := clientcmd.LoadFromFile(s.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	config.AuthInfos["lab"].Impersonate, config.AuthInfos["lab"].ImpersonateGroups = user, groups
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*config, path); err != nil {
		t.Fatal(err)
	}
	return path
}

// Request is a certificate signing request and its sender.
type Request struct {
	User, Signer   string
	Groups, Usages []string
	x509.CertificateRequest
}

// ClientRequest is the first request of a new node's kubelet.
func ClientRequest(node string) Request {
	return Request{
		User: "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper", Signer: "kubernetes.io/kube-apiserver-client-kubelet",
		Usages:             []string{"digital signature", "client auth"},
		CertificateRequest: x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}},
	}
}

// ServingRequest is its second.
func ServingRequest(node string, addresses ...string) Request {
	r := ClientRequest(node)
	r.User, r.Groups, r.Signer = r.Subject.CommonName, []string{"system:nodes"}, "kubernetes.io/kubelet-serving"
	r.Usages, r.DNSNames = []string{"digital signature", "server auth"}, []string{node}
	for _, address := range addresses {
		r.IPAddresses = append(r.IPAddresses, net.ParseIP(address))
	}
	return r
}

// Ask makes a key and sends the request, under the given name.
func (s *Server) Ask(t testing.TB, name string, r Request) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &r.CertificateRequest, key)
	if err != nil {
		t.Fatal(err)
	}
	client, err := kube.Open(kube.Options{Kubeconfig: s.As(t, r.User, r.Groups...)})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := client.Create(t.Context(), requests, map[string]any{
		"apiVersion": requests.APIVersion, "kind": "CertificateSigningRequest", "metadata": kube.Meta{Name: name},
		"spec": map[string]any{"request": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}), "signerName": r.Signer, "usages": r.Usages},
	}, nil); err != nil {
		t.Fatalf("sending the request %s: %v", name, err)
	}
}

// Approved returns the names of the approved requests, in order.
func (s *Server) Approved(t testing.TB) (names []string) {
	t.Helper()
	all, err := kube.List[struct {
		Metadata kube.Meta
		Status   struct{ Conditions kube.Conditions }
	}](t.Context(), s.Client, requests, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range all {
		if r.Status.Conditions.True("Approved") {
			names = append(names, r.Metadata.Name)
		}
	}
	slices.Sort(names)
	return names
}
