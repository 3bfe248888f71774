package cluster

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

// Manifest is one document of a file in openshift/.
type Manifest struct {
	// Name is the name that the engine gets: the file's, with the document's number.
	Name    string
	Content plan.Secret
	// Doc is nil for a manifest that agentgen generates.
	Doc *yamltree.Node
}

// Parsed returns m with a Doc, also if it was generated.
func (m Manifest) Parsed() Manifest {
	if m.Doc == nil {
		if docs, _ := yamltree.Parse(m.Name, []byte(m.Content)); len(docs) > 0 {
			m.Doc = docs[0]
		}
	}
	return m
}

// Stem is the name without its extension.
func (m Manifest) Stem() string { return strings.TrimSuffix(m.Name, path.Ext(m.Name)) }

// Group is the API group of the user's manifest. It is empty for the core group.
func (m Manifest) Group() string {
	if group, _, grouped := strings.Cut(TextAt(m.Doc, "apiVersion"), "/"); grouped {
		return group
	}
	return ""
}

// Is reports whether m is the user's manifest of a kind, in any version.
func (m Manifest) Is(group, kind string) bool {
	return m.Group() == group && TextAt(m.Doc, "kind") == kind
}

// IsNetwork reports whether m is the user's manifest for the network operator.
func (m Manifest) IsNetwork() bool {
	return TextAt(m.Doc, "apiVersion") == "operator.openshift.io/v1" && TextAt(m.Doc, "kind") == "Network"
}

// FreeName returns a name for a generated manifest that none of manifests has.
func FreeName(manifests []Manifest, stem string) string {
	name := stem + ".yaml"
	for n := 1; slices.ContainsFunc(manifests, func(m Manifest) bool { return m.Name == name }); n++ {
		name = fmt.Sprintf("%s-%d.yaml", stem, n)
	}
	return name
}

// NodeAt follows path down a manifest. It returns nil where there is nothing.
func NodeAt(n *yamltree.Node, path ...string) *yamltree.Node {
	for _, key := range path {
		n = n.Get(key)
	}
	return n
}

// TextAt returns the text at path. It is empty where there is nothing, or a null.
func TextAt(n *yamltree.Node, path ...string) string {
	if n = NodeAt(n, path...); n.IsNull() {
		return ""
	}
	return n.Text
}

// DefaultNetwork returns that part of the user's manifest for the network operator, or nil.
func (c *Cluster) DefaultNetwork() *yamltree.Node {
	for _, m := range c.Manifests {
		if m.IsNetwork() {
			return NodeAt(m.Doc, "spec", "defaultNetwork")
		}
	}
	return nil
}
