package openshift

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"agentgen/internal/input"
	"agentgen/internal/input/manifest"
	"agentgen/internal/node/preflight"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/configimage"
	"agentgen/test/enginedouble"
	"agentgen/test/registry"
	"agentgen/test/testenv"
)

func TestAMirroredTagIsResolvedOnce(t *testing.T) {
	const source, tag = "quay.io/openshift-release-dev/ocp-release", ":4.21.0-x86_64"
	mirror, files := registry.InProcess(t, registry.Options{}), fstest.MapFS{}
	for _, name := range []string{"install-config.yaml", "agent-config.yaml", "agentgen.yaml"} {
		text := string(must(os.ReadFile(testenv.Root(t, "testdata", "sites", "release-by-tag", name))))
		if before, _, found := strings.Cut(text, "pullSecret:"); found {
			// The sources stay blocked, so nothing but the mirror is asked.
			_, mirrors, _ := strings.Cut(text, "imageDigestSources:")
			text = fmt.Sprintf("%spullSecret: '%s'\nadditionalTrustBundle: %q\nimageDigestSources:%s", before, string(mirror.PullSecret()), mirror.CA, mirrors)
		}
		files[name] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, "mirror.example.com:8443", mirror.Host))}
	}
	loaded := must(input.Load(t.Context(), files, "site", manifest.Flags{}))
	if len(loaded.Findings) > 0 {
		t.Fatal(loaded.Findings)
	}
	s := newSite(t, loaded.Plan(), "4.21.0")
	host := s.nodes[0]
	host.sys.findRelease = preflight.FindRelease
	host.machine.Pull = func(image string, authFile []byte) (map[string][]byte, error) {
		if strings.HasPrefix(image, source+"@") {
			return enginedouble.ReleaseFiles(s.version, s.images), nil
		}
		if strings.HasPrefix(image, source) {
			t.Errorf("podman is asked for %s, and will not look on the mirror", image)
		}
		return s.pull(image, authFile)
	}
	s.restartService()
	s.boot(s.nodes...)
	s.awaitCheck(checkRelease, "does not have ocp/ocp-release"+tag, "Mirror the release")

	digest := mirror.Push(t, "ocp/ocp-release"+tag, registry.Image{}, "amd64", "arm64")
	s.reach(api.PhaseReady)
	mirror.Push(t, "ocp/ocp-release"+tag, registry.Image{Layers: []registry.Files{{"/moved": nil}}})
	s.restartService()
	s.install()
	env := enginedouble.ParseEnv(string(must(os.ReadFile(host.sys.path(serviceEnv)))))
	if !strings.Contains(env["RELEASE_IMAGES"], `"`+source+"@"+digest+`"`) || env["OPENSHIFT_INSTALL_RELEASE_IMAGE_MIRROR"] != mirror.Host+"/ocp/ocp-release@"+digest {
		t.Errorf("the engine has %s and %s, want the digest %s", env["RELEASE_IMAGES"], env["OPENSHIFT_INSTALL_RELEASE_IMAGE_MIRROR"], digest)
	}
}

func TestABaseThatCannotBootstrapTheDigestBlocks(t *testing.T) {
	onlyDouble(t)
	s := newSite(t, singleNodePlan(), "4.18.9")
	if err := s.nodes[0].sys.write("/proc/cmdline", []byte("coreos.liveiso=rhcos-9.6.20250523-0 ignition.firstboot\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	s.boot(s.nodes...)
	if c := s.awaitCheck(codes.BaseMismatch, "OpenShift 4.18 cannot bootstrap"); c.Advisory {
		t.Errorf("%+v does not block", c)
	}
}

func TestAGenericHostWarnsOfTheBaseThatNoBuildSaw(t *testing.T) {
	onlyDouble(t)
	p := singleNodePlan()
	p.Release.Version = "4.18.9"
	s := newSite(t, p, "4.18.9")
	for path, text := range map[string]string{"/proc/cmdline": "coreos.liveiso=rhcos-417.94.202409121747-0", "/etc/systemd/system/" + configimage.Unit: ""} {
		if err := s.nodes[0].sys.write(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	s.boot(s.nodes...)
	if c := s.awaitCheck(codes.BaseMismatch, "is made for 4.17"); !c.Advisory {
		t.Errorf("%+v blocks", c)
	}
}
