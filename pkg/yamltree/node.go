// Package yamltree reads YAML, as people and their editors save it, into a tree that knows where each value stands.
package yamltree

import "agentgen/pkg/diag"

// Kind is the shape of a Node.
type Kind int

// The shapes of a Node.
const (
	Null Kind = iota
	Scalar
	Sequence
	Mapping
)

// Node is one YAML value. Aliases and merge keys are already resolved, so a Node may be shared: do not change one.
type Node struct {
	Kind Kind
	Pos  diag.Pos
	// Text is a Scalar as written, without its quotes. Whoever reads the field decides whether it is a number.
	Text string
	// Quoted is set for a Scalar that YAML always reads as a string: a quoted or block one.
	Quoted bool
	// Anchors is set when the value, or a part of it, defines an anchor.
	Anchors bool
	Items   []*Node
	Pairs   []Pair
}

// Pair is one entry of a Mapping.
type Pair struct {
	Key    string
	KeyPos diag.Pos
	Value  *Node
}

// Get returns the value of key, or nil when n is nil or has no such key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, p := range n.Pairs {
		if p.Key == key {
			return p.Value
		}
	}
	return nil
}
