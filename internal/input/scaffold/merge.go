package scaffold

import (
	"slices"
	"strings"

	"agentgen/internal/input/yamledit"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// node is short for the type that every function here takes three of: base is what the last sheet gave, have is what
// the file holds now, and want is what the revised sheet gives. Any may be nil.
type node = yamltree.Node

// merger takes into have what changed from base to want.
type merger struct {
	findings diag.List
	// renamed holds, for each hostname, the names that people gave to its NICs.
	renamed map[string]map[string]string
}

func get(n *node, path ...any) *node {
	for _, key := range path {
		n = n.Get(key.(string))
	}
	return n
}

func textOf(n *node) string {
	if n == nil {
		return ""
	}
	return n.Text
}

func items(n *node) []*node {
	if n == nil {
		return nil
	}
	return n.Items
}

func (m *merger) merge(key string, base, have, want *node) *node {
	switch {
	case yamledit.Equal(base, want) || yamledit.Equal(have, want):
		return have
	case key == "hosts" && want.IsNull() && !have.IsNull():
		// Entries that were added by hand stay.
		if kept := m.merge(key, base, have, &node{Kind: have.Kind}); len(kept.Pairs)+len(kept.Items) > 0 {
			return kept
		}
		return nil
	case have.IsNull() || want.IsNull() || have.Kind != want.Kind || want.Kind == yamltree.Scalar:
	case key == "rootDeviceHints":
		// All hints must match, so an old one beside a new one would find no disk.
	case want.Kind == yamltree.Mapping:
		merged := have
		var keys []string
		for _, n := range []*node{want, base} {
			if n != nil {
				for _, p := range n.Pairs {
					keys = append(keys, p.Key)
				}
			}
		}
		for i, k := range keys {
			if i < len(want.Pairs) || want.Get(k) == nil {
				if value := m.merge(k, base.Get(k), have.Get(k), want.Get(k)); value != have.Get(k) {
					merged = yamledit.Set(merged, value, k)
				}
			}
		}
		return merged
	case len(want.Items) > 0 && want.Items[0].Kind == yamltree.Scalar:
		return mergeWords(base, have, want)
	default:
		return m.mergeList(key, base, have, want)
	}
	m.conflict(key, base, have)
	return want
}

// conflict warns that the sheet replaces what people wrote.
func (m *merger) conflict(key string, base, have *node) {
	if base != nil && have != nil && !yamledit.Equal(base, have) {
		m.findings.Warnf(have.Pos, codes.ConflictingValues, "this entry under %s was edited here, and the sheet has changed it too: the sheet's wins", key).
			Fix("if the edit should stay, put it into the sheet")
	}
}

// mergeWords keeps the sheet's order, which counts for name servers, and then what people added.
func mergeWords(base, have, want *node) *node {
	in := func(list *node) func(*node) bool {
		return func(n *node) bool {
			return slices.ContainsFunc(items(list), func(o *node) bool { return yamledit.Equal(n, o) })
		}
	}
	words := slices.DeleteFunc(slices.Clone(want.Items), func(n *node) bool { return in(base)(n) && !in(have)(n) })
	if base != nil {
		words = append(words, slices.DeleteFunc(slices.Clone(have.Items), func(n *node) bool { return in(base)(n) || in(want)(n) })...)
	}
	for i := range min(len(words), len(have.Items)) {
		words[i] = yamledit.InPlaceOf(have.Items[i], words[i])
	}
	for i := len(have.Items); i < len(words); i++ {
		words[i] = yamledit.InPlaceOf(new(node), words[i])
	}
	return &node{Kind: yamltree.Sequence, Pos: have.Pos, Items: words}
}

// identities are the ways to know an item of a list again, the surest first.
var identities = []func(*node) []string{
	by("hostname"), macsOf, by("name"), by("destination"), by("ip"), by("cidr"),
}

func by(key string) func(*node) []string {
	return func(n *node) []string { return strings.Fields(strings.ToLower(textOf(n.Get(key)))) }
}

func macsOf(n *node) (macs []string) {
	for _, nic := range append(slices.Clone(items(n.Get("interfaces"))), n) {
		if mac, ok := parseMAC(nic); ok {
			macs = append(macs, mac)
		}
	}
	return macs
}

// pair finds the items of one list in another.
func pair(from, to []*node) map[*node]*node {
	pairs, taken := map[*node]*node{}, map[*node]bool{}
	// What is left over is the same item with another value, if each list has only one of its sort.
	for round, identity := range append(slices.Clone(identities), sortOf) {
		index := func(list []*node, used func(*node) bool) map[string][]*node {
			found := map[string][]*node{}
			for _, n := range list {
				for _, id := range identity(n) {
					if !used(n) {
						found[id] = append(found[id], n)
					}
				}
			}
			return found
		}
		left, right := index(from, func(n *node) bool { return pairs[n] != nil }), index(to, func(n *node) bool { return taken[n] })
		for _, n := range from {
			for _, id := range identity(n) {
				if sure := round < len(identities) || len(left[id]) == 1 && len(right[id]) == 1; sure && pairs[n] == nil && len(right[id]) > 0 && !taken[right[id][0]] {
					pairs[n], taken[right[id][0]] = right[id][0], true
				}
			}
		}
	}
	return pairs
}

func sortOf(n *node) []string {
	for _, key := range []string{"ip", "cidr", "vlan"} {
		if n.Get(key) != nil {
			return []string{key}
		}
	}
	return nil
}

func (m *merger) mergeList(key string, base, have, want *node) *node {
	// An item is followed from the file back to the last sheet, and from there to the new one.
	was, became := pair(have.Items, items(base)), pair(items(base), want.Items)
	known := map[*node]bool{}
	for _, w := range became {
		known[w] = true
	}
	direct := pair(slices.DeleteFunc(slices.Clone(have.Items), func(n *node) bool { return was[n] != nil }),
		slices.DeleteFunc(slices.Clone(want.Items), func(n *node) bool { return known[n] }))
	merged, placed := &node{Kind: yamltree.Sequence, Pos: have.Pos}, map[*node]bool{}
	for _, h := range have.Items {
		b, w := was[h], direct[h]
		if b != nil {
			w = became[b]
		}
		switch placed[w] = true; {
		case w != nil && key == "hosts":
			merged.Items = append(merged.Items, yamledit.InPlaceOf(h, m.mergeHost(b, h, w)))
		case w != nil:
			merged.Items = append(merged.Items, yamledit.InPlaceOf(h, m.merge(key, b, h, w)))
		case b != nil:
			m.conflict(key, withoutPassword(b), withoutPassword(h))
		default:
			if merged.Items = append(merged.Items, h); key == "hosts" {
				m.findings.Warnf(h.Pos, codes.IgnoredField, "this host is not in the sheet, and is kept").Fix("remove it here if it is gone")
			}
		}
	}
	for _, b := range items(base) {
		// What people removed stays away, unless the sheet has changed it since.
		if w := became[b]; w != nil && !placed[w] && yamledit.Equal(withoutPassword(b), withoutPassword(w)) {
			if placed[w] = true; key == "hosts" {
				m.findings.Warnf(have.Pos, codes.IgnoredField, "%s is in the sheet, and stays out, since it was removed here", label(w)).Fix("remove its row too")
			}
		}
	}
	for _, w := range want.Items {
		if !placed[w] {
			merged.Items = append(merged.Items, yamledit.InPlaceOf(new(node), w))
		}
	}
	return merged
}

func withoutPassword(host *node) *node {
	if get(host, "bmc", "password") == nil {
		return host
	}
	return yamledit.Set(host, nil, "bmc", "password")
}

// mergeHost first puts the sheets into the file's own terms: its names for NICs, and its spelling of MACs.
func (m *merger) mergeHost(base, have, want *node) *node {
	names := map[string]string{}
	for _, sheet := range []*node{want, base} {
		for nic, own := range pair(items(sheet.Get("interfaces")), items(have.Get("interfaces"))) {
			from, to := textOf(nic.Get("name")), textOf(own.Get("name"))
			// A name that the last sheet gave is no one's choice.
			if to != "" && from != to && !slices.ContainsFunc(items(base.Get("interfaces")), func(n *node) bool { return textOf(n.Get("name")) == to }) &&
				(base == nil || sheet == base) {
				names[from] = to
			}
			if mac, ok := parseMAC(own); ok && mac == textOf(nic.Get("macAddress")) {
				names[mac] = textOf(own.Get("macAddress"))
			}
		}
	}
	m.renamed[textOf(want.Get("hostname"))] = names
	// The record has no passwords. One that stands in the file follows the sheet, and one that was taken out stays out.
	if own := get(have, "bmc", "password"); get(base, "bmc", "password") != nil && own != nil {
		base = yamledit.Set(base, own, "bmc", "password")
	} else if get(base, "bmc", "password") != nil {
		base = yamledit.Set(base, get(want, "bmc", "password"), "bmc", "password")
	}
	return m.merge("host", rename(base, names), have, rename(want, names))
}

// rename replaces names in keys and values, also where a VLAN is named after one.
func rename(n *node, names map[string]string) *node {
	if n == nil || len(names) == 0 {
		return n
	}
	word := func(text string) string {
		name, vlan, _ := strings.Cut(text, ".")
		if to, known := names[name]; known {
			return strings.TrimSuffix(to+"."+vlan, ".")
		}
		return text
	}
	renamed := &node{Kind: n.Kind, Pos: n.Pos, Text: word(n.Text), Quoted: n.Quoted}
	for _, item := range n.Items {
		renamed.Items = append(renamed.Items, rename(item, names))
	}
	for _, p := range n.Pairs {
		renamed.Pairs = append(renamed.Pairs, yamltree.Pair{Key: word(p.Key), Value: rename(p.Value, names)})
	}
	return renamed
}
