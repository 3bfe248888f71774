//go:build lab && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/follow/kube"
	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/guide"
	"agentgen/test/isotest"
	"agentgen/test/kubeapi"
	"agentgen/test/testenv"
)

// adding is a cluster that was installed from rack7/, and the folder around that in which the guide is followed.
type adding struct {
	*testing.T
	*kubeapi.Server
	top, dir string
	first    *plan.Plan
	facts    kubeapi.OpenShift
}

const newAddress = "192.168.40.31"

// TestLabAddNodes follows the guide where no name resolves. The hosts' reports and kubelets are played by the test.
func TestLabAddNodes(t *testing.T) {
	program(t)
	if !testenv.Sealed(t, newAddress+"/24") {
		return
	}
	a := installedCluster(t)
	a.follow("1. List the new hosts")
	a.expect(a.follow("2. Make the image"), 0, `runs OpenShift 4\.20\.6 on 3 nodes\. To add: worker-0\.`, `Wrote rack7/output/node\.iso`, `http://192\.168\.40\.31:8080/#token=`)
	a.checkImage()
	a.otherWays()
	a.refusals()
	a.join()
	a.expect(agentgen(t, a.dir, "create", "node-image"), 3, "no-new-hosts")
}

func installedCluster(t *testing.T) *adding {
	a := &adding{T: t, top: t.TempDir()}
	a.dir = filepath.Join(a.top, "rack7")
	check(t, os.Rename(copyCase(t, "ok-compact"), a.dir))
	// The cluster is in FIPS mode, which refuses the case's own key.
	config, _, _ := strings.Cut(string(read(t, a.dir, "install-config.yaml")), "sshKey:")
	config += "sshKey: ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBMwpQpkfTIvUusrT2Ak3jkywV9tXXkFFdNev5xTzkrHJpgIxoa3HPBcAra2Mxloh9uxN0ShNcAe8Gz6t6OLlouw=\n"
	check(t, os.WriteFile(filepath.Join(a.dir, "install-config.yaml"), []byte(config), 0o600))
	base := isotest.File(t, isotest.Options{})
	t.Setenv("OPENSHIFT_INSTALL_OS_IMAGE_OVERRIDE", base)
	t.Setenv("KUBECONFIG", filepath.Join(a.top, "none"))
	t.Setenv("PATH", filepath.Dir(program(t))+":"+os.Getenv("PATH"))
	a.first = a.planOf(createImage(t, a.dir, base))
	if r := agentgen(t, a.dir, "create", "image", release); r.code != 0 || strings.Contains(r.stderr, "node-image") {
		t.Errorf("before any cluster is seen: %v", r)
	}
	a.expect(agentgen(t, a.dir, "create", "node-image"), 1, "cannot reach", "--api-address")
	a.Server = startCluster(t, a.first)
	a.expect(agentgen(t, a.dir, "create", "node-image"), 1, "clusterversions version", "Every installed OpenShift cluster has it")
	a.facts = kubeapi.OpenShift{
		Domain: a.first.Cluster.Domain(), Version: "4.20.6", Release: "registry.example.com/release@sha256:" + strings.Repeat("1", 64),
		MachineNetwork: "192.168.40.0/24", APIVIP: "192.168.40.10", IngressVIP: "192.168.40.11",
		PullSecret: `{"auths":{"mirror.example.com":{"auth":"cmVuZXdlZDpzZWNyZXQ="}}}`, SSHKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICeEqqO4ugUi2hGCihn7IFCi0UsfvPM6mR1SgSP5IZr5 later",
		TrustBundle: a.first.Auth.TLSCert, ConfigCA: string(a.first.Auth.ClusterTLS["kube-apiserver-lb-signer.crt"]), Source: "registry.example.com", Mirror: "mirror.example.com",
		Masters: map[string]string{"node1": "192.168.40.21", "node2": "192.168.40.22", "node3": "192.168.40.23"},
	}
	a.PutOpenShift(t, a.facts)
	a.Put(t, kube.Nodes.Named("node1"), "Node", `metadata: {annotations: {k8s.ovn.org/l3-gateway-config: '{"default":{"mode":"shared","mac-address":"52:54:00:18:22:11"}}'}}`)
	a.Put(t, kubeapi.Proxies.Named("cluster"), "Proxy", `{spec: {httpProxy: "http://u:proxy-password@proxy.example.com:3128"}, status: {noProxy: .cluster.local}}`)
	a.PutMachineConfig(t, "worker", "99-worker-fips", "fips: true")
	a.PutMachineConfig(t, "worker", "50-workers-chrony-configuration",
		`config: {storage: {files: [{path: /etc/chrony.conf, contents: {source: "data:,`+url.PathEscape("pool ntp.example.com iburst\nrtcsync\n")+`"}}]}}`)
	for role, device := range map[string]string{"worker": "/dev/vdb", "master": "/dev/vdc"} {
		a.PutMachineConfig(t, role, "98-data-"+role, `config: {storage: {disks: [{device: `+device+`, wipeTable: true}]}}`)
	}
	return a
}

func (a *adding) planOf(iso string) *plan.Plan {
	files, _ := carried(a.T, iso)
	p, err := plan.Decode(files[plan.Path])
	check(a, err)
	return p
}

func (a *adding) expect(r result, code int, patterns ...string) {
	a.Helper()
	if !r.has(code, patterns...) {
		a.Errorf("want exit code %d and %q, got %v", code, patterns, r)
	}
}

func (a *adding) guide(heading string) *exec.Cmd {
	script, err := guide.Script(string(read(a, testenv.Root(a, "docs", "guides", "adding-nodes.md"))), heading)
	check(a, err)
	cmd := exec.CommandContext(a.Context(), "sh", "-c", strings.NewReplacer(
		"192.0.2.", "192.168.40.", "agentgen install", "agentgen install --yes", "admin.kubeconfig", a.Kubeconfig, "agentgen wait-for", "exec agentgen wait-for --timeout=3m").Replace(script))
	cmd.Dir = a.top
	return cmd
}

func (a *adding) follow(heading string) result { return run(a, a.guide(heading)) }

func (a *adding) checkImage() {
	iso := filepath.Join(a.dir, "output", "node.iso")
	files, contents := carried(a.T, iso)
	p, f := a.planOf(iso), a.facts
	c := p.Cluster
	got := []any{
		p.Release, p.Join.ID, p.Join.IgnitionURL, p.Join.IgnitionCA, fmt.Sprint(p.Join.Nodes[0]), c.Domain(), fmt.Sprint(c.MachineNetworks, c.APIVIPs, c.UserManagedNetworking),
		string(c.PullSecret), c.SSHKeys, c.TrustBundle, c.Mirrors, c.NTPSources, c.Proxy.NoProxy, slices.Contains(contents.Payload.KernelArgs, "fips=1"), p.Wipes,
	}
	want := []any{
		plan.Release{Image: f.Release, Version: f.Version}, kubeapi.ClusterID, "https://192.168.40.10:22623/config", f.ConfigCA, "{node1 [192.168.40.21] 52:54:00:18:22:11}",
		f.Domain, "[192.168.40.0/24] [192.168.40.10] false", f.PullSecret, []string{a.first.Cluster.SSHKeys[0], f.SSHKey}, f.TrustBundle,
		[]plan.Mirror{{Source: f.Source, Mirrors: []string{f.Mirror}}}, []string{"ntp.example.com"}, ".cluster.local,192.168.40.10,192.168.40.0/24", true,
		[]plan.Wipe{{Role: plan.Worker, Device: "/dev/vdb", Source: "The cluster's MachineConfig 98-data-worker"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		a.Errorf("-want +got:\n%s", diff)
	}
	// The one key is that of the page.
	if text := string(files[plan.Path]); strings.Count(text, "PRIVATE KEY-----") != 2 || p.Auth.TLSKey == a.first.Auth.TLSKey || p.Auth.HostToken == a.first.Auth.HostToken ||
		p.Auth.Kubeconfig != "" || p.Auth.ClusterTLS != nil || p.Auth.EngineUserToken == "" || strings.Contains(string(contents.Payload.Ignition), "passwordHash") {
		a.Error("the image has the cluster's credentials, or none of its own")
	}
	if r := agentgen(a, a.dir, "inspect", iso); !r.has(0, "worker-0") || strings.Contains(r.stdout, "proxy-password") {
		a.Errorf("inspect: %v", r)
	}
}

func (a *adding) otherWays() {
	a.expect(a.follow("A cluster that agentgen did not install"), 0, `To add: worker-1`, `Wrote more/output/node\.iso`, `192\.168\.40\.32:8080`)
	a.expect(a.follow("PXE and BMCs"), 0, `boot-artifacts/node\.x86_64-initrd\.img`)

	check(a, os.WriteFile(filepath.Join(a.top, "sites.csv"), []byte("site,hostname,MAC,address,gateway,DNS\n"+
		"lab3,node1,52:54:00:18:22:11,192.168.40.21/24,192.168.40.1,192.168.40.1\nlab4,other,52:54:00:18:22:41,192.168.41.21/24,192.168.41.1,192.168.41.1\n"), 0o600))
	check(a, os.WriteFile(filepath.Join(a.top, "pull.json"), []byte(a.facts.PullSecret), 0o600))
	must(a, a.top, program(a), "init", "--dir=fleet", "--hosts=sites.csv", "--base-domain=home.example.net", "--release=4.20.6", "--pull-secret=pull.json")
	site := filepath.Join(a.top, "fleet", "sites", "lab3")
	check(a, os.MkdirAll(site, 0o700))
	check(a, os.WriteFile(filepath.Join(site, "nodes-config.yaml"), read(a, a.top, "more", "nodes-config.yaml"), 0o600))
	a.expect(agentgen(a, filepath.Join(a.top, "fleet"), "create", "node-image", "--site=lab3", "--rendezvous-ip=192.168.40.32", "--kubeconfig", a.Kubeconfig), 0, `sites/lab3/output/node\.iso`)
	a.expect(agentgen(a, filepath.Join(a.top, "fleet"), "open", "--nodes", "--site=lab3"), 0, "192.168.40.32:8080/#token="+strings.TrimSpace(string(read(a, site, "auth", "nodes", "token"))))

	config := filepath.Join(a.dir, "agent-config.yaml")
	text := strings.ReplaceAll(string(read(a, config)), "    interfaces:\n      - name: e", "    bmc: {address: 'redfish://192.168.40.99/redfish/v1/Systems/1', username: u, password: bmc-password}\n    interfaces:\n      - name: e")
	check(a, os.WriteFile(config, []byte(text), 0o600))
	if r := agentgen(a, a.dir, "boot", "--nodes", "--dry-run"); !r.has(0, "worker-0.*would be rebooted") || strings.Contains(r.stdout, "node1") {
		a.Errorf("boot: %v", r)
	}

	serve := exec.CommandContext(a.Context(), program(a), "serve", "--nodes", "--dir", a.dir, "--listen=127.0.0.1:0", "--format=json")
	out, err := serve.StdoutPipe()
	check(a, err)
	check(a, serve.Start())
	defer func() { _, _ = serve.Process.Kill(), serve.Wait() }()
	var offered struct{ Files []struct{ URL string } }
	check(a, json.NewDecoder(out).Decode(&offered))
	must(a, a.top, testenv.Program(a, "curl"), "-fsSo", "served.iso", offered.Files[0].URL)
	if !slices.Equal(read(a, a.top, "served.iso"), read(a, a.dir, "output", "node.iso")) {
		a.Error("serve offers another image than create wrote, or the BMCs' passwords changed it")
	}
}

func (a *adding) refusals() {
	more := filepath.Join(a.top, "more")
	a.expect(agentgen(a, more, "create", "node-image"), 3, "give --kubeconfig")
	a.expect(agentgen(a, more, "validate"), 3, "create node-image")
	a.expect(agentgen(a, more, "create", "node-image", "--kubeconfig", a.As(a, "visitor")), 1, "forbidden", "cluster-admin")
	a.expect(agentgen(a, a.dir, "create", "node-image", "--release=4.21.0"), 2, "--release is not for adding nodes")
	a.expect(agentgen(a, a.dir, "validate", "--host=worker-0"), 2, "--host needs --nodes")
	a.expect(agentgen(a, a.dir, "create", "node-image", "--output", filepath.Join(a.dir, "auth", "kubeconfig")), 1, "among the cluster's secrets")
	a.expect(agentgen(a, a.TempDir(), "wait-for", "nodes"), 3, "run 'agentgen create node-image'")
	a.expect(agentgen(a, copyCase(a, "ok-sno-static"), "create", "node-image", "--kubeconfig", a.Kubeconfig), 3, "leads to the cluster lab3.home.example.net")

	// A reader who may not see the MachineConfigs gets the first day's key, and a warning.
	a.Put(a, kube.Ref{APIVersion: "rbac.authorization.k8s.io/v1", Resource: "clusterroles", Name: "reader"}, "ClusterRole",
		`rules: [{apiGroups: ["", config.openshift.io], verbs: [get, list], resources: [nodes, secrets, configmaps, clusterversions, infrastructures, proxies]}]`)
	a.Allow(a, "reader", "readers")
	eventually(a.T, more, []string{"create", "node-image", "--rendezvous-ip=192.168.40.32", "--kubeconfig", a.As(a, "reader", "readers")}, 0, "may not read the MachineConfigs")
	if keys := a.planOf(filepath.Join(more, "output", "node.iso")).Cluster.SSHKeys; !slices.Equal(keys, []string{a.facts.SSHKey}) {
		a.Errorf("the keys are %q", keys)
	}

	config := filepath.Join(a.dir, "install-config.yaml")
	check(a, os.WriteFile(config, []byte(strings.Replace(string(read(a, config)), "replicas: 0", "replicas: 1", 1)), 0o600))
	a.expect(agentgen(a, a.dir, "create", "image", release), 0, "is installed.*agentgen create node-image")
}

// look waits for as long as one look takes, and expects these requests to be approved by then.
func (a *adding) look(flag string, approved []string, patterns ...string) {
	a.Helper()
	eventually(a.T, a.dir, []string{"wait-for", "nodes", "--timeout=1500ms", flag}, 6, patterns...)
	if got := a.Approved(a); !slices.Equal(got, approved) {
		a.Fatalf("approved: %q, want %q", got, approved)
	}
}

func (a *adding) join() {
	r := rehearseImage(a.T, a.dir, filepath.Join(a.dir, "output", "node.iso"), newAddress+":8080")
	r.boot(a.T, 0, "")
	eventually(a.T, a.dir, []string{"install", "--nodes", "--dry-run"}, 0, "vda", "vdb.*98-data-worker")
	a.expect(agentgen(a, a.dir, "open", "--nodes"), 0, "192.168.40.31:8080/#token="+strings.TrimSpace(string(read(a, a.dir, "auth", "nodes", "token"))))

	a.expect(agentgen(a, a.dir, "open"), 0, "give --nodes", "192.168.40.21:8080")
	a.expect(agentgen(a, a.dir, "apply", "--nodes", "--dry-run"), 0, "nothing to push")
	a.Ask(a, "early", kubeapi.ClientRequest("worker-0"))
	a.expect(a.follow("3. Boot and install"), 0, "worker-0 +worker", "wait-for nodes --approve")
	a.look("--approve", nil, "in the time allowed")
	a.expect(agentgen(a, a.dir, "gather", "--nodes"), 0, "Wrote")
	r.steer(a.T, api.PhaseHandover, "")
	r.mu.Lock()
	r.status.Hosts = map[string]backend.HostStatus{r.intent.Hosts[0].ID: {Status: "installed", Stage: "Done", Percent: 100}}
	r.mu.Unlock()
	a.look("--approve=false", nil, "client certificate request early waits for approval")
	r.stop()

	// Creation times have whole seconds. Each wrong request is newer than the right one.
	time.Sleep(time.Second)
	a.Ask(a, "client", kubeapi.ClientRequest("worker-0"))
	time.Sleep(time.Second)
	ask := func(name string, r kubeapi.Request, change func(*kubeapi.Request)) {
		change(&r)
		a.Ask(a, name, r)
	}
	client, serving := kubeapi.ClientRequest("worker-0"), kubeapi.ServingRequest("worker-0", newAddress)
	a.Ask(a, "other-name", kubeapi.ClientRequest("worker-9"))
	a.Ask(a, "longer-name", kubeapi.ClientRequest("worker-0.example.com"))
	ask("other-requester", client, func(r *kubeapi.Request) { r.User = "system:serviceaccount:default:builder" })
	ask("other-usage", client, func(r *kubeapi.Request) { r.Usages = []string{"digital signature", "client auth", "server auth"} })
	ask("other-group", client, func(r *kubeapi.Request) { r.Subject.Organization = []string{"system:nodes", "operators"} })
	ask("other-signer", client, func(r *kubeapi.Request) { r.Signer = "kubernetes.io/kube-apiserver-client" })
	a.Ask(a, "before-its-node", serving)

	// Nothing is approved in another cluster, nor from a directory that has not seen the install.
	a.Put(a, kubeapi.ClusterVersions.Named("version"), "ClusterVersion", "spec: {clusterID: another}")
	a.expect(agentgen(a, a.dir, "wait-for", "nodes", "--approve"), 3, "not the cluster that the node image was made for")
	a.Put(a, kubeapi.ClusterVersions.Named("version"), "ClusterVersion", "spec: {clusterID: "+kubeapi.ClusterID+"}")
	a.Ask(a, "unseen", kubeapi.ClientRequest("worker-1"))
	eventually(a.T, filepath.Join(a.top, "more"), []string{"wait-for", "nodes", "--approve", "--timeout=1500ms", "--address=127.0.0.1:1", "--kubeconfig", a.Kubeconfig}, 6,
		"was not seen from here.*oc adm certificate approve unseen")

	a.look("--approve", []string{"client"}, "other-name for worker-9 is left alone: no new host", "other-requester .* comes from system:serviceaccount:default:builder",
		"other-usage .* usages", "other-group .* subject")
	a.look("--approve", []string{"client"}, "waiting for its kubelet to register")

	a.PutNode(a, "worker-0", "worker", newAddress, true)
	a.look("--approve", []string{"client"}, "waiting for its serving certificate request")
	a.Ask(a, "other-address", kubeapi.ServingRequest("worker-0", newAddress, "192.168.40.10"))
	ask("other-dns-name", serving, func(r *kubeapi.Request) { r.DNSNames = []string{"worker-0", "api.example.com"} })
	ask("other-node", serving, func(r *kubeapi.Request) { r.User = "system:node:node1" })
	a.look("--approve", []string{"client"}, "also for 192.168.40.10", "also for api.example.com", "comes from system:node:node1")

	a.PutNode(a, "worker-0", "worker", newAddress, false)
	a.Ask(a, "serving", serving)
	a.look("--approve", []string{"client", "serving"}, "worker-0: ")
	a.look("--approve", []string{"client", "serving"}, "worker-0: no CNI configuration file")
	a.PutNode(a, "worker-0", "worker", newAddress, true)
	a.expect(a.follow("4. Let them join"), 0, "The cluster has 1 new node")

	// Once it has joined, its renewals are not ours to approve.
	a.Ask(a, "renewal", serving)
	a.expect(agentgen(a, a.dir, "wait-for", "nodes", "--approve", "--format=json"), 0, `"stage": "complete"`)
	if got := a.Approved(a); len(got) != 2 {
		a.Errorf("approved: %q", got)
	}
}
