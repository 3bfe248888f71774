package manifest

import (
	"encoding/hex"
	"net"
	"net/netip"
	"regexp"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

const placeholderParts = `<[A-Za-z][\w ./-]*>|\$\{[^}]+\}|\{\{.*\}\}`

var (
	placeholderInside = regexp.MustCompile(placeholderParts)
	placeholderWhole  = regexp.MustCompile(`^(?:` + placeholderParts + `|\$[A-Z_][A-Z_0-9]{2,}|(?i:(?:change|replace)[-_ ]?me)|TODO|TBD|FIXME|\.\.\.|…)$`)
)

// isPlaceholder reports whether text is, or holds, what a template or a manual leaves for the reader to fill in.
func isPlaceholder(text string) bool {
	return placeholderWhole.MatchString(text) || strings.ContainsAny(text, "<{") && placeholderInside.MatchString(text)
}

// placeholder reports a single value that is a placeholder. The message quotes it only when show is set.
func (f field) placeholder(show bool) bool {
	text := strings.TrimSpace(f.node.Text)
	if !isPlaceholder(text) {
		return false
	}
	d := f.l.findings.Errorf(f.pos, codes.Placeholder, "%s still holds a placeholder", f.name()).Fix("replace it with the real value")
	if show {
		d.Value = clip(text)
		d.Message += ": " + d.Value
	}
	return true
}

// clip shortens a value to what a message can show.
func clip(text string) string {
	const most = 120
	line, _, more := strings.Cut(text, "\n")
	if runes := []rune(line); len(runes) > most {
		line, more = string(runes[:most]), true
	}
	if more {
		line += "..."
	}
	return line
}

// raw reads a single value exactly as written.
func (f field) raw() cluster.Value[string] {
	switch {
	case !f.given():
		return cluster.Value[string]{Pos: f.pos, State: f.missing()}
	case !f.is(yamltree.Scalar):
		return invalid[string](f.pos)
	}
	return cluster.At(f.node.Text, f.pos)
}

func invalid[T any](at diag.Pos) cluster.Value[T] {
	return cluster.Value[T]{Pos: at, State: cluster.Invalid}
}

// text reads a single value, without the space around it.
func (f field) text() cluster.Value[string] {
	v := f.raw()
	if v.OK() && f.placeholder(true) {
		return invalid[string](f.pos)
	}
	v.V = strings.TrimSpace(v.V)
	return v
}

// hostName reads a DNS name without its final dot, which the installer refuses.
func (f field) hostName() cluster.Value[string] {
	v := f.text()
	if len(v.V) > 1 {
		v.V = strings.TrimSuffix(v.V, ".")
	}
	return v
}

// ntpSource reads a name or an address, in the lower case that the installer wants.
func (f field) ntpSource() cluster.Value[string] {
	v := f.hostName()
	v.V = strings.ToLower(v.V)
	return v
}

// secret reads a password exactly as written. It may be anything, so one that looks like a placeholder only gets a warning.
func (f field) secret() cluster.Value[plan.Secret] {
	v := f.raw()
	if placeholderWhole.MatchString(v.V) && strings.ContainsAny(v.V, "<{") {
		f.l.findings.Warnf(f.pos, codes.Placeholder, "%s looks like a placeholder", f.path).Fix("replace it with the real value")
	}
	return retype(v, plan.Secret(v.V))
}

// retype returns to with the position and state of from.
func retype[T, U any](from cluster.Value[T], to U) cluster.Value[U] {
	return cluster.Value[U]{V: to, Pos: from.Pos, State: from.State}
}

// parsed reads a single value with parse. When that fails, complain says why.
func parsed[T any](f field, parse func(string) (T, bool), complain func(shown string) *diag.Diagnostic) cluster.Value[T] {
	text := f.text()
	if !text.OK() {
		return cluster.Value[T]{Pos: text.Pos, State: text.State}
	}
	v, ok := parse(text.V)
	if !ok {
		complain(clip(text.V)).WithValue(clip(text.V))
		return invalid[T](f.pos)
	}
	return cluster.At(v, f.pos)
}

// mustBe returns a complaint for parsed.
func (f field) mustBe(what, fix string) func(string) *diag.Diagnostic {
	return func(shown string) *diag.Diagnostic {
		return f.l.findings.Errorf(f.pos, codes.InvalidValue, "%s must be %s, not %q", f.path, what, shown).Fix("%s", fix)
	}
}

func (f field) boolean() cluster.Value[bool] {
	return parsed(f, func(string) (bool, bool) { return f.node.Bool() }, f.mustBe("true or false", "write true or false"))
}

// count reads a whole number that is not negative.
func (f field) count() cluster.Value[int] {
	return parsed(f, func(string) (int, bool) {
		n, ok := f.node.Int()
		return int(n), ok && n >= 0 && n < 1<<31
	}, f.mustBe("a whole number, 0 or more", "write digits only, with no unit and no leading zero"))
}

// oneOf reads one of a few words, in any case, and returns it as allowed spells it.
func (f field) oneOf(allowed ...string) cluster.Value[string] {
	return parsed(f, func(text string) (string, bool) {
		for _, word := range allowed {
			if strings.EqualFold(word, text) {
				return word, true
			}
		}
		return "", false
	}, func(shown string) *diag.Diagnostic {
		fix := "use one of those"
		if meant := yamltree.Suggest(shown, allowed); meant != "" {
			fix = "did you mean " + meant + "?"
		}
		return f.mustBe(wordList(allowed), fix)(shown)
	})
}

// wordList joins words as "a, b or c".
func wordList(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

func (f field) addr() cluster.Value[netip.Addr] {
	return parsed(f, func(text string) (netip.Addr, bool) {
		a, err := netip.ParseAddr(text)
		return a.Unmap(), err == nil && a.Zone() == ""
	}, func(shown string) *diag.Diagnostic {
		fix := "write an address such as 192.0.2.10 or 2001:db8::10, with no leading zeros"
		if p, err := netip.ParsePrefix(shown); err == nil {
			fix = "leave out the prefix length: " + p.Addr().String()
		}
		return f.l.findings.Errorf(f.pos, codes.InvalidIP, "%s: %q is not an IP address", f.path, shown).Fix("%s", fix)
	})
}

func (f field) prefix() cluster.Value[netip.Prefix] {
	return parsed(f, func(text string) (netip.Prefix, bool) {
		p, err := netip.ParsePrefix(text)
		return p, err == nil && !p.Addr().Is4In6()
	}, func(shown string) *diag.Diagnostic {
		return f.l.findings.Errorf(f.pos, codes.InvalidCIDR, "%s: %q is not a network in CIDR form", f.path, shown).
			Fix("write an address and a prefix length, such as 192.0.2.0/24 or 2001:db8::/64")
	})
}

func (f field) mac() cluster.Value[string] {
	return parsed(f, ParseMAC, func(shown string) *diag.Diagnostic {
		return f.l.findings.Errorf(f.pos, codes.InvalidMAC, "%s: %q is not a MAC address", f.path, shown).
			Fix("write six pairs of hex digits, such as 52:54:00:ab:cd:01")
	})
}

// ParseMAC reads six octets in any case, joined by colons, hyphens, dots or nothing, and writes them in lower case with colons.
func ParseMAC(text string) (string, bool) {
	const octets = 6
	mac, err := net.ParseMAC(text)
	if err != nil {
		mac, err = hex.DecodeString(text)
	}
	return mac.String(), err == nil && len(mac) == octets
}

// architectures maps each spelling to the one that images use.
var architectures = map[string]string{
	"amd64": "x86_64", "x86_64": "x86_64", "arm64": "aarch64", "aarch64": "aarch64", "ppc64le": "ppc64le", "s390x": "s390x",
}

func (f field) architecture() cluster.Value[string] {
	v := f.oneOf("amd64", "arm64", "ppc64le", "s390x", "x86_64", "aarch64")
	v.V = architectures[v.V]
	return v
}

// listOf reads each item of a list. An empty list counts as absent.
func listOf[T any](f field, read func(field) cluster.Value[T]) cluster.List[T] {
	items, ok := f.items()
	list := cluster.List[T]{Pos: f.pos}
	for _, item := range items {
		if v := read(item); v.OK() {
			list.Items, list.State = append(list.Items, v), cluster.Given
		} else {
			ok = false
		}
	}
	if !ok {
		list.State = cluster.Invalid
	}
	return list
}

// single makes a list of one value.
func single[T any](v cluster.Value[T]) cluster.List[T] {
	list := cluster.List[T]{Pos: v.Pos, State: v.State}
	if v.OK() {
		list.Items = []cluster.Value[T]{v}
	}
	return list
}

// first returns the first of values that is not absent, or else the first of all.
func first[T any](values ...cluster.Value[T]) cluster.Value[T] {
	for _, v := range values {
		if v.State != cluster.Absent {
			return v
		}
	}
	return values[0]
}
