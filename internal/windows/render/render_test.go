package render_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"agentgen/internal/cluster"
	"agentgen/internal/windows"
	"agentgen/internal/windows/render"
	"agentgen/pkg/yamltree"
)

func config(t *testing.T, section string, target windows.Target) *windows.Config {
	t.Helper()
	docs, findings := yamltree.Parse("agentgen.yaml", []byte(section))
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	w, findings := windows.Load(&cluster.Cluster{Settings: cluster.Settings{Windows: docs[0]}}, target)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return w
}

type resource struct {
	Type       string
	Properties map[string]any
}

func resources(t *testing.T, section string) map[string]resource {
	t.Helper()
	out, err := render.EKS(config(t, section, windows.EKS))
	if err != nil {
		t.Fatal(err)
	}
	var template struct{ Resources map[string]resource }
	if err := yaml.Unmarshal(out.Files[0].Content, &template); err != nil {
		t.Fatal(err)
	}
	return template.Resources
}

const threeHosts = "hosts: [{name: a, version: 2022}, {name: b, version: 2019}, {name: c, version: 2022}]\n"

// nodeGroups maps a section to its groups: AMI type, the three sizes, and taints.
var nodeGroups = map[string][]string{
	"{}":       {"WINDOWS_CORE_2022_x86_64 1 1 1 <nil>"},
	threeHosts: {"WINDOWS_CORE_2019_x86_64 1 1 1 <nil>", "WINDOWS_CORE_2022_x86_64 1 2 2 <nil>"},
	threeHosts + "eks: {version: 2025, edition: full}": {"WINDOWS_FULL_2025_x86_64 1 3 3 <nil>"},
	threeHosts + "eks: {version: 2025, maxSize: 2}":    {"WINDOWS_CORE_2025_x86_64 1 2 2 <nil>"},
	"eks: {minSize: 4}":     {"WINDOWS_CORE_2022_x86_64 4 4 4 <nil>"},
	"eks: {desiredSize: 0}": {"WINDOWS_CORE_2022_x86_64 0 0 1 <nil>"},
	"eks: {taint: yes, cluster: prod, subnets: [subnet-0a, subnet-0b], instanceTypes: [m6i.large, m5.large]}": {
		"WINDOWS_CORE_2022_x86_64 1 1 1 [map[Effect:NO_SCHEDULE Key:os Value:windows]]"},
}

func TestNodeGroups(t *testing.T) {
	for section, want := range nodeGroups {
		var got []string
		all := resources(t, section)
		for _, name := range []string{"Windows2019", "Windows2022", "Windows2025"} {
			if p := all[name].Properties; p != nil {
				size := p["ScalingConfig"].(map[string]any)
				got = append(got, fmt.Sprintf("%v %v %v %v %v", p["AmiType"], size["MinSize"], size["DesiredSize"], size["MaxSize"], p["Taints"]))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", section, diff)
		}
	}
}

// resolved puts a value in the place of each CloudFormation function, as a deployment would.
func resolved(v any) any {
	switch v := v.(type) {
	case []any:
		for i := range v {
			v[i] = resolved(v[i])
		}
	case map[string]any:
		if text, ok := v["Fn::Sub"].(string); ok {
			return strings.NewReplacer("${AWS::Partition}", "aws", "${AWS::URLSuffix}", "amazonaws.com").Replace(text)
		} else if v["Ref"] == "Subnets" {
			return []any{"subnet-0a"}
		} else if v["Ref"] != nil || v["Fn::GetAtt"] != nil {
			return "text"
		}
		for key := range v {
			v[key] = resolved(v[key])
		}
	}
	return v
}

// AWS's resource schemas are not ours to ship. AGENTGEN_CFN_SCHEMAS names a directory with aws-eks-nodegroup.json and
// aws-iam-role.json.
func TestTemplateAgreesWithAWSSchemas(t *testing.T) {
	dir := os.Getenv("AGENTGEN_CFN_SCHEMAS")
	if dir == "" {
		t.Skip("AGENTGEN_CFN_SCHEMAS is not set")
	}
	for section := range nodeGroups {
		for name, r := range resources(t, section) {
			schema := awsSchema(t, filepath.Join(dir, strings.ToLower(strings.ReplaceAll(r.Type, "::", "-"))+".json"))
			if err := schema.Validate(resolved(r.Properties)); err != nil {
				t.Errorf("%s of %q: %v", name, section, err)
			}
			r.Properties["Misspelt"] = true
			if schema.Validate(r.Properties) == nil {
				t.Errorf("the schema of %s accepts any property", r.Type)
			}
		}
	}
}

func awsSchema(t *testing.T, path string) *jsonschema.Schema {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// The patterns spell characters as \uXXXX, which Go reads as \x{XXXX}.
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(regexp.MustCompile(`\\\\u([0-9A-Fa-f]{4})`).ReplaceAllString(string(data), `\\x{$1}`)))
	if err != nil {
		t.Fatal(err)
	}
	delete(doc.(map[string]any), "$schema")
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	if err := compiler.AddResource(path, doc); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile(path)
}

func TestOpenTofuTextStaysText(t *testing.T) {
	w := config(t, `{hosts: [{name: a, address: a, version: 2022, user: 'LAB\"x" ${y} %{z}'}], opencenter: {flavor: gp.0.8.16}}`, windows.OpenCenter)
	out, err := render.OpenCenter(w, &windows.Key{Path: "key"})
	if err != nil {
		t.Fatal(err)
	}
	got := string(out.Files[len(out.Files)-1].Content)
	for _, want := range []string{`= "LAB\\\"x\" $${y} %%{z}"`, `= "gp.0.8.16"`, "will ask for image_id_windows"} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing from:\n%s", want, got)
		}
	}
}
