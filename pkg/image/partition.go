package image

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
)

// Sizes and offsets of the MBR and the GPT, which let an ISO boot from a USB disk.
const (
	blockSize = 512

	mbrEntries   = 446
	mbrEntrySize = 16
	mbrEndCHS    = 5
	mbrStart     = 8
	mbrCount     = 12

	gptSignature  = "EFI PART"
	gptHeaderSize = 12
	gptHeaderCRC  = 16
	gptThisLBA    = 24
	gptOtherLBA   = 32
	gptLastUsable = 48
	gptEntriesLBA = 72
	gptEntryCount = 80
	gptEntrySize  = 84
	gptEntriesCRC = 88
	gptEntryFirst = 32
	gptEntryLast  = 40
)

// partitions are a hybrid ISO's partition tables. Either may be nil.
type partitions struct {
	mbr []byte
	gpt *gpt
}

type gpt struct {
	header, entries []byte
	entriesAt       int64
	// backupAt is where the backup header is, or zero.
	backupAt int64
}

func readPartitions(v *volume) (*partitions, error) {
	head, err := v.image.bytesAt(0, 2*blockSize)
	if err != nil {
		return nil, err
	}
	p := &partitions{}
	if first := head[mbrEntries:]; head[510] == 0x55 && head[511] == 0xaa && le.Uint32(first[mbrCount:]) > 0 {
		p.mbr = head[:blockSize]
		if end := (int64(le.Uint32(first[mbrStart:])) + int64(le.Uint32(first[mbrCount:]))) * blockSize; end > v.image.size {
			return nil, cutShort(v.image.size, end)
		}
	}
	if header := head[blockSize:]; bytes.HasPrefix(header, []byte(gptSignature)) {
		if p.gpt, err = readGPT(v.image, header); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func readGPT(m *Image, header []byte) (*gpt, error) {
	headerSize, entrySize := le.Uint32(header[gptHeaderSize:]), uint64(le.Uint32(header[gptEntrySize:]))
	length := uint64(le.Uint32(header[gptEntryCount:])) * entrySize
	lba := le.Uint64(header[gptEntriesLBA:])
	// The table must lie in the system area, before the first volume descriptor.
	if headerSize < 92 || headerSize > blockSize || entrySize < 128 || length == 0 || length > firstDescriptor ||
		lba < 2 || lba > firstDescriptor/blockSize || lba*blockSize+length > firstDescriptor {
		return nil, fmt.Errorf("%w: its GPT header makes no sense", ErrDamaged)
	}
	g := &gpt{header: header, entriesAt: int64(lba) * blockSize}
	var err error
	if g.entries, err = m.bytesAt(g.entriesAt, int64(length)); err != nil {
		return nil, err
	}
	if other := le.Uint64(header[gptOtherLBA:]); other > 2*firstDescriptor/blockSize && other < uint64(m.size/blockSize) {
		at := int64(other) * blockSize
		if magic, err := m.bytesAt(at, 8); err == nil && string(magic) == gptSignature {
			g.backupAt = at
		}
	}
	return g, nil
}

// grow pads an image that ends with its volume, and stretches the tables over it.
func (p *partitions) grow(out *Image) {
	if p.mbr == nil && p.gpt == nil {
		return
	}
	volumeEnd := out.size
	out.addZeros(firstDescriptor) // room for the largest backup GPT
	out.align(1 << 20)
	if p.mbr != nil {
		growMBR(out, p.mbr)
	}
	if p.gpt != nil {
		p.gpt.grow(out, volumeEnd)
	}
}

// growMBR stretches the first partition to the end of the file, unless another one is in its way.
func growMBR(out *Image, mbr []byte) {
	entry := slices.Clone(mbr[mbrEntries : mbrEntries+mbrEntrySize])
	start := int64(le.Uint32(entry[mbrStart:]))
	end := start + int64(le.Uint32(entry[mbrCount:]))
	for other := range slices.Chunk(mbr[mbrEntries+mbrEntrySize:510], mbrEntrySize) {
		if int64(le.Uint32(other[mbrStart:])) >= end {
			return
		}
	}
	blocks := out.size / blockSize
	le.PutUint32(entry[mbrCount:], uint32(blocks-start))
	// isohybrid's geometry is 64 heads of 32 sectors, so a cylinder is 1 MiB.
	cylinder := min(blocks/(64*32)-1, 1023)
	copy(entry[mbrEndCHS:], []byte{63, 32 | byte(cylinder>>8)<<6, byte(cylinder)})
	out.patch(mbrEntries, entry)
}

// grow stretches the first partition to the end of the volume, and moves the backup to the end of the file.
func (g *gpt) grow(out *Image, volumeEnd int64) {
	entries := slices.Clone(g.entries)
	if g.firstCanGrow() {
		le.PutUint64(entries[gptEntryLast:], uint64(volumeEnd/blockSize-1))
	}
	tableSize := roundUp(int64(len(entries)), blockSize)
	if g.backupAt != 0 {
		out.patch(g.backupAt-tableSize, make([]byte, tableSize+blockSize))
	}
	last := out.size/blockSize - 1
	backupTable := last - tableSize/blockSize
	header := func(this, other, table int64) []byte {
		h := slices.Clone(g.header)
		le.PutUint64(h[gptThisLBA:], uint64(this))
		le.PutUint64(h[gptOtherLBA:], uint64(other))
		le.PutUint64(h[gptLastUsable:], uint64(backupTable-1))
		le.PutUint64(h[gptEntriesLBA:], uint64(table))
		le.PutUint32(h[gptEntriesCRC:], crc32.ChecksumIEEE(entries))
		le.PutUint32(h[gptHeaderCRC:], 0)
		le.PutUint32(h[gptHeaderCRC:], crc32.ChecksumIEEE(h[:le.Uint32(h[gptHeaderSize:])]))
		return h
	}
	out.patch(blockSize, header(1, last, g.entriesAt/blockSize))
	out.patch(g.entriesAt, entries)
	out.patch(backupTable*blockSize, entries)
	out.patch(last*blockSize, header(last, 1, backupTable))
}

// firstCanGrow reports whether the first partition exists and no other lies after it.
func (g *gpt) firstCanGrow() bool {
	end := le.Uint64(g.entries[gptEntryLast:])
	for entry := range slices.Chunk(g.entries, int(le.Uint32(g.header[gptEntrySize:]))) {
		if le.Uint64(entry[gptEntryFirst:]) > end {
			return false
		}
	}
	return end > 0
}
