package follow

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/shared/api"
)

func TestJudge(t *testing.T) {
	handover, failed := &api.Overview{Phase: api.PhaseHandover}, &api.Overview{Phase: api.PhaseFailed}
	for name, tc := range map[string]struct {
		last, service *api.Overview
		cluster       *Cluster
		stage         Stage
		says          string
	}{
		"never seen":               {stage: Unreachable, says: "still be booting"},
		"silent after handover":    {last: handover, stage: Unreachable, says: "It is normal"},
		"silent before it":         {last: &api.Overview{Phase: api.PhaseInstalling}, stage: Unreachable, says: "phase was installing"},
		"handover is no success":   {service: handover, stage: Bootstrapping},
		"failed in bootstrap":      {service: failed, cluster: &Cluster{}, stage: Failed},
		"recovered from a failure": {service: failed, cluster: &Cluster{BootstrapComplete: true}, stage: Finishing},
		"no route yet":             {cluster: &Cluster{BootstrapComplete: true, Available: true}, stage: Finishing, says: "route"},
		"no console wanted":        {cluster: &Cluster{BootstrapComplete: true, Available: true, NoConsole: true}, stage: Complete},
	} {
		f := Follower{last: tc.last}
		if stage, summary := f.judge(&Status{Service: tc.service, Cluster: tc.cluster}); stage != tc.stage || !strings.Contains(summary, tc.says) {
			t.Errorf("%s: got %s, %q", name, stage, summary)
		}
	}
}

func TestAFailingVersionIsNotAvailable(t *testing.T) {
	var version object
	if err := json.Unmarshal([]byte(`{"status": {"capabilities": {"knownCapabilities": ["Console"]}, "conditions": [
		{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "False"},
		{"type": "Failing", "status": "True", "message": "etcd is degraded"}]}}`), &version); err != nil {
		t.Fatal(err)
	}
	var c Cluster
	if c.setVersion(&version); c.Available || !c.NoConsole || c.Message != "etcd is degraded" {
		t.Errorf("got %+v", c)
	}
}

func TestStatusShowsTheCablesAsText(t *testing.T) {
	const steer = "leaf\x1b[2J\t2"
	var text strings.Builder
	if err := (Status{Summary: "Waiting.", Service: &api.Overview{Hosts: []api.HostSummary{{
		Hostname: "node1", Included: true, Status: "insufficient", LinkLocal: "eno1, untagged",
		Cables:  []api.Cable{{Interface: "eno1", Wire: api.Wire{Switch: steer, Port: "Eth1/7", VLANs: []int{301}}}},
		Failing: []api.Check{{ID: api.CablingCheck, Message: "eno1 is on " + steer + ".", Fix: "Move it."}},
	}}}}).WriteText(&text); err != nil {
		t.Fatal(err)
	}
	const want = `Waiting.

HOST   ROLE  ADDRESS  STATUS                         DISK
node1  -     -        insufficient, link-local only  -

HOST   NIC   SWITCH AND PORT
node1  eno1  leaf [2J 2 Eth1/7; carries VLAN 301
Warning: node1: eno1 is on leaf [2J 2. Fix: Move it.
`
	if text.String() != want {
		t.Error(text.String())
	}
}

func TestNewsSaysEachThingOnceAndAsPlainText(t *testing.T) {
	var news News
	status := Status{Summary: "Waiting.", Cluster: &Cluster{Operators: []Component{{Name: "dns", Message: "down\x1b[2J"}}}}
	if got := news.Lines(status); !slices.Equal(got, []string{"Waiting.", "operator dns is down [2J"}) {
		t.Errorf("got %q", got)
	}
	status.Cluster.Nodes = []Component{{Name: "cp-1", Ready: true}}
	if got := news.Lines(status); !slices.Equal(got, []string{"node cp-1 is ready"}) {
		t.Errorf("got %q", got)
	}
}
