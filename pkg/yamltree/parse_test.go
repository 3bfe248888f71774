package yamltree

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	k8syaml "sigs.k8s.io/yaml"
)

func mustParse(t *testing.T, text string) *Node {
	t.Helper()
	docs, findings := Parse("f.yaml", []byte(text))
	if len(findings) > 0 || len(docs) != 1 {
		t.Fatalf("%d documents from %q, findings:\n%s", len(docs), text, findings)
	}
	return docs[0]
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "a:\n  - name: \"x y\" # note\n    json: '{\"k\":\"v\"}'\n  - [\"p\", 'q']\nb: |\n  one\n  two\n"
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		s, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		return s
	}
	want := string(mustParse(t, clean).JSON())
	for name, text := range map[string]string{
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":             "\ufeff" + clean,
		"Ctrl-Z":          clean + "\x1a",
		"UTF-16LE":        utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        utf16(unicode.BigEndian, unicode.UseBOM),
		"UTF-16 unmarked": utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"Windows-1252":    strings.NewReplacer("note", "caf\xe9", `"x y"`, "\x93x y\x94", "  ", "\xa0\xa0").Replace(clean),
		"no-break spaces": strings.NewReplacer("x y", "x y", " ", "\u00a0").Replace(clean),
		"curly quotes":    strings.NewReplacer(`"x y"`, "“x y”", `'{"k":"v"}'`, "‘{“k”:”v”}’", `"p"`, "“p”", "'q'", "‘q’").Replace(clean),
		"one curly quote": strings.Replace(clean, `"x y" # note`, `"x y”`, 1),
		"long dashes":     strings.ReplaceAll(clean, "- ", "– "),
		"empty documents": "---\n# nothing\n---\n" + clean + "---\n...\n",
	} {
		t.Run(name, func(t *testing.T) {
			doc := mustParse(t, text)
			if got := string(doc.JSON()); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if at := doc.Get("a").Items[0].Get("json").Pos; at.Column != 11 {
				t.Errorf("json stands at %s, want column 11", at)
			}
		})
	}
}

// Kubernetes' own reader is the judge of what ordinary YAML means.
func TestAgreesWithKubernetes(t *testing.T) {
	for _, text := range []string{
		"[yes, No, on, y, 'yes', 010, 0x1f, 1_000, 1.50, 1e3, .5, -3, 52:54:00:12:34:56, 2024-01-02, ~, null, 'null', '', 4.21.0, !!str 5, 08]",
		"a: &a {x: 1, z: 2}\nb: &b {z: 3, w: 4}\nc: {<<: [*a, *b], x: 5}\nd: *a\n",
		"a: it’s “fine”\nb: \"say “hi”, then go\"\nc: 'prix\u00a0: 5'\nd: |\n  k:\u00a0“v”\n  – x\ne: a\u00a0b\n",
		"- |\n  “kept”\n- k: >-\n    “kept”\n  l: x\n- \" lead\\nline\"\n",
	} {
		want, err := k8syaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		doc := mustParse(t, text)
		if got := doc.JSON(); string(got) != string(want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		written, err := doc.YAML()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := k8syaml.YAMLToJSON([]byte(written)); err != nil || string(again) != string(want) {
			t.Errorf("written as\n%s\nwhich reads as %s (%v), want %s", written, again, err, want)
		}
	}
}

func TestFindings(t *testing.T) {
	for _, tc := range []struct{ text, want string }{
		{"a:\n\tb: hunter2\n", "f.yaml:2:1: error[yaml-tab]"},
		{"a:\n  b: 1\n  \tc: hunter2\n", "f.yaml:3:3: error[yaml-tab]"},
		{"a: 1\nb: 2\na: hunter2\n", "f.yaml:3:1: error[duplicate-key]"},
		{"a: 1\nb: 'hunter2\nc: 3\n", "f.yaml:2:4: error[yaml-syntax]: a quotation mark"},
		{"a: 1\nb: *hunter2\n", "f.yaml:2:4: error[yaml-syntax]: a value that starts with *"},
		{"a: 1\nb: *.hunter2\n", "error[yaml-syntax]: a value that starts with *"},
		{"a: 1\nb: !hunter2\n", "f.yaml:2:4: error[yaml-needs-quotes]"},
		{"a: 1\nb: &hunter2\n", "f.yaml:2:4: warning[yaml-needs-quotes]"},
		{"a: 1\nb: @hunter2\n", "f.yaml:2:4: error[yaml-syntax]: a value cannot start"},
		{"a: 1\nb: \"hunter2\\q\"\n", "f.yaml:2:12: error[yaml-syntax]: a backslash"},
		{"a: 1\nb:hunter2\nc: 2\n", "f.yaml:2:1: error[yaml-syntax]: a line has no colon"},
		{"a:\n  b: 1\n   c: hunter2\n", "f.yaml:3:5: error[yaml-syntax]"},
		{"a:\n    b: 1\n  c: hunter2\n", "f.yaml:3:3: error[yaml-syntax]: this does not line up"},
		{"a: [1,\n  2\nb: hunter2\n", "f.yaml:1:4: it is opened here"},
		{"a: 1\nb: x\x01hunter2\n", "f.yaml:2:5: error[yaml-syntax]: the file holds a control"},
		{"a: {{ hunter2 }}\n", "f.yaml:1:4: error[placeholder]"},
		{"a: {{ hunter2 }}.example.com\n", "f.yaml:1:4: error[placeholder]"},
		{"a: &x [*x]\n", "f.yaml:1:8: error[yaml-syntax]"},
		{"a: {<<: 1}\n", "f.yaml:1:9: error[yaml-syntax]"},
		{"```yaml\na: 1\n```\n", "code fence"},
		{"a: 1\n<<<<<<< ours\nb: 2\n", "merge conflict"},
		{"a: 1\n---\na: @\n---\na: 1\na: 2\n", "f.yaml:6:1: error[duplicate-key]"},
	} {
		_, findings := Parse("f.yaml", []byte(tc.text))
		if got := findings.String(); !strings.Contains(got, tc.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q gave\n%swant %s, and no value", tc.text, got, tc.want)
		}
	}
}

func TestLimits(t *testing.T) {
	bomb, merges, chain := "l0: &l0 [x, x]\n", "l0: &l0 {a: 1}\n", "l0: &l0 [x]\n"
	for i := 1; i <= 2*MaxDepth; i++ {
		bomb += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d,", i-1), 9))
		merges += fmt.Sprintf("l%d: &l%[1]d {<<: [*l%d, *l%[2]d]}\n", i, i-1)
		chain += fmt.Sprintf("l%d: &l%[1]d [*l%d]\n", i, i-1)
	}
	for name, tc := range map[string]struct{ text, code string }{
		"alias bomb":     {bomb, "yaml-alias-limit"},
		"merge bomb":     {merges, "yaml-alias-limit"},
		"repeated text":  {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 5000) + "]", "yaml-alias-limit"},
		"deep by alias":  {chain, "yaml-too-deep"},
		"just too deep":  {strings.Repeat("[", MaxDepth+2) + strings.Repeat("]", MaxDepth+2), "yaml-too-deep"},
		"deep brackets":  {strings.Repeat("[", 500_000), "yaml-too-deep"},
		"deep dashes":    {strings.Repeat("- ", 500_000), "yaml-too-deep"},
		"millions":       {"[" + strings.Repeat("a,", 4_000_000) + "]", "file-too-large"},
		"too many lines": {strings.Repeat("\n", MaxNodes+1), "file-too-large"},
		"too many bytes": {strings.Repeat("#", MaxBytes+1), "file-too-large"},
	} {
		t.Run(name, func(t *testing.T) {
			data := []byte(tc.text)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			docs, findings := Parse("f.yaml", data)
			runtime.ReadMemStats(&after)
			if len(docs) > 0 || len(findings) != 1 || findings[0].Code != tc.code {
				t.Errorf("%d documents and\n%swant only %s", len(docs), findings, tc.code)
			}
			if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > 64 {
				t.Errorf("allocated %d MiB", used)
			}
		})
	}
	mustParse(t, strings.Repeat("[", MaxDepth)+strings.Repeat("]", MaxDepth))
	mustParse(t, "a: &a ["+strings.Repeat("x,", 50)+"]\nb: ["+strings.Repeat("*a,", 5000)+"]")
}

func TestScalars(t *testing.T) {
	for text, want := range map[string]string{
		"24": "24 true", `"24"`: "24 true", "0x10": "16 true", "1500.0": "1500 true", "1_500": "1500 true", "07": "7 true",
		"0100": "0 false", `"0100"`: "100 true", "1.5": "0 false", "[1]": "0 false",
	} {
		if got := fmt.Sprint(mustParse(t, text).Int()); got != want {
			t.Errorf("Int(%s) = %s, want %s", text, got, want)
		}
	}
	for text, want := range map[string]string{"yes": "true true", `"False"`: "false true", "1": "false false", "[]": "false false"} {
		if got := fmt.Sprint(mustParse(t, text).Bool()); got != want {
			t.Errorf("Bool(%s) = %s, want %s", text, got, want)
		}
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"machineNetwork", "clusterNetwork", "macAddress", "prefix-length", "name", "role"}
	for word, want := range map[string]string{
		"machineNetworks": "machineNetwork", "mac-address": "macAddress", "mac": "macAddress", "prefix_length": "prefix-length",
		"rloe": "role", "colour": "", "x": "",
	} {
		if got := Suggest(word, known); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", word, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &a {x: [1, 'b']}\nc: {<<: *a}\n---\n- |\n  t\n", "\xff\xfea\x00:\x00 \x001\x00", "a:\u00a0“b”\n– c", "a: \"x\\n y\"\n\tb: {{ c }}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		docs, findings := Parse("f.yaml", data)
		if findings.HasErrors() {
			return
		}
		for _, doc := range docs {
			written, err := doc.YAML()
			if err != nil {
				t.Fatal(err)
			}
			again, findings := Parse("again.yaml", []byte(written))
			if len(again) != 1 || string(again[0].JSON()) != string(doc.JSON()) {
				t.Fatalf("%s was written as %q, which reads differently\n%s", doc.JSON(), written, findings)
			}
		}
	})
}

func TestVersionDirective(t *testing.T) {
	docs, findings := Parse("f", []byte("%YAML 1.2\n---\na: 1\n"))
	if len(findings) > 0 || len(docs) != 1 || docs[0].Get("a").Pos.Line != 3 {
		t.Errorf("got %d documents and\n%s", len(docs), findings)
	}
}
