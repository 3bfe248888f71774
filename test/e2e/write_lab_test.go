//go:build lab && linux

package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agentgen/test/isotest"
	"agentgen/test/testenv"
)

// sets gives, for each command that writes a set of files, its arguments and a directory to run it in.
func sets(t *testing.T) map[string][]string {
	built := copyCase(t, "ok-compact")
	createImage(t, built, isotest.File(t, isotest.Options{}))
	check(t, os.RemoveAll(filepath.Join(built, "output")))
	return map[string][]string{
		t.TempDir(): initArgs("site"),
		copyCase(t, "ok-disconnected-minimal-iso"): {"create", "cluster-manifests"},
		built: {"rotate", "auth"},
	}
}

// changes lists the files that differ from before, with the name of a folder of old secrets made constant.
func changes(t *testing.T, before map[string]string, dir string) (names []string) {
	after := snapshot(t, dir)
	for name, content := range after {
		if old, ok := before[name]; (!ok || old != content) && !strings.Contains(name, ".agentgen-staged") && !strings.HasSuffix(name, "lock") {
			if strings.HasPrefix(name, "auth/old-") {
				name = "old/" + filepath.Base(name)
			}
			names = append(names, name)
		}
	}
	for name := range maps.Keys(before) {
		if _, ok := after[name]; !ok {
			names = append(names, "lost "+name)
		}
	}
	slices.Sort(names)
	return names
}

func TestLabAKillLeavesASetWholeOrAbsent(t *testing.T) {
	strace := testenv.Program(t, "strace")
	for template, args := range sets(t) {
		before, fresh := snapshot(t, template), func() string {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS(template)))
			return dir
		}
		dir := fresh()
		agentgen(t, dir, args...)
		whole := changes(t, before, dir)
		// The run is killed as it is about to give each file, or the folder that holds it, its name.
		killed := 0
		for _, name := range append([]string{".agentgen-agreed-v1", "auth/.agentgen-agreed-v1", "mirror", "cluster-manifests"}, whole...) {
			dir := fresh()
			const calls = "rename,renameat,renameat2"
			r := run(t, exec.Command(strace, slices.Concat([]string{"-f", "-o", os.DevNull, "-P", filepath.Join(dir, name),
				"-e", "trace=" + calls, "-e", "inject=" + calls + ":signal=KILL", program(t), "--dir", dir}, args)...))
			if r.code == 0 {
				continue
			}
			killed++
			agentgen(t, dir, "validate")
			if got := changes(t, before, dir); len(got) > 0 && !slices.Equal(got, whole) {
				t.Errorf("%s, killed at %s, changed %s of %s", args[:2], name, got, whole)
			}
		}
		if killed < 3 {
			t.Errorf("%s was killed only %d times", args[:2], killed)
		}
	}
}

func TestLabAFullDiskLeavesASetAbsent(t *testing.T) {
	all := sets(t)
	if !testenv.Sealed(t) {
		return
	}
	for template, args := range all {
		dir, before := t.TempDir(), snapshot(t, template)
		check(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"))
		check(t, os.CopyFS(dir, os.DirFS(template)))
		var disk syscall.Statfs_t
		check(t, syscall.Statfs(dir, &disk))
		// There is room for one more page each time, until the set fits.
		for pages := disk.Blocks - disk.Bfree + 1; ; pages++ {
			check(t, syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", pages)))
			r := agentgen(t, dir, args...)
			if r.code == 0 && pages > disk.Blocks-disk.Bfree+1 {
				break
			}
			if got := changes(t, before, dir); len(got) > 0 || !strings.Contains(r.stderr, "no space left") || strings.Contains(r.stdout, "Wrote") {
				t.Fatalf("%s changed %s: %v", args[:2], got, r)
			}
		}
		check(t, syscall.Unmount(dir, 0))
	}
}

func TestLabABuildOnlyReadsAWholeAuth(t *testing.T) {
	dir, base := copyCase(t, "ok-compact"), isotest.File(t, isotest.Options{})
	createImage(t, dir, base)
	if !testenv.Sealed(t) {
		return
	}
	auth := filepath.Join(dir, "auth")
	check(t, os.Remove(filepath.Join(auth, ".gitignore")))
	check(t, syscall.Mount(auth, auth, "", syscall.MS_BIND, ""))
	defer func() { check(t, syscall.Unmount(auth, 0)) }()
	check(t, syscall.Mount("", auth, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY, ""))
	createImage(t, dir, base)
}
