package located

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"regexp"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

const placeholderParts = `<[A-Za-z][\w ./-]*>|\$\{[^}]+\}|\{\{.*\}\}`

var (
	placeholderInside = regexp.MustCompile(placeholderParts)
	placeholderWhole  = regexp.MustCompile(`^(?:` + placeholderParts + `|\$[A-Z_][A-Z_0-9]{2,}|(?i:(?:change|replace)[-_ ]?me)|TODO|TBD|FIXME|\.\.\.|…)$`)
)

// IsPlaceholder reports whether text is, or holds, what a template or a manual leaves for the reader to fill in.
func IsPlaceholder(text string) bool {
	return placeholderWhole.MatchString(text) || strings.ContainsAny(text, "<{") && placeholderInside.MatchString(text)
}

// Placeholder reports a single value that is a placeholder. The message quotes it only when show is set.
func (f Field) Placeholder(show bool) bool {
	text := strings.TrimSpace(f.Node.Text)
	if !IsPlaceholder(text) {
		return false
	}
	d := f.Errorf(codes.Placeholder, "%s still holds a placeholder", f.name()).Fix("replace it with the real value")
	if show {
		f.vouch(f.Pos, f.Node.Text)
		d.Value = Clip(text)
		d.Message += ": " + d.Value
	}
	return true
}

// Clip shortens a value to what a message can show, and hides a secret that has strayed into it.
func Clip(text string) string {
	const most = 120
	line, _, more := strings.Cut(text, "\n")
	line = redact.Mask(line[:min(len(line), 64<<10)])
	if runes := []rune(line); len(runes) > most {
		line, more = string(runes[:most]), true
	}
	if more {
		line += "..."
	}
	return line
}

// Raw reads a single value exactly as written, and never shows it. Every read of a single value goes through here.
func (f Field) Raw() cluster.Value[string] {
	f.noteKind(yamltree.Scalar)
	switch {
	case f.Given() && f.Is(yamltree.Scalar):
		return cluster.At(f.Node.Text, f.Pos)
	case f.Given() || f.Broken:
		return cluster.InvalidAt[string](f.Pos)
	}
	return cluster.Value[string]{Pos: f.Pos}
}

// Verbatim is Raw, but refuses a placeholder.
func (f Field) Verbatim() cluster.Value[string] {
	v := f.Raw()
	if v.OK() && f.Placeholder(false) {
		return cluster.InvalidAt[string](f.Pos)
	}
	return v
}

// Literal is Raw for a value that may be anything, so that one which looks like a placeholder only gets a warning.
func (f Field) Literal() cluster.Value[string] {
	v := f.Raw()
	if placeholderWhole.MatchString(v.V) && strings.ContainsAny(v.V, "<{") {
		f.Warnf(codes.Placeholder, "%s looks like a placeholder", f.Path).Fix("replace it with the real value")
	}
	return v
}

// Secret is Literal for a password.
func (f Field) Secret() cluster.Value[plan.Secret] {
	v := f.Literal()
	f.r.Secrets = append(f.r.Secrets, plan.Secret(v.V))
	return cluster.Retype(v, plan.Secret(v.V))
}

// URL reads an address that may hold a login or a signature. Only redact.MaskURL makes it fit to show.
func (f Field) URL() cluster.Value[plan.Secret] {
	v := f.Verbatim()
	address := plan.Secret(strings.TrimSpace(v.V))
	f.r.Secrets = append(f.r.Secrets, redact.Find(redact.AsURL(string(address)))...)
	if v.OK() && redact.MaskURL(address) == redact.Mask(v.V) {
		f.vouch(f.Pos, v.V)
	}
	return cluster.Retype(v, address)
}

// Text reads a single value that messages may show, without the space around it. The typed readers all start here.
func (f Field) Text() cluster.Value[string] {
	v := f.Raw()
	if v.OK() && f.Placeholder(true) {
		return cluster.InvalidAt[string](f.Pos)
	}
	if f.Given() {
		// A list where one value is wanted holds values of the same kind.
		for _, n := range append([]*yamltree.Node{f.Node}, f.Node.Items...) {
			if n.Kind == yamltree.Scalar {
				f.vouch(n.Pos, n.Text)
			}
		}
	}
	v.V = strings.TrimSpace(v.V)
	return v
}

// HostName reads a DNS name without its final dot, which the installer refuses.
func (f Field) HostName() cluster.Value[string] {
	v := f.Text()
	if len(v.V) > 1 {
		v.V = strings.TrimSuffix(v.V, ".")
	}
	return v
}

// NameOrAddress is HostName in lower case.
func (f Field) NameOrAddress() cluster.Value[string] {
	v := f.HostName()
	v.V = strings.ToLower(v.V)
	return v
}

// File reads a path, ready to open. A relative one starts beside the document.
func (f Field) File() cluster.Value[string] {
	v := f.Text()
	v.V = cluster.Resolve(filepath.Dir(f.Pos.File), v.V)
	return v
}

// Parsed reads a single value with parse. When that fails, complain says why.
func Parsed[T any](f Field, parse func(string) (T, bool), complain func(shown string) *diag.Diagnostic) cluster.Value[T] {
	text := f.Text()
	if !text.OK() {
		return cluster.Value[T]{Pos: text.Pos, State: text.State}
	}
	v, ok := parse(text.V)
	if !ok {
		complain(Clip(text.V)).WithValue(Clip(text.V))
		return cluster.InvalidAt[T](f.Pos)
	}
	return cluster.At(v, f.Pos)
}

// MustBe returns a complaint for Parsed.
func (f Field) MustBe(what, fix string) func(string) *diag.Diagnostic {
	return func(shown string) *diag.Diagnostic {
		return f.Errorf(codes.InvalidValue, "%s must be %s, not %q", f.Path, what, shown).Fix("%s", fix)
	}
}

// Bool reads true or false, in any of YAML's spellings.
func (f Field) Bool() cluster.Value[bool] {
	f.note(func(s *Shape) { s.Bool = true })
	return Parsed(f, func(string) (bool, bool) { return f.Node.Bool() }, f.MustBe("true or false", "write true or false"))
}

// Count reads a whole number that is not negative.
func (f Field) Count() cluster.Value[int] {
	return f.number(0, 1<<31-1, f.MustBe("a whole number, 0 or more", "write digits only, with no unit and no leading zero"))
}

// Between reads a whole number from least to most.
func (f Field) Between(least, most int) cluster.Value[int] {
	what := fmt.Sprintf("a whole number from %d to %d", least, most)
	return f.number(least, most, f.MustBe(what, "write "+what+", with no unit and no leading zero"))
}

func (f Field) number(least, most int, complain func(string) *diag.Diagnostic) cluster.Value[int] {
	f.note(func(s *Shape) { s.Range = &[2]int{least, most} })
	return Parsed(f, func(string) (int, bool) {
		n, ok := f.Node.Int()
		return int(n), ok && n >= int64(least) && n <= int64(most)
	}, complain)
}

// OneOf reads one of a few words, in any case, and returns it as allowed spells it.
func (f Field) OneOf(allowed ...string) cluster.Value[string] {
	f.note(func(s *Shape) { s.Words = allowed })
	return Parsed(f, func(text string) (string, bool) {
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
		return f.MustBe(WordList(allowed), fix)(shown)
	})
}

// WordList joins words as "a, b or c".
func WordList(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// Addr reads an IP address.
func (f Field) Addr() cluster.Value[netip.Addr] {
	return Parsed(f, func(text string) (netip.Addr, bool) {
		a, err := netip.ParseAddr(text)
		return a.Unmap(), err == nil && a.Zone() == ""
	}, func(shown string) *diag.Diagnostic {
		fix := "write an address such as 192.0.2.10 or 2001:db8::10, with no leading zeros"
		if p, err := netip.ParsePrefix(shown); err == nil {
			fix = "leave out the prefix length: " + p.Addr().String()
		}
		return f.Errorf(codes.InvalidIP, "%s: %q is not an IP address", f.Path, shown).Fix("%s", fix)
	})
}

// Prefix reads a network in CIDR form.
func (f Field) Prefix() cluster.Value[netip.Prefix] {
	return Parsed(f, func(text string) (netip.Prefix, bool) {
		p, err := netip.ParsePrefix(text)
		return p, err == nil && !p.Addr().Is4In6()
	}, func(shown string) *diag.Diagnostic {
		return f.Errorf(codes.InvalidCIDR, "%s: %q is not a network in CIDR form", f.Path, shown).
			Fix("write an address and a prefix length, such as 192.0.2.0/24 or 2001:db8::/64")
	})
}

// ListOf reads each item of a list. An empty list counts as absent.
func ListOf[T any](f Field, read func(Field) cluster.Value[T]) cluster.List[T] {
	items, ok := f.Items()
	if f.Given() && f.Node.Kind == yamltree.Scalar {
		// One value where a list is wanted is as harmless as an item would be.
		item := f
		item.r, item.shape = &Reader{Harmless: f.r.Harmless}, nil
		read(item)
	}
	list := cluster.List[T]{Pos: f.Pos}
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
