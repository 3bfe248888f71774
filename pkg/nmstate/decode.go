package nmstate

import (
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Decode checks and renders one document. The Config is never nil.
func Decode(doc *yamltree.Node) (*Config, diag.List) {
	var findings diag.List
	findings.Errorf(doc.Pos, CodeUnsupported, "this build cannot render NMState documents")
	return &Config{Pos: doc.Pos, Incomplete: true}, findings
}
