package manifest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
)

// maxFindings is the most that one run shows. It is two for each of the most hosts.
const maxFindings = 2 * MaxHosts

var quotedKey = regexp.MustCompile(`"[^"]*"`)

// Annotate makes findings fit to show: it drops repeats, adds each source line, removes secrets from all of their text,
// and sorts them. Every finding about a user's files passes through here.
func Annotate(c *cluster.Cluster, findings diag.List) diag.List {
	if findings = limited(distinct(findings)); len(findings) == 0 {
		return findings
	}
	lines, secrets := newExcerpts(c, findings), c.Redactor()
	secrets.Add(lines.runOn...)
	clean := func(text string) string { return printable(secrets.Message(text)) }
	excerpt := func(at diag.Pos) string { return clean(window(lines.whole(at), at.Column)) }
	for i := range findings {
		d := &findings[i]
		if c.Settings.Strict {
			d.Severity = diag.Error
		}
		d.Source = excerpt(d.Pos)
		shown := d.Source
		for j := range d.Related {
			r := &d.Related[j]
			r.Message, r.Source = clean(r.Message), excerpt(r.Pos)
			shown += r.Source
		}
		if d.Code == codes.DuplicateKey {
			// The parser cannot know which keys are pieces of a secret.
			d.Message = quotedKey.ReplaceAllStringFunc(d.Message, func(key string) string {
				if strings.Contains(strings.ToLower(shown), strings.ToLower(strings.Trim(key, `"`))) {
					return key
				}
				return `"..."`
			})
		}
		if masked := redact.Mask(d.Value); masked != d.Value {
			hide := strings.NewReplacer(d.Value, masked, strconv.Quote(d.Value), strconv.Quote(masked))
			d.Message, d.Hint, d.Value = hide.Replace(d.Message), hide.Replace(d.Hint), ""
		} else if secrets.Message(d.Value) != d.Value {
			d.Value = ""
		}
		d.Message, d.Hint = clean(d.Message), clean(d.Hint)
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
		if d.Code == codes.Placeholder && d.Severity == diag.Error {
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
		if !seen[id] && (!placeholders[d.Pos] || d.Code == codes.Placeholder) {
			seen[id] = true
			kept = append(kept, d)
		}
	}
	return kept
}

// limited keeps the first maxFindings, errors before warnings, and says how many it left out.
func limited(findings diag.List) diag.List {
	if len(findings) <= maxFindings {
		return findings
	}
	slices.SortStableFunc(findings, func(a, b diag.Diagnostic) int { return cmp.Compare(a.Severity, b.Severity) })
	next, left := findings[maxFindings], len(findings)-maxFindings
	findings = findings[:maxFindings]
	findings.Warnf(next.Pos, codes.TooManyFindings, "at least %d more findings are not shown", left).Fix("mend those that are, and run again")
	return findings
}

// window cuts a long line down to the part around a column.
func window(runes []rune, column int) string {
	const width = 160
	if len(runes) <= width {
		return string(runes)
	}
	from := min(max(column-width/2, 0), len(runes)-width)
	line := string(runes[from : from+width])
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
