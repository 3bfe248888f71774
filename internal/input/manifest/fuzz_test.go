package manifest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/input"
	"agentgen/internal/input/check"
	"agentgen/internal/input/manifest"
	"agentgen/test/testenv"
)

func readCase(t testing.TB, pattern string) string {
	paths, _ := filepath.Glob(testenv.Root(t, "testdata", "cases", pattern))
	var docs []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		docs = append(docs, string(data))
	}
	if len(docs) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return strings.Join(docs, "---\n")
}

// FuzzLoad puts arbitrary text in one file of a good directory, and takes it as far as a command would.
func FuzzLoad(f *testing.F) {
	f.Setenv("PATH", "")
	names := []string{"install-config.yaml", "agent-config.yaml", "agentgen.yaml", "cluster-manifests/all.yaml", "openshift/a.yaml", "mirror/registries.conf"}
	good := []manifest.File{
		{Name: names[0], Content: []byte(readCase(f, "ok-sno-static/install-config.yaml"))},
		{Name: names[1], Content: []byte(readCase(f, "ok-sno-static/agent-config.yaml"))},
	}
	f.Add(uint8(0), readCase(f, "ok-vsphere/install-config.yaml"))
	f.Add(uint8(0), string(good[0].Content))
	f.Add(uint8(1), string(good[1].Content)+"    bmc: {address: a, password: b}\n")
	f.Add(uint8(2), "version: 1\nrelease: 4.21.0\nkernelArguments: [a]\nminimums: {sno: {cpus: 1}}\nengine: {images: {}}\n")
	f.Add(uint8(3), readCase(f, "ok-ztp-2022-layout/manifests/*"))
	f.Add(uint8(4), readCase(f, "ok-extra-manifests/openshift/*"))
	f.Add(uint8(5), "[[registry]]\nlocation = \"a\"\n[[registry.mirror]]\nlocation = \"b\"\n")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		fuzzed := manifest.File{Name: names[int(which)%len(names)], Content: []byte(text)}
		drafts := slices.DeleteFunc(slices.Clone(good), func(f manifest.File) bool { return f.Name == fuzzed.Name })
		if folder := filepath.Dir(fuzzed.Name); folder == "." {
			drafts = append(drafts, fuzzed)
		} else {
			defer os.RemoveAll(filepath.Join(dir, folder))
			if os.Mkdir(filepath.Join(dir, folder), 0o755) != nil || os.WriteFile(filepath.Join(dir, fuzzed.Name), fuzzed.Content, 0o600) != nil {
				t.Fatalf("cannot write %s", fuzzed.Name)
			}
		}
		c, findings := manifest.Load(t.Context(), os.DirFS(dir), dir, manifest.Flags{Drafts: drafts})
		findings = manifest.Annotate(c, append(findings, check.Run(c)...))
		for _, d := range findings {
			if d.File == "" || d.Hint == "" {
				t.Errorf("a finding lacks its place or its fix: %s", d)
			}
		}
		if !findings.HasErrors() {
			if _, err := manifest.Export(c); err != nil {
				t.Error(err)
			}
		}
	})
}

// bondedHost is a host of the largest usual kind: a VLAN on a bond. It takes the two bytes of its number.
const bondedHost = `  - hostname: node-%[1]d-%[2]d
    rootDeviceHints:
      deviceName: /dev/sda
    interfaces:
      - name: eth0
        macAddress: 52:54:00:01:%02[1]x:%02[2]x
      - name: eth1
        macAddress: 52:54:00:02:%02[1]x:%02[2]x
    networkConfig:
      interfaces:
        - name: bond0
          type: bond
          state: up
          link-aggregation:
            mode: 802.3ad
            port: [eth0, eth1]
        - name: bond0.300
          type: vlan
          state: up
          vlan:
            base-iface: bond0
            id: 300
          ipv4:
            enabled: true
            address:
              - ip: 10.0.%[1]d.%[2]d
                prefix-length: 16
      dns-resolver:
        config:
          server: [10.0.0.2]
      routes:
        config:
          - destination: 0.0.0.0/0
            next-hop-address: 10.0.0.1
            next-hop-interface: bond0.300
`

const largeCluster = `apiVersion: v1
metadata: {name: large}
baseDomain: example.com
compute: [{replicas: %d}]
networking: {machineNetwork: [{cidr: 10.0.0.0/16}], clusterNetwork: [{cidr: 10.128.0.0/11, hostPrefix: 23}]}
platform: {baremetal: {apiVIPs: [10.0.0.5], ingressVIPs: [10.0.0.6]}}
pullSecret: '{"auths":{"quay.io":{"auth":"dTpw"}}}'
`

// BenchmarkLoad loads, checks and plans clusters of three sizes. Growth is linear when the figures per host agree.
// With mistakes, every host has one, so that excerpts and redaction are measured too.
func BenchmarkLoad(b *testing.B) {
	for _, mistakes := range []bool{false, true} {
		for _, n := range []int{50, 500, 2000} {
			b.Run(fmt.Sprintf("mistakes=%t/hosts=%d", mistakes, n), func(b *testing.B) {
				var hosts strings.Builder
				for i := range n {
					fmt.Fprintf(&hosts, bondedHost, 1+i/250, 1+i%250)
				}
				agent := "apiVersion: v1beta1\nhosts:\n" + hosts.String()
				if mistakes {
					agent = strings.ReplaceAll(agent, "10.0.0.1\n", "10.9.0.1\n")
				}
				dir := b.TempDir()
				if _, err := manifest.WriteNew(b.Context(), dir, []manifest.File{
					{Name: "install-config.yaml", Content: fmt.Appendf(nil, largeCluster, n-3)}, {Name: "agent-config.yaml", Content: []byte(agent)},
				}); err != nil {
					b.Fatal(err)
				}
				measure(b, n, func() {
					site, err := input.Load(b.Context(), os.DirFS(dir), dir, manifest.Flags{})
					if err != nil || site.Findings.HasErrors() != mistakes || len(site.Plan().Hosts) != n {
						b.Fatalf("%v, findings:\n%.2000s", err, site.Findings)
					}
				})
			})
		}
	}
}

func measure(b *testing.B, hosts int, run func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for b.Loop() {
		run()
	}
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*hosts), "µs/host")
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/1024/float64(b.N*hosts), "KiB/host")
}
