// Package image reads, patches and streams CoreOS live ISOs.
//
// Nothing is unpacked or mastered again. Each output is an [Image]: ranges of the base ISO, a few patches, and one
// appended archive. It can be read at any offset, served by range, or saved at the speed of a file copy.
package image

import (
	"errors"
	"fmt"
	"io"
	"sort"
)

// Image is a file made of ranges of a base ISO and of bytes in memory. It does not change, is safe for concurrent
// use, and is valid until its [Base] is closed.
type Image struct {
	source *source
	pieces []piece // in order, with no gaps
	size   int64
}

// piece is a run of an Image's bytes.
type piece struct {
	at, size int64
	data     []byte // nil for a range of the source
	from     int64  // where that range starts
}

// Size returns the image's length in bytes.
func (m *Image) Size() int64 { return m.size }

// ReadAt implements [io.ReaderAt].
func (m *Image) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, errors.New("reading the image: negative offset")
	}
	n := 0
	for _, pc := range m.slice(off, int64(len(p))).pieces {
		dst := p[pc.at : pc.at+pc.size]
		if pc.data != nil {
			copy(dst, pc.data)
		} else if got, err := m.source.ReadAt(dst, pc.from); got < len(dst) {
			return n + got, m.source.readError(pc.from+int64(got), err)
		}
		n += len(dst)
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// slice returns up to n bytes from off.
func (m *Image) slice(off, n int64) *Image {
	out := &Image{source: m.source}
	n = min(n, m.size-off)
	i := sort.Search(len(m.pieces), func(i int) bool { return m.pieces[i].at+m.pieces[i].size > off })
	for ; out.size < n; i++ {
		pc := m.pieces[i]
		skip := max(0, off-pc.at)
		pc.from += skip
		pc.size = min(pc.size-skip, n-out.size)
		if pc.data != nil {
			pc.data = pc.data[skip : skip+pc.size]
		}
		out.add(pc)
	}
	return out
}

// The methods below build an Image, and are not used once it has been handed out.

func (m *Image) add(pc piece) {
	if pc.size > 0 {
		pc.at = m.size
		m.pieces = append(m.pieces, pc)
		m.size += pc.size
	}
}

// addBytes appends data without copying it.
func (m *Image) addBytes(data []byte) { m.add(piece{size: int64(len(data)), data: data}) }

func (m *Image) addImage(other *Image) {
	for _, pc := range other.pieces {
		m.add(pc)
	}
}

// zeros is the padding of every image.
var zeros [32 << 10]byte

func (m *Image) addZeros(n int64) {
	for ; n > 0; n -= int64(len(zeros)) {
		m.addBytes(zeros[:min(n, int64(len(zeros)))])
	}
}

// align appends zeros up to a multiple of unit.
func (m *Image) align(unit int64) { m.addZeros(roundUp(m.size, unit) - m.size) }

// patch overwrites the bytes at off. The caller has checked that they lie inside the image.
func (m *Image) patch(off int64, data []byte) {
	out := m.slice(0, off)
	out.addBytes(data)
	out.addImage(m.slice(out.size, m.size))
	*m = *out
}

func (m *Image) clone() *Image { return m.slice(0, m.size) }

// bytesAt reads exactly n bytes. Callers limit n.
func (m *Image) bytesAt(off, n int64) ([]byte, error) {
	if !m.holds(off, n) {
		return nil, fmt.Errorf("%w: it refers to %d bytes at offset %d, and has only %d", ErrDamaged, n, off, m.size)
	}
	data := make([]byte, n)
	_, err := m.ReadAt(data, off)
	return data, err
}

func (m *Image) holds(off, n int64) bool {
	return off >= 0 && n >= 0 && off <= m.size && n <= m.size-off
}

func (m *Image) reader() *io.SectionReader { return io.NewSectionReader(m, 0, m.size) }

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }
