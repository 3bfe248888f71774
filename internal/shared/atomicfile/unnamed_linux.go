package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

func openUnnamed(path string) (*os.File, func(name string) error) {
	fd, err := unix.Open(filepath.Dir(path), unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, nil
	}
	self := "/proc/self/fd/" + strconv.Itoa(fd)
	if _, err := os.Stat(self); err != nil {
		_ = unix.Close(fd)
		return nil, nil
	}
	return os.NewFile(uintptr(fd), path), func(name string) error {
		if err := unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW); err != nil {
			return &fs.PathError{Op: "link", Path: path, Err: err}
		}
		return nil
	}
}
