package probe

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/internal/windows"
)

func TestFacts(t *testing.T) {
	const healthy = `{"build":26100,"revision":1,"installation":"Server","language":"en-US","administrator":true,"services":[],"apiInt":["192.0.2.10"]}`
	for _, tc := range []struct{ from, to, want string }{
		{"", "", ""},
		{"{", "Authorised use only.\r\n{", ""},
		{"[],", `["containerd","kubelet"],`, ""},
		{"[],", `["containerd"],`, "runtime=warn"},
		{`"Server"`, `"Client"`, "version=fail"},
		{"26100", "19042", "version=fail"},
		{"26100", "0", "version=fail"},
		{"en-US", `de-DE\u001b[2J`, "version=warn"},
		{"192.0.2.10", "192.0.2.11", "api-int=warn"},
	} {
		p := &prober{
			Options: Options{Target: windows.OpenShift, APIVIPs: []netip.Addr{netip.MustParseAddr("192.0.2.10")}},
			host:    windows.Host{Version: cluster.Value[windows.Version]{V: windows.Server2025}},
		}
		p.checkFacts(strings.Replace(healthy, tc.from, tc.to, 1), nil)
		got := ""
		for _, c := range p.Checks {
			if c.Status != Pass {
				got += fmt.Sprintf("%s=%s", c.Check, c.Status)
			}
		}
		if got != tc.want || strings.Contains(p.String(), "\x1b") {
			t.Errorf("with %s, want %q:\n%s", tc.to, tc.want, p.Report)
		}
	}
}

// cmd.exe, which sshd uses unless told otherwise, refuses a longer line.
func TestCommandFitsCmd(t *testing.T) {
	if n := len(powerShell(factsScript(strings.Repeat("a", 245)))); n > 8191 {
		t.Errorf("the command has %d characters", n)
	}
}
