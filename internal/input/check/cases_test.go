package check

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/pkg/diag"
	"agentgen/test/testenv"
)

func TestCases(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Root(t, "testdata", "cases", "*", "expect"))
	if len(paths) < 30 {
		t.Fatalf("found %d cases, want at least 30", len(paths))
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			expect, findings := runCase(t, path)
			if expect[0] == "ok" {
				if findings.HasErrors() || len(findings) > 0 && !strings.Contains(path, "2022") {
					t.Fatalf("false alarm:\n%s", findings)
				}
				return
			}
			if len(findings) != 1 || !findings.HasErrors() {
				t.Fatalf("want one error for one mistake, got:\n%s", findings)
			}
			for _, piece := range expect[1:] {
				if !strings.Contains(findings[0].Message, piece) {
					t.Errorf("the message lacks %q:\n%s", piece, findings)
				}
			}
		})
	}
}

// In these, the words after "ok" are those of a warning, and a mistake may be made twice or draw warnings too.
func TestMoreCases(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Root(t, "testdata", "more-cases", "*", "expect"))
	if len(paths) < 70 {
		t.Fatalf("found %d cases, want at least 70", len(paths))
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			expect, findings := runCase(t, path)
			errors := slices.DeleteFunc(slices.Clone(findings), func(d diag.Diagnostic) bool { return d.Severity != diag.Error })
			errors = slices.CompactFunc(errors, func(a, b diag.Diagnostic) bool { return a.Code == b.Code })
			shown, want := findings, 0
			if expect[0] != "ok" {
				shown, want = errors, 1
			}
			if len(errors) != want {
				t.Fatalf("want %d kinds of error, got:\n%s", want, findings)
			}
			for _, piece := range expect[1:] {
				if !slices.ContainsFunc(shown, func(d diag.Diagnostic) bool { return strings.Contains(d.Message, piece) }) {
					t.Errorf("no message has %q:\n%s", piece, findings)
				}
			}
		})
	}
}

// runCase returns the lines of an expect file, and the findings about its directory.
func runCase(t *testing.T, path string) ([]string, diag.List) {
	text, err := os.ReadFile(path)
	must(t, err)
	c, findings := manifest.Load(t.Context(), os.DirFS(filepath.Dir(path)), filepath.Dir(path), manifest.Flags{})
	return strings.Split(strings.TrimSpace(string(text)), "\n"), manifest.Annotate(c, append(findings, Run(c)...))
}

func TestSeparateMistakesComeInOneRun(t *testing.T) {
	s := sound.with("1.hostname", "Node1", "2.gateway", "10.0.9.1", "3.ip", "10.0.1.12", "3.hints", "deviceName: sda",
		"rendezvous", "10.0.1.99", "vips", vips("10.0.2.5", "10.0.1.6"), "pullSecret", "{", "1.eth0", "mtu: 9000", "services", "10.128.0.0/16")
	for _, form := range []cluster.Form{cluster.FormInstallConfig, cluster.FormZTP} {
		c, _ := s.load(t, form)
		byCode := map[string]diag.Diagnostic{}
		findings := Run(c)
		for _, f := range findings {
			byCode[f.Code] = f
		}
		want := strings.Fields("hostname gateway duplicate-ip device-name rendezvous-no-host vip-outside-machine-network pull-secret network-overlap")
		for _, code := range want {
			if byCode[code].Code == "" || len(findings) != len(want) {
				t.Fatalf("%s: want each of %v once, got:\n%s", form, want, findings)
			}
		}
		for _, clash := range []string{"duplicate-ip", "network-overlap"} {
			if f := byCode[clash]; len(f.Related) != 1 || f.Related[0].Line == 0 || f.Related[0].Pos == f.Pos {
				t.Errorf("%s: a clash must name both places: %s", form, f)
			}
		}
	}
}

// BenchmarkRun's time per host is the same at each size when Run is linear.
func BenchmarkRun(b *testing.B) {
	for _, hosts := range []int{50, 500, 2000} {
		s := sound.with("hosts", strconv.Itoa(hosts), "workers", strconv.Itoa(hosts-3), "*.role", "''", "*.length", "16",
			"machine", "{cidr: 10.0.0.0/16}", "pods", "{cidr: 10.128.0.0/9, hostPrefix: 23}", "rendezvous", "10.0.2.1")
		for n := 1; n <= hosts; n++ {
			s[fmt.Sprint(n, ".ip")] = fmt.Sprintf("10.0.%d.%d", 2+n/256, n%256)
			s[fmt.Sprint(n, ".map")] = fmt.Sprintf("{name: eth0, macAddress: '52:54:00:00:%02x:%02x'}", n/256, n%256)
		}
		c, findings := s.load(b, cluster.FormInstallConfig)
		b.Run(fmt.Sprint("hosts=", hosts), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if more := Run(c); len(findings)+len(more) > 0 {
					b.Fatal(findings, more)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*hosts), "ns/host")
		})
	}
}
