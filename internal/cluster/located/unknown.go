package located

import (
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Hints say what an unknown key may stand for, beyond a known one that is spelt like it.
type Hints struct {
	// Homes lists, under the place where they belong, keys that are often put elsewhere.
	Homes map[string][]string
	// Aliases are words that people bring from other tools, and what they are called here.
	Aliases map[string]string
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
	findings, hints, found, key := &m.r.Findings, m.r.hints, m.r.found, m.showKey(p)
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

// showKey quotes an unknown key, unless a stray comma or a missing colon may have made it out of a password.
func (m *mapping) showKey(p yamltree.Pair) string {
	if word, _, cut := strings.Cut(p.Key, " "); cut && IsSecretKey(word) {
		return yamltree.QuoteKey(word + " ...")
	}
	if p.Value.IsNull() && slices.Contains(m.keys, "password") {
		return yamltree.QuoteKey("...")
	}
	return yamltree.QuoteKey(p.Key)
}

var (
	// secretWord matches the keys whose values are secret, or may be by mistake.
	secretWord = regexp.MustCompile(`(?i)pass(?:w|ph|$)|^pwd?$|secret$|secret[-_]?(?:access)?key|token$|^auths?$|dockerc|private[-_ ]?key$|^psk$|^mka-cak$|^ssh\w*keys?$|^key$`)
	// misspeltSecrets are the secret keys that are recognised when misspelt.
	misspeltSecrets = []string{"password", "pullSecret", ".dockerconfigjson", "sshKey"}
)

// IsSecretKey reports whether key names a secret, or is such a key misspelt.
func IsSecretKey(key string) bool {
	if secretWord.MatchString(key) {
		return true
	}
	meant := yamltree.Suggest(key, misspeltSecrets)
	return meant != "" && len(key) >= len(meant)-2 && len(key) <= len(meant)+2
}
