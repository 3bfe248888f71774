package openshift

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

func TestTheEngineInstallsThePlanThatWasPushed(t *testing.T) {
	s := bootedSite(t, compactPlan())
	s.reach(api.PhaseReady)
	push := func(change func(*plan.Plan)) (again bool) {
		p, was := *s.plan, s.backend.record.ClusterID
		change(&p)
		s.plan, s.intent.Plan = &p, &p
		s.reach(api.PhaseReady)
		return s.backend.record.ClusterID != was
	}
	if push(func(p *plan.Plan) { p.Hosts = []plan.Host{p.Hosts[0]}; p.Hosts[0].Hostname = "other" }) {
		t.Error("a new name had the cluster registered again")
	}
	if !push(func(p *plan.Plan) {
		p.Cluster.NTPSources, p.Manifests = []string{"192.168.111.123"}, []plan.Manifest{{Name: "99-pushed-0.yaml", Content: p.Manifests[0].Content}}
	}) {
		t.Error("the engine keeps the old cluster")
	}
	if s.intent.Repaired = true; !push(func(*plan.Plan) {}) || push(func(*plan.Plan) {}) {
		t.Error("the first repair, and only that, should have the cluster registered again")
	}
	if !push(func(p *plan.Plan) { p.Hosts = withNameServer(p.Hosts, "192.168.111.53") }) {
		t.Error("the engine's container keeps the old name servers")
	}
	s.checkOrders(s.install())

	sent := s.engine.bodies()
	for _, want := range []string{`"additional_ntp_sources":"192.168.111.123"`, "99-pushed-0.yaml", plainHost.Interfaces[0].MAC} {
		if !strings.Contains(sent, want) {
			t.Errorf("no request holds %s", want)
		}
	}
	if n := s.countEvents("The settings changed"); n != 3 || s.countEvents("lost its state") > 0 {
		t.Errorf("%d events tell of the changes\n%s", n, s.page())
	}
}

func withNameServer(hosts []plan.Host, server plan.Secret) []plan.Host {
	hosts = slices.Clone(hosts)
	hosts[0].Keyfiles = []plan.Keyfile{{Name: "eth0.nmconnection", Content: "[ipv4]\ndns=" + server + "\n"}}
	return hosts
}

func TestNewNameServersRestartTheEnginesAgent(t *testing.T) {
	dir, p, starts := t.TempDir(), compactPlan(), 0
	sys := &system{root: dir, exec: func(_ context.Context, stdout, _ io.Writer, argv ...string) error {
		if slices.Equal(argv, []string{"systemctl", "start", agentUnit}) {
			starts++
		}
		_, err := io.WriteString(stdout, "active")
		return err
	}}
	order := &api.AgentOrder{Image: "registry.example.com/agent", Generation: "1"}
	for i, server := range []plan.Secret{"192.168.111.2", "192.168.111.2", "192.168.111.53"} {
		p.Hosts = withNameServer(p.Hosts, server)
		w := newWorker(p, dir, sys)
		w.Order(api.Task{Agent: order})
		if w.obey(t.Context(), order); starts != max(1, i) {
			t.Errorf("under the settings %d, the agent has started %d times", i, starts)
		}
	}
}
