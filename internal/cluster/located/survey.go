package located

import (
	"cmp"
	"maps"
	"slices"

	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Shape is what a reader takes at one place of a document. One of which nothing is asked takes anything.
type Shape struct {
	// Kinds are those that the reader takes.
	Kinds []yamltree.Kind
	// Keys are a mapping's. Open lets it have others, and Others, if it is set, is the shape of their values.
	Keys   map[string]*Shape
	Open   bool
	Others *Shape
	// Items is the shape of a list's.
	Items *Shape

	// Bool, Range and Words each narrow a single value.
	Bool  bool
	Range *[2]int
	Words []string

	// Ignored says why the value has no effect, at least at times.
	Ignored string
	// missed and demanded count the readings in which the mapping above lacked the key, and in which that was an error.
	missed, demanded tally
	// context is a document in which the reader looks at this place, and tried says that it has been probed there.
	context *yamltree.Node
	tried   bool
	// current points to the document that the survey is reading.
	current **yamltree.Node
}

// tally counts readings, each once.
type tally struct {
	count int
	last  *Reader
}

func (t *tally) add(r *Reader) {
	if t.last != r {
		t.count, t.last = t.count+1, r
	}
}

// Required reports whether the key must be there, whatever stands beside it.
func (s *Shape) Required() bool { return s.demanded.count > 0 && s.demanded.count >= s.missed.count }

// Survey finds out what read takes, by running it. Which keys it asks for depends on those that it finds. So each place
// that it is seen to ask for is tried as a single value, as a list and as a mapping, in the document that made it ask.
func Survey(read func(*Reader, Field)) *Shape {
	word := &yamltree.Node{Kind: yamltree.Scalar, Text: "x"}
	probes := []*yamltree.Node{word, {Kind: yamltree.Sequence, Items: []*yamltree.Node{word}}, {Kind: yamltree.Mapping}}
	current := new(*yamltree.Node)
	root, tried := &Shape{current: current}, 0
	var visit func(s *Shape, path []string)
	visit = func(s *Shape, path []string) {
		if context := s.context; !s.tried {
			for _, probe := range probes {
				r := newReader(Hints{}, doubts{})
				*current = put(context, path, probe)
				read(r, r.Field("", *current, diag.Pos{}).shaped(root))
			}
			s.tried = true
			tried++
		}
		for _, key := range slices.Sorted(maps.Keys(s.Keys)) {
			visit(s.Keys[key], append(path, key))
		}
		if s.Others != nil {
			visit(s.Others, append(path, word.Text))
		}
		if s.Items != nil {
			visit(s.Items, append(path, theItem))
		}
	}
	// A reading may teach something of a place that has been visited.
	for before := -1; before != tried; {
		before = tried
		visit(root, nil)
	}
	return root
}

// theItem stands in a path for the one item of a list.
const theItem = ""

// put returns a copy of doc, which may be nil, with value at path.
func put(doc *yamltree.Node, path []string, value *yamltree.Node) *yamltree.Node {
	switch {
	case len(path) == 0:
		return value
	case path[0] == theItem:
		var item *yamltree.Node
		if doc != nil && len(doc.Items) > 0 {
			item = doc.Items[0]
		}
		return &yamltree.Node{Kind: yamltree.Sequence, Items: []*yamltree.Node{put(item, path[1:], value)}}
	}
	out := &yamltree.Node{Kind: yamltree.Mapping, Pairs: []yamltree.Pair{{Key: path[0], Value: put(doc.Get(path[0]), path[1:], value)}}}
	if doc != nil {
		out.Pairs = append(out.Pairs, slices.DeleteFunc(slices.Clone(doc.Pairs), func(p yamltree.Pair) bool { return p.Key == path[0] })...)
	}
	return out
}

// The rest records what is asked of a field. Outside a survey it does nothing, and every shape is nil.

func (s *Shape) inner() *Shape { return &Shape{context: *s.current, current: s.current} }

// shaped leaves out a field under a misshapen probe, with which the reader takes ways that no sound document leads to.
func (f Field) shaped(s *Shape) Field {
	if !f.Broken {
		f.shape = s
	}
	return f
}

func (f Field) note(record func(*Shape)) {
	if f.shape != nil {
		record(f.shape)
	}
}

func (f Field) noteKind(kind yamltree.Kind) {
	if s := f.shape; s != nil && !slices.Contains(s.Kinds, kind) {
		s.Kinds, s.context, s.tried = append(s.Kinds, kind), *s.current, false
	}
}

// keyShape returns the shape of a key's value. found says whether the mapping has the key.
func (f Field) keyShape(key string, found bool) *Shape {
	if f.noteKind(yamltree.Mapping); f.shape == nil {
		return nil
	}
	if f.shape.Keys == nil {
		f.shape.Keys = map[string]*Shape{}
	}
	s := cmp.Or(f.shape.Keys[key], f.shape.inner())
	if f.shape.Keys[key] = s; !found && f.Given() && f.Node.Kind == yamltree.Mapping {
		s.missed.add(f.r)
	}
	return s
}

func (f Field) itemShape() *Shape {
	if f.noteKind(yamltree.Sequence); f.shape == nil {
		return nil
	}
	f.shape.Items = cmp.Or(f.shape.Items, f.shape.inner())
	return f.shape.Items
}

func (f Field) entryShape() *Shape {
	if f.noteKind(yamltree.Mapping); f.shape == nil {
		return nil
	}
	f.shape.Open, f.shape.Others = true, cmp.Or(f.shape.Others, f.shape.inner())
	return f.shape.Others
}

// noteRequired counts a demand only in a reading that had the mapping above, and not the key.
func (f Field) noteRequired() {
	if s := f.shape; s != nil && s.missed.last == f.r {
		s.demanded.add(f.r)
	}
}
