package nmstate

import (
	"fmt"
	"slices"
	"testing"

	"agentgen/pkg/yamltree"
)

func TestLaterSpellingsGiveTheSameKeyfiles(t *testing.T) {
	const doc = `interfaces:
- {name: bond0, type: bond, %[1]s: {mode: %[2]s, port: [eno1], options: {lacp_rate: fast}}}
- {name: br0, type: ovs-bridge, bridge: {ports: [{name: both, %[1]s: {mode: lacp, port: [{name: eno2}, {name: eno3}]}}]}}`
	older, later := fmt.Appendf(nil, doc, "link-aggregation", "802.3ad"), fmt.Appendf(nil, doc, "bond", "lacp")
	want, _ := Parse("a.yaml", older)
	got, findings := Parse("a.yaml", later)
	if len(findings) > 0 || len(want.Keyfiles) == 0 || !slices.Equal(got.Keyfiles, want.Keyfiles) {
		t.Errorf("got %v and\n%s", got.Keyfiles, findings)
	}

	olderTree, _ := yamltree.Parse("", older)
	laterTree, _ := yamltree.Parse("", later)
	before := string(laterTree[0].JSON())
	if got := Respell(laterTree[0]).JSON(); !slices.Equal(got, olderTree[0].JSON()) || string(laterTree[0].JSON()) != before {
		t.Errorf("Respell gave %s, and left %s", got, laterTree[0].JSON())
	}
}

func TestBothSpellingsOfABondAreRefused(t *testing.T) {
	_, findings := Parse("a.yaml", []byte("interfaces: [{name: b, type: bond, bond: {mode: 1}, link-aggregation: {mode: 4}}]"))
	if len(findings) != 1 || findings[0].Value != "bond" || !findings.HasErrors() {
		t.Errorf("got:\n%s", findings)
	}
}
