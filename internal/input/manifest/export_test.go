package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"sigs.k8s.io/yaml"

	"agentgen/test/testenv"
)

// exportSources returns a copy of each good case in the install-config form, and of what those do not cover.
func exportSources(t *testing.T) map[string]string {
	bmHosts := "baremetal: {" + vips + `provisioningNetwork: Disabled, hosts: [{name: a, role: master, bootMACAddress: 52:54:00:ab:00:01,
    rootDeviceHints: {serialNumber: "007", rotational: false}, bmc: {address: redfish://b, username: u, password: "1.10"}, networkConfig: ` + network + "}]}"
	dirs := map[string]string{
		"baremetal hosts": write(t, usualForm, remove(agentFile), onPlatform(bmHosts)),
		"external":        write(t, usualForm, onPlatform("external: {platformName: oci, cloudControllerManager: External}")),
		"nutanix":         write(t, usualForm, onPlatform(nutanix)),
		"older vSphere":   write(t, usualForm, onPlatform(olderVSphere)),
		"fencing":         write(t, usualForm, swap("replicas: 3}", fencing), add(installFile, "featureSet: CustomNoUpgrade\nfeatureGates: [DualReplica=true]\n")),
		"own balancer":    write(t, usualForm, swap("baremetal: {", "baremetal: {loadBalancer: {type: UserManaged}, ")),
		"other network": write(t, usualForm, swap("networking:", "networking:\n  networkType: Antrea\n  ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 100.99.0.0/16}}"),
			add(installFile, "capabilities: {baselineCapabilitySet: None, additionalEnabledCapabilities: [Ingress]}\ncpuPartitioningMode: AllNodes\n")),
		"mirror folder": write(t, usualForm, add(confFile, "[[registry]]\nlocation='a'\n[[registry.mirror]]\nlocation='b'\n"), add("mirror/ca-bundle.crt", "A")),
	}
	cases, _ := filepath.Glob(testenv.Root(t, "testdata", "cases", "ok-*", installFile))
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range cases {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS(filepath.Dir(path))); err != nil {
			t.Fatal(err)
		}
		dirs[filepath.Base(filepath.Dir(path))] = dir
	}
	return dirs
}

func export(t *testing.T, dir string) []File {
	t.Helper()
	exported, err := Export(mustLoad(t, dir, Flags{Release: "4.21.0", InstallConfigOnly: true}))
	if err == nil {
		_, err = WriteExport(t.Context(), dir, exported)
	}
	if err != nil {
		t.Fatal(err)
	}
	return exported
}

func TestExportGivesTheSamePlan(t *testing.T) {
	for name, dir := range exportSources(t) {
		t.Run(name, func(t *testing.T) {
			source := mustLoad(t, dir, Flags{Release: "4.21.0"})
			export(t, dir)
			// The manifests must do beside both source files, beside agent-config.yaml, and alone.
			for _, removed := range []string{"nothing", installFile, agentFile} {
				_ = os.Remove(filepath.Join(dir, removed))
				c, findings := load(t, dir, Flags{})
				if diff := planDiff(source.Plan(), c.Plan()); diff != "" {
					t.Errorf("without %s: %s", removed, diff)
				}
				if c.Settings.Minimal != source.Settings.Minimal || c.BootArtifactsBaseURL.V != source.BootArtifactsBaseURL.V {
					t.Errorf("without %s, the settings of the minimal ISO are lost", removed)
				}
				for _, d := range findings {
					if d.Code != "both-forms" {
						t.Errorf("without %s: %s", removed, d)
					}
				}
			}
		})
	}
}

// crdSchemas reads each CRD's schema by kind, closed so that a key which an API server would drop is an error.
func crdSchemas(t *testing.T) map[string]*openapi3.Schema {
	paths, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "contracts", "engine", "crds"), "*.yaml"))
	schemas := map[string]*openapi3.Schema{}
	for _, path := range paths {
		var crd struct {
			Spec struct {
				Names    struct{ Kind string }
				Versions []struct {
					Schema struct{ OpenAPIV3Schema json.RawMessage }
				}
			}
		}
		data, err := os.ReadFile(path)
		if err == nil {
			data, err = yaml.YAMLToJSON(data)
		}
		schema := &openapi3.Schema{}
		if err != nil || json.Unmarshal(data, &crd) != nil || json.Unmarshal(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, schema) != nil {
			t.Fatalf("cannot read %s: %v", path, err)
		}
		closeSchema(schema)
		schemas[crd.Spec.Names.Kind] = schema
	}
	return schemas
}

func closeSchema(s *openapi3.Schema) {
	if len(s.Properties) > 0 {
		s.AdditionalProperties.Has = new(false)
	}
	for _, p := range s.Properties {
		closeSchema(p.Value)
	}
	if s.Items != nil {
		closeSchema(s.Items.Value)
	}
}

func TestExportFitsTheCRDs(t *testing.T) {
	schemas, checked := crdSchemas(t), map[string]bool{}
	for name, dir := range exportSources(t) {
		for _, f := range export(t, dir) {
			if !isYAML(f.Name) {
				continue
			}
			for text := range strings.SplitSeq(string(f.Content), "\n---\n") {
				var object map[string]any
				if err := yaml.UnmarshalStrict([]byte(text), &object); err != nil {
					t.Fatal(err)
				}
				if kind := object["kind"].(string); kind != kindSecret {
					checked[kind] = true
					if err := schemas[kind].VisitJSON(object); err != nil {
						t.Errorf("%s, %s: %v", name, f.Name, err)
					}
				}
			}
		}
	}
	if len(checked) != len(schemas) {
		t.Errorf("only these kinds were checked: %v", checked)
	}
	if schemas[kindImageSet].VisitJSON(map[string]any{"spec": map[string]any{"releaseImage": "a", "other": "b"}}) == nil {
		t.Error("the schemas accept an unknown key")
	}
}

func TestStaleManifests(t *testing.T) {
	dir := write(t, usualForm)
	export(t, dir)
	for content, want := range map[string]string{
		"# a comment\n" + usualForm[installFile]: "both-forms",
		usualForm[installFile] + "fips: true\n":  "stale-manifests",
	} {
		if err := os.WriteFile(filepath.Join(dir, installFile), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, findings := load(t, dir, Flags{}); len(findings) != 1 || findings[0].Code != want {
			t.Errorf("want %s, got:\n%s", want, findings)
		}
	}
}

func TestWriteNewIsAllOrNothing(t *testing.T) {
	dir := write(t, files{"b": "old", "file": ""})
	for _, second := range []File{{"b", []byte("new")}, {"file/c", nil}} {
		if _, err := WriteNew(t.Context(), dir, []File{{"a", nil}, second}); err == nil {
			t.Errorf("%s was written", second.Name)
		}
		entries, _ := os.ReadDir(dir)
		if old, _ := os.ReadFile(filepath.Join(dir, "b")); len(entries) != 2 || string(old) != "old" {
			t.Errorf("the directory changed: %v", entries)
		}
	}
}
