package scaffold

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// text is a YAML file being written, which remembers where each line's value came from.
type text struct {
	buf     bytes.Buffer
	origins []diag.Pos
	// origin is that of the lines that have none of their own.
	origin diag.Pos
	// A form has a numbered blank in the place of each string, and the strings in values.
	isForm bool
	values []string
}

// blank comes before such a number.
const blank = "@"

// scalar is how the text holds a string.
func (t *text) scalar(s string) string {
	if !t.isForm {
		return quote(s)
	}
	t.values = append(t.values, s)
	return `"` + blank + strconv.Itoa(len(t.values)-1) + `"`
}

// add writes lines that hold nothing of the user's.
func (t *text) add(lines string) { t.from(t.origin, "%v", literal(lines)) }

// literal is text that from does not quote.
type literal string

// from writes lines whose values came from origin. Every argument but a number or a literal becomes one YAML string.
func (t *text) from(origin diag.Pos, format string, args ...any) {
	for i, arg := range args {
		switch arg.(type) {
		case int, literal:
		default:
			args[i] = t.scalar(fmt.Sprint(arg))
		}
	}
	lines := fmt.Sprintf(format, args...) + "\n"
	t.buf.WriteString(lines)
	for range strings.Count(lines, "\n") {
		t.origins = append(t.origins, origin)
	}
}

// quote writes s as a YAML string on one line, in quotes only if it needs them.
func quote(s string) string {
	written, err := (&yamltree.Node{Kind: yamltree.Scalar, Text: s, Quoted: true}).YAML()
	if written = strings.TrimSuffix(written, "\n"); err != nil || strings.Contains(written, "\n") {
		return strconv.QuoteToASCII(s)
	}
	return written
}
