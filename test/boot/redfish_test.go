//go:build lab

package boot

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"agentgen/internal/boot/lab"
	"agentgen/internal/shared/api"
)

// background is an agentgen that runs until Ctrl-C.
type background struct {
	s      *site
	cmd    *exec.Cmd
	exited chan error

	mu     sync.Mutex
	output bytes.Buffer
}

func (b *background) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.Write(p)
}

func (b *background) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.output.String()
}

func (s *site) background(args ...string) *background {
	b := &background{s: s, cmd: s.command(args...), exited: make(chan error, 1)}
	b.cmd.Stdout, b.cmd.Stderr = b, b
	must(s.t, b.cmd.Start())
	go func() {
		b.exited <- b.cmd.Wait()
		close(b.exited)
	}()
	s.t.Cleanup(func() {
		if _ = b.interrupt(); s.t.Failed() {
			s.t.Logf("agentgen %s:\n%s", args[0], b)
		}
	})
	return b
}

// await waits for output that matches, and returns the match's last group.
func (b *background) await(pattern string) (found string) {
	b.s.t.Helper()
	eventually(b.s.t, pattern, func() error {
		if m := regexp.MustCompile(pattern).FindStringSubmatch(b.String()); m != nil {
			found = m[len(m)-1]
			return nil
		}
		if len(b.exited) > 0 {
			b.s.t.Fatalf("agentgen has ended: %v", <-b.exited)
		}
		return errors.New(b.String())
	})
	return found
}

func (b *background) interrupt() error {
	_ = b.cmd.Process.Signal(os.Interrupt)
	return <-b.exited
}

// TestLabRedfish types what a user would, who is given only the BMCs of a rack: discover, init, serve, boot and install.
func TestLabRedfish(t *testing.T) {
	long(t)
	rack, s := newSite(t, "manifests-examples/demo"), newSite(t)
	hardware, _ := guestHardware()
	running := rack.background("lab", "--redfish", "--port", "0", "--memory", strconv.Itoa(hardware.MemoryMiB))
	web := running.await(`open http://(127\.0\.0\.1:\d+)/`)
	state, err := lab.ReadState(lab.DirOf(rack.dir))
	must(t, err)
	t.Cleanup(func() {
		for _, g := range state.Guests {
			s.showOnFailure(g.Name, g.SerialLog, g.SSH)
		}
	})

	s.discoverRack(state.Guests)
	serving := s.background(s.building("serve", "--listen", "127.0.0.1:0")...)
	image := serving.await(`(?m)^iso +(\S+)`)
	if out := s.run("boot", "--check"); strings.Count(out, "found powered off") != 3 {
		t.Fatalf("want three machines that are off:\n%s", out)
	}
	if out := s.run("boot", "--yes", "--image-url", image); strings.Count(out, "is booting") != 3 {
		t.Fatalf("want three machines booting:\n%s", out)
	}
	s.awaitOverview(web, "the cluster is ready", func(o *api.Overview) error {
		if o.Phase != api.PhaseReady || len(o.Hosts) != 3 {
			return fmt.Errorf("the phase is %s", o.Phase)
		}
		return nil
	})
	s.checkListing(web, "master-0", "master-1", "master-2")
	if saved, _ := filepath.Glob(s.path("output/*.iso")); len(saved) > 0 {
		t.Errorf("the image was to be streamed, yet there is %v", saved)
	}

	s.run("install", "--yes", "--address", web)
	for _, g := range state.Guests {
		eventually(t, g.Name+" runs from its disk", func() error {
			name, err := s.sshTo(g.SSH, "grep -q agentgen.installed= /proc/cmdline && uname -n")
			if err == nil && strings.TrimSpace(name) != g.Name {
				t.Errorf("%s calls itself %s", g.Name, name)
			}
			return err
		})
	}

	// With no URL, boot serves the image itself, after it has emptied the drive.
	again := rack.background(rack.building("boot", "--lab", "--yes", "--host", "master-2")...)
	again.await(`master-2 .* is booting .*found powered on.*ejected agent.x86_64.iso(?s:.*)Serving the image`)
	must(t, again.interrupt())

	if n := processesIn(rack.dir); n != 3 {
		t.Errorf("%d guests run, want 3", n)
	}
	must(t, running.interrupt())
	left, _ := filepath.Glob(rack.path("output/lab/[^.]*"))
	if n := processesIn(rack.dir); n != 0 || len(left) != 3 {
		t.Errorf("Ctrl-C left %d guests and %v, want only three serial logs", n, left)
	}
}

// processesIn counts the guests whose working directory is dir.
func processesIn(dir string) (n int) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		cwd, _ := os.Readlink(process + "/cwd")
		if line, _ := os.ReadFile(process + "/cmdline"); cwd == dir && bytes.Contains(line, []byte("q35")) {
			n++
		}
	}
	return n
}
