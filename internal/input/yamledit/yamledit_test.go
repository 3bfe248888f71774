package yamledit

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/pkg/yamltree"
)

const sample = `# top
name: "lab"   # why
empty: # none yet
é: [a, 'b]', {c: d}] # flow
base: &base
  mtu: 1500
hosts:
# first
- hostname: a  # rack 1
  hints: {deviceName: /dev/sda}
  # inside
  role: master

- hostname: b
  copy: *base
  merged:
    <<: *base
    id: 3
note: |
  two
  lines
last: []`

func TestRewriteChangesNothingElse(t *testing.T) {
	for _, tc := range []struct {
		path            []any
		value, old, new string
	}{
		{[]any{"name"}, "'no'", `"lab"`, `"no"`},
		{[]any{"name"}, "'plain'", `"lab"`, `"plain"`},
		{[]any{"name"}, "{a: b}", ` "lab"   # why`, "   # why\n  a: b"},
		{[]any{"empty"}, "x", "empty:", "empty: x"},
		{[]any{"empty", "a"}, "x", "yet", "yet\n  a: x"},
		{[]any{"é", 1}, "'x,y'", "'b]'", `"x,y"`},
		{[]any{"é", 2, "e"}, "f", "{c: d}", "{c: d, e: f}"},
		{[]any{"é", 0}, "", "[a, 'b]',", `["b]",`},
		{[]any{"hosts", 0, "hostname"}, "c", "hostname: a", "hostname: c"},
		{[]any{"hosts", 0, "hints", "deviceName"}, "/dev/sdb", "sda", "sdb"},
		{[]any{"hosts", 0, "role"}, "", "\n  role: master", ""},
		{[]any{"hosts", 0, "bmc", "username"}, "root", "master", "master\n  bmc:\n    username: root"},
		{[]any{"hosts", 1, "hostname"}, "", "- hostname: b", "-"},
		{[]any{"hosts", 1, "copy", "mtu"}, "9000", "copy: *base", "copy:\n    mtu: 9000"},
		{[]any{"hosts", 1, "merged", "mtu"}, "9000", "id: 3", "id: 3\n    mtu: 9000"},
		{[]any{"hosts", 1}, "", "\n- hostname: b\n  copy: *base\n  merged:\n    <<: *base\n    id: 3", ""},
		{[]any{"hosts", 2}, "{hostname: c, role: worker}", "id: 3", "id: 3\n- hostname: c\n  role: worker"},
		{[]any{"note"}, "one", "|\n  two\n  lines", "one"},
		{[]any{"last", 0}, "x", "last: []", "last:\n  - x"},
		{[]any{"new"}, "x", "last: []", "last: []\nnew: x"},
		{[]any{"no", "such"}, "", "", ""},
	} {
		for _, saved := range []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer("\n", "\r\n", "# top", "\ufeff# top")} {
			f, err := Parse("f", []byte(saved.Replace(sample)))
			if err != nil {
				t.Fatal(err)
			}
			var value *yamltree.Node
			if docs, _ := yamltree.Parse("value", []byte(tc.value)); len(docs) > 0 {
				value = docs[0]
			}
			got, err := f.Rewrite(Set(f.Docs[0], value, tc.path...))
			if diff := cmp.Diff(saved.Replace(strings.Replace(sample, tc.old, tc.new, 1)), string(got)); diff != "" || err != nil {
				t.Errorf("%v = %s: %v\n%s", tc.path, tc.value, err, diff)
			}
		}
	}
}

func TestRewriteRefusesToChangeMore(t *testing.T) {
	for _, text := range []string{"a: &x {b: 1}\nc: *x\n", "a: {c: 1, # why\n  d: 2}\n"} {
		f, _ := Parse("f", []byte(text))
		if got, err := f.Rewrite(Set(f.Docs[0], Text("new"), "a", "b")); err == nil {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestDiff(t *testing.T) {
	f, _ := Parse("f", []byte("# only a comment\n"))
	after, _ := f.Rewrite(Set(nil, Text("b"), "a"))
	if got, want := Diff("f", []byte(f.text), after, 3), "--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n # only a comment\n+a: b\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
