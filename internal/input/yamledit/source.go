package yamledit

import (
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"agentgen/pkg/diag"
)

// source finds in a text, as byte offsets, where the things that the parser has placed begin and end.
type source struct {
	text, newline string
	// lines holds the start of each line.
	lines []int
}

func newSource(text string) source {
	s := source{text, "\n", []int{len(text) - len(strings.TrimPrefix(text, "\ufeff"))}}
	if strings.Contains(text, "\r\n") {
		s.newline = "\r\n"
	}
	for i := range len(text) {
		if text[i] == '\n' {
			s.lines = append(s.lines, i+1)
		}
	}
	return s
}

func (s source) offset(at diag.Pos) int {
	offset := s.lines[min(max(at.Line, 1), len(s.lines))-1]
	for range at.Column - 1 {
		_, width := utf8.DecodeRuneInString(s.text[offset:])
		offset += width
	}
	return offset
}

const quoted = `"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'`

var (
	// properties are a value's anchor and tag, and the space after them.
	properties = regexp.MustCompile(`^(?:[&!]\S*(?:\s|#.*)*)*`)
	// mark reaches the dash of an item or the colon of a key.
	mark = regexp.MustCompile(`^(?:(-)|((?:` + quoted + `|.*?) *:))(?:\s|$)`)
	// A plain value ends at a comment or the end of the line, and inside brackets also at their punctuation.
	blockToken = regexp.MustCompile(`^(?:` + quoted + `|\S+(?:[ \t]+[^\s#]\S*)*|)`)
	flowToken  = regexp.MustCompile(`^(?:` + quoted + `|[^\s,\[\]{}]+(?:[ \t]+[^\s#"',\[\]{}][^\s,\[\]{}]*)*|)`)
)

// content is where the value at a position starts, after its anchor and tag.
func (s source) content(at diag.Pos) int {
	offset := s.offset(at)
	return offset + len(properties.FindString(s.text[offset:]))
}

// tokenEnd is the end of the scalar, alias or pair of brackets at start. It is not ok if a comment stands inside.
func (s source) tokenEnd(start int, inFlow bool) (end int, ok bool) {
	if rest := s.text[start:]; !inFlow && !strings.HasPrefix(rest, "[") && !strings.HasPrefix(rest, "{") {
		return start + len(blockToken.FindString(rest)), true
	}
	depth := 0
	for end = start; end < len(s.text) && (end == start || depth > 0); {
		switch s.text[end] {
		case '#':
			return end, false
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		end += max(1, len(flowToken.FindString(s.text[end:])))
	}
	return end, true
}

// line is the index of the line that holds an offset.
func (s source) line(offset int) int { return max(0, sort.SearchInts(s.lines, offset+1)-1) }

// lineEnd is where that line's break starts.
func (s source) lineEnd(offset int) int {
	if n := strings.IndexAny(s.text[offset:], "\r\n"); n >= 0 {
		return offset + n
	}
	return len(s.text)
}

// lineBefore is the end of the line above an offset's, or the start of the text.
func (s source) lineBefore(offset int) int {
	if line := s.line(offset); line > 0 {
		return s.lineEnd(s.lines[line-1])
	}
	return s.lines[0]
}

// dashAbove finds the dash of the item at a position.
func (s source) dashAbove(item diag.Pos, indent int) int {
	for line := s.line(s.offset(item)); line > 0; line-- {
		if dash := s.lines[line] + indent; dash < s.lineEnd(s.lines[line]) && s.text[dash] == '-' {
			return dash
		}
	}
	return min(s.lines[0]+indent, len(s.text))
}

// entry is a key or a dash with its value. mark is just after the colon or dash, and end at the end of its last line.
type entry struct{ start, mark, end, indent int }

// entryAt takes in the lines below that are indented further, but no blank lines or comments after the last of them.
func (s source) entryAt(start int) entry {
	line := s.line(start)
	e := entry{start, start, s.lineEnd(start), max(0, start-s.lines[line])}
	isKey := false
	if m := mark.FindStringSubmatch(s.text[start:e.end]); m != nil {
		e.mark, isKey = start+len(m[1])+len(m[2]), m[1] == ""
	}
	for _, from := range s.lines[line+1:] {
		text := s.text[from:s.lineEnd(from)]
		rest := strings.TrimLeft(text, " \t")
		if rest == "" || rest[0] == '#' {
			continue
		}
		// A list may stand level with its key.
		if indent := len(text) - len(rest); indent < e.indent || indent == e.indent && (!isKey || !strings.HasPrefix(rest+" ", "- ")) {
			break
		}
		e.end = from + len(text)
	}
	return e
}
