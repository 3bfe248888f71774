package cluster

import (
	"fmt"
	"slices"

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
