package windows_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"agentgen/internal/input/manifest"
	"agentgen/internal/windows"
)

func TestVersionsByRelease(t *testing.T) {
	const refused, doubted = "error[windows-version]", "warning[windows-version]"
	digest, none := release("registry.example.com/release@sha256:"+strings.Repeat("a", 64)), edits{"release: 4.22.0\n", ""}
	runRules(t, map[string]rule{
		"2025 too early":  {refused, "win02", "4.22 or later", release("4.21.9"), release("4.22.0-rc.1")},
		"in a pull spec":  {refused, "win02", "2022", release("registry.example.com/release:4.20.0-x86_64"), release("5.0.0")},
		"the oldest list": {refused, "win02", "2022", release("4.12.0"), release("4.12.0").and("2025", "2019")},
		"a digest":        {doubted, "win02", "4.22 or later", digest, digest.and("2025", "2022")},
		"no release":      {doubted, "win02", "4.22 or later", none, none.and("2025", "2019")},
		"beyond the list": {doubted, "win01", "prerequisites", release("5.2.0"), release("5.1.0")},
	})
}

func capabilities(baseline, added string) edits {
	return edits{"+install-config.yaml", "capabilities: {baselineCapabilitySet: " + baseline + ", additionalEnabledCapabilities: [" + added + "]}"}
}

func TestCapabilities(t *testing.T) {
	const refused, doubted, at, lifecycle = "error[capabilities]", "warning[capabilities]", "baselineCapabilitySet", "OperatorLifecycleManager"
	noMarket, oldSet := capabilities("None", "MachineAPI, "+lifecycle), capabilities("v4.14", "").and("2025", "2022")
	manifest := func(text string) edits { return noMarket.and("+openshift/own.yaml", text) }
	subscription := func(namespace string) edits {
		return manifest("{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: w, namespace: " + windows.Namespace +
			"}, spec: {source: redhat-operators, sourceNamespace: " + namespace + "}}")
	}
	mirrored := section("operator: {source: mirrored}")
	runRules(t, map[string]rule{
		"no lifecycle manager": {refused, at, lifecycle, capabilities("None", "MachineAPI, marketplace"), capabilities("None", "MachineAPI, marketplace, "+lifecycle)},
		"an old set":           {refused, at, lifecycle, oldSet, capabilities("v4.15", "")},
		"an old release":       {refused, at, lifecycle, oldSet.and(release("4.15.0")...), oldSet.and(release("4.14.0")...)},
		"no release":           {doubted, at, lifecycle, oldSet.and("release: 4.22.0\n", ""), capabilities("vCurrent", "")},
		"no marketplace":       {refused, at, "marketplace", noMarket, noMarket.and(section("operator: {source: mine, sourceNamespace: catalogs}")...)},
		"own Subscription":     {refused, at, "marketplace", subscription("openshift-marketplace"), subscription("catalogs")},
		"own catalog": {
			doubted, at, "marketplace", noMarket.and(mirrored...),
			manifest("{apiVersion: v1, kind: Namespace, metadata: {name: openshift-marketplace}}").and(mirrored...),
		},
		"no Machines": {doubted, at, "MachineAPI", capabilities("None", "marketplace, "+lifecycle), capabilities("None", "marketplace, MachinAPI, "+lifecycle)},
	})
}

// The time for each host should not grow with their number.
func BenchmarkCheckCluster(b *testing.B) {
	for _, n := range []int{100, 1000} {
		var linux, workers strings.Builder
		for i := range n {
			fmt.Fprintf(&linux, "- {hostname: l%d, interfaces: [{name: eth0, macAddress: '52:54:00:01:%02x:%02x'}]}\n", i, i/256, i%256)
			fmt.Fprintf(&workers, "  - {name: w%d, address: w%[1]d.example.com, version: 2022}\n", i)
		}
		dir := writeCluster(b, edits{"+agent-config.yaml", linux.String(), "  overlay:", workers.String() + "  overlay:"})
		c, _ := manifest.Load(b.Context(), os.DirFS(dir), dir, manifest.Flags{})
		w, findings := windows.Load(c, windows.OpenShift)
		if w == nil || len(w.Hosts) < n || len(c.Hosts) < n {
			b.Fatal(findings)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				w.CheckCluster(c)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/host")
		})
	}
}
