package image

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	minisoMagic   = "MINISO\x00\x00"
	minisoVersion = 1
	// maxMinimalSize stops a damaged table from repeating the base without end. Real ones come to about 130 MiB.
	maxMinimalSize = 2 << 30
)

// HasMinimal reports whether the base describes a minimal ISO.
func (b *Base) HasMinimal() bool { return b.iso.has(pathMiniso) && b.iso.kargs != nil }

// Minimal returns the ISO without its root file system, which hosts fetch from rootfsURL, and with the payload added.
// The first call reads the parts of the base that it uses, to check them against the digest that the base holds.
func (b *Base) Minimal(p Payload, rootfsURL string) (*Image, error) {
	if !b.HasMinimal() {
		return nil, b.source.named(fmt.Errorf("%w: it has no /%s, from which a minimal ISO is made; use RHCOS 4.10 or later, or make the full ISO",
			ErrUnsupported, pathMiniso))
	}
	if rootfsURL == "" {
		return nil, errors.New("a minimal ISO needs the URL of its rootfs")
	}
	args, err := b.networkArgs(p, rootfsURL, specialToGRUB)
	if err != nil {
		return nil, err
	}
	iso, err := b.twin()
	if err != nil {
		return nil, b.source.named(err)
	}
	return b.customise(iso, p, args)
}

// minimalTwin returns the minimal ISO, with no mention of the full one in its default arguments.
func (b *Base) minimalTwin() (*live, error) {
	m, err := b.unpackMinimal()
	if err != nil {
		return nil, err
	}
	iso, err := readLive(m)
	if err != nil {
		return nil, err
	}
	if iso.areaPath == "" || iso.kargs == nil {
		return nil, fmt.Errorf("%w: its minimal ISO has no embed areas", ErrDamaged)
	}
	// Otherwise resetting the arguments with coreos-installer would give an image that waits for the full ISO.
	if r, err := iso.stat(pathKargs); err == nil {
		text, err := iso.readFile(pathKargs)
		if err != nil {
			return nil, err
		}
		shorter := strings.Join(withoutLiveISO(splitArgs(iso.kargs.original)), " ")
		padded := bytes.Repeat([]byte(" "), len(text))
		copy(padded, bytes.Replace(text, []byte(iso.kargs.original), []byte(shorter), 1))
		m.patch(r.offset, padded)
	}
	return iso, nil
}

// unpackMinimal rebuilds the minimal ISO exactly as it was mastered.
func (b *Base) unpackMinimal() (*Image, error) {
	data, err := b.iso.readFile(pathMiniso)
	if err != nil {
		return nil, err
	}
	recipe, err := parseMiniso(data)
	if err != nil {
		return nil, fmt.Errorf("%w: /%s: %w", ErrDamaged, pathMiniso, err)
	}
	// The digest covers the original kernel arguments.
	full := b.iso.image.clone()
	if err := b.iso.kargs.write(full, b.iso.kargs.original); err != nil {
		return nil, err
	}
	out, rest := &Image{source: b.source}, recipe.rest
	for _, r := range recipe.ranges {
		gap := r.to - out.size
		if gap < 0 || gap > int64(len(rest)) || !full.holds(r.from, r.length) || r.to+r.length > min(maxMinimalSize, full.size+maxWindow) {
			return nil, fmt.Errorf("%w: /%s does not fit it", ErrDamaged, pathMiniso)
		}
		out.addBytes(rest[:gap])
		out.addImage(full.slice(r.from, r.length))
		rest = rest[gap:]
	}
	out.addBytes(rest)

	digest := sha256.New()
	if _, err := io.CopyBuffer(digest, out.reader(), make([]byte, copyBuffer)); err != nil {
		return nil, err
	}
	if !bytes.Equal(digest.Sum(nil), recipe.digest) {
		return nil, fmt.Errorf("%w: the minimal ISO does not match the SHA-256 in /%s; download the ISO again", ErrDamaged, pathMiniso)
	}
	return out, nil
}

// miniso is a decoded miniso.dat: the ranges that the minimal ISO shares with the full one, and the rest of its bytes.
type miniso struct {
	ranges []sharedRange
	digest []byte
	rest   []byte
}

type sharedRange struct{ to, from, length int64 }

func parseMiniso(data []byte) (*miniso, error) {
	d := &decoder{data: data}
	if string(d.take(int64(len(minisoMagic)))) != minisoMagic {
		return nil, errors.New("it does not start with MINISO")
	}
	if version := d.number(); version != minisoVersion {
		return nil, fmt.Errorf("it has format version %d, and only %d is known", version, minisoVersion)
	}
	d.take(d.number()) // the producer's name
	var m miniso
	for count := d.number(); count > 0 && !d.failed; count-- {
		m.ranges = append(m.ranges, sharedRange{to: d.number() * sectorSize, from: d.number() * sectorSize, length: d.number()})
	}
	m.digest = d.take(sha256.Size)
	packed := d.take(d.number())
	if d.failed {
		return nil, io.ErrUnexpectedEOF
	}
	plain, err := xzBlock(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	// A stream that the limit cuts off fails the digest.
	m.rest, err = io.ReadAll(io.LimitReader(plain, maxWindow))
	return &m, err
}

// decoder reads Rust's bincode with variable-length integers. After a failure it gives zeros.
type decoder struct {
	data   []byte
	failed bool
}

func (d *decoder) take(n int64) []byte {
	if d.failed = d.failed || n > int64(len(d.data)); d.failed {
		return nil
	}
	out := d.data[:n]
	d.data = d.data[n:]
	return out
}

// number reads a byte below 251, or the 2, 4 or 8 bytes that 251, 252 or 253 announces. Every field fits 32 bits.
func (d *decoder) number() int64 {
	var raw [8]byte
	copy(raw[:], d.take(1))
	if tag := raw[0]; tag > 253 {
		d.failed = true
	} else if tag >= 251 {
		copy(raw[:], d.take(2<<(tag-251)))
	}
	if d.failed = d.failed || le.Uint32(raw[4:]) != 0; d.failed {
		return 0
	}
	return int64(le.Uint32(raw[:]))
}
