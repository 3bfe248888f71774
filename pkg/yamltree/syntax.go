package yamltree

import (
	"errors"
	"strings"

	"go.yaml.in/yaml/v4"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// causes turn the parser's complaints into a cause and a fix. The first whose phrase occurs in the complaint is used.
// The parser's own words are never shown, because some of them quote the input.
var causes = []struct{ phrase, cause, fix string }{
	{"unknown anchor", "a value that starts with * is an alias, and no anchor above has this name", "put the value in single quotes, or define the anchor with &name before its use"},
	{"alias", "a value that starts with * is read as an alias", "put the value in single quotes"},
	{"anchor", "a value that starts with & is read as an anchor", "put the value in single quotes"},
	{"escape", "a backslash in double quotes starts an escape, and this is not one", "use single quotes, or double the backslash"},
	{"hexdecimal", "a backslash in double quotes starts an escape, and this is not one", "use single quotes, or double the backslash"},
	{"quoted scalar", "a quotation mark is opened and never closed", "add the closing quotation mark"},
	{"mapping values are not allowed", `a ": " stands where no key can begin`, `line this key up with its neighbours, check the line above for a missing colon, or quote a value that holds ": "`},
	{"could not find expected ':'", "a line has no colon after its key", `write "key: value" with a space after the colon, or indent the line if it continues the value above`},
	{"sequence entries are not allowed", `a "- " stands where no list can begin`, "start the list on a line of its own, or quote the value"},
	{"expected key", "this does not line up with the keys before it", "check the indentation, and the quotation marks on this line and the one above"},
	{"expected '-'", "this does not line up with the list items before it", `check the indentation, and that each item starts with "- "`},
	{"',' or ']'", "a [ list lacks a comma or its closing bracket", "add the missing , or ], or put the whole value in single quotes"},
	{"',' or '}'", "a { mapping lacks a comma or its closing brace", "add the missing , or }, or put the whole value in single quotes"},
	{"cannot start any token", "a value cannot start with this character", "put the value in single quotes"},
	{"control characters", "the file holds a control character", "remove it, and save the file as plain text"},
	{"block scalar", "a value that starts with | or > must continue on the next line, indented", "indent its lines evenly, or put the value in single quotes"},
	{"tag", "a value that starts with ! is read as a YAML tag", "put the value in single quotes"},
	{"document start", "this is indented less than the start of the document", `line it up with the first key, or put "---" between documents`},
	{"", "this is not valid YAML", "check the indentation, brackets and quotation marks here and on the line above"},
}

// syntaxError reports why text did not parse, and returns the line of text at which it failed.
func (b *builder) syntaxError(text string, err error) int {
	e, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		e = &yaml.LoadError{}
	}
	complaint := e.Message + " " + e.ContextMsg
	mark, context := e.Mark, e.ContextMark
	// These are noticed well after the place that needs mending.
	if strings.Contains(complaint, "expected ':'") || strings.Contains(complaint, "quoted scalar") && !strings.Contains(complaint, "escape") {
		mark, context = context, yaml.Mark{}
	}
	if strings.Contains(complaint, "control characters") {
		mark = firstControl(text)
	}
	lines := strings.Split(text, "\n")
	number := min(max(mark.Line, 1), len(lines))
	at := b.pos(number, max(mark.Column, 1))
	if strings.Contains(complaint, "max depth") {
		b.tooDeep(at)
		return len(lines)
	}
	if !b.namedCause(lines, number) {
		d := b.parserCause(at, complaint)
		if context.Line > 0 && context.Line < number && strings.Contains(complaint, "flow") {
			d.Also(b.pos(context.Line, context.Column), "it is opened here")
		}
	}
	return number
}

func (b *builder) parserCause(at diag.Pos, complaint string) *diag.Diagnostic {
	i := 0
	for !strings.Contains(complaint, causes[i].phrase) {
		i++
	}
	return b.findings.Errorf(at, codes.YAMLSyntax, "%s", causes[i].cause).Fix("%s", causes[i].fix)
}

// namedCause reports what is plainly wrong with the line that failed, such as a tab, and says whether it found anything.
func (b *builder) namedCause(lines []string, number int) bool {
	line := lines[number-1]
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]
	switch {
	case strings.Contains(indent, "\t"):
		b.findings.Errorf(b.pos(number, strings.IndexByte(indent, '\t')+1), codes.YAMLTab, "a tab is used for indentation, and YAML cannot tell how wide it is").
			Fix("replace the tabs with spaces, here and in the rest of the file")
	case strings.HasPrefix(line, "```"):
		b.findings.Errorf(b.pos(number, 1), codes.YAMLSyntax, "a Markdown code fence was pasted in with the text").Fix("remove the lines that start with ```")
	case strings.HasPrefix(line, "<<<<<<<"), strings.HasPrefix(line, "======="):
		b.findings.Errorf(b.pos(number, 1), codes.YAMLSyntax, "a merge conflict was left in").Fix("keep one side and remove the markers")
	case strings.Contains(line, "{{") && strings.Contains(line, "}}"), strings.Contains(line, "{%"):
		b.findings.Errorf(b.pos(number, len([]rune(line[:strings.IndexByte(line, '{')]))+1), codes.Placeholder, "a template's placeholder was left in").
			Fix("render the template, or replace the placeholder with the real value")
	default:
		return false
	}
	return true
}

// firstControl finds the character that the parser's reader refused, for which it gives no line.
func firstControl(text string) yaml.Mark {
	mark := yaml.Mark{Line: 1, Column: 1}
	for _, r := range text {
		switch {
		case r == '\n':
			mark.Line, mark.Column = mark.Line+1, 1
		case r < ' ' && r != '\t', r >= 0x7f && r < 0xa0, r == 0xfffe, r == 0xffff:
			return mark
		default:
			mark.Column++
		}
	}
	return yaml.Mark{}
}
