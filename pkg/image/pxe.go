package image

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

// maxKernel limits the size of an unpacked kernel.
const maxKernel = 256 << 20

// PXE is what a host needs to boot from the network.
type PXE struct {
	Kernel *Image
	// Initrd is the base's initramfs followed by the payload.
	Initrd *Image
	RootFS *Image
	// KernelArgs are to be joined by spaces. They do not name the initrd, which iPXE needs under UEFI.
	KernelArgs []string
}

// PXE returns the files for a network boot. With no rootfsURL, the boot loader must load RootFS as a further initrd.
func (b *Base) PXE(p Payload, rootfsURL string) (*PXE, error) {
	args, err := b.networkArgs(p, rootfsURL, specialToKernel)
	if err != nil {
		return nil, err
	}
	archive, err := b.archive(p)
	if err != nil {
		return nil, err
	}
	pxe := &PXE{KernelArgs: args}
	if pxe.Kernel, err = b.plainKernel(); err != nil {
		return nil, b.source.named(err)
	}
	if pxe.RootFS, err = b.iso.open(pathRootFS); err != nil {
		return nil, b.source.named(err)
	}
	if pxe.Initrd, err = b.iso.open(pathInitrd); err != nil {
		return nil, b.source.named(err)
	}
	// The kernel looks for an uncompressed archive only at multiples of four bytes.
	pxe.Initrd.align(4)
	pxe.Initrd.addImage(archive)
	return pxe, nil
}

// kernel unpacks a gzip-compressed aarch64 kernel, which GRUB can start and iPXE cannot.
func (b *Base) kernel() (*Image, error) {
	kernel, err := b.iso.open(pathKernel)
	if err != nil {
		return nil, err
	}
	head, err := kernel.bytesAt(0, min(kernel.size, 8))
	if err != nil || compression(head) != "gzip" {
		return kernel, err
	}
	plain, err := gunzip(kernel)
	if err != nil {
		return nil, fmt.Errorf("%w: unpacking /%s: %w", ErrDamaged, pathKernel, err)
	}
	return plain, nil
}

// gunzip keeps the result in chunks, so that growing it copies nothing.
func gunzip(packed *Image) (*Image, error) {
	z, err := gzip.NewReader(packed.reader())
	if err != nil {
		return nil, err
	}
	z.Multistream(false)
	out := &Image{source: packed.source}
	for out.size <= maxKernel {
		chunk := bytes.NewBuffer(make([]byte, 0, copyBuffer+bytes.MinRead))
		n, err := chunk.ReadFrom(io.LimitReader(z, copyBuffer))
		out.addBytes(chunk.Bytes())
		if err != nil || n < copyBuffer {
			return out, err
		}
	}
	return nil, fmt.Errorf("it is larger than %d MiB", maxKernel>>20)
}
