package yamltree

import (
	"strconv"
	"strings"
)

// IsNull reports whether n is absent or has no value.
func (n *Node) IsNull() bool { return n == nil || n.Kind == Null }

// Bool reads a Scalar, quoted or not, as true, yes, on or y, or their opposites, in any case.
func (n *Node) Bool() (value, ok bool) {
	if n == nil || n.Kind != Scalar {
		return false, false
	}
	switch strings.ToLower(strings.TrimSpace(n.Text)) {
	case "true", "yes", "on", "y":
		return true, true
	case "false", "no", "off", "n":
		return false, true
	}
	return false, false
}

// Int reads a Scalar, quoted or not, as a whole number: decimal (1500, 1_500, 1500.0) or with a 0x, 0o or 0b prefix.
// A leading zero is accepted only where octal and decimal agree, since YAML versions differ on which is meant.
func (n *Node) Int() (value int64, ok bool) {
	if n == nil || n.Kind != Scalar {
		return 0, false
	}
	text := strings.TrimSuffix(strings.TrimSpace(n.Text), ".0")
	decimal, decimalErr := strconv.ParseInt(text, 10, 64)
	prefixed, prefixedErr := strconv.ParseInt(text, 0, 64)
	switch {
	case decimalErr != nil:
		return prefixed, prefixedErr == nil
	case prefixedErr == nil && prefixed != decimal && !n.Quoted:
		return 0, false
	}
	return decimal, true
}

// String names the shape as a message would: "nothing", "a single value", "a list" or "a mapping".
func (k Kind) String() string {
	switch k {
	case Scalar:
		return "a single value"
	case Sequence:
		return "a list"
	case Mapping:
		return "a mapping"
	}
	return "nothing"
}
