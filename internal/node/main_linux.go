package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"agentgen/internal/node/backend/osinstall"
	"agentgen/internal/node/cabling"
	"agentgen/internal/node/host"
	"agentgen/internal/node/keeper"
	"agentgen/internal/node/preflight"
	"agentgen/internal/node/server"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/version"
)

const usage = `agentgen-node runs on a host that has booted an agentgen image. systemd starts it.

  agentgen-node config        on a generic image, wait for the config image and take the cluster from it
  agentgen-node network       write this host's network profiles, hostname and settings
  agentgen-node agent         report to the rendezvous host and carry out its orders
  agentgen-node serve         serve the page and the API, once this host has the rendezvous address
  agentgen-node console TTY   show the status and the form on this terminal, and then a login prompt
  agentgen-node version
`

// nicPatience is how long the boot waits for listed NICs. The agent configures any that come later.
const nicPatience = 10 * time.Second

var errUsage = errors.New("wrong usage")

// Main runs the program and returns its exit code.
func Main(args []string) int {
	// The journal adds the time.
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}})))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	switch err := run(ctx, args); {
	case errors.Is(err, errUsage):
		fmt.Fprint(os.Stderr, usage)
		return 2
	case err != nil && ctx.Err() == nil:
		slog.Error(err.Error())
		return 1
	}
	return 0
}

func run(ctx context.Context, args []string) error {
	if len(args) == 2 && args[0] == osinstall.JobCommand {
		return osinstall.RunJob(host.Local(), args[1], os.Stderr)
	}
	if len(args) == 2 && args[0] == "console" {
		return runConsole(ctx, host.Local(), args[1])
	}
	if len(args) != 1 {
		return errUsage
	}
	if args[0] == "version" {
		fmt.Println(version.String())
		return nil
	}
	if args[0] == "config" {
		return awaitConfig(ctx, host.Local(), 2*time.Second)
	}
	command, known := map[string]func(context.Context, *plan.Plan, *host.Machine) error{
		"network": runNetwork, "agent": runAgent, "serve": runService,
	}[args[0]]
	if !known {
		return errUsage
	}
	p, err := host.Local().ImagePlan()
	if err != nil {
		return err
	}
	return command(ctx, p, host.Local())
}

func runNetwork(ctx context.Context, p *plan.Plan, m *host.Machine) error {
	p = keeper.New(p, m).Plan() // Someone may restart the unit.
	return errors.Join(m.PrepareNetwork(ctx, p, nicPatience), m.WriteSettings(ctx, p))
}

func runAgent(ctx context.Context, image *plan.Plan, m *host.Machine) error {
	wire := cabling.New(m, time.Second) // It remembers, since a switch speaks seldom.
	return keeper.New(image, m).Run(ctx, func(ctx context.Context, term *keeper.Term) error {
		p := term.Plan
		ordinary, err := ordinaryClient(p, m)
		if err != nil {
			return err
		}
		agent := &Agent{
			Plan: p, Machine: m, Tick: time.Second,
			Checker: preflight.New(p, m, &preflight.Wire{}, time.Second), Worker: newWorker(p, m),
		}
		agent.connect(ordinary, wire)
		agent.Send = term.Through(agent.Send)
		agent.Run(ctx)
		return nil
	})
}

func runService(ctx context.Context, p *plan.Plan, m *host.Machine) error {
	return serveOnPort(ctx, m, server.Config{Plan: p, Backend: newBackend(p, m), Base: m.LiveLabel(), Console: true, StateDir: plan.StateDir}, redirectRenewal)
}
