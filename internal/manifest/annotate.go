package manifest

import (
	"strconv"
	"strings"
	"unicode"

	"agentgen/internal/cluster"
	"agentgen/pkg/diag"
)

// Annotate makes findings fit to show: it drops repeats, adds each source line, removes secrets from all of their text,
// and sorts them. Every finding about a user's files passes through here.
func Annotate(c *cluster.Cluster, findings diag.List) diag.List {
	files := map[string]*source{}
	excerpt := func(at diag.Pos) string {
		if files[at.File] == nil {
			files[at.File] = newSource(string(c.Sources[at.File]))
		}
		return printable(window(files[at.File].redacted(at.Line-1), at.Column))
	}
	findings = distinct(findings)
	for i := range findings {
		d := &findings[i]
		if value := scrub(cutAtSecretKey(d.Value)); value != d.Value {
			quoted := strconv.Quote(d.Value)
			hide := strings.NewReplacer(d.Value, value, quoted[1:len(quoted)-1], value)
			d.Message, d.Hint, d.Value = hide.Replace(d.Message), hide.Replace(d.Hint), ""
		}
		d.Message, d.Hint, d.Source = printable(scrub(d.Message)), printable(scrubKeys(d.Hint)), excerpt(d.Pos)
		for j := range d.Related {
			r := &d.Related[j]
			r.Message, r.Source = printable(scrub(r.Message)), excerpt(r.Pos)
		}
	}
	findings.Sort()
	return findings
}

// distinct drops a finding that repeats another, as when an anchor is used twice, and whatever else was said about a placeholder.
func distinct(findings diag.List) diag.List {
	type identity struct {
		at            diag.Pos
		code, message string
	}
	placeholders := map[diag.Pos]bool{}
	for _, d := range findings {
		if d.Code == "placeholder" && d.Severity == diag.Error {
			placeholders[d.Pos] = true
		}
	}
	seen := map[identity]bool{}
	var kept diag.List
	for _, d := range findings {
		id := identity{d.Pos, d.Code, d.Message}
		if placeholders[d.Pos] {
			id.message = ""
		}
		if !seen[id] && (!placeholders[d.Pos] || d.Code == "placeholder") {
			seen[id] = true
			kept = append(kept, d)
		}
	}
	return kept
}

// window cuts a long line down to the part around a column.
func window(line string, column int) string {
	const width = 160
	runes := []rune(line)
	if len(runes) <= width {
		return line
	}
	from := min(max(column-width/2, 0), len(runes)-width)
	line = string(runes[from : from+width])
	if from > 0 {
		line = "..." + line
	}
	if from+width < len(runes) {
		line += "..."
	}
	return line
}

// printable keeps a file's control characters away from the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
