package node

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/node/keeper"
	"agentgen/internal/node/server"
	"agentgen/internal/shared/plan"
)

// serveOnPort serves at plan.Port, which it shares with OpenShift's bootstrap if that is to run here.
func serveOnPort(ctx context.Context, m *host.Machine, config server.Config, renewal time.Duration) error {
	if !config.Plan.Mode.CreatesCluster() {
		return serve(ctx, m, config, func(context.Context) ([]net.Listener, error) {
			listener, err := listenOn(plan.Port)
			return []net.Listener{listener}, err
		})
	}
	shared := &sharedPort{Backend: config.Backend, machine: m, renewal: renewal}
	config.Backend = shared
	return serve(ctx, m, config, shared.listen)
}

// awaitRole returns once the machine is known to be the rendezvous host. That outlasts a change of the rendezvous address,
// and does not pass to a host that is later given the image's.
func awaitRole(ctx context.Context, m *host.Machine, config server.Config) error {
	if server.HasRun(config.StateDir) {
		return nil
	}
	slog.Info("Waiting to see whether this host gets the rendezvous address", "address", config.Plan.RendezvousIP)
	if err := m.AwaitAddress(ctx, config.Plan); err != nil {
		return err
	}
	if keeper.New(config.Plan, m).Led() {
		<-ctx.Done()
		return ctx.Err()
	}
	slog.Info("This host has the rendezvous address")
	return nil
}

// serve waits until the machine is the rendezvous host, and then listens and serves until ctx ends.
func serve(ctx context.Context, m *host.Machine, config server.Config, listen func(context.Context) ([]net.Listener, error)) error {
	if err := awaitRole(ctx, m, config); err != nil {
		return err
	}

	var console sync.WaitGroup
	defer console.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The server hands over codes one at a time and must not be kept waiting, so a new one displaces the last.
	codes := make(chan string, 1)
	config.OnPairingCode = func(code string, _ time.Time) {
		select {
		case <-codes:
		default:
		}
		codes <- code
	}
	console.Go(func() { showPairingCodes(ctx, m, codes) })

	service, err := server.New(config)
	if err != nil {
		return err
	}
	listeners, err := listen(ctx)
	if err != nil {
		return err
	}
	slog.Info("The page is up", "url", "http://"+config.Plan.ServiceAddress()+"/")
	return service.Serve(ctx, listeners...)
}

func showPairingCodes(ctx context.Context, m *host.Machine, codes <-chan string) {
	for {
		select {
		case code := <-codes:
			if err := showPairingCode(ctx, m, code); err != nil {
				slog.Warn("Cannot show the pairing code on the console", "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}
