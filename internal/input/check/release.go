package check

import (
	"regexp"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
)

var tagArch = regexp.MustCompile(`:[\w.-]+-(` + plan.ArchitecturePattern + `)$`)

func (k *checker) releaseRules() {
	if !k.Settings.Mode.UsesEngine() {
		return
	}
	k.planned = k.PlanWith(nil, k.Manifests)
	k.mirrors()
	k.mirrorSets()
	k.engineImages()
	k.engineRefusals()
	k.joinSubnet()
	k.engineGaps()
	if k.Release.OK() {
		k.releaseArchitecture()
		k.releaseAccess()
	}
}

// mirrorOf returns the entry that counts for an image, or nil.
func (k *checker) mirrorOf(image string) *cluster.Mirror {
	if i := registry.MirrorIndex(k.planned.Cluster.Mirrors, image); i >= 0 {
		return &k.Mirrors[i]
	}
	return nil
}

// lacksLogin reports whether the pull secret is known to have no entry for repo.
func (k *checker) lacksLogin(repo string) bool {
	_, found := k.logins.For(repo)
	return len(k.logins) > 0 && !found
}

func (k *checker) mirrors() {
	warned, insecure := map[string]bool{}, map[string]bool{}
	for _, m := range k.Mirrors {
		if strings.HasPrefix(m.Source, "*.") && len(m.Mirrors) > 0 {
			k.Errorf(m.Pos, codes.InvalidMirror, "the engine cannot pass the wildcard source %s on to the cluster, and the install would fail", m.Source).
				WithValue(m.Source).Fix("name each source registry in full, or put the wildcard in an ImageDigestMirrorSet once the cluster runs")
		}
		for _, repo := range m.Insecure {
			if host := registry.Host(repo); !insecure[host] {
				insecure[host] = true
				k.Warnf(m.Pos, codes.MirrorInsecure, "the mirror %s is marked insecure, which only podman on the live hosts heeds: the new cluster, and from 4.18 the engine, need HTTPS and check its certificate", host).
					WithValue(host).Fix("serve it over HTTPS, put its CA in additionalTrustBundle or mirror/ca-bundle.crt, and remove insecure")
			}
		}
		for _, repo := range m.Mirrors {
			if host := registry.Host(repo); k.lacksLogin(repo) && !warned[host] {
				warned[host] = true
				k.Warnf(m.Pos, codes.RegistryLogin, "the pull secret has no entry for the mirror %s", host).WithValue(host).
					Also(k.PullSecret.Pos, "the pull secret").Fix("add one under exactly that name and port, unless the mirror needs no login")
			}
		}
	}
	if m := k.mirrorOf(registry.PublicRelease); m != nil && k.mirrorOf(registry.PublicPayload) == nil && !strings.HasPrefix(k.ReleaseVersion(), "5.") {
		k.Warnf(m.Pos, codes.MirrorIncomplete, "the release is mirrored, but the images that it refers to, in %s, are not", registry.PublicPayload).WithValue(m.Source).
			Fix("add that source too: the mirroring tool lists both")
	}
}

// mirrorSets reports the kinds that came with 4.13. Until 4.14 they cannot stand beside the policy in which the engine passes mirrors on.
func (k *checker) mirrorSets() {
	for _, m := range k.Manifests {
		if kind := cluster.TextAt(m.Doc, "kind"); kind == "ImageDigestMirrorSet" || kind == "ImageTagMirrorSet" {
			const fix = "list its mirrors as imageContentSources in install-config.yaml, and remove it"
			if k.releaseBefore(13) {
				k.Errorf(m.Doc.Pos, codes.InvalidMirror, "OpenShift %s has no %s, and the install would stall", k.ReleaseVersion(), kind).Fix(fix)
			} else if k.releaseBefore(14) && len(k.Mirrors) > 0 {
				k.Warnf(m.Doc.Pos, codes.InvalidMirror, "the engine gives OpenShift %s an ImageContentSourcePolicy, beside which it may refuse this %s", k.ReleaseVersion(), kind).Fix(fix)
			}
		}
	}
}

func (k *checker) releaseArchitecture() {
	tagged, _, _ := strings.Cut(k.Release.V, "@")
	if masters := k.ControlPlane.Replicas; masters.V > 3 && !k.badTopology && strings.HasSuffix(tagged, "-multi") {
		k.refusef(enginesWithout(engine.LargeAnywhere), masters.Pos, codes.ReleaseArchitecture, "the engine cannot install %d control planes from a multi-architecture release", masters.V).
			WithValue(k.Release.V).Also(k.Release.Pos, "the release").Fix("use the release that ends in -x86_64, or three control planes")
	}
	want := k.ControlPlane.Architecture
	if m := tagArch.FindStringSubmatch(tagged); m != nil && want.OK() && plan.Architecture(m[1]) != want.V {
		k.Errorf(k.Release.Pos, codes.ReleaseArchitecture, "the release %s is for %s, but the cluster's architecture is %s", k.Release.V, m[1], spelling(want.V)).
			WithValue(k.Release.V).Also(want.Pos, "the cluster's architecture").Fix("use the tag that ends in -%s or -multi", want.V)
	}
}

func (k *checker) releaseAccess() {
	if repo, _ := registry.Split(k.Release.V); repo == registry.PublicRelease && k.mirrorOf(repo) == nil && k.mirrorOf(registry.PublicPayload) == nil && k.lacksLogin(registry.PublicPayload) {
		k.Warnf(k.PullSecret.Pos, codes.RegistryLogin, "the pull secret has no entry for quay.io, and no mirror stands in for it").
			Fix("use the pull secret from your Red Hat account, or set the mirrors")
	}
}

// engineImages reports the images in agentgen.yaml that podman would not seek on their mirrors.
func (k *checker) engineImages() {
	for _, tag := range engine.Tags() {
		if image := k.Settings.Engine.Images[tag]; image != "" && registry.NeedsDigest(k.planned.Cluster.Mirrors, image) {
			m := k.mirrorOf(image)
			k.Warnf(m.Pos, codes.ReleaseByTag, "engine.images names %s by tag, and this mirror is used only for digests: the hosts would ask %s", image, m.Source).
				WithValue(image).Fix("name it by digest, as in %s, or by its pull spec on the mirror", registry.Pin(image, "sha256:..."))
		}
	}
}
