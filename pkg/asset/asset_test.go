package asset_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"agentgen/pkg/asset"
)

func Example() {
	name := asset.Input[string]("name")
	greeting := asset.New("greeting", func(n *asset.Needs) asset.Build[string] {
		name := asset.Need(n, name)
		return func(_ context.Context, r *asset.Run) (string, error) { return "hello, " + name(r), nil }
	})

	var run asset.Run
	asset.Set(&run, name, "rack7")
	fmt.Println(asset.Get(context.Background(), &run, greeting))
	fmt.Print(asset.GraphOf(greeting).Mermaid())
	// Output:
	// hello, rack7 <nil>
	// flowchart LR
	//   n0["name"]
	//   n1["greeting"]
	//   n0 --> n1
}

// sum is an asset that adds its needs to what own returns.
func sum(name string, own func() (int, error), needs ...*asset.Asset[int]) *asset.Asset[int] {
	return asset.New(name, func(n *asset.Needs) asset.Build[int] {
		var values []func(*asset.Run) int
		for _, need := range needs {
			values = append(values, asset.Need(n, need))
		}
		return func(_ context.Context, r *asset.Run) (int, error) {
			total, err := own()
			for _, value := range values {
				total += value(r)
			}
			return total, err
		}
	})
}

func one() (int, error) { return 1, nil }

func TestDiamondBuildsEachOnceAndSiblingsTogether(t *testing.T) {
	var builds atomic.Int32
	root := sum("root", func() (int, error) { builds.Add(1); return 10, nil })
	meet := make(chan int)
	left := sum("left", func() (int, error) { meet <- 1; return 1, nil }, root)
	right := sum("right", func() (int, error) { return <-meet, nil }, root)
	top := sum(`"top"`, one, left, right)

	if got, err := asset.Get(t.Context(), new(asset.Run), top); got != 23 || err != nil || builds.Load() != 1 {
		t.Errorf("got %d, %v after %d builds of root", got, err, builds.Load())
	}
	if dot := asset.GraphOf(top, left).DOT(); strings.Count(dot, "->") != 4 || !strings.Contains(dot, `n3 [label="\"top\""]`) {
		t.Errorf("DOT:\n%s", dot)
	}
}

func TestFailureNamesItsAssetAndStopsDependants(t *testing.T) {
	cause := errors.New("no room")
	bad := sum("bad", func() (int, error) { return 0, cause })
	top := sum("top", func() (int, error) { t.Error("built without its dependency"); return 0, nil }, sum("good", one), bad)
	if _, err := asset.Get(t.Context(), new(asset.Run), top); !errors.Is(err, cause) || err.Error() != "bad: no room" {
		t.Errorf("got %v", err)
	}
}

func TestUnsetInputAndCancellation(t *testing.T) {
	if _, err := asset.Get(t.Context(), new(asset.Run), asset.Input[int]("size")); err == nil {
		t.Error("an unset input gave a value")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := asset.Get(ctx, new(asset.Run), sum("any", one)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
