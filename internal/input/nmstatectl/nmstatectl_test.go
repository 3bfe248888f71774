//go:build unix

package nmstatectl

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/nmstate"
)

const (
	ipsec  = "interfaces: [{name: vpn0, type: ipsec, libreswan: {psk: hunter2}}]"
	ipvlan = "interfaces: [{name: v0, type: ipvlan, ipvlan: {base-iface: eno1}}]"
)

// install puts a stand-in for nmstatectl alone on PATH, and returns the file that gets its arguments and input.
// It proves the handing over, not what nmstate does.
func install(t *testing.T, script string) string {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	record := filepath.Join(dir, "record")
	if script != "" {
		text := "#!/bin/sh\nread -r input\nprintf '%s\\n' \"$*\" \"$input\" >'" + record + "'\n" + script + "\n"
		if err := os.WriteFile(filepath.Join(dir, "nmstatectl"), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return record
}

// prints answers as "nmstatectl gc" does.
func prints(name, line string) string {
	return `printf '%s\n' 'NetworkManager:' '- - ` + name + `' '  - |' '    [connection]' '    ` + line + `'`
}

func TestUnsupportedDocumentIsHandedOver(t *testing.T) {
	record := install(t, prints("vpn0.nmconnection", "id=vpn0"))
	config, findings := Parse(t.Context(), "a.yaml", []byte(ipsec))
	want := nmstate.Keyfile{Name: "vpn0.nmconnection", Content: "[connection]\nid=vpn0\n"}
	if len(findings) > 0 || config.Incomplete || len(config.Keyfiles) != 1 || config.Keyfiles[0] != want || config.Interfaces[0].Name != "vpn0" {
		t.Errorf("got %+v\n%s", config, findings)
	}
	got, _ := os.ReadFile(record)
	if want := "gc -\n" + `{"interfaces":[{"libreswan":{"psk":"hunter2"},"name":"vpn0","type":"ipsec"}]}` + "\n"; string(got) != want {
		t.Errorf("nmstatectl got %q, want %q", got, want)
	}
}

func TestRefusals(t *testing.T) {
	for name, tc := range map[string]struct{ doc, script, code, text string }{
		"not installed":       {ipsec, "", nmstate.CodeUnsupported, "type ipsec"},
		"it fails":            {ipsec, "echo 'NmstateError: bad psk hunter2' >&2; exit 1", codes.NMStatectlFailed, "NmstateError: bad psk [redacted]"},
		"it prints nothing":   {ipsec, "true", codes.NMStatectlFailed, "no keyfiles"},
		"it names a path":     {ipsec, prints("../a.nmconnection", "id=a"), codes.NMStatectlFailed, "../a.nmconnection"},
		"it loses settings":   {ipvlan, prints("v0.nmconnection", "id=v0"), codes.NMStatectlFailed, "left the ipvlan settings"},
		"another error first": {ipvlan + "\nrouts: {}", prints("v0.nmconnection", "[ipvlan]"), "nmstate-unknown-key", "routs"},
	} {
		t.Run(name, func(t *testing.T) {
			install(t, tc.script)
			config, findings := Parse(t.Context(), "a.yaml", []byte(tc.doc))
			if len(findings) != 1 || findings[0].Code != tc.code || findings[0].Line == 0 || !strings.Contains(findings[0].Message, tc.text) || config.Keyfiles != nil {
				t.Errorf("want one %s about %q, got %v and\n%s", tc.code, tc.text, config.Keyfiles, findings)
			}
		})
	}
}

func TestOrdinaryDocumentIsNotHandedOver(t *testing.T) {
	record := install(t, "exit 1")
	config, findings := Parse(t.Context(), "a.yaml", []byte("interfaces: [{name: eno1}]"))
	if _, err := os.Stat(record); err == nil || len(findings) > 0 || len(config.Keyfiles) != 1 {
		t.Errorf("nmstatectl ran, or the document was refused:\n%s", findings)
	}
}

func TestKeysThatALaterNMStateMayHave(t *testing.T) {
	const doc = `{interfaces: [{name: eno1, ipv4: {enabled: true, dhcp: true}, %s}],
		routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: eno1, %s}]}}`
	renders := "case $input in *novel*|*mtu*) " + prints("eno1.nmconnection", "novel=1") + ";; *) " + prints("eno1.nmconnection", "id=eno1") + ";; esac"
	for name, tc := range map[string]struct {
		onInterface, onRoute, script string
		// want is the one finding's severity, if there is one.
		want diag.Severity
	}{
		"it renders them":          {"novel: 1", "", renders, ""},
		"named after a known one":  {"", "metric-novelty: 1", renders, ""},
		"known to be later":        {"", "mtu: 1400", renders, ""},
		"it drops them":            {"colour: red", "", renders, diag.Warning},
		"it refuses them":          {"novel: 1", "", "exit 1", diag.Error},
		"it is not installed":      {"novel: 1", "", "", diag.Error},
		"misspelt, though it runs": {"mut: 9000", "", renders, diag.Error},
		"misplaced":                {"gateway: 192.0.2.1", "", renders, diag.Error},
	} {
		t.Run(name, func(t *testing.T) {
			install(t, tc.script)
			config, findings := Parse(t.Context(), "a.yaml", fmt.Appendf(nil, doc, tc.onInterface, tc.onRoute))
			if tc.want == "" && len(findings) > 0 || tc.want != "" && (len(findings) != 1 || findings[0].Severity != tc.want || findings[0].Code != codes.NMStateUnknownKey) {
				t.Fatalf("got:\n%s", findings)
			}
			if refused := tc.want == diag.Error; refused != config.Incomplete || !refused && (len(config.Routes) != 1 || len(config.Keyfiles) != 1) {
				t.Fatalf("got %+v", config)
			}
			if tc.want == "" && !strings.Contains(config.Keyfiles[0].Content, "novel=1") {
				t.Errorf("the keyfile is not nmstatectl's of the whole document:\n%s", config.Keyfiles[0].Content)
			}
		})
	}
}
