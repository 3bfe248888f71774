package enginedouble

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
)

// fieldSet lists names by the first and last engine version that takes them, as each release branch has them.
type fieldSet map[[2]int]string

const latest = 1 << 30

var always = [2]int{0, latest}

func since(version int) [2]int { return [2]int{version, latest} }

func (f fieldSet) has(name string, version int) bool {
	for span, names := range f {
		if span[0] <= version && version <= span[1] && slices.Contains(strings.Fields(names), name) {
			return true
		}
	}
	return false
}

// fieldsText has the field names of each request, as they were read in the engine's source.
//
//go:embed fields.txt
var fieldsText string

// fieldsOf returns those of one request, in lower case: the engine's decoder ignores case.
func fieldsOf(request string) fieldSet {
	number := func(release string) int {
		var major, minor int
		_, _ = fmt.Sscanf(release, "%d.%d", &major, &minor)
		return major*100 + minor
	}
	set := fieldSet{}
	for line := range strings.Lines(fieldsText) {
		if words := strings.Fields(line); words[0] == request {
			span := since(number(words[2]))
			if words[2] == "4.12" {
				span = always
			}
			if len(words) > 3 {
				span[1] = number(words[3])
			}
			set[span] += " " + strings.ToLower(words[1])
		}
	}
	return set
}

// TakesOverride reports whether the engine of a release takes the key at a path of the install-config overrides.
func TakesOverride(major, minor int, path string) bool {
	return overrideFields.has(strings.ToLower(path), major*100+minor)
}

// OverridePaths lists every such path that some release takes.
func OverridePaths() (paths []string) {
	for _, names := range overrideFields {
		paths = append(paths, strings.Fields(names)...)
	}
	return paths
}

// unknownOverride returns a key in value, which stands at prefix, that the engine's install-config does not have.
func unknownOverride(value any, prefix string, version int) string {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if key := unknownOverride(item, prefix, version); key != "" {
				return key
			}
		}
	case map[string]any:
		for key, inner := range value {
			path := prefix + strings.ToLower(key)
			if !overrideFields.has(path, version) {
				return key
			}
			if key := unknownOverride(inner, path+".", version); key != "" {
				return key
			}
		}
	}
	return ""
}

var (
	clusterFields, infraEnvFields, hostFields = fieldsOf("cluster"), fieldsOf("infra-env"), fieldsOf("host")
	manifestFields, overrideFields            = fieldsOf("manifest"), fieldsOf("overrides")

	roles        = fieldSet{always: "auto-assign master worker", since(419): "arbiter"}
	networkTypes = fieldSet{always: "OpenShiftSDN OVNKubernetes", since(422): "CiscoACI Cilium Calico None"}
	platforms    = fieldSet{always: "baremetal nutanix vsphere none", since(415): "external"}
)
