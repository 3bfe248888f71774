package lab

import (
	"cmp"
	"fmt"
	"os/exec"
	"runtime"

	"agentgen/internal/shared/engine"
	"agentgen/pkg/image"
)

// platform is how QEMU plays the machines of one architecture.
type platform struct {
	arch, goarch string
	// machine is the board, and family how the firmware's descriptors begin its name.
	machine, family string
	// cpu is the emulated processor, and newerCPU one that RHEL 10 runs on.
	cpu, newerCPU    string
	console, display string
	// legacy is set where there is a BIOS and an IDE controller.
	legacy bool
	// qemuPackages and firmwarePackages say what to install.
	qemuPackages, firmwarePackages string
}

var platforms = []platform{{
	arch: "x86_64", goarch: "amd64", machine: "q35", family: "pc-q35", console: "ttyS0", display: "VGA", legacy: true,
	// These are x86-64-v2 and x86-64-v3. QEMU's own models of the second have features that it cannot emulate.
	cpu: "Nehalem", newerCPU: "Nehalem,+xsave,+avx,+avx2,+bmi1,+bmi2,+f16c,+fma,+abm,+movbe",
	qemuPackages:     "Debian: qemu-system-x86; Fedora: qemu-kvm; Homebrew: qemu",
	firmwarePackages: "Debian: ovmf; Fedora: edk2-ovmf",
}, {
	arch: "aarch64", goarch: "arm64", machine: "virt,gic-version=max", family: "virt", console: "ttyAMA0", display: "virtio-gpu-pci",
	// Later models authenticate pointers, which is very slow to emulate.
	cpu: "neoverse-n1", newerCPU: "neoverse-n1",
	qemuPackages:     "Debian: qemu-system-arm; Fedora: qemu-system-aarch64; Homebrew: qemu",
	firmwarePackages: "Debian: qemu-efi-aarch64; Fedora: edk2-aarch64",
}}

func platformFor(arch string) (platform, error) {
	for _, p := range platforms {
		if p.arch == cmp.Or(arch, platforms[0].arch) {
			return p, nil
		}
	}
	return platform{}, fmt.Errorf("the cluster is %s, and the lab runs only x86_64 and aarch64 guests", arch)
}

// native reports whether this machine can run the platform's code without emulating it.
func (p platform) native() bool { return p.goarch == runtime.GOARCH }

func (p platform) findQEMU() (string, error) {
	program := "qemu-system-" + p.arch
	path, err := exec.LookPath(program)
	if err != nil && p.native() {
		path, err = exec.LookPath("/usr/libexec/qemu-kvm")
	}
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH: install QEMU 7.2 or later (%s)", program, p.qemuPackages)
	}
	return path, nil
}

// cpuFor returns the processor to emulate for an image. Only one that needs the newer gets it, since it is slower.
func (p platform) cpuFor(medium string) string {
	if contents, err := image.ReadFile(medium); err == nil && engine.ParseBase(contents.VolumeID).NeedsNewerCPU() {
		return p.newerCPU
	}
	return p.cpu
}
