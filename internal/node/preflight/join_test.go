package preflight

import (
	"testing"

	"agentgen/internal/shared/plan"
)

func TestConfigServer(t *testing.T) {
	f := newFixture(t)
	f.plan.Mode = plan.ModeNodes
	f.expect(checkConfigServer, "config-server", "blocks", "api.demo.example.com:22624")

	f.plan.Join = plan.Join{IgnitionURL: "https://example.com:22623/config", IgnitionCA: f.serveRegistry()}
	f.expect(checkConfigServer, "config-server", "blocks", "Cannot reach", "example.com:22623")
	f.segment.servers["example.com:22623"] = f.segment.servers["example.com:443"]
	f.expect(checkConfigServer, "config-server", "ok")

	// The same server under a name that its certificate lacks.
	f.plan.Join.IgnitionURL, f.segment.servers["192.0.2.5:22623"] = "https://192.0.2.5:22623/config", f.segment.servers["example.com:443"]
	f.expect(checkConfigServer, "config-server", "blocks", "cannot be trusted")
}
