//go:build linux

// Package bench measures bin/agentgen against plain cp. "make bench" runs it.
package bench

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

const baseSize = 1_200_000_000

var rounds = flag.Int("rounds", 9, "how often each command is timed")

// contender is a command that is timed as a whole process. What it leaves is removed before each run, untimed.
type contender struct {
	command, remove []string
	best, cpu       time.Duration
	peakKiB         int64
}

// race runs each contender once a round, taking turns to go first. Single copies vary fourfold, so the best run counts.
func race(b *testing.B, contenders ...*contender) {
	b.Helper()
	for round := range *rounds {
		for i := range contenders {
			for _, c := range contenders {
				for _, path := range c.remove {
					check(b, os.RemoveAll(path))
				}
			}
			syscall.Sync()
			contenders[(round+i)%len(contenders)].run(b)
		}
	}
}

func (c *contender) run(b *testing.B) {
	b.Helper()
	cmd := exec.Command(c.command[0], c.command[1:]...)
	cmd.Env = append(os.Environ(), "AGENTGEN_CACHE_DIR="+b.TempDir())
	start := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%s", c.command, err, output)
	}
	if took := time.Since(start); c.best == 0 || took < c.best {
		c.best, c.cpu = took, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	}
	c.peakKiB = max(c.peakKiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
}

func (c *contender) over(other *contender) float64 { return c.best.Seconds() / other.best.Seconds() }

// field is a directory with a base ISO, in which contenders work.
type field struct {
	b         *testing.B
	dir, base string
}

func newField(b *testing.B, dir string) field {
	f := field{b, dir, filepath.Join(dir, "base.iso")}
	check(b, isotest.WriteFile(f.base, isotest.Options{RootFSSize: baseSize}))
	return f
}

// cp has no flags, so it copies in the kernel, and shares extents where the file system can.
func (f field) cp() *contender {
	to := filepath.Join(f.dir, "copy.iso")
	return &contender{command: []string{"cp", f.base, to}, remove: []string{to}}
}

// build makes an image for a cluster of that many hosts, each with a bond and a VLAN. A first build has no auth/.
func (f field) build(hosts int, first bool) *contender {
	program := testenv.Root(f.b, "bin", "agentgen")
	if _, err := os.Stat(program); err != nil {
		testenv.Missing(f.b, "bin/agentgen (make build)")
	}
	dir, err := os.MkdirTemp(f.dir, "cluster")
	check(f.b, err)
	check(f.b, os.WriteFile(filepath.Join(dir, "install-config.yaml"), fmt.Appendf(nil, installConfig, hosts-3), 0o600))
	config := bytes.NewBufferString("apiVersion: v1beta1\nhosts:\n")
	for i := range hosts {
		fmt.Fprintf(config, host, i, 1+i/200, 1+i%200)
	}
	check(f.b, os.WriteFile(filepath.Join(dir, "agent-config.yaml"), config.Bytes(), 0o600))

	c := &contender{
		command: []string{program, "create", "image", "--dir", dir, "--base-iso", f.base, "--release", "4.21.0"},
		remove:  []string{filepath.Join(dir, "output")},
	}
	if first {
		c.remove = append(c.remove, filepath.Join(dir, "auth"))
	}
	return c
}

// withoutReflinks returns a directory in which cp has to copy every byte.
func withoutReflinks(b *testing.B) string {
	dir := b.TempDir()
	probe := filepath.Join(dir, "probe")
	check(b, os.WriteFile(probe, []byte("probe"), 0o600))
	if exec.Command("cp", "--reflink=always", probe, probe+".clone").Run() == nil {
		b.Fatalf("cp copies nothing in %s, which has reflinks: set TMPDIR to a directory on ext4", dir)
	}
	return dir
}

// BenchmarkCreateImage gives the headline.
func BenchmarkCreateImage(b *testing.B) {
	f := newField(b, withoutReflinks(b))
	for b.Loop() {
		cp, repeat, first, large := f.cp(), f.build(3, false), f.build(3, true), f.build(503, false)
		race(b, cp, repeat, first, large)
		b.ReportMetric(cp.best.Seconds(), "cp-s")
		b.ReportMetric(repeat.over(cp), "repeat/cp")
		b.ReportMetric(first.over(cp), "first/cp")
		b.ReportMetric((large.best - repeat.best).Seconds(), "500-hosts-add-s")
		b.ReportMetric(float64(max(repeat.peakKiB, first.peakKiB))/1024, "peak-MiB")
		b.ReportMetric(float64(large.peakKiB)/1024, "500-hosts-peak-MiB")
		b.ReportMetric(0, "ns/op")
	}
}

// BenchmarkCreateImageWithReflinks builds on XFS. There cp copies nothing, so it shows the least that a build could take;
// cp on ext4 shows what reflinks save.
func BenchmarkCreateImageWithReflinks(b *testing.B) {
	if os.Geteuid() != 0 {
		b.Skip("mounting XFS on a loop device needs root")
	}
	volume, dir := filepath.Join(b.TempDir(), "xfs.img"), b.TempDir()
	for _, step := range [][]string{
		{"truncate", "--size=4G", volume}, {testenv.Program(b, "mkfs.xfs"), "-q", "-m", "reflink=1", volume}, {"mount", "-o", "loop", volume, dir},
	} {
		(&contender{command: step}).run(b)
	}
	defer func() { check(b, syscall.Unmount(dir, 0)) }()
	xfs, plain := newField(b, dir), newField(b, withoutReflinks(b))
	for b.Loop() {
		cp, clone, repeat := plain.cp(), xfs.cp(), xfs.build(3, false)
		race(b, cp, clone, repeat)
		b.ReportMetric(cp.best.Seconds(), "cp-s")
		b.ReportMetric(clone.best.Seconds(), "xfs-cp-s")
		b.ReportMetric(repeat.best.Seconds(), "repeat-s")
		b.ReportMetric(repeat.over(cp), "repeat/cp")
		b.ReportMetric(0, "ns/op")
	}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

const installConfig = `apiVersion: v1
baseDomain: example.com
metadata: {name: bench}
compute: [{name: worker, replicas: %d}]
networking:
  machineNetwork: [{cidr: 10.20.0.0/16}]
  clusterNetwork: [{cidr: 10.128.0.0/12, hostPrefix: 23}]
platform: {baremetal: {apiVIPs: [10.20.0.5], ingressVIPs: [10.20.0.6]}}
pullSecret: '{"auths":{"quay.io":{"auth":"dXNlcjpwYXNzd29yZA=="}}}'
`

const host = `- hostname: host-%[1]d
  interfaces:
  - {name: left, macAddress: "52:54:00:01:%02[2]x:%02[3]x"}
  - {name: right, macAddress: "52:54:00:02:%02[2]x:%02[3]x"}
  networkConfig:
    interfaces:
    - {name: bond0, type: bond, link-aggregation: {mode: 802.3ad, port: [left, right]}}
    - name: bond0.20
      type: vlan
      vlan: {base-iface: bond0, id: 20}
      ipv4: {enabled: true, address: [{ip: 10.20.%[2]d.%[3]d, prefix-length: 16}]}
    dns-resolver: {config: {server: [10.20.0.2]}}
    routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 10.20.0.1, next-hop-interface: bond0.20}]}
`
