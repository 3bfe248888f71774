package nmstate

import (
	"slices"

	"agentgen/pkg/yamltree"
)

const bondBlock, laterBondBlock = "link-aggregation", "bond"

// Respell returns the document with the spellings of nmstate 2.2.47 replaced by those that every release takes: the key
// bond by link-aggregation, and a kernel bond's mode lacp by 802.3ad. doc is not changed, and positions are kept.
func Respell(doc *yamltree.Node) *yamltree.Node {
	rename := func(n *yamltree.Node) *yamltree.Node {
		i := slices.IndexFunc(n.Pairs, func(p yamltree.Pair) bool { return p.Key == laterBondBlock })
		if i < 0 || n.Get(bondBlock) != nil {
			return n
		}
		out := *n
		out.Pairs = slices.Clone(n.Pairs)
		out.Pairs[i].Key = bondBlock
		return &out
	}
	mode := func(n *yamltree.Node) *yamltree.Node {
		if n.Text != "lacp" {
			return n
		}
		out := *n
		out.Text = "802.3ad"
		return &out
	}
	return replaceAt(doc, func(i *yamltree.Node) *yamltree.Node {
		if typ := i.Get("type"); typ != nil && typ.Text == typeOVSBridge {
			return replaceAt(replaceAt(i, rename, "bridge", "port"), rename, "bridge", "ports")
		}
		return replaceAt(rename(i), mode, bondBlock, "mode")
	}, "interfaces")
}

// replaceAt returns n with what is at path, or each item of a list there, replaced. It copies only what changes.
func replaceAt(n *yamltree.Node, replace func(*yamltree.Node) *yamltree.Node, path ...string) *yamltree.Node {
	switch {
	case n == nil:
		return nil
	case len(path) > 0:
		return mapChildren(n, func(key string, child *yamltree.Node) *yamltree.Node {
			if key != path[0] {
				return child
			}
			return replaceAt(child, replace, path[1:]...)
		})
	case n.Kind == yamltree.Sequence:
		return mapChildren(n, func(_ string, item *yamltree.Node) *yamltree.Node { return replace(item) })
	}
	return replace(n)
}

// mapChildren returns n itself when change leaves every child as it is. An item has no key.
func mapChildren(n *yamltree.Node, change func(key string, child *yamltree.Node) *yamltree.Node) *yamltree.Node {
	out := n
	edit := func() *yamltree.Node {
		if out == n {
			clone := *n
			clone.Items, clone.Pairs = slices.Clone(n.Items), slices.Clone(n.Pairs)
			out = &clone
		}
		return out
	}
	for i, item := range n.Items {
		if changed := change("", item); changed != item {
			edit().Items[i] = changed
		}
	}
	for i, p := range n.Pairs {
		if changed := change(p.Key, p.Value); changed != p.Value {
			edit().Pairs[i].Value = changed
		}
	}
	return out
}

// laterKey is a key of one mapping that a later release of nmstate has, or may have.
type laterKey struct {
	in  *yamltree.Node
	key string
}

// WithoutLaterKeys returns the document without the keys that only nmstatectl can judge: those that later releases of
// nmstate added, and unknown ones that look neither misspelt nor misplaced. It returns doc itself when there are none.
func WithoutLaterKeys(doc *yamltree.Node) *yamltree.Node {
	respelt := Respell(doc)
	d := newDecoder()
	if d.decode(respelt); len(d.later) == 0 {
		return doc
	}
	var strip func(_ string, n *yamltree.Node) *yamltree.Node
	strip = func(_ string, n *yamltree.Node) *yamltree.Node {
		out := *mapChildren(n, strip)
		out.Pairs = slices.DeleteFunc(slices.Clone(out.Pairs), func(p yamltree.Pair) bool { return d.later[laterKey{n, p.Key}] })
		return &out
	}
	return strip("", respelt)
}
