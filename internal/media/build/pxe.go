package build

import (
	"fmt"
	"slices"
	"strings"

	"agentgen/pkg/image"
)

// Names are openshift-install's file names for one architecture.
type Names struct{ ISO, Kernel, Initrd, RootFS, Script string }

// NamesFor returns the names for x86_64 or aarch64.
func NamesFor(architecture string) Names {
	stem := "agent." + architecture
	return Names{stem + ".iso", stem + "-vmlinuz", stem + "-initrd.img", stem + "-rootfs.img", stem + ".ipxe"}
}

// PXE is what a host needs to boot from the network.
type PXE struct {
	*image.PXE
	// Script is for iPXE. It is nil when no URL is known for the files.
	Script []byte
}

func newPXE(b *image.Base, load image.Payload, baseURL string) (*PXE, error) {
	if baseURL == "" {
		files, err := b.PXE(load, "")
		return &PXE{PXE: files}, err
	}
	names := NamesFor(b.Architecture())
	files, err := b.PXE(load, baseURL+"/"+names.RootFS)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(files.KernelArgs, specialToIPXE); i >= 0 {
		return nil, fmt.Errorf("iPXE would take the kernel argument %q for part of its script: remove it", files.KernelArgs[i])
	}
	// Under UEFI the kernel finds the initrd only by name.
	script := fmt.Appendf(nil, "#!ipxe\ninitrd --name initrd %[1]s/%[2]s\nkernel %[1]s/%[3]s initrd=initrd %[4]s\nboot\n",
		baseURL, names.Initrd, names.Kernel, strings.Join(files.KernelArgs, " "))
	return &PXE{files, script}, nil
}

func specialToIPXE(arg string) bool {
	return arg == "&&" || arg == "||" || arg == ";" || strings.HasPrefix(arg, "#") || strings.Contains(arg, "${")
}
