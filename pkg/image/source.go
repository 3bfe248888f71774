package image

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// source holds a base ISO's bytes.
type source struct {
	io.ReaderAt
	name string
	size int64
	// file and info are nil unless the bytes are in a file.
	file *os.File
	info os.FileInfo
	// digests holds those of the large parts that images have added.
	digests sync.Map
}

func openSource(path string) (*source, error) {
	// Opening a named pipe would wait for a writer.
	if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0) {
		return nil, fmt.Errorf("%s: %w: it is not a regular file", path, ErrNotLiveISO)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, statErr := f.Stat()
	// Stat gives no size for a block device.
	size, seekErr := f.Seek(0, io.SeekEnd)
	if err := errors.Join(statErr, seekErr); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &source{ReaderAt: f, name: path, size: size, file: f, info: info}, nil
}

// ReadAt looks at the file after it has read, so that it never hands out bytes of a base that changed.
func (s *source) ReadAt(p []byte, off int64) (int, error) {
	n, err := s.ReaderAt.ReadAt(p, off)
	if changed := s.unchanged(); changed != nil {
		return 0, changed
	}
	return n, err
}

// whole returns all of the source as an image.
func (s *source) whole() *Image {
	m := &Image{source: s}
	m.add(piece{size: s.size})
	return m
}

// named puts the file's name before an error.
func (s *source) named(err error) error {
	if err == nil || s.name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", s.name, err)
}

func (s *source) readError(off int64, err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("reading the base ISO at byte %d: %w", off, err)
}

// unchanged fails if the file has been written since it was checked: the patches would no longer fit it.
func (s *source) unchanged() error {
	if s.file == nil {
		return nil
	}
	now, err := s.file.Stat()
	if err != nil {
		return err
	}
	if now.Size() != s.info.Size() || !now.ModTime().Equal(s.info.ModTime()) {
		return s.named(errors.New("the base ISO changed while it was in use: run the command again"))
	}
	return nil
}

// reopen returns a handle with a file position of its own, which copying in the kernel needs, or nil.
func (s *source) reopen() *os.File {
	if s.file == nil {
		return nil
	}
	f, err := os.Open(s.name)
	if err != nil {
		return nil
	}
	if info, err := f.Stat(); err != nil || !os.SameFile(info, s.info) {
		_ = f.Close()
		return nil
	}
	return f
}
