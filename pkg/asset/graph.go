package asset

import (
	"fmt"
	"strings"
)

// Graph is a set of assets with all that they need, dependencies first.
type Graph []Vertex

// Vertex is one asset of a Graph. Needs holds indexes into the Graph.
type Vertex struct {
	Name  string `json:"name"`
	Needs []int  `json:"needs,omitempty"`
}

// GraphOf returns the graph of targets. It builds nothing.
func GraphOf(targets ...Node) Graph {
	var graph Graph
	index := map[*step]int{}
	var visit func(*step) int
	visit = func(s *step) int {
		if i, ok := index[s]; ok {
			return i
		}
		v := Vertex{Name: s.name}
		for _, need := range s.needs {
			v.Needs = append(v.Needs, visit(need))
		}
		index[s] = len(graph)
		graph = append(graph, v)
		return index[s]
	}
	for _, t := range targets {
		visit(t.node())
	}
	return graph
}

// DOT returns the graph in Graphviz's language. Arrows run from an asset to those that are made from it.
func (g Graph) DOT() string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	return "digraph assets {\n  rankdir=LR;\n  node [shape=box];\n" + g.lines("  n%d [label=\"%s\"];\n", "  n%d -> n%d;\n", quote) + "}\n"
}

// Mermaid returns the graph as a Mermaid flowchart.
func (g Graph) Mermaid() string {
	return "flowchart LR\n" + g.lines("  n%d[\"%s\"]\n", "  n%d --> n%d\n", strings.NewReplacer(`"`, "#quot;"))
}

func (g Graph) lines(vertex, edge string, quote *strings.Replacer) string {
	var b strings.Builder
	for i, v := range g {
		fmt.Fprintf(&b, vertex, i, quote.Replace(v.Name))
		for _, need := range v.Needs {
			fmt.Fprintf(&b, edge, need, i)
		}
	}
	return b.String()
}
