package manifest

import (
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// field is a place in a document where a value may stand. Reading it reports what is wrong with it.
type field struct {
	l *loader
	// node is nil when the document has no such key.
	node *yamltree.Node
	// path names the field in messages, as in hosts[1].role.
	path string
	// pos is that of a single value, else of its key, else of the nearest parent.
	pos diag.Pos
	// broken is set when the value may be absent only because of a mistake that has been reported.
	broken bool
	// lenient makes an unknown key a warning unless it is plainly a mistake, for newer releases add keys.
	lenient bool
}

func (l *loader) root(doc *yamltree.Node) field { return field{l: l, node: doc, pos: doc.Pos} }

// given reports whether the field has a value other than null or "".
func (f field) given() bool {
	return !f.node.IsNull() && (f.node.Kind != yamltree.Scalar || strings.TrimSpace(f.node.Text) != "")
}

// empty reports whether the field says nothing: it is not given, or is {} or [].
func (f field) empty() bool {
	return !f.given() || f.node.Kind != yamltree.Scalar && len(f.node.Items)+len(f.node.Pairs) == 0
}

// missing is the state of a field that is not given.
func (f field) missing() cluster.State {
	if f.broken {
		return cluster.Invalid
	}
	return cluster.Absent
}

func (f field) name() string {
	if f.path == "" {
		return "the document"
	}
	return f.path
}

func (f field) child(path string, node *yamltree.Node, keyPos diag.Pos) field {
	f.path, f.node, f.pos = path, node, keyPos
	if node != nil && node.Kind == yamltree.Scalar {
		f.pos = node.Pos
	}
	return f
}

// required reports a field that is not given, with an example of it.
func (f field) required(example string) field {
	if !f.given() && !f.broken {
		f.l.findings.Errorf(f.pos, codes.MissingField, "%s is required", f.path).Fix("add %s", example)
		f.broken = true
	}
	return f
}

// ignore reports a field that says something and has no effect.
func (f field) ignore(why string) {
	if !f.empty() {
		f.l.findings.Warnf(f.pos, codes.IgnoredField, "%s has no effect: %s", f.path, why).Fix("remove it")
	}
}

// ignoreUnless is ignore for a field whose usual values describe what happens anyway.
func (f field) ignoreUnless(why string, usual ...string) {
	if f.given() && !slices.ContainsFunc(usual, func(u string) bool { return strings.EqualFold(u, f.node.Text) }) {
		f.ignore(why)
	}
}

// is reports whether the given field has this shape, and complains if not.
func (f field) is(kind yamltree.Kind) bool {
	if f.node.Kind == kind {
		return true
	}
	if f.node.Kind == yamltree.Scalar && f.placeholder(false) {
		return false
	}
	f.l.findings.Errorf(f.pos, codes.WrongType, "%s must be %s, not %s", f.name(), kind, f.node.Kind).Fix("%s", map[yamltree.Kind]string{
		yamltree.Scalar:   "write one value after the colon or dash, in single quotes if it holds brackets or a colon",
		yamltree.Sequence: `write each item on a line of its own, starting with "- "`,
		yamltree.Mapping:  `write "key: value" lines, indented under it, with a space after each colon`,
	}[kind])
	return false
}

// items returns the entries of a list, leaving out empty ones. ok is false when it is broken or not a list.
func (f field) items() (items []field, ok bool) {
	if !f.given() {
		return nil, !f.broken
	}
	if !f.is(yamltree.Sequence) {
		return nil, false
	}
	for i, n := range f.node.Items {
		if item := f.child(fmt.Sprintf("%s[%d]", f.path, i), n, n.Pos); item.given() {
			item.broken = false
			items = append(items, item)
		}
	}
	return items, true
}

// object is a mapping whose keys have been matched, without regard to case, to those that it may have.
type object struct {
	field
	keys []string
	// pairs has the entry for each of keys, or nil. misspelt marks those that an unknown key resembles.
	pairs    []*yamltree.Pair
	misspelt []bool
	// doubtful is set when the mapping has the wrong shape or a key that was reported as an error.
	doubtful bool
}

// object reads a mapping that may have these keys, given as words, and reports any other.
func (f field) object(keys string) object {
	o := f.openObject(keys)
	if o.node == nil {
		return o
	}
	for i := range o.node.Pairs {
		if p := &o.node.Pairs[i]; o.index(p.Key) < 0 {
			o.unknown(p)
		}
	}
	return o
}

// openObject reads a mapping that may have other keys too.
func (f field) openObject(keys string) object {
	o := object{field: f, keys: strings.Fields(keys), doubtful: f.broken}
	o.pairs, o.misspelt = make([]*yamltree.Pair, len(o.keys)), make([]bool, len(o.keys))
	if !f.given() {
		o.node = nil
		return o
	}
	if !f.is(yamltree.Mapping) {
		o.node, o.broken, o.doubtful = nil, true, true
		return o
	}
	for i := range f.node.Pairs {
		p := &f.node.Pairs[i]
		switch at := o.index(p.Key); {
		case at < 0:
		case o.pairs[at] != nil:
			f.l.findings.Errorf(p.KeyPos, codes.DuplicateKey, "%q repeats %q: keys match without regard to case", p.Key, o.pairs[at].Key).
				Also(o.pairs[at].KeyPos, "it is first given here").Fix("remove one of them")
		default:
			o.pairs[at] = p
		}
	}
	return o
}

func (o *object) index(key string) int {
	return slices.IndexFunc(o.keys, func(k string) bool { return strings.EqualFold(k, key) })
}

// get returns the field under one of the object's keys.
func (o *object) get(key string) field {
	i, path := slices.Index(o.keys, key), key
	if o.path != "" {
		path = o.path + "." + key
	}
	if p := o.pairs[i]; p != nil {
		return o.child(path, p.Value, p.KeyPos)
	}
	f := o.child(path, nil, o.pos)
	f.broken = o.broken || o.misspelt[i] || o.l.misplaced[key]
	return f
}

// has reports whether the key is there at all, even with no value.
func (o *object) has(key string) bool { return o.pairs[slices.Index(o.keys, key)] != nil }

// either returns the field under key, or under its older name when only that is given.
func (o *object) either(key, older string) field {
	f, old := o.get(key), o.get(older)
	if f.given() {
		old.ignore(key + " replaces it")
	} else if old.given() || old.broken {
		return old
	}
	return f
}

// ignoreAll reports each of keys, given as words, that says something.
func (o *object) ignoreAll(keys, why string) {
	for key := range strings.FieldsSeq(keys) {
		o.get(key).ignore(why)
	}
}

// entries returns the keys and fields of a mapping whose keys are the user's own.
func (f field) entries() (keys []string, fields []field) {
	if !f.given() || !f.is(yamltree.Mapping) {
		return nil, nil
	}
	for _, p := range f.node.Pairs {
		keys = append(keys, p.Key)
		fields = append(fields, f.child(f.path+"["+yamltree.QuoteKey(p.Key)+"]", p.Value, p.KeyPos))
	}
	return keys, fields
}

// embedded reads a text field that holds a JSON document. Everything in it takes the field's position.
func (f field) embedded() field {
	text := f.secret()
	f.node, f.broken = nil, text.State == cluster.Invalid
	if !text.OK() {
		return f
	}
	docs, findings := yamltree.Parse(f.pos.File, []byte(text.V))
	if findings.HasErrors() || len(docs) != 1 || docs[0].Kind != yamltree.Mapping {
		f.l.findings.Errorf(f.pos, codes.InvalidValue, "%s is not a JSON object", f.path).
			Fix(`write it in single quotes, as in '{"fips":true}', and check its braces and commas`)
		f.broken = true
		return f
	}
	relocate(docs[0], f.pos, map[*yamltree.Node]bool{})
	f.node = docs[0]
	return f
}

func relocate(n *yamltree.Node, to diag.Pos, done map[*yamltree.Node]bool) {
	if done[n] {
		return
	}
	n.Pos, done[n] = to, true
	for _, item := range n.Items {
		relocate(item, to, done)
	}
	for i := range n.Pairs {
		n.Pairs[i].KeyPos = to
		relocate(n.Pairs[i].Value, to, done)
	}
}
