package manifest

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/pkg/diag"
)

const (
	installFile = "install-config.yaml"
	agentFile   = "agent-config.yaml"
	ztpFile     = "cluster-manifests/all.yaml"
	ownFile     = "agentgen.yaml"
	extraFile   = "openshift/extra.yaml"
	confFile    = "mirror/registries.conf"

	pullSecret = `{"auths":{"quay.io":{"auth":"dXNlcjpodW50ZXIy"}}}`
	publicKey  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAINjrFCPezfRK8rfvqHOSWaE9h/VuAKv2ixpqyaCgQxQc ops@example.com"
	network    = `{interfaces: [{name: eth0, type: ethernet, ipv4: {enabled: true, address: [{ip: 192.0.2.21, prefix-length: 24}]}}]}`
	configMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: motd}\n"
)

// files is a directory, by file name.
type files map[string]string

// usualForm and ztpForm describe one cluster, and give no finding.
var usualForm = files{
	installFile: `apiVersion: v1
metadata: {name: lab}
baseDomain: example.com
controlPlane: {name: master, replicas: 3}
compute: [{name: worker, replicas: 0}]
networking:
  machineNetwork: [{cidr: 192.0.2.0/24}]
platform:
  baremetal: {apiVIPs: [192.0.2.5], ingressVIPs: [192.0.2.6]}
pullSecret: '` + pullSecret + `'
sshKey: ` + publicKey + "\n",
	agentFile: `apiVersion: v1beta1
hosts:
  - interfaces: [{name: eth0, macAddress: 52:54:00:ab:00:01}]
    networkConfig: ` + network + "\n",
}

var ztpForm = files{ztpFile: `apiVersion: extensions.hive.openshift.io/v1beta1
kind: AgentClusterInstall
metadata: {name: lab, namespace: site}
spec:
  clusterDeploymentRef: {name: lab}
  provisionRequirements: {controlPlaneAgents: 3}
  apiVIPs: [192.0.2.5]
  ingressVIPs: [192.0.2.6]
  networking:
    machineNetwork: [{cidr: 192.0.2.0/24}]
  sshPublicKey: ` + publicKey + `
---
apiVersion: hive.openshift.io/v1
kind: ClusterDeployment
metadata:
  name: lab
  namespace: site
spec:
  clusterName: lab
  baseDomain: example.com
---
kind: InfraEnv
spec:
  nmStateConfigLabelSelector: {matchLabels: {rack: a}}
---
kind: NMStateConfig
metadata: {name: node0, labels: {rack: "a"}}
spec:
  interfaces: [{name: eth0, macAddress: 52:54:00:ab:00:01}]
  config: ` + network + `
---
kind: Secret
stringData:
  .dockerconfigjson: '` + pullSecret + "'\n",
}

// edit changes a directory.
type edit func(*testing.T, files)

// swap replaces text in the one file that has it.
func swap(old, replacement string) edit {
	return func(t *testing.T, dir files) {
		t.Helper()
		found := 0
		for name, content := range dir {
			found += strings.Count(content, old)
			dir[name] = strings.Replace(content, old, replacement, 1)
		}
		if found != 1 {
			t.Fatalf("the fixture has %q %d times", old, found)
		}
	}
}

// add appends to a file, or makes it.
func add(name, content string) edit { return func(_ *testing.T, dir files) { dir[name] += content } }

func remove(name string) edit { return func(_ *testing.T, dir files) { delete(dir, name) } }

func rename(from, to string) edit {
	return func(_ *testing.T, dir files) {
		dir[to] = dir[from]
		delete(dir, from)
	}
}

func all(edits ...edit) edit {
	return func(t *testing.T, dir files) {
		t.Helper()
		for _, e := range edits {
			e(t, dir)
		}
	}
}

// inInstall adds a line to the AgentClusterInstall's spec, and inInfraEnv to the InfraEnv's.
func inInstall(line string) edit {
	return swap("  provisionRequirements:", "  "+line+"\n  provisionRequirements:")
}

func inInfraEnv(line string) edit {
	return swap("  nmStateConfigLabelSelector:", "  "+line+"\n  nmStateConfigLabelSelector:")
}

func withOverrides(json string) edit {
	return swap("{name: lab, namespace: site}", "{name: lab, namespace: site, annotations: {"+overridesAnnotation+": '"+json+"'}}")
}

func onPlatform(yaml string) edit {
	return swap("baremetal: {apiVIPs: [192.0.2.5], ingressVIPs: [192.0.2.6]}", yaml)
}

// write makes a directory of base, changed by edits.
func write(t *testing.T, base files, edits ...edit) string {
	t.Helper()
	content := maps.Clone(base)
	all(edits...)(t, content)
	return content.write(t)
}

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t *testing.T, dir string, flags Flags) (*cluster.Cluster, diag.List) {
	t.Helper()
	c, findings := Load(t.Context(), os.DirFS(dir), dir, flags)
	return c, Annotate(c, findings)
}

// mustLoad wants a directory with no errors.
func mustLoad(t *testing.T, dir string, flags Flags) *cluster.Cluster {
	t.Helper()
	c, findings := load(t, dir, flags)
	if findings.HasErrors() {
		t.Fatalf("findings:\n%s", findings)
	}
	return c
}

func TestMain(m *testing.M) {
	_ = os.Unsetenv(releaseVariable)
	_ = os.Unsetenv(baseISOVariable)
	m.Run()
}
