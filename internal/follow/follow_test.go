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
