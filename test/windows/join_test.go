//go:build lab

package windows_test

import (
	"bufio"
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/follow/kube"
	"agentgen/internal/windows"
	"agentgen/test/daemon"
	"agentgen/test/kubeapi"
)

var (
	instances  = kube.ConfigMaps.In(windows.Namespace).Named("windows-instances")
	keySecret  = kube.Secrets.In(windows.Namespace).Named("cloud-private-key")
	classes    = kube.Ref{APIVersion: "node.k8s.io/v1", Resource: "runtimeclasses"}
	network    = kube.Ref{APIVersion: "operator.openshift.io/v1", Resource: "networks", Name: "cluster"}
	calicoAPI  = kube.Ref{APIVersion: "projectcalico.org/v3", Resource: "ipamconfigurations", Name: "default"}
	calicoCRD  = kube.Ref{APIVersion: "crd.projectcalico.org/v1", Resource: "ipamconfigs", Name: "default"}
	vpcCNI     = kube.ConfigMaps.In("kube-system").Named("amazon-vpc-cni")
	readyState = `conditions: [{type: Ready, status: "True"}]`
)

type lab struct{ *kubeapi.Server }

// One API server serves every part, in this order, because it is slow to start.
func TestLabJoin(t *testing.T) {
	t.Parallel()
	l := lab{kubeapi.Start(t, kubeapi.Options{})}
	t.Run("no Linux worker", l.noLinuxWorker)
	l.node(t, "worker1", "linux", "status: {"+readyState+"}")
	t.Run("eks", l.eks)
	t.Run("opencenter", l.openCenter)
	t.Run("openshift", l.openShift)
	t.Run("sample", l.sample)
}

func (l lab) node(t *testing.T, name, os, rest string) {
	l.Put(t, kube.Nodes.Named(name), "Node", "metadata: {labels: {kubernetes.io/os: "+os+"}}\n"+rest)
}

// dir returns a directory without OpenShift manifests, whose $KUBECONFIG leads to the server.
func (l lab) dir(t *testing.T, section string) string {
	dir := newDir(t, section)
	write(t, filepath.Join(dir, "kubeconfig"), read(l.Kubeconfig))
	return dir
}

// holds compares one top-level field of an object with YAML.
func (l lab) holds(t *testing.T, ref kube.Ref, field, want string) {
	t.Helper()
	var object map[string]any
	var wanted any
	decodeYAML(t, want, &wanted)
	if err := l.Client.Get(t.Context(), ref, &object); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(wanted, object[field]); diff != "" {
		t.Errorf("%s of %s (-want +got):\n%s", field, ref.Name, diff)
	}
}

// again joins once more, and fails if that touches any of refs or claims to.
func (l lab) again(t *testing.T, dir string, refs []kube.Ref, args ...string) {
	t.Helper()
	snapshot := func() []any {
		objects := make([]any, len(refs))
		for i, ref := range refs {
			if err := l.Client.Get(t.Context(), ref, &objects[i]); err != nil {
				t.Fatal(err)
			}
		}
		return objects
	}
	before := snapshot()
	out := agentgen(t, 0, dir, append([]string{"join"}, args...)...)
	if diff := cmp.Diff(before, snapshot()); diff != "" || strings.Count(out.stdout, " unchanged\n") != len(refs) {
		t.Errorf("the second join said:\n%s%s", out.stdout, diff)
	}
}

func (l lab) noLinuxWorker(t *testing.T) {
	l.Put(t, kube.Nodes.Named("control1"), "Node", `metadata: {labels: {kubernetes.io/os: linux, node-role.kubernetes.io/control-plane: ""}}`)
	l.node(t, "theirs", "windows", "spec: {taints: [{key: node.kubernetes.io/os, value: Windows, effect: NoSchedule}]}")
	for _, target := range []string{"eks", "opencenter"} {
		agentgen(t, 1, l.dir(t, "{}"), "join", "--target", target).says("no Linux worker")
	}
	if err := l.Client.Get(t.Context(), vpcCNI, nil); !kube.IsNotFound(err) {
		t.Errorf("the refused join left a ConfigMap: %v", err)
	}
}

func (l lab) eks(t *testing.T) {
	dir := l.dir(t, "{eks: {taint: true}}")
	agentgen(t, 0, dir, "join", "--target=eks").says("amazon-vpc-cni created")
	l.holds(t, vpcCNI, "data", `{enable-windows-ipam: "true"}`)

	l.Put(t, vpcCNI, "ConfigMap", `data: {enable-windows-ipam: "false", warm-ip-target: "3"}`)
	agentgen(t, 0, dir, "join", "--target=eks", "--format=json").says(`"action": "updated"`)
	l.holds(t, vpcCNI, "data", `{enable-windows-ipam: "true", warm-ip-target: "3"}`)
	l.again(t, dir, []kube.Ref{vpcCNI}, "--target=eks")

	for want, config := range map[string][]byte{
		"cannot reach": kubeapi.Kubeconfig(t, map[string]any{"server": "https://" + daemon.FreeAddress(t)}, nil),
		"HTTP 401":     []byte(strings.Replace(read(l.Kubeconfig), l.Token, "expired", 1)),
	} {
		agentgen(t, 1, dir, "join", "--target=eks", "--kubeconfig", write(t, filepath.Join(dir, "other"), string(config))).says(want)
	}
}

func (l lab) openCenter(t *testing.T) {
	const taint = "{key: node.kubernetes.io/os, value: windows, effect: NoSchedule}"
	const other = `{key: team, value: a, effect: NoExecute, timeAdded: "2025-01-01T00:00:00Z"}`
	dir := l.dir(t, "{hosts: [{name: oc1, address: 192.0.2.51, version: 2022}, {name: oc2, address: 192.0.2.52, version: 2022}]}")
	l.node(t, "oc1", "windows", "spec: {taints: ["+other+"]}")
	agentgen(t, 1, dir, "join", "--target=opencenter").says("does not run Calico")

	l.InstallCRD(t, calicoCRD, "IPAMConfig", false)
	agentgen(t, 0, dir, "join", "--target=opencenter").says("ipamconfigs/default created", "nodes/oc1 updated", "oc2 is not a node yet")
	l.holds(t, calicoCRD, "spec", "{strictAffinity: true, autoAllocateBlocks: true}")
	l.holds(t, kube.Nodes.Named("oc1"), "spec", "taints: ["+other+", "+taint+"]")
	l.holds(t, kube.Nodes.Named("theirs"), "spec", "taints: ["+taint+"]")
	l.holds(t, kube.Nodes.Named("worker1"), "spec", "{}")

	installation := kube.Ref{APIVersion: "operator.tigera.io/v1", Resource: "installations", Name: "default"}
	l.InstallCRD(t, installation, "Installation", false)
	l.Put(t, installation, "Installation", "spec: {calicoNetwork: {windowsDataplane: HSN, ipPools: [{encapsulation: IPIPCrossSubnet}]}}")
	l.InstallCRD(t, calicoAPI, "IPAMConfiguration", false)
	l.Put(t, calicoAPI, "IPAMConfiguration", "spec: {strictAffinity: false, maxBlocksPerHost: 4}")
	agentgen(t, 0, dir, "join", "--target=opencenter").says("ipamconfigurations/default updated", `windowsDataplane is "HSN"`, "IP-in-IP")
	l.holds(t, calicoAPI, "spec", "{strictAffinity: true, maxBlocksPerHost: 4}")
	l.again(t, dir, []kube.Ref{calicoAPI, kube.Nodes.Named("oc1"), kube.Nodes.Named("theirs")}, "--target=opencenter")
}

func (l lab) openShift(t *testing.T) {
	dir := exampleDir(t)
	write(t, filepath.Join(dir, "auth/kubeconfig"), read(l.Kubeconfig))
	agentgen(t, 0, dir, "prepare")
	l.InstallCRD(t, network, "Network", false)
	l.Put(t, network, "Network", "spec: {}")
	agentgen(t, 1, dir, "join").says("no hybrid overlay")
	agentgen(t, 0, dir, "render")
	l.Put(t, network, "Network", read(dir, "output/windows/openshift/cluster-network-03-config-0.yml"))

	agentgen(t, 0, dir, "join", "--no-wait").says("is not installed", "cloud-private-key created", "windows-instances created", "windows2025 created")
	key := base64.StdEncoding.EncodeToString([]byte(read(dir, "auth/windows-key")))
	l.holds(t, keySecret, "data", "private-key.pem: "+key)
	l.holds(t, classes.Named("windows2022"), "handler", "runhcs-wcow-process")
	l.holds(t, instances, "data", "{192.0.2.41: username=Administrator, win02.example.com: username=ocpadmin}")

	l.Put(t, instances, "ConfigMap", "data: {192.0.2.90: username=theirs}")
	l.waitForNodes(t, dir)
	l.again(t, dir, []kube.Ref{keySecret, instances, classes.Named("windows2022"), classes.Named("windows2025")})

	// Our own entry follows the file. Theirs, the one that left the file, and a host that is now listed by address stay.
	setSection(t, dir, `{hosts: [{name: win01, address: 192.0.2.41, version: 2022, user: `+quoted(awkwardUser)+`},
  {name: win02, address: 192.0.2.42, version: 2025}, {name: win03, address: 192.0.2.43, version: 2022}, {name: win90, address: 192.0.2.90, version: 2022}]}`)
	agentgen(t, 0, dir, "join", "--no-wait").says("someone else's entry for 192.0.2.90", "win02.example.com is no longer in agentgen.yaml", "gets no second one")
	l.holds(t, instances, "data", quoted(map[string]string{
		"192.0.2.41": "username=" + awkwardUser, "192.0.2.43": "username=Administrator", "192.0.2.90": "username=theirs", "win02.example.com": "username=ocpadmin",
	}))

	l.Put(t, keySecret, "Secret", "stringData: {private-key.pem: theirs, note: kept}")
	agentgen(t, 1, dir, "join", "--no-wait").says("holds another key", "--replace-key")
	l.holds(t, keySecret, "data", "{private-key.pem: dGhlaXJz, note: a2VwdA==}")
	agentgen(t, 0, dir, "join", "--no-wait", "--replace-key")
	l.holds(t, keySecret, "data", "{private-key.pem: "+key+", note: a2VwdA==}")
	agentgen(t, 1, dir, "join", "--timeout=1s").says("gave up after 1s")
}

// waitForNodes plays the operator, taking each step only once join has shown the one before.
func (l lab) waitForNodes(t *testing.T, dir string) {
	cmd := command(t, dir, "join", "--timeout=3m")
	lines := bufio.NewScanner(must(cmd.StderrPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	await := func(text string) {
		t.Helper()
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("join ended without saying %q: %v", text, cmd.Wait())
	}
	await("win02 is not a node yet")
	l.Put(t, kube.Events.In(windows.Namespace).Named("e1"), "Event", `{type: Warning, reason: InstanceSetupFailure, message: "no route\e[2J\nto host",
  involvedObject: {kind: ConfigMap, name: windows-instances, namespace: `+windows.Namespace+`}}`)
	await("warning: ConfigMap windows-instances: InstanceSetupFailure: no route [2J to host")
	l.node(t, "renamed", "windows", "status: {addresses: [{type: InternalIP, address: 192.0.2.41}], "+readyState+"}")
	l.node(t, "win02", "windows", "spec: {unschedulable: true}\nstatus: {addresses: [{type: InternalIP, address: 192.0.2.42}], "+readyState+"}")
	await("win02 is still being configured")
	l.node(t, "win02", "windows", "spec: {unschedulable: false}")
	await("win02 is Ready")
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

// sample has the API server judge each target's workload.
func (l lab) sample(t *testing.T) {
	for _, target := range []string{"openshift", "opencenter", "eks"} {
		l.Put(t, kube.Namespaces.Named(target), "Namespace", "")
		refs := []kube.Ref{{APIVersion: "apps/v1", Resource: "deployments"}, {APIVersion: "v1", Resource: "services"}}
		for i, text := range samples(t, target) {
			var object map[string]any
			decodeYAML(t, text, &object)
			// Server-side apply refuses unknown fields.
			if err := l.Client.Apply(t.Context(), refs[i].In(target).Named("windows-web-2022"), object, nil); err != nil {
				t.Errorf("%s: %v", target, err)
			}
		}
	}
}
