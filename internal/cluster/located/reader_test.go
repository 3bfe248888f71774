package located

import (
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/pkg/yamltree"
)

func TestKeysAreLearntFromTheReads(t *testing.T) {
	hints := Hints{Homes: map[string][]string{"under pool": {"size"}}, Aliases: map[string]string{"count": "size"}}
	for text, want := range map[string]struct {
		// finding is a piece of the only one, and state is that of pool.size.
		finding  string
		state    cluster.State
		readings int
	}{
		"pool: {SIZE: 1}":            {"", cluster.Given, 1},
		"pool: {sizes: [1]}":         {"pool.size is required", cluster.Invalid, 1},
		"pool: {sise: 1}":            {`did you mean "size"`, cluster.Invalid, 2},
		"pool: {count: 1}":           {`did you mean "size"`, cluster.Invalid, 2},
		"size: 1":                    {"belongs under pool", cluster.Invalid, 2},
		"pool: {size: 1, colour: a}": {"use one of: size, sizes", cluster.Given, 2},
		"pool: {size: 1, Size: 2}":   {"duplicate-key", cluster.Given, 1},
		"pool: big":                  {"must be a mapping", cluster.Invalid, 1},
	} {
		readings := 0
		size, findings := Read(hints, func(r *Reader) cluster.Value[int] {
			readings++
			docs, _ := yamltree.Parse("a.yaml", []byte(text))
			size := r.Root(docs[0]).Get("pool").Get("size").Required("a size").Count()
			ListOf(r.Root(docs[0]).Get("pool").Get("sizes"), Field.Count)
			return size
		})
		if len(findings) != min(len(want.finding), 1) || !strings.Contains(findings.String(), want.finding) || size.State != want.state || readings != want.readings {
			t.Errorf("%s gives state %d after %d readings, and\n%swant %+v", text, size.State, readings, findings, want)
		}
	}
}
