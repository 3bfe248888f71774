package online

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/fetch/release"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/diag"
)

// parallelLookups is how many component images are sought at once.
const parallelLookups = 8

var stepCodes = map[release.Step]string{
	release.StepProxy:        codes.OnlineProxy,
	release.StepResolve:      codes.OnlineRegistryName,
	release.StepConnect:      codes.OnlineConnect,
	release.StepTLS:          codes.OnlineTLS,
	release.StepLogin:        codes.OnlineLogin,
	release.StepFind:         codes.OnlineNotFound,
	release.StepArchitecture: codes.OnlineArchitecture,
}

type releaseCheck struct {
	findings
	cluster *cluster.Cluster
	client  *release.Client
}

func checkRelease(ctx context.Context, c *cluster.Cluster) diag.List {
	k := &releaseCheck{cluster: c}
	installs := c.Settings.Mode.UsesEngine()
	if !installs && c.Settings.BaseISO != "" {
		return nil
	}
	if !c.Release.OK() {
		k.Warnf(c.Pos, codes.OnlineSkipped, "no release is named, so no registry was asked").Fix("give --release, or set release in agentgen.yaml")
		return k.List
	}
	p := c.PlanWith(nil, c.Manifests)
	var err error
	if k.client, err = release.NewClient(&p.Cluster); err != nil {
		k.Warnf(c.Pos, codes.OnlineSkipped, "no registry was asked, because %v", err).Fix("mend that, and run the check again")
		return k.List
	}
	rel, err := k.client.Release(ctx, c.Release.V)
	if err != nil {
		k.failed(true, "the release", err)
		return k.List
	}
	k.skipped("the release", c.Release.V, rel.Image)
	k.components(ctx, rel)
	if version, known := engine.ParseRelease(rel.Version); known && installs && c.ReleaseVersion() == "" {
		// The offline rules could not know the version behind a digest.
		said := engine.Newest.Gaps(p)
		for _, gap := range slices.DeleteFunc(version.Gaps(p), func(g engine.Gap) bool { return slices.Contains(said, g) }) {
			k.reportf(gap.Blocks, k.releasePos(), gap.Code, "%s", gap.Message).WithValue(cmp.Or(gap.Field, rel.Version)).Fix("%s", gap.Fix)
		}
	}
	return k.List
}

func (k *releaseCheck) releasePos() diag.Pos { return cmp.Or(k.cluster.Release.Pos, k.cluster.Pos) }

// failed reports the first place where an image was sought, and names the others beside it.
func (k *releaseCheck) failed(fatal bool, what string, err error) {
	pull, ok := errors.AsType[*release.PullError](err)
	if !ok || len(pull.Attempts) == 0 {
		k.reportf(fatal, k.releasePos(), codes.OnlineUnreadable, "%s cannot be read: %v", what, err).
			WithValue(k.cluster.Release.V).Fix("check the release's pull spec and the mirrors")
		return
	}
	first := pull.Attempts[0]
	if last := pull.Attempts[len(pull.Attempts)-1]; last.Step == release.StepArchitecture {
		first = last
	}
	d := k.attempt(fatal, what+" cannot be pulled", first)
	for _, other := range pull.Attempts {
		if other != first {
			d.Also(k.releasePos(), "also tried %s", other)
		}
	}
}

func (k *releaseCheck) attempt(fatal bool, what string, a release.Attempt) *diag.Diagnostic {
	return k.reportf(fatal, k.settingFor(a), stepCodes[a.Step], "%s: %s", what, a).WithValue(a.Location).Fix("%s", a.Fix)
}

// settingFor returns the place of the setting that is most likely at fault.
func (k *releaseCheck) settingFor(a release.Attempt) diag.Pos {
	c := k.cluster
	switch {
	case a.Step == release.StepLogin:
		return cmp.Or(c.PullSecret.Pos, c.Pos)
	case a.Step == release.StepTLS && c.TrustBundle.OK():
		return c.TrustBundle.Pos
	case a.Step == release.StepProxy && c.Proxy.HTTPS.OK():
		return c.Proxy.HTTPS.Pos
	case a.Step == release.StepArchitecture:
		return k.releasePos()
	}
	for _, m := range c.Mirrors {
		if slices.ContainsFunc(m.Mirrors, func(repo string) bool { _, ok := registry.CutSource(a.Location, repo); return ok }) {
			return m.Pos
		}
	}
	return k.releasePos()
}

// skipped reports the mirrors that failed before an image was found. With none left, disconnected hosts would not get it.
func (k *releaseCheck) skipped(what, spec string, img *release.Image) {
	for _, a := range img.Skipped {
		k.attempt(img.Location == spec, fmt.Sprintf("%s is at %s, but not on a mirror", what, img.Location), a)
	}
}

// component is an image of the release to look for.
type component struct {
	tag, spec string
	// needed is set for the engine's images. The others are checked only on mirrors, which are often left incomplete.
	needed bool
}

func (k *releaseCheck) components(ctx context.Context, rel *release.Release) {
	all := k.listComponents(rel)
	failures := parallel.Map(parallelLookups, all, func(c component) error {
		img, err := k.client.Image(ctx, c.spec)
		if err == nil && img.Location == c.spec && len(img.Skipped) > 0 {
			return &release.PullError{Image: c.spec, Attempts: img.Skipped}
		}
		return err
	})

	// One cause usually stops them all, so each kind gets one finding.
	for _, needed := range []bool{true, false} {
		var tags []string
		var first error
		for i, c := range all {
			if failures[i] != nil && c.needed == needed {
				tags, first = append(tags, c.tag), cmp.Or(first, failures[i])
			}
		}
		if first != nil {
			k.failed(needed, "the release's "+prose.Some(tags), first)
		}
	}
}

// listComponents returns the images to look for, and reports those that the release does not list.
func (k *releaseCheck) listComponents(rel *release.Release) (all []component) {
	settings := &k.cluster.Settings
	specs := maps.Clone(rel.Components)
	maps.Copy(specs, settings.Engine.Images)
	var needed []string
	if settings.Mode.UsesEngine() {
		needed = engine.Tags()
	}
	if absent := slices.DeleteFunc(slices.Clone(needed), func(tag string) bool { return specs[tag] != "" }); len(absent) > 0 {
		k.Errorf(k.releasePos(), codes.OnlineMissingImage, "the release %s does not hold %s, which the install runs", rel.Version, prose.List(absent)).
			WithValue(k.cluster.Release.V).Fix("use an OpenShift release from %s on", engine.Oldest)
	}
	wantsISO := settings.BaseISO == ""
	if wantsISO && specs[release.OSImagesTag] == "" {
		k.Warnf(k.releasePos(), codes.OnlineMissingImage, "the release %s does not hold %s, so the base ISO must come from the internet", rel.Version, release.OSImagesTag).
			WithValue(k.cluster.Release.V).Fix("give --base-iso where there is no such access")
	}
	mirrored := len(needed) > 0 && len(k.cluster.Mirrors) > 0
	for _, tag := range slices.Sorted(maps.Keys(specs)) {
		if c := (component{tag: tag, spec: specs[tag], needed: slices.Contains(needed, tag)}); c.needed || mirrored || wantsISO && tag == release.OSImagesTag {
			all = append(all, c)
		}
	}
	return all
}
