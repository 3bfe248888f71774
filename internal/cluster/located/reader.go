// Package located reads YAML into values that know where they stand, and reports whatever does not fit. A mapping has
// the keys that its readers ask for: any other is reported when the reading is over.
package located

import (
	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// MaxItems is the longest list that is read.
const MaxItems = 20_000

// Reader is one reading of some documents.
type Reader struct {
	Findings diag.List
	// Harmless, if it is set, records each key that is asked for and each value that is read as fit to show.
	Harmless *cluster.Harmless
	// Secrets are the values that were read as secret.
	Secrets []plan.Secret
	// Elsewhere, if it is set, reports whether the value at a path comes from outside the documents, and so is not required.
	Elsewhere func(path string) bool
	// opened lists the mappings that were asked for a key, and byField finds them.
	opened  []*mapping
	byField map[fieldID]*mapping
	hints   Hints
	// doubts are those that an earlier reading of the same documents found, and found are this one's.
	doubts, found doubts
}

// fieldID has the path too, because an alias makes one node stand in several places.
type fieldID struct {
	node *yamltree.Node
	path string
}

// Read returns the result of read, and the findings, which include each key that read did not ask for.
//
// Whether a key is misspelt is known only at the end, and by then the right key has been missed or given its default.
// So when there is an unknown key, read is called a second time, and finds those values Invalid: one mistake then gives
// one finding. read must therefore start afresh each time, and ask for all of a mapping's keys or for none.
func Read[T any](hints Hints, read func(*Reader) T) (T, diag.List) {
	r := newReader(hints, doubts{})
	result := read(r)
	if r.ReportUnknown(); len(r.found.mappings) > 0 {
		r = newReader(hints, r.found)
		result = read(r)
		r.ReportUnknown()
	}
	return result, r.Findings
}

func newReader(hints Hints, earlier doubts) *Reader {
	return &Reader{hints: hints, doubts: earlier, found: doubts{map[place][]string{}, map[string]bool{}}}
}

// Root returns the field of a whole document.
func (r *Reader) Root(doc *yamltree.Node) Field { return r.Field("", doc, doc.Pos) }

// Field returns a field that messages call path. node is nil for one that is absent.
func (r *Reader) Field(path string, node *yamltree.Node, pos diag.Pos) Field {
	return Field{r: r}.child(path, node, pos)
}

// Elsewhere reports whether the value may come from outside the documents.
func (f Field) Elsewhere() bool { return f.r.Elsewhere != nil && f.r.Elsewhere(f.Path) }
