package windows

import (
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
)

// The operator lists the versions that it supports in docs/wmco-prerequisites.md, on a branch for each release, and
// says that any other causes errors. From 4.12 to lastListed, each list has 2019 and 2022.
var (
	lastListed  = engine.Release{Major: 5, Minor: 1}
	firstListed = map[Version]engine.Release{Server2025: {Major: 4, Minor: 22}}
)

func (r *rules) checkVersions() {
	release, known := engine.ParseRelease(r.c.ReleaseVersion())
	if known && lastListed.Before(release) {
		if i := slices.IndexFunc(r.w.Hosts, func(h Host) bool { return h.Version.OK() }); i >= 0 {
			r.Warnf(r.w.Hosts[i].Version.Pos, codes.WindowsVersion, "agentgen knows which versions of Windows Server can join OpenShift %s and earlier, and the release is %s", lastListed, release).
				Fix("check the hosts' versions against the prerequisites of that release's Windows Machine Config Operator")
		}
		return
	}
	for _, h := range r.w.Hosts {
		first, late := firstListed[h.Version.V]
		switch {
		case !late || !h.Version.OK():
		case !known:
			r.Warnf(h.Version.Pos, codes.WindowsVersion, "Windows Server %s needs OpenShift %s or later, and the release's version is not known", h.Version.V, first).
				WithValue(h.Version.V.String()).Fix("make sure that the release is %s or later, or install Windows Server 2022 on this host", first)
		case release.Before(first):
			d := r.Errorf(h.Version.Pos, codes.WindowsVersion, "Windows Server %s needs OpenShift %s or later, and the release is %s", h.Version.V, first, release).
				WithValue(h.Version.V.String()).Fix("install Windows Server 2022 on this host, or use OpenShift %s or later", first)
			if at := r.c.Release.Pos; at.Line > 0 {
				d.Also(at, "the release")
			}
		}
	}
}

// checkCapabilities looks for the optional parts of the cluster that install and run the operator.
func (r *rules) checkCapabilities() {
	const marketplace = cluster.Marketplace
	o := r.w.subscription(r.c)
	source, namespace := o.Catalog, o.CatalogNamespace
	if i := find(r.c, subscriptionKind); i >= 0 {
		own := r.c.Manifests[i].Doc
		source, namespace = cluster.TextAt(own, "spec", "source"), cluster.TextAt(own, "spec", "sourceNamespace")
	}
	builtIn := cluster.DefaultCatalogs[source] != "" && find(r.c, kind{"operators.coreos.com/v1alpha1", "CatalogSource", namespace, source}) < 0
	ownNamespace := find(r.c, kind{"v1", "Namespace", "", marketplace}) >= 0
	_, releaseKnown := engine.ParseRelease(r.c.ReleaseVersion())
	for _, need := range []struct {
		name, does    string
		applies, sure bool
	}{
		// The oldest releases have it whatever the baseline says.
		{"OperatorLifecycleManager", "installs the Windows operator", true, releaseKnown},
		{"marketplace", "provides the Windows operator's catalog, " + source, namespace == marketplace && builtIn, true},
		// The user may make the namespace after the install, with the catalog.
		{"marketplace", "makes the namespace of the Windows operator's catalog", namespace == marketplace && !builtIn && !ownNamespace, false},
		// The operator starts its controller for Machines on every cluster.
		{"MachineAPI", "provides the Machine objects that the Windows operator watches", true, false},
	} {
		if !need.applies || !r.c.LacksCapability(need.name) {
			continue
		}
		report, baseline := r.Warnf, r.c.BaselineCapabilities
		if need.sure {
			report = r.Errorf
		}
		report(baseline.Pos, codes.Capabilities, "baselineCapabilitySet %s leaves out %s, which %s", baseline.V, need.name, need.does).
			WithValue(baseline.V).Also(r.w.Pos, "the Windows workers").Fix("add %s to additionalEnabledCapabilities", need.name)
	}
}

func (r *rules) checkCatalog() {
	o := r.w.Operator
	if o.Source.State != cluster.Default || find(r.c, subscriptionKind) >= 0 || r.w.subscription(r.c).Catalog != o.Source.V {
		return
	}
	const fix = "set windows.operator.source to the CatalogSource that carries the operator"
	switch {
	case o.Source.V == communityCatalog:
		r.Warnf(o.Distribution.Pos, codes.WindowsCatalog, "the catalog %s has been reported to stop at version 6.0.0 of the operator, which refuses Kubernetes 1.26 and later", communityCatalog).Fix(fix)
	case strings.Contains(r.c.Release.V, "okd"):
		r.Warnf(o.Source.Pos, codes.WindowsCatalog, "the release looks like OKD, which has no catalog %s", o.Source.V).
			Fix("set windows.operator.distribution to okd, and %s", fix)
	case len(r.c.Mirrors) > 0:
		r.Warnf(o.Source.Pos, codes.WindowsCatalog, "the cluster pulls from a mirror, but the Windows operator would come from the online catalog %s", o.Source.V).
			Fix("%s, and mirror the Windows pause image too", fix)
	}
}
