//go:build linux

package released

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/pkg/image"
	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

const planPath = "/etc/agentgen/plan.json"

// testPlans builds an image from each good case, and from the stored directories, and compares the plan in it with the
// release's. To change a plan on purpose, edit the lines that the failure names.
func (s subject) testPlans(t *testing.T) {
	t.Parallel()
	auth := testenv.Root(t, "internal", "media", "secrets", "testdata", "v1")
	stored := map[string][]string{"site": {"testdata/site", auth}, "site-os": {"testdata/site", "testdata/site-os", auth}}
	for name, layers := range stored {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := workDir(t, layers...)
			s.must(t, dir, "create", "image")
			contents := readImage(t, dir)
			lines := append(planLines(t, contents), fmt.Sprint("minimal ", contents.Minimal), fmt.Sprint("kernel ", contents.Payload.KernelArgs))
			samePlan(t, name, lines)
			if got := read(t, dir, "auth", "agentgen.json"); string(got) != string(read(t, auth, "auth", "agentgen.json")) {
				t.Errorf("auth/ became\n%s", got)
			}
		})
	}

	// Cases that came after the releases have no plan to keep.
	pattern := "testdata/*/plans/ok-*.txt"
	if *freeze != "" {
		pattern = filepath.Join(s.root, "testdata", "cases", "ok-*")
	}
	cases, _ := filepath.Glob(pattern)
	if len(cases) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range cases {
		name := strings.TrimSuffix(filepath.Base(path), ".txt")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := workDir(t, filepath.Join(s.root, "testdata", "cases", name))
			args := []string{"create", "image", "--base-iso", "base.iso", "--node-binary", "node"}
			if !strings.HasPrefix(name, "ok-ztp") { // Those name their own.
				args = append(args, "--release", "4.21.0")
			}
			s.must(t, dir, args...)
			var lines []string
			for _, line := range planLines(t, readImage(t, dir)) {
				if !strings.HasPrefix(line, ".auth.") {
					lines = append(lines, line)
				}
			}
			samePlan(t, name, lines)
		})
	}
}

func samePlan(t *testing.T, name string, lines []string) {
	t.Helper()
	for path, want := range frozen(t, filepath.Join("plans", name+".txt"), lines) {
		for _, line := range missing(want, lines) {
			t.Errorf("%s: the plan has lost: %s", path, line)
		}
		for _, line := range missing(lines, want) {
			t.Errorf("%s: the plan has gained: %s", path, line)
		}
	}
}

// testStoredPlan shows an image that carries the stored plan, which has every field.
func (s subject) testStoredPlan(t *testing.T) {
	t.Parallel()
	dir := workDir(t)
	plan := read(t, testenv.Root(t, "internal", "shared", "plan", "testdata", "v1.json"))
	config := fmt.Appendf(nil, `{"ignition": {"version": "3.2.0"}, "storage": {"files": [{"path": %q, "contents": {"source": "data:;base64,%s"}}]}}`,
		planPath, base64.StdEncoding.EncodeToString(plan))
	base, err := image.Open(filepath.Join(dir, "base.iso"))
	check(t, err)
	defer base.Close()
	iso, err := base.Full(image.Payload{Ignition: config})
	check(t, err)
	data := make([]byte, iso.Size())
	_, err = iso.ReadAt(data, 0)
	check(t, err)
	write(t, filepath.Join(dir, "old.iso"), data)

	var shown struct{ Plan any }
	check(t, json.Unmarshal(s.must(t, dir, "inspect", "old.iso", "--format", "json"), &shown))
	lines := valueLines(shown.Plan)
	for path, want := range frozen(t, "inspected-plan.txt", lines) {
		for _, line := range missing(want, lines) {
			t.Errorf("%s: this is not shown: %s", path, line)
		}
	}
}

// workDir holds the files of each layer in turn, a base ISO, and the least program that passes for agentgen-node.
func workDir(t *testing.T, layers ...string) string {
	dir := t.TempDir()
	for _, layer := range layers {
		entries, err := os.ReadDir(layer)
		check(t, err)
		for _, entry := range entries {
			check(t, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
		check(t, os.CopyFS(dir, os.DirFS(layer)))
	}
	check(t, isotest.WriteFile(filepath.Join(dir, "base.iso"), isotest.Options{}))
	node, err := os.ReadFile(isotest.Node(t))
	check(t, err)
	write(t, filepath.Join(dir, "node"), node)
	return dir
}

func readImage(t *testing.T, dir string) *image.Contents {
	contents, err := image.ReadFile(filepath.Join(dir, "output", "agent.iso"))
	check(t, err)
	return contents
}

// planLines lists the values of the plan that an image carries.
func planLines(t *testing.T, contents *image.Contents) []string {
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source, Compression string }
			}
		}
	}
	check(t, json.Unmarshal(contents.Payload.Ignition, &config))
	for _, file := range config.Storage.Files {
		if file.Path != planPath {
			continue
		}
		_, encoded, _ := strings.Cut(file.Contents.Source, ";base64,")
		r := base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded))
		if file.Contents.Compression == "gzip" {
			unzipped, err := gzip.NewReader(r)
			check(t, err)
			r = unzipped
		}
		var plan any
		check(t, json.NewDecoder(r).Decode(&plan))
		return valueLines(plan)
	}
	t.Fatalf("the image has no %s", planPath)
	return nil
}

// valueLines gives a line to each value in a document. A digest stands for a long one.
func valueLines(document any) (lines []string) {
	walkJSON("", document, func(path string, value any) {
		text, _ := json.Marshal(value)
		if len(text) > 100 {
			text = fmt.Appendf(nil, "sha256:%.8x", sha256.Sum256(text))
		}
		lines = append(lines, fmt.Sprintf("%s %s", path, text))
	})
	return lines
}
