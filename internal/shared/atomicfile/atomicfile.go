// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// staleAfter is how long a temporary file must have been idle to count as left by a run that was killed.
const staleAfter = time.Hour

// WriteFile replaces path with data, making its directory if needed.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	return Write(path, mode, Bytes(data))
}

// Bytes fills a file with data, which is on disk before the file has its name.
func Bytes(data []byte) func(*os.File) error {
	return func(f *os.File) error {
		if _, err := f.Write(data); err != nil {
			return err
		}
		return f.Sync()
	}
}

// Write replaces path with what fill writes, making its directory if needed. If fill fails, path stays as it was.
// Where the system allows, the file has no name until it is whole, so that a kill leaves nothing behind.
func Write(path string, mode fs.FileMode, fill func(*os.File) error) error {
	return write(path, mode, fill, openUnnamed)
}

// opener returns a file for path that has no name yet, and the function that gives it one. It returns nil if it cannot.
type opener func(path string) (f *os.File, link func(name string) error)

func write(path string, mode fs.FileMode, fill func(*os.File) error, unnamed opener) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return &fs.PathError{Op: "write", Path: path, Err: errors.New("it exists and is not a regular file")}
	}
	dir, prefix := filepath.Dir(path), "."+filepath.Base(path)+".partial-"
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temp := filepath.Join(dir, prefix+rand.Text()[:8])
	f, link := unnamed(path)
	var err error
	if f == nil {
		removeStale(dir, prefix)
		if f, err = os.OpenFile(temp, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
			return err
		}
	}
	// FAT, as on a USB stick, has no modes to set. The file starts private, so a failure exposes nothing.
	_ = f.Chmod(mode)
	if err = fill(f); err == nil && link != nil {
		err = link(temp)
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

func removeStale(dir, prefix string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > staleAfter {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
