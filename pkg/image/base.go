package image

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Base is an untouched CoreOS live ISO for x86_64 or aarch64, from which images are made. It is only read.
type Base struct {
	source *source
	iso    *live
	// twin and plainKernel are costly, and the same for every payload.
	twin        func() (*live, error)
	plainKernel func() (*Image, error)
}

// Open opens and checks a base ISO.
func Open(path string) (*Base, error) {
	src, err := openSource(path)
	if err != nil {
		return nil, err
	}
	b, err := newBase(src)
	if err != nil {
		return nil, errors.Join(src.named(err), src.file.Close())
	}
	return b, nil
}

// NewBase checks a base ISO that is not in a file.
func NewBase(r io.ReaderAt, size int64) (*Base, error) {
	return newBase(&source{ReaderAt: r, size: size})
}

func newBase(src *source) (*Base, error) {
	iso, err := readLive(src.whole())
	if err != nil {
		return nil, err
	}
	if iso.arch != archX86 && iso.arch != archARM {
		return nil, fmt.Errorf("%w: the ISO is for %s, which is not supported; only %s and %s images can be made",
			ErrArchitecture, iso.arch, archX86, archARM)
	}
	customised, err := iso.customised()
	switch {
	case err != nil:
		return nil, err
	case customised:
		return nil, fmt.Errorf("%w: it holds an Ignition config or network settings; use the ISO as it was downloaded", ErrCustomised)
	case !iso.has(pathRootFS):
		return nil, fmt.Errorf("%w: it has no /%s, so it is a minimal ISO; use the full one", ErrNotLiveISO, pathRootFS)
	case iso.areaPath == "":
		return nil, fmt.Errorf("%w: its embed area is not a file of its own", ErrUnsupported)
	}
	b := &Base{source: src, iso: iso}
	b.twin, b.plainKernel = sync.OnceValues(b.minimalTwin), sync.OnceValues(b.kernel)
	return b, nil
}

// Close releases the file. The base's images cannot be read afterwards.
func (b *Base) Close() error {
	if b.source.file == nil {
		return nil
	}
	return b.source.file.Close()
}

// Architecture returns x86_64 or aarch64.
func (b *Base) Architecture() string { return b.iso.arch }

// VolumeID returns the ISO's label, which names the operating system and its version.
func (b *Base) VolumeID() string { return b.iso.id }

// CheckArchitecture fails unless the base is for the cluster's architecture.
func (b *Base) CheckArchitecture(cluster string) error {
	if cluster == b.iso.arch {
		return nil
	}
	return b.source.named(fmt.Errorf("%w: the ISO is for %s and the cluster is %s; use the %s live ISO, or change the cluster's architecture",
		ErrArchitecture, b.iso.arch, cluster, cluster))
}

// Full returns the whole ISO with the payload added.
func (b *Base) Full(p Payload) (*Image, error) {
	args, err := appendArgs(splitArgs(b.iso.kargs.text()), p.KernelArgs, specialToGRUB)
	if err != nil {
		return nil, err
	}
	return b.customise(b.iso, p, args)
}

func (b *Base) customise(iso *live, p Payload, args []string) (*Image, error) {
	archive, err := b.archive(p)
	if err != nil {
		return nil, err
	}
	out, err := iso.withArchive(archive, strings.Join(args, " "))
	return out, b.source.named(err)
}

func (b *Base) archive(p Payload) (*Image, error) {
	if len(p.Keyfiles) > 0 && !b.iso.initrdNetwork {
		return nil, b.source.named(fmt.Errorf("%w: its initramfs takes no network settings; use RHCOS 4.10 or later", ErrUnsupported))
	}
	return p.archive()
}

// networkArgs returns the arguments for booting without the full ISO. rootfsURL may be empty.
func (b *Base) networkArgs(p Payload, rootfsURL, special string) ([]string, error) {
	extra := p.KernelArgs
	if rootfsURL != "" {
		u, err := url.Parse(rootfsURL)
		if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "tftp"}, u.Scheme) ||
			strings.Contains(rootfsURL, " ") || strings.ContainsFunc(rootfsURL, unquotable) {
			// The URL may hold a password, so it is not repeated.
			return nil, errors.New(`the rootfs URL must start with http://, https:// or tftp://, and have spaces, $, \, " and non-ASCII characters percent-encoded`)
		}
		extra = append([]string{argRootFSURL + rootfsURL}, extra...)
	}
	return appendArgs(withoutLiveISO(splitArgs(b.iso.kargs.text())), extra, special)
}
