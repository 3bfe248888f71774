// Package daemon runs a real server program for the length of a test.
package daemon

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"agentgen/test/testenv"
)

// startTimeout is generous because the machine may be loaded. A program that exits is noticed at once.
const startTimeout = 3 * time.Minute

// Process is a running program.
type Process struct {
	name, log string
	cmd       *exec.Cmd
	exited    chan struct{}
}

// Start runs a program until the test ends. The test is skipped when the program is missing.
func Start(t testing.TB, name string, args ...string) *Process {
	t.Helper()
	p := &Process{name: name, log: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	p.cmd = exec.Command(testenv.Program(t, name), args...)
	log, err := os.Create(p.log)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(p.Stop)
	return p
}

// Stop ends the program and waits until it has gone.
func (p *Process) Stop() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Await polls ready until it succeeds, and fails the test with the program's log if it never does.
func (p *Process) Await(t testing.TB, ready func() error) {
	t.Helper()
	deadline := time.After(startTimeout)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-p.exited:
			t.Fatalf("%s exited:\n%s", p.name, p.tail())
		case <-deadline:
			t.Fatalf("%s is not ready: %v\n%s", p.name, err, p.tail())
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// AwaitPort waits until the program accepts connections at a TCP address.
func (p *Process) AwaitPort(t testing.TB, address string) {
	t.Helper()
	p.Await(t, func() error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (p *Process) tail() []byte {
	data, _ := os.ReadFile(p.log)
	return data[max(0, len(data)-4096):]
}

// FreeAddress returns 127.0.0.1 with a TCP port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return l.Addr().String()
}
