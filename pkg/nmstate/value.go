package nmstate

import (
	"encoding/hex"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// value is one field of the document. Its readers report what they cannot read, and then answer as if it were unset.
type value struct {
	d   *decoder
	key string
	// node is nil when the field is absent or null.
	node *yamltree.Node
	// secret keeps the value from being recorded as harmless.
	secret bool
}

func (v value) isSet() bool { return v.node != nil }

// invalid reports the value as unusable, quoting it. It must not be called for a secret.
func (v value) invalid(code, problem string) *diag.Diagnostic {
	return v.d.errorf(v.node.Pos, code, "%s %q %s", v.key, v.node.Text, problem).WithValue(v.node.Text)
}

// ignored warns that the field, when set, reaches no keyfile.
func (v value) ignored(why, fix string) {
	if v.isSet() {
		if v.node.Kind == yamltree.Scalar {
			v.d.harmless(v.node.Pos, v.node.Text)
		}
		v.d.findings.Warnf(v.node.Pos, codes.NMStateIgnored, "%s has no effect: %s", v.key, why).Fix("%s", fix)
	}
}

// unsupported refuses the field, when set, as one for nmstatectl.
func (v value) unsupported() {
	if v.isSet() {
		v.d.unsupported(v.node.Pos, v.key)
	}
}

func (v value) is(kind yamltree.Kind) bool {
	if v.isSet() && v.node.Kind == yamltree.Scalar && !v.secret && (kind != yamltree.Mapping || v.key != "802.1x") {
		v.d.harmless(v.node.Pos, v.node.Text)
	}
	if v.isSet() && v.node.Kind != kind {
		v.d.errorf(v.node.Pos, codes.NMStateInvalidValue, "%s must be %s, not %s", v.key, kind, v.node.Kind).
			Fix("check the indentation, and that each item of a list starts with \"- \"")
		return false
	}
	return v.isSet()
}

// text reads any scalar. It never quotes it.
func (v value) text() string {
	if !v.is(yamltree.Scalar) {
		return ""
	}
	if strings.ContainsFunc(v.node.Text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune("\n\r\t", r) }) {
		v.d.errorf(v.node.Pos, codes.NMStateInvalidValue, "%s holds a control character, which a keyfile cannot carry", v.key).Fix("type the value again")
		return ""
	}
	return v.node.Text
}

func (v value) ref() Ref {
	if text := v.text(); text != "" {
		return Ref{text, v.node.Pos}
	}
	return Ref{}
}

// flag reads a boolean as "true" or "false", or gives "" when it is unset.
func (v value) flag() string {
	if !v.is(yamltree.Scalar) {
		return ""
	}
	b, ok := v.node.Bool()
	if text := v.node.Text; text == "0" || text == "1" {
		b, ok = text == "1", true
	}
	if !ok {
		v.invalid(codes.NMStateInvalidValue, "is not a boolean").Fix("write true or false")
		return ""
	}
	return strconv.FormatBool(b)
}

// bit reads a boolean as "1" or "0".
func (v value) bit() string { return map[string]string{"true": "1", "false": "0"}[v.flag()] }

func (v value) boolOr(unset bool) bool {
	if flag := v.flag(); flag != "" {
		return flag == "true"
	}
	return unset
}

func (v value) number(least, most int64) (n int64, ok bool) {
	if !v.is(yamltree.Scalar) {
		return 0, false
	}
	if n, ok = v.node.Int(); !ok || n < least || n > most {
		v.invalid(codes.NMStateInvalidValue, "is not a whole number in its range").Fix("write a number from %d to %d, with no leading zero", least, most)
		return 0, false
	}
	return n, true
}

func (v value) oneOf(words ...string) string {
	if !v.is(yamltree.Scalar) {
		return ""
	}
	if slices.Contains(words, v.node.Text) {
		return v.node.Text
	}
	v.invalid(codes.NMStateInvalidValue, "is not known").Fix("%suse one of: %s", didYouMean(v.node.Text, words), strings.Join(words, ", "))
	return ""
}

func didYouMean(word string, known []string) string {
	if near := yamltree.Suggest(word, known); near != "" {
		return "did you mean " + strconv.Quote(near) + "? Otherwise "
	}
	return ""
}

func (v value) addr() netip.Addr {
	if !v.is(yamltree.Scalar) {
		return netip.Addr{}
	}
	a, err := netip.ParseAddr(v.node.Text)
	if err == nil && a.Zone() == "" {
		return a
	}
	f := v.invalid(codes.NMStateInvalidAddress, "is not an IP address").Fix("write one IPv4 or IPv6 address, with no leading zeros")
	if p, err := netip.ParsePrefix(v.node.Text); err == nil {
		f.Fix("write %s alone", p.Addr())
		if v.key == "ip" {
			f.Fix("write \"ip: %s\", and \"prefix-length: %d\" under it", p.Addr(), p.Bits())
		}
	}
	return netip.Addr{}
}

func (v value) addrText() string {
	if a := v.addr(); a.IsValid() {
		return a.String()
	}
	return ""
}

// network reads a CIDR, clearing its host bits. A bare address is a network of one.
func (v value) network() netip.Prefix {
	text := v.text()
	if text == "" {
		return netip.Prefix{}
	}
	if a, err := netip.ParseAddr(text); err == nil && a.Zone() == "" {
		return netip.PrefixFrom(a, a.BitLen())
	}
	p, err := netip.ParsePrefix(text)
	if err != nil {
		v.invalid(codes.NMStateInvalidAddress, "is not a network").Fix("write it like 192.0.2.0/24; the default route is 0.0.0.0/0 or ::/0")
	}
	return p.Masked()
}

// hardwareAddr reads size octets, with or without separators, and gives them in upper case with colons.
func (v value) hardwareAddr(size int) string {
	text := v.text()
	if text == "" {
		return ""
	}
	mac, err := net.ParseMAC(text)
	if err != nil {
		mac, err = hex.DecodeString(text)
	}
	if err != nil || len(mac) != size {
		v.invalid(codes.NMStateInvalidAddress, "is not a MAC address").Fix("write %d pairs of hexadecimal digits, joined by colons", size)
		return ""
	}
	return strings.ToUpper(mac.String())
}

func (v value) mac() string { return v.hardwareAddr(6) }

// list returns the items of a list. A null item is an error, so every one is set.
func (v value) list() []value {
	if !v.is(yamltree.Sequence) {
		return nil
	}
	var items []value
	for _, n := range v.node.Items {
		if n.IsNull() {
			v.d.errorf(n.Pos, codes.NMStateInvalidValue, "%s has an empty item", v.key).Fix("remove the item, or fill it in")
			continue
		}
		items = append(items, value{d: v.d, key: v.key, node: n})
	}
	return items
}

// A reader turns a field into its keyfile text, which is "" when the field is unset.
type reader func(value) string

func between(least, most int64) reader {
	return func(v value) string {
		if n, ok := v.number(least, most); ok {
			return itoa(n)
		}
		return ""
	}
}

var (
	uint8Text  = between(0, math.MaxUint8)
	uint16Text = between(0, math.MaxUint16)
	uint32Text = between(0, math.MaxUint32)
	uint64Text = between(0, math.MaxInt64)
)

func powerOfTwo(least, most int64) reader {
	return func(v value) string {
		n, ok := v.number(least, most)
		if !ok {
			return ""
		}
		if n&(n-1) != 0 {
			v.invalid(codes.NMStateInvalidValue, "is not a power of two").Fix("write 512, 1024, 2048 or the like")
		}
		return itoa(n)
	}
}

func words(known ...string) reader { return func(v value) string { return v.oneOf(known...) } }

// numbered reads one of known, or its index, which is the kernel's number for it.
func numbered(known ...string) reader {
	return func(v value) string {
		if v.isSet() {
			if n, ok := v.node.Int(); ok && n >= 0 && n < int64(len(known)) && v.is(yamltree.Scalar) {
				return known[n]
			}
		}
		return v.oneOf(known...)
	}
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }
