package engine

import (
	"maps"
	"reflect"
	"strings"
)

// Values are install-config settings as decoded JSON. A path in them is keys joined by dots.
type Values = map[string]any

// Set puts value at path, unless it is empty.
func Set(m Values, path string, value any) {
	key, rest, deeper := strings.Cut(path, ".")
	switch {
	case IsEmpty(value):
	case !deeper:
		m[key] = value
	default:
		// The copy keeps a map that others share unchanged.
		old, _ := m[key].(Values)
		inner := Values{}
		maps.Copy(inner, old)
		Set(inner, rest, value)
		m[key] = inner
	}
}

// Delete removes what stands at path, in each item of the lists on the way and whatever the case of its keys, and any
// mapping on the way that this leaves empty. It reports whether there was something.
func Delete(from any, path string) (found bool) {
	first, rest, deeper := strings.Cut(path, ".")
	switch from := from.(type) {
	case []any:
		for _, item := range from {
			found = Delete(item, path) || found
		}
	case Values:
		maps.DeleteFunc(from, func(key string, value any) bool {
			here := strings.EqualFold(key, first) && (!deeper || Delete(value, rest))
			found = found || here
			return here && (!deeper || IsEmpty(value))
		})
	}
	return found
}

// IsEmpty reports whether value says nothing: it is null, zero, or an empty list or mapping.
func IsEmpty(value any) bool {
	v := reflect.ValueOf(value)
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return value == nil || v.IsZero()
}

// Mappings returns the mappings at path, which may be the items of a list.
func Mappings(from any, path string) (found []Values) {
	first, rest, _ := strings.Cut(path, ".")
	switch from := from.(type) {
	case []any:
		for _, item := range from {
			found = append(found, Mappings(item, path)...)
		}
	case Values:
		if path == "" {
			return []Values{from}
		}
		return Mappings(from[first], rest)
	}
	return found
}
