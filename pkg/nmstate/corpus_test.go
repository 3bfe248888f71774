package nmstate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/shared/codes"
)

// refusals gives, for each case that nmstate refuses, the code and the text that show the same reason.
var refusals = map[string][2]string{
	"reject-autoconf-without-dhcp": {codes.NMStateAutoconfWithoutDHCP, "autoconf"},
	"reject-bond-no-mode":          {codes.NMStateMissingKey, "mode"},
	"reject-bond-slaves":           {codes.NMStateUnknownKey, "slaves"},
	"reject-cidr-in-ip":            {codes.NMStateInvalidAddress, "192.0.2.10/24"},
	"reject-dns-interleaved":       {codes.NMStateDNSOrder, "192.0.2.3"},
	"reject-dns-no-interface":      {codes.NMStateDNSInterface, "2001:db8::2"},
	"reject-dns-under-interface":   {codes.NMStateUnknownKey, "dns-resolver"},
	"reject-ip-on-port":            {codes.NMStateIPOnPort, "eno1"},
	"reject-port-in-two-bonds":     {codes.NMStatePortConflict, "eno2"},
	"reject-prefix-too-long":       {codes.NMStateInvalidValue, `prefix-length "64"`},
	"reject-route-family-disabled": {codes.NMStateRouteInterface, "ipv4 off"},
	"reject-route-no-interface":    {codes.NMStateMissingKey, "next-hop-interface"},
	"reject-unknown-top-level-key": {codes.NMStateUnknownKey, `"dns"`},
	"reject-v4-address-under-ipv6": {codes.NMStateInvalidAddress, "ipv6 block"},
}

// corpus returns each case's input by directory: the shared corpus, and this package's cases for the rarer options.
func corpus(t testing.TB) map[string][]byte {
	t.Helper()
	paths, _ := filepath.Glob("../../testdata/nmstate-corpus/*/input.yaml")
	own, _ := filepath.Glob("testdata/options/*/input.yaml")
	if len(paths) < 64 {
		t.Fatalf("found %d cases, want at least 64", len(paths))
	}
	inputs := map[string][]byte{}
	for _, path := range append(paths, own...) {
		inputs[filepath.Dir(path)] = readFile(t, path)
	}
	return inputs
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func expectedFiles(t testing.TB, dir string) []Keyfile {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "expected", "*.nmconnection"))
	var files []Keyfile
	for _, path := range paths {
		files = append(files, Keyfile{filepath.Base(path), string(readFile(t, path))})
	}
	return files
}

// parseKeyfiles reads keyfiles into a form in which order counts for nothing. Values stay escaped.
func parseKeyfiles(files []Keyfile) map[string]profile {
	parsed := map[string]profile{}
	for _, f := range files {
		p, current := profile{}, section{}
		for line := range strings.SplitSeq(f.Content, "\n") {
			if key, text, ok := strings.Cut(line, "="); ok {
				current[key] = text
			} else if line != "" {
				current = p.section(strings.Trim(line, "[]"))
			}
		}
		parsed[strings.TrimSuffix(f.Name, ".nmconnection")] = p
	}
	return parsed
}

func TestCorpus(t *testing.T) {
	for dir, input := range corpus(t) {
		name := filepath.Base(dir)
		t.Run(name, func(t *testing.T) {
			config, findings := Parse("input.yaml", input)
			want := expectedFiles(t, dir)
			if diff := cmp.Diff(parseKeyfiles(want), parseKeyfiles(config.Keyfiles)); diff != "" {
				t.Errorf("keyfiles (-nmstate +ours):\n%s\n%s", diff, findings)
			}
			reason, refused := refusals[name]
			switch {
			case refused != (len(want) == 0):
				t.Error("the case and the table of refusals disagree")
			case refused:
				if len(findings) == 0 || findings[0].Code != reason[0] || !strings.Contains(findings[0].Message, reason[1]) {
					t.Errorf("want %s about %s, got:\n%s", reason[0], reason[1], findings)
				}
			case len(findings) > 0 != (name == "eth-ignored-settings" || name == "ovs-bond-slb-patch"):
				t.Errorf("only the cases with settings that reach no keyfile have warnings, got:\n%s", findings)
			}
		})
	}
}
