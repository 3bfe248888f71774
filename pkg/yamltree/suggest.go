package yamltree

import (
	"regexp"
	"strconv"
	"strings"
)

// longestKey is longer than any key of a schema, and shorter than a line of PEM.
const longestKey = 48

// mostCandidates is more than any schema has keys. It keeps a long list of the user's own names from costing its square.
const mostCandidates = 200

var (
	keyLike    = regexp.MustCompile(`^[A-Za-z0-9_.][A-Za-z0-9_./ -]*$`)
	separators = strings.NewReplacer("-", "", "_", "", " ", "")
)

// QuoteKey quotes a key for a message. A stray colon can turn a secret into a key, so text that does not look like a
// key is cut at the colon or left out.
func QuoteKey(key string) string {
	if before, _, cut := strings.Cut(key, ":"); cut && len(before) <= longestKey && keyLike.MatchString(before) {
		return strconv.Quote(before + ":...")
	}
	if len(key) > longestKey || !keyLike.MatchString(key) {
		return `"..."`
	}
	return strconv.Quote(key)
}

// Suggest returns the one of known that word is most likely a misspelling of, or "" when none is close.
// Case, hyphens and underscores count for nothing.
func Suggest(word string, known []string) string {
	if len(word) > longestKey {
		return ""
	}
	word = separators.Replace(strings.ToLower(word))
	best, bestScore := "", 0
	for _, candidate := range known[:min(len(known), mostCandidates)] {
		folded := separators.Replace(strings.ToLower(candidate))
		score := editDistance(word, folded)
		related := min(len(word), len(folded)) >= 3 && (strings.HasPrefix(folded, word) || strings.HasPrefix(word, folded) ||
			strings.HasSuffix(folded, word) || strings.HasSuffix(word, folded))
		if (related || score <= max(1, len(folded)/3)) && (best == "" || score < bestScore) {
			best, bestScore = candidate, score
		}
	}
	return best
}

// editDistance counts insertions, deletions, replacements and swaps of neighbours.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, previous, row = previous, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
