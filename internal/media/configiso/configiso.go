// Package configiso puts the file of a config image on an ISO 9660 volume, and reads it back.
package configiso

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/kdomanski/iso9660"

	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/exit"
	"agentgen/pkg/image"
)

// The volume's sectors.
const (
	descriptorAt = 16 + iota
	terminatorAt
	littlePathsAt
	bigPathsAt
	rootAt
	fileAt

	sector = 2048
	// padding is what mastering tools add, since drives read ahead.
	padding = 150
)

// Write returns the ISO. The library encodes the records, and they are placed here: its own writer puts the file, which
// is secret, in a temporary directory, records the time, and leaves out the path tables that libarchive demands.
func Write(c *configimage.Config) ([]byte, error) {
	file, err := c.Encode()
	if err != nil {
		return nil, err
	}
	sectors := fileAt + (len(file)+sector-1)/sector + padding
	iso := make([]byte, sectors*sector)
	at := func(n int) []byte { return iso[n*sector:] }
	entry := func(name string, place, size int, flags byte) *iso9660.DirectoryEntry {
		return &iso9660.DirectoryEntry{
			Identifier: name, ExtentLocation: int32(place), ExtentLength: uint32(size), FileFlags: flags,
			VolumeSequenceNumber: 1, RecordingDateTime: iso9660.RecordingTimestamp(time.Unix(0, 0).UTC()),
		}
	}
	const directory, pathsSize = 2, 10
	root, records := entry("\x00", rootAt, sector, directory), at(rootAt)
	for _, e := range []*iso9660.DirectoryEntry{root, entry("\x01", rootAt, sector, directory), entry(strings.ToUpper(configimage.FileName)+";1", fileAt, len(file), 0)} {
		record, err := e.MarshalBinary()
		if err != nil {
			return nil, err
		}
		records = records[copy(records, record):]
	}
	// A path table lists the root alone: its name's length, its sector, and itself as its parent.
	for place, order := range map[int]binary.AppendByteOrder{littlePathsAt: binary.LittleEndian, bigPathsAt: binary.BigEndian} {
		copy(at(place), order.AppendUint16(order.AppendUint32([]byte{1, 0}, rootAt), 1))
	}
	descriptor, err := iso9660.PrimaryVolumeDescriptorBody{
		VolumeIdentifier: configimage.Label, ApplicationIdentifier: "AGENTGEN", RootDirectoryEntry: root, FileStructureVersion: 1,
		VolumeSpaceSize: int32(sectors), VolumeSetSize: 1, VolumeSequenceNumber: 1, LogicalBlockSize: sector,
		PathTableSize: pathsSize, TypeLPathTableLoc: littlePathsAt, TypeMPathTableLoc: bigPathsAt,
	}.MarshalBinary()
	copy(at(descriptorAt), descriptor)
	copy(at(descriptorAt), "\x01CD001\x01")
	copy(at(terminatorAt), "\xffCD001\x01")
	copy(at(fileAt), file)
	return iso, err
}

// ErrOther means that a file is no config image at all.
var ErrOther = errors.New("it is not a config image")

// Read reads a file or a USB disk.
func Read(path string) (c *configimage.Config, err error) {
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		c, err = read(f)
	} else {
		err = ErrOther // The reader of other images says what is wrong.
	}
	if err != nil {
		return nil, exit.InvalidInput.Wrap(fmt.Errorf("%s: %w", path, err))
	}
	return c, nil
}

func read(f *os.File) (*configimage.Config, error) {
	label := make([]byte, 32)
	_, _ = f.ReadAt(label, descriptorAt*sector+40) // A file that is too short has no label.
	switch strings.TrimRight(string(label), " \x00") {
	case configimage.UpstreamLabel:
		return nil, configimage.ErrUpstream
	case configimage.Label:
	default:
		return nil, ErrOther
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	file, err := image.Extract(f, size, configimage.FileName)
	if err != nil {
		return nil, configimage.ErrDamaged
	}
	return configimage.Decode(io.NewSectionReader(file, 0, file.Size()))
}
