package yamltree

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// Aliases may make a file this many times larger than it is written, once it has grown past freeExpansion nodes.
const (
	maxExpansion  = 100
	freeExpansion = 10_000
)

// bytesPerNode makes long text count as several nodes when an alias repeats it.
const bytesPerNode = 64

// builder turns the parser's nodes into ours.
type builder struct {
	file string
	// skipped is the number of lines before the text that the parser was given.
	skipped  int
	findings diag.List
	anchors  map[*yaml.Node]built
	// written counts nodes as they stand in the file; expanded counts each alias in full.
	written, expanded int
	// refused is set once a limit is passed.
	refused bool
}

// built is a converted node, with the size and height that it has when its aliases are written out.
type built struct {
	node         *Node
	size, height int
}

func (b *builder) pos(line, column int) diag.Pos {
	return diag.Pos{File: b.file, Line: line + b.skipped, Column: column}
}

func (b *builder) convert(y *yaml.Node, depth int) built {
	out := built{node: &Node{Pos: b.pos(y.Line, y.Column)}}
	if depth > MaxDepth {
		b.tooDeep(out.node.Pos)
	}
	if b.refused {
		return out
	}
	if y.Kind == yaml.AliasNode {
		return b.alias(y, out.node, depth)
	}
	before, anchors, weight := b.expanded, len(b.anchors), 1+len(y.Value)/bytesPerNode
	b.written += weight
	b.expanded += weight
	b.checkTag(y, out.node.Pos)
	switch y.Kind {
	case yaml.SequenceNode:
		out.height = b.sequence(y, out.node, depth)
	case yaml.MappingNode:
		out.height = b.mapping(y, out.node, depth)
	default:
		b.scalar(y, out.node)
	}
	out.size = b.expanded - before
	if y.Anchor != "" {
		if b.anchors == nil {
			b.anchors = map[*yaml.Node]built{}
		}
		b.anchors[y] = out
	}
	out.node.Anchors = len(b.anchors) > anchors
	return out
}

// alias fills n from the anchor that y names. n keeps its own position, so that a clash between two uses names both.
func (b *builder) alias(y *yaml.Node, n *Node, depth int) built {
	target, done := b.anchors[y.Alias]
	if !done {
		b.findings.Errorf(n.Pos, codes.YAMLSyntax, "this alias stands inside the value that it refers to").
			Fix("move the anchor to a value that does not contain the alias")
		return built{node: n}
	}
	b.written++
	b.expanded += target.size
	if depth+target.height > MaxDepth {
		b.tooDeep(n.Pos)
	} else if b.expanded > min(MaxNodes, freeExpansion+maxExpansion*b.written) {
		b.refused = true
		b.findings.Errorf(n.Pos, codes.YAMLAliasLimit, "aliases expand this file to more than %d times its size, or past %d values", maxExpansion, MaxNodes).
			Fix("use fewer aliases inside anchored values")
	}
	at := n.Pos
	*n = *target.node
	n.Pos, n.Anchors = at, false
	return built{n, target.size, target.height}
}

func (b *builder) scalar(y *yaml.Node, n *Node) {
	const stringStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	if n.Quoted = y.Style&stringStyles != 0; y.Style&yaml.TaggedStyle != 0 {
		n.Quoted = y.Tag == "!!str" || y.Tag == "!!binary" || y.Tag == "!!timestamp"
	}
	if y.Tag == "!!binary" {
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(y.Value), ""))
		if y.Value = ""; err == nil && utf8.Valid(data) {
			y.Value = string(data)
		} else {
			b.findings.Errorf(n.Pos, codes.YAMLSyntax, "a !!binary value must be the base64 of UTF-8 text, since Kubernetes holds only text").
				Fix("remove the tag, and use a field that takes base64")
		}
	}
	if n.Quoted || !isNull(y.Value) {
		n.Kind, n.Text = Scalar, y.Value
	} else if y.Anchor != "" && y.Value == "" {
		b.findings.Warnf(n.Pos, codes.YAMLNeedsQuotes, "a value that starts with & is read as an anchor, so this value is empty").
			Fix("put the value in single quotes")
	}
}

func isNull(s string) bool { return s == "" || s == "~" || s == "null" || s == "Null" || s == "NULL" }

func (b *builder) checkTag(y *yaml.Node, at diag.Pos) {
	if y.Style&yaml.TaggedStyle == 0 {
		return
	}
	switch y.Tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge", "!!timestamp", "!!binary":
	default:
		b.findings.Errorf(at, codes.YAMLNeedsQuotes, "a value that starts with ! is read as a YAML tag, and this tag is not supported").
			Fix("put the value in single quotes, or replace the tag with the plain value")
	}
}

func (b *builder) sequence(y *yaml.Node, n *Node, depth int) (height int) {
	n.Kind, n.Items = Sequence, make([]*Node, len(y.Content))
	for i, item := range y.Content {
		child := b.convert(item, depth+1)
		n.Items[i], height = child.node, max(height, child.height)
	}
	return height + 1
}

func (b *builder) mapping(y *yaml.Node, n *Node, depth int) (height int) {
	if isTemplate(y) {
		n.Kind, n.Text = Scalar, "{{ ... }}"
		b.findings.Errorf(n.Pos, codes.Placeholder, "a template's {{ ... }} placeholder was left in").
			Fix("replace it with the real value")
		return 0
	}
	n.Kind, n.Pairs = Mapping, make([]Pair, 0, len(y.Content)/2)
	seen := make(map[string]diag.Pos, len(y.Content)/2)
	var merges []*Node
	for i := 0; i+1 < len(y.Content) && !b.refused; i += 2 {
		key, value := b.convert(y.Content[i], depth+1).node, b.convert(y.Content[i+1], depth+1)
		height = max(height, value.height)
		if key.Kind == Null {
			key.Text = y.Content[i].Value
		}
		first, repeated := seen[key.Text]
		switch {
		case key.Kind == Sequence || key.Kind == Mapping:
			b.findings.Errorf(key.Pos, codes.YAMLSyntax, "a key must be text, not a list or a mapping").
				Fix("put the key, or the whole value, in quotes")
		case key.Text == "<<" && !key.Quoted:
			merges = append(merges, value.node)
		case repeated:
			b.findings.Errorf(key.Pos, codes.DuplicateKey, "the key %s is repeated, so it is unclear which value counts", QuoteKey(key.Text)).
				Also(first, "it is first given here").
				Fix(`remove one of them; if a new list item or document starts here, add the missing "- " or "---"`)
		default:
			seen[key.Text] = key.Pos
			n.Pairs = append(n.Pairs, Pair{key.Text, key.Pos, value.node})
		}
	}
	b.merge(n, merges, seen)
	return height + 1
}

// merge adds the keys that n lacks from each of sources, the earlier source first.
func (b *builder) merge(n *Node, sources []*Node, seen map[string]diag.Pos) {
	for _, source := range sources {
		switch {
		case b.refused:
		case source.Kind == Sequence:
			b.merge(n, source.Items, seen)
		case source.Kind != Mapping:
			b.findings.Errorf(source.Pos, codes.YAMLSyntax, "the merge key << takes a mapping or a list of mappings").
				Fix("point it at an anchored mapping, as in <<: *name")
		default:
			for _, p := range source.Pairs {
				if _, has := seen[p.Key]; !has {
					seen[p.Key] = p.KeyPos
					n.Pairs = append(n.Pairs, p)
				}
			}
		}
	}
}

// isTemplate recognises {{ name }}, which YAML reads as a mapping whose one key is a mapping.
func isTemplate(y *yaml.Node) bool {
	return y.Style&yaml.FlowStyle != 0 && len(y.Content) == 2 && y.Content[0].Kind == yaml.MappingNode &&
		y.Content[1].Kind == yaml.ScalarNode && strings.TrimSpace(y.Content[1].Value) == ""
}

func (b *builder) tooDeep(at diag.Pos) {
	if !b.refused {
		b.findings.Errorf(at, codes.YAMLTooDeep, "lists and mappings nest more than %d deep", MaxDepth).
			Fix("check that this is the file you meant")
	}
	b.refused = true
}

func (b *builder) tooLarge(at diag.Pos) {
	b.findings.Errorf(at, codes.FileTooLarge, "the file holds more than %d lines, or keys and values", MaxNodes).
		Fix("check that this is the file you meant")
	b.refused = true
}
