package manifest

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

const (
	// longestLine is the longest line that is shown.
	longestLine = 64 << 10
	// farthestParent is how many lines up the key is looked for whose value a line may be part of.
	farthestParent = 500
)

var (
	// syntax matches one mark of YAML or of registries.conf.
	syntax = regexp.MustCompile(`^(?:[\s\p{Zs}]+|\[\[registry(?:\.mirror)?\]\]|[:=,{}[\]]|[-–—](?:[\s\p{Zs}]|$)|[|>][-+]?$|---$|<<:)`)
	// opening matches what stands between a value's position and its text, and alias what stands for all of it.
	opening = regexp.MustCompile(`^(?:&[\w-]+ +|!!\w+ +)*["'“‘]?`)
	closing = regexp.MustCompile(`^["'”’]?`)
	alias   = regexp.MustCompile(`^\*[\w-]+`)
	// anyKey matches a key, with its separator.
	anyKey = regexp.MustCompile(`^["']?([\w./-]+)["']?(?: *:(?:[\s\p{Zs}]+|$)| += +)`)
	// blockHeader matches the end of a line whose value follows on the lines below.
	blockHeader = regexp.MustCompile(`[|>][-+\d]* *(?:#.*)?$`)
)

// excerpts shows source lines. It shows what a reader has recorded as harmless, the syntax around that, and a line's
// key. All else is hidden, so a mistake can only hide too much.
type excerpts struct {
	sources map[string]plan.Secret
	lines   map[string][]string
	// harmless has the records of the lines that are wanted, and shown the lines that are done.
	harmless map[diag.Pos]string
	shown    map[diag.Pos][]rune
	// runOn has the words that a harmless value has taken in from the lines below it, which may be another key's.
	runOn []plan.Secret
}

func lineAt(at diag.Pos) diag.Pos { return diag.Pos{File: at.File, Line: at.Line} }

func newExcerpts(c *cluster.Cluster, findings diag.List) *excerpts {
	e := &excerpts{sources: c.Sources, lines: map[string][]string{}, harmless: map[diag.Pos]string{}, shown: map[diag.Pos][]rune{}}
	for _, d := range findings {
		e.shown[lineAt(d.Pos)] = nil
		for _, r := range d.Related {
			e.shown[lineAt(r.Pos)] = nil
		}
	}
	for _, ref := range c.Harmless.All() {
		if _, wanted := e.shown[lineAt(ref.Pos)]; wanted {
			e.harmless[ref.Pos] = ref.Text
		}
		if words := strings.Fields(ref.Text); len(words) > 1 {
			own := e.line(ref.Pos.File, ref.Pos.Line)
			if len(own) <= longestLine && blockHeader.MatchString(own) {
				own = e.line(ref.Pos.File, ref.Pos.Line+1)
			}
			for _, word := range words[1:] {
				if len(own) > longestLine || !strings.Contains(own, word) {
					e.runOn = append(e.runOn, plan.Secret(word))
				}
			}
		}
	}
	return e
}

func (e *excerpts) line(file string, number int) string {
	if e.lines[file] == nil {
		e.lines[file] = strings.Split(string(e.sources[file]), "\n")
	}
	if number < 1 || number > len(e.lines[file]) {
		return ""
	}
	return e.lines[file][number-1]
}

// whole returns all that may be shown of the line at a position.
func (e *excerpts) whole(at diag.Pos) []rune {
	at = lineAt(at)
	if text := e.line(at.File, at.Line); e.shown[at] == nil && len(text) <= longestLine {
		e.shown[at] = []rune(e.show(at, text))
	}
	return e.shown[at]
}

func (e *excerpts) show(at diag.Pos, line string) string {
	var out strings.Builder
	// Once something is hidden, nothing tells syntax from secret until the next harmless text.
	hiding, keyMayStart, inSecret := false, true, e.withinValue(at.File, at.Line, line)
	at.Column = 1
	for rest := line; rest != ""; {
		length, text := e.recorded(at, rest)
		if _, refused := e.harmless[at]; !refused && !hiding && keyMayStart && !inSecret {
			if m := anyKey.FindStringSubmatch(rest); m != nil && yamltree.PlainKey(m[1]) {
				length, text = len(m[0]), m[0]
			}
		}
		switch {
		case length > 0:
			if before := line[:len(line)-len(rest)]; hiding {
				out.WriteString(before[len(strings.TrimRight(before, ",{[ ")):])
			}
			out.WriteString(text)
			// What follows a secret's name is that secret, even if it looks like a mapping.
			name := strings.Trim(text, `"': `)
			hiding, keyMayStart, inSecret = false, false, inSecret || redact.IsName(name) || name == "data" || name == "stringData"
		case !hiding && syntax.MatchString(rest):
			length = len(syntax.FindString(rest))
			out.WriteString(rest[:length])
			keyMayStart = keyMayStart || rest[0] == '{' || rest[0] == ','
		case !hiding && rest[0] == '#' && strings.TrimSpace(out.String()) != "":
			return strings.TrimRight(out.String(), " ")
		default:
			if !hiding {
				out.WriteString(redact.Mark)
			}
			_, length = utf8.DecodeRuneInString(rest)
			hiding = true
		}
		at.Column, rest = at.Column+utf8.RuneCountInString(rest[:length]), rest[length:]
	}
	return out.String()
}

// recorded returns the length of the harmless key or value that rest starts with, and how it is shown.
func (e *excerpts) recorded(at diag.Pos, rest string) (int, string) {
	text := e.harmless[at]
	if text == "" {
		return 0, ""
	}
	if name := alias.FindString(rest); name != "" {
		return len(name), name
	}
	before := opening.FindString(rest)
	tail, written := strings.CutPrefix(rest[len(before):], text)
	if !written {
		return 0, ""
	}
	after := closing.FindString(tail)
	return len(before + text + after), before + redact.Mask(text) + after
}

// withinValue reports whether a line may be a part of a secret or of a block of text.
func (e *excerpts) withinValue(file string, at int, line string) bool {
	depth, previous := len(line)-len(unindented(line)), true
	for number := at - 1; number > max(0, at-farthestParent) && (depth > 0 || previous); number-- {
		line := e.line(file, number)
		content := unindented(line)
		indent := len(line) - len(content)
		if content == "" || content[0] == '#' || indent >= depth && !previous {
			continue
		}
		m := anyKey.FindStringSubmatch(content[:min(len(content), 200)])
		if blockHeader.MatchString(content[max(0, len(content)-200):]) || m != nil && redact.IsName(m[1]) && (indent < depth || m[0] == content) {
			return true
		}
		depth, previous = min(depth, indent), false
	}
	return false
}

func unindented(line string) string {
	return strings.TrimLeftFunc(line, func(r rune) bool { return r == '-' || unicode.IsSpace(r) })
}
