package yamltree

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// blockHeader matches a line that opens a literal or folded scalar. Its group is what precedes the key.
var blockHeader = regexp.MustCompile(`^( *(?:- +)*)(.*: +|)(?:[&!]\S+ +)*[|>][-+0-9]{0,2} *(?:#.*)?$`)

// straightener undoes what web pages and word processors do to YAML's punctuation: no-break spaces, curly quotes and
// long dashes. It replaces one character with one, so positions hold, and leaves the text inside values alone.
type straightener struct {
	// block is the indentation that the lines of the open block scalar exceed, or -1.
	block int
	// quote is the quotation mark still open, or 0. curly is set when a curly one opened it.
	quote rune
	curly bool
	// flow counts the open brackets.
	flow int
}

func straighten(text string) string {
	if isASCII(text) {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	s := straightener{block: -1}
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		b.WriteString(s.line([]rune(line)))
		b.WriteByte('\n')
	}
	return b.String()[:b.Len()-1] + text[len(strings.TrimSuffix(text, "\n")):]
}

func (s *straightener) line(line []rune) string {
	indent := 0
	for ; indent < len(line) && isSpace(line[indent]); indent++ {
		line[indent] = plainSpace(line[indent])
	}
	if indent == len(line) || s.block >= 0 && indent > s.block {
		return string(line)
	}
	s.block = -1
	s.scan(line, indent)
	text := string(line)
	if s.quote == 0 && strings.ContainsAny(text, "|>") {
		if m := blockHeader.FindStringSubmatch(text); m != nil {
			s.block = len(m[1])
			if m[2] == "" {
				s.block = indent
			}
		}
	}
	return text
}

// scan walks one line. atStart is true wherever a key or a value may begin.
func (s *straightener) scan(line []rune, i int) {
	for atStart := true; i < len(line); i++ {
		r := line[i]
		spaceFollows := i+1 == len(line) || isSpace(line[i+1])
		switch {
		case s.quote != 0:
			i = s.quoted(line, i)
			atStart = s.quote == 0
		case isSpace(r):
			i = spaces(line, i, atStart)
		case r == '#' && (i == 0 || isSpace(line[i-1])):
			return
		case atStart && straightQuote(r) != 0:
			s.quote, s.curly = straightQuote(r), straightQuote(r) != r
			line[i] = s.quote
		case atStart && spaceFollows && strings.ContainsRune("-\u2010\u2011\u2013\u2014\u2212", r):
			line[i] = '-'
		case atStart && (r == '&' || r == '!'):
			for i+1 < len(line) && !isSpace(line[i+1]) {
				i++
			}
		case atStart && (r == '[' || r == '{'):
			s.flow++
		case s.flow > 0 && (r == ']' || r == '}'):
			s.flow--
			atStart = true
		default:
			atStart = r == ':' && (spaceFollows || atStart && s.flow > 0) || r == ',' && s.flow > 0
		}
	}
}

// spaces straightens the run of spaces at i unless it lies between two words of a value. It returns the run's last index.
func spaces(line []rune, i int, atStart bool) int {
	end := i
	for end < len(line) && isSpace(line[end]) {
		end++
	}
	if atStart || end == len(line) || strings.ContainsRune("#:,]}", line[end]) {
		for j := i; j < end; j++ {
			line[j] = plainSpace(line[j])
		}
	}
	return end - 1
}

// quoted takes the character at i of a quoted scalar, and returns the index of the last one that it used.
func (s *straightener) quoted(line []rune, i int) int {
	r := line[i]
	switch {
	case s.quote == '"' && r == '\\', s.quote == '\'' && r == '\'' && i+1 < len(line) && line[i+1] == '\'':
		return i + 1
	case r == s.quote:
		s.quote = 0
	case straightQuote(r) == s.quote && s.closes(line[i+1:]):
		line[i], s.quote = s.quote, 0
	case s.curly && s.quote == '\'' && straightQuote(r) == '"':
		// Whatever curled the outer quotes also curled those of the JSON between them.
		line[i] = '"'
	}
	return i
}

// closes reports whether a curly quote followed by rest ends the scalar.
func (s *straightener) closes(rest []rune) bool {
	next := slices.IndexFunc(rest, func(r rune) bool { return !isSpace(r) })
	if next < 0 {
		return true
	}
	if !s.curly {
		return false
	}
	return rest[next] == '#' && next > 0 || rest[next] == ':' || s.flow > 0 && strings.ContainsRune(",]}", rest[next])
}

func straightQuote(r rune) rune {
	switch r {
	case '"', '\u201c', '\u201d', '\u201e':
		return '"'
	case '\'', '\u2018', '\u2019', '\u201a':
		return '\''
	}
	return 0
}

func isSpace(r rune) bool {
	return r == ' ' || r == '\t' || r > unicode.MaxASCII && unicode.Is(unicode.Zs, r)
}

func plainSpace(r rune) rune {
	if r == '\t' {
		return r
	}
	return ' '
}
