package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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
			c, findings := (&app{dir: filepath.Join(root, entry.Name())}).load(t.Context(), manifest.Flags{})
			if len(findings) > 0 {
				t.Fatalf("findings:\n%s", findings)
			}
			if p := siteplan.New(c); len(p.Hosts) != c.ExpectedHosts() {
				t.Errorf("the plan lists %d of %d hosts", len(p.Hosts), c.ExpectedHosts())
			}
			if !strings.Contains(string(readme), "("+entry.Name()+")") {
				t.Error("README.md does not list it")
			}
		})
	}
}
