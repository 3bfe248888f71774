//go:build lab && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

// TestLabInstalledPrograms checks both ways of installing agentgen, each after its source is gone.
func TestLabInstalledPrograms(t *testing.T) {
	scratch := t.TempDir()
	clone := filepath.Join(scratch, "clone")
	must(t, scratch, "git", "clone", "--quiet", testenv.Root(t), clone)
	must(t, clone, "make", "dist", "VERSION=v0.0.0-test", "PLATFORMS=linux/"+runtime.GOARCH)
	must(t, filepath.Join(clone, "dist"), "sha256sum", "--check", "SHA256SUMS")
	name := "agentgen-v0.0.0-test-linux-" + runtime.GOARCH
	must(t, scratch, "tar", "-xf", filepath.Join(clone, "dist", name+".tar.gz"))
	must(t, clone, "env", "GOBIN="+scratch, "go", "install", "./cmd/agentgen")
	check(t, os.RemoveAll(clone))

	base := isotest.File(t, isotest.Options{})
	for way, tc := range map[string]struct {
		program  string
		env      []string
		compiles bool
	}{
		"an archive": {filepath.Join(scratch, name, "agentgen"), []string{"PATH="}, false},
		"go install": {filepath.Join(scratch, "agentgen"), append(os.Environ(), "GOPROXY=off", "AGENTGEN_CACHE_DIR="+t.TempDir()), true},
	} {
		t.Run(way, func(t *testing.T) {
			dir := copyCase(t, "ok-ztp-2022-layout")
			cmd := exec.Command(tc.program, "create", "image", "--dir", dir, "--base-iso", base)
			cmd.Env = tc.env
			if r := run(t, cmd); r.code != 0 || strings.Contains(r.stderr, "Compiling") != tc.compiles {
				t.Fatal(r)
			}
			files, _ := carried(t, filepath.Join(dir, "output", "agent.iso"))
			machine(t, files)
		})
	}
}
