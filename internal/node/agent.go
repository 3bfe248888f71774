// Package node is the program that runs on each host: it sets up the network, reports, and on one host serves.
package node

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

const reportTimeout = 10 * time.Second

// Checker makes a host's own checks, over and over.
type Checker interface {
	// Run works until ctx ends.
	Run(ctx context.Context)
	// Order hands over the latest orders. It does not block.
	Order(orders api.Orders)
	// Checks returns the latest results, without waiting for the network.
	Checks() []api.Check
}

// Agent reports a host to the service and carries out its orders. Every report is whole, so the agent needs
// no more than to keep trying to outlast a restart of the service, of the network or of itself.
type Agent struct {
	Plan    *plan.Plan
	Machine *host.Machine
	// Send delivers one report.
	Send    func(context.Context, api.Report) (api.Orders, error)
	Checker Checker
	Worker  backend.Worker
	// Tick is the pause before trying again, and between looks at the console.
	Tick time.Duration

	// upload answers the service's current request for logs.
	upload *upload

	mu sync.Mutex
	// contact is written by the reporting loop and read by the console.
	contact contact
}

// contact is the outcome of the latest report. Orders are the last that arrived.
type contact struct {
	tried       bool
	err         error
	orders      api.Orders
	installedOn string
}

// Run works until ctx ends.
func (a *Agent) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { a.Checker.Run(ctx) })
	group.Go(func() { a.Worker.Run(ctx) })
	group.Go(func() { a.repeat(ctx, "Reporting to "+a.Plan.ServiceAddress(), a.report) })
	group.Go(func() { a.repeat(ctx, "Writing to the console", a.updateConsole) })
	group.Wait()
}

// repeat calls step until ctx ends, pausing as long as it asks, or else for Tick. It logs an error once, not each time.
func (a *Agent) repeat(ctx context.Context, what string, step func(context.Context) (time.Duration, error)) {
	lastError := ""
	for {
		pause, err := step(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && err.Error() != lastError:
			lastError = err.Error()
			slog.Warn(what+" failed, and is tried again", "error", err)
		case err == nil && lastError != "":
			lastError = ""
			slog.Info(what + " works now")
		}
		if pause <= 0 {
			pause = a.Tick
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

func (a *Agent) lastContact() contact {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.contact
}

func (a *Agent) report(ctx context.Context) (time.Duration, error) {
	now := a.lastContact()
	report, err := a.gather(ctx, now.orders.SendLogs)
	var orders api.Orders
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, reportTimeout)
		defer cancel()
		orders, err = a.Send(ctx, report)
	}
	if err == nil {
		now.orders = orders
		if report.Logs != nil {
			a.upload.delivered()
		}
		a.Checker.Order(orders)
		a.Worker.Order(orders.Task)
	}
	now.tried, now.err, now.installedOn = true, err, report.InstalledOn
	a.mu.Lock()
	defer a.mu.Unlock()
	a.contact = now
	if orders.SendLogs != "" && (a.upload == nil || !a.upload.done) {
		if report.Logs != nil && report.Logs.Journal == "" {
			return 0, nil // More reports would only slow the reading of the journal.
		}
		return time.Millisecond, nil // Someone is waiting for the download.
	}
	return time.Duration(orders.NextReportMillis) * time.Millisecond, err
}

func (a *Agent) gather(ctx context.Context, logsRequest string) (report api.Report, err error) {
	if report.HostID, err = a.Machine.ID(a.Plan); err != nil {
		return report, err
	}
	if report.Inventory, err = a.Machine.Inventory(); err != nil {
		return report, err
	}
	if report.InstalledOn, err = a.Machine.InstalledOn(a.Plan, report.Inventory.Disks); err != nil {
		return report, err
	}
	report.Logs = a.nextLogs(ctx, logsRequest)
	report.BootID, report.Checks, report.Work, report.Time = a.Machine.BootID(), a.Checker.Checks(), a.Worker.Work(), time.Now()
	return report, nil
}
