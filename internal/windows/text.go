package windows

import (
	"strings"
	"unicode"
)

// Printable makes one line of text that came from a host or a cluster, with nothing that could steer a terminal.
func Printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsGraphic(r) }), " ")
}
