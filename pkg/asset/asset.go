// Package asset is a typed graph of build steps. Each step is built once, at the same time as those it does not need.
//
// Declare assets as package variables: a dependency cycle then fails to compile.
package asset

import (
	"context"
	"fmt"
	"sync"
)

// Node is an Asset of any type.
type Node interface{ node() *step }

// step is the untyped part of an Asset. Its address is the asset's identity.
type step struct {
	name  string
	needs []*step
	build func(context.Context, *Run) (any, error)
}

// Asset is a step that yields a T.
type Asset[T any] struct{ step step }

func (a *Asset[T]) node() *step { return &a.step }

// Build makes an asset's value. All that the asset needs is ready when it is called.
type Build[T any] func(context.Context, *Run) (T, error)

// Needs collects the dependencies of an asset while it is declared.
type Needs struct{ steps []*step }

// New declares an asset. declare names its dependencies with Need and returns the function that builds it.
func New[T any](name string, declare func(*Needs) Build[T]) *Asset[T] {
	var needs Needs
	build := declare(&needs)
	return &Asset[T]{step{name, needs.steps, func(ctx context.Context, r *Run) (any, error) { return build(ctx, r) }}}
}

// Input declares an asset whose value the caller gives with Set.
func Input[T any](name string) *Asset[T] {
	return &Asset[T]{step{name: name, build: func(context.Context, *Run) (any, error) {
		return nil, fmt.Errorf("the input %q was not set", name)
	}}}
}

// Need makes a a dependency, and returns the function that gives its value inside a Build.
func Need[T any](n *Needs, a *Asset[T]) func(*Run) T {
	n.steps = append(n.steps, &a.step)
	return func(r *Run) T {
		res, _ := r.claim(&a.step)
		value, _ := res.value.(T)
		return value
	}
}

// Run remembers the outcome of each asset, failures included. The zero value is ready, and safe for concurrent use.
type Run struct {
	mu      sync.Mutex
	results map[*step]*result
}

type result struct {
	done  chan struct{}
	value any
	err   error
}

// Set gives a its value, so that it is never built. Call it before the first Get.
func Set[T any](r *Run, a *Asset[T], value T) {
	res, first := r.claim(&a.step)
	res.value = value
	if first {
		close(res.done)
	}
}

// Get returns the value of a, building it and what it needs if that has not been done.
func Get[T any](ctx context.Context, r *Run, a *Asset[T]) (T, error) {
	res := r.get(ctx, &a.step)
	value, _ := res.value.(T)
	return value, res.err
}

// claim returns the slot for s, and whether the caller is the first to ask and so must fill it.
func (r *Run) claim(s *step) (*result, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if res, ok := r.results[s]; ok {
		return res, false
	}
	if r.results == nil {
		r.results = map[*step]*result{}
	}
	r.results[s] = &result{done: make(chan struct{})}
	return r.results[s], true
}

func (r *Run) get(ctx context.Context, s *step) *result {
	res, first := r.claim(s)
	if first {
		res.value, res.err = r.build(ctx, s)
		close(res.done)
	}
	<-res.done
	return res
}

// build waits for every dependency, so that no work outlives a failed Get, and reports the first failure as declared.
func (r *Run) build(ctx context.Context, s *step) (any, error) {
	errs := make([]error, len(s.needs))
	var wg sync.WaitGroup
	for i, need := range s.needs {
		if i == len(s.needs)-1 {
			errs[i] = r.get(ctx, need).err
		} else {
			wg.Go(func() { errs[i] = r.get(ctx, need).err })
		}
	}
	wg.Wait()
	for _, err := range append(errs, ctx.Err()) {
		if err != nil {
			return nil, err
		}
	}
	value, err := s.build(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return value, nil
}
