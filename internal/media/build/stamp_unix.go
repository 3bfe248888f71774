//go:build unix

package build

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// stamp changes whenever the file does, even if its time of modification is set back. It is empty if there is no such file.
func stamp(path string) string {
	var s unix.Stat_t
	if unix.Stat(path, &s) != nil || s.Mode&unix.S_IFMT != unix.S_IFREG {
		return ""
	}
	return fmt.Sprint(s.Ino, s.Size, s.Mtim, s.Ctim)
}
