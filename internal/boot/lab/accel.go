package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"agentgen/internal/shared/atomicfile"
	"agentgen/pkg/image"
)

// Accel is how QEMU runs the guests' code.
type Accel string

// The accelerators. Auto takes KVM if a probe guest really runs under it, and TCG, which emulates, otherwise.
const (
	Auto Accel = "auto"
	KVM  Accel = "kvm"
	TCG  Accel = "tcg"
)

// probeLimit is several times what a kernel needs even under emulation.
const probeLimit = 10 * time.Second

func (a Accel) args(cpu string, memoryMiB int) []string {
	if a == KVM {
		return []string{"-accel", "kvm", "-cpu", "host"}
	}
	// QEMU's own translation cache, of 1 GiB, would double the memory that a small guest takes, while a large guest
	// runs more code than a small cache holds.
	return []string{"-accel", fmt.Sprint("tcg,tb-size=", min(max(memoryMiB/2, 128), 1024)), "-cpu", cpu}
}

// accelFor settles Auto, the first time that a guest starts with a medium whose kernel can serve as the probe.
func (l *Lab) accelFor(medium string) Accel {
	l.probing.Lock()
	defer l.probing.Unlock()
	if l.cfg.Accel == KVM || l.cfg.Accel == TCG {
		return l.cfg.Accel
	}
	if medium == "" || !l.platform.native() {
		return TCG
	}
	l.cfg.Accel = KVM
	if err := l.probeKVM(medium); err != nil {
		l.cfg.Logf("Emulating the processors, which is slow, because KVM does not work here: %v", err)
		l.cfg.Accel = TCG
	}
	return l.cfg.Accel
}

func (l *Lab) probeKVM(medium string) error {
	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	_ = device.Close()
	kernel := filepath.Join(l.scratch, "probe-kernel")
	defer os.Remove(kernel)
	if err := extractKernel(medium, kernel); err != nil {
		return fmt.Errorf("no kernel to try it with: %w", err)
	}
	return l.platform.probe(l.qemu, KVM, kernel, probeLimit)
}

// probe boots a kernel with no root file system. To panic for want of one, it must have started all the way.
// An open /dev/kvm proves nothing: under some hypervisors it gives guests that hang.
func (p platform) probe(qemu string, accel Accel, kernel string, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, qemu, append(accel.args(p.cpu, 512), "-machine", p.machine, "-m", "512", "-nodefaults", "-display", "none",
		"-no-reboot", "-serial", "stdio", "-kernel", kernel, "-append", "console="+p.console+" quiet panic=-1")...)
	cmd.SysProcAttr, cmd.WaitDelay = childAttributes(), time.Second
	out, _ := cmd.CombinedOutput()
	switch {
	case strings.Contains(string(out), "Unable to mount root fs"):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("a probe guest did not start within %s", limit)
	}
	first, _, _ := strings.Cut(string(out), "\n")
	return fmt.Errorf("a probe guest failed: %s", first)
}

func extractKernel(iso, to string) error {
	f, err := os.Open(iso)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	kernel, err := image.Extract(f, info.Size(), "images/pxeboot/vmlinuz")
	if err != nil {
		return err
	}
	return atomicfile.Write(to, 0o600, func(out *os.File) error {
		_, err := kernel.WriteRange(out, 0, kernel.Size())
		return err
	})
}
