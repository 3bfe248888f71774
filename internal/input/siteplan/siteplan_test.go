package siteplan

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
	"agentgen/test/testenv"
)

func load(t *testing.T, dir string) *cluster.Cluster {
	t.Helper()
	c, findings := manifest.Load(t.Context(), os.DirFS(testenv.Root(t, dir)), testenv.Root(t, dir), manifest.Flags{})
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	return c
}

// squeezed is the text form with single spaces between its columns.
func squeezed(p *Plan) string { return strings.Join(strings.Fields(p.Text()), " ") }

func withNetwork(t *testing.T, ovn string) func(*cluster.Cluster) {
	docs, findings := yamltree.Parse("network.yaml", []byte("{apiVersion: operator.openshift.io/v1, kind: Network, spec: {defaultNetwork: {ovnKubernetesConfig: "+ovn+"}}}"))
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	return func(c *cluster.Cluster) { c.Manifests = append(c.Manifests, cluster.Manifest{Doc: docs[0]}) }
}

func TestWhatEachKindOfSiteNeeds(t *testing.T) {
	const cases, examples = "testdata/cases/", "manifests-examples/"
	for name, tc := range map[string]struct {
		dir        string
		change     func(*cluster.Cluster)
		has, lacks []string
	}{
		"single node": {examples + "single-node", nil,
			[]string{"api-int.edge.example.com A 192.0.2.11 required", "*.apps.edge.example.com A 192.0.2.11", "None is needed", "the disk with name /dev/disk/by-path/"},
			[]string{"etcd", "VRRP", "warning:"}},
		"VIPs": {examples + "compact", nil,
			[]string{"api.compact.example.com A 192.0.2.5 required", "api-int.compact.example.com A 192.0.2.5 optional", "VRRP", "None is needed", "123 all hosts 192.0.2.3"},
			[]string{"ingress-https", "warning:"}},
		"VIPs on the site's balancer": {examples + "compact", func(c *cluster.Cluster) { c.Platform.UserManagedLoadBalancer.V = true },
			[]string{"api-int.compact.example.com A 192.0.2.5 required", "ingress-https 443 192.0.2.6 192.0.2.11, 192.0.2.12, 192.0.2.13 "},
			[]string{"VRRP"}},
		"dual stack": {examples + "dual-stack", nil,
			[]string{"api.dual.example.com AAAA 2001:db8::5", "2001:db8::12 PTR master-1.dual.example.com"}, nil},
		"mirror": {examples + "disconnected", nil, []string{"TCP 8443 all hosts mirror.example.com"}, []string{"quay.io"}},
		"platform none": {cases + "ok-extra-manifests", nil,
			[]string{"machine-config 22623 yours 172.19.4.21, 172.19.4.22, 172.19.4.23 TCP", "ingress-http 80 yours 172.19.4.24, 172.19.4.25 HTTP", "No rootDeviceHints for master-0"}, nil},
		"DHCP": {cases + "ok-dhcp-rendezvous-only", nil,
			[]string{"api 6443 yours 3 not listed", "5 of the 5 hosts are not listed", "DHCP must reserve the rendezvous address 172.16.9.10"}, nil},
		"roles left open": {cases + "ok-extra-manifests",
			func(c *cluster.Cluster) {
				for i := range c.Hosts {
					c.Hosts[i].Role.V = ""
				}
				c.RendezvousIP.V = c.Hosts[4].Network.Addresses()[0].Prefix.Addr()
			},
			[]string{"worker-1 master, rendezvous", "master-2 worker (assumed)", "pools are a guess"}, nil},
		"no hostnames": {cases + "ok-ztp-compact", nil, []string{"192.168.70.31 PTR - optional gives rack22-node1 its name"}, []string{"assumed"}},
		"proxy": {cases + "ok-fips-proxy", func(c *cluster.Cluster) { c.Proxy.HTTP.V = "http://user:hunter2@proxy.example.com:8000" },
			[]string{"TCP 8000 all hosts proxy.example.com the proxy"}, []string{"hunter2"}},
		"unstable disk name": {examples + "single-node", func(c *cluster.Cluster) { c.Hosts[0].Hints.DeviceName, c.Settings.AutoInstall = "/dev/sda", true },
			[]string{"can change between boots", "autoInstall is on"}, nil},
		"IPsec and another overlay port": {examples + "compact", withNetwork(t, "{genevePort: 6082, ipsecConfig: {mode: Full}}"),
			[]string{"UDP 6082", "UDP 500 ", "UDP 4500", "ESP"}, []string{"6081"}},
		"IPsec in the older spelling": {examples + "compact", withNetwork(t, "{ipsecConfig: {}}"), []string{"UDP 6081", "ESP"}, nil},
		"IPsec off":                   {examples + "compact", withNetwork(t, "{ipsecConfig: {mode: Disabled}}"), []string{"UDP 6081"}, []string{"IPsec"}},
		"IPsec to the outside only":   {examples + "compact", withNetwork(t, "{ipsecConfig: {mode: External}}"), []string{"ESP - all hosts your IPsec peers"}, nil},
		"os mode": {examples + "compact", func(c *cluster.Cluster) { c.Settings.Mode = plan.ModeOS },
			[]string{"TCP 8080", "Disks that will be erased"}, []string{"6443", "DNS records", "all hosts quay.io"}},
		"Windows": {examples + "windows", nil, []string{"Windows: VXLAN overlay", "required the API, for the nodes", "required Windows host"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := load(t, tc.dir)
			if tc.change != nil {
				tc.change(c)
			}
			p := New(c)
			for _, want := range tc.has {
				if !strings.Contains(squeezed(p), want) {
					t.Errorf("no %q in\n%s", want, p.Text())
				}
			}
			for _, unwanted := range tc.lacks {
				if strings.Contains(squeezed(p), unwanted) {
					t.Errorf("%q is in\n%s", unwanted, p.Text())
				}
			}
		})
	}
}

func TestNoFormHoldsASecret(t *testing.T) {
	dirs, _ := filepath.Glob(testenv.Root(t, "testdata", "cases", "ok-*"))
	if len(dirs) == 0 {
		t.Fatal("no cases")
	}
	for _, dir := range dirs {
		c := load(t, "testdata/cases/"+filepath.Base(dir))
		c.BootArtifactsBaseURL.V = "http://user:not-a-real-password@files.example.com/a"
		p := New(c)
		data, err := json.Marshal(p)
		if all := fmt.Sprint(p.Text(), p.Markdown(), string(data)); err != nil || strings.Contains(all, "ZXhhbXBs") || strings.Contains(all, "not-a-real-password") {
			t.Errorf("%s: %v\n%s", dir, err, all)
		}
		if strings.Contains(string(data), "null") {
			t.Errorf("%s: a list is null, not empty:\n%s", dir, data)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	c := load(t, "manifests-examples/single-node")
	c.Hosts[0].Hints = plan.DiskHints{Model: "a|b\n# <b>[x](http://example.com) `c` *d*\x1b[2J"}
	p := New(c)
	const want = `model containing a\|b \# &lt;b&gt;\[x\](http\://example.com) \` + "`c\\`" + ` \*d\* \[2J | - |`
	if !strings.Contains(p.Markdown(), want) {
		t.Errorf("no %s in\n%s", want, p.Markdown())
	}
	if text := p.Text(); strings.Contains(text, "\x1b") || !strings.Contains(text, "a|b # <b>") {
		t.Errorf("control characters reach the terminal:\n%q", text)
	}
}

func TestBootFilesOnTFTPNeedItsPort(t *testing.T) {
	if text := squeezed(New(load(t, "testdata/more-cases/ok-boot-artifacts-tftp"))); !strings.Contains(text, "UDP 69") {
		t.Errorf("no UDP port 69 in:\n%s", text)
	}
}
