package image

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// reflink makes dst share src's blocks, and reports whether the file system could.
func reflink(dst, src *os.File) bool {
	return unix.IoctlFileClone(int(dst.Fd()), int(src.Fd())) == nil
}

// reserve allocates f's blocks from its present end up to size. A full disk is then found at once, and ext4 copies
// faster. File systems that cannot do it are left to allocate as they go.
func reserve(f *os.File, size int64) error {
	info, err := f.Stat()
	if err != nil || size <= info.Size() {
		return err
	}
	err = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, info.Size(), size-info.Size())
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return fmt.Errorf("writing %d MiB: %w", roundUp(size, 1<<20)>>20, err)
	}
	return nil
}
