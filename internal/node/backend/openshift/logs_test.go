package openshift

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestLogsHoldWhatRebootedHostsSentToTheEngine(t *testing.T) {
	s := bootedSite(t, compactPlan())
	s.install()
	logs := s.backend.Logs(t.Context())
	n := s.nodes[1]
	dir := "uploads/cluster_master_" + n.Hostname + "/cluster_master_" + n.Hostname + "/logs_host_" + n.engineID
	if got := string(logs[dir+"/installer.logs"]); got != "Rebooting node "+n.Hostname+"\n" {
		t.Errorf("the installer's log is %q, among %q", got, slices.Sorted(maps.Keys(logs)))
	}
	for name := range logs {
		if !strings.HasSuffix(name, ".log") && !strings.HasSuffix(name, ".logs") {
			t.Errorf("%s is no log: %s", name, logs[name])
		}
	}
}
