package nmstate

import (
	"cmp"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// object reads a mapping. The keys that are asked for are the known ones: close reports the rest.
// An unset object is empty, and requires nothing.
type object struct {
	value
	known, missing []string
	// open marks a mapping whose other keys do not matter.
	open bool
	// lenient marks a mapping in which nmstate skips unknown keys, so that they are only warnings.
	lenient bool
}

func (v value) object() *object {
	if !v.is(yamltree.Mapping) {
		v.node = nil
	}
	return &object{value: v}
}

// get returns the field with this key, or with one of its aliases.
func (o *object) get(key string, aliases ...string) value {
	found := value{d: o.d, key: key}
	if !o.isSet() {
		return found
	}
	for _, name := range append([]string{key}, aliases...) {
		o.known = append(o.known, name)
		if i := slices.IndexFunc(o.node.Pairs, func(p yamltree.Pair) bool { return p.Key == name }); i >= 0 {
			o.d.harmless(o.node.Pairs[i].KeyPos, name)
		}
		switch n := o.node.Get(name); {
		case n.IsNull():
		case found.isSet():
			o.d.errorf(n.Pos, codes.NMStateConflict, "%s and %s are two names for one setting", found.key, name).
				Also(found.node.Pos, "%s is here", found.key).Fix("keep one of them")
		default:
			found.key, found.node = name, n
		}
	}
	return found
}

// need is get for a field that must be there.
func (o *object) need(key string, aliases ...string) value {
	v := o.get(key, aliases...)
	if v.isSet() && v.node.Kind == yamltree.Scalar && v.node.Text == "" {
		v.node = nil
	}
	if o.isSet() && !v.isSet() && !slices.Contains(o.missing, key) {
		o.missing = append(o.missing, key)
	}
	return v
}

// skip accepts keys that only describe a running system.
func (o *object) skip(keys ...string) { o.known = append(o.known, keys...) }

// delegate hands keys that later releases of nmstate added to nmstatectl.
func (o *object) delegate(keys ...string) {
	for _, key := range keys {
		if v := o.get(key); v.isSet() {
			v.unsupported()
			o.d.later[laterKey{o.node, key}] = true
		}
	}
}

// setting is a field that goes straight to a keyfile. An empty to means the same key there.
type setting struct {
	key, to string
	read    reader
}

func (o *object) copyTo(s section, settings []setting) {
	for _, f := range settings {
		s.set(cmp.Or(f.to, f.key), f.read(o.get(f.key)))
	}
}

// close reports unknown keys, or else missing ones: a misspelt key is one mistake. It says whether all was well.
func (o *object) close() bool {
	if !o.isSet() {
		return true
	}
	if o.d.closing != nil {
		o.d.closing(o)
	}
	ok := true
	for _, p := range o.node.Pairs {
		if !o.open && !slices.Contains(o.known, p.Key) {
			o.unknown(p)
			ok = ok && o.lenient
		}
	}
	if ok && len(o.missing) > 0 {
		keys := strings.Join(o.missing, " and ")
		o.d.errorf(o.node.Pos, codes.NMStateMissingKey, "%s needs %s", o.key, keys).Fix("add %s here", keys)
		return false
	}
	return ok
}

// keyAdvice is the fix for keys that people write from habit, or at the wrong depth.
var keyAdvice = map[string]string{
	"slaves":           `write "port"`,
	"dns":              `write "dns-resolver", at the same depth as "interfaces"`,
	"nameservers":      `name servers go in dns-resolver.config.server, at the same depth as "interfaces"`,
	"gateway":          "write a route: routes.config, with destination 0.0.0.0/0, next-hop-address and next-hop-interface",
	"dns-resolver":     `move it to the same depth as "interfaces"`,
	"routes":           `move it to the same depth as "interfaces"`,
	"route-rules":      `move it to the same depth as "interfaces"`,
	"netmask":          `write "prefix-length", as a number of bits`,
	"autoconf":         "only ipv6 has autoconf",
	"link-aggregation": `it belongs directly under an interface with "type: bond"`,
	"bond":             `it is another name for link-aggregation: write one of them, directly under an interface with "type: bond"`,
	"vlan":             `it belongs directly under an interface with "type: vlan"`,
	"bridge":           `it belongs directly under an interface with "type: linux-bridge" or "type: ovs-bridge"`,
}

func (o *object) unknown(p yamltree.Pair) {
	near := yamltree.Suggest(p.Key, o.known)
	key := yamltree.QuoteStrayKey(p, o.known)
	o.d.harmless(p.KeyPos, yamltree.StrayKey(p, o.known))
	var f *diag.Diagnostic
	if o.lenient {
		f = o.d.findings.Warnf(p.KeyPos, codes.NMStateUnknownKey, "%s is not known in %s, and has no effect", key, o.key)
	} else {
		f = o.d.errorf(p.KeyPos, codes.NMStateUnknownKey, "%s is not known in %s", key, o.key)
	}
	if key == `"`+p.Key+`"` {
		f.WithValue(p.Key)
	}
	// A later key is often named after an earlier one, with a word more.
	if keyAdvice[p.Key] == "" && !o.lenient && (near == "" || len(p.Key) > len(near)+3) {
		o.d.later[laterKey{o.node, p.Key}] = true
	}
	switch advice := keyAdvice[p.Key]; {
	case advice != "":
		f.Fix("%s", advice)
	case near != "":
		f.Fix("did you mean %q?", near)
	default:
		f.Fix("check its indentation, or put nmstatectl on PATH if a later nmstate has it; the keys here are: %s",
			strings.Join(slices.Compact(slices.Sorted(slices.Values(o.known))), ", "))
	}
}
