package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"agentgen/internal/boot/lab/fabric"
)

// Lab is a running lab.
type Lab struct {
	// Guests are in the order of Config.Machines.
	Guests []*Guest

	cfg      Config
	platform platform
	qemu     string
	lock     *flock.Flock
	fabric   *fabric.Fabric
	uplink   *process
	// scratch holds disks and the like. sockets is apart from it because a socket's path must be short.
	scratch, sockets string
	listeners        []net.Listener
	bmcs             []*http.Server
	probing          sync.Mutex
}

// Start makes the network and the guests, which are powered off. The caller must call Close.
func Start(cfg Config) (_ *Lab, err error) {
	if cfg.Logf == nil {
		cfg.Logf = func(string, ...any) {}
	}
	l := &Lab{cfg: cfg}
	if l.platform, err = platformFor(cfg.Architecture); err != nil {
		return nil, err
	}
	if cfg.Accel == KVM && !l.platform.native() {
		return nil, fmt.Errorf("KVM cannot run %s guests on this machine: use --accel tcg", l.platform.arch)
	}
	if l.qemu, err = l.platform.findQEMU(); err != nil {
		return nil, err
	}
	if err := l.prepareNetwork(); err != nil {
		return nil, err
	}
	if err := l.lockDir(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Close())
		}
	}()
	if err := l.makeDirs(); err != nil {
		return nil, err
	}
	for i, m := range cfg.Machines {
		g, err := l.newGuest(i, m)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Name, err)
		}
		l.Guests = append(l.Guests, g)
	}
	if l.fabric != nil {
		if err := l.startUplink(); err != nil {
			return nil, fmt.Errorf("forwarding the guests' ports: %w", err)
		}
	}
	return l, nil
}

func (l *Lab) prepareNetwork() error {
	if l.cfg.Bridge != "" {
		if _, err := net.InterfaceByName(l.cfg.Bridge); err != nil {
			return fmt.Errorf("this machine has no bridge named %q: 'ip link show type bridge' lists them", l.cfg.Bridge)
		}
		return nil
	}
	network, err := l.cfg.fabricConfig()
	if err == nil {
		l.fabric = fabric.New(network)
	}
	return err
}

func (l *Lab) lockDir() error {
	if err := os.MkdirAll(l.cfg.Dir, 0o700); err != nil {
		return err
	}
	l.lock = flock.New(filepath.Join(l.cfg.Dir, ".lock"))
	locked, err := l.lock.TryLock()
	if err == nil && !locked {
		return fmt.Errorf("another lab is running in %s: stop it first", l.cfg.Dir)
	}
	return err
}

func (l *Lab) makeDirs() (err error) {
	// Whatever is there was left by a lab that was killed.
	l.scratch = filepath.Join(l.cfg.Dir, "disks")
	if err := errors.Join(os.RemoveAll(l.scratch), os.Mkdir(l.scratch, 0o700)); err != nil {
		return err
	}
	l.sockets, err = os.MkdirTemp("", "agentgen-lab")
	return err
}

// Guest returns the guest of that name, or nil.
func (l *Lab) Guest(name string) *Guest {
	for _, g := range l.Guests {
		if strings.EqualFold(g.Name, name) {
			return g
		}
	}
	return nil
}

// Close stops every process and removes the disks. The serial logs stay.
func (l *Lab) Close() error {
	for _, g := range l.Guests {
		g.close()
	}
	if l.uplink != nil {
		l.uplink.kill()
	}
	for _, listener := range l.listeners {
		_ = listener.Close()
	}
	for _, server := range l.bmcs {
		_ = server.Close()
	}
	return errors.Join(os.RemoveAll(filepath.Join(l.cfg.Dir, stateFile)), os.RemoveAll(l.scratch), os.RemoveAll(l.sockets), l.lock.Unlock())
}

func (l *Lab) socket(name string) string { return filepath.Join(l.sockets, name) }

// listen serves each connection to a new socket, and returns the socket's path.
func (l *Lab) listen(name string, serve func(net.Conn)) (string, error) {
	listener, err := net.Listen("unix", l.socket(name))
	if err != nil {
		return "", err
	}
	l.listeners = append(l.listeners, listener)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(conn)
		}
	}()
	return l.socket(name), nil
}

// PowerOn starts every guest. It stops early, with no error, when ctx is cancelled.
func (l *Lab) PowerOn(ctx context.Context) error {
	for _, g := range l.Guests {
		if ctx.Err() != nil {
			break
		}
		if err := g.PowerOn(); err != nil {
			return err
		}
	}
	return nil
}
