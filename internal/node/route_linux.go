package node

import (
	"context"
	"sync"

	"agentgen/internal/node/cabling"
	"agentgen/internal/node/linklocal"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// wired is a Checker with the parts of an agent that work on the wire itself.
type wired struct {
	Checker
	plan  *plan.Plan
	route *linklocal.Route
	wire  *cabling.Listener
}

// connect gives an agent its way to the service, whose first choice is ordinary, and has it listen to its NICs.
func (a *Agent) connect(ordinary func() *api.Client, wire *cabling.Listener) *linklocal.Route {
	w := wired{a.Checker, a.Plan, linklocal.New(a.Plan, a.Machine, ordinary, a.Tick), wire}
	a.Checker, a.Send = w, func(ctx context.Context, report api.Report) (api.Orders, error) {
		w.wire.Describe(report.Inventory.Interfaces)
		return w.route.Report(ctx, report)
	}
	return w.route
}

func (w wired) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { w.route.Run(ctx) })
	group.Go(func() { w.wire.Run(ctx) })
	w.Checker.Run(ctx)
	group.Wait()
}

func (w wired) Order(orders api.Orders) {
	w.Checker.Order(orders)
	w.wire.Pause(orders.Installing)
}

// Cables is for the console.
func (w wired) Cables() []api.Cable { return w.wire.Cables() }

// Checks puts the cabling first, since it explains the others.
func (w wired) Checks() []api.Check { return append(w.wire.Checks(w.plan), w.Checker.Checks()...) }
