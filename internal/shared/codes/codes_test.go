package codes

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/test/testenv"
)

// pairs returns what the first two groups of pattern match in a file of the repository.
func pairs(t *testing.T, pattern, path string) map[string]string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1) {
		found[m[1]] = m[2]
	}
	return found
}

// catalogue gives each constant's code.
func catalogue(t *testing.T) map[string]string {
	return pairs(t, `(?m)^\t(\w+) += "(.*)"$`, "codes.go")
}

func TestThePageListsTheCatalogue(t *testing.T) {
	page := pairs(t, "(?m)^\\| `([a-z0-9-]+)` \\| (error|warning)", testenv.Root(t, "docs", "reference", "findings.md"))
	if diff := cmp.Diff(slices.Sorted(maps.Values(catalogue(t))), slices.Sorted(maps.Keys(page))); diff != "" {
		t.Errorf("-catalogue +page:\n%s", diff)
	}
}

func TestFindingsTakeTheirCodesFromTheCatalogue(t *testing.T) {
	unused := catalogue(t)
	for _, top := range []string{"internal", "pkg"} {
		err := filepath.WalkDir(testenv.Root(t, top), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			for name := range pairs(t, `\bcodes\.(\w+)()`, path) {
				delete(unused, name)
			}
			// A word in quotes between a position and a message is a code.
			for literal := range pairs(t, `(?:Errorf|Warnf|reportf)\([^"\n]+, "([a-z0-9-]+)", ()`, path) {
				t.Errorf("%s: put %q into the catalogue, and use its constant", path, literal)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for name := range unused {
		t.Errorf("no finding has the code %s", name)
	}
}
