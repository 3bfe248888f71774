package openshift

import (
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
	s.checkOrders(s.install())

	sent := s.engine.bodies()
	for _, want := range []string{`"additional_ntp_sources":"192.168.111.123"`, "99-pushed-0.yaml", plainHost.Interfaces[0].MAC} {
		if !strings.Contains(sent, want) {
			t.Errorf("no request holds %s", want)
		}
	}
	if n := s.countEvents("The settings changed"); n != 2 || s.countEvents("lost its state") > 0 {
		t.Errorf("%d events tell of the changes\n%s", n, s.page())
	}
}
