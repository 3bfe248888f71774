package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
)

const (
	// copyBuffer is the buffer for copies that pass through memory.
	copyBuffer = 256 << 10
	// saveStep is how much is saved between two looks at the context.
	saveStep = 64 << 20
)

// WriteRange writes n bytes from off to w. Ranges of the base are handed to w as a file, so that on Linux a socket
// gets them by sendfile and a file by copy_file_range. If the base changes meanwhile, the error comes after its bytes.
func (m *Image) WriteRange(w io.Writer, off, n int64) (written int64, err error) {
	if !m.holds(off, n) {
		return 0, fmt.Errorf("%d bytes at offset %d are outside an image of %d", n, off, m.size)
	}
	if err := m.source.unchanged(); err != nil {
		return 0, err
	}
	c := copier{source: m.source, to: w}
	if _, ok := w.(io.ReaderFrom); ok && runtime.GOOS == "linux" {
		if c.file = m.source.reopen(); c.file != nil {
			defer c.file.Close()
		}
	}
	for _, pc := range m.slice(off, n).pieces {
		n, err := c.copy(pc)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, m.source.unchanged()
}

// copier writes pieces, in the kernel if it has a file.
type copier struct {
	source *source
	to     io.Writer
	file   *os.File
	buf    []byte
}

func (c *copier) copy(pc piece) (n int64, err error) {
	switch {
	case pc.data != nil:
		n, err := c.to.Write(pc.data)
		return int64(n), err
	case c.file != nil:
		if _, err = c.file.Seek(pc.from, io.SeekStart); err == nil {
			n, err = io.Copy(c.to, io.LimitReader(c.file, pc.size))
		}
	default:
		if c.buf == nil {
			c.buf = make([]byte, copyBuffer)
		}
		// Hiding ReadFrom keeps the writer from using a smaller buffer of its own.
		n, err = io.CopyBuffer(struct{ io.Writer }{c.to}, io.NewSectionReader(c.source, pc.from, pc.size), c.buf)
	}
	if err == nil && n < pc.size {
		err = c.source.readError(pc.from+n, io.ErrUnexpectedEOF)
	}
	return n, err
}

// Save writes the image to dst, an empty file. It neither syncs nor closes it.
func (m *Image) Save(ctx context.Context, dst *os.File) error {
	if err := reserve(dst, m.size); err != nil {
		return err
	}
	for off := int64(0); off < m.size; off += saveStep {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := m.WriteRange(dst, off, min(saveStep, m.size-off)); err != nil {
			return err
		}
	}
	return nil
}

// SaveFull writes the full ISO to dst, an empty file, and returns it. It starts to copy the base at once, by reflink
// where the file system can, and meanwhile calls payload on the caller's goroutine. It neither syncs nor closes dst.
func (b *Base) SaveFull(ctx context.Context, dst *os.File, payload func() (Payload, error)) (*Image, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	copied := make(chan error, 1)
	go func() { copied <- b.copyTo(ctx, dst) }()

	var full *Image
	p, err := payload()
	if err == nil {
		full, err = b.Full(p)
	}
	if err != nil {
		cancel()
		<-copied
		return nil, err
	}
	if err := <-copied; err != nil {
		return nil, err
	}
	if err := reserve(dst, full.size); err != nil {
		return nil, err
	}
	// The ranges of a full ISO's base do not move, so only the pieces in memory are left to write.
	for _, pc := range full.pieces {
		if _, err := dst.WriteAt(pc.data, pc.at); err != nil {
			return nil, err
		}
	}
	return full, errors.Join(ctx.Err(), b.source.unchanged())
}

func (b *Base) copyTo(ctx context.Context, dst *os.File) error {
	if b.source.file != nil && reflink(dst, b.source.file) {
		return nil
	}
	return b.source.whole().Save(ctx, dst)
}
