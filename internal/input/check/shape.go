package check

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"agentgen/pkg/yamltree"
)

// shape compares a manifest with the Go type that the cluster decodes it into. Unlike agentgen's own files, it is read
// by someone else's rules: "1" is no number, and an unknown key is dropped without a word. No value is quoted.
type shape struct {
	*checker
	code string
	// sure is unset when the cluster would never look at the manifest, so that nothing in it is an error.
	sure bool
	// anyCase is set for a reader that takes keys in any case.
	anyCase bool
}

// strayKeys gives the fix for keys that people bring from Butane, or put at the wrong depth. Each loses a setting.
var strayKeys = func() map[string]string {
	fixes := map[string]string{}
	for fix, keys := range map[string]string{
		"this is Butane's key: convert the file with butane":     "inline local contents_local trees boot_device with_mount_unit variant openshift",
		"move it directly under spec":                            "config kernelArguments kernelType extensions fips",
		"move it directly under spec.config":                     "ignition storage systemd passwd",
		"move it directly under spec.config.storage":             "files directories links disks filesystems luks raid",
		"move it directly under spec.config.systemd":             "units",
		"move it directly under metadata":                        "labels",
		"move it directly under the file's contents":             "source compression",
		"move it directly under the file or unit that it is for": "contents mode path overwrite enabled dropins",
		"move it directly under the user that it is for":         "sshAuthorizedKeys passwordHash",
	} {
		for key := range strings.FieldsSeq(keys) {
			fixes[key] = fix
		}
	}
	return fixes
}()

// fieldsOf gives a struct's types by their keys in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" {
			fields[key] = f.Type
		}
	}
	return fields
}

func saysNothing(n *yamltree.Node) bool {
	return n.IsNull() || n.Text == "" && len(n.Items)+len(n.Pairs) == 0
}

// walk reports wrong types and unknown keys, and whether the value decodes.
func (s shape) walk(n *yamltree.Node, t reflect.Type, path string) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n.IsNull() || t.Kind() == reflect.Interface {
		return true
	}
	if want, fix := mismatch(n, t.Kind()); want != "" {
		s.reportf(s.sure, n.Pos, s.code, "%s must be %s, or the install would stall", path, want).Fix("%s", fix)
		return false
	}
	decodes := true
	for i, item := range n.Items {
		decodes = s.walk(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i)) && decodes
	}
	if t.Kind() == reflect.Map {
		for _, p := range n.Pairs {
			decodes = s.walk(p.Value, t.Elem(), path+"["+yamltree.QuoteKey(p.Key)+"]") && decodes
		}
	}
	if t.Kind() == reflect.Struct {
		fields := fieldsOf(t)
		keys := slices.Sorted(maps.Keys(fields))
		for _, p := range n.Pairs {
			if i := slices.IndexFunc(keys, func(key string) bool { return key == p.Key || s.anyCase && strings.EqualFold(key, p.Key) }); i >= 0 {
				decodes = s.walk(p.Value, fields[keys[i]], strings.TrimPrefix(path+"."+keys[i], ".")) && decodes
			} else if !saysNothing(p.Value) && !p.Value.Anchors {
				s.unknown(p, path, slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return n.Get(key) != nil }))
			}
		}
	}
	return decodes
}

// mismatch returns what n must be, when it is something else.
func mismatch(n *yamltree.Node, want reflect.Kind) (what, fix string) {
	var scalar any
	if n.Kind == yamltree.Scalar {
		scalar = n.Value()
	}
	switch got := reflect.ValueOf(scalar).Kind(); {
	case (want == reflect.Struct || want == reflect.Map) && n.Kind != yamltree.Mapping:
		return "a mapping", `write "key: value" lines, indented under it`
	case want == reflect.Slice && n.Kind != yamltree.Sequence:
		return "a list", `write each item on a line of its own, starting with "- "`
	case want == reflect.String && got != reflect.String:
		return "text", "put it in quotes"
	case want == reflect.Bool && got != reflect.Bool:
		return "true or false", "write true or false, without quotes"
	case want == reflect.Int && got != reflect.Int64:
		return "a whole number", "write digits only, without quotes"
	}
	return "", ""
}

// unknown gives an error when the key plainly stands for a setting, which the cluster would then lack.
func (s shape) unknown(p yamltree.Pair, path string, unused []string) {
	fix := strayKeys[p.Key]
	if near := yamltree.Suggest(p.Key, unused); fix == "" && near != "" {
		fix = fmt.Sprintf("did you mean %q?", near)
	}
	s.reportf(s.sure && fix != "", p.KeyPos, s.code, "unknown key %s in %s: the cluster would leave it out", yamltree.QuoteKey(p.Key), cmp.Or(path, "the MachineConfig")).
		Fix("%s", cmp.Or(fix, "remove it, or check its spelling and indentation"))
}
