// Package layout tests which folder may import which.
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

// list runs "go list" for Linux and returns the lines that it prints.
func list(t *testing.T, args ...string) []string {
	t.Helper()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir, cmd.Env = testenv.Root(t), append(os.Environ(), "GOOS=linux", "CGO_ENABLED=0")
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %s: %v", args, err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

// closure lists the packages outside the standard library that pattern links.
func closure(t *testing.T, pattern string) []string {
	return list(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", pattern)
}

// mayImport gives, for each folder, the others that it may import. Every folder may also import itself and shared.
var mayImport = map[string]string{
	"shared":  "",
	"node":    "data",
	"cluster": "pkg",
	"output":  "cluster",
	"fetch":   "pkg output",
	"media":   "pkg data cluster output fetch input windows",
	"follow":  "pkg cluster output media",
	"windows": "pkg cluster media follow",
	"input":   "pkg cluster output fetch media boot windows",
	"boot":    "pkg cluster output media",
	"cli":     "pkg cluster output input fetch media boot follow windows agentgen",
}

// folder is the folder of internal/, or else of the module, that holds one of our packages.
func folder(path string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, "agentgen/"), "internal/"), "/")
	return name
}

func TestFoldersImportOnlyWhatTheyMay(t *testing.T) {
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...") {
		paths := strings.Fields(line)
		from := folder(paths[0])
		allowed, known := mayImport[from]
		if !known {
			t.Errorf("say what internal/%s may import", from)
		}
		for _, path := range paths[1:] {
			if strings.HasPrefix(path, "agentgen") && !slices.Contains(append(strings.Fields(allowed), from, "shared"), folder(path)) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}

func TestWhatMustNotBeLinked(t *testing.T) {
	for pattern, forbidden := range map[string]string{
		"./cmd/...":              `^agentgen/(test|hack)`,
		"./cmd/agentgen-node":    `^agentgen/pkg|coreos/ignition|go-containerregistry|iso9660|cpio|yaml|cobra|k8s.io`,
		"./internal/node/server": `^agentgen/internal/node/(host|backend/)`,
		"./internal/node/host":   `^agentgen/internal/node/server`,
		"./internal/node/state":  `^agentgen/internal/(node/(host|server|backend/)|shared/atomicfile)`,
	} {
		for _, name := range closure(t, pattern) {
			if regexp.MustCompile(forbidden).MatchString(name) {
				t.Errorf("%s links %s", pattern, name)
			}
		}
	}
}

func TestThePublicPackagesNeedOnlyTheFindingCodes(t *testing.T) {
	for _, name := range closure(t, "./pkg/...") {
		if strings.HasPrefix(name, "agentgen/") && folder(name) != "pkg" && name != "agentgen/internal/shared/codes" {
			t.Errorf("pkg/ links %s", name)
		}
	}
}

func TestStateDoesNoIO(t *testing.T) {
	for _, name := range list(t, "-f", `{{join .Imports "\n"}}`, "./internal/node/state") {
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

func TestOnlyThePlanComparesModes(t *testing.T) {
	comparison := regexp.MustCompile(`([=!]=|case) (plan\.Mode(OS|OpenShift)|"os")`)
	for _, path := range list(t, "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, "./internal/...") {
		if text, _ := os.ReadFile(path); comparison.Match(text) {
			t.Errorf("%s has %q: ask the mode a named question", path, comparison.Find(text))
		}
	}
}

// The cache and the lab's scratch files are agentgen's own, and so is all that the node writes on a host.
func TestCommandsWriteOnlyThroughOutput(t *testing.T) {
	writes := regexp.MustCompile(`\b(atomicfile\.Write|os\.(WriteFile|Create|OpenFile|Rename|Remove|Symlink|Link|Truncate))`)
	own := regexp.MustCompile(`/internal/(output|node|fetch|shared/atomicfile|media/nodebin|boot/lab|input/nmstatectl)/`)
	for _, path := range list(t, "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, "./internal/...") {
		if text, _ := os.ReadFile(path); writes.Match(text) && !own.MatchString(path) {
			t.Errorf("%s calls %s: use internal/output", path, writes.Find(text))
		}
	}
}
