package windows

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// fields reads the keys of one mapping, and reports those that nobody asked for.
type fields struct {
	findings *diag.List
	path     string
	node     *yamltree.Node
	pos      diag.Pos
	known    []string
	// broken is set when the mapping has the wrong shape or an unknown key, so that a missing key may be misspelt.
	broken bool
}

// open starts on the mapping n, which may be absent. Its defaults then stand at parent.
func open(findings *diag.List, path string, n *yamltree.Node, parent diag.Pos) *fields {
	f := &fields{findings: findings, path: path, pos: parent}
	switch {
	case n.IsNull():
	case n.Kind != yamltree.Mapping:
		f.broken = true
		findings.Errorf(n.Pos, codes.WrongType, "%s must be a mapping, not %s", path, n.Kind).Fix("write it as indented 'key: value' lines")
	default:
		f.node, f.pos = n, n.Pos
	}
	return f
}

func (f *fields) get(key string) *yamltree.Node {
	f.known = append(f.known, key)
	return f.node.Get(key)
}

func (f *fields) child(key string) *fields {
	return open(f.findings, f.path+"."+key, f.get(key), f.pos)
}

// items returns the entries of the list at key.
func (f *fields) items(key string) ([]*yamltree.Node, cluster.State) {
	n := f.get(key)
	if n.IsNull() {
		return nil, cluster.Absent
	}
	if n.Kind != yamltree.Sequence {
		f.findings.Errorf(n.Pos, codes.WrongType, "%s.%s must be a list, not %s", f.path, key, n.Kind).Fix("start each entry with '- '")
		return nil, cluster.Invalid
	}
	return n.Items, cluster.Given
}

// aliases are words that people may bring from other tools, and what they are called here.
var aliases = map[string]string{
	"hostname": "name", "ip": "address", "username": "user", "windowsVersion": "version", "range": "cidr",
	"privateKey": "key", "sshKey": "key", "catalog": "source", "installPlanApproval": "approval", "nodes": "hosts",
	"hybridOverlayVXLANPort": "vxlanPort", "clusterName": "cluster",
}

// done reports the unknown keys.
func (f *fields) done() {
	if f.node == nil {
		return
	}
	for _, p := range f.node.Pairs {
		if slices.Contains(f.known, p.Key) {
			continue
		}
		f.broken = true
		d := f.findings.Errorf(p.KeyPos, codes.UnknownKey, "%s has no key %s", f.path, yamltree.QuoteKey(p.Key))
		guess := aliases[p.Key]
		if !slices.Contains(f.known, guess) {
			guess = yamltree.Suggest(p.Key, f.known)
		}
		if guess != "" {
			d.Fix("did you mean %q?", guess)
		} else {
			d.Fix("its keys are: %s", strings.Join(f.known, ", "))
		}
	}
}

// syntax reads one kind of scalar. want completes the sentence "it must be …".
type syntax[T any] struct {
	want  string
	parse func(*yamltree.Node) (T, bool)
}

func read[T any](f *fields, key string, s syntax[T]) cluster.Value[T] {
	return scalar(f, key, f.get(key), s)
}

func readList[T any](f *fields, key string, s syntax[T]) cluster.List[T] {
	items, state := f.items(key)
	if len(items) == 0 && state == cluster.Given {
		state = cluster.Absent
	}
	list := cluster.List[T]{Pos: f.pos, State: state}
	for _, n := range items {
		switch v := scalar(f, key, n, s); v.State {
		case cluster.Given:
			list.Items = append(list.Items, v)
		case cluster.Absent:
			f.findings.Errorf(n.Pos, codes.InvalidValue, "%s.%s has an empty entry", f.path, key).Fix("write %s", s.want)
		}
	}
	return list
}

func scalar[T any](f *fields, key string, n *yamltree.Node, s syntax[T]) cluster.Value[T] {
	switch {
	case n.IsNull() || n.Kind == yamltree.Scalar && n.Text == "":
		return cluster.Value[T]{Pos: f.pos}
	case n.Kind != yamltree.Scalar:
		f.findings.Errorf(n.Pos, codes.WrongType, "%s.%s must be a single value, not %s", f.path, key, n.Kind).Fix("write %s", s.want)
	case strings.Contains(n.Text, "PRIVATE KEY"):
		// The finding has no line, so that no excerpt can show the key.
		f.findings.Errorf(diag.Pos{File: n.Pos.File}, codes.WindowsKey, "%s.%s, on line %d, holds a private key", f.path, key, n.Pos.Line).
			Fix("keep the key in a file of its own, and give that file's path as windows.key")
	default:
		if v, ok := s.parse(n); ok {
			return cluster.At(v, n.Pos)
		}
		f.findings.Errorf(n.Pos, codes.InvalidValue, "%s.%s cannot be %q", f.path, key, n.Text).WithValue(n.Text).Fix("write %s", s.want)
	}
	return cluster.Value[T]{Pos: n.Pos, State: cluster.Invalid}
}

var (
	anyText = syntax[string]{"text", func(n *yamltree.Node) (string, bool) { return n.Text, true }}
	boolean = syntax[bool]{"true or false", (*yamltree.Node).Bool}
	release = syntax[Version]{"2019, 2022 or 2025", func(n *yamltree.Node) (Version, bool) { return ParseVersion(n.Text) }}
	prefix  = syntax[netip.Prefix]{"a range such as " + defaultOverlay.String(), func(n *yamltree.Node) (netip.Prefix, bool) {
		p, err := netip.ParsePrefix(strings.TrimSpace(n.Text))
		return p, err == nil
	}}
)

func number(least, most int) syntax[int] {
	return syntax[int]{fmt.Sprintf("a whole number from %d to %d", least, most), func(n *yamltree.Node) (int, bool) {
		v, ok := n.Int()
		return int(v), ok && v >= int64(least) && v <= int64(most)
	}}
}

// oneOf accepts words in any case, and returns them as they are spelt here.
func oneOf(words ...string) syntax[string] {
	return syntax[string]{strings.Join(words, " or "), func(n *yamltree.Node) (string, bool) {
		for _, word := range words {
			if strings.EqualFold(word, n.Text) {
				return word, true
			}
		}
		return "", false
	}}
}

func matching(pattern, want string) syntax[string] {
	re := regexp.MustCompile("^(?:" + pattern + ")$")
	return syntax[string]{want, func(n *yamltree.Node) (string, bool) { return n.Text, re.MatchString(n.Text) }}
}
