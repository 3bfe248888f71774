package openshift

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/test/testenv"
)

func TestTheSignaturePolicyCanBeTurnedOff(t *testing.T) {
	const name = "OPENSHIFT_INSTALL_EXPERIMENTAL_DISABLE_IMAGE_POLICY"
	for title, tc := range map[string]struct {
		variable, engine string
		off              bool
	}{
		"by default it is on":         {"", "{}", false},
		"by the key":                  {"", "{disableImagePolicy: true}", true},
		"by any value, as upstream's": {"0", "{}", true},
		"the key outranks":            {"true", "{disableImagePolicy: false}", false},
	} {
		t.Run(title, func(t *testing.T) {
			t.Setenv(name, tc.variable)
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(testenv.Root(t, "testdata", "cases", "ok-sno-static"))); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(dir, "agentgen.yaml"), []byte("engine: "+tc.engine+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			_, findings := manifest.Load(t.Context(), os.DirFS(dir), dir, manifest.Flags{})
			warned := slices.ContainsFunc(findings, func(f diag.Diagnostic) bool { return f.Code == codes.ImagePolicyOff })
			s := bootedSite(t, loadCase(t, dir))
			s.reach(api.PhaseReady)
			if got := s.engine.environment()[name]; (got != "") != tc.off || warned != tc.off {
				t.Errorf("the engine gets %q, and the findings are %v", got, findings)
			}
		})
	}
}
