package openshift

import (
	"encoding/base64"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/cluster/dayone"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
	"agentgen/test/testenv"
)

func TestDayOneReachesTheEngine(t *testing.T) {
	const tang = "{tang: [{url: 'http://192.0.2.9:7500', thumbprint: PLjNyRdGw03zlRoGjQYMahSZGu9}]}"
	for name, tc := range map[string]struct {
		settings string
		// sent is in a request or a manifest, and unsent in none. made is in what a real engine generates.
		sent, unsent, made []string
	}{
		"the engine's own": {
			"operators: [lvm, nmstate]\nroles: {all: {encryption: tpm}}",
			[]string{`"olm_operators":[{"name":"lvm"},{"name":"nmstate"}]`, `"disk_encryption":{"enable_on":"masters","mode":"tpmv2"}`},
			[]string{"Subscription", "luks"}, []string{"lvms-operator", "kubernetes-nmstate-operator", "tpm2: true"},
		},
		"Tang": {
			"roles: {all: {encryption: " + tang + "}}",
			[]string{`"mode":"tang"`, `\"url\":\"http://192.0.2.9:7500\"`}, []string{"luks"}, []string{"url: http://192.0.2.9:7500"},
		},
		"generated": {
			"operators: [{name: lvm, disks: [/dev/disk/by-path/a]}, virtualization]\nroles: {all: {containerStorage: {rootGB: 120}, kernelArguments: [iommu=pt]}}",
			[]string{"name: lvms-operator", "kind: HyperConverged", "image: registry.example.test/ocp/art@sha256:", "iommu=pt"},
			[]string{"olm_operators", plan.CLIImage}, []string{"var-lib-containers.mount"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := fstest.MapFS{"agentgen.yaml": {Data: []byte(tc.settings)}}
			for _, name := range []string{"install-config.yaml", "agent-config.yaml"} {
				files[name] = &fstest.MapFile{Data: must(fs.ReadFile(os.DirFS(testenv.Root(t, "testdata", "cases", "ok-compact")), name))}
			}
			c, findings := manifest.Load(t.Context(), files, "site", manifest.Flags{Release: "registry.example.test/ocp/release:4.21.0-x86_64" + releaseDigest})
			if findings.HasErrors() {
				t.Fatal(findings)
			}
			s := newSite(t, c.PlanWith(c.PlanHosts(), dayone.Manifests(c, c.Manifests)), usualVersion())
			s.images["cli"] = "registry.example.test/ocp/art" + releaseDigest
			for _, n := range s.nodes {
				n.Inventory.TPMVersion = "2.0"
			}
			s.boot(s.nodes...)
			s.install()
			requests := s.engine.bodies()
			for _, post := range s.engine.sent("POST /clusters/ID/manifests") {
				requests += string(must(base64.StdEncoding.DecodeString(valuesAt(decoded(post.body), "content")[0].(string))))
			}
			for _, text := range tc.sent {
				if !strings.Contains(requests, text) {
					t.Errorf("no request holds %s", text)
				}
			}
			for _, text := range tc.unsent {
				if strings.Contains(requests, text) {
					t.Errorf("a request holds %s", text)
				}
			}
			if realProgram != "" {
				stored := storedManifests(os.DirFS(s.engine.realDir))
				for _, text := range tc.made {
					if !strings.Contains(stored, text) {
						t.Errorf("none of the engine's manifests holds %s", text)
					}
				}
			}
		})
	}
}

func storedManifests(work fs.FS) (all string) {
	_ = fs.WalkDir(work, ".", func(path string, _ fs.DirEntry, _ error) error {
		if data, err := fs.ReadFile(work, path); err == nil && strings.Contains(path, "/manifests/") {
			all += string(data)
		}
		return nil
	})
	return all
}
