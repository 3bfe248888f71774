package openshift

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/enginedouble"
)

const installHostRoute = "POST /infra-envs/ID/hosts/ID/actions/install"

// joiningSite is new workers for the compact cluster, all booted.
func joiningSite(t *testing.T, workers int, version string, change func(*plan.Plan)) *site {
	t.Helper()
	auth, err := sharedAuth()
	if err != nil {
		t.Fatal(err)
	}
	p := planWithWorkers(workers)
	p.Mode, p.Cluster.ControlPlanes, p.Cluster.Overrides, p.Manifests = plan.ModeNodes, 0, "", nil
	p.Join = plan.Join{ID: "41940ee8-ec99-43de-8766-174381b4921d", IgnitionURL: "https://192.168.111.5:22623/config", IgnitionCA: auth.TLSCert}
	if change != nil {
		change(p)
	}
	s := newSite(t, p, version)
	p.Auth.ClusterTLS, p.Auth.Kubeconfig = nil, ""
	s.boot(s.nodes...)
	return s
}

func (s *site) awaitStage(n *node, stage string) {
	s.Helper()
	s.until(n.Hostname+" at "+stage, func() bool { return s.status.Hosts[n.ID].Stage == stage })
}

// expectAdded waits for the handover, by when each host must have got that many install orders, all for the chosen disk.
func (s *site) expectAdded(orders ...int) {
	s.Helper()
	s.reach(api.PhaseHandover)
	for i, n := range s.nodes {
		if status := s.status.Hosts[n.ID]; len(n.orders) != orders[i] || (status.Status == statusInstalled) != (orders[i] > 0) || status.Task.Agent != nil {
			s.Fatalf("%s got %d orders, and is %+v", n.Hostname, len(n.orders), status)
		}
		for range orders[i] {
			order := <-n.orders
			if order.Role != "worker" || order.BootDevice != chosenDisk || slices.Contains(order.Format, otherDisk) || !strings.Contains(order.InstallerArgs, "--copy-network") {
				s.Errorf("%s got the order %+v", n.Hostname, order)
			}
		}
	}
}

func TestJoinInstallsTheRendezvousHostLast(t *testing.T) {
	forVersions(t, []string{"4.12.0", "4.17.0", "5.1.0"}, func(t *testing.T, version string) {
		s := joiningSite(t, 3, version, nil)
		first, slow := s.nodes[0], s.nodes[2]
		slow.holdAt.Store("Rebooting")
		s.reach(api.PhaseReady)
		want := enginedouble.ConfigRequest{URL: "https://192.168.111.5:22623/config/worker", CA: base64.StdEncoding.EncodeToString([]byte(s.plan.Join.IgnitionCA))}
		if got := *first.askedFor.Load(); got != want {
			t.Errorf("the agent is sent to %+v", got)
		}
		s.throughout("no install unasked", func() bool { return len(s.engine.sent(installHostRoute)) == 0 })

		s.clickInstall()
		s.awaitStage(s.nodes[1], "Done")
		s.awaitStage(slow, "Waiting for control plane")
		s.nodes[1].Connected = false
		s.restartService()
		s.until("the engine again", func() bool { return s.status.Hosts[slow.ID].Stage != "" })
		s.throughout("the rendezvous host waiting", func() bool { return len(s.engine.sent(installHostRoute)) == 2 && s.status.Phase == api.PhaseInstalling })
		slow.holdAt.Store("")
		s.expectAdded(1, 1, 1)
		if imports, patches := len(s.engine.sent("POST /clusters/import")), len(s.engine.sent("PATCH /clusters/ID")); imports != 1 || patches != 1 {
			t.Errorf("the cluster was imported %d times, and patched %d times", imports, patches)
		}
	})
}

func TestJoinOfOneHostWithNoIgnitionEndpoint(t *testing.T) {
	s := joiningSite(t, 1, usualVersion(), func(p *plan.Plan) {
		p.Join.IgnitionURL, p.Join.IgnitionCA = "", ""
		p.Cluster.Platform.Type, p.Cluster.UserManagedNetworking, p.Cluster.APIVIPs, p.Cluster.IngressVIPs = "none", true, nil, nil
	})
	n := s.nodes[0]
	n.configFault.Store(new(errors.New("connection refused")))
	s.until("the failed download", func() bool {
		return slices.ContainsFunc(s.checks(), func(c api.Check) bool {
			return blocks(c) && strings.Contains(c.Message, "http://api.ostest.example.test:22624/config/worker") && strings.Contains(c.Message, "connection refused")
		})
	})
	if s.status.Phase != api.PhaseDiscovering {
		t.Fatal(s.page())
	}
	n.configFault.Store(nil)
	s.reach(api.PhaseReady)
	s.clickInstall()
	s.expectAdded(1)
	if patches := s.engine.sent("PATCH /clusters/ID"); len(patches) != 1 || !strings.Contains(string(patches[0].body), `"user_managed_networking":true`) {
		t.Errorf("the patches are %+v", patches)
	}
}

func TestJoinTriesAFailedHostAgainAndSparesTheInstalled(t *testing.T) {
	s := joiningSite(t, 3, usualVersion(), nil)
	s.nodes[2].failAt.Store("Writing image to disk")
	s.reach(api.PhaseReady)
	s.clickInstall()
	s.reach(api.PhaseFailed)
	if message := s.status.Message; !strings.Contains(message, s.nodes[2].Hostname+": Failed - coreos-installer") || s.status.DeadEnd || len(s.nodes[0].orders) > 0 {
		t.Fatal(s.page())
	}
	s.nodes[2].failAt.Store("")
	s.nodes[1].Connected = false
	s.reach(api.PhaseReady)
	s.clickInstall()
	s.expectAdded(1, 1, 2)
}

func TestJoinCancelStopsTheInstaller(t *testing.T) {
	s := joiningSite(t, 2, usualVersion(), nil)
	writer := s.nodes[1]
	writer.holdAt.Store("Waiting for control plane")
	s.reach(api.PhaseReady)
	s.clickInstall()
	s.awaitStage(writer, "Writing image to disk")
	before := len(writer.machine.Commands())
	s.intent.Cancelled = true
	s.reach(api.PhaseCancelled)
	s.intent.Ended = true
	s.reach(api.PhaseReady)
	if !slices.ContainsFunc(writer.machine.Commands()[before:], func(c string) bool {
		return strings.HasPrefix(c, "podman rm") && strings.HasSuffix(c, "assisted-installer")
	}) {
		t.Errorf("the installer was not ended: %q", writer.machine.Commands()[before:])
	}
	// The other host is then left out.
	<-writer.orders
	writer.excluded, s.intent.Ended = true, false
	s.reach(api.PhaseReady)
	s.clickInstall()
	s.expectAdded(1, 0)
}

func TestJoinFailsWhenTheEngineLosesItsState(t *testing.T) {
	onlyDouble(t)
	s := joiningSite(t, 2, usualVersion(), nil)
	s.nodes[1].holdAt.Store("Waiting for control plane")
	s.reach(api.PhaseReady)
	s.clickInstall()
	s.awaitStage(s.nodes[1], "Writing image to disk")
	s.nodes[0].machine.Kill("-db")
	s.reach(api.PhaseFailed)
	s.reach(api.PhaseReady)
	s.throughout("no install until a person asks", func() bool { return len(s.engine.sent(installHostRoute)) == 1 })
}
