package openshift

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/test/testenv"
)

// What each case is there to show, as it must reach the newest engine.
var caseHighlights = map[string][]string{
	"ok-arbiter":                  {`"control_plane_count":2`, `"host_role":"arbiter"`},
	"ok-disconnected-minimal-iso": {`"additional_trust_bundle":"-----BEGIN`},
	"ok-dual-stack":               {`"ingress_vips":[{"ip":`, `"host_prefix":64`},
	"ok-extra-manifests":          {`"folder":"openshift"`},
	"ok-fips-proxy":               {`\"fips\":true`, `"https_proxy":`, `"proxy":{`},
	"ok-five-control-planes":      {`"control_plane_count":5`},
	"ok-ha-bond-vlan":             {`"host_role":"worker"`, `type: bond`},
	"ok-sno-static":               {`"high_availability_mode":"None"`},
	"ok-vsphere":                  {`"platform":{"type":"vsphere"}`},
}

func loadCase(t *testing.T, dir string) *plan.Plan {
	t.Helper()
	c, findings := manifest.Load(t.Context(), os.DirFS(dir), dir, manifest.Flags{Release: "registry.example.test/ocp/release" + releaseDigest})
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	return c.Plan()
}

func TestEveryGoodCase(t *testing.T) {
	dirs := must(filepath.Glob(testenv.Root(t, "testdata", "cases", "ok-*")))
	if len(dirs) < len(caseHighlights) {
		t.Fatalf("found only %d cases", len(dirs))
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			forVersions(t, []string{"4.12.0", "4.18.0", "5.1.0"}, func(t *testing.T, version string) { installCase(t, dir, version) })
		})
	}
}

func installCase(t *testing.T, dir, version string) {
	s := newSite(t, loadCase(t, dir), version)
	s.boot(s.nodes...)
	name := filepath.Base(dir)
	if name == "ok-arbiter" && version < "4.19" || name == "ok-five-control-planes" && version < "4.18" {
		s.until("the refusal", func() bool {
			return slices.ContainsFunc(s.checks(), func(c api.Check) bool { return blocks(c) && strings.HasPrefix(c.ID, codes.ReleaseTooOld) })
		})
		return
	}
	s.checkOrders(s.install())
	for _, want := range caseHighlights[name] {
		if version == "5.1.0" && !strings.Contains(s.engine.bodies(), want) {
			t.Errorf("no request holds %s", want)
		}
	}
}
