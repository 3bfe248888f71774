package node

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/node/console"
	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/test/fakehost"
)

func TestConsole(t *testing.T) {
	h := fakehost.New(t)
	s := screen{
		cluster: "demo.example.com", hostname: "node-1", url: "http://192.0.2.10:8080/", contact: contact{tried: true},
		links: []host.Link{{Name: "ens3", Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.11/24")}}},
		checks: []api.Check{
			{Status: api.Success, Message: "Fine."},
			{Status: api.Failure, Advisory: true, Message: "The disk \x1b[2J\\e{red}\u009b\r\nis odd."},
			{Status: api.Failure, Message: "The gateway 192.0.2.1 does not answer on ens3.", Fix: "Check next-hop-address in this host's routes."},
		},
	}
	for range 2 {
		if err := showIssue(t.Context(), h.Machine, console.StatusIssue, s.lines()); err != nil {
			t.Fatal(err)
		}
	}
	want := strings.Repeat("=", consoleWidth) + `
agentgen: node-1 in demo.example.com
Address: 192.0.2.11/24 (ens3)
Status:  Reporting to the rendezvous host.
FAILED:  The gateway 192.0.2.1 does not answer on ens3. Check next-hop-address
         in this host's routes.
Warning: The disk [2J\\e{red} is odd.
Open:    http://192.0.2.10:8080/
`
	if diff := cmp.Diff(want, h.Read(console.StatusIssue)); diff != "" {
		t.Error(diff)
	}
	if calls := h.Calls(""); !slices.Equal(calls, []string{"agetty --reload"}) {
		t.Errorf("one text was shown with %q", calls)
	}

	s.checks = slices.Repeat(s.checks, 20)
	s.links = []host.Link{{Name: "ens3", Kind: host.KindPhysical, PermanentMAC: "52:54:00:00:00:01"}}
	s.cables = slices.Repeat([]api.Cable{{Interface: "ens3", Wire: api.Wire{Switch: "leaf-2", Port: "Eth1/7"}}}, 20)
	lines := s.lines()
	if text := strings.Join(lines, "\n"); len(lines) > 18 || !strings.Contains(text, "and 36 more") || !strings.Contains(text, "none yet. NICs: 52:54:00:00:00:01 (ens3)") {
		t.Error(text)
	}
}
