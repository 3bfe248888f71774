//go:build !unix

package build

import (
	"fmt"
	"os"
)

// stamp changes when the file is written. It is empty if there is no such file.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
