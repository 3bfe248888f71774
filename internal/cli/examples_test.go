package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/siteplan"
	"agentgen/test/testenv"
)

func TestExamplesHaveNoFindings(t *testing.T) {
	t.Setenv("OPENSHIFT_INSTALL_RELEASE_IMAGE_OVERRIDE", "")
	root := testenv.Root(t, "manifests-examples")
	readme, err := os.ReadFile(filepath.Join(root, "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(root)
	if len(entries) < 6 {
		t.Fatalf("found only %v", entries)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			site, err := input.Load(t.Context(), os.DirFS(filepath.Join(root, entry.Name())), filepath.Join(root, entry.Name()), manifest.Flags{})
			if err != nil || len(site.Findings) > 0 {
				t.Fatalf("findings:\n%s", site.Findings)
			}
			if p := siteplan.New(site.Cluster); len(p.Hosts) != site.ExpectedHosts() {
				t.Errorf("the plan lists %d of %d hosts", len(p.Hosts), site.ExpectedHosts())
			}
			if !strings.Contains(string(readme), "("+entry.Name()+")") {
				t.Error("README.md does not list it")
			}
		})
	}
}
