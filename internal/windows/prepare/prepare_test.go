package prepare_test

import (
	"testing"

	"agentgen/internal/windows/prepare"
)

func TestQuote(t *testing.T) {
	for text, want := range map[string]string{
		"":            `''`,
		`o'b "$x" \`:  `'o''b "$x" \'`,
		"o\u2019b":    `('o' + [char]0x2019 + 'b')`,
		"\U0001F600.": `('' + [char]0xD83D + '' + [char]0xDE00 + '.')`,
	} {
		if got := prepare.Quote(text); got != want {
			t.Errorf("Quote(%q) = %s, want %s", text, got, want)
		}
	}
}
