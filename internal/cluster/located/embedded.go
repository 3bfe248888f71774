package located

import (
	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Embedded reads a text field that holds a JSON document. Everything in it takes the field's position.
func (f Field) Embedded() Field {
	text := f.Raw()
	f.Node, f.Broken = nil, text.State == cluster.Invalid
	if !text.OK() {
		return f
	}
	docs, findings := yamltree.Parse(f.Pos.File, []byte(text.V))
	if findings.HasErrors() || len(docs) != 1 || docs[0].Kind != yamltree.Mapping {
		f.Errorf(codes.InvalidValue, "%s is not a JSON object", f.Path).
			Fix(`write it in single quotes, as in '{"fips":true}', and check its braces and commas`)
		f.Broken = true
		return f
	}
	f.Node, f.embedded = docs[0], true
	f.r.Secrets = append(f.r.Secrets, cluster.SecretsIn(f.Node)...)
	relocate(f.Node, f.Pos)
	return f
}

func relocate(n *yamltree.Node, to diag.Pos) {
	n.Pos = to
	for _, item := range n.Items {
		relocate(item, to)
	}
	for i := range n.Pairs {
		n.Pairs[i].KeyPos = to
		relocate(n.Pairs[i].Value, to)
	}
}
