//go:build lab && linux

package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

func TestLabAFullDiskLeavesTheOldImageWhole(t *testing.T) {
	dir, base := copyCase(t, "ok-compact"), isotest.File(t, isotest.Options{})
	old := read(t, createImage(t, dir, base))
	if !testenv.Sealed(t) {
		return
	}
	output := filepath.Join(dir, "output")
	check(t, syscall.Mount("tmpfs", output, "tmpfs", 0, "size="+strconv.Itoa(len(old)*3/2)))
	defer func() { check(t, syscall.Unmount(output, 0)) }()
	iso := filepath.Join(output, "agent.iso")
	check(t, os.WriteFile(iso, old, 0o600))

	if r := agentgen(t, dir, "create", "image", release, "--base-iso", base); r.code != 1 || !strings.Contains(r.stderr, "no space left") {
		t.Error(r)
	}
	wantOnly(t, iso, old)
	check(t, syscall.Mount("tmpfs", output, "tmpfs", syscall.MS_REMOUNT, "size="+strconv.Itoa(len(old)*3)))
	wantOnly(t, createImage(t, dir, base), old)
}
