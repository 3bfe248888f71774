//go:build lab

package nmstate

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"agentgen/test/testenv"
)

// normalise has NetworkManager's own reader check a keyfile, with no daemon, and returns what it writes back.
func normalise(nmcli, content string) (string, error) {
	cmd := exec.Command(nmcli, "--offline", "connection", "modify", "connection.autoconnect-priority", "1")
	cmd.Stdin = strings.NewReader(content)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestLabNMCLIAcceptsEveryKeyfile(t *testing.T) {
	nmcli := testenv.Program(t, "nmcli")
	inputs := corpus(t)
	for n, m := range mistakes {
		inputs[fmt.Sprint("near miss ", n)] = fmt.Appendf(nil, m.doc, m.right)
		inputs[fmt.Sprint("mistake ", n)] = fmt.Appendf(nil, m.doc, m.wrong)
	}
	checked := map[string]bool{}
	for name, input := range inputs {
		config, _ := Parse(name, input)
		for _, file := range config.Keyfiles {
			if checked[file.Content] {
				continue
			}
			checked[file.Content] = true
			out, err := normalise(nmcli, file.Content)
			if err != nil {
				t.Errorf("%s: %s: %s\n%s", name, file.Name, out, file.Content)
			}
			// nmcli drops a route or rule that it cannot read, and still succeeds.
			for _, key := range []string{"\naddress", "\nrouting-rule", "\ndns=", "_options="} {
				if err == nil && strings.Count(out, key) != strings.Count(file.Content, key) {
					t.Errorf("%s: nmcli drops %q from\n%s\nand leaves\n%s", name, key, file.Content, out)
				}
			}
		}
	}
	t.Logf("%d distinct keyfiles", len(checked))
	if out, err := normalise(nmcli, "[connection]\nid=a\ntype=802-3-ethernet\n[ipv4]\nmethod=manual\n"); err == nil {
		t.Errorf("nmcli accepts a static profile with no address, so it proves nothing:\n%s", out)
	}
}

func TestLabNMCLIReadsEscapedText(t *testing.T) {
	config, findings := Parse("input.yaml", []byte(eno1(`802.1x: {eap-methods: [md5], identity: 'CORP\node', password: " a\n[b];c\\"}`)))
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	out, err := normalise(testenv.Program(t, "nmcli"), config.Keyfiles[0].Content)
	for _, want := range []string{`identity=CORP\\node`, `password=\sa\n[b];c\\`} {
		if err != nil || !strings.Contains(out, want+"\n") {
			t.Errorf("want %s, got %v:\n%s", want, err, out)
		}
	}
}
