package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

const (
	// innerPort is where the service listens when OpenShift's bootstrap is to run beside it, since the cloud-credential
	// operator must bind plan.Port. Nothing in bootstrap uses it.
	innerPort = 8480
	// redirectRenewal is the longest that the service stays out of reach after someone has flushed the firewall.
	redirectRenewal = 5 * time.Second
)

func listenOn(port int) (net.Listener, error) { return net.Listen("tcp", fmt.Sprintf(":%d", port)) }

// sharedPort lets other machines reach the service at plan.Port while that port stays free on this one.
// As a back end, it holds back the install for as long as it cannot.
type sharedPort struct {
	backend.Backend
	machine *host.Machine
	renewal time.Duration
	// trouble is nil while the redirect stands.
	trouble atomic.Pointer[api.Check]
}

// listen opens innerPort, and keeps the redirect up until ctx ends. The redirect is left behind, so that
// during a restart of the service nobody's request goes to bootstrap.
func (s *sharedPort) listen(ctx context.Context) ([]net.Listener, error) {
	inner, err := listenOn(innerPort)
	if err != nil {
		return nil, err
	}
	if s.redirect(ctx) {
		go s.renew(ctx, func() {})
		return []net.Listener{inner}, nil
	}
	// The port is borrowed, so that there is a page to say what is wrong.
	outer, err := listenOn(plan.Port)
	if err != nil {
		return nil, errors.Join(err, inner.Close())
	}
	go s.renew(ctx, func() { _ = outer.Close() })
	return []net.Listener{inner, outer}, nil
}

func (s *sharedPort) renew(ctx context.Context, redirected func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.renewal):
		}
		if s.redirect(ctx) {
			redirected()
		}
	}
}

func (s *sharedPort) redirect(ctx context.Context) bool {
	limited, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	err := s.machine.RedirectPort(limited, plan.Port, innerPort)
	if err == nil || ctx.Err() != nil {
		s.trouble.Store(nil)
		return err == nil
	}
	cause, _, _ := strings.Cut(err.Error(), "\n") // nft goes on to quote the rule
	check := api.Check{
		ID: "bootstrap-port", Category: "network", Status: api.Failure,
		Message: fmt.Sprintf("The rendezvous host cannot leave port %d free, and OpenShift's bootstrap needs it: %s.", plan.Port, cause),
		Tried:   fmt.Sprintf("Ran nft to redirect port %d to %d.", plan.Port, innerPort),
		Fix:     "Make the image from the release's own CoreOS ISO, which has nft and the kernel's NAT modules.",
	}
	if old := s.trouble.Swap(&check); old == nil || old.Message != check.Message {
		slog.Error("Cannot redirect the page's port, and trying again", "error", err)
	}
	return false
}

// Step implements backend.Backend.
func (s *sharedPort) Step(ctx context.Context, in backend.Intent) backend.Status {
	status := s.Backend.Step(ctx, in)
	if check := s.trouble.Load(); check != nil {
		status.Checks = slices.Concat([]api.Check{*check}, status.Checks)
		if status.Phase == api.PhaseReady {
			status.Phase = api.PhaseDiscovering
		}
	}
	return status
}

// ordinaryClient returns a function that gives the client of the rendezvous address. The redirect does not apply to
// the rendezvous host itself, which goes to innerPort.
func ordinaryClient(p *plan.Plan, m *host.Machine) (func() *api.Client, error) {
	outer, err := api.NewClient(p.ServiceAddress(), p.Auth.TLSCert, p.Auth.HostToken)
	if err != nil || !p.Mode.CreatesCluster() {
		return func() *api.Client { return outer }, err
	}
	inner, err := api.NewClient(netip.AddrPortFrom(p.RendezvousIP, innerPort).String(), p.Auth.TLSCert, p.Auth.HostToken)
	return func() *api.Client {
		// A listing fails only when a change interrupts it, which costs one report.
		if links, _ := m.Kernel.Links(); host.Holds(links, p.RendezvousIP) {
			return inner
		}
		return outer
	}, err
}
