// Package manual checks that the links in the repository's Markdown lead somewhere.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"agentgen/test/testenv"
)

// index is the page whose table lists the manual.
const index = "README.md"

var (
	fenced      = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	tableRow    = regexp.MustCompile(`(?m)^\|.*$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// pages returns the text of each Markdown file, without its code blocks.
func pages(t *testing.T, tree fs.FS) map[string]string {
	t.Helper()
	found := map[string]string{}
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "node_modules", "dist", "demo"}, name) {
			return fs.SkipDir
		}
		if path.Ext(name) != ".md" {
			return nil
		}
		text, err := fs.ReadFile(tree, name)
		found[name] = fenced.ReplaceAllString(string(text), "")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// target is where a relative link leads, from the top of the repository.
type target struct{ file, anchor string }

func targets(page, text string) []target {
	var found []target
	for _, m := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(text, ""), -1) {
		if strings.Contains(m[1], "://") {
			continue
		}
		file, anchor, _ := strings.Cut(m[1], "#")
		if file == "" {
			file = path.Base(page)
		}
		found = append(found, target{path.Join(path.Dir(page), file), anchor})
	}
	return found
}

// hasAnchor names the headings as GitHub does.
func hasAnchor(text, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(text, -1), func(m []string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == anchor
	})
}

func faults(t *testing.T, tree fs.FS) []string {
	t.Helper()
	all := pages(t, tree)
	listed := targets(index, strings.Join(tableRow.FindAllString(all[index], -1), "\n"))
	var found []string
	for page, text := range all {
		for _, to := range targets(page, text) {
			if _, err := fs.Stat(tree, to.file); err != nil {
				found = append(found, page+": there is no "+to.file)
			} else if to.anchor != "" && !hasAnchor(all[to.file], to.anchor) {
				found = append(found, page+": "+to.file+" has no heading #"+to.anchor)
			}
		}
		if strings.HasPrefix(page, "docs/") && !slices.Contains(listed, target{file: page}) {
			found = append(found, page+": add it to a table of pages in "+index)
		}
	}
	slices.Sort(found)
	return found
}

func TestLinksResolveAndEveryPageIsListed(t *testing.T) {
	for _, fault := range faults(t, os.DirFS(testenv.Root(t))) {
		t.Error(fault)
	}
}

func TestFaultsAreFound(t *testing.T) {
	tree := fstest.MapFS{
		index:       {Data: []byte("| [A](docs/a.md) |\n\nSee [B](docs/b.md#the-os-mode).\n")},
		"docs/a.md": {Data: []byte("[gone](c.md) [here](#comment) `[code](d.md)`\n```sh\n# comment\n```\n")},
		"docs/b.md": {Data: []byte("# The `os` mode\n[back](../README.md)\n")},
	}
	want := []string{
		"docs/a.md: docs/a.md has no heading #comment",
		"docs/a.md: there is no docs/c.md",
		"docs/b.md: add it to a table of pages in README.md",
	}
	if diff := cmp.Diff(want, faults(t, tree)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
