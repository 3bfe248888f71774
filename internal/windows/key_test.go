package windows_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"agentgen/internal/windows"
)

func TestKeyIsMadeOnce(t *testing.T) {
	w := &windows.Config{AuthDir: t.TempDir()}
	var made atomic.Int32
	var group sync.WaitGroup
	publics := make([]string, 8)
	for i := range publics {
		group.Go(func() {
			key, created, err := w.EnsureKey(t.Context())
			if err != nil {
				t.Error(err)
				return
			}
			if publics[i] = key.Public(); created {
				made.Add(1)
			}
		})
	}
	group.Wait()
	path := filepath.Join(w.AuthDir, "windows-key")
	stored := strings.TrimSpace(string(must(os.ReadFile(path + ".pub"))))
	if made.Load() != 1 || strings.Count(strings.Join(publics, " "), stored) != len(publics) {
		t.Errorf("%d keys were made: %q", made.Load(), publics)
	}
	if mode := must(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the key has mode %o", mode)
	}
}

func TestKeyIsNeverReplaced(t *testing.T) {
	for file, want := range map[string]string{"windows-key": "is not a private key", "windows-key.pub": "has lost its private half"} {
		w := &windows.Config{AuthDir: writeCluster(t, edits{"+" + file, "damaged"})}
		if _, _, err := w.EnsureKey(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with only %s: %v", file, err)
		}
		if got := string(must(os.ReadFile(filepath.Join(w.AuthDir, file)))); got != "damaged\n" {
			t.Errorf("%s became %q", file, got)
		}
	}
}
