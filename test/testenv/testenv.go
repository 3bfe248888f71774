// Package testenv finds what tests need from outside their own package.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root returns the top of the checkout, joined with elem.
func Root(t testing.TB, elem ...string) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(append([]string{dir}, elem...)...)
		}
		if dir == filepath.Dir(dir) {
			t.Fatal("no go.mod above the working directory")
		}
		dir = filepath.Dir(dir)
	}
}

// Shared returns a path in the folder of other people's data, "shared" beside the checkout.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := Root(t, append([]string{"..", "shared"}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		Missing(t, path)
	}
	return path
}

// Program returns the path of a program on PATH, or in /usr/sbin.
func Program(t testing.TB, name string) string {
	t.Helper()
	for _, candidate := range []string{name, filepath.Join("/usr/sbin", name)} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Missing(t, "the program "+name)
	return ""
}

// Missing skips the test for want of something, or fails it when CI is set.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing, and CI needs it", what)
	}
	t.Skipf("%s is missing", what)
}
