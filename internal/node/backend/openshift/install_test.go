package openshift

import (
	"io/fs"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	livehost "agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/test/enginedouble"
)

// checkOrders holds the engine's own account of what it will do to the disks against what was asked.
func (s *site) checkOrders(orders []enginedouble.InstallOrder) {
	s.Helper()
	static := slices.ContainsFunc(s.plan.Hosts, func(h plan.Host) bool { return h.NetworkYAML != "" })
	for i, order := range orders {
		role := string(s.nodes[i].Role)
		if i == 0 {
			role = "bootstrap"
		}
		if order.Role != role || order.BootDevice != chosenDisk || slices.Contains(order.Format, otherDisk) ||
			strings.Contains(order.InstallerArgs, "--copy-network") != static || !strings.Contains(order.InstallerArgs, livehost.InstallMark(s.plan)) {
			s.Errorf("%s is ordered to %+v", s.nodes[i].Hostname, order)
		}
	}
}

func TestEveryRelease(t *testing.T) {
	versions := strings.Fields("4.12.0 4.13.9 4.14.1 4.15.0 4.16.3 4.17.0 4.18.2 4.19.0 4.20.6 4.21.0-okd-scos.3 4.22.0 4.23.0 5.0.0 5.1.0 6.3.0")
	forVersions(t, versions, func(t *testing.T, version string) {
		p := planWithWorkers(1)
		p.Cluster.Overrides = `{"cpuPartitioningMode": "AllNodes", "additionalTrustBundlePolicy": "Always"}`
		p.Cluster.FIPS, p.Cluster.TrustBundle = true, string(must(sharedAuth()).ClusterTLS["admin-kubeconfig-signer.crt"])
		s := newSite(t, p, version)
		s.boot(s.nodes...)
		s.checkOrders(s.install())
		if s.status.Version != version || s.status.Percent == 0 {
			t.Errorf("the status has version %q and %d%%", s.status.Version, s.status.Percent)
		}
		has := func(id string) bool {
			return slices.ContainsFunc(s.checks(), func(c api.Check) bool { return c.ID == id })
		}
		resp, err := http.Get(s.engine.url + api.V2Path + "/clusters")
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		// These versions all sort as text.
		if open := version < "4.17"; (resp.StatusCode == http.StatusOK) != open || has(codes.EngineUnauthenticated) != open {
			t.Errorf("without a token the engine answers %d\n%s", resp.StatusCode, s.page())
		}
		overrides := string(s.engine.sent("PATCH /clusters/ID/install-config")[0].body)
		for key, since := range map[string]string{"cpuPartitioningMode": "4.14", "additionalTrustBundlePolicy": "4.18", "fips": ""} {
			if sent := version >= since; strings.Contains(overrides, key) != sent || has(codes.FieldNotSent+":"+key) == sent {
				t.Errorf("%s is wrongly sent or warned of in %s\n%s", key, overrides, s.page())
			}
		}
		if strings.Contains(overrides, "CERTIFICATE") == strings.Contains(string(s.engine.sent("POST /infra-envs")[0].body), "CERTIFICATE") {
			t.Error("the trust bundle must be sent once")
		}
		if has(codes.ReleaseNewerThanKnown) != (version == "6.3.0") || s.engine.environment()["ENABLE_DATA_COLLECTION"] != "false" {
			t.Errorf("wrong warnings or data collection\n%s", s.page())
		}
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestHandoverComesBeforeTheReboot(t *testing.T) {
	for name, tc := range map[string]struct {
		plan         *plan.Plan
		before, last string
	}{
		"three nodes": {compactPlan(), "Waiting for bootkube", stageController},
		"single node": {singleNodePlan(), "Waiting for bootkube", stageWriting},
	} {
		t.Run(name, func(t *testing.T) {
			s := bootedSite(t, tc.plan)
			first := s.nodes[0]
			first.holdAt.Store(tc.last)
			s.reach(api.PhaseReady)
			s.clickInstall()
			s.until(tc.before, func() bool { return s.status.Hosts[first.ID].Stage == tc.before })
			s.throughout("the phase installing", s.inPhase(api.PhaseInstalling))
			first.holdAt.Store("Rebooting")
			s.reach(api.PhaseHandover)
			h := s.status.Hosts[first.ID]
			if h.Stage != tc.last || !slices.Contains(h.Stages, "Rebooting") || !strings.Contains(s.status.Message, "wait-for install-complete") {
				t.Errorf("at the handover:\n%s", s.page())
			}
			s.until("the engine's event", func() bool {
				return slices.ContainsFunc(s.events, func(e api.LogEvent) bool { return e.HostID == first.ID && strings.Contains(e.Message, tc.last) })
			})
			first.machine.Kill("-db")
			s.throughout("the handover, though the engine is gone", s.inPhase(api.PhaseHandover))
		})
	}
}

func TestEditsReachTheEngineBeforeItIsReady(t *testing.T) {
	s := bootedSite(t, compactPlan())
	s.reach(api.PhaseReady)
	n := s.nodes[1]
	n.Hostname, n.Disk = "renamed", &n.Inventory.Disks[0]
	if s.step(); s.status.Phase == api.PhaseReady {
		t.Fatal("ready before the engine's read-back had the edits")
	}
	s.reach(api.PhaseReady)
	patches := len(s.engine.sent(patchHost))
	s.throughout("no further patch", func() bool { return len(s.engine.sent(patchHost)) == patches })
	if orders := s.install(); orders[1].BootDevice != otherDisk || s.countEvents("renamed") == 0 {
		t.Errorf("the edits did not take: %+v\n%s", orders[1], s.page())
	}
}

func TestSettingsThatTheEngineCannotTake(t *testing.T) {
	s := bootedSite(t, planWithWorkers(1))
	s.reach(api.PhaseReady)
	first, second := s.nodes[0], s.nodes[1]
	for _, tc := range []struct {
		change    func()
		id, words string
	}{
		{func() { first.Role, s.nodes[3].Role = plan.Worker, plan.Master }, checkSettings, "must be a master"},
		{func() { second.Role = plan.Worker }, checkHosts, "needs 3 masters"},
		{func() { second.Hostname = "Bad_Name" }, checkSettings, "Bad_Name"},
		{func() { second.Hostname = first.Hostname }, "hostname-unique", first.Hostname},
		{func() { second.Disk = &second.Inventory.Disks[2] }, checkSettings, "too small"},
		{func() { second.Disk = &api.Disk{Path: "/dev/sdb", SizeBytes: 1} }, checkSettings, "does not see"},
		{func() { second.Disk = nil }, checkSettings, "no installation disk"},
		{func() { second.Connected = false }, checkSettings, "stopped reporting"},
	} {
		before := siteHosts(s.plan)
		tc.change()
		if c := s.awaitCheck(tc.id, tc.words); c.Advisory || s.status.Phase != api.PhaseDiscovering {
			t.Errorf("%q does not block\n%s", tc.words, s.page())
		}
		for i, h := range before {
			n := s.nodes[i]
			n.Hostname, n.Role, n.Disk, n.Connected = h.Hostname, h.Role, h.Disk, true
		}
		s.reach(api.PhaseReady)
	}
	s.checkOrders(s.install())
}

func TestSANDiskIsInstalledThroughMultipath(t *testing.T) {
	const multipath = "/dev/disk/by-id/wwn-0x6000"
	s := newSite(t, singleNodePlan(), usualVersion())
	n := s.nodes[0]
	n.Disk.DriveType, n.Disk.Holders = "FC", "dm-0"
	n.Inventory.Disks = append(n.Inventory.Disks, api.Disk{
		ByID: multipath, Name: "dm-0", Path: "/dev/dm-0", DriveType: "Multipath", SizeBytes: n.Disk.SizeBytes, Eligibility: api.Eligibility{Eligible: true},
	})
	s.boot(n)
	if order := s.install()[0]; order.BootDevice != multipath {
		t.Errorf("the order is %+v", order)
	}
}

func TestChangedVIPsRegisterAfresh(t *testing.T) {
	s := bootedSite(t, compactPlan())
	s.reach(api.PhaseReady)
	s.intent.APIVIPs = []netip.Addr{netip.MustParseAddr("192.168.111.15")}
	s.checkOrders(s.install())
	if calls := s.engine.sent("POST /clusters"); len(calls) != 2 || !strings.Contains(string(calls[1].body), "192.168.111.15") {
		t.Errorf("registered %d times", len(calls))
	}
}

func TestExcludedHostIsNotInstalled(t *testing.T) {
	s := bootedSite(t, planWithWorkers(2))
	s.reach(api.PhaseReady)
	spare := s.nodes[4]
	s.plan.Cluster.Workers, spare.excluded = 1, true
	s.checkOrders(s.install())
	if len(spare.orders) != 0 {
		t.Error("the excluded host got an install order")
	}
}

func TestHostsWithOneSerialNumber(t *testing.T) {
	s := newSite(t, compactPlan(), usualVersion())
	s.nodes[2].engineID = s.nodes[1].engineID
	s.boot(s.nodes...)
	s.awaitCheck(checkSettings, "one machine", s.nodes[2].Hostname)
}

func TestReleaseWithoutAnEngine(t *testing.T) {
	t.Run("says so", func(t *testing.T) {
		onlyDouble(t)
		s := newSite(t, compactPlan(), "4.10.20")
		s.images = nil
		s.boot(s.nodes...)
		if c := s.awaitCheck(codes.ReleaseWithoutEngine, "4.10", "agentgen.yaml"); c.Advisory || s.engine.environment() != nil {
			t.Errorf("the engine was started\n%s", s.page())
		}
	})
	forVersions(t, []string{"4.12", "5.1"}, func(t *testing.T, version string) {
		p := compactPlan()
		p.Engine.Images, p.Cluster.Overrides = enginedouble.Images("mirror.example.test:5000/engine"), ""
		s := newSite(t, p, "4.11.20")
		s.images, s.engine.release = nil, version
		s.engine.validate = func(*http.Request, []byte) error { return nil } // The first request is a guess.
		s.boot(s.nodes...)
		s.checkOrders(s.install())
	})
}

func TestSecretsStayInPrivateFiles(t *testing.T) {
	s := bootedSite(t, compactPlan())
	s.install()
	auth := s.plan.Auth
	secrets := []string{throwawayLogin, string(auth.EngineUserToken), string(auth.EngineAgentToken), "PRIVATE KEY"}
	leaks := func(text string) bool {
		return slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(text, secret) })
	}
	first, private := s.nodes[0].machine, 0
	if commands := strings.Join(first.Commands(), "\n"); leaks(commands) || !strings.Contains(commands, "--volume=/etc/containers:/etc/containers") {
		t.Errorf("the commands:\n%s", commands)
	}
	err := filepath.WalkDir(first.Root, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && leaks(string(must(os.ReadFile(path)))) {
			if private++; must(d.Info()).Mode().Perm() != 0o600 {
				t.Errorf("others can read %s", path)
			}
		}
		return err
	})
	// Four signers, the pull secret and the agent's token.
	if err != nil || private != 6 {
		t.Errorf("%d files hold secrets (%v)", private, err)
	}
}

func TestSELinuxHost(t *testing.T) {
	s := newSite(t, singleNodePlan(), usualVersion())
	if err := s.nodes[0].sys.write("/sys/fs/selinux/enforce", []byte("1"), 0o644); err != nil {
		t.Fatal(err)
	}
	s.boot(s.nodes...)
	s.reach(api.PhaseReady)
	commands := strings.Join(s.nodes[0].machine.Commands(), "\n")
	for _, want := range []string{"semodule --install /etc/agentgen/engine/agentgen-chrony.cil", "restorecon /usr/local/bin/agent", "/opt/agent/tls:z"} {
		if !strings.Contains(commands, want) {
			t.Errorf("no %q in\n%s", want, commands)
		}
	}
}
