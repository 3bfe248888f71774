package schema

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
	"agentgen/test/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// compiled also checks each schema against draft 7's own.
func compiled(t *testing.T) map[string]*jsonschema.Schema {
	schemas := map[string]*jsonschema.Schema{}
	for _, name := range Names {
		doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(JSON(name)))
		must(t, err)
		c := jsonschema.NewCompiler()
		must(t, c.AddResource(name+".json", doc))
		schemas[name], err = c.Compile(name + ".json")
		must(t, err)
	}
	return schemas
}

// decoded reads YAML with a library that is not the product's reader.
func decoded(t *testing.T, text string) (value any) {
	t.Helper()
	must(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// eachProperty visits those of a schema at any depth, with the path that their descriptions are found by.
func eachProperty(schema any, path string, visit func(path string, property object)) {
	s, _ := schema.(object)
	properties, _ := s["properties"].(object)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		at := strings.TrimPrefix(path+"."+key, ".")
		visit(at, properties[key].(object))
		eachProperty(properties[key], at, visit)
	}
	if s != nil {
		eachProperty(s["items"], path, visit)
		eachProperty(s["additionalProperties"], path+".*", visit)
	}
}

func TestEveryKeyHasADescriptionAndEveryDescriptionAKey(t *testing.T) {
	written, used := map[string]bool{}, map[string]bool{}
	for _, name := range Names {
		var schema any
		must(t, json.Unmarshal(JSON(name), &schema))
		own, network := readDescriptions(name), readDescriptions("nmstate")
		eachProperty(schema, "", func(path string, property object) {
			if property["description"] == "" {
				t.Errorf("describe %s in descriptions/%s.txt", path, name)
			}
			if _, inner, inNetwork := strings.Cut(path, ".networkConfig."); inNetwork {
				used[network.match(inner)] = true
			} else {
				used[own.match(path)] = true
			}
		})
		for path := range maps.Keys(own) {
			written[path] = true
		}
		for path := range maps.Keys(network) {
			written[path] = true
		}
	}
	for path := range written {
		if !used[path] {
			t.Errorf("no key has the description of %s", path)
		}
	}
}

// misspell calls try once for each key of value, with a letter of that key doubled.
func misspell(value any, path string, try func(path string)) {
	switch value := value.(type) {
	case []any:
		// The first item stands for the others.
		for _, item := range value[:min(1, len(value))] {
			misspell(item, path, try)
		}
	case object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner := value[key]
			misspell(inner, path+"."+key, try)
			delete(value, key)
			value[key[:1]+key] = inner
			try(path + "." + key)
			delete(value, key[:1]+key)
			value[key] = inner
		}
	}
}

func TestTheExamplesPassUntilAKeyIsMisspelt(t *testing.T) {
	for name, schema := range compiled(t) {
		paths, _ := filepath.Glob(testenv.Root(t, "manifests-examples", "*", name+".yaml"))
		if len(paths) == 0 {
			t.Errorf("no example has %s.yaml", name)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			must(t, err)
			value := decoded(t, string(text))
			if err := schema.Validate(value); err != nil {
				t.Errorf("%s: %v", path, err)
			}
			misspell(value, "", func(key string) {
				// Nothing reads an AgentConfig's metadata.
				if schema.Validate(value) == nil && (name != "agent-config" || !strings.HasPrefix(key, ".metadata.")) {
					t.Errorf("%s passes with %s misspelt", path, key)
				}
			})
		}
	}
}

func TestTheSoundCasesPass(t *testing.T) {
	for name, schema := range compiled(t) {
		paths, _ := filepath.Glob(testenv.Root(t, "testdata", "cases", "ok-*", name+".y*ml"))
		if len(paths) == 0 && name != "agentgen" {
			t.Errorf("no case has %s.yaml", name)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			must(t, err)
			// An editor sees the text, however it was saved.
			docs, _ := yamltree.Parse(path, data)
			_, findings := manifest.Load(t.Context(), os.DirFS(filepath.Dir(path)), filepath.Dir(path), manifest.Flags{})
			strayKey := slices.ContainsFunc(findings, func(d diag.Diagnostic) bool { return d.File == path && d.Code == codes.UnknownKey })
			if err := schema.Validate(decoded(t, string(docs[0].JSON()))); (err != nil) != strayKey {
				t.Errorf("%s: the schema says %v, and validate:\n%s", path, err, findings)
			}
		}
	}
}

func TestValues(t *testing.T) {
	schemas := compiled(t)
	const cluster = "{apiVersion: v1, metadata: {name: a}, baseDomain: example.com, platform: "
	for _, tc := range []struct{ name, wrong, right string }{
		{"agentgen", "minimal: maybe", "minimal: 'Yes'"},
		{"agentgen", "installMode: other", "installMode: OS"},
		{"agentgen", "minimums: {sno: {cpus: -1}}", "minimums: {sno: {cpus: '4'}, worker: }"},
		{"agentgen", "kernelArguments: quiet", "KernelArguments: [quiet]"},
		{"agentgen", "windows: {hosts: [{name: w}]}", "windows: {hosts: [{name: w, version: 2022}]}"},
		{"agent-config", "hosts: []", "apiVersion: v1beta1"},
		{"agent-config", "{apiVersion: v1beta1, hosts: [{networkConfig: {interfaces: [{bond: {mod: 1}}]}}]}", "{apiVersion: v1beta1, hosts: [{interfaces: [], networkConfig: {interfaces: [{bond: {mode: 1}}]}}]}"},
		{"install-config", cluster + "none}", cluster + "{none: }}"},
		{"install-config", cluster + "{vsphere: {vcenters: [{user: u}]}}}", cluster + "{vsphere: {vcenters: [{server: s, user: u, datacenters: [d]}]}}}"},
		{"install-config", cluster + "{vsphere: {defaultDatastor: d}}}", cluster + "{vsphere: {defaultDatastore: d}}}"},
		{"install-config", cluster + "{baremetal: {hosts: [{bootMACAddress: m, bmc: {addrezz: a}}]}}}", cluster + "{baremetal: {hosts: [{bootMACAddress: m, bmc: {address: a}}]}}}"},
	} {
		if schemas[tc.name].Validate(decoded(t, tc.wrong)) == nil {
			t.Errorf("%s passes", tc.wrong)
		}
		if err := schemas[tc.name].Validate(decoded(t, tc.right)); err != nil {
			t.Errorf("%s: %v", tc.right, err)
		}
	}
}

func BenchmarkJSON(b *testing.B) {
	for b.Loop() {
		for _, name := range Names {
			JSON(name)
		}
	}
}
