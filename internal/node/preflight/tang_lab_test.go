//go:build lab

package preflight

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"agentgen/internal/shared/plan"
	"agentgen/test/testenv"
)

// TestLabTang asks the real Tang, and takes the thumbprints from jose, as tang-show-keys does.
func TestLabTang(t *testing.T) {
	tangd, keys := testenv.Program(t, "/usr/libexec/tangd"), t.TempDir()
	shell := func(script string) string {
		out, err := exec.Command("sh", "-ec", script, "sh", keys).Output()
		if err != nil {
			t.Fatal(script, err)
		}
		return strings.TrimSpace(string(out))
	}
	shell(`/usr/libexec/tangd-keygen "$1" signing exchange`)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		// It serves one connection, on its standard input and output.
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			socket, _ := conn.File()
			cmd := exec.Command(tangd, keys)
			cmd.Stdin, cmd.Stdout = socket, socket
			_ = cmd.Run()
			socket.Close()
			conn.Close()
		}
	}()

	f := newFixture(t)
	f.segment.servers["192.0.2.9:7500"] = listener.Addr().String()
	sound := shell(`jose jwk thp -a S256 -i "$1/signing.jwk"`)
	for _, tc := range []struct{ url, thumbprint, want, says string }{
		{"http://192.0.2.9:7500", sound, "ok", ""},
		{"http://192.0.2.9:7500", shell(`jose jwk thp -a S1 -i "$1/signing.jwk"`), "ok", ""},
		{"http://192.0.2.9:7500", shell(`jose jwk thp -a S256 -i "$1/exchange.jwk"`), "advises", "no signing key"},
		{"http://192.0.2.9:7500/elsewhere", sound, "advises", "404"},
		{"http://ops:hunter2@192.0.2.9:7501", sound, "advises", "http://192.0.2.9:7501 gives no keys: no route to host."},
	} {
		f.plan.Cluster.Setups = map[plan.Role]plan.Setup{
			plan.Worker: {Encryption: plan.Encryption{Tang: []plan.TangServer{{URL: plan.Secret(tc.url), Thumbprint: tc.thumbprint}}}},
		}
		f.expect(checkTang, "tang-worker", tc.want, tc.says)
	}
	if got, _ := outcome(f.Checks(), "tang"); got != "pending" {
		t.Errorf("before its first round, the check is %s", got)
	}
}
