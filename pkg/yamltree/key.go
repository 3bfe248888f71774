package yamltree

import (
	"regexp"
	"slices"
	"strings"
)

var (
	plainKey = regexp.MustCompile(`^\.?[a-z](?:[A-Za-z]|[-_./][a-z]|v[46]|k8s)*$|^[a-z]{1,4}\d{1,3}$`)
	keyStart = regexp.MustCompile(`^[\w./-]*`)
)

// PlainKey reports whether key is spelt as schemas spell theirs: in words with a small first letter, or like eth0.
func PlainKey(key string) bool { return len(key) <= longestKey && plainKey.MatchString(key) }

// StrayKey returns the start of an unknown key, as far as it cannot be a secret that a slip has made into a key.
// known are the keys that the mapping may have. Beside a password, only a misspelling of one of them is safe.
func StrayKey(p Pair, known []string) string {
	// A piece of a value that a comma has cut off has no value of its own.
	whole, guarded := !p.Value.IsNull(), slices.Contains(known, "password")
	if !guarded && whole && PlainKey(strings.ReplaceAll(p.Key, " ", "-")) {
		return p.Key
	}
	word := keyStart.FindString(p.Key)
	// Suggest is slow, and a misspelling keeps its first or its last letter.
	alike := slices.DeleteFunc(slices.Clone(known), func(key string) bool {
		return word == "" || key == "" || !strings.EqualFold(word[:1], key[:1]) && !strings.EqualFold(word[len(word)-1:], key[len(key)-1:])
	})
	switch meant := Suggest(word, alike); {
	case meant == "":
	case len(word) <= len(meant)+2 && (whole || !guarded), !guarded && whole && PlainKey(word):
		return word
	case len(word) >= len(meant) && strings.EqualFold(word[:len(meant)], meant):
		return word[:len(meant)]
	}
	return ""
}

// QuoteStrayKey quotes what StrayKey returns, with dots for what it leaves out.
func QuoteStrayKey(p Pair, known []string) string {
	start := StrayKey(p, known)
	if rest := p.Key[len(start):]; rest == "" {
		return `"` + start + `"`
	} else if start != "" && (rest[0] == ':' || rest[0] == ' ') {
		start += rest[:1]
	}
	return `"` + start + `..."`
}
