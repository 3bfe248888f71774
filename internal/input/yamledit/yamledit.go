// Package yamledit changes values in a YAML file that people keep, and leaves every other byte as it is.
//
// Parse the file, derive the documents that you want from its Docs with Set, and pass those to Rewrite.
package yamledit

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// File is the text of a file and what it says.
type File struct {
	Docs []*yamltree.Node
	name string
	source
}

// Parse reads a file, which positions and errors call name.
func Parse(name string, data []byte) (*File, error) {
	docs, findings := yamltree.Parse(name, data)
	if i := slices.IndexFunc(findings, func(d diag.Diagnostic) bool { return d.Severity == diag.Error }); i >= 0 {
		return nil, fmt.Errorf("%s: %s", findings[i].Pos, findings[i].Message)
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s cannot be edited in its encoding: save it as UTF-8", name)
	}
	return &File{docs, name, newSource(string(data))}, nil
}

// Rewrite returns the text, changed so that it holds docs: one for each of f.Docs, or one for a file that has none.
// An item of a list is the old one that has its position, and otherwise new. The result is read again, and refused
// unless it says just what was wanted.
func (f *File) Rewrite(docs ...*yamltree.Node) ([]byte, error) {
	e := &editor{source: f.source}
	for i, want := range docs {
		if i < len(f.Docs) {
			e.value(f.Docs[i], want, slot{})
		} else {
			e.insert(len(e.text), block(want, 0))
		}
	}
	slices.SortStableFunc(e.edits, func(a, b udiff.Edit) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	text, err := udiff.Apply(f.text, e.edits)
	if got, findings := yamltree.Parse(f.name, []byte(text)); err != nil || findings.HasErrors() || !slices.EqualFunc(got, docs, Equal) {
		return nil, fmt.Errorf("%s cannot take this change in place: look for an anchor that shares the value, or a comment inside its brackets, and write that value out plainly", f.name)
	}
	return []byte(text), nil
}

// Diff returns a unified diff that "patch -p1" and "git apply" take, with so many lines of context. It is empty if nothing
// differs. Its lines are the file's own, and so may hold secrets.
func Diff(name string, before, after []byte, context int) string {
	// Edits that Lines made for this text always apply to it.
	diff, _ := udiff.ToUnified("a/"+name, "b/"+name, string(before), udiff.Lines(string(before), string(after)), context)
	return diff
}

// TightDiff is Diff with the least context that "git apply" takes: one line after each change, and none before.
func TightDiff(name string, before, after []byte) string {
	diff, _ := udiff.ToUnifiedDiff("a/"+name, "b/"+name, string(before), udiff.Lines(string(before), string(after)), 1)
	for _, hunk := range diff.Hunks {
		if hunk.Lines[0].Kind == udiff.Equal {
			hunk.Lines, hunk.FromLine, hunk.ToLine = hunk.Lines[1:], hunk.FromLine+1, hunk.ToLine+1
		}
	}
	return diff.String()
}

// editor collects the edits of one text.
type editor struct {
	source
	edits []udiff.Edit
}

// slot is where a value stands: after the colon or dash of an entry, or inside brackets.
type slot struct {
	entry
	inFlow bool
}

func (e *editor) replace(start, end int, text string) {
	e.edits = append(e.edits, udiff.Edit{Start: start, End: end, New: strings.ReplaceAll(text, "\n", e.newline)})
}

// insert adds lines at the end of a line.
func (e *editor) insert(at int, lines string) {
	if at == 0 || e.text[at-1] == '\n' {
		e.replace(at, at, lines+"\n")
	} else {
		e.replace(at, at, "\n"+lines)
	}
}

func (e *editor) value(have, want *yamltree.Node, at slot) {
	if Equal(have, want) {
		return
	}
	start := e.content(have.Pos)
	first := e.text[start:min(start+1, len(e.text))]
	flow, alias := first == "[" || first == "{", first == "*"
	inBlock := size(have) > 0 && !flow && !alias
	switch alike := size(want) > 0 && have.Kind == want.Kind; {
	case alike && inBlock && have.Kind == yamltree.Mapping:
		e.mapping(have, want)
	case alike && inBlock:
		e.sequence(have, want, start)
	case alike && flow && size(have) == size(want) && !slices.ContainsFunc(have.Pairs, func(p yamltree.Pair) bool { return want.Get(p.Key) == nil }):
		for i, item := range have.Items {
			e.value(item, want.Items[i], slot{inFlow: true})
		}
		for _, p := range have.Pairs {
			e.value(p.Value, want.Get(p.Key), slot{inFlow: true})
		}
	case first == `"` && !want.IsNull() && want.Kind == yamltree.Scalar && want.Quoted:
		if end, ok := e.tokenEnd(start, at.inFlow); ok {
			e.replace(start, end, string(want.JSON())) // Whoever quoted the old text gets the new one quoted.
		}
	case at.inFlow || flow && size(have) > 0 || at.end == 0:
		if end, ok := e.tokenEnd(start, at.inFlow); ok {
			e.replace(start, end, inline(want, true))
		}
	default:
		end, _ := e.tokenEnd(start, false)
		if have.IsNull() && start == at.mark {
			end = start
		} else if inBlock || e.lineEnd(end) < at.end {
			start, end = at.mark, at.end
		}
		if size(want) > 0 {
			e.replace(len(strings.TrimRight(e.text[:start], " ")), end, "")
			e.insert(at.end, block(want, at.indent+2))
		} else if start == at.mark {
			e.replace(start, end, " "+inline(want, false))
		} else {
			e.replace(start, end, inline(want, false))
		}
	}
}

func size(n *yamltree.Node) int {
	if n == nil {
		return 0
	}
	return len(n.Items) + len(n.Pairs)
}

func (e *editor) mapping(have, want *yamltree.Node) {
	first := e.content(have.Pos)
	last, own := e.entryAt(first), map[string]bool{}
	for _, p := range have.Pairs {
		// A key that stands above the mapping came through a merge key. Writing it here outranks that.
		if key := e.offset(p.KeyPos); key >= e.offset(have.Pos) {
			last, own[p.Key] = e.entryAt(key), true
			e.keepOrRemove(p.Value, want.Get(p.Key), last)
		}
	}
	for _, p := range want.Pairs {
		if old := have.Get(p.Key); !own[p.Key] && (old == nil || !Equal(old, p.Value)) {
			e.insert(last.end, block(Set(nil, p.Value, p.Key), last.indent))
		}
	}
}

func (e *editor) sequence(have, want *yamltree.Node, start int) {
	wanted, entries := map[diag.Pos]*yamltree.Node{}, map[diag.Pos]entry{}
	for _, item := range want.Items {
		wanted[item.Pos] = item
	}
	indent := e.entryAt(start).indent
	for _, item := range have.Items {
		entries[item.Pos] = e.entryAt(e.dashAbove(item.Pos, indent))
		e.keepOrRemove(item, wanted[item.Pos], entries[item.Pos])
	}
	after := e.lineBefore(start)
	for _, item := range want.Items {
		if old, kept := entries[item.Pos]; kept {
			after = old.end
		} else {
			e.insert(after, block(Set(nil, item, 0), indent))
		}
	}
}

func (e *editor) keepOrRemove(have, want *yamltree.Node, at entry) {
	switch line := at.start - at.indent; {
	case want != nil:
		e.value(have, want, slot{entry: at})
	case strings.TrimSpace(e.text[line:at.start]) != "":
		// The line also holds the dash of the list around.
		e.replace(at.start-1, at.end, "")
	default:
		e.replace(e.lineBefore(at.start), at.end, "")
	}
}

// block writes lines, with no line break after the last.
func block(n *yamltree.Node, indent int) string {
	// Text that is not UTF-8 gives nothing, which Rewrite then refuses.
	text, _ := n.YAML()
	margin := strings.Repeat(" ", indent)
	return margin + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+margin)
}

// inline writes a value on one line.
func inline(n *yamltree.Node, inFlow bool) string {
	var parts []string
	switch {
	case n.IsNull():
		return "null"
	case n.Kind == yamltree.Sequence:
		for _, item := range n.Items {
			parts = append(parts, inline(item, true))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case n.Kind == yamltree.Mapping:
		for _, p := range n.Pairs {
			parts = append(parts, inline(Text(p.Key), true)+": "+inline(p.Value, true))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	text := block(n, 0)
	if strings.Contains(text, "\n") || inFlow && strings.ContainsAny(text, ",:[]{}") {
		return string(Text(n.Text).JSON())
	}
	return text
}
