package image

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"strings"
	"unicode/utf16"
)

// Sizes and offsets of ISO 9660 (ECMA-119).
const (
	sectorSize      = 2048
	firstDescriptor = 16 * sectorSize

	descriptorPrimary       = 1
	descriptorSupplementary = 2
	descriptorEnd           = 255
	descriptorVolumeID      = 40
	descriptorVolumeSize    = 80
	descriptorEscapes       = 88
	descriptorRoot          = 156

	recordExtent  = 2
	recordLength  = 10
	recordNameLen = 32
	recordName    = 33
)

// Limits on what a damaged ISO can make us read into memory.
const (
	maxDescriptors = 32
	maxSmallFile   = 1 << 20
)

var le = binary.LittleEndian

// volume is an ISO 9660 file system.
type volume struct {
	image *Image
	id    string
	size  int64
	// trees are the directory trees, the primary one first.
	trees []tree
}

// tree is one directory hierarchy, with its own record for every file.
type tree struct {
	descriptor int64
	joliet     bool
	root       record
}

// record is a directory entry: where it is, and where its data is.
type record struct{ at, offset, length int64 }

func readVolume(m *Image) (*volume, error) {
	v := &volume{image: m}
	for i := range int64(maxDescriptors) {
		at := firstDescriptor + i*sectorSize
		if !m.holds(at, sectorSize) {
			break
		}
		d, err := m.bytesAt(at, sectorSize)
		if err != nil {
			return nil, err
		}
		if string(d[1:6]) != "CD001" || d[0] == descriptorEnd {
			break
		}
		v.addDescriptor(at, d)
	}
	switch {
	case len(v.trees) == 0:
		return nil, notAnISO(m)
	case v.size > m.size:
		return nil, cutShort(m.size, v.size)
	}
	return v, nil
}

func (v *volume) addDescriptor(at int64, d []byte) {
	t := tree{descriptor: at, root: parseRecord(at+descriptorRoot, d[descriptorRoot:])}
	switch {
	case d[0] == descriptorPrimary && len(v.trees) == 0:
		v.id = strings.TrimRight(string(d[descriptorVolumeID:descriptorVolumeID+32]), " \x00")
		v.size = int64(le.Uint32(d[descriptorVolumeSize:])) * sectorSize
		v.trees = append(v.trees, t)
	case d[0] == descriptorSupplementary && len(v.trees) > 0:
		t.joliet = bytes.HasPrefix(d[descriptorEscapes:], []byte("%/"))
		v.trees = append(v.trees, t)
	}
}

func cutShort(have, want int64) error {
	return fmt.Errorf("%w: it has %d of its %d bytes; download or copy it again", ErrTruncated, have, want)
}

// notAnISO says what the file seems to be instead.
func notAnISO(m *Image) error {
	head, err := m.bytesAt(0, min(m.size, 512))
	if err != nil {
		return err
	}
	reason := "it holds no ISO 9660 file system"
	switch {
	case len(head) == 0:
		reason = "the file is empty"
	case compression(head) != "":
		reason = "it is compressed with " + compression(head) + "; unpack it first"
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")):
		reason = "it looks like a web page; download the ISO again"
	case m.size < firstDescriptor+sectorSize:
		reason = fmt.Sprintf("it has only %d bytes, so it is another kind of file or was cut short", m.size)
	}
	return fmt.Errorf("%w: %s", ErrNotLiveISO, reason)
}

func parseRecord(at int64, b []byte) record {
	return record{at: at, offset: int64(le.Uint32(b[recordExtent:])) * sectorSize, length: int64(le.Uint32(b[recordLength:]))}
}

// find looks a path up in one tree. The error for a path that is not there is fs.ErrNotExist.
func (v *volume) find(t tree, path string) (record, error) {
	r := t.root
	for name := range strings.SplitSeq(strings.Trim(path, "/"), "/") {
		var err error
		if r, err = v.child(t, r, name); err != nil {
			return record{}, fmt.Errorf("/%s: %w", path, err)
		}
	}
	if !v.image.holds(r.offset, r.length) {
		return record{}, fmt.Errorf("%w: /%s lies beyond its end", ErrDamaged, path)
	}
	return r, nil
}

func (v *volume) child(t tree, dir record, want string) (record, error) {
	data, err := v.image.bytesAt(dir.offset, min(dir.length, maxSmallFile))
	if err != nil {
		return record{}, err
	}
	for pos := 0; pos < len(data); {
		size := int(data[pos])
		if size == 0 { // Records do not cross sectors, so the rest of this one is padding.
			pos = int(roundUp(int64(pos)+1, sectorSize))
			continue
		}
		if size <= recordName || pos+size > len(data) || recordName+int(data[pos+recordNameLen]) > size {
			return record{}, fmt.Errorf("%w: bad directory record at byte %d", ErrDamaged, dir.offset+int64(pos))
		}
		raw := data[pos : pos+size]
		name := t.decodeName(raw[recordName : recordName+int(raw[recordNameLen])])
		if strings.EqualFold(name, want) || !t.joliet && strings.EqualFold(name, shortName(want)) {
			return parseRecord(dir.offset+int64(pos), raw), nil
		}
		pos += size
	}
	return record{}, fs.ErrNotExist
}

// decodeName drops the version and the dot of an empty extension.
func (t tree) decodeName(raw []byte) string {
	name := string(raw)
	if t.joliet {
		units := make([]uint16, len(raw)/2)
		for i := range units {
			units[i] = binary.BigEndian.Uint16(raw[2*i:])
		}
		name = string(utf16.Decode(units))
	}
	return strings.TrimSuffix(strings.TrimSuffix(name, ";1"), ".")
}

// shortName is the 8.3 form that mastering tools give a name in the primary tree.
func shortName(name string) string {
	stem, ext, _ := strings.Cut(strings.ReplaceAll(name, "-", "_"), ".")
	return strings.TrimSuffix(stem[:min(len(stem), 8)]+"."+ext[:min(len(ext), 3)], ".")
}

// stat looks a path up in the primary tree.
func (v *volume) stat(path string) (record, error) { return v.find(v.trees[0], path) }

func (v *volume) has(path string) bool {
	_, err := v.stat(path)
	return err == nil
}

// open returns a file's content.
func (v *volume) open(path string) (*Image, error) {
	r, err := v.stat(path)
	if err != nil {
		return nil, err
	}
	return v.image.slice(r.offset, r.length), nil
}

// readFile reads one of the small files that describe the ISO.
func (v *volume) readFile(path string) ([]byte, error) {
	f, err := v.open(path)
	if err != nil {
		return nil, err
	}
	if f.size > maxSmallFile {
		return nil, fmt.Errorf("%w: /%s has %d bytes", ErrDamaged, path, f.size)
	}
	return f.bytesAt(0, f.size)
}

// bothEndian encodes a 32-bit field of ISO 9660.
func bothEndian(n int64) []byte {
	return binary.BigEndian.AppendUint32(le.AppendUint32(nil, uint32(n)), uint32(n))
}
