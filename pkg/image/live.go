package image

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// Files of a live ISO.
const (
	pathEmbedArea = "images/ignition.img"
	pathKernel    = "images/pxeboot/vmlinuz"
	pathInitrd    = "images/pxeboot/initrd.img"
	pathRootFS    = "images/pxeboot/rootfs.img"
	pathIgnInfo   = "coreos/igninfo.json"
	pathKargs     = "coreos/kargs.json"
	pathFeatures  = "coreos/features.json"
	pathMiniso    = "coreos/miniso.dat"
)

// The architectures, as CoreOS spells them.
const (
	archX86   = "x86_64"
	archARM   = "aarch64"
	archPower = "ppc64le"
	archS390  = "s390x"
)

// live is a CoreOS live ISO, customised or not. Each feature is detected on its own, never by version.
type live struct {
	*volume
	arch string
	// area is what the boot loader loads as a second initrd. areaPath is its file, or empty if it is only part of one.
	area     *Image
	areaPath string
	// kargs is nil if the kernel arguments cannot be edited.
	kargs *kargAreas
	// initrdNetwork is set if the initramfs takes keyfiles from the area.
	initrdNetwork bool
	partitions    *partitions
}

func readLive(m *Image) (*live, error) {
	v, err := readVolume(m)
	if err != nil {
		return nil, err
	}
	l := &live{volume: v}
	if l.partitions, err = readPartitions(v); err != nil {
		return nil, err
	}
	l.arch = l.architecture()
	if err := l.findArea(); err != nil {
		return nil, err
	}
	if l.kargs, err = readKargs(v); err != nil {
		return nil, err
	}
	var features struct {
		Network bool `json:"live-initrd-network"`
	}
	if _, err := v.readJSON(pathFeatures, &features); err != nil {
		return nil, err
	}
	l.initrdNetwork = features.Network
	return l, nil
}

// readJSON decodes a file that the ISO need not have.
func (v *volume) readJSON(path string, into any) (found bool, err error) {
	data, err := v.readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return false, fmt.Errorf("%w: /%s: %w", ErrDamaged, path, err)
	}
	return true, nil
}

// architecture goes by the boot loaders, because an ISO does not state it.
func (l *live) architecture() string {
	switch {
	case l.has("images/cdboot.img"), l.has("generic.ins"):
		return archS390
	case l.has("isolinux/isolinux.bin"), l.hasX86Kernel():
		return archX86
	case l.has("ppc/bootinfo.txt"), l.has("boot/grub/grub.cfg") && !l.has("images/efiboot.img"):
		return archPower
	}
	return archARM
}

func (l *live) hasX86Kernel() bool {
	kernel, err := l.open(pathKernel)
	if err != nil {
		return false
	}
	magic, err := kernel.bytesAt(0x202, 4)
	return err == nil && string(magic) == "HdrS"
}

func (l *live) findArea() error {
	info := struct {
		File           string
		Offset, Length int64
	}{File: pathEmbedArea}
	if _, err := l.readJSON(pathIgnInfo, &info); err != nil {
		return err
	}
	file, err := l.open(info.File)
	if err == nil {
		_, err = l.stat(pathInitrd)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: the volume %q lacks /%s or /%s; use the \"live\" ISO of RHCOS, SCOS or Fedora CoreOS",
			ErrNotLiveISO, l.id, pathEmbedArea, pathInitrd)
	} else if err != nil {
		return err
	}
	if info.Length == 0 {
		info.Length = file.size - info.Offset
	}
	if !file.holds(info.Offset, info.Length) {
		return fmt.Errorf("%w: /%s points outside /%s", ErrDamaged, pathIgnInfo, info.File)
	}
	l.area = file.slice(info.Offset, info.Length)
	if l.area.size == file.size {
		l.areaPath = info.File
	}
	return nil
}

// customised reports whether the embed area holds anything but zeros.
func (l *live) customised() (bool, error) {
	buf := make([]byte, 64<<10)
	for r := l.area.reader(); ; {
		n, err := r.Read(buf)
		switch {
		case bytes.Count(buf[:n], []byte{0}) < n:
			return true, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		}
	}
}

// Offsets of the headers that ISOs had before the files under /coreos.
const (
	legacyKargsHeader = 32672
	legacyAreaHeader  = 32744
)

// withArchive returns the ISO with an archive appended, the embed area's file pointing at it, and these kernel arguments.
func (l *live) withArchive(archive *Image, args string) (*Image, error) {
	out := l.image.clone()
	if err := l.kargs.write(out, args); err != nil {
		return nil, err
	}
	out.align(sectorSize)
	start := out.size
	out.addImage(archive)
	out.align(sectorSize)
	// Mastering tools add this much, because some drives read ahead past the last file.
	out.addZeros(150 * sectorSize)

	for _, t := range l.trees {
		r, err := l.find(t, l.areaPath)
		if err != nil {
			return nil, fmt.Errorf("%w: its directory trees disagree: %w", ErrDamaged, err)
		}
		out.patch(r.at+recordExtent, bothEndian(start/sectorSize))
		out.patch(r.at+recordLength, bothEndian(archive.size))
		out.patch(t.descriptor+descriptorVolumeSize, bothEndian(out.size/sectorSize))
	}
	magic, err := out.bytesAt(legacyAreaHeader, 8)
	if err != nil {
		return nil, err
	}
	if string(magic) == "coreiso+" {
		out.patch(legacyAreaHeader+8, le.AppendUint64(le.AppendUint64(nil, uint64(start)), uint64(archive.size)))
	}
	l.partitions.grow(out)
	return out, nil
}
