package manifest

import (
	"strings"
	"unicode"
)

// A block of credentials that is written in brackets is hidden whole: after a slip, nothing tells its keys from its values.

// bracketedCredentials returns the index of the bracket that opens a block of credentials in a line, or -1.
func bracketedCredentials(text string) int {
	for from := 0; ; {
		length := strings.IndexAny(text[from:], "{[")
		if length < 0 {
			return -1
		}
		if isGuardedKey(lastKey(text[from : from+length])) {
			return from + length
		}
		from += length + 1
	}
}

// lastKey returns the last word of text, not counting an anchor.
func lastKey(text string) string {
	between := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`:,"'\“”‘’`, r) }
	key := ""
	for word := range strings.FieldsFuncSeq(text, between) {
		if word[0] != '&' {
			key = word
		}
	}
	return key
}

// openBrackets returns how many brackets of a block of credentials are open after a line, given those open before it.
func openBrackets(text string, open int) int {
	if open == 0 {
		at := bracketedCredentials(text)
		// A block that looks closed is, whatever brackets its password holds.
		if at < 0 || strings.HasSuffix(strings.TrimSpace(text), "}") {
			return 0
		}
		text = text[at:]
	}
	return max(0, open+strings.Count(text, "{")+strings.Count(text, "[")-strings.Count(text, "}")-strings.Count(text, "]"))
}

// cutAtBrackets hides the rest of a line from where a block of credentials opens in brackets.
// Inside a block of credentials, a list item in braces is one too.
func cutAtBrackets(line sourceLine, guarded bool) string {
	at := bracketedCredentials(line.text)
	if guarded && strings.HasPrefix(line.text[line.start:], "{") {
		at = line.start
	}
	if at < 0 {
		return line.text
	}
	return line.text[:at+1] + redactedText
}
