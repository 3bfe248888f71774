//go:build lab

package kube_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/follow/kube"
	"agentgen/test/kubeapi"
)

type configMap struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   kube.Meta         `json:"metadata"`
	Data       map[string]string `json:"data"`
}

func TestLabVerbs(t *testing.T) {
	server := kubeapi.Start(t, kubeapi.Options{})
	c, ctx, ref := server.Client, t.Context(), kube.ConfigMaps.In("default").Named("a")
	holds := func(err error, want map[string]string) (got configMap) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if err := c.Get(ctx, ref, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got.Data); diff != "" {
			t.Fatal(diff)
		}
		return got
	}
	if err := c.Get(ctx, ref, nil); !kube.IsNotFound(err) || kube.IsTransient(err) {
		t.Fatalf("a missing object gave %v", err)
	}
	object := configMap{"v1", "ConfigMap", kube.Meta{Name: "a", Labels: map[string]string{"x": "y"}}, map[string]string{"one": "1"}}
	stale := holds(c.Create(ctx, ref, object, nil), object.Data)
	holds(c.Patch(ctx, ref, map[string]any{"data": map[string]string{"two": "2"}}, nil), map[string]string{"one": "1", "two": "2"})
	if err := c.Patch(ctx, ref, stale, nil); !kube.IsConflict(err) {
		t.Fatalf("a stale patch gave %v", err)
	}
	object.Data = map[string]string{"three": "3"}
	holds(c.Apply(ctx, ref, object, nil), map[string]string{"one": "1", "two": "2", "three": "3"})
	for selector, want := range map[string]int{"x=y": 1, "x=z": 0} {
		if got, err := kube.List[configMap](ctx, c, ref, selector); err != nil || len(got) != want {
			t.Errorf("listing %s: %v, %v", selector, got, err)
		}
	}

	widgets := kube.Ref{APIVersion: "example.com/v1", Resource: "widgets"}
	server.InstallCRD(t, widgets, "Widget", false)
	server.Put(t, widgets.Named("w"), "Widget", `status: {conditions: [{type: Ready, status: "True"}]}`)
	var widget struct {
		Status struct{ Conditions kube.Conditions }
	}
	if err := c.Get(ctx, widgets.Named("w"), &widget); err != nil || !widget.Status.Conditions.True("Ready") {
		t.Errorf("the custom object is %+v, %v", widget, err)
	}

	server.Stop()
	if err := c.Get(ctx, ref, nil); !kube.IsUnreachable(err) {
		t.Errorf("a stopped server gave %v", err)
	}
}
