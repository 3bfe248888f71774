package nmstate

import (
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"agentgen/pkg/yamltree"
)

// TestMain fixes rapid's seed, so that every run tries the same cases. -rapid.seed on the command line overrides it.
func TestMain(m *testing.M) {
	for name, text := range map[string]string{"rapid.seed": "20", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, text); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func corpusTrees(t *testing.T) []*yamltree.Node {
	inputs := corpus(t)
	var trees []*yamltree.Node
	for _, dir := range slices.Sorted(maps.Keys(inputs)) {
		docs, _ := yamltree.Parse(dir, inputs[dir])
		trees = append(trees, docs...)
	}
	return trees
}

// rewrite copies a tree, applying change to each copy from the leaves up.
func rewrite(n *yamltree.Node, change func(*yamltree.Node)) *yamltree.Node {
	c := *n
	c.Items, c.Pairs = slices.Clone(n.Items), slices.Clone(n.Pairs)
	for i := range c.Items {
		c.Items[i] = rewrite(c.Items[i], change)
	}
	for i := range c.Pairs {
		c.Pairs[i].Value = rewrite(c.Pairs[i].Value, change)
	}
	change(&c)
	return &c
}

func TestKeyOrderAndQuotingChangeNothing(t *testing.T) {
	trees := corpusTrees(t)
	rapid.Check(t, func(t *rapid.T) {
		doc := trees[rapid.IntRange(0, len(trees)-1).Draw(t, "case")]
		want, _ := Decode(doc)
		got, _ := Decode(rewrite(doc, func(n *yamltree.Node) {
			n.Pairs, n.Quoted = rapid.Permutation(n.Pairs).Draw(t, "order"), n.Kind == yamltree.Scalar
		}))
		if diff := cmp.Diff(want.Keyfiles, got.Keyfiles); diff != "" {
			t.Fatal(diff)
		}
	})
}

// damaged draws a corpus document with a few of its values replaced by others from the corpus.
func damaged(trees []*yamltree.Node) *rapid.Generator[*yamltree.Node] {
	var values []*yamltree.Node
	for _, tree := range trees {
		rewrite(tree, func(n *yamltree.Node) { values = append(values, n) })
	}
	values = append(values, slices.Repeat([]*yamltree.Node{{Pos: trees[0].Pos}}, len(values)/4)...)
	return rapid.Custom(func(t *rapid.T) *yamltree.Node {
		doc := trees[rapid.IntRange(0, len(trees)-1).Draw(t, "case")]
		var nodes []*yamltree.Node
		doc = rewrite(doc, func(n *yamltree.Node) { nodes = append(nodes, n) })
		for range rapid.IntRange(1, 3).Draw(t, "changes") {
			*nodes[rapid.IntRange(0, len(nodes)-1).Draw(t, "where")] = *values[rapid.IntRange(0, len(values)-1).Draw(t, "what")]
		}
		return doc
	})
}

func TestDamagedDocumentsGiveFindingsOrSoundKeyfiles(t *testing.T) {
	documents := damaged(corpusTrees(t))
	rapid.Check(t, func(t *rapid.T) {
		config, findings := Decode(documents.Draw(t, "document"))
		checkInvariants(t, config, findings)
	})
}

func TestTextSurvivesEscaping(t *testing.T) {
	unescape := strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\s`, " ")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("\\ \n\r\tns=[];#é")), 1, 12, -1).Draw(t, "text")
		config, findings := Parse("input.yaml", []byte(eno1("description: "+strconv.Quote(text))))
		checkInvariants(t, config, findings)
		written := parseKeyfiles(config.Keyfiles)["eno1"]["user"]["nmstate.interface.description"]
		if unescape.Replace(written) != text || written != strings.TrimLeft(written, " \t") {
			t.Fatalf("%q is written as %q", text, written)
		}
	})
}

func TestEveryRouteIsWrittenOnceInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var entries []string
		want := map[string]bool{}
		for range rapid.IntRange(1, 12).Draw(t, "count") {
			addr := netip.AddrFrom4([4]byte{10, rapid.ByteMax(3).Draw(t, "octet"), 0, 1})
			network, metric := netip.PrefixFrom(addr, rapid.IntRange(14, 17).Draw(t, "bits")), rapid.IntRange(0, 2).Draw(t, "metric")
			entries = append(entries, fmt.Sprintf("{destination: %s, metric: %d, %s}", network, metric, via))
			want[fmt.Sprintf("%s,192.0.2.1,%d", network.Masked(), metric)] = true
		}
		config, _ := Parse("input.yaml", []byte(routes(strings.Join(entries, ","))))
		var got []string
		for key, text := range parseKeyfiles(config.Keyfiles)["eno1"]["ipv4"] {
			if strings.HasPrefix(key, "route") && !strings.HasSuffix(key, "_options") {
				got = append(got, text)
			}
		}
		slices.Sort(got)
		shuffled, _ := Parse("input.yaml", []byte(routes(strings.Join(rapid.Permutation(entries).Draw(t, "order"), ","))))
		if diff := cmp.Diff(slices.Sorted(maps.Keys(want)), got) + cmp.Diff(config.Keyfiles, shuffled.Keyfiles); diff != "" {
			t.Fatal(diff)
		}
	})
}
