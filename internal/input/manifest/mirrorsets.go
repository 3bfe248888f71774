package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// TagMirrorSet is the one kind of mirror set that serves tags.
const TagMirrorSet = "ImageTagMirrorSet"

const sourcePolicyKey = "mirrorSourcePolicy"

// mirrorLists gives, for each kind of mirror set, the key of its list.
var mirrorLists = map[string]string{
	"ImageDigestMirrorSet": "imageDigestMirrors", TagMirrorSet: "imageTagMirrors", "ImageContentSourcePolicy": "repositoryDigestMirrors",
}

// IsMirrorSet reports whether doc tells a cluster about mirrors.
func IsMirrorSet(doc *yamltree.Node) bool { return mirrorLists[kindOf(doc)] != "" }

// ReadMirrorSets returns what the mirror sets among docs say, with one entry for each source.
func ReadMirrorSets(docs []*yamltree.Node) ([]cluster.Mirror, diag.List) {
	return located.Read(hints, func(r *located.Reader) []cluster.Mirror {
		return cluster.JoinSources((&loader{Reader: r}).readMirrorSets(docs))
	})
}

func (l *loader) readMirrorSets(docs []*yamltree.Node) (mirrors []cluster.Mirror) {
	for _, doc := range docs {
		if !IsMirrorSet(doc) {
			continue
		}
		entries, _ := l.Root(doc).Open().Get("spec").Get(mirrorLists[kindOf(doc)]).Items()
		for _, entry := range entries {
			if m, ok := l.readMirror(entry, sourcePolicyKey); ok && len(m.Mirrors) > 0 {
				m.ByTag = kindOf(doc) == TagMirrorSet
				mirrors = append(mirrors, m)
			}
		}
	}
	return mirrors
}

// mirrorSets reads those in openshift/. The live hosts get them only if the install needs them, since with any mirror
// the engine trusts other authorities and demands other logins.
func (l *loader) mirrorSets() {
	c := l.c
	var docs []*yamltree.Node
	for _, m := range c.Manifests {
		docs = append(docs, m.Doc)
	}
	c.MirrorSets = cluster.JoinSources(l.readMirrorSets(docs))
	if !c.Settings.Mode.UsesEngine() || len(c.MirrorSets) == 0 {
		return
	}
	if l.needsMirrorSets() {
		own := sourcesOf(c.Mirrors)
		for _, m := range c.MirrorSets {
			// The engine cannot take a wildcard, which the check reports if the release has no other way.
			if !own[m.Source] && (!strings.HasPrefix(m.Source, "*") || l.onlyWildcardServes(m)) {
				c.Mirrors = append(c.Mirrors, m)
			}
		}
	}
	passedOn := sourcesOf(c.Mirrors)
	for i := range c.Manifests {
		l.allowSources(&c.Manifests[i], passedOn)
	}
}

func sourcesOf(mirrors []cluster.Mirror) map[string]bool {
	sources := map[string]bool{}
	for _, m := range mirrors {
		sources[m.Source] = true
	}
	return sources
}

// unmirrored lists the images and repositories that an install is known to pull, and that have no mirror so far.
func (l *loader) unmirrored() []string {
	release := cmp.Or(l.c.Release.V, registry.PublicRelease)
	images := append(slices.Collect(maps.Values(l.c.Settings.Engine.Images)), release)
	if _, public := registry.CutSource(release, registry.PublicRelease); public {
		images = append(images, registry.PublicPayload)
	}
	return slices.DeleteFunc(images, func(image string) bool { return covers(l.c.Mirrors, image) })
}

func covers(mirrors []cluster.Mirror, image string) bool {
	return slices.ContainsFunc(mirrors, func(m cluster.Mirror) bool {
		_, ok := registry.CutSource(image, m.Source)
		return ok
	})
}

// needsMirrorSets reports whether the sets redirect something that the install pulls. So they do if the release is
// named at its place in a mirror, because it still names its parts at their source.
func (l *loader) needsMirrorSets() bool {
	sets, host := l.c.MirrorSets, registry.Host(l.c.Release.V)
	atMirror := len(l.c.Mirrors) == 0 && slices.ContainsFunc(sets, func(m cluster.Mirror) bool {
		return slices.ContainsFunc(m.Mirrors, func(mirror string) bool { return registry.Host(mirror) == host }) && host != registry.Host(registry.PublicRelease)
	})
	return atMirror || slices.ContainsFunc(l.unmirrored(), func(image string) bool { return covers(sets, image) })
}

func (l *loader) onlyWildcardServes(wildcard cluster.Mirror) bool {
	others := slices.DeleteFunc(slices.Clone(l.c.MirrorSets), func(m cluster.Mirror) bool { return strings.HasPrefix(m.Source, "*") })
	return slices.ContainsFunc(l.unmirrored(), func(image string) bool { return covers([]cluster.Mirror{wildcard}, image) && !covers(others, image) })
}

// allowSources sends a mirror set without NeverContactSource for the sources that the engine passes on too. The engine's
// own set allows them, and the machine-config operator renders nothing while two sets disagree.
func (l *loader) allowSources(m *cluster.Manifest, passedOn map[string]bool) {
	key := mirrorLists[kindOf(m.Doc)]
	list := cluster.NodeAt(m.Doc, "spec", key)
	if key == "" || list == nil {
		return
	}
	allowed, warned := *list, false
	allowed.Items = slices.Clone(list.Items)
	for i, entry := range list.Items {
		if source := textAt(entry, "source"); passedOn[source] && cluster.TextAt(entry, sourcePolicyKey) == neverContactSource {
			if allowed.Items[i] = without(entry, sourcePolicyKey); !warned {
				l.Findings.Warnf(entry.Get(sourcePolicyKey).Pos, codes.IgnoredField,
					"the cluster gets this set without %s: the engine adds a set that allows %s, and the install fails while the two disagree", neverContactSource, source).
					WithValue(source).Fix("once the cluster runs, set the policy in both sets")
			}
			warned = true
		}
	}
	if warned {
		text, _ := withValue(withoutServerState(m.Doc), "spec", withValue(m.Doc.Get("spec"), key, &allowed)).YAML() // It was parsed.
		m.Content = plan.Secret(text)
	}
}

// withValue returns a copy of a mapping with another value for one of its keys.
func withValue(n *yamltree.Node, key string, value *yamltree.Node) *yamltree.Node {
	out := without(n)
	out.Pairs[slices.IndexFunc(out.Pairs, func(p yamltree.Pair) bool { return p.Key == key })].Value = value
	return out
}
