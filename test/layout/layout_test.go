// Package layout tests which package may import which.
package layout

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/media/nodebin"
	"agentgen/test/testenv"

	_ "agentgen"
)

// closure lists the packages outside the standard library that pattern links, when built for Linux.
func closure(t *testing.T, pattern string) []string {
	t.Helper()
	cmd := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", pattern)
	cmd.Dir, cmd.Env = testenv.Root(t), append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %s: %v", pattern, err)
	}
	return strings.Fields(string(out))
}

func TestImportsGoOneWay(t *testing.T) {
	for pattern, forbidden := range map[string]string{
		"./pkg/...":                 `^agentgen/(internal|data|cmd)`,
		"./cmd/...":                 `^agentgen/(test|hack)`,
		"./cmd/agentgen-node":       `^agentgen/pkg|coreos/ignition|go-containerregistry|iso9660|cpio|yaml|cobra`,
		"./internal/media/build":    `^agentgen/internal/cli`,
		"./internal/input/manifest": `^agentgen/internal/(cli|media/build)`,
		"./internal/node/server":    `^agentgen/internal/node($|/host|/backend/)`,
		"./internal/node/host":      `^agentgen/internal/node($|/server)`,
		"./internal/node/state":     `^agentgen/internal/(node$|node/host|node/server|shared/atomicfile|node/backend/)`,
	} {
		for _, name := range closure(t, pattern) {
			if regexp.MustCompile(forbidden).MatchString(name) {
				t.Errorf("%s links %s", pattern, name)
			}
		}
	}
}

func TestTheTwoSidesShareOnlyLeaves(t *testing.T) {
	shared := regexp.MustCompile(`^agentgen/(data|internal/shared)/`)
	workstation := closure(t, "./cmd/agentgen")
	for _, name := range closure(t, "./cmd/agentgen-node") {
		if strings.HasPrefix(name, "agentgen/") && slices.Contains(workstation, name) && !shared.MatchString(name) {
			t.Errorf("both programs link %s", name)
		}
	}
}

func TestStateDoesNoIO(t *testing.T) {
	cmd := exec.Command("go", "list", "-f", `{{join .Imports " "}}`, "./internal/node/state")
	cmd.Dir = testenv.Root(t)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range strings.Fields(string(out)) {
		if slices.Contains([]string{"os", "os/exec", "io/fs", "net", "net/http", "log", "log/slog", "syscall"}, name) {
			t.Errorf("internal/node/state imports %s", name)
		}
	}
}

func TestCarriedSourceIsAllThatTheNodeImports(t *testing.T) {
	for _, name := range closure(t, "./cmd/agentgen-node") {
		if dir, ours := strings.CutPrefix(name, "agentgen/"); ours {
			if _, err := nodebin.Source.Open(dir); err != nil {
				t.Errorf("add %s to the go:embed list in source.go", dir)
			}
		}
	}
}
