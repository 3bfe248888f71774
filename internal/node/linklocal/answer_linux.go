package linklocal

import (
	"context"
	"io"
	"net"
	"sync"
)

// answer passes link-local connections on to the service, which is on this host. TLS runs through, end to end.
func (r *Route) answer(ctx context.Context) error {
	service := serviceAddress(r.plan)
	t, err := openTunnel(ctx, r.machine, service.Addr().WithZone(""), nil, r.tick)
	if err != nil {
		return err
	}
	defer t.close()
	var listener net.Listener
	if err := t.do(func() (err error) {
		listener, err = net.Listen("tcp6", service.String())
		return err
	}); err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer listener.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	running.Go(func() {
		defer stop()
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			running.Go(func() { r.relay(ctx, conn) })
		}
	})
	for r.pause(ctx) && r.job() == answering {
		continue
	}
	return nil
}

// relay ends when either side does, so the service's limits and timeouts hold for it too.
func (r *Route) relay(ctx context.Context, far net.Conn) {
	defer far.Close()
	near, err := r.ordinary().Dial(ctx)
	if err != nil {
		return
	}
	ctx, stop := context.WithCancel(ctx)
	defer near.Close()
	for _, ends := range [][2]net.Conn{{near, far}, {far, near}} {
		go func() {
			_, _ = io.Copy(ends[0], ends[1])
			stop()
		}()
	}
	<-ctx.Done()
	stop()
}
