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

func TestASettingThatTheReleaseLacksIsReportedAtItsLine(t *testing.T) {
	files := fstest.MapFS{}
	for name, more := range map[string]string{"install-config.yaml": "osImageStream: rhel-10\n", "agent-config.yaml": ""} {
		data, err := fs.ReadFile(os.DirFS(testenv.Root(t, "manifests-examples", "compact")), name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = &fstest.MapFile{Data: append(data, more...)}
	}
	for release, want := range map[string]int{"4.22.0": 1, "4.23.0": 0} {
		site, err := Load(t.Context(), files, "site", manifest.Flags{Release: release})
		if err != nil || len(site.Findings) != want || want > 0 && (site.Findings[0].Code != "field-not-sent" || site.Findings[0].Source != "osImageStream: rhel-10") {
			t.Errorf("%s gives %v and\n%s", release, err, site.Findings)
		}
	}
}

func TestTheEngineIsSentNMStatesOlderSpellings(t *testing.T) {
	files := fstest.MapFS{}
	for _, name := range []string{"install-config.yaml", "agent-config.yaml"} {
		data, err := fs.ReadFile(os.DirFS(testenv.Root(t, "manifests-examples", "bond-vlan")), name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = &fstest.MapFile{Data: []byte(strings.NewReplacer("link-aggregation:", "bond:", "802.3ad", "lacp").Replace(string(data)))}
	}
	site, err := Load(t.Context(), files, "site", manifest.Flags{})
	if err != nil || len(site.Findings) > 0 {
		t.Fatal(err, site.Findings)
	}
	if sent := string(site.Plan().Hosts[0].NetworkYAML); !strings.Contains(sent, "link-aggregation:") || !strings.Contains(sent, "802.3ad") {
		t.Errorf("the engine gets:\n%s", sent)
	}
}
