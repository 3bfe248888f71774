//go:build lab

package boot

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/boot/lab"
	"agentgen/internal/shared/api"
	"agentgen/test/bootstrap"
	"agentgen/test/browser"
	"agentgen/test/enginedouble"
	"agentgen/test/registry"
)

// mirrorAddress is where the guests find the registry. The release names a source that they cannot reach.
const mirrorAddress, releaseSource = "192.168.111.9:5000", "source.example.com"

// engineSite is the demo cluster, set to install a release made of the engine double from an authenticated TLS mirror.
func engineSite(t *testing.T, version string) (*site, *registry.Registry) {
	t.Helper()
	s := newSite(t, "manifests-examples/demo")
	mirror, release := engineRelease(t, version)
	s.useRelease(mirror, release.ByDigest)
	return s, mirror
}

func engineRelease(t *testing.T, version string) (*registry.Registry, registry.Pushed) {
	t.Helper()
	program := buildStatic(t, "../enginedouble/program")
	image := func(tag string) registry.Image {
		return registry.Image{Entrypoint: []string{"/usr/bin/agent"}, Layers: []registry.Files{
			{"/usr/bin/agent": program, "/etc/passwd": []byte("root:x:0:0::/:\npostgres:x:26:26::/:\n")}, {"/tag": []byte(tag)},
		}}
	}
	mirror := registry.Start(t, registry.Options{Names: []string{netip.MustParseAddrPort(mirrorAddress).Addr().String()}})
	service, agent := enginedouble.Tags[0], enginedouble.Tags[1]
	return mirror, mirror.PushRelease(t, registry.Release{
		Version: version, Source: releaseSource, Unmirrored: enginedouble.Tags[2:],
		Components: map[string]registry.Image{service: image(service), agent: image(agent)},
	})
}

// buildStatic returns a package of the checkout as a program that can run in an empty image.
func buildStatic(t *testing.T, pkg string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", path, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	program, err := os.ReadFile(path)
	must(t, err)
	return program
}

// useRelease sets the demo cluster to install a release from the mirror, with one extra manifest.
func (s *site) useRelease(mirror *registry.Registry, release string) {
	s.write("agentgen.yaml", "version: 1\nrelease: "+release+"\n"+smallMinimums)
	config, _, _ := strings.Cut(s.read("install-config.yaml"), "pullSecret:")
	_, sshKey, _ := strings.Cut(s.read("install-config.yaml"), "sshKey:")
	s.write("install-config.yaml", fmt.Sprintf(
		"%ssshKey:%spullSecret: %q\nadditionalTrustBundle: %q\nimageDigestSources: [{source: %s/openshift, mirrors: ['%s/openshift']}]\n",
		config, sshKey, string(mirror.PullSecret(mirrorAddress)), mirror.CA, releaseSource, mirrorAddress))
	s.write("openshift/extra.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra, namespace: default}\n")
}

func (s *site) bootWithMirror(mirror *registry.Registry) *lab.Lab {
	s.t.Helper()
	cfg := s.labConfig()
	cfg.Services = []lab.Service{{Guest: netip.MustParseAddrPort(mirrorAddress), Host: netip.MustParseAddrPort(mirror.Host)}}
	return s.boot(cfg)
}

func (s *site) awaitPhase(g *lab.Guest, phase api.Phase) *api.Overview {
	s.t.Helper()
	return s.awaitOverview(g.Web, "the phase "+string(phase), func(o *api.Overview) error {
		if o.Phase == api.PhaseFailed {
			s.t.Fatalf("the install failed: %s", o.Message)
		}
		if o.Phase != phase {
			return fmt.Errorf("the phase is %s", o.Phase)
		}
		return nil
	})
}

// installOrders are those that the double's agent has logged on a guest.
const installOrders = "journalctl -u agentgen-engine-agent -o cat | grep 'install order'"

func TestLabEngineInstallsThreeHosts(t *testing.T) {
	needStandIn(t)
	s, mirror := siteFromResults(t, "4.20.6")
	// The engine's agent knows the rendezvous host only by this MAC, and the files only by its permanent one.
	up := regexp.MustCompile(`( +)state: up\n`).FindStringSubmatch(s.read("agent-config.yaml"))
	s.edit("agent-config.yaml", up[0], up[0]+up[1]+"mac-address: '02:00:00:c1:0e:20'\n")
	s.createImage()
	mirror.Down()
	l := s.bootWithMirror(mirror)
	first := l.Guests[0]
	s.awaitOverview(first.Web, "the failed pull", func(o *api.Overview) error {
		i := slices.IndexFunc(o.Blockers, func(b api.Blocker) bool { return b.ID == "engine-release" && b.Status == api.Failure })
		if i < 0 || !strings.Contains(o.Blockers[i].Message, mirrorAddress) {
			return fmt.Errorf("no blocker names the mirror")
		}
		t.Logf("%s %s", o.Blockers[i].Message, o.Blockers[i].Fix)
		return nil
	})
	mirror.Up()
	if o := s.awaitPhase(first, api.PhaseReady); o.Version != "4.20.6" {
		t.Errorf("the version is %q", o.Version)
	}
	s.expect(first, "getent hosts "+releaseSource+" || echo unknown", "unknown")
	s.checkUnits(first)
	s.expect(first, "cat /sys/class/net/*/address | grep ^02:", "02:00:00:c1:0e:20")
	if status := s.ssh(first, "curl -so /dev/null -w '%{http_code}' http://127.0.0.1:8090"+api.V2Path+"/clusters"); status != "401" {
		t.Errorf("without a token the engine answers %s", status)
	}

	// With its database the engine loses the cluster, and every agent hangs.
	s.ssh(first, "podman kill assisted-db")
	s.awaitOverview(first.Web, "the engine's recovery", func(o *api.Overview) error {
		if !slices.ContainsFunc(o.Events, func(e api.LogEvent) bool { return strings.Contains(e.Message, "lost its state") }) || !o.CanInstall {
			return fmt.Errorf("not ready again")
		}
		return nil
	})

	page := browser.Open(t, s.secrets().SignInLink(first.Web))
	page.Timeout = patience
	page.WaitLive()
	page.WaitHosts(3)
	s.ssh(first, "touch "+bootstrap.Hold)
	browser.Eval[bool](page, "window.neverReloaded = true")
	page.Install()
	page.WaitText(browser.Row("master-0"), "Waiting for bootkube")
	s.expectBootstrap(first)
	if !browser.Eval[bool](page, "window.neverReloaded === true") {
		t.Error("the page was loaded again")
	}

	// The service starts again under the other /usr, while bootstrap has the port and the firewall is empty.
	s.ssh(first, "set -e; nft flush ruleset; systemctl restart agentgen-service agentgen-agent; rm "+bootstrap.Hold)
	page.WaitPhase(api.PhaseHandover)
	page.WaitText("body", "wait-for")
	s.expectBootstrap(first)
	for _, g := range l.Guests {
		if orders := s.awaitSSH(g, installOrders); strings.Count(orders, "install order") != 1 || !strings.Contains(orders, "--copy-network") {
			t.Errorf("%s got these orders:\n%s", g.Name, orders)
		}
	}
	s.expectGatheredLogs(first)
}

// expectBootstrap checks that port 8080 is bootstrap's on the rendezvous host.
func (s *site) expectBootstrap(g *lab.Guest) {
	s.t.Helper()
	got := s.ssh(g, fmt.Sprintf("cat /root/.docker/config.json; ls /usr/bin/oc; curl -sS http://127.0.0.1:8080/ 'http://[::1]:8080/' http://%s:8080/", g.Address))
	if want := "{}\n/usr/bin/oc" + strings.Repeat("\n"+bootstrap.Answer, 3); got != want {
		s.t.Errorf("the rendezvous host shows\n%s\nand after bootstrap's start it should show\n%s", got, want)
	}
}

// expectGatheredLogs also shows that every host still reports, since only a report can bring a journal.
func (s *site) expectGatheredLogs(g *lab.Guest) {
	s.t.Helper()
	s.awaitOverview(g.Web, "every host's report", func(o *api.Overview) error {
		if slices.ContainsFunc(o.Hosts, func(h api.HostSummary) bool { return !h.Connected }) {
			return fmt.Errorf("a host is silent")
		}
		return nil
	})
	s.run("gather", "--address", g.Web, "--api-address", "127.0.0.1:1", "--output", "gathered.tar.gz")
	for file, line := range map[string]string{
		"hosts/master-0-*/kubelet.log": "bound the ports", "hosts/master-0-*/bootkube.log": "bootkube has finished",
		"hosts/master-1-*/installer.log": "the installer has started", "hosts/master-2-*/agent.log": "install order",
		"hosts/master-2-*/journal.log": "stand-in: started", "backend/engine-service.log": "serving on :8090",
	} {
		text, err := exec.Command("tar", "-xzOf", s.path("gathered.tar.gz"), "--wildcards", "*/"+file).CombinedOutput()
		if err != nil || !strings.Contains(string(text), line) {
			s.t.Errorf("the gathered %s lacks %q (%v):\n%.2000s", file, line, err, text)
		}
	}
}

func TestLabEngineInstallsUnattended(t *testing.T) {
	needStandIn(t)
	long(t)
	s, mirror := engineSite(t, "4.12.0")
	s.createImage("--auto-install")
	guests := s.bootWithMirror(mirror).Guests
	o := s.awaitPhase(guests[0], api.PhaseHandover)
	if !slices.ContainsFunc(o.Warnings, func(b api.Blocker) bool { return strings.Contains(b.Message, "no authentication") }) {
		t.Errorf("no warning of the open engine in %+v", o.Warnings)
	}
	for i, g := range guests {
		if order := s.awaitSSH(g, installOrders); strings.Contains(order, "Role:bootstrap") != (i == 0) {
			t.Errorf("%s got the order %s", g.Name, order)
		}
	}
}
