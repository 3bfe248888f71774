// Package diag holds findings that point at a place in a user's file.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Line and Column count from 1; zero means unknown.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

// String returns file:line:column, leaving out what is unknown.
func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Severity says whether a finding stops a build.
type Severity string

// An Error stops a build. A Warning does not.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Related is a second place that a finding involves, such as the other half of a clash.
type Related struct {
	Pos
	Message string `json:"message"`
	Source  string `json:"source,omitempty"`
}

// Diagnostic is one finding. Code is stable between releases; the wording is not.
type Diagnostic struct {
	Pos
	Severity Severity `json:"severity"`
	Code     string   `json:"code"`
	Message  string   `json:"message"`
	// Value is the text at fault. It is empty when that text is secret.
	Value string `json:"value,omitempty"`
	// Source is the line at Pos, with secrets removed.
	Source  string    `json:"source,omitempty"`
	Hint    string    `json:"hint,omitempty"`
	Related []Related `json:"related,omitempty"`
}

// String formats the finding as a compiler would, over several lines.
func (d Diagnostic) String() string {
	var b strings.Builder
	if at := d.Pos.String(); at != "" {
		b.WriteString(at + ": ")
	}
	fmt.Fprintf(&b, "%s[%s]: %s", d.Severity, d.Code, d.Message)
	excerpt(&b, d.Line, d.Source)
	for _, r := range d.Related {
		fmt.Fprintf(&b, "\n  %s: %s", r.Pos, r.Message)
		excerpt(&b, r.Line, r.Source)
	}
	if d.Hint != "" {
		b.WriteString("\n  fix: " + d.Hint)
	}
	return b.String()
}

func excerpt(b *strings.Builder, line int, source string) {
	if source != "" {
		fmt.Fprintf(b, "\n  %5d | %s", line, source)
	}
}

// Fix sets the hint and returns d.
func (d *Diagnostic) Fix(format string, args ...any) *Diagnostic {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

// WithValue sets the text at fault and returns d.
func (d *Diagnostic) WithValue(value string) *Diagnostic {
	d.Value = value
	return d
}

// Also adds a related place and returns d.
func (d *Diagnostic) Also(at Pos, format string, args ...any) *Diagnostic {
	d.Related = append(d.Related, Related{Pos: at, Message: fmt.Sprintf(format, args...)})
	return d
}

// List collects findings.
type List []Diagnostic

// Errorf adds an error. The result is valid until the next addition.
func (l *List) Errorf(at Pos, code, format string, args ...any) *Diagnostic {
	return l.add(at, Error, code, fmt.Sprintf(format, args...))
}

// Warnf adds a warning. The result is valid until the next addition.
func (l *List) Warnf(at Pos, code, format string, args ...any) *Diagnostic {
	return l.add(at, Warning, code, fmt.Sprintf(format, args...))
}

func (l *List) add(at Pos, severity Severity, code, message string) *Diagnostic {
	d := Diagnostic{Pos: at, Severity: severity, Code: code, Message: message}
	before := len(*l)
	if l.Add(d); len(*l) == before {
		return new(Diagnostic)
	}
	return &(*l)[before]
}

// Full is the length at which a List stops growing, so that a file full of mistakes cannot exhaust memory.
const Full = 50_000

// Add adds findings. A full list drops them, but for an error that keeps it from ending in a warning: so it has an error
// if any was added.
func (l *List) Add(findings ...Diagnostic) {
	for _, d := range findings {
		if len(*l) < Full || d.Severity == Error && (*l)[len(*l)-1].Severity != Error {
			*l = append(*l, d)
		}
	}
}

// Count returns the number of findings of one severity.
func (l List) Count(severity Severity) int {
	n := 0
	for _, d := range l {
		if d.Severity == severity {
			n++
		}
	}
	return n
}

// HasErrors reports whether any finding is an error.
func (l List) HasErrors() bool { return l.Count(Error) > 0 }

// Sort orders the findings by position.
func (l List) Sort() {
	slices.SortStableFunc(l, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
}

// String formats every finding, one after another.
func (l List) String() string {
	var b strings.Builder
	for _, d := range l {
		b.WriteString(d.String() + "\n")
	}
	return b.String()
}
