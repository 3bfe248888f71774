//go:build lab

package boot

import (
	"cmp"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/shared/engine"
	"agentgen/test/registry"
)

// realPrograms returns static builds of the engine's three programs, all of one release, and skips the test without them.
// CI has none, so this is no case for testenv.Missing.
func realPrograms(t *testing.T) (service, agent, installer []byte) {
	t.Helper()
	read := func(variable string) []byte {
		if os.Getenv(variable) == "" {
			t.Skipf("%s is not set", variable)
		}
		program, err := os.ReadFile(os.Getenv(variable))
		must(t, err)
		return program
	}
	return read("AGENTGEN_TEST_ENGINE"), read("AGENTGEN_TEST_ENGINE_AGENT"), read("AGENTGEN_TEST_ENGINE_INSTALLER")
}

// labSettings are the engine's defaults that the lab cannot meet. They are set in its image, under agentgen's own.
var labSettings = []string{
	// Emulated guests miss the limits of 10 ms for a write and 100 ms for a ping.
	"DISABLED_HOST_VALIDATIONS=sufficient-installation-disk-speed,sufficient-network-latency-requirement-for-role",
	// The installer would wait 20 minutes for bootstrap's config server, to learn which system to fetch.
	"ENABLE_SKIP_MCO_REBOOT=false",
}

// realSite is the demo cluster, with a release of the real programs on an authenticated TLS mirror.
// kubeconfig is what bootstrap hands to the installer.
func realSite(t *testing.T, kubeconfig []byte) (*site, *registry.Registry, registry.Pushed) {
	t.Helper()
	service, agent, installer := realPrograms(t)
	needStandIn(t)
	// Each round of the engine takes a minute, and an emulated guest takes minutes to pull its image.
	t.Setenv("AGENTGEN_TEST_PATIENCE", cmp.Or(os.Getenv("AGENTGEN_TEST_PATIENCE"), "45m"))
	s := newSite(t, "manifests-examples/demo")
	layers := runScript(t, "../../hack/enginetools/build.sh")
	payload := buildStatic(t, "../payload")
	const deploy = "/assisted-installer-controller/deploy/assisted-installer-controller-"
	// The engine fails a pull that is slower than 1 kB/s, as that of a nearly empty image is in a busy guest.
	ballast := registry.Image{Layers: []registry.Files{{"/ballast": make([]byte, 1<<20)}}}
	mirror := registry.Start(t, registry.Options{Names: []string{netip.MustParseAddrPort(mirrorAddress).Addr().String()}})
	release := mirror.PushRelease(t, registry.Release{
		Version: cmp.Or(os.Getenv("AGENTGEN_TEST_ENGINE_VERSION"), "5.1.0"), Source: releaseSource,
		Base: ballast, Unmirrored: []string{engine.ControllerTag},
		Components: map[string]registry.Image{
			engine.ServiceTag: {
				Archive: filepath.Join(layers, "service.tar"), Cmd: []string{"/assisted-service"}, Env: labSettings,
				Layers: []registry.Files{{"/assisted-service": service}, {"/usr/bin/oc": payload, "/payload/kubeconfig": kubeconfig}},
			},
			engine.AgentTag: {Archive: filepath.Join(layers, "agent.tar"), Layers: []registry.Files{{"/usr/bin/agent": agent}}},
			engine.InstallerTag: {
				Archive: filepath.Join(layers, "installer.tar"), Entrypoint: []string{"/usr/bin/installer"},
				Layers: []registry.Files{{
					"/usr/bin/installer": installer,
					// The installer renders these for the controller, which would run in the cluster.
					deploy + "cm.yaml.template": nil, deploy + "pod.yaml.template": nil, deploy + "secret.yaml.template": nil,
				}},
			},
			"machine-config-operator": {Layers: []registry.Files{{"/usr/bin/machine-config-daemon": payload}}},
			"must-gather":             ballast,
		},
	})
	return s, mirror, release
}

// runScript returns the line that a script prints.
func runScript(t *testing.T, path string) string {
	t.Helper()
	cmd := exec.Command(path)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(t, err)
	return strings.TrimSpace(string(out))
}
