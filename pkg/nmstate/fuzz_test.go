package nmstate

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"agentgen/pkg/diag"
)

func FuzzParse(f *testing.F) {
	for _, input := range corpus(f) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		config, findings := Parse("input.yaml", input)
		checkInvariants(t, config, findings)
		again, findingsAgain := Parse("input.yaml", input)
		if !reflect.DeepEqual(config, again) || !reflect.DeepEqual(findings, findingsAgain) {
			t.Fatal("two runs differ")
		}
	})
}

// checkInvariants holds for any input whatever.
func checkInvariants(t interface{ Fatalf(string, ...any) }, config *Config, findings diag.List) {
	if findings.HasErrors() != (len(config.Keyfiles) == 0) || findings.HasErrors() != config.Incomplete {
		t.Fatalf("%d keyfiles, incomplete %v, with findings:\n%s", len(config.Keyfiles), config.Incomplete, findings)
	}
	for _, f := range findings {
		if strings.HasPrefix(f.Code, "nmstate-") && (f.Line == 0 || f.Hint == "") {
			t.Fatalf("a finding has no place or no fix: %s", f)
		}
	}
	names := map[string]bool{}
	for _, file := range config.Keyfiles {
		if names[file.Name] || filepath.Base(file.Name) != file.Name || strings.HasPrefix(file.Name, ".") {
			t.Fatalf("bad or repeated file name %q", file.Name)
		}
		names[file.Name] = true
		seen, heading := map[string]bool{}, ""
		for line := range strings.SplitSeq(file.Content, "\n") {
			key, text, isPair := strings.Cut(line, "=")
			switch {
			case line == "":
				continue
			case !isPair && line[0] == '[':
				heading = line
			case !isPair || heading == "" || text == "" || strings.ContainsAny(key, " []") || strings.ContainsAny(text, "\r\x00"):
				t.Fatalf("%s has the line %q", file.Name, line)
			}
			if seen[heading+key] {
				t.Fatalf("%s repeats %s %s", file.Name, heading, key)
			}
			seen[heading+key] = true
		}
	}
}
