//go:build linux

package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"agentgen/internal/shared/api"
)

func (r result) has(code int, patterns ...string) bool {
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(r.stdout + r.stderr) {
			return false
		}
	}
	return r.code == code
}

// eventually runs a command until it gives that exit code and output.
func eventually(t *testing.T, dir string, args []string, code int, patterns ...string) result {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		r := agentgen(t, dir, args...)
		if r.has(code, patterns...) {
			return r
		}
		if time.Now().After(deadline) {
			t.Fatalf("agentgen %v: want exit code %d and %q, got %v", args, code, patterns, r)
		}
	}
}

func unpack(t *testing.T, path string) string {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(read(t, path)))
	check(t, err)
	var all strings.Builder
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return all.String()
		}
		check(t, err)
		all.WriteString("\n== " + header.Name + "\n")
		_, err = io.Copy(&all, files)
		check(t, err)
	}
}

func TestAnInstallFromTheTerminal(t *testing.T) {
	r := rehearse(t, "127.0.0.1:0", "--install-mode=os")
	at := func(args ...string) []string { return append(args, "--address", r.address) }
	token := strings.TrimSpace(string(read(t, r.dir, "auth", "token")))
	r.boot(t, 0, "someone pasted "+token+" here")
	r.boot(t, 1, "")

	eventually(t, r.dir, at("status"), 0, `node2 +master +\S+ +known`, `node3 .*missing`)
	eventually(t, r.dir, at("install", "--yes"), 1, "cannot start now", "node3: .*"+r.plan.Hosts[2].Interfaces[0].MAC)
	eventually(t, r.dir, at("wait-for", "install-complete", "--timeout=1s"), 6, "in the time allowed", `node3: .*\[`)

	r.boot(t, 2, "")
	eventually(t, r.dir, at("install", "--dry-run"), 0, `node3 +master .*vda`)
	eventually(t, r.dir, at("install"), 2, "give --yes")
	eventually(t, r.dir, at("install", "--yes", "--disk", "nobody=/dev/vdb"), 1, "no host of that name")
	eventually(t, r.dir, at("install", "--dry-run", "--hostname", "node2=second", "--disk", "second=/dev/vdb"), 0, `second +master .*vdb`)
	if r.mu.Lock(); r.intent.Attempt != "" {
		t.Error("an install started unasked")
	}
	r.mu.Unlock()
	eventually(t, r.dir, at("install", "--yes"), 0, "has started")

	archive := filepath.Join(t.TempDir(), "gathered.tar.gz")
	eventually(t, r.dir, at("gather", "--output", archive), 0, "Wrote")
	gathered := unpack(t, archive)
	for _, want := range []string{"status.json", "journal.log\nsomeone pasted [redacted] here", "engine.log\npulled with", "events.log", "checks.json"} {
		if !strings.Contains(gathered, want) {
			t.Errorf("the archive lacks %q", want)
		}
	}
	if strings.Contains(gathered, token) || strings.Contains(gathered, "ZXhhbXBsZS11c2Vy") {
		t.Error("the archive holds a secret")
	}

	r.steer(t, api.PhaseFailed, "second could not write its disk")
	eventually(t, r.dir, at("wait-for", "install-complete"), 6, "second could not write its disk")
	eventually(t, r.dir, at("status", "--format=json"), 0, `"stage": "failed"`)
	eventually(t, r.dir, at("install", "--yes"), 0, "has started")
	r.steer(t, api.PhaseDone, "")
	eventually(t, r.dir, at("status", "--watch", "--format=json"), 0, `"stage":"complete"`)

	r.stop()
	eventually(t, r.dir, at("agent", "wait-for", "install-complete", "--timeout=1s"), 1, "the outcome is unknown", "connection refused")
	eventually(t, r.dir, at("gather"), 1, "cannot reach")
}
