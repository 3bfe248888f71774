package cabling

import (
	"net"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
)

// likeness is what two spellings say of each other.
type likeness int

const (
	unknown likeness = iota
	agrees
	differs
)

func agreesIf(same bool) likeness {
	if same {
		return agrees
	}
	return differs
}

var (
	word = regexp.MustCompile(`\pL+|\d+`)
	// portName is a word and some numbers. Junos adds the unit, as ".0".
	portName = regexp.MustCompile(`^[\pL -]*(\d+(?:[/:]\d+)*)(?:\.0)?$`)
	number   = regexp.MustCompile(`0*(\d+)`)
)

// isAddress reports whether a switch gave a MAC or an IP address in place of a name.
func isAddress(name string) bool {
	_, err := net.ParseMAC(name)
	return err == nil || net.ParseIP(name) != nil
}

// compareSwitch overlooks case, punctuation, leading zeros, a domain, and the serial number that some switches add in brackets.
func compareSwitch(listed string, w api.Wire) likeness {
	short := func(name string) string {
		return strings.Join(word.FindAllString(number.ReplaceAllString(name[:strings.IndexAny(name+".", ".(")], "$1"), -1), " ")
	}
	switch {
	case listed == "" || w.Switch == "":
		return unknown
	case strings.EqualFold(listed, w.Switch):
		return agrees
	case isAddress(listed) || isAddress(w.Switch):
		return unknown
	}
	return agreesIf(strings.EqualFold(short(listed), short(w.Switch)))
}

// portNumbers gives 1 and 5 for Eth1/5, and nothing for what is not the name of a port.
func portNumbers(name string) (numbers []string) {
	if match := portName.FindStringSubmatch(strings.TrimSpace(name)); match != nil && !isAddress(name) {
		for _, n := range number.FindAllStringSubmatch(match[1], -1) {
			numbers = append(numbers, n[1])
		}
	}
	return numbers
}

// comparePort goes by the numbers alone, since each maker has several words for a port. Either side may leave out
// the leading ones, as in 5 for Eth1/5.
func comparePort(listed string, w api.Wire) likeness {
	want, have := portNumbers(listed), portNumbers(w.Port)
	if isIndex := strings.Trim(w.Port, "0123456789") == ""; have == nil || isIndex && len(want) > 1 {
		// The description is the port's name, unless somebody has written another.
		if have = portNumbers(w.PortDescription); len(have) != len(want) {
			return unknown
		}
	}
	n := min(len(want), len(have))
	if n == 0 {
		return unknown
	}
	return agreesIf(slices.Equal(want[len(want)-n:], have[len(have)-n:]))
}
