package input

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/input/manifest"
	"agentgen/test/testenv"
)

func TestLoadReadsOnlyThroughItsFS(t *testing.T) {
	files := fstest.MapFS{
		"agentgen.yaml":    {Data: []byte("installMode: os\nignition: {master: roles/master.ign}\n")},
		"roles/master.ign": {Data: []byte(`{"ignition": {"version": "3.2.0"}}`)},
		"openshift/a.yaml": {Data: []byte("{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n")},
	}
	for _, name := range []string{"install-config.yaml", "agent-config.yaml"} {
		data, err := fs.ReadFile(os.DirFS(testenv.Root(t, "manifests-examples", "compact")), name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = &fstest.MapFile{Data: data}
	}
	site, err := Load(t.Context(), files, "nowhere", manifest.Flags{})
	if err != nil || len(site.Findings) > 0 {
		t.Fatal(err, site.Findings)
	}
	if len(site.Hosts) != 3 || len(site.Manifests) != 1 || !strings.Contains(string(site.Settings.RoleIgnition["master"]), "3.2.0") {
		t.Errorf("got %d hosts, %d manifests and %d Ignition configs", len(site.Hosts), len(site.Manifests), len(site.Settings.RoleIgnition))
	}

	files["openshift/a.yaml"].Data = []byte("kind: [\n")
	if site, _ = Load(t.Context(), files, "nowhere", manifest.Flags{}); !strings.HasPrefix(site.Findings.String(), "nowhere/openshift/a.yaml:") {
		t.Errorf("the finding does not name the directory: %s", site.Findings)
	}
}
