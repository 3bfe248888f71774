//go:build unix

package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestProbeWantsAGuestThatRuns(t *testing.T) {
	for script, tc := range map[string]struct {
		limit time.Duration
		want  string
	}{
		"echo 'Kernel panic - not syncing: VFS: Unable to mount root fs'": {time.Minute, "<nil>"},
		"echo 'failed to initialize kvm' >&2; exit 1":                     {time.Minute, "failed: failed to initialize kvm"},
		"exit 0":         {time.Minute, "a probe guest failed"},
		"exec sleep 600": {100 * time.Millisecond, "did not start within 100ms"},
	} {
		qemu := filepath.Join(t.TempDir(), "qemu")
		if err := os.WriteFile(qemu, []byte("#!/bin/sh\n"+script+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := platforms[0].probe(qemu, KVM, "kernel", tc.limit); !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v, want %s", script, err, tc.want)
		}
	}
}
