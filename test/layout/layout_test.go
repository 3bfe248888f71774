// Package layout tests which package may import which.
package layout

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/nodebin"
	"agentgen/internal/testenv"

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
		"./pkg/...":           `^agentgen/(internal|data|cmd)`,
		"./cmd/...":           `^agentgen/(test|hack|internal/testenv)`,
		"./cmd/agentgen-node": `^agentgen/pkg|coreos/ignition|go-containerregistry|iso9660|cpio|yaml|cobra`,
		"./internal/build":    `^agentgen/internal/cli`,
		"./internal/manifest": `^agentgen/internal/(cli|build)`,
		"./internal/server":   `^agentgen/internal/(node|host|backend/)`,
		"./internal/host":     `^agentgen/internal/(node|server)`,
		"./internal/state":    `^agentgen/internal/(node|host|server|atomicfile|backend/)`,
	} {
		for _, name := range closure(t, pattern) {
			if regexp.MustCompile(forbidden).MatchString(name) {
				t.Errorf("%s links %s", pattern, name)
			}
		}
	}
}

func TestTheTwoSidesShareOnlyLeaves(t *testing.T) {
	shared := regexp.MustCompile(`^agentgen/(data/|internal/(plan|api|atomicfile|engine|keyfile|redact|version)$)`)
	workstation := closure(t, "./cmd/agentgen")
	for _, name := range closure(t, "./cmd/agentgen-node") {
		if strings.HasPrefix(name, "agentgen/") && slices.Contains(workstation, name) && !shared.MatchString(name) {
			t.Errorf("both programs link %s", name)
		}
	}
}

func TestStateDoesNoIO(t *testing.T) {
	cmd := exec.Command("go", "list", "-f", `{{join .Imports " "}}`, "./internal/state")
	cmd.Dir = testenv.Root(t)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range strings.Fields(string(out)) {
		if slices.Contains([]string{"os", "os/exec", "io/fs", "net", "net/http", "log", "log/slog", "syscall"}, name) {
			t.Errorf("internal/state imports %s", name)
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
