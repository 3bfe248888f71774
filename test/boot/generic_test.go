//go:build lab

package boot

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"agentgen/internal/boot/lab"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/configimage"
	"agentgen/internal/shared/plan"
	"agentgen/test/registry"
	"agentgen/test/testenv"
)

// TestLabGenericImage boots two guests from an image that knows no cluster. Each refuses a config image, and then gets
// the right one: the first by CD, the second by USB.
func TestLabGenericImage(t *testing.T) {
	long(t)
	s := newSite(t, "manifests-examples/demo")
	agentConfig, _, _ := strings.Cut(s.read("agent-config.yaml"), "  - hostname: master-2")
	s.write("agent-config.yaml", agentConfig)
	s.edit("agent-config.yaml", "master-1\n    role: master", "worker-0\n    role: worker")
	s.edit("install-config.yaml", "replicas: 0", "replicas: 1")
	s.edit("install-config.yaml", "replicas: 3", "replicas: 1")
	s.write("install-config.yaml", regexp.MustCompile(`baremetal:\n.*\n.*\n`).ReplaceAllString(s.read("install-config.yaml"), "none: {}\n"))

	generic := filepath.Join(t.TempDir(), "generic.iso")
	s.run(s.building("create", "image", "--unconfigured", "--dir", filepath.Dir(generic), "--output", generic, "--kernel-argument", "console=ttyS0,115200")...)
	good := s.configImage("good.iso")
	settings := s.read("agentgen.yaml")
	s.write("agentgen.yaml", regexp.MustCompile(`kernelArguments:.*\n`).ReplaceAllString(settings, "")+"kernelArguments: [nosmt]\n")
	stick := s.copyToFAT(s.configImage("nosmt.iso"))
	s.write("agentgen.yaml", settings)
	upstream := s.path("upstream.iso")
	s.tool("xorriso", "-as", "mkisofs", "-V", configimage.UpstreamLabel, "-o", upstream, s.path("agentgen.yaml"))

	cfg := s.labConfig()
	for i := range cfg.Machines {
		cfg.Machines[i].Medium, cfg.Machines[i].SecondDrive = generic, true
	}
	guests := s.boot(cfg).Guests
	first, second := guests[0], guests[1]
	in := &osInstall{site: s}
	for _, g := range guests {
		in.awaitConsole(g, `(?s)`+g.NICs[0].MAC+`.*Waiting for the config image`)
	}
	must(t, errors.Join(first.InsertCD(upstream), second.PlugStick(stick)))
	in.awaitConsole(first, `REFUSED: /dev/sr\d: it is openshift-install's config image`)
	in.awaitConsole(second, `(?s)REFUSED: /dev/sd\w: the cluster has kernel arguments.*--kernel-argument\s+nosmt`)
	if dir := os.Getenv("AGENTGEN_TEST_SCREENSHOTS"); dir != "" {
		must(t, second.Screenshot(filepath.Join(dir, "generic-refused.png")))
	}

	must(t, errors.Join(first.InsertCD(good), second.PlugStick(good)))
	s.awaitConnected(first.Web, guests...)
	for _, g := range guests {
		s.expect(g, "uname -n; "+addresses, g.Name+"\n"+g.Address.String()+"/24")
		s.checkUnits(g)
	}
	s.awaitPhase(first, api.PhaseReady)
	s.run("install", "--yes", "--address", first.Web)
	for _, g := range guests {
		if name := s.awaitSSH(g, "grep -q agentgen.installed= /proc/cmdline && uname -n"); name != g.Name {
			t.Errorf("the system on the disk of %s is named %q", g.Name, name)
		}
	}
	first.PowerOff()
	s.takeEngineConfig(second)
}

// takeEngineConfig boots with a config image of the openshift mode in the drive already. The guest is not the rendezvous
// host, and its mirror does not exist, so nothing is pulled.
func (s *site) takeEngineConfig(g *lab.Guest) {
	ca := registry.InProcess(s.t, registry.Options{}).CA
	s.write("mirror/ca-bundle.crt", ca)
	s.write("mirror/registries.conf", "[[registry]]\nlocation = 'source.invalid/ocp'\n[[registry.mirror]]\nlocation = 'mirror.invalid/ocp'\n")
	s.edit("install-config.yaml", "registry.example.com", "mirror.invalid")
	must(s.t, g.InsertCD(s.configImage("engine.iso", "--install-mode", "openshift", "--release", "source.invalid/ocp@sha256:"+strings.Repeat("a", 64))))
	g.BootMediumOnce(true)
	must(s.t, g.Reset())
	s.awaitSSH(g, "systemctl is-active agentgen-agent")
	s.expect(g, "getent shadow core | cut -d: -f2", string(s.secrets().ForPlan(plan.ModeOpenShift).ClusterTLS[plan.PasswordHashFile]))
	s.expect(g, "systemctl is-active multipathd; grep -c mirror.invalid /etc/containers/registries.conf", "active\n1")
	s.expect(g, "grep -cF "+strings.Split(ca, "\n")[1]+" /etc/pki/tls/certs/ca-bundle.crt", "1")
	s.checkUnits(g)
}

func (s *site) configImage(name string, flags ...string) string {
	s.t.Helper()
	s.run(append([]string{"create", "config-image", "--output", s.path(name)}, flags...)...)
	return s.path(name)
}

// copyToFAT makes a stick as a person with no dd would.
func (s *site) copyToFAT(iso string) string {
	stick := s.path("stick.img")
	s.tool("xorriso", "-osirrox", "on", "-indev", iso, "-extract", "/", s.path("files"))
	s.tool("mformat", "-C", "-T", "16384", "-v", configimage.Label, "-i", stick, "::")
	s.tool("mcopy", "-i", stick, s.path("files/"+strings.ToUpper(configimage.FileName)), "::")
	return stick
}

func (s *site) tool(name string, args ...string) {
	s.t.Helper()
	if out, err := exec.Command(testenv.Program(s.t, name), args...).CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", name, err, out)
	}
}
