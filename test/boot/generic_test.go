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

// TestLabGenericImage installs two single-node clusters from one image. Each host refuses a config image, and then gets
// its own: the first by CD, the second by USB. A third finds one of the openshift mode in its drive when it boots.
func TestLabGenericImage(t *testing.T) {
	long(t)
	byCD, byUSB, engine := singleNode(t, "leeds"), singleNode(t, "york"), newSite(t, "manifests-examples/demo")
	generic := filepath.Join(t.TempDir(), "generic.iso")
	byCD.run("create", "image", "--unconfigured", "--dir", filepath.Dir(generic), "--output", generic,
		"--base-iso", byCD.base, "--node-binary", byCD.node, "--kernel-argument", "console=ttyS0,115200")
	upstream := byCD.path("upstream.iso")
	byCD.tool("xorriso", "-as", "mkisofs", "-V", configimage.UpstreamLabel, "-o", upstream, byCD.path("agentgen.yaml"))
	good := byUSB.configImage("good.iso")
	byUSB.write("agentgen.yaml", byUSB.read("agentgen.yaml")+"kernelArguments: [nosmt]\n")
	stick := byUSB.copyToFAT(byUSB.configImage("nosmt.iso"))
	ca := registry.InProcess(t, registry.Options{}).CA
	engineConfig := engine.engineConfigImage(ca)

	first, second := byCD.bootGeneric("master-0", generic, ""), byUSB.bootGeneric("master-0", generic, "")
	third := engine.bootGeneric("master-1", generic, engineConfig)
	guests, console := map[*site]*lab.Guest{byCD: first, byUSB: second}, &osInstall{site: byCD}
	for _, g := range guests {
		console.awaitConsole(g, `(?s)`+g.NICs[0].MAC+`.*Waiting for the config image`)
	}
	must(t, errors.Join(first.InsertCD(upstream), second.PlugStick(stick)))
	console.awaitConsole(first, `REFUSED: /dev/sr\d: it is openshift-install's config image`)
	console.awaitConsole(second, `(?s)REFUSED: /dev/sd\w: the cluster has kernel arguments.*--kernel-argument\s+nosmt`)
	if dir := os.Getenv("AGENTGEN_TEST_SCREENSHOTS"); dir != "" {
		must(t, second.Screenshot(filepath.Join(dir, "generic-refused.png")))
	}
	must(t, errors.Join(first.InsertCD(byCD.configImage("good.iso")), second.PlugStick(good)))
	engine.checkEngineSettings(third, ca)
	third.PowerOff()

	for s, g := range guests {
		s.awaitPhase(g, api.PhaseReady)
		s.expect(g, "uname -n; "+addresses, g.Name+"\n"+g.Address.String()+"/24")
		s.checkUnits(g)
		s.run("install", "--yes", "--address", g.Web)
	}
	for s, g := range guests {
		s.awaitSSH(g, "grep -q agentgen.installed="+s.secrets().ForPlan(plan.ModeOS).ClusterID+" /proc/cmdline")
	}
}

// singleNode is the demo's first host as a cluster of its own.
func singleNode(t *testing.T, name string) *site {
	s := newSite(t, "manifests-examples/demo")
	hosts, _, _ := strings.Cut(s.read("agent-config.yaml"), "  - hostname: master-1")
	s.write("agent-config.yaml", strings.Replace(hosts, "name: demo", "name: "+name, 1))
	s.edit("install-config.yaml", "name: demo", "name: "+name)
	s.edit("install-config.yaml", "replicas: 3", "replicas: 1")
	s.write("install-config.yaml", regexp.MustCompile(`baremetal:\n.*\n.*\n`).ReplaceAllString(s.read("install-config.yaml"), "none: {}\n"))
	s.edit("agentgen.yaml", "master: {", "sno: {")
	return s
}

// bootGeneric boots one host, in a lab of its own.
func (s *site) bootGeneric(host, generic, config string) *lab.Guest {
	cfg := s.labConfig()
	must(s.t, cfg.Keep([]string{host}))
	m := &cfg.Machines[0]
	m.Medium, m.SecondDrive, m.ConfigImage = generic, true, config
	return s.boot(cfg).Guests[0]
}

// engineConfigImage names a mirror that does not exist.
func (s *site) engineConfigImage(ca string) string {
	s.write("mirror/ca-bundle.crt", ca)
	s.write("mirror/registries.conf", "[[registry]]\nlocation = 'source.invalid/ocp'\n[[registry.mirror]]\nlocation = 'mirror.invalid/ocp'\n")
	s.edit("install-config.yaml", "registry.example.com", "mirror.invalid")
	return s.configImage("engine.iso", "--install-mode", "openshift", "--release", "source.invalid/ocp@sha256:"+strings.Repeat("a", 64))
}

func (s *site) checkEngineSettings(g *lab.Guest, ca string) {
	s.awaitSSH(g, "systemctl is-active agentgen-agent")
	s.expect(g, "getent shadow core | cut -d: -f2", string(s.secrets().ForPlan(plan.ModeOpenShift).ClusterTLS[plan.PasswordHashFile]))
	s.expect(g, "systemctl is-active multipathd; grep -c mirror.invalid /etc/containers/registries.conf || true", "active\n1")
	s.expect(g, "grep -cF "+strings.Split(ca, "\n")[1]+" /etc/pki/tls/certs/ca-bundle.crt || true", "1")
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
