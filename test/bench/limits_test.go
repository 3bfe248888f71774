//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentgen/test/testenv"
	"agentgen/test/workbooks"
)

// files are a directory's, by name. Those of sound are there too, and what files has under their names is added to them.
type files map[string]string

var sound = files{
	"install-config.yaml": `apiVersion: v1
baseDomain: example.com
metadata: {name: bench}
compute: [{name: worker, replicas: 0}]
platform: {none: {}}
pullSecret: '{"auths":{"quay.io":{"auth":"dXNlcjpwYXNzd29yZA=="}}}'
`,
	"agent-config.yaml": "apiVersion: v1beta1\nkind: AgentConfig\nrendezvousIP: 10.0.0.10\n",
	"agentgen.yaml":     "release: 4.21.0\n",
}

// each fills in format for every number below n: $N is the number, and $OCTETS two octets that no other has.
func each(n int, format string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(strings.NewReplacer("$N", strconv.Itoa(i), "$OCTETS", fmt.Sprintf("%d.%d", i/250, i%250)).Replace(format))
	}
	return b.String()
}

func manyFiles(n int, content string) files {
	all := files{}
	for i := range n {
		all[fmt.Sprintf("openshift/m%d.yaml", i)] = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: m%d}\n", i) + content
	}
	return all
}

func oneHost(network string) files {
	return files{"agent-config.yaml": "hosts:\n- interfaces: [{name: eth0, macAddress: '52:54:00:00:00:01'}]\n  networkConfig:\n" + network}
}

const eth0 = "    interfaces:\n    - {name: eth0, type: ethernet, ipv4: {enabled: true, address: [{ip: 10.0.0.10, prefix-length: 16}]}}\n"

// growing are inputs with n of something. Each stays inside the limits at ten times the n of BenchmarkGrowth.
var growing = map[string]func(n int) files{
	"mirrored-sources": func(n int) files {
		return files{"install-config.yaml": "imageDigestSources:\n" + each(n, "- {source: example.com/s$N, mirrors: [m$N.example.com/s]}\n")}
	},
	"mirrors-of-a-source": func(n int) files {
		return files{"install-config.yaml": "imageDigestSources:\n- source: quay.io\n  mirrors:\n" + each(n, "  - m$N.example.com/s\n")}
	},
	"registries.conf": func(n int) files {
		return files{"mirror/registries.conf": each(n, "[[registry]]\nlocation='example.com/s$N'\n[[registry.mirror]]\nlocation='quay.io/s$N'\n")}
	},
	"machine-networks": func(n int) files {
		return files{"install-config.yaml": "networking:\n  machineNetwork:\n" + each(n, "  - cidr: 10.$OCTETS.0/24\n")}
	},
	"cluster-networks": func(n int) files {
		return files{"install-config.yaml": "networking:\n  clusterNetwork:\n" + each(n, "  - {cidr: 11.$OCTETS.0/24, hostPrefix: 25}\n")}
	},
	"overlapping-networks": func(n int) files {
		return files{"install-config.yaml": "networking:\n  serviceNetwork:\n" + each(n, "  - 10.0.0.0/16\n")}
	},
	// An entry is so cheap that a thousand are lost in the noise of the program's start.
	"no-proxy": func(n int) files {
		return files{"install-config.yaml": "proxy: {httpProxy: 'http://192.0.2.1', httpsProxy: 'http://192.0.2.1', noProxy: '" + each(10*n, "h$N.example.com,") + "a.example.com'}\n"}
	},
	"manifest-files": func(n int) files { return manyFiles(n, "data: {a: b}\n") },
	"manifests-in-a-file": func(n int) files {
		return files{"openshift/a.yaml": each(n, "---\n{apiVersion: v1, kind: Secret, metadata: {name: m$N}, stringData: {a: password-$N}}\n")}
	},
	"unknown-keys": func(n int) files { return files{"agentgen.yaml": each(n, "key$N: a\n")} },
	"host-vlans": func(n int) files {
		return oneHost(eth0 + each(n*2/5, "    - {name: v$N, type: vlan, vlan: {base-iface: eth0, id: 7}, ipv4: {enabled: true, address: [{ip: 11.$OCTETS.1, prefix-length: 24}]}}\n"))
	},
	"host-routes": func(n int) files {
		return oneHost(eth0 + "    routes:\n      config:\n" + each(n*4/5, "      - {destination: 11.$OCTETS.0/24, next-hop-address: 10.0.$OCTETS, next-hop-interface: eth0}\n"))
	},
	"host-ports": func(n int) files {
		return oneHost(eth0 + "    - name: bond0\n      type: bond\n      link-aggregation:\n        mode: active-backup\n        port:\n" + each(n, "        - p$N\n"))
	},
	"windows-hosts": func(n int) files {
		return files{"agentgen.yaml": "windows:\n  hosts:\n" + each(n, "  - {name: w$N, address: 10.0.$OCTETS, version: 2022}\n")}
	},
}

// largest are inputs that come as near to a limit as they can, or pass it in few bytes.
var largest = map[string]func() files{
	"aliases": func() files {
		return manyFiles(1, "a: &a ["+strings.Repeat("1,", 9000)+"]\nb: ["+strings.Repeat("*a,", 99)+"]\n")
	},
	"aliases-files": func() files {
		return manyFiles(200, "a: &a ["+strings.Repeat("1,", 2000)+"]\nb: ["+strings.Repeat("*a,", 70)+"]\n")
	},
	"values": func() files { return manyFiles(3, "a: ["+strings.Repeat("1,", 999_000)+"]\n") },
	"secret-lines": func() files {
		all := files{}
		for i := range 16 {
			lines := each(30_000, fmt.Sprintf(`    "$N/%d'&<a>: b\`+"\n", i))
			all[fmt.Sprintf("openshift/s%d.yaml", i)] = fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: s%d}\nstringData:\n  a: |\n", i) + lines
		}
		return all
	},
	"values-sent": func() files { return manyFiles(9, "a: ["+strings.Repeat("1,", 170_000)+"]\n") },
	"empty-maps":  func() files { return manyFiles(2, "a: ["+strings.Repeat("{},", 490_000)+"]\n") },
	"deep-text": func() files {
		return manyFiles(16, "a: "+strings.Repeat("{a: ", 95)+`"`+strings.Repeat(`a\n`, 340_000)+`"`+strings.Repeat("}", 95)+"\n")
	},
	"long-text":  func() files { return manyFiles(40, "a: "+strings.Repeat("é", 500_000)+"\n") },
	"one-line":   func() files { return manyFiles(3, "a: [b, "+strings.Repeat("é – ", 2_300_000)+"\n") },
	"comments":   func() files { return manyFiles(3, strings.Repeat("# a comment\n", 990_000)) },
	"documents":  func() files { return files{"openshift/a.yaml": strings.Repeat("---\na\n", 490_000)} },
	"same-key":   func() files { return files{"agentgen.yaml": strings.Repeat("a: 1\n", 490_000)} },
	"other-keys": func() files { return files{"install-config.yaml": each(490_000, "key$N: a\n")} },
	"empty-hosts": func() files {
		return files{"agent-config.yaml": "hosts:\n" + each(5000, "- interfaces: ["+strings.Repeat("{},", 95)+"]\n")}
	},
	"wrong-networks": func() files {
		return files{"agent-config.yaml": "hosts:\n" + each(5000, "- networkConfig: {interfaces: ["+strings.Repeat("{},", 90)+"]}\n")}
	},
	"bond-ports": func() files {
		return files{"agent-config.yaml": "hosts:\n" + each(5000, "- networkConfig: {interfaces: [{name: b, type: bond, link-aggregation: {mode: 1, port: ["+each(170, "p$N,")+"]}}]}\n")}
	},
	"ports-and-values":      func() files { return portsAndValues(430, 660_000) },
	"few-ports-and-values":  func() files { return portsAndValues(160, 999_000) },
	"ports-and-more-values": func() files { return portsAndValues(430, 999_000) },
	"most-hosts": func() files {
		var hosts strings.Builder
		for i := range 5000 {
			fmt.Fprintf(&hosts, host, i, 1+i/250, 1+i%250)
		}
		return files{"agent-config.yaml": "hosts:\n" + hosts.String()}
	},
}

func portsAndValues(hosts, values int) files {
	both := manyFiles(1, "a: ["+strings.Repeat("1,", values)+"]\n")
	both["agent-config.yaml"] = "hosts:\n" + each(hosts, "- networkConfig: {interfaces: [{name: b, type: bond, link-aggregation: {mode: 1, port: ["+each(170, "p$N,")+"]}}]}\n")
	return both
}

func (f files) write(b *testing.B) string {
	dir := b.TempDir()
	for _, set := range []files{sound, f} {
		for name := range set {
			check(b, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
			check(b, os.WriteFile(filepath.Join(dir, name), []byte(sound[name]+f[name]), 0o600))
		}
	}
	return dir
}

func validate(b *testing.B, dir string) (time.Duration, float64) {
	return cost(b, "validate", "--dir", dir)
}

// cost returns the processor time and the peak memory of one run, which must pass or refuse the input.
func cost(b *testing.B, args ...string) (time.Duration, float64) {
	// A child's peak starts at that of its parent, so GNU time stands between.
	report := filepath.Join(b.TempDir(), "peak")
	cmd := exec.Command(testenv.Program(b, "time"), append([]string{"-qf%M", "-o", report, testenv.Root(b, "bin", "agentgen")}, args...)...)
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 3 {
		b.Fatal(err)
	}
	text, err := os.ReadFile(report)
	check(b, err)
	var kiB float64
	_, err = fmt.Sscan(string(text), &kiB)
	check(b, err)
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), kiB / 1024
}

// BenchmarkGrowth gives the cost of ten times as many, where 10 is linear. The program's start is left out.
func BenchmarkGrowth(b *testing.B) {
	const n = 1000
	for name, input := range growing {
		b.Run(name, func(b *testing.B) {
			dirs, best := []string{files{}.write(b), input(n).write(b), input(10 * n).write(b)}, [3]time.Duration{}
			for b.Loop() {
				for i := range 5 * len(dirs) {
					if took, _ := validate(b, dirs[i%3]); best[i%3] == 0 || took < best[i%3] {
						best[i%3] = took
					}
				}
			}
			b.ReportMetric(float64(best[2]-best[0])/float64(best[1]-best[0]), "growth")
			b.ReportMetric(best[2].Seconds(), "cpu-s")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkLimits gives the peak memory, and fails at 512 MiB.
func BenchmarkLimits(b *testing.B) {
	for name, input := range largest {
		b.Run(name, func(b *testing.B) {
			dir := input().write(b)
			for b.Loop() {
				limit(b, "validate", "--dir", dir)
			}
		})
	}
}

// BenchmarkSheetLimits does the same for the sheets that init reads.
func BenchmarkSheetLimits(b *testing.B) {
	csv := map[string]func() []byte{
		"csv-cells": func() []byte { return []byte("name,MAC\n" + strings.Repeat("' a',' a',' a',' a',' a'\n", 290_000)) },
		"csv-row":   func() []byte { return []byte(strings.Repeat("a,a;a|a\t", 1_190_000)) },
	}
	for _, set := range []map[string]func() []byte{workbooks.Hostile, workbooks.Largest, csv} {
		for name, sheet := range set {
			b.Run(name, func(b *testing.B) {
				path := filepath.Join(b.TempDir(), "sheet")
				check(b, os.WriteFile(path, sheet(), 0o600))
				for b.Loop() {
					limit(b, "init", "--dir", b.TempDir(), "--hosts", path)
				}
			})
		}
	}
}

func limit(b *testing.B, args ...string) {
	took, peak := cost(b, args...)
	if peak > 512 {
		b.Errorf("the peak is %.0f MiB", peak)
	}
	b.ReportMetric(peak, "peak-MiB")
	b.ReportMetric(took.Seconds(), "cpu-s")
	b.ReportMetric(0, "ns/op")
}
