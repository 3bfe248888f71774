package check

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/pkg/diag"
)

// site describes a cluster by how it differs from a sound compact one, and can be written in either input form.
// A key "N.key" sets a key of host N, and "*.key" one of every host, with # standing for the host's number.
type site map[string]string

var sound = site{
	"name": "lab", "domain": "example.com", "masters": "3", "arbiters": "0", "workers": "0", "arch": "amd64",
	"machine": "{cidr: 10.0.1.0/24}", "pods": "{cidr: 10.128.0.0/14, hostPrefix: 23}", "services": "172.30.0.0/16", "networkType": "OVNKubernetes",
	"platform": "baremetal", "vips": "apiVIPs: [10.0.1.5], ingressVIPs: [10.0.1.6]",
	"pullSecret": `{"auths":{"quay.io":{"auth":"dXNlcjpodW50ZXIy"}}}`,
	"release":    "quay.io/openshift-release-dev/ocp-release:4.21.0-multi",
	"rendezvous": "10.0.1.11", "hosts": "3",

	"*.hostname": "node#", "*.role": "master", "*.map": "{name: eth0, macAddress: '52:54:00:00:00:0#'}",
	"*.ip": "10.0.1.1#", "*.length": "24", "*.gateway": "10.0.1.1", "*.via": "eth0", "*.dns": "10.0.1.2",
}

func (s site) with(changes ...string) site {
	c := maps.Clone(s)
	for i := 0; i < len(changes); i += 2 {
		c[changes[i]] = changes[i+1]
	}
	return c
}

// host returns a lookup of one host's keys, which falls back on the cluster's.
func (s site) host(n int) func(string) string {
	return func(key string) string {
		text, own := s[fmt.Sprint(n, ".", key)]
		if !own {
			text = s["*."+key]
		}
		return strings.ReplaceAll(text, "#", strconv.Itoa(n))
	}
}

func networkConfig(host func(string) string) string {
	address := "ipv4: {enabled: true, address: [{ip: $ip, prefix-length: $length}]}"
	routes := "{destination: 0.0.0.0/0, next-hop-address: $gateway, next-hop-interface: $via}, $routes"
	if host("gateway") == "" {
		routes = "$routes"
	}
	text := "{interfaces: [" + cmp.Or(host("interfaces"), "{name: eth0, ADDRESS, $eth0}, $more") + "], routes: {config: [" + routes + "]}, dns-resolver: {config: {server: [$dns]}}}"
	return os.Expand(strings.ReplaceAll(text, "ADDRESS", address), host)
}

func (s site) files(form cluster.Form) map[string]string {
	agent, nmstates := "apiVersion: v1beta1\nrendezvousIP: $rendezvous\nadditionalNTPSources: [$ntp]\nhosts:\n", ""
	count, _ := strconv.Atoi(s["hosts"])
	for n := 1; n <= count; n++ {
		host := s.host(n)
		agent += os.Expand("- hostname: $hostname\n  role: $role\n  interfaces: [$map]\n  rootDeviceHints: {$hints}\n  $bmc\n", host)
		switch {
		case host("ip") == "":
		case form == cluster.FormZTP:
			nmstates += object("agent-install.openshift.io/v1beta1", "NMStateConfig", "interfaces: ["+host("map")+"]\n  config: "+networkConfig(host), "")
			nmstates = strings.Replace(nmstates, "name: lab,", fmt.Sprintf("name: lab-%d,", n), 1)
		default:
			agent += "  networkConfig: " + networkConfig(host) + "\n"
		}
	}
	const networking = "machineNetwork: [$machine], clusterNetwork: [$pods], serviceNetwork: [$services], networkType: $networkType, $networking"
	files := map[string]string{"agent-config.yaml": agent, "agentgen.yaml": "release: $release\n"}
	if s["manifest"] != "" {
		files["openshift/extra.yaml"] = "{apiVersion: v1, kind: Namespace, metadata: {name: extra}}\n"
	}
	if s["source"] != "" {
		files["mirror/registries.conf"] = ""
		for source := range strings.FieldsSeq(s["source"]) {
			files["mirror/registries.conf"] += fmt.Sprintf("[[registry]]\nlocation = %q\nmirror-by-digest-only = true\n[[registry.mirror]]\nlocation = \"mirror.example.com:8443/ocp\"\n", source)
		}
	}
	if form == cluster.FormZTP {
		platform := map[string]string{"baremetal": "BareMetal", "none": "None", "external": "External", "vsphere": "VSphere"}[s["platform"]]
		fencing, external := "", ""
		if s["fencing"] != "" {
			fencing = `"controlPlane": {"fencing": {"credentials": [$fencing]}}, `
		}
		if s["external"] != "" {
			external = "external: {$external}, "
		}
		overrides := strings.TrimSuffix(fencing+s["overrides"], ", ")
		files["cluster-manifests/all.yaml"] = nmstates +
			object("extensions.hive.openshift.io/v1beta1", "AgentClusterInstall", "{platformType: "+platform+", networking: {"+networking+"}, "+external+
				"provisionRequirements: {controlPlaneAgents: $masters, arbiterAgents: $arbiters, workerAgents: $workers}, proxy: {$proxy}, sshPublicKey: \"$sshKey\", $vips}",
				"annotations: {agent-install.openshift.io/install-config-overrides: '{"+overrides+"}'}") +
			object("hive.openshift.io/v1", "ClusterDeployment", "{clusterName: $name, baseDomain: $domain}", "") +
			object("agent-install.openshift.io/v1beta1", "InfraEnv", "{cpuArchitecture: $arch, additionalTrustBundle: \"$bundle\"}", "") +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: pull}, stringData: {.dockerconfigjson: '$pullSecret'}}\n"
		return files
	}
	fencing := ""
	if s["fencing"] != "" {
		fencing = "fencing: {credentials: [$fencing]}"
	}
	files["install-config.yaml"] = "{apiVersion: v1, metadata: {name: $name}, baseDomain: $domain,\n" +
		"controlPlane: {replicas: $masters, architecture: $arch, " + fencing + "},\narbiter: {replicas: $arbiters},\n" +
		cmp.Or(s["compute"], "compute: [{replicas: $workers, architecture: "+cmp.Or(s["workerArch"], s["arch"])+"}],") + "\nnetworking: {" + networking + "},\n" +
		"platform: {$platform: {$external $vips}},\npullSecret: '$pullSecret',\nsshKey: \"$sshKey\",\nproxy: {$proxy},\nadditionalTrustBundle: \"$bundle\",\n$overrides}\n"
	return files
}

func object(apiVersion, kind, spec, metadata string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: lab, %s}\nspec:\n  %s\n", apiVersion, kind, metadata, spec)
}

func (s site) load(t testing.TB, form cluster.Form) (*cluster.Cluster, diag.List) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range s.files(form) {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(os.Expand(text, func(key string) string { return s[key] })), 0o600))
	}
	return manifest.Load(t.Context(), os.DirFS(dir), dir, manifest.Flags{})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// keys are throw-away credentials, each as the inside of a double-quoted YAML string.
type keys struct{ ed25519, ecdsa, private, cert, expiredCert, negativeCert string }

func newKeys(t *testing.T) keys {
	quoted := func(data []byte) string { return strings.ReplaceAll(string(data), "\n", `\n`) }
	public := func(key any) string {
		k, err := ssh.NewPublicKey(key)
		must(t, err)
		return quoted(ssh.MarshalAuthorizedKey(k))
	}
	ec, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	ed, _, err := ed25519.GenerateKey(rand.Reader)
	must(t, err)
	private, err := ssh.MarshalPrivateKey(ec, "")
	must(t, err)
	cert := func(life time.Duration, serial string) string {
		template := &x509.Certificate{SerialNumber: big.NewInt(0x7a5a5a5a), NotAfter: time.Now().Add(life)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, ec.Public(), ec)
		must(t, err)
		// Go makes no negative serial number, so the first byte is set afterwards.
		der = bytes.Replace(der, []byte("\x7aZZZ"), []byte(serial+"ZZZ"), 1)
		return quoted(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	}
	return keys{public(ed), public(ec.Public()), quoted(pem.EncodeToMemory(private)), cert(24*time.Hour, "\x7a"), cert(-time.Hour, "\x7a"), cert(24*time.Hour, "\xfa")}
}
