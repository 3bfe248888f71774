package manifest

import (
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// topDocument reads stem.yaml, which for a site of a fleet is made of layers. found is false if there is no such file.
func (l *loader) topDocument(stem string) (doc field, whole, found bool) {
	path := l.find(stem)
	if l.site != nil {
		doc, whole = l.layers(stem, path)
		return doc, whole, true
	}
	if path == "" {
		return l.Field("", nil, diag.Pos{}), true, false
	}
	doc, whole = l.document(path)
	return doc, whole, true
}

// layers lays over each other the sheet's defaults, the shared file, the sheet's facts, and the site's own file.
func (l *loader) layers(stem, own string) (doc field, whole bool) {
	var files [2]field
	whole = true
	for i, path := range []string{l.sharedFile(stem), own} {
		if path == "" {
			continue
		}
		f, ok := l.document(path)
		if f.Node == nil && f.Broken || f.Node != nil && f.Node.Kind != yamltree.Mapping {
			// What the other layers lack is then no further mistake.
			return f, ok
		}
		files[i], whole = f, whole && ok
	}
	shared, facts := files[0].Node, l.site.Facts[stem]
	if shared == nil {
		// What no layer gives belongs in the shared file.
		shared = &yamltree.Node{Kind: yamltree.Mapping, Pos: diag.Pos{File: filepath.Join(l.site.Shared.Dir, stem+".yaml")}}
	}
	merged := overlay("", l.notOverruled(shared, facts), vipsOnPlatform(facts, shared))
	doc = l.Root(underlay("", l.site.Defaults[stem], overlay("", merged, files[1].Node)))
	doc.Broken = files[0].Broken || files[1].Broken
	return doc, whole
}

// notOverruled reports what a shared file says in vain, and returns it without a list of hosts.
func (l *loader) notOverruled(shared, facts *yamltree.Node) *yamltree.Node {
	const why = "the sheet gives it for each site"
	inVain := func(path string, n, fact *yamltree.Node) {
		if n != nil && fact != nil {
			l.Field(path, n, n.Pos).Ignore(why, fact.Text)
		}
	}
	for _, path := range []string{"metadata.name", "controlPlane.replicas", "arbiter.replicas"} {
		keys := strings.Split(path, ".")
		inVain(path, lookup(shared, keys...), lookup(facts, keys...))
	}
	if pools, counted := lookup(shared, "compute"), facts.Get("compute"); pools != nil && len(pools.Items) > 0 && counted != nil {
		inVain("compute[0].replicas", lookup(pools.Items[0], "replicas"), counted.Items[0].Get("replicas"))
	}
	if i := keyIndex(shared, "hosts"); i >= 0 && shared.Pairs[i].Value.Kind == yamltree.Sequence && facts.Get("hosts") != nil && facts.Get("hosts").Kind == yamltree.Sequence {
		hosts := shared.Pairs[i]
		l.Field("hosts", hosts.Value, hosts.KeyPos).Ignore(why)
		return without(shared, hosts.Key)
	}
	return shared
}

// vipsOnPlatform moves the sheet's VIPs from the platform baremetal to the one that the shared file names, if that has VIPs.
func vipsOnPlatform(facts, shared *yamltree.Node) *yamltree.Node {
	vips, named := facts.Get("platform").Get(cluster.PlatformBareMetal), lookup(shared, "platform")
	for _, name := range []string{cluster.PlatformVSphere, cluster.PlatformNutanix} {
		if vips != nil && lookup(named, name) != nil {
			platform := &yamltree.Node{Kind: yamltree.Mapping, Pos: vips.Pos, Pairs: []yamltree.Pair{{Key: name, KeyPos: vips.Pos, Value: vips}}}
			facts = without(facts, "platform")
			facts.Pairs = append(facts.Pairs, yamltree.Pair{Key: "platform", KeyPos: vips.Pos, Value: platform})
		}
	}
	return facts
}

func keyIndex(n *yamltree.Node, key string) int {
	return slices.IndexFunc(n.Pairs, func(p yamltree.Pair) bool { return strings.EqualFold(p.Key, key) })
}

// mergeable reports whether two values of a key combine key by key. Those that are one thing do not.
func mergeable(key string, a, b *yamltree.Node) bool {
	switch key = strings.ToLower(key); {
	case a.Kind != yamltree.Mapping || b.Kind != yamltree.Mapping:
		return false
	case key == "platform":
		return slices.ContainsFunc(b.Pairs, func(p yamltree.Pair) bool { return keyIndex(a, p.Key) >= 0 })
	}
	return key != "pullsecret" && key != "rootdevicehints" && key != "networkconfig"
}

// entryNames has the lists whose entries are matched, and the key that matches them. Any other list is replaced.
var entryNames = map[string]string{"compute": "name", "hosts": "hostname"}

// overlay returns under with the values that over gives, and changes neither. A mapping keeps the position of under.
func overlay(key string, under, over *yamltree.Node) *yamltree.Node {
	switch {
	case over == nil:
		return under
	case under == nil:
		return over
	case entryNames[key] != "" && under.Kind == yamltree.Sequence && over.Kind == yamltree.Sequence:
		return overlayEntries(entryNames[key], under, over)
	case !mergeable(key, under, over):
		return over
	}
	out := *under
	out.Pairs = slices.Clone(under.Pairs)
	for _, p := range over.Pairs {
		if i := keyIndex(under, p.Key); i < 0 {
			out.Pairs = append(out.Pairs, p)
		} else if out.Pairs[i].Value = overlay(p.Key, under.Pairs[i].Value, p.Value); out.Pairs[i].Value == p.Value {
			out.Pairs[i] = p
		}
	}
	return &out
}

func overlayEntries(nameKey string, under, over *yamltree.Node) *yamltree.Node {
	out, index := *under, map[string]int{}
	out.Items = slices.Clone(under.Items)
	for i, item := range under.Items {
		index[textAt(item, nameKey)] = i
	}
	for _, item := range over.Items {
		name := textAt(item, nameKey)
		i, known := index[name]
		// Where a list has one entry, that need not be named twice.
		if len(under.Items) == 1 && len(over.Items) == 1 && (name == "" || textAt(under.Items[0], nameKey) == "") {
			i, known = 0, true
		}
		if delete(index, name); known {
			out.Items[i] = overlay("", under.Items[i], item)
		} else {
			out.Items = append(out.Items, item)
		}
	}
	return &out
}

// underlay returns n with each of the defaults that it leaves out or empty.
func underlay(key string, defaults, n *yamltree.Node) *yamltree.Node {
	switch {
	case defaults == nil:
		return n
	case n.IsNull():
		return defaults
	case !mergeable(key, defaults, n):
		return n
	}
	out := *n
	out.Pairs = slices.Clone(n.Pairs)
	for _, p := range defaults.Pairs {
		if i := keyIndex(n, p.Key); i < 0 {
			out.Pairs = append(out.Pairs, p)
		} else {
			out.Pairs[i].Value = underlay(p.Key, p.Value, n.Pairs[i].Value)
		}
	}
	return &out
}
