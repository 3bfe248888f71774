package nmstate

import (
	"maps"
	"slices"
	"strings"

	"agentgen/pkg/yamltree"
)

// Keys returns the keys that each mapping of a document may have, by the mapping's path, such as
// "interfaces/[]/ipv4". The document's own path is empty. A mapping whose keys are the user's own is not listed.
// The answer comes from running the decoder, and takes some milliseconds.
func Keys() map[string][]string {
	known := map[string]map[string]bool{}
	// An interface's type decides which keys are read in it.
	for _, typ := range typeNames {
		surveyKeys(known, typ, nil)
	}
	keys := map[string][]string{}
	for path, set := range known {
		keys[path] = slices.Sorted(maps.Keys(set))
	}
	return keys
}

const anyItem = "[]"

// surveyKeys decodes a document that has only an empty mapping at path. If that is read as one, it goes on to each key.
func surveyKeys(known map[string]map[string]bool, typ string, path []string) {
	probe := &yamltree.Node{Kind: yamltree.Mapping}
	doc := probe
	for i := len(path); i >= 0; i-- {
		if i == 2 && path[0] == "interfaces" && doc.Get("type") == nil {
			doc.Pairs = append(doc.Pairs, yamltree.Pair{Key: "type", Value: &yamltree.Node{Kind: yamltree.Scalar, Text: typ}})
		}
		switch {
		case i == 0:
		case path[i-1] == anyItem:
			doc = &yamltree.Node{Kind: yamltree.Sequence, Items: []*yamltree.Node{doc}}
		default:
			doc = &yamltree.Node{Kind: yamltree.Mapping, Pairs: []yamltree.Pair{{Key: path[i-1], Value: doc}}}
		}
	}
	var keys []string
	d := newDecoder()
	d.closing = func(o *object) {
		if o.node == probe && !o.open {
			keys = slices.Compact(slices.Sorted(slices.Values(o.known)))
		}
	}
	if d.decode(Respell(doc)); len(keys) == 0 {
		return
	}
	if slices.Contains(keys, bondBlock) {
		keys = append(keys, laterBondBlock)
	}
	name := strings.Join(path, "/")
	if known[name] == nil {
		known[name] = map[string]bool{}
	}
	for _, key := range keys {
		// What is alike for every type is surveyed once.
		below := append(slices.Clone(path), key)
		if known[name][key] && (below[0] != "interfaces" || len(below) > 2 && below[2] != ifaceTypes[typ].block) {
			continue
		}
		known[name][key] = true
		surveyKeys(known, typ, below)
		surveyKeys(known, typ, append(below, anyItem))
	}
}
