package manifest

import (
	"maps"
	"strings"
)

// setPath puts value at a path of keys joined by dots, unless it is empty.
func setPath(m mapping, path string, value any) {
	key, rest, deeper := strings.Cut(path, ".")
	switch {
	case isEmpty(value):
	case !deeper:
		m[key] = value
	default:
		// The copy keeps a map that others share unchanged.
		old, _ := m[key].(mapping)
		inner := mapping{}
		maps.Copy(inner, old)
		setPath(inner, rest, value)
		m[key] = inner
	}
}

// deletePath removes the setting at path, whatever the case of its keys, and any mapping that this leaves empty.
func deletePath(m mapping, path string) {
	first, rest, deeper := strings.Cut(path, ".")
	maps.DeleteFunc(m, func(key string, value any) bool {
		inner, isMap := value.(mapping)
		if !strings.EqualFold(key, first) || deeper && !isMap {
			return false
		}
		if deeper {
			deletePath(inner, rest)
		}
		return !deeper || len(inner) == 0
	})
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case nil:
		return true
	case string:
		return v == ""
	case bool:
		return !v
	case int:
		return v == 0
	case []string:
		return len(v) == 0
	case []any:
		return len(v) == 0
	case mapping:
		return len(v) == 0
	}
	return false
}

// pruned removes the empty values of m, and returns it.
func pruned(m mapping) mapping {
	maps.DeleteFunc(m, func(_ string, v any) bool { return isEmpty(v) })
	return m
}
