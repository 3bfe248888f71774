package cache

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDir(t *testing.T) {
	moved := t.TempDir()
	t.Setenv(EnvDir, moved)
	if dir, err := Dir(); dir != moved {
		t.Errorf("got %q, %v", dir, err)
	}
	t.Setenv(EnvDir, "")
	t.Setenv("HOME", moved)
	if dir, err := Dir(); filepath.Base(dir) != "agentgen" {
		t.Errorf("got %q, %v", dir, err)
	}
}

func TestLockExcludes(t *testing.T) {
	entry := filepath.Join(t.TempDir(), "kind-v1", "entry")
	unlock, err := Lock(t.Context(), entry, nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := Lock(ctx, entry, cancel); !errors.Is(err, context.Canceled) {
		t.Fatalf("a second lock gave %v", err)
	}
	second, err := Lock(t.Context(), entry, unlock)
	if err != nil {
		t.Fatal(err)
	}
	second()
}

func TestLockNamesTheSetting(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Lock(t.Context(), filepath.Join(file, "entry"), nil); err == nil || !strings.Contains(err.Error(), EnvDir) {
		t.Errorf("got %v", err)
	}
}
