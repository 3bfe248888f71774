package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"agentgen/test/guide"
)

// guide PAGE HEADING [OLD NEW]... follows a section of docs/guides/PAGE, or with an empty heading all of it. Each OLD,
// which must occur, is replaced first.
func init() {
	scriptCommands["guide"] = func(ts *testscript.TestScript, wantFailure bool, args []string) {
		script, err := guide.Script(ts.ReadFile(filepath.Join(ts.Getenv("ROOT"), "docs", "guides", args[0])), args[1])
		ts.Check(err)
		for pair := range slices.Chunk(args[2:], 2) {
			if !strings.Contains(script, pair[0]) {
				ts.Fatalf("the guide does not say %q", pair[0])
			}
			script = strings.ReplaceAll(script, pair[0], pair[1])
		}
		ts.Logf("%s", script)
		if err := ts.Exec("sh", "-c", script); (err != nil) != wantFailure {
			ts.Fatalf("the guide's commands ended with: %v", err)
		}
	}
}
