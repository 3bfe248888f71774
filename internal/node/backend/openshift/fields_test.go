package openshift

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rogpeppe/go-internal/txtar"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/pkg/yamltree"
	"agentgen/test/testenv"
)

// TestEveryDocumentedFieldReachesTheEngine registers each cluster in testdata/fields from its files, and again from the
// ZTP manifests that agentgen makes of them. Each line of its "want" must be in a request, and each of engine.Settings
// that its install-config.yaml gives must arrive with that value.
func TestEveryDocumentedFieldReachesTheEngine(t *testing.T) {
	onlyDouble(t)
	var texts string
	arrived := map[string]bool{}
	for _, path := range must(filepath.Glob("testdata/fields/*.txtar")) {
		files := fstest.MapFS{}
		for _, f := range must(txtar.ParseFile(path)).Files {
			files[f.Name] = &fstest.MapFile{Data: f.Data}
			texts += string(f.Data)
		}
		var written any
		forms := []input.Site{loadFiles(t, files)}
		if config := files["install-config.yaml"]; config != nil {
			docs, _ := yamltree.Parse("", config.Data)
			written, forms = decoded(docs[0].JSON()), append(forms, loadFiles(t, exported(forms[0])))
		}
		for _, c := range forms {
			t.Run(fmt.Sprint(filepath.Base(path), " as ", c.Form), func(t *testing.T) {
				requests, overrides := register(t, c)
				for want := range strings.Lines(string(files["want"].Data)) {
					if !strings.Contains(requests, strings.TrimSpace(want)) {
						t.Errorf("no request holds %s", want)
					}
				}
				for _, row := range engine.Settings {
					want, got := valuesAt(written, row.Path), valuesAt(overrides, row.Path)
					if want != nil && row.Read != engine.Mapping && !unsent(row) && !reflect.DeepEqual(got, want) {
						t.Errorf("%s arrives as %v, want %v", row.Path, got, want)
					}
					arrived[row.Path] = arrived[row.Path] || got != nil
				}
			})
		}
	}

	page := string(must(os.ReadFile(testenv.Root(t, "docs", "reference", "inputs.md"))))
	for _, row := range engine.Settings {
		if arrived[row.Path] == unsent(row) {
			t.Errorf("a cluster in testdata/fields sends %s: %v", row.Path, arrived[row.Path])
		}
		if !slices.ContainsFunc(strings.Split(page, "\n"), func(line string) bool { return hasAll(codeWords(line), strings.Split(row.Path, ".")) }) {
			t.Errorf("no line of inputs.md names %s", row.Path)
		}
	}
	_, section, _ := strings.Cut(page, "## install-config.yaml\n\n")
	table, _, _ := strings.Cut(section, "\n\n")
	documented := codeWords(table)
	if len(documented) < len(engine.Settings) {
		t.Fatalf("inputs.md has no table of install-config's fields, only %q", documented)
	}
	// These are in the table as defaults or as choices.
	inCases := append(word.FindAllString(texts, -1), "OVNKubernetes", "Proxyonly", "v1beta3", "v1beta4")
	for _, name := range documented {
		if !slices.Contains(inCases, name) {
			t.Errorf("inputs.md documents %s, and no cluster in testdata/fields has it", name)
		}
	}
}

// unsent reports whether a setting, or a mapping around it, is one that no engine takes in the overrides.
func unsent(row engine.Setting) bool {
	return slices.ContainsFunc(engine.Settings, func(outer engine.Setting) bool {
		return outer.Since == engine.Never && strings.HasPrefix(row.Path+".", outer.Path+".")
	})
}

var word, code = regexp.MustCompile(`[A-Za-z]\w*`), regexp.MustCompile("`[^`]*`")

// codeWords returns the words that Markdown text has in backquotes.
func codeWords(text string) []string {
	return word.FindAllString(strings.Join(code.FindAllString(text, -1), ""), -1)
}

func hasAll(have, want []string) bool {
	return !slices.ContainsFunc(want, func(w string) bool { return !slices.Contains(have, w) })
}

func loadFiles(t *testing.T, files fstest.MapFS) input.Site {
	t.Helper()
	site := must(input.Load(t.Context(), files, "site", manifest.Flags{Release: compactPlan().Release.Image}))
	if text := site.Findings.String(); site.Findings.HasErrors() || strings.Contains(text, codes.IgnoredField) || strings.Contains(text, codes.UnknownKey) {
		t.Fatal(text)
	}
	return site
}

func exported(c input.Site) fstest.MapFS {
	files := fstest.MapFS{}
	for _, f := range must(manifest.Export(c.Cluster)) {
		files[filepath.ToSlash(f.Name)] = &fstest.MapFile{Data: f.Content}
	}
	return files
}

// register runs the back end until the engine knows the cluster and its hosts. It returns all that the engine was told,
// its environment included, and the overrides among that.
func register(t *testing.T, c input.Site) (requests string, overrides any) {
	s := bootedSite(t, c.Plan())
	s.until("each host set up", func() bool {
		hosts := map[string]bool{}
		for _, patch := range s.engine.sent("PATCH /infra-envs/ID/hosts/ID") {
			hosts[patch.path] = true
		}
		awaitsOverrides := s.plan.Cluster.UserManagedLoadBalancer && s.plan.Cluster.Overrides != "" && s.lastOverrides() == ""
		return len(hosts) == len(s.nodes) && !awaitsOverrides
	})
	requests = s.engine.bodies() + fmt.Sprint(s.engine.environment())
	for _, patch := range s.engine.sent("PATCH /clusters/ID/install-config") {
		text := decoded(patch.body).(string)
		requests, overrides = requests+text, decoded([]byte(text))
	}
	return requests, overrides
}

func decoded(data []byte) (value any) {
	return *must(&value, json.Unmarshal(data, &value))
}

// valuesAt returns what stands at a path, in each item of the lists on the way.
func valuesAt(value any, path string) (values []any) {
	key, rest, deeper := strings.Cut(path, ".")
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			values = append(values, valuesAt(item, path)...)
		}
	case map[string]any:
		if deeper {
			return valuesAt(v[key], rest)
		}
		if v[key] != nil {
			return []any{v[key]}
		}
	}
	return values
}
