// Package schema gives the JSON Schemas of the files that people write. Keys and types come from running the readers,
// and only the descriptions are written here.
package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"agentgen/internal/cluster/located"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/redact"
	"agentgen/internal/windows"
	"agentgen/pkg/nmstate"
	"agentgen/pkg/yamltree"
)

// Names are the files that have a schema, without ".yaml".
var Names = []string{"install-config", "agent-config", "agentgen"}

func shapeOf(name string) *located.Shape {
	switch name {
	case "install-config":
		return manifest.InstallConfigShape()
	case "agent-config":
		return manifest.AgentConfigShape()
	}
	settings := manifest.SettingsShape()
	settings.Keys["windows"] = windows.Shape()
	return settings
}

type object = map[string]any

// JSON returns the schema of one of Names. It is of draft 7, which is the one that editors know best.
func JSON(name string) []byte {
	w := writer{descriptions: readDescriptions(name)}
	schema := w.schemaOf(shapeOf(name), "")
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", name+".yaml"
	text, _ := json.MarshalIndent(schema, "", "  ") // It holds nothing but maps, lists, text and numbers.
	return append(text, '\n')
}

type writer struct{ descriptions }

// schemaOf takes all that the reader does: a blank value, a number in quotes, and a key or a word in any case.
func (w writer) schemaOf(s *located.Shape, path string) object {
	schema := object{}
	if strings.HasSuffix(path, ".networkConfig") {
		schema = nmstateSchema(nmstateKeys(), readDescriptions("nmstate"), "")
	}
	var types []string
	for _, kind := range slices.Sorted(slices.Values(s.Kinds)) {
		switch kind {
		case yamltree.Mapping:
			types = append(types, "object")
			w.addKeys(schema, s, path)
		case yamltree.Sequence:
			if types = append(types, "array"); s.Items != nil {
				schema["items"] = w.schemaOf(s.Items, path)
			}
		default:
			types = append(types, addScalar(schema, s)...)
		}
	}
	if len(types) > 0 {
		schema["type"] = append(types, "null")
	}
	return schema
}

func (w writer) addKeys(schema object, s *located.Shape, path string) {
	if s.Others != nil {
		schema["additionalProperties"] = w.schemaOf(s.Others, path+".*")
	}
	if len(s.Keys) == 0 {
		return
	}
	keys, properties := slices.Sorted(maps.Keys(s.Keys)), object{}
	var required []string
	for _, key := range keys {
		inner, at := s.Keys[key], strings.TrimPrefix(path+"."+key, ".")
		property, text := w.schemaOf(inner, at), w.of(at)
		if len(inner.Kinds) == 0 && inner.Ignored != "" {
			text, property["doNotSuggest"] = "Has no effect: "+inner.Ignored+".", true
		} else if strings.HasPrefix(text, unsupported) {
			property["doNotSuggest"] = true
		}
		property["description"], properties[key] = text, property
		// A secret may be kept outside the file.
		if inner.Required() && !redact.IsName(key) {
			required = append(required, key)
		}
	}
	if schema["properties"] = properties; required != nil {
		schema["required"] = required
	}
	if !s.Open {
		schema["patternProperties"], schema["additionalProperties"] = object{anyCase(keys): true}, false
	}
}

func addScalar(schema object, s *located.Shape) (types []string) {
	switch {
	case s.Bool:
		schema["pattern"] = anyCase(strings.Fields("true false yes no on off y n"))
		return []string{"boolean", "string"}
	case s.Range != nil:
		schema["minimum"], schema["maximum"], schema["pattern"] = s.Range[0], s.Range[1], `^(?:[0-9][0-9_.]*|0[xob][0-9A-Fa-f_]+)?$`
		return []string{"integer", "string"}
	case s.Words != nil:
		// An editor offers the first list, and the second lets the words be written in any case.
		schema["anyOf"] = []object{{"enum": s.Words}, {"type": []string{"string", "null"}, "pattern": anyCase(append([]string{""}, s.Words...))}}
		return []string{"string"}
	}
	// A serial number or a password may look like a number.
	return []string{"string", "number"}
}

// anyCase matches one of words, in the dialect of JSON Schema, which has no flags.
func anyCase(words []string) string {
	var pattern strings.Builder
	for _, word := range words {
		pattern.WriteByte('|')
		for _, r := range regexp.QuoteMeta(word) {
			if unicode.IsLetter(r) {
				pattern.WriteString("[" + string(unicode.ToUpper(r)) + string(unicode.ToLower(r)) + "]")
			} else {
				pattern.WriteRune(r)
			}
		}
	}
	return "^(?:" + pattern.String()[1:] + ")$"
}

var nmstateKeys = sync.OnceValue(nmstate.Keys)

// nmstateSchema has the keys of an NMState document. Their values are left to validate.
func nmstateSchema(keys map[string][]string, texts descriptions, path string) object {
	schema := object{}
	if items := path + "/[]"; keys[items] != nil {
		schema["items"] = nmstateSchema(keys, texts, items)
	}
	if keys[path] != nil {
		properties := object{}
		for _, key := range keys[path] {
			at := strings.TrimPrefix(path+"/"+key, "/")
			property := nmstateSchema(keys, texts, at)
			property["description"] = cmp.Or(texts.of(strings.NewReplacer("/[]", "", "/", ".").Replace(at)), "NMState's "+key+", as nmstate's manual describes it.")
			properties[key] = property
		}
		schema["properties"], schema["additionalProperties"] = properties, false
	}
	return schema
}
