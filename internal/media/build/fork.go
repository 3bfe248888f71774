package build

import (
	"context"
	"errors"

	"agentgen/internal/input"
	"agentgen/pkg/asset"
)

// Fork returns media that give the same outputs, and keep them to themselves: to drop the fork frees them. Do not close it.
func (m *Media) Fork(ctx context.Context) (*Media, error) {
	fork, from, to := *m, m.Run, new(asset.Run)
	fork.Run = to
	return &fork, errors.Join(
		carry(ctx, from, to, input.Checked), carry(ctx, from, to, options), carry(ctx, from, to, clusterPlan),
		carry(ctx, from, to, baseFile), carry(ctx, from, to, base), carry(ctx, from, to, auth),
	)
}

func carry[T any](ctx context.Context, from, to *asset.Run, a *asset.Asset[T]) error {
	value, err := asset.Get(ctx, from, a)
	asset.Set(to, a, value)
	return err
}
