package node

import (
	"context"
	"errors"

	"agentgen/internal/host"
	"agentgen/internal/plan"
)

func runService(ctx context.Context, p *plan.Plan, m *host.Machine) error {
	if err := m.AwaitAddress(ctx, p); err != nil {
		return err
	}
	return errors.New("this build has no server")
}
