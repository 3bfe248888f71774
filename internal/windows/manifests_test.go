package windows_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"agentgen/internal/windows"
)

// manifests returns the cluster's extra manifests by kind, and makes sure that the cluster itself is not changed.
func manifests(t *testing.T, e edits) map[string]windows.Object {
	t.Helper()
	c, findings := apply(t, e)
	if findings.HasErrors() {
		t.Fatal(findings)
	}
	first := slices.Clone(c.Manifests)
	all, err := c.Manifests, error(nil)
	if w := windows.Wanted(c); w != nil {
		all, err = w.Manifests(c)
	}
	if err != nil || !slices.Equal(first, c.Manifests) {
		t.Errorf("generating failed or changed the cluster: %v", err)
	}
	byKind := map[string]windows.Object{}
	for _, m := range all {
		object := parse(t, string(m.Content))
		kind := fmt.Sprint(object["kind"])
		if byKind[kind] != nil {
			t.Errorf("there are two of %s", kind)
		}
		byKind[kind] = object
	}
	return byKind
}

func parse(t *testing.T, text string) (object windows.Object) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestManifests(t *testing.T) {
	const hybrid = "hybridOverlayConfig: {hybridClusterNetwork: [{cidr: 10.132.0.0/14, hostPrefix: 23}]"
	ovnSpec := func(fields string) string { return "defaultNetwork: {ovnKubernetesConfig: {" + fields + "}}" }
	ownOverlay := "hybridOverlayConfig: {hybridClusterNetwork: [{cidr: 10.200.0.0/16, hostPrefix: 24}]}"
	ownSubscription := "{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: mine, namespace: " + windows.Namespace + "}, spec: {channel: x}}"
	for name, tc := range map[string]struct {
		edits      edits
		kind, spec string
	}{
		"new Network":          {nil, "Network", ovnSpec(hybrid + "}")},
		"vSphere's port":       {platform("vsphere").and(vxlan("9898")...), "Network", ovnSpec(hybrid + ", hybridOverlayVXLANPort: 9898}")},
		"the usual port":       {vxlan("4789"), "Network", ovnSpec(hybrid + "}")},
		"merged":               {ovn("{mtu: 1400, ipsecConfig: {mode: Full}}"), "Network", ovnSpec("mtu: 1400, ipsecConfig: {mode: Full}, " + hybrid + "}")},
		"the manifest's range": {ovn("{"+ownOverlay+"}").and("  overlay: {cidr: 10.132.0.0/14, hostPrefix: 23}\n", ""), "Network", ovnSpec(ownOverlay)},
		"join subnet": {edits{"networking:", "networking:\n  ovnKubernetesConfig: {ipv4: {internalJoinSubnet: 100.70.0.0/16}}"},
			"Network", ovnSpec("ipv4: {internalJoinSubnet: 100.70.0.0/16}, " + hybrid + "}")},
		"group": {nil, "OperatorGroup", "targetNamespaces: [openshift-windows-machine-config-operator]"},
		"OCP": {nil, "Subscription",
			"{name: windows-machine-config-operator, channel: stable, source: redhat-operators, sourceNamespace: openshift-marketplace, installPlanApproval: Automatic}"},
		"OKD from a mirror": {section("operator: {distribution: okd, source: mirror, sourceNamespace: olm, approval: manual}"), "Subscription",
			"{name: community-windows-machine-config-operator, channel: preview, source: mirror, sourceNamespace: olm, installPlanApproval: Manual}"},
		"own Subscription": {edits{"+openshift/s.yaml", ownSubscription}, "Subscription", "channel: x"},
	} {
		t.Run(name, func(t *testing.T) {
			got := manifests(t, tc.edits)
			if diff := cmp.Diff(any(parse(t, tc.spec)), got[tc.kind]["spec"]); diff != "" || len(got) != 4 {
				t.Errorf("%d kinds; %s", len(got), diff)
			}
		})
	}
}

func TestNothingIsAddedUnasked(t *testing.T) {
	for _, e := range []edits{{base["agentgen.yaml"], ""}, {"+agentgen.yaml", "installMode: os"}} {
		if got := manifests(t, e); len(got) > 0 {
			t.Errorf("%q gave %v", e, got)
		}
	}
}

func TestSite(t *testing.T) {
	c, _ := apply(t, platform("vsphere").and(vxlan("9898")...))
	site := windows.SiteOf(c)
	got := fmt.Sprint(site.Hosts)
	for _, p := range site.Ports {
		got += fmt.Sprintf(" %s/%d", p.Protocol, p.Port)
	}
	const want = "[{win01 win01.mixed.example.com 192.0.2.41 2022} {win02 win02.example.com invalid IP 2025}] TCP/22 TCP/10250 TCP/9182 UDP/9898 TCP/6443"
	if got != want {
		t.Errorf("got %s", got)
	}
}
