package engine

import (
	"strings"
	"testing"

	"agentgen/internal/shared/plan"
)

func TestParseRelease(t *testing.T) {
	for version, want := range map[string]string{
		"4.20.6": "4.20", "4.9": "4.9", "v5.1.0-ec.2": "5.1", "4.21.0-okd-scos.3": "4.21", "4.22-nightly": "4.22",
		"": "", "latest": "", "4": "", "4.x": "", "4.20x": "",
	} {
		if r, ok := ParseRelease(version); ok != (want != "") || ok && r.String() != want {
			t.Errorf("%q: got %v, %v", version, r, ok)
		}
	}
}

func TestGaps(t *testing.T) {
	named := plan.Engine{Images: map[string]string{ServiceTag: "a", AgentTag: "b", InstallerTag: "c", ControllerTag: "d"}}
	for _, tc := range []struct {
		release Release
		plan    plan.Plan
		// want has each gap's code and field, with a ! when it blocks.
		want string
	}{
		{Release{4, 9}, plan.Plan{}, "release-without-engine:!"},
		{Release{4, 9}, plan.Plan{Mode: plan.ModeOS}, ""},
		{Release{4, 11}, plan.Plan{Engine: named}, "engine-unauthenticated:"},
		{Release{4, 16}, plan.Plan{}, "engine-unauthenticated:"},
		{Release{4, 17}, plan.Plan{}, ""},
		{Release{4, 22}, plan.Plan{Cluster: plan.Cluster{Proxy: plan.Proxy{HTTPS: "https://p.example.com"}}}, "release-too-old:proxy.httpsProxy!"},
		{Release{5, 2}, plan.Plan{}, "release-newer-than-known:"},
		{Release{4, 17}, plan.Plan{Cluster: plan.Cluster{ControlPlanes: 5}}, "release-too-old:controlPlane.replicas!"},
		{Release{4, 18}, plan.Plan{Cluster: plan.Cluster{ControlPlanes: 2, Arbiters: 1}}, "release-too-old:arbiter!"},
		{Release{4, 20}, plan.Plan{Cluster: plan.Cluster{ControlPlanes: 2}}, "release-too-old:controlPlane.replicas!"},
		{Release{4, 18}, plan.Plan{Cluster: plan.Cluster{Overrides: `{"featureGates": ["A=true"], "featureSet": "x"}`}}, "field-not-sent:featureGates"},
	} {
		var got []string
		for _, gap := range tc.release.Gaps(&tc.plan) {
			got = append(got, gap.Code+":"+gap.Field+map[bool]string{true: "!"}[gap.Blocks])
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%v: got %q, want %q", tc.release, got, tc.want)
		}
	}
}

func TestOverrides(t *testing.T) {
	const bmc = `{"platform":{"baremetal":{"hosts":[{"bmc":{"password":"p"},"name":"a"}]}}}`
	for _, tc := range []struct {
		release Release
		cluster plan.Cluster
		want    string
	}{
		{Newest, plan.Cluster{NetworkType: "Cilium", TrustBundle: "PEM"}, ""},
		{Newest, plan.Cluster{FIPS: true, Overrides: `{"later": 1, "COMPUTE": [{"replicas": 12345678901234567890}]}`}, `{"COMPUTE":[{"replicas":12345678901234567890}],"fips":true}`},
		{Oldest, plan.Cluster{NetworkType: "Cilium", TrustBundle: "PEM"}, `{"additionalTrustBundle":"PEM","networking":{"networkType":"Cilium"}}`},
		{Release{4, 14}, plan.Cluster{Overrides: bmc}, `{"platform":{"baremetal":{"hosts":[{"name":"a"}]}}}`},
		{Release{4, 15}, plan.Cluster{Overrides: bmc}, bmc},
	} {
		if got, err := tc.release.Overrides(&plan.Plan{Cluster: tc.cluster}, nil); err != nil || string(got) != tc.want {
			t.Errorf("%v: got %s (%v), want %s", tc.release, string(got), err, tc.want)
		}
	}
	for _, bad := range []plan.Secret{"null", "[]", `{"password": hunter2}`} {
		if _, err := Newest.Overrides(&plan.Plan{Cluster: plan.Cluster{Overrides: bad}}, nil); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s gives %v", string(bad), err)
		}
	}
}
