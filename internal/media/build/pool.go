package build

import (
	"errors"
	"sync"

	"agentgen/pkg/image"
)

// Pool holds one copy of what the images of many sites have in common: each base ISO and each node. The zero value is
// ready, and safe for concurrent use.
type Pool struct{ made sync.Map }

type outcome struct {
	once  sync.Once
	value any
	err   error
}

// pooled returns what create gave the first caller with that key. Without a pool, every caller is the first.
func pooled[T any](p *Pool, key string, create func() (T, error)) (T, error) {
	if p == nil {
		return create()
	}
	slot, _ := p.made.LoadOrStore(key, new(outcome))
	o := slot.(*outcome)
	o.once.Do(func() { o.value, o.err = create() })
	return o.value.(T), o.err
}

// release closes a base, unless it is the pool's.
func (p *Pool) release(b *image.Base) error {
	if p != nil {
		return nil
	}
	return b.Close()
}

// Close releases the base ISOs. No output of the pool's media can be read afterwards.
func (p *Pool) Close() (err error) {
	for _, slot := range p.made.Range {
		if b, _ := slot.(*outcome).value.(*image.Base); b != nil {
			err = errors.Join(err, b.Close())
		}
	}
	return err
}
