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
	// unseen is set for a text that is only parsed. It quotes every string, which is much quicker.
	unseen bool
}

// add writes lines that hold nothing of the user's.
func (t *text) add(lines string) { t.from(t.origin, "%v", literal(lines)) }

// literal is text that from does not quote.
type literal string

// from writes lines whose values came from origin. Every argument but a number or a literal becomes one YAML string.
func (t *text) from(origin diag.Pos, format string, args ...any) {
	write := quote
	if t.unseen {
		write = strconv.QuoteToASCII
	}
	for i, arg := range args {
		switch arg.(type) {
		case int, literal:
		default:
			args[i] = write(fmt.Sprint(arg))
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
