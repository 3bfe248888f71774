package plan

import (
	"fmt"
	"io"
)

// Secret is text that prints as [redacted] under every fmt verb. JSON holds it whole; string(s) reveals it.
type Secret string

// Format implements fmt.Formatter.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "[redacted]") }
