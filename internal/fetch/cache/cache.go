// Package cache finds and locks the user's cache. Each kind of entry has a directory there whose name ends in its
// format's version. Entries appear by rename, so readers need no lock.
package cache

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"agentgen/internal/output"

	"github.com/gofrs/flock"
)

// EnvDir is the environment variable that moves the cache.
const EnvDir = "AGENTGEN_CACHE_DIR"

// Dir returns the cache's directory, which may not exist yet.
func Dir() (string, error) {
	if dir := os.Getenv(EnvDir); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache directory (%w): set %s", err, EnvDir)
	}
	return filepath.Join(dir, "agentgen"), nil
}

// Lock takes the right to make the entry at path, and makes its directory. If another process has that right, Lock
// calls waiting, which may be nil, and waits. The system drops the lock of a process that is killed.
func Lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	lock := flock.New(path + ".lock")
	if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
		err = output.Lock(ctx, lock, waiting)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the cache cannot be written (%w): set %s to a directory that can", err, EnvDir))
	}
	return func() { _ = lock.Unlock() }, nil
}
