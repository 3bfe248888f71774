package yamltree

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// specialText is what some YAML readers take for a date, a base-60 number, infinity or a merge key.
var specialText = regexp.MustCompile(`^(?:\d{4}-\d\d?-\d|[-+]?\d+(?::[0-5]?\d)+$|[-+]?\.(?i:inf|nan)$|<<$|=$)`)

var floatText = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)

// Value returns n as nil, bool, int64, uint64, float64, string, []any or map[string]any. Unquoted scalars get the types
// that Kubernetes gives them: yes is true, 010 is 8, and an all-digit MAC is a string.
func (n *Node) Value() any {
	switch {
	case n.IsNull():
		return nil
	case n.Kind == Sequence:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case n.Kind == Mapping:
		pairs := make(map[string]any, len(n.Pairs))
		for _, p := range n.Pairs {
			pairs[p.Key] = p.Value.Value()
		}
		return pairs
	case n.Quoted:
		return n.Text
	}
	return plainValue(n.Text)
}

func plainValue(text string) any {
	switch text {
	case "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	}
	if text == "" || !strings.Contains("0123456789+-.", text[:1]) {
		return text
	}
	digits := strings.ReplaceAll(text, "_", "")
	if i, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return i
	}
	if u, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return u
	}
	if f, err := strconv.ParseFloat(digits, 64); err == nil && floatText.MatchString(digits) {
		return f
	}
	return text
}

// JSON returns Value as compact JSON, with sorted keys.
func (n *Node) JSON() []byte {
	// Value holds only types that JSON has, and no infinity.
	data, _ := json.Marshal(n.Value())
	return data
}

// YAML writes n as one block-style document with no anchors or comments. Keys keep their order and scalars their text,
// so Parse reads the same tree back. It fails only for text that is not UTF-8, which Parse never gives.
func (n *Node) YAML() (string, error) {
	text, err := yaml.Dump(n.toYAML(), yaml.WithV3Defaults(), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return string(text), err
}

// LargerThan reports, without writing it, whether the result of YAML is sure to have more than limit bytes.
func (n *Node) LargerThan(limit int) bool { return n.leastSize(0, limit) > limit }

// leastSize stops counting past limit, since aliases can make a small tree stand for a large one.
func (n *Node) leastSize(indent, limit int) int {
	if n.IsNull() {
		return len("null")
	}
	size := len(n.Text)
	if isLiteral(n.Text) {
		for line := range strings.Lines(n.Text) {
			size += min(len(line)-1, 1) * indent
		}
	}
	// The first entry of a list item shares that item's line.
	for i := 0; i < len(n.Items) && size <= limit; i++ {
		size += min(i, 1)*(indent+1) + len("- ") + n.Items[i].leastSize(indent+2, limit-size)
	}
	for i := 0; i < len(n.Pairs) && size <= limit; i++ {
		size += min(i, 1)*(indent+1) + len(n.Pairs[i].Key) + len(": ") + n.Pairs[i].Value.leastSize(indent+2, limit-size)
	}
	return size
}

func (n *Node) toYAML() *yaml.Node {
	switch {
	case n.IsNull():
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case n.Kind == Sequence:
		y := &yaml.Node{Kind: yaml.SequenceNode, Content: make([]*yaml.Node, len(n.Items))}
		for i, item := range n.Items {
			y.Content[i] = item.toYAML()
		}
		return y
	case n.Kind == Mapping:
		y := &yaml.Node{Kind: yaml.MappingNode, Content: make([]*yaml.Node, 0, 2*len(n.Pairs))}
		for _, p := range n.Pairs {
			y.Content = append(y.Content, scalarToYAML(p.Key, true), p.Value.toYAML())
		}
		return y
	}
	return scalarToYAML(n.Text, n.Quoted)
}

// isLiteral reports whether text is written as a block, a line for each line.
func isLiteral(text string) bool {
	return strings.Contains(text, "\n") && text[0] > ' ' && isASCII(text)
}

// scalarToYAML quotes a string only where it would otherwise be read as something else.
func scalarToYAML(text string, isString bool) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: text}
	_, staysString := plainValue(text).(string)
	switch {
	case isLiteral(text):
		y.Style = yaml.LiteralStyle
	case !isASCII(text), strings.Contains(text, "\n"):
		y.Style = yaml.DoubleQuotedStyle
	case isString && (!staysString || isNull(text) || (text[0] < 'A' && specialText.MatchString(text))):
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}
