package image

import (
	"fmt"
	"io"
)

// Contents is what a live ISO holds.
type Contents struct {
	Size         int64
	VolumeID     string
	Architecture string
	// Minimal is set for an ISO with no root file system.
	Minimal bool
	// HasMinimal is set for an ISO that describes its minimal twin.
	HasMinimal bool
	// Customised is set when the embed area is in use.
	Customised bool
	// Payload is empty for an untouched ISO, but for KernelArgs: the whole command line, if the ISO tells it.
	Payload Payload
}

// Read reads a live ISO back, whether it is untouched, ours, or customised by another tool.
func Read(r io.ReaderAt, size int64) (*Contents, error) {
	return readContents(&source{ReaderAt: r, size: size})
}

// ReadFile is [Read] for a file or a block device.
func ReadFile(path string) (*Contents, error) {
	src, err := openSource(path)
	if err != nil {
		return nil, err
	}
	defer src.file.Close()
	c, err := readContents(src)
	return c, src.named(err)
}

// Extract returns one file of any ISO 9660 image, live or not.
func Extract(r io.ReaderAt, size int64, path string) (*Image, error) {
	v, err := readVolume((&source{ReaderAt: r, size: size}).whole())
	if err != nil {
		return nil, err
	}
	return v.open(path)
}

func readContents(src *source) (*Contents, error) {
	iso, err := readLive(src.whole())
	if err != nil {
		return nil, err
	}
	c := &Contents{
		Size: src.size, VolumeID: iso.id, Architecture: iso.arch,
		Minimal: !iso.has(pathRootFS), HasMinimal: iso.has(pathMiniso),
	}
	if c.Customised, err = iso.customised(); err != nil {
		return nil, err
	}
	if c.Customised {
		if c.Payload, err = readArchive(iso.area.reader()); err != nil {
			return nil, fmt.Errorf("%w: reading its embedded archive: %w", ErrDamaged, err)
		}
	}
	if iso.kargs != nil {
		c.Payload.KernelArgs = splitArgs(iso.kargs.current)
	}
	return c, nil
}
