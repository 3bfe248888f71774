package yamltree

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// ParseExact is Parse for a file whose values are somebody else's business. If the file is valid YAML, and accept takes
// each of its documents, no character of a value is changed. Otherwise it is read as Parse reads it.
func (p *Parser) ParseExact(file string, data []byte, accept func(doc *Node) bool) ([]*Node, diag.List) {
	if len(data) > MaxBytes {
		return p.Parse(file, data)
	}
	before, text, mended := *p, decode(data), straighten(DecodeText(data))
	docs, findings := p.parse(file, text)
	if !utf8.Valid(data) && wideEncoding(data) == nil {
		findings.Warnf(diag.Pos{File: file}, codes.AmbiguousText, "the file is not UTF-8, so it is read as Western European text (Windows-1252)").
			Fix("save it as UTF-8")
	}
	if text == mended {
		return docs, findings
	}
	if findings.HasErrors() || slices.ContainsFunc(docs, func(doc *Node) bool { return !accept(doc) }) {
		*p = before
		return p.parse(file, mended)
	}
	// Only punctuation is worth a warning: characters without width belong to some scripts.
	if at, differs := firstDifference(file, DecodeText(data), mended); differs {
		if other, problems := before.parse(file, mended); !problems.HasErrors() && !slices.EqualFunc(docs, other, sameValue) {
			findings.Warnf(at, codes.AmbiguousText, "a curly quote, long dash or wide space here is kept as text, and may have been meant as YAML's punctuation").
				Fix("type it again in ASCII; or, if it is text, put the value in straight quotes")
		}
	}
	return docs, findings
}

func sameValue(a, b *Node) bool { return bytes.Equal(a.JSON(), b.JSON()) }

// firstDifference compares two texts that have the same number of characters.
func firstDifference(file, a, b string) (at diag.Pos, found bool) {
	at = diag.Pos{File: file, Line: 1, Column: 1}
	for _, r := range a {
		other, size := utf8.DecodeRuneInString(b)
		if r != other {
			return at, true
		}
		if b, at.Column = b[size:], at.Column+1; r == '\n' {
			at.Line, at.Column = at.Line+1, 1
		}
	}
	return at, false
}
