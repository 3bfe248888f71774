package yamledit

import (
	"slices"

	"agentgen/pkg/yamltree"
)

// Text returns a value that YAML reads as a string, whatever it looks like.
func Text(s string) *yamltree.Node {
	return &yamltree.Node{Kind: yamltree.Scalar, Text: s, Quoted: true}
}

// Set returns a copy of n that has value at path, or with a nil value has nothing there. A step of the path is a key
// or an index. Missing parents are made, and an index past the end adds an item.
func Set(n, value *yamltree.Node, path ...any) *yamltree.Node {
	if len(path) == 0 || n == nil && value == nil {
		return value
	}
	var changed yamltree.Node
	if n != nil {
		changed = yamltree.Node{Pos: n.Pos, Items: slices.Clone(n.Items), Pairs: slices.Clone(n.Pairs)}
	}
	switch step := path[0].(type) {
	case string:
		changed.Kind = yamltree.Mapping
		i := slices.IndexFunc(changed.Pairs, func(p yamltree.Pair) bool { return p.Key == step })
		switch inner := Set(n.Get(step), value, path[1:]...); {
		case inner == nil && i < 0:
			return n
		case inner == nil:
			changed.Pairs = slices.Delete(changed.Pairs, i, i+1)
		case i < 0:
			changed.Pairs = append(changed.Pairs, yamltree.Pair{Key: step, Value: inner})
		default:
			changed.Pairs[i].Value = inner
		}
	case int:
		changed.Kind = yamltree.Sequence
		if step >= len(changed.Items) && value == nil {
			return n
		} else if step >= len(changed.Items) {
			changed.Items = append(changed.Items, Set(nil, value, path[1:]...))
		} else if inner := Set(changed.Items[step], value, path[1:]...); inner == nil {
			changed.Items = slices.Delete(changed.Items, step, step+1)
		} else {
			changed.Items[step] = InPlaceOf(changed.Items[step], inner)
		}
	}
	return &changed
}

// InPlaceOf marks value as the successor of a list's item, so that Rewrite edits that item and keeps its comments.
func InPlaceOf(item, value *yamltree.Node) *yamltree.Node {
	placed := *value
	placed.Pos = item.Pos
	return &placed
}

// Equal reports whether two values say the same, in whatever style and order of keys.
func Equal(a, b *yamltree.Node) bool {
	if a.IsNull() || b.IsNull() {
		return a.IsNull() == b.IsNull()
	}
	return a == b || a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, Equal) && len(a.Pairs) == len(b.Pairs) &&
		!slices.ContainsFunc(a.Pairs, func(p yamltree.Pair) bool { return b.Get(p.Key) == nil || !Equal(p.Value, b.Get(p.Key)) })
}
