package manifest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// slips returns text with each character left out, and with each mark of YAML typed before it or in its place.
// The word keep stays whole.
func slips(text, keep string) []string {
	var all []string
	kept := strings.Index(text, keep)
	for i := range len(text) {
		for _, mark := range []string{"", " ", ",", ":", ";", "{", "}", "'", `"`, "\n"} {
			if i < kept || i >= kept+len(keep) {
				all = append(all, text[:i]+mark+text[i+1:])
			}
			if i <= kept || i >= kept+len(keep) {
				all = append(all, text[:i]+mark+text[i:])
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestNoSlipShowsAPassword(t *testing.T) {
	dir := t.TempDir()
	for _, block := range []string{
		"bmc: {address: a, username: b, password: hunter2}",
		"bmc: {password: hunter2, address: a}",
		"bmc: {address: 'a', password: 'hunter2'}",
		"bmc:\n    address: a\n    password: hunter2\n    username: b",
	} {
		for _, slipped := range slips(block, "hunter2") {
			text := "hosts:\n- " + slipped + "\n"
			_, findings := load(t, dir, Flags{Drafts: []File{{Name: agentFile, Content: []byte(text)}}})
			if data, _ := json.Marshal(findings); strings.Contains(string(data), "hunter2") {
				t.Errorf("%q gives\n%s", slipped, findings)
			}
		}
	}
}
