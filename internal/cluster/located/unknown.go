package located

import (
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Hints say what an unknown key may stand for, beyond a known one that is spelt like it.
type Hints struct {
	// Homes lists, under the place where they belong, keys that are often put elsewhere.
	Homes map[string][]string
	// Aliases are words that people bring from other tools, and what they are called here.
	Aliases map[string]string
	// Defaults has, as JSON, what holds at a path when its key is left out. To misspell a key with that value does no harm.
	Defaults map[string]string
}

func (h Hints) isDefault(parent, key string, value *yamltree.Node) bool {
	text, known := h.Defaults[strings.TrimPrefix(parent+"."+key, ".")]
	return known && string(value.JSON()) == text
}

// doubts are the keys whose absence an unknown key may explain.
type doubts struct {
	// mappings has each one with an unknown key, and the known keys that it may stand for.
	mappings map[place][]string
	// misplaced holds the keys that stand where they do not belong.
	misplaced map[string]bool
}

// place identifies a field from one reading to the next, in which the documents may be parsed again.
type place struct {
	pos   diag.Pos
	path  string
	given bool
}

func (f Field) place() place { return place{f.Pos, f.Path, f.Given()} }

// ReportUnknown reports the keys that nobody asked for, in the mappings that have been read so far. Read does it last.
func (r *Reader) ReportUnknown() {
	for _, m := range r.opened {
		// One word where a mapping is wanted is as harmless as all of that mapping would be.
		if m.misshapen && m.Path != "" && oneWord.MatchString(m.Node.Text) && !slices.ContainsFunc(m.keys, func(key string) bool { return redact.IsName(key) || key == "httpProxy" }) {
			m.vouch(m.Pos, m.Node.Text)
		}
		for _, p := range m.pairs {
			if !m.open && !slices.ContainsFunc(m.keys, func(key string) bool { return strings.EqualFold(key, p.Key) }) {
				m.unknown(p)
			}
		}
	}
	r.opened = nil
}

// unknown reports a key that the mapping does not have, and notes which known key it may stand for.
func (m *mapping) unknown(p yamltree.Pair) {
	findings, hints, found, key := &m.r.Findings, m.r.hints, m.r.found, yamltree.QuoteStrayKey(p, m.keys)
	m.vouch(p.KeyPos, yamltree.StrayKey(p, m.keys))
	message := "unknown key " + key
	if m.Path != "" {
		message += " in " + m.Path
	}
	word, _, joined := strings.Cut(p.Key, ":")
	meant, home := yamltree.Suggest(word, m.unused), ""
	for where, keys := range hints.Homes {
		if slices.Contains(keys, p.Key) {
			home = where
		}
	}
	if home != "" || hints.Aliases[p.Key] != "" {
		message = strings.Replace(message, key, strconv.Quote(p.Key), 1)
		key = p.Key
		m.vouch(p.KeyPos, p.Key)
	}
	if alias := hints.Aliases[word]; slices.Contains(m.unused, alias) {
		meant = alias
	}
	// A key with a home of its own is misplaced, unless it is within a letter or two of one that belongs here.
	if home != "" && len(meant) != len(word)+1 && len(meant) != len(word)-1 {
		meant = ""
	}
	report, fix := findings.Errorf, ""
	switch {
	case meant != "" && joined:
		fix = "put a space after the colon of " + meant
	case meant != "" && hints.isDefault(m.Path, meant, p.Value):
		findings.Warnf(p.KeyPos, codes.UnknownKey, "%s has no effect, but its value is the default; did you mean %q?", message, meant).
			WithValue(strings.Trim(key, `"`)).Fix("rename it to %s", meant)
		return
	case meant != "":
		message, fix = message+`; did you mean "`+meant+`"?`, "rename it to "+meant
	case home != "":
		fix = "move it: " + p.Key + " belongs " + home
		found.misplaced[p.Key] = true
	case p.Value.Anchors:
		findings.Warnf(p.KeyPos, codes.UnknownKey, "%s: only its anchors are used", message).
			Fix("move each anchor to its first use, if openshift-install must read this file too")
		return
	case m.Lenient:
		report, message, fix = findings.Warnf, message+" has no effect", "remove it, or check its spelling and indentation"
	default:
		fix = "remove it, or use one of: " + strings.Join(m.keys, ", ")
	}
	report(p.KeyPos, codes.UnknownKey, "%s", message).WithValue(strings.Trim(key, `"`)).Fix("%s", fix)
	found.mappings[m.place()] = append(found.mappings[m.place()], meant)
}
