package manifest

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestMirrorSetsServeTheLiveHosts(t *testing.T) {
	const (
		release  = "{source: quay.io/openshift-release-dev/ocp-release, mirrors: [m.example/r]}"
		payload  = "{source: quay.io/openshift-release-dev/ocp-v4.0-art-dev, mirrors: [m.example/p]}"
		operator = "{source: registry.redhat.io/lvms4, mirrors: [m.example/o], mirrorSourcePolicy: NeverContactSource}"
		wildcard = "{source: '*.example.org', mirrors: [m.example/w]}"
	)
	set := func(kind string, entries ...string) string {
		return fmt.Sprintf("---\napiVersion: config.openshift.io/v1\nkind: %s\nmetadata: {name: a}\nspec: {%s: [%s]}\n", kind, mirrorLists[kind], strings.Join(entries, ","))
	}
	digests := func(entries ...string) string { return set("ImageDigestMirrorSet", entries...) }
	for name, tc := range map[string]struct {
		sets, own, settings string
		want, finding       string
		keepsPolicy         bool
	}{
		"digests":                {sets: digests(release, payload, wildcard), want: "m.example/r m.example/p"},
		"the older kind":         {sets: set("ImageContentSourcePolicy", release), want: "m.example/r"},
		"tags too":               {sets: digests(release) + set(TagMirrorSet, release), want: "m.example/r+tags"},
		"only operators":         {sets: digests(operator), keepsPolicy: true},
		"own mirrors suffice":    {sets: digests(strings.Replace(release, "/r]", "/x]", 1), operator), own: release + "," + payload, want: "m.example/r m.example/p", keepsPolicy: true},
		"own mirrors fall short": {sets: digests(strings.Replace(release, "/r]", "/x]", 1), payload), own: release, want: "m.example/r m.example/p"},
		"named at the mirror":    {sets: digests(payload), settings: "release: m.example/r:4.21.0", want: "m.example/p"},
		"a wildcard is all":      {sets: digests(wildcard), settings: "release: a.example.org/r:4.21.0", want: "m.example/w"},
		"the os mode":            {sets: digests(release), settings: "installMode: os"},
		"a blocked source":       {sets: digests(release, operator), want: "m.example/r m.example/o+never", finding: "without NeverContactSource"},
		"a slip":                 {sets: digests("{source: 'https://quay.io', mirrors: [m.example]}"), finding: "openshift/sets.yaml:5:"},
	} {
		c, findings := Load(t.Context(), fstest.MapFS{
			"install-config.yaml": {Data: []byte("apiVersion: v1\nmetadata: {name: c}\nbaseDomain: example.com\nplatform: {none: {}}\npullSecret: '{}'\nimageDigestSources: [" + tc.own + "]\n")},
			"agent-config.yaml":   {Data: []byte("apiVersion: v1beta1\nkind: AgentConfig\nmetadata: {name: c}\nrendezvousIP: 10.0.0.5\n")},
			"agentgen.yaml":       {Data: []byte("version: 1\n" + tc.settings)},
			"openshift/sets.yaml": {Data: []byte(tc.sets)},
		}, ".", Flags{})
		var got []string
		p := c.Plan()
		for _, m := range p.Cluster.Mirrors {
			got = append(got, strings.Join(m.Mirrors, ",")+map[bool]string{true: "+tags"}[m.ByTag]+map[bool]string{true: "+never"}[m.NeverContactSource])
		}
		if strings.Join(got, " ") != tc.want || !strings.Contains(findings.String(), tc.finding) || (len(findings) == 0) != (tc.finding == "") {
			t.Errorf("%s: the hosts get %q, want %q, and the finding %q:\n%s", name, got, tc.want, tc.finding, findings)
		}
		if sent := string(p.Manifests[0].Content); strings.Contains(sent, neverContactSource) != tc.keepsPolicy || !strings.Contains(sent, "m.example") {
			t.Errorf("%s: the cluster gets\n%s", name, sent)
		}
	}
}
