package located

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Field is a place in a document where a value may stand. Reading it reports what is wrong with it.
type Field struct {
	r *Reader
	// Node is nil when the document has no such key.
	Node *yamltree.Node
	// Path names the field in messages, as in hosts[1].role.
	Path string
	// Pos is that of a single value, else of its key, else of the nearest parent.
	Pos diag.Pos
	// Broken is set when the value may be absent only because of a mistake that is reported.
	Broken bool
	// Lenient makes an unknown key a warning unless it is plainly a mistake, for newer releases add keys.
	Lenient bool
	// embedded is set inside a document that stands in a value, whose parts have no positions of their own.
	embedded bool
	// shape records what is asked of the field. It is nil outside a survey.
	shape *Shape
}

// vouch records a text as harmless.
func (f Field) vouch(at diag.Pos, text string) {
	if !f.embedded {
		f.r.Harmless.Add(at, text)
	}
}

// Errorf reports an error at the field.
func (f Field) Errorf(code, format string, args ...any) *diag.Diagnostic {
	return f.r.Findings.Errorf(f.Pos, code, format, args...)
}

// Warnf reports a warning at the field.
func (f Field) Warnf(code, format string, args ...any) *diag.Diagnostic {
	return f.r.Findings.Warnf(f.Pos, code, format, args...)
}

// Given reports whether the field has a value other than null or "".
func (f Field) Given() bool {
	return !f.Node.IsNull() && (f.Node.Kind != yamltree.Scalar || strings.TrimSpace(f.Node.Text) != "")
}

// Empty reports whether the field says nothing: it is not given, or is {} or [].
func (f Field) Empty() bool {
	return !f.Given() || f.Node.Kind != yamltree.Scalar && len(f.Node.Items)+len(f.Node.Pairs) == 0
}

func (f Field) name() string { return cmp.Or(f.Path, "the document") }

func (f Field) child(path string, node *yamltree.Node, keyPos diag.Pos) Field {
	f.Path, f.Node, f.Pos, f.shape = path, node, keyPos, nil
	if node != nil && node.Kind == yamltree.Scalar {
		f.Pos = node.Pos
	}
	return f
}

// Required reports a field that is not given, with an example of it.
func (f Field) Required(example string) Field {
	f.noteRequired()
	if !f.Given() && !f.Broken && !f.Elsewhere() {
		f.Errorf(codes.MissingField, "%s is required", f.Path).Fix("add %s", example)
		f.Broken = true
	}
	return f
}

// oneWord matches a value that cannot hold another inside it.
var oneWord = regexp.MustCompile(`^[\w./-]{1,60}$`)

// vouchForWord records the value of a known key that nobody reads, if it is one word and the key is not a secret's.
func (f Field) vouchForWord() {
	if f.Given() && oneWord.MatchString(f.Node.Text) && !redact.IsName(f.Path[strings.LastIndex(f.Path, ".")+1:]) {
		f.vouch(f.Pos, f.Node.Text)
	}
}

// Ignore reports a field that says something and has no effect, unless it has one of the usual values, which describe
// what happens anyway.
func (f Field) Ignore(why string, usual ...string) {
	f.note(func(s *Shape) { s.Ignored = why })
	if !f.Empty() && !slices.ContainsFunc(usual, func(u string) bool { return strings.EqualFold(u, f.Node.Text) }) {
		f.vouchForWord()
		f.Warnf(codes.IgnoredField, "%s has no effect: %s", f.Path, why).Fix("remove it")
	}
}

// Is reports whether the given field has this shape, and complains if not.
func (f Field) Is(kind yamltree.Kind) bool {
	f.noteKind(kind)
	if f.Node.Kind == kind {
		return true
	}
	if f.Node.Kind == yamltree.Scalar && f.Placeholder(false) {
		return false
	}
	f.Errorf(codes.WrongType, "%s must be %s, not %s", f.name(), kind, f.Node.Kind).Fix("%s", map[yamltree.Kind]string{
		yamltree.Scalar:   "write one value after the colon or dash, in single quotes if it holds brackets or a colon",
		yamltree.Sequence: `write each item on a line of its own, starting with "- "`,
		yamltree.Mapping:  `write "key: value" lines, indented under it, with a space after each colon`,
	}[kind])
	return false
}

// Items returns the entries of a list, leaving out empty ones. ok is false when it is broken or not a list.
func (f Field) Items() (items []Field, ok bool) {
	shape := f.itemShape()
	if !f.Given() {
		return nil, !f.Broken
	}
	if !f.Is(yamltree.Sequence) {
		return nil, false
	}
	if len(f.Node.Items) > MaxItems {
		f.Errorf(codes.FileTooLarge, "%s has more than %d items", f.Path, MaxItems).Fix("check that this is the file you meant")
		return nil, false
	}
	for i, n := range f.Node.Items {
		if item := f.child(fmt.Sprintf("%s[%d]", f.Path, i), n, n.Pos); item.Given() {
			item.Broken, item.shape = false, shape
			items = append(items, item)
		}
	}
	return items, true
}

// Entries returns the fields of a mapping whose keys are the user's own.
func (f Field) Entries() map[string]Field {
	entries, shape := map[string]Field{}, f.entryShape()
	if f.Given() && f.Is(yamltree.Mapping) {
		for _, p := range f.Node.Pairs {
			if yamltree.PlainKey(p.Key) && !p.Value.IsNull() {
				f.vouch(p.KeyPos, p.Key)
			}
			entries[p.Key] = f.child(f.Path+"["+yamltree.QuoteKey(p.Key)+"]", p.Value, p.KeyPos).shaped(shape)
		}
	}
	return entries
}

// mapping is what has been asked of a field that should be a mapping.
type mapping struct {
	Field
	pairs []yamltree.Pair
	// keys are those that were asked for, in that order, and unused those of them that it lacks.
	keys, unused []string
	// misshapen is set when the field is something else, and open when it may have other keys too.
	misshapen, open bool
}

func (f Field) mapping() *mapping {
	r, id := f.r, fieldID{f.Node, f.Path}
	if m := r.byField[id]; m != nil {
		return m
	}
	m := &mapping{Field: f, misshapen: f.Given() && !f.Is(yamltree.Mapping)}
	if f.Node != nil {
		m.pairs = f.Node.Pairs
	}
	if r.byField == nil {
		r.byField = map[fieldID]*mapping{}
	}
	r.byField[id], r.opened = m, append(r.opened, m)
	return m
}

// Get returns the field under a key of this mapping, written in any case, and makes that key a known one.
func (f Field) Get(key string) Field {
	m, path := f.mapping(), key
	if f.Path != "" {
		path = f.Path + "." + key
	}
	isNew := !slices.Contains(m.keys, key)
	if isNew {
		m.keys = append(m.keys, key)
	}
	var found *yamltree.Pair
	for i := range m.pairs {
		switch p := &m.pairs[i]; {
		case !strings.EqualFold(p.Key, key):
		case found == nil:
			found = p
		case isNew:
			f.vouch(p.KeyPos, p.Key)
			f.r.Findings.Errorf(p.KeyPos, codes.DuplicateKey, "%q repeats %q: keys match without regard to case", p.Key, found.Key).
				Also(found.KeyPos, "it is first given here").Fix("remove one of them")
		}
	}
	if found != nil {
		if isNew {
			f.vouch(found.KeyPos, found.Key)
		}
		return f.child(path, found.Value, found.KeyPos).shaped(f.keyShape(key, true))
	}
	if isNew {
		m.unused = append(m.unused, key)
	}
	f.Broken = f.Broken || m.misshapen || f.r.doubts.misplaced[key] || slices.Contains(f.r.doubts.mappings[f.place()], key)
	return f.child(path, nil, f.Pos).shaped(f.keyShape(key, false))
}

// Either returns the field under key, or under its older name when only that is given.
func (f Field) Either(key, older string) Field {
	current, old := f.Get(key), f.Get(older)
	if current.Given() {
		old.Ignore(key + " replaces it")
	} else if old.Given() || old.Broken {
		return old
	}
	return current
}

// Allow accepts keys, given as words, whose values nobody reads.
func (f Field) Allow(keys string) {
	for key := range strings.FieldsSeq(keys) {
		f.Get(key).vouchForWord()
	}
}

// IgnoreAll reports each of keys, given as words, that says something.
func (f Field) IgnoreAll(keys, why string) {
	for key := range strings.FieldsSeq(keys) {
		f.Get(key).Ignore(why)
	}
}

// Open lets the mapping have any keys beside those that are asked for.
func (f Field) Open() Field {
	f.mapping().open = true
	f.note(func(s *Shape) { s.Open = true })
	return f
}

// Keys returns those that the mapping has been asked for, as words.
func (f Field) Keys() string { return strings.Join(f.mapping().keys, " ") }

// Doubtful reports whether a mistake may hide a part of the mapping: it is broken, is no mapping, or has an unknown key.
func (f Field) Doubtful() bool {
	_, unknown := f.r.doubts.mappings[f.place()]
	return f.Broken || f.mapping().misshapen || unknown
}
