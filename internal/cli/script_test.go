package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"agentgen": func() { os.Exit(Main()) }})
}

// scriptCommands are the scripts' own commands. A test file may add to them in an init function.
var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	// exits CODE PROGRAM ARGS... runs a program and wants that exit code.
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		got := 0
		if err := ts.Exec(args[1], args[2:]...); err != nil {
			exit, ok := errors.AsType[*exec.ExitError](err)
			if !ok {
				ts.Fatalf("%v", err)
			}
			got = exit.ExitCode()
		}
		if strconv.Itoa(got) != args[0] {
			ts.Fatalf("exit code %d, want %s", got, args[0])
		}
	},
	// replace FILE OLD NEW... edits a file, which must hold each OLD.
	"replace": func(ts *testscript.TestScript, _ bool, args []string) {
		text := ts.ReadFile(args[0])
		for pair := range slices.Chunk(args[1:], 2) {
			if !strings.Contains(text, pair[0]) {
				ts.Fatalf("%s does not hold %q", args[0], pair[0])
			}
			text = strings.ReplaceAll(text, pair[0], pair[1])
		}
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
	},
	// cpdir FROM TO copies a directory.
	"cpdir": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
	},
}

func TestScripts(t *testing.T) {
	root := testenv.Root(t)
	// The scripts share the compiled node, and Go's caches to compile it from.
	nodes := t.TempDir()
	goEnv, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	goCache, modCache, _ := strings.Cut(strings.TrimSpace(string(goEnv)), "\n")
	bases := map[string]string{"BASE_ISO": isotest.File(t, isotest.Options{}), "ARM_ISO": isotest.File(t, isotest.Options{Arch: "aarch64"})}
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/script",
		Cmds: scriptCommands,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("GOCACHE", goCache)
			env.Setenv("GOMODCACHE", modCache)
			env.Setenv("GOPROXY", "off")
			for name, path := range bases {
				env.Setenv(name, path)
			}
			cache := filepath.Join(env.WorkDir, ".cache")
			env.Setenv("AGENTGEN_CACHE_DIR", cache)
			return errors.Join(os.Mkdir(cache, 0o755), os.Symlink(nodes, filepath.Join(cache, "node-v1")))
		},
	})
}
