//go:build linux

// Package e2e runs the agentgen program as users do, short of booting anything.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"agentgen/test/testenv"
)

// release is never pulled: every build here has --base-iso.
const release = "--release=registry.example.com/release@sha256:0000000000000000000000000000000000000000000000000000000000000000"

// binDir holds the program and its cache. A test that runs again in a namespace inherits it.
const binDir = "AGENTGEN_E2E_DIR"

func TestMain(m *testing.M) {
	if os.Getenv(binDir) == "" {
		dir, err := os.MkdirTemp("", "agentgen-e2e-")
		if err = errors.Join(err, os.Setenv(binDir, dir), os.Setenv("AGENTGEN_CACHE_DIR", filepath.Join(dir, "cache"))); err != nil {
			panic(err)
		}
		defer os.RemoveAll(dir)
	}
	m.Run()
}

var building sync.Mutex

// program returns agentgen, built once.
func program(t testing.TB) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	path := filepath.Join(os.Getenv(binDir), "agentgen")
	if _, err := os.Stat(path); err != nil {
		must(t, testenv.Root(t), "go", "build", "-o", path, "./cmd/agentgen")
	}
	return path
}

type result struct {
	code           int
	stdout, stderr string
}

func (r result) String() string { return fmt.Sprintf("exit code %d\n%s%s", r.code, r.stdout, r.stderr) }

func run(t testing.TB, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// must runs a program in dir, and returns its output.
func must(t testing.TB, dir, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	r := run(t, cmd)
	if r.code != 0 {
		t.Fatalf("%s %v: %v", name, args, r)
	}
	return r.stdout
}

func agentgen(t testing.TB, dir string, args ...string) result {
	t.Helper()
	return run(t, exec.Command(program(t), append(args, "--dir", dir)...))
}

// createImage builds dir's image from base, and returns its path.
func createImage(t testing.TB, dir, base string, args ...string) string {
	t.Helper()
	must(t, dir, program(t), append([]string{"create", "image", release, "--base-iso", base}, args...)...)
	return filepath.Join(dir, "output", "agent.iso")
}

func copyCase(t testing.TB, name string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(testenv.Root(t, "testdata", "cases", name))))
	return dir
}

func read(t testing.TB, elem ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	check(t, err)
	return data
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
