package cluster

import "agentgen/pkg/yamltree"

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
		if TextAt(m.Doc, "apiVersion") == "operator.openshift.io/v1" && TextAt(m.Doc, "kind") == "Network" {
			return NodeAt(m.Doc, "spec", "defaultNetwork")
		}
	}
	return nil
}
