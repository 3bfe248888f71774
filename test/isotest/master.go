package isotest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

const sector = 2048

var le, be = binary.LittleEndian, binary.BigEndian

// content is a file's data.
type content struct {
	size int64
	open func() io.Reader
}

// layout places a primary and a Joliet tree, each with one sector for a directory, and then the files.
type layout struct {
	label   string
	files   map[string]content
	dirs    []string
	extents map[string]int64
	sectors int64
}

// firstDirectory follows the system area, two volume descriptors and their terminator.
const firstDirectory = 19

func newLayout(files map[string]content) *layout {
	dirs := map[string]bool{".": true}
	for name := range files {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	l := &layout{files: files, dirs: slices.Sorted(maps.Keys(dirs)), extents: map[string]int64{}}
	l.sectors = firstDirectory + 2*int64(len(dirs))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		l.extents[name] = l.sectors
		l.sectors += (files[name].size + sector - 1) / sector
	}
	return l
}

// master writes an ISO 9660 image, with an MBR and a GPT if it is hybrid. It has no path tables or boot catalog.
func master(to io.Writer, files map[string]content, label string, hybrid bool) error {
	l := newLayout(files)
	l.label = label
	system, tail := make([]byte, 16*sector), []byte(nil)
	if hybrid {
		tail = l.partition(system)
	}
	w := bufio.NewWriterSize(to, 1<<20) // It keeps the first error for Flush.
	write := func(data []byte) { _, _ = w.Write(data) }
	write(system)
	write(l.descriptor(false))
	write(l.descriptor(true))
	write(padded([]byte("\xffCD001\x01")))
	for _, joliet := range []bool{false, true} {
		for _, dir := range l.dirs {
			data := l.directory(dir, joliet)
			if len(data) > sector {
				return fmt.Errorf("too many files in %s", dir)
			}
			write(padded(data))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		n, err := io.Copy(struct{ io.Writer }{w}, files[name].open())
		if err != nil {
			return err
		}
		write(make([]byte, -n&(sector-1)))
	}
	write(tail)
	return w.Flush()
}

func padded(data []byte) []byte { return append(data, make([]byte, sector-len(data))...) }

func both32(n int64) []byte  { return be.AppendUint32(le.AppendUint32(nil, uint32(n)), uint32(n)) }
func both16(n uint16) []byte { return be.AppendUint16(le.AppendUint16(nil, n), n) }

func ucs2(text string) (out []byte) {
	for _, r := range text {
		out = be.AppendUint16(out, uint16(r))
	}
	return out
}

func (l *layout) descriptor(joliet bool) []byte {
	d := padded([]byte("\x01CD001\x01"))
	id := fmt.Sprintf("%-32s", l.label)
	copy(d[40:], id)
	if joliet {
		d[0] = 2
		copy(d[40:], ucs2(id[:16]))
		copy(d[88:], "%/E")
	}
	copy(d[80:], both32(l.sectors))
	copy(d[120:], slices.Concat(both16(1), both16(1), both16(sector)))
	copy(d[156:], l.record(".", []byte{0}, joliet))
	copy(d[813:], bytes.Repeat([]byte("0000000000000000\x00"), 4)) // four unset dates
	d[881] = 1
	return d
}

func (l *layout) directory(dir string, joliet bool) []byte {
	data := slices.Concat(l.record(dir, []byte{0}, joliet), l.record(path.Dir(dir), []byte{1}, joliet))
	names := slices.AppendSeq(slices.Clone(l.dirs), maps.Keys(l.files))
	slices.Sort(names)
	for _, name := range names {
		if name == "." || path.Dir(name) != dir {
			continue
		}
		id := ucs2(path.Base(name))
		if !joliet {
			stem, ext, _ := strings.Cut(strings.ToUpper(path.Base(name)), ".")
			id = fmt.Appendf(nil, "%.8s", stem)
			if _, isFile := l.files[name]; isFile {
				id = fmt.Appendf(id, ".%.3s;1", ext)
			}
		}
		data = append(data, l.record(name, id, joliet)...)
	}
	return data
}

func (l *layout) record(name string, id []byte, joliet bool) []byte {
	extent, size, flags := l.extents[name], l.files[name].size, byte(0)
	if i := slices.Index(l.dirs, name); i >= 0 {
		extent, size, flags = firstDirectory+int64(i), sector, 2
		if joliet {
			extent += int64(len(l.dirs))
		}
	}
	r := slices.Concat([]byte{0, 0}, both32(extent), both32(size), []byte{125, 1, 1, 0, 0, 0, 0, flags, 0, 0}, both16(1), []byte{byte(len(id))}, id)
	r = append(r, make([]byte, len(r)%2)...)
	r[0] = byte(len(r))
	return r
}

// partition writes the tables that isohybrid would into the system area, and returns what follows the volume.
func (l *layout) partition(system []byte) []byte {
	const block, tableBlocks = 512, 32
	volume := l.sectors * sector / block
	blocks := (volume + tableBlocks + 1 + 2047) &^ 2047
	efiStart, efiBlocks := l.extents["images/efiboot.img"]*sector/block, max(1, l.files["images/efiboot.img"].size/block)

	mbrEntry := func(head string, start, count int64) []byte {
		return le.AppendUint32(le.AppendUint32([]byte(head), uint32(start)), uint32(count))
	}
	copy(system[446:], mbrEntry("\x80\x00\x01\x00\x00\x3f\x20\x00", 0, blocks))
	copy(system[462:], mbrEntry("\x00\xfe\xff\xff\xef\xfe\xff\xff", efiStart, efiBlocks))
	copy(system[510:], "\x55\xaa")

	table := make([]byte, tableBlocks*block)
	for i, span := range [][2]int64{{0, volume - 1}, {efiStart, efiStart + efiBlocks - 1}} {
		guids := fmt.Appendf(nil, "partition type..partition GUID %d", i)
		copy(table[128*i:], le.AppendUint64(le.AppendUint64(guids, uint64(span[0])), uint64(span[1])))
	}
	header := func(this, other, entries int64) []byte {
		h := []byte("EFI PART\x00\x00\x01\x00\x5c\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00")
		for _, n := range []int64{this, other, 2 + tableBlocks, blocks - tableBlocks - 2} {
			h = le.AppendUint64(h, uint64(n))
		}
		h = le.AppendUint64(append(h, "the disk's GUID."...), uint64(entries))
		h = le.AppendUint32(le.AppendUint32(le.AppendUint32(h, 128), 128), crc32.ChecksumIEEE(table))
		le.PutUint32(h[16:], crc32.ChecksumIEEE(h))
		return h
	}
	copy(system[block:], header(1, blocks-1, 2))
	copy(system[2*block:], table)
	tail := make([]byte, (blocks-volume)*block)
	copy(tail[len(tail)-block-len(table):], table)
	copy(tail[len(tail)-block:], header(blocks-1, 1, blocks-1-tableBlocks))
	return tail
}
