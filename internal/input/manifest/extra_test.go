package manifest

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	k8syaml "sigs.k8s.io/yaml"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// Kubernetes' own YAML library judges what is valid, and what its values are.
func TestValidExtraManifestsKeepTheirValues(t *testing.T) {
	pieces := []string{
		"a", "7", " ", "\n    ", "\n      ", "\u201e", "\u201c", "\u201d", "\u2018", "\u2019", "\u2013", "\u2014 ", "\u00a0", "\u3000", "\u200b", "\u2060", "\u2028    ",
		"\u0085    ", "日本", "می\u200cخواهم", "😀", ": ", "- ", " #", "'", `\"`, `\u200b`, `\L`, "\t", "yes", "1e3",
	}
	styles := []string{"@", `"@"`, "'@'", "|\n    @", ">-\n    @", "[@]", "{k: @}", "\n  - @", "!!str @", "!!binary 5pel5pys", `!!int "7"`}
	compared := 0
	r := rand.New(rand.NewPCG(1, 2))
	for _, style := range styles {
		for range 300 {
			text := ""
			for range 1 + r.IntN(5) {
				text += pieces[r.IntN(len(pieces))]
			}
			value := strings.Replace(style, "@", text, 1)
			file := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: " + value + "\n"
			want, err := k8syaml.YAMLToJSONStrict([]byte(file))
			// A key is always sent as text, where that library would turn yes into "true".
			if err != nil || strings.Contains(string(want), `"true":`) || strings.Contains(string(want), `"1000":`) {
				continue
			}
			c, findings := Load(t.Context(), fstest.MapFS{"openshift/a.yaml": {Data: []byte(file)}}, ".", Flags{})
			if len(c.Manifests) != 1 || findings.Count(diag.Error) != 1 { // There is no install-config.yaml.
				t.Fatalf("%q is refused:\n%s", value, findings)
			}
			if got, err := k8syaml.YAMLToJSON([]byte(c.Manifests[0].Content)); err != nil || string(got) != string(want) {
				t.Fatalf("%q became %+q, not %+q (%v)", value, got, want, err)
			}
			compared++
		}
	}
	if compared < 500 {
		t.Errorf("only %d documents were valid", compared)
	}
}

func TestWhatIsPassedOverIsReported(t *testing.T) {
	const object = "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"
	for name, tc := range map[string]struct{ file, content, link, want string }{
		"capitals":          {file: "OpenShift/a.yaml", want: codes.IgnoredFile},
		"a slip":            {file: "openshfit/a.yaml", want: codes.IgnoredFile},
		"an underscore":     {file: "cluster_manifests/a.yaml", want: codes.IgnoredFile},
		"a plural":          {file: "mirrors/registries.conf", want: codes.IgnoredFile},
		"another name":      {file: "extra-manifests/a.yaml", want: codes.IgnoredFile},
		"quite different":   {file: "openshift-install-linux/README.md"},
		"a program":         {file: "OpenShift"},
		"dangling folder":   {link: "openshift", want: codes.UnreadableFile},
		"dangling mirror":   {link: "mirror", want: codes.UnreadableFile},
		"dangling file":     {file: "openshift/a.yaml", link: "openshift/b.yaml", want: codes.UnreadableFile},
		"curly quotes":      {file: "openshift/a.yaml", content: "spec: “a”\n", want: codes.AmbiguousText},
		"curly in straight": {file: "openshift/a.yaml", content: "spec: 'say “a” – now'\n"},
		"not UTF-8":         {file: "openshift/a.yaml", content: "spec: \x93\xfa\n", want: codes.AmbiguousText},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, usualForm)
			if tc.file != "" {
				dir = write(t, usualForm, add(tc.file, object+tc.content))
			}
			if tc.link != "" {
				if err := os.Symlink("../moved", filepath.Join(dir, tc.link)); err != nil {
					t.Fatal(err)
				}
			}
			if _, findings := load(t, dir, Flags{}); tc.want == "" && len(findings) > 0 || tc.want != "" && (len(findings) != 1 || findings[0].Code != tc.want) {
				t.Errorf("want %q, got:\n%s", tc.want, findings)
			}
		})
	}
}

func TestLimitsHoldForTheWholeDirectory(t *testing.T) {
	const bomb = "apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: a}\n"
	aliases := bomb + "a: &a [" + strings.Repeat("1,", 9000) + "]\nb: [" + strings.Repeat("*a,", 90) + "]\n"
	for want, dir := range map[string]files{
		"differs only in capitals":      {"openshift/a.yaml": bomb, "openshift/a.YAML": bomb},
		"larger than the 1 MiB":         {"openshift/a.yaml": aliases},
		"the files together hold more":  {"openshift/a.yaml": aliases, "openshift/b.yaml": aliases},
		"interfaces, ports, addresses":  {agentFile: "hosts:\n- networkConfig:\n    a: [" + strings.Repeat("a,", 75_001) + "]"},
		"has more than 20000 items":     {agentFile: "additionalNTPSources: [" + strings.Repeat("a,", 20_001) + "]"},
		"network configuration is larg": {agentFile: "hosts:\n- networkConfig:\n    a: " + strings.Repeat("a", 1<<20)},
	} {
		if _, findings := load(t, dir.write(t), Flags{}); !strings.Contains(findings.String(), want) {
			t.Errorf("want %q, got:\n%.1000s", want, findings)
		}
	}
}
