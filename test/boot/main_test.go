//go:build lab

// Package boot boots images made by the real agentgen in the lab, on the stand-in live ISO or a real one.
package boot

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgen/internal/boot/lab"
	"agentgen/test/testenv"
)

// patience is how long any one wait may take. Four guests on two slow cores take a third of it to boot.
const patience = 20 * time.Minute

// realBase, if set, is a CoreOS live ISO to boot in place of the stand-in.
var realBase = os.Getenv("AGENTGEN_TEST_BASE_ISO")

// guestHardware returns what a guest needs for the base, and how it is run. CoreOS holds more in memory and writes
// more than the stand-in, and is worth KVM where that works.
func guestHardware() (lab.Hardware, lab.Accel) {
	if realBase != "" {
		return lab.Hardware{CPUs: 2, MemoryMiB: 4096, DiskGB: 20}, cmp.Or(lab.Accel(os.Getenv("AGENTGEN_LAB_ACCEL")), lab.Auto)
	}
	return lab.Hardware{CPUs: 1, MemoryMiB: 1024}, lab.TCG
}

// scratch holds what all the tests share.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "agentgen-boot"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

// tools are made once, by the first test that needs them.
type tools struct{ agentgen, node, base string }

var makeTools = sync.OnceValues(func() (tools, error) {
	made := tools{agentgen: filepath.Join(scratch, "agentgen"), node: filepath.Join(scratch, "agentgen-node"), base: realBase}
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", scratch, "../../cmd/agentgen", "../../cmd/agentgen-node")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return made, fmt.Errorf("go build: %w\n%s", err, out)
	}
	if realBase != "" {
		return made, nil
	}
	standin := exec.Command("../../hack/standin/build.sh")
	standin.Stderr = os.Stderr
	out, err := standin.Output()
	made.base = strings.TrimSpace(string(out))
	return made, err
})

func toolsFor(t *testing.T) tools {
	t.Helper()
	testenv.Program(t, "qemu-system-x86_64")
	made, err := makeTools()
	must(t, err)
	return made
}

// long marks a test for which CI has no time.
func long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("make test-lab-all runs this test")
	}
}

// needStandIn marks a test that uses more of the stand-in than CoreOS has.
func needStandIn(t *testing.T) {
	t.Helper()
	if realBase != "" {
		t.Skip("this test needs the stand-in ISO")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls until try succeeds, and fails with its last error. AGENTGEN_TEST_PATIENCE, such as 2m, shortens the wait.
func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	limit := patience
	if d, err := time.ParseDuration(os.Getenv("AGENTGEN_TEST_PATIENCE")); err == nil {
		limit = d
	}
	for start := time.Now(); ; time.Sleep(time.Second) {
		err := try()
		if err == nil {
			t.Logf("%s: after %s", what, time.Since(start).Round(time.Second))
			return
		}
		if time.Since(start) > limit {
			t.Fatalf("%s: not within %s: %v", what, limit, err)
		}
	}
}
