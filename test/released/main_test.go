//go:build linux

// Package released holds the promises of each release: what it offered is still offered, and what it stored still opens.
// A folder in testdata that is named after a commit lists them, one to a line. To add a release, check it out and run
//
//	go test ./test/released -freeze CHECKOUT -as COMMIT
package released

import (
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/test/testenv"

	// This makes "go test" run the test again when the program's source changes.
	_ "agentgen/internal/cli"
)

var (
	freeze   = flag.String("freeze", "", "write the lists from the release in this `checkout`, in place of testing")
	freezeAs = flag.String("as", "", "the `commit` that -freeze names its folder after")
)

// subject is the checkout that is tested or frozen, and its program.
type subject struct{ root, program, cache string }

func TestReleases(t *testing.T) {
	s := subject{root: testenv.Root(t), program: filepath.Join(t.TempDir(), "agentgen"), cache: t.TempDir()}
	if *freeze != "" {
		if s.root = *freeze; *freezeAs == "" || !filepath.IsAbs(s.root) {
			t.Fatal("-freeze needs an absolute path, and -as")
		}
	}
	s.goTool(t, "build", "-buildvcs=false", "-ldflags=-s -w", "-o", s.program, "./cmd/agentgen")
	source := s.load(t)
	for name, list := range map[string]func(*testing.T) []string{
		"commands": s.commands, "results": s.results, "codes": s.findingCodes,
		"routes": source.routes, "json": source.jsonKeys, "pkg": source.publicAPI,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			offered := list(t)
			for path, promised := range frozen(t, name+".txt", offered) {
				for _, line := range missing(promised, offered) {
					t.Errorf("%s: this is not offered: %s", path, line)
				}
			}
		})
	}
	t.Run("plans", s.testPlans)
	t.Run("stored plan", s.testStoredPlan)
}

// frozen returns the lines of each release's file of that name, by its path. With -freeze it writes lines instead.
func frozen(t *testing.T, name string, lines []string) map[string][]string {
	t.Helper()
	if *freeze != "" {
		if len(lines) == 0 {
			t.Fatalf("there is nothing to write to %s", name)
		}
		write(t, filepath.Join("testdata", *freezeAs, name), []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n")+"\n"))
		return nil
	}
	paths, _ := filepath.Glob(filepath.Join("testdata", "*", name))
	if len(paths) == 0 {
		t.Fatalf("no release has %s", name)
	}
	releases := map[string][]string{}
	for _, path := range paths {
		releases[path] = strings.Split(strings.TrimSpace(string(read(t, path))), "\n")
	}
	return releases
}

// missing returns the lines that others lacks.
func missing(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

func (s subject) goTool(t *testing.T, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = s.root, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, &stderr)
	}
	return out
}

// command prepares agentgen to run in dir, with none of the user's settings. Whatever it might fetch goes to a closed port.
func (s subject) command(t *testing.T, dir string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + s.cache, "AGENTGEN_CACHE_DIR=" + s.cache, "HTTPS_PROXY=http://" + closed, "HTTP_PROXY=http://" + closed}
	return cmd
}

// closed is an address at which nothing answers.
const closed = "127.0.0.1:1"

type result struct {
	code           int
	stdout, stderr []byte
}

func (s subject) run(t *testing.T, dir string, args ...string) result {
	t.Helper()
	var stderr bytes.Buffer
	cmd := s.command(t, dir, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return result{cmd.ProcessState.ExitCode(), stdout, stderr.Bytes()}
}

func (s subject) must(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	r := s.run(t, dir, args...)
	if r.code != 0 {
		t.Fatalf("agentgen %v: exit code %d\n%s", args, r.code, r.stderr)
	}
	return r.stdout
}

func read(t *testing.T, elem ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	check(t, err)
	return data
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, data, 0o644))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
