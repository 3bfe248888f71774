//go:build lab

// Package windows_test runs the windows commands against real PowerShell, sshd, Ansible and kube-apiserver.
package windows_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/cli"
	"agentgen/test/testenv"
)

// TestMain lets the test binary play agentgen.
func TestMain(m *testing.M) {
	if os.Getenv("PLAY_AGENTGEN") != "" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// awkwardUser would do harm wherever it was read as code: PowerShell, YAML, Jinja or HCL.
const awkwardUser = `LAB\o'b"r’ien $env:PATH $(throw 1) {{ 6*7 }} ${x} é😀`

// result is what a finished program printed.
type result struct {
	t              *testing.T
	stdout, stderr string
}

// says fails the test unless the program printed each of texts.
func (r result) says(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			r.t.Errorf("%q is missing from:\n%s%s", text, r.stdout, r.stderr)
		}
	}
	return r
}

func (r result) json(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.t.Fatalf("%v:\n%s%s", err, r.stdout, r.stderr)
	}
}

// run runs cmd, which must end with the exit code want.
func run(t *testing.T, want int, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != want {
		t.Fatalf("%s: %v, want exit code %d:\n%s%s", cmd, err, want, &stdout, &stderr)
	}
	return result{t, stdout.String(), stderr.String()}
}

func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), must(os.Executable()), append([]string{"--dir", dir, "windows"}, args...)...)
	cmd.Env = append(os.Environ(), "PLAY_AGENTGEN=1", "KUBECONFIG="+filepath.Join(dir, "kubeconfig"))
	return cmd
}

// agentgen runs "agentgen windows ARGS" in a cluster's directory.
func agentgen(t *testing.T, want int, dir string, args ...string) result {
	t.Helper()
	return run(t, want, command(t, dir, args...))
}

// newDir returns a directory that holds only an agentgen.yaml with this windows section.
func newDir(t *testing.T, section string) string {
	dir := t.TempDir()
	setSection(t, dir, section)
	return dir
}

func setSection(t *testing.T, dir, section string) {
	write(t, filepath.Join(dir, "agentgen.yaml"), "windows: "+section+"\n")
}

// exampleDir returns a copy of the example cluster, mixed.example.com. Its rendezvous address, which join falls back
// to, is moved to loopback.
func exampleDir(t *testing.T) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testenv.Root(t, "manifests-examples", "windows"))); err != nil {
		t.Fatal(err)
	}
	config := filepath.Join(dir, "agent-config.yaml")
	write(t, config, strings.Replace(read(config), "192.0.2.21", "127.0.0.21", 1))
	return dir
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(elem ...string) string { return string(must(os.ReadFile(filepath.Join(elem...)))) }

func quoted(v any) string { return string(must(json.Marshal(v))) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
