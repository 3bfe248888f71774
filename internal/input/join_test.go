package input

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
)

func runningCluster() *cluster.Running {
	addrs := func(text string) []netip.Addr { return []netip.Addr{netip.MustParseAddr(text)} }
	return &cluster.Running{
		Cluster: plan.Cluster{
			Name: "rack7", BaseDomain: "example.com", Architecture: "x86_64", Platform: plan.Platform{Type: "baremetal"},
			MachineNetworks: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}, ServiceNetworks: []netip.Prefix{netip.MustParsePrefix("172.30.0.0/16")},
			APIVIPs: addrs("192.0.2.5"), IngressVIPs: addrs("192.0.2.6"), PullSecret: `{"auths":{"quay.io":{"auth":"dXNlcjpzZWNyZXQ="}}}`,
		},
		Release: plan.Release{Image: "quay.io/openshift-release-dev/ocp-release@sha256:" + strings.Repeat("0", 64), Version: "4.20.6"},
		Join: plan.Join{ID: "id", Nodes: []plan.Node{
			{Name: "m0.example.com", Addresses: addrs("192.0.2.20"), MAC: "52:54:00:00:00:20"}, {Name: "w0", Addresses: addrs("192.0.2.30")},
		}},
		WorkerConfigs: map[string]plan.Secret{},
	}
}

// listed is a host's entry. Its MAC ends in mac, and with no address it uses DHCP.
func listed(name, role string, mac int, address string) string {
	entry := fmt.Sprintf("- hostname: %s\n  role: %s\n  interfaces: [{name: eno1, macAddress: '52:54:00:00:00:%d'}]\n", name, role, mac)
	if address == "" {
		return entry
	}
	return entry + fmt.Sprintf(`  networkConfig:
    interfaces: [{name: eno1, type: ethernet, state: up, ipv4: {enabled: true, address: [{ip: %s, prefix-length: 24}]}}]
    dns-resolver: {config: {server: [192.0.2.1]}}
    routes: {config: [{destination: 0.0.0.0/0, next-hop-address: %s.1, next-hop-interface: eno1}]}
`, address, address[:strings.LastIndex(address, ".")])
}

func loadJoin(t *testing.T, files map[string]string, join manifest.Join) Site {
	t.Helper()
	dir := fstest.MapFS{}
	for name, text := range files {
		dir[name] = &fstest.MapFile{Data: []byte(text)}
	}
	site, err := Load(t.Context(), dir, "d", manifest.Flags{Join: &join, Secrets: manifest.SecretsIfThere})
	if err != nil {
		t.Fatal(err)
	}
	return site
}

// installed is a directory whose first hosts are nodes.
func installed(more ...string) map[string]string {
	return map[string]string{
		"install-config.yaml": "apiVersion: v1\nmetadata: {name: rack7}\nbaseDomain: example.com\nplatform: {none: {}}\n",
		"agent-config.yaml": "apiVersion: v1beta1\nrendezvousIP: 192.0.2.20\nhosts:\n" +
			listed("m0", "master", 20, "192.0.2.20") + listed("m9", "master", 29, "192.0.2.29") + listed("w0", "worker", 30, "192.0.2.30") + strings.Join(more, ""),
	}
}

func nodesConfig(text ...string) map[string]string {
	return map[string]string{"nodes-config.yaml": strings.Join(text, "")}
}

func TestJoinChoosesAndChecksTheNewHosts(t *testing.T) {
	w1, w2 := listed("w1", "worker", 31, "192.0.2.31"), listed("w2", "", 32, "192.0.2.32")
	const hosts = "hosts:\n"
	for name, tc := range map[string]struct {
		files map[string]string
		names []string
		ip    string
		// want is the hosts and the rendezvous address, or else each finding's severity and code.
		want string
	}{
		"workers that are not nodes":   {files: installed(w1, w2), want: "w1 w2 192.0.2.31"},
		"by name":                      {files: installed(w1, w2), names: []string{"w2"}, want: "w2 192.0.2.32"},
		"another rendezvous host":      {files: installed(w1, w2), ip: "192.0.2.32", want: "w1 w2 192.0.2.32"},
		"nodes-config":                 {files: nodesConfig(hosts, listed("w0", "", 30, ""), w2), want: "w2 192.0.2.32"},
		"DHCP":                         {files: nodesConfig(hosts, listed("w1", "", 31, "")), ip: "192.0.2.77", want: "w1 192.0.2.77"},
		"DHCP, with no address":        {files: nodesConfig(hosts, listed("w1", "", 31, "")), want: "error missing-rendezvous-ip"},
		"DHCP, with a node's address":  {files: nodesConfig(hosts, listed("w1", "", 31, "")), ip: "192.0.2.20", want: "error duplicate-ip"},
		"nobody's rendezvous address":  {files: installed(w1), ip: "192.0.2.77", want: "error rendezvous-no-host"},
		"nothing to add":               {files: installed(), want: "error no-new-hosts"},
		"no files":                     {want: "error no-input"},
		"no hosts key":                 {files: nodesConfig("cpuArchitecture: amd64\n"), want: "error missing-field"},
		"a misspelt key":               {files: nodesConfig("cpuArchitectur: arm64\n", hosts, w1), want: "error unknown-key"},
		"an unknown name":              {files: installed(w1), names: []string{"w7"}, want: "error invalid-value"},
		"a master by name":             {files: installed(), names: []string{"m9"}, want: "error topology"},
		"a master in nodes-config":     {files: nodesConfig(hosts, listed("m1", "master", 21, "192.0.2.21")), want: "error topology"},
		"a node by name":               {files: installed(), names: []string{"w0"}, want: "error duplicate-hostname"},
		"a node's short name":          {files: nodesConfig(hosts, listed("m0", "", 31, "192.0.2.31")), want: "error duplicate-hostname"},
		"a copy that kept its name":    {files: installed(listed("w0", "worker", 31, "192.0.2.31")), want: "error duplicate-hostname"},
		"a copy that kept its MAC":     {files: installed(listed("w1", "worker", 30, "192.0.2.31")), want: "error duplicate-mac"},
		"a copy that kept its address": {files: installed(listed("w1", "worker", 31, "192.0.2.30")), want: "error duplicate-ip"},
		"a node's MAC":                 {files: nodesConfig(hosts, listed("w1", "", 20, "192.0.2.31")), want: "error duplicate-mac"},
		"a node's address":             {files: nodesConfig(hosts, listed("w1", "", 31, "192.0.2.30")), want: "error duplicate-ip"},
		"a VIP":                        {files: nodesConfig(hosts, listed("w1", "", 31, "192.0.2.6")), want: "error vip-in-use"},
		"a remote worker":              {files: installed(listed("w1", "", 31, "198.51.100.31")), want: "warning outside-machine-network"},
		"a service's address":          {files: installed(listed("w1", "", 31, "172.30.0.31")), want: "error network-overlap, warning outside-machine-network"},
		"another architecture":         {files: nodesConfig("cpuArchitecture: arm64\n", hosts, w1), want: "error architecture"},
		"any host's mistake":           {files: installed(strings.Replace(w1, "192.0.2.1, next", "192.0.9.1, next", 1)), want: "error gateway"},
	} {
		t.Run(name, func(t *testing.T) {
			ip, _ := netip.ParseAddr(tc.ip)
			site := loadJoin(t, tc.files, manifest.Join{Running: runningCluster(), Hosts: tc.names, RendezvousIP: ip})
			var got []string
			for _, d := range site.Findings {
				got = append(got, fmt.Sprint(d.Severity, " ", d.Code))
			}
			if p := site.Plan(); got == nil {
				got = []string{""}
				for _, h := range p.Hosts {
					got[0] += h.Hostname + " "
				}
				got[0] += p.RendezvousIP.String()
			}
			if strings.Join(got, ", ") != tc.want {
				t.Errorf("got %q, want %q\n%s", got, tc.want, site.Findings)
			}
		})
	}
}

func TestJoinTakesTheClusterFromTheCluster(t *testing.T) {
	running := runningCluster()
	running.MultiArchitecture, running.Cluster.Proxy.HTTP = true, "http://proxy.example.com:3128"
	running.WorkerConfigs["98-data"] = `{"storage": {"disks": [{"device": "/dev/sdb", "wipeTable": true}]}}`
	files := installed(listed("w1", "", 31, "192.0.2.31") + "  bmc: {address: 'redfish://192.0.2.131/redfish/v1/Systems/1', username: u, password: bmc-password}\n")
	files["install-config.yaml"] += "compute: [{name: worker, architecture: arm64}]\n"
	files["agentgen.yaml"] = "release: 4.18.0\noutput: first.iso\ninstallMode: os\n"
	files["openshift/a.yaml"] = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n"
	site := loadJoin(t, files, manifest.Join{Running: running})
	p := site.Plan()
	got := fmt.Sprintln(p.Mode, p.Release == running.Release, p.Cluster.Architecture, p.Cluster.ExpectedHosts(), p.Cluster.UserManagedNetworking, p.Hosts[0].Role,
		p.Cluster.Proxy.NoProxy, p.Wipes[0].Device, len(p.Manifests), len(p.Cluster.Overrides), len(site.Settings.Output), string(site.Hosts[0].BMC.Password))
	if want := "nodes true aarch64 1 false worker 192.0.2.0/24 /dev/sdb 0 0 0 bmc-password\n"; got != want || len(site.Findings) > 0 {
		t.Errorf("got %s%s", got, site.Findings)
	}
	if text := site.Redactor().Message("dXNlcjpzZWNyZXQ="); strings.Contains(text, "dXNl") {
		t.Errorf("the cluster's pull secret is shown: %s", text)
	}
}
