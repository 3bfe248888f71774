package windows_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/windows"
	"agentgen/pkg/diag"
)

// base is a cluster about which there is nothing to say.
var base = map[string]string{
	"install-config.yaml": `apiVersion: v1
baseDomain: example.com
metadata: {name: mixed}
controlPlane: {name: master, replicas: 3, architecture: amd64}
compute: [{name: worker, replicas: 0}]
networking:
  networkType: OVNKubernetes
  machineNetwork: [{cidr: 192.0.2.0/24}]
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: [172.30.0.0/16]
platform: {none: {}}
pullSecret: '{"auths":{"quay.io":{"auth":"dTpw"}}}'
`,
	"agent-config.yaml": `apiVersion: v1beta1
kind: AgentConfig
metadata: {name: mixed}
rendezvousIP: 192.0.2.21
hosts:
- hostname: node1.example.com
  interfaces: [{name: eth0, macAddress: "52:54:00:00:00:01"}]
  networkConfig:
    interfaces:
    - {name: eth0, type: ethernet, state: up, ipv4: {enabled: true, address: [{ip: 192.0.2.22, prefix-length: 24}]}}
`,
	"agentgen.yaml": `release: 4.22.0
windows:
  hosts:
  - {name: win01, address: 192.0.2.41, user: Administrator, version: 2022}
  - {name: win02, address: win02.example.com, version: 2025}
  overlay: {cidr: 10.132.0.0/14, hostPrefix: 23}
`,
}

// edits are pairs. Each replaces text in whichever file has it, or with a first half of "+FILE" appends to that file.
type edits []string

func (e edits) and(more ...string) edits { return append(e[:len(e):len(e)], more...) }

func writeCluster(t testing.TB, e edits) string {
	t.Helper()
	files := map[string]string{}
	for name, text := range base {
		files[name] = text
	}
	for ; len(e) > 0; e = e[2:] {
		name, found := strings.CutPrefix(e[0], "+")
		if found {
			files[name] += e[1] + "\n"
			continue
		}
		for name, text := range files {
			found = found || strings.Contains(text, e[0])
			files[name] = strings.Replace(text, e[0], e[1], 1)
		}
		if !found {
			t.Fatalf("no file has %q", e[0])
		}
	}
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// apply returns the cluster and the findings of windows.Check. The rest of the input must be free of errors.
func apply(t *testing.T, e edits) (*cluster.Cluster, diag.List) {
	t.Helper()
	dir := writeCluster(t, e)
	c, findings := manifest.Load(t.Context(), os.DirFS(dir), dir, manifest.Flags{})
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	return c, manifest.Annotate(c, windows.Check(c))
}

func section(text string) edits { return edits{"+agentgen.yaml", "  " + text} }

func network(spec string) edits {
	return edits{"+openshift/net.yaml", "---\napiVersion: operator.openshift.io/v1\nkind: Network\nmetadata: {name: cluster}\nspec: " + spec}
}

func ovn(config string) edits {
	return network("{defaultNetwork: {ovnKubernetesConfig: " + config + "}}")
}

func vxlan(port string) edits {
	return edits{"overlay: {", "overlay: {vxlanPort: " + port + ", "}
}

func platform(name string) edits {
	return edits{"{none: {}}", "{" + name + ": {apiVIPs: [192.0.2.10], ingressVIPs: [192.0.2.11]}}"}
}

func release(text string) edits { return edits{"release: 4.22.0", "release: " + text} }

func overlay(cidr string) edits { return edits{"10.132.0.0/14", cidr} }
