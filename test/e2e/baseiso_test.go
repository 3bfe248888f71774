//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/shared/engine"
	"agentgen/test/isotest"
	"agentgen/test/registry"
)

// trustingCase returns a single node's directory with the registry's CA and pull secret.
func trustingCase(t *testing.T, r *registry.Registry) string {
	dir := copyCase(t, "ok-sno-static")
	path := filepath.Join(dir, "install-config.yaml")
	config, _, _ := strings.Cut(string(read(t, path)), "pullSecret:")
	check(t, os.WriteFile(path, fmt.Appendf(nil, "%spullSecret: '%s'\nadditionalTrustBundle: %q\n", config, string(r.PullSecret()), r.CA), 0o644))
	return dir
}

func TestBaseISOFromTheRelease(t *testing.T) {
	r, iso := registry.InProcess(t, registry.Options{}), isotest.Bytes(t, isotest.Options{})
	components := map[string]registry.Image{"machine-os-images": registry.OSImages("x86_64", iso)}
	for _, tag := range engine.Tags() {
		components[tag] = registry.Image{}
	}
	pushed := r.PushRelease(t, registry.Release{Components: components, Stream: registry.Stream("x86_64", "https://"+r.Host+"/live.iso", iso)})
	dir := trustingCase(t, r)
	want := func(got result, code int, text string) {
		t.Helper()
		if got.code != code || !strings.Contains(got.String(), text) || strings.Contains(got.String(), registry.Password) {
			t.Fatalf("want exit code %d and %q, got %v", code, text, got)
		}
	}
	// The os mode asks no DNS server.
	validate := []string{"validate", "--online", "--install-mode=os", "--release", pushed.ByTag}
	if got := agentgen(t, dir, validate...); strings.Contains(got.String(), "online") {
		t.Errorf("a sound registry gives %v", got)
	}
	want(agentgen(t, dir, "create", "image", "--release", pushed.ByTag), 0, "base ISO: 100%")
	first := read(t, dir, "output", "agent.iso")
	want(agentgen(t, dir, "inspect", filepath.Join(dir, "output", "agent.iso")), 0, pushed.ByDigest)

	r.Down()
	want(agentgen(t, dir, "create", "image", "--release", pushed.ByTag), 0, "agent.iso")
	if !bytes.Equal(first, read(t, dir, "output", "agent.iso")) {
		t.Error("a build from the cache gives another image")
	}
	want(agentgen(t, dir, "create", "image", "--release", pushed.ByTag, "--base-iso", isotest.File(t, isotest.Options{})), 0, "agent.iso")
	want(agentgen(t, dir, "inspect", filepath.Join(dir, "output", "agent.iso")), 0, pushed.ByTag)
	want(agentgen(t, dir, validate...), 3, "error[online-connect]")
	want(agentgen(t, dir, "create", "image", "--release", pushed.ByTag, "--minimal"), 0, "agent.iso")
	want(agentgen(t, dir, "inspect", filepath.Join(dir, "output", "agent.iso")), 0, "coreos.live.rootfs_url=https://"+r.Host+"/live.iso.rootfs")
	want(agentgen(t, dir, "create", "image", "--release", pushed.ByDigest), 1, "--base-iso")
}
