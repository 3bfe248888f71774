package openshift

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/test/enginedouble"
)

// These are settings that no input case has. Each is installed, and want must be in one of the requests.
func TestVariants(t *testing.T) {
	for name, tc := range map[string]struct {
		since  string
		change func(p *plan.Plan)
		want   string
	}{
		"platform none": {"", func(p *plan.Plan) {
			p.Cluster.Platform.Type, p.Cluster.UserManagedNetworking = "none", true
		}, `"user_managed_networking":true`},
		"external platform": {"4.15", func(p *plan.Plan) {
			p.Cluster.Platform, p.Cluster.UserManagedNetworking = plan.Platform{Type: "external", ExternalName: "mine"}, true
		}, `"platform":{"external":{"platform_name":"mine"},"type":"external"}`},
		"own load balancer":  {"4.19", func(p *plan.Plan) { p.Cluster.UserManagedLoadBalancer = true }, `"load_balancer":{"type":"user-managed"}`},
		"other network type": {"", func(p *plan.Plan) { p.Cluster.NetworkType = "Antrea" }, `\"networking\":{\"networkType\":\"Antrea\"}`},
		"hyperthreading": {"", func(p *plan.Plan) {
			p.Cluster.Hyperthreading = map[plan.Role]bool{plan.Master: true}
		}, `"hyperthreading":"masters"`},
		"proxy": {"", func(p *plan.Plan) {
			p.Cluster.Proxy = plan.Proxy{HTTP: "http://proxy.example.test:3128", NoProxy: ".example.test,localhost,.example.test"}
		}, `"no_proxy":".example.test,localhost,192.168.111.0/24"`},
		"fencing": {"4.21", func(p *plan.Plan) {
			p.Cluster.ControlPlanes = 2
			p.Cluster.Overrides = `{"featureSet": "DevPreviewNoUpgrade", "controlPlane": {"fencing": {"credentials": [
				{"hostname": "master-0", "address": "redfish+https://192.0.2.1/a", "username": "u", "password": "secret-0"},
				{"macAddress": "52:54:00:AA:00:01", "address": "redfish+https://192.0.2.1/b", "username": "u", "password": "secret-1"}]}}}`
		}, `"fencing_credentials":{"address":"redfish+https://192.0.2.1/b","password":"secret-1"`},
	} {
		t.Run(name, func(t *testing.T) {
			if usualVersion() < tc.since {
				t.Skip("the engine is too old")
			}
			p := compactPlan()
			tc.change(p)
			s := bootedSite(t, p)
			s.checkOrders(s.install())
			if sent := s.engine.bodies(); !strings.Contains(sent, tc.want) {
				t.Errorf("no request holds %s", tc.want)
			}
		})
	}
}

func TestARMCluster(t *testing.T) {
	forVersions(t, []string{"4.12.0", "5.1.0"}, func(t *testing.T, version string) {
		p := singleNodePlan()
		p.Cluster.Architecture = "aarch64"
		s := newSite(t, p, version)
		s.boot(s.nodes...)
		s.reach(api.PhaseReady)
		// From 4.13 a real engine prepares an install of this release only if it runs on ARM itself.
		if realProgram == "" || version < "4.13" || runtime.GOARCH == "arm64" {
			s.checkOrders(s.install())
		}
	})
}

func TestArchitectures(t *testing.T) {
	for _, tc := range []struct{ version, metadata, cluster, infraEnv string }{
		{"4.12.3", "", "arm64", "arm64"},
		{"4.20.0", "", "arm64", "arm64"},
		{"4.20.0", "multi", "multi", "arm64"},
	} {
		p, sys := compactPlan(), &system{root: t.TempDir()}
		p.Cluster.Architecture = "aarch64"
		files := enginedouble.ReleaseFiles(tc.version, nil)
		files["release-manifests/release-metadata"] = must(json.Marshal(object{
			"version": tc.version, "metadata": object{"release.openshift.io/architecture": tc.metadata},
		}))
		for name, data := range files {
			if err := sys.write(name, data, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		pl := must(parsePayload(sys.root, nil))
		cluster, infraEnv := clusterRequest(p, pl, backend.Intent{}), infraEnvRequest(p, pl, "")
		if cluster["cpu_architecture"] != tc.cluster || infraEnv["cpu_architecture"] != tc.infraEnv ||
			!strings.Contains(releaseImages(p, pl), `"cpu_architecture":"`+tc.cluster) || len(pl.missingImages()) != 4 {
			t.Errorf("%+v gives %v, %v and %s", tc, cluster["cpu_architecture"], infraEnv["cpu_architecture"], releaseImages(p, pl))
		}
	}
	if _, err := parsePayload(t.TempDir(), nil); err == nil || !strings.Contains(err.Error(), "no /release-manifests") {
		t.Errorf("an image that is no release gives %v", err)
	}
}

func TestHyperthreading(t *testing.T) {
	on := map[plan.Role]bool{plan.Master: true, plan.Arbiter: true}
	for release, want := range map[engine.Release]string{{Major: 4, Minor: 19}: "masters", {Major: 4, Minor: 20}: "masters,arbiters"} {
		if got := hyperthreading(&plan.Cluster{Arbiters: 1, Hyperthreading: on}, release); got != want {
			t.Errorf("%s: got %q, want %q", release, got, want)
		}
	}
}

func TestMirroredRelease(t *testing.T) {
	mirrors := []plan.Mirror{
		{Source: "a.example.com", Mirrors: []string{"m.example.com/all"}},
		{Source: "a.example.com/ocp/release", Mirrors: []string{"m.example.com/release", "n.example.com/release"}},
		{Source: "a.example.com/tagged", Mirrors: []string{"m.example.com/tagged"}, ByTag: true},
		{Source: "*.wild.example.com", Mirrors: []string{"m.example.com/wild"}},
	}
	for image, want := range map[string]string{
		"a.example.com/ocp/release@sha256:1":      "m.example.com/release@sha256:1",
		"a.example.com/ocp/release-next@sha256:1": "m.example.com/all/ocp/release-next@sha256:1",
		"a.example.com/ocp/release:4.20":          "",
		"a.example.com/tagged:4.20":               "m.example.com/tagged:4.20",
		"a.example.com:5000/ocp@sha256:1":         "m.example.com/all:5000/ocp@sha256:1",
		"x.wild.example.com/ocp@sha256:1":         "m.example.com/wild/ocp@sha256:1",
	} {
		p := &plan.Plan{Release: plan.Release{Image: image}, Cluster: plan.Cluster{Mirrors: mirrors}}
		if got := mirroredRelease(p); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}

func TestPullAdviceNamesTheMirrorsFault(t *testing.T) {
	const offline = `]): registry.example.test/ocp/release: dial tcp: lookup registry.example.test: no such host`
	p := &puller{plan: compactPlan()}
	for cause, want := range map[string]string{
		"(Mirrors also failed: [m: x509: certificate signed by unknown authority" + offline: "additionalTrustBundle",
		"(Mirrors also failed: [m: reading manifest: authentication required" + offline:     "pullSecret",
		"(Mirrors also failed: [m: reading manifest: manifest unknown" + offline:            "mirror the whole release",
		"(Mirrors also failed: [m: connect: connection refused" + offline:                   "Start the registry",
		"(Mirrors also failed: [m: pinging container registry: EOF" + offline:               "Start the registry",
		"(Mirrors also failed: [m: i/o timeout" + offline:                                   "firewall",
		offline: "DNS",
		"x509: certificate has expired or is not yet valid": "clock",
		"write /var/tmp: no space left on device":           "memory",
	} {
		if got := p.advice(p.plan.Release.Image, cause); !strings.Contains(got, want) {
			t.Errorf("%s: the advice is %q", cause, got)
		}
	}
	if got := p.advice("registry.example.test/ocp/release:4.20", offline); !strings.Contains(got, "digest") {
		t.Errorf("for a tag the advice is %q", got)
	}
}

func TestPullProgress(t *testing.T) {
	var seen []int
	log := &pullLog{layers: map[string]bool{}, progress: func(n int) { seen = append(seen, n) }}
	for _, part := range []string{"Trying to pull\nCopying blob sha256:aaaaaa", "aaaaaaaa\nCopying blob bbbbbbbbbbbb done\n", "Copying blob sha256:aaaaaaaaaaaaaa\n"} {
		must(log.Write([]byte(part)))
	}
	if len(seen) != 2 || seen[1] != 2 {
		t.Errorf("progress went %v", seen)
	}
}

func TestTextStaysText(t *testing.T) {
	sys := &system{root: t.TempDir()}
	if err := sys.writePodmanEnv("env", map[string]string{"A": "1\nAUTH_TYPE=none"}); err == nil {
		t.Error("a line break was written")
	}
	if err := sys.writeUnitEnv("env", map[string]string{"A": `x" $B \`}); err != nil || string(must(os.ReadFile(sys.path("env")))) != `A="x\" \$B \\"`+"\n" {
		t.Errorf("wrote %s (%v)", must(os.ReadFile(sys.path("env"))), err)
	}
	p := &puller{sys: sys, board: &board{hide: redact.New(nil)}}
	if p.pull(t.Context(), checkAgent, "the agent", "--privileged") || !p.board.failing(checkAgent) {
		t.Error("an option was taken for an image")
	}
}
