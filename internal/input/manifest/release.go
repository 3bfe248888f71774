package manifest

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/diag"
)

// Where OKD is published: on SCOS, and on Fedora CoreOS.
const (
	scosRepository = "quay.io/okd/scos-release"
	fcosRepository = "quay.io/openshift/okd"
)

// releaseFlag stands for the file name in the position of a release that came from the command line.
const releaseFlag = "--release"

var (
	releaseVersion = regexp.MustCompile(`^v?(\d+\.\d+\.\d+(?:-(?:rc|ec|fc)\.\d+)?)(?:-(x86_64|aarch64|ppc64le|s390x|multi))?$`)
	// okdVersion matches 4.19.0-okd-scos.15, 4.20.0-okd-scos.ec.3, 4.14.0-0.okd-scos-2024-01-30-032525 and 4.15.0-0.okd-2024-03-10-010116.
	okdVersion   = regexp.MustCompile(`^v?(\d+\.\d+\.\d+-(?:okd-scos\.(?:(?:ec|rc)\.)?\d+|0\.okd(?:-scos)?-\d{4}-\d\d-\d\d-\d{6}))$`)
	minorVersion = regexp.MustCompile(`^v?\d+\.\d+$`)
)

// release settles Cluster.Release, which so far holds the ClusterImageSet's. The flag outranks agentgen.yaml, then
// comes the environment, then the ClusterImageSet.
func (l *loader) release() {
	var variable cluster.Value[string]
	if text := strings.TrimSpace(os.Getenv(releaseVariable)); text != "" {
		variable = cluster.At(text, diag.Pos{File: "$" + releaseVariable})
	}
	chosen := cluster.Value[string]{Pos: l.c.Pos}
	for _, candidate := range []cluster.Value[string]{l.c.Settings.Release, variable, l.c.Release} {
		switch {
		case chosen.State == cluster.Absent && candidate.OK():
			chosen = l.releaseSpec(candidate)
		case chosen.State == cluster.Absent:
			chosen.State = candidate.State
		case chosen.OK() && candidate.OK() && candidate.V != chosen.V && chosen.Pos.File != releaseFlag:
			l.Findings.Warnf(candidate.Pos, codes.ReleaseOverridden, "the release %s is not used: %s outranks it", located.Clip(candidate.V), chosen.V).
				WithValue(located.Clip(candidate.V)).Also(chosen.Pos, "this one is used").Fix("make them agree, or remove one")
		}
	}
	l.c.Release = chosen
}

// releaseSpec turns a version into the pull spec for the cluster's architecture, and checks any other text as a pull spec.
func (l *loader) releaseSpec(v cluster.Value[string]) cluster.Value[string] {
	if m := releaseVersion.FindStringSubmatch(v.V); m != nil {
		arch := cmp.Or(l.c.Architecture(), "x86_64")
		if workers := l.c.Workers.Architecture; workers.OK() && workers.V != arch {
			arch = "multi"
		}
		v.V = registry.PublicRelease + ":" + m[1] + "-" + cmp.Or(m[2], arch)
		return v
	}
	if m := okdVersion.FindStringSubmatch(v.V); m != nil {
		if v.V = fcosRepository + ":" + m[1]; strings.Contains(m[1], "scos") {
			v.V = scosRepository + ":" + m[1]
		}
		return v
	}
	if isPullSpec(v.V) {
		return v
	}
	fix := "give a version such as 4.21.0 or 4.21.0-okd-scos.9, or registry/repository with a :tag or an @sha256: digest, and no scheme"
	if minorVersion.MatchString(v.V) {
		fix = "give the whole version, such as " + v.V + ".0"
	}
	l.Findings.Errorf(v.Pos, codes.InvalidRelease, "the release %q is neither a version nor a pull spec", located.Clip(v.V)).WithValue(located.Clip(v.V)).Fix("%s", fix)
	return cluster.InvalidAt[string](v.Pos)
}

func isPullSpec(text string) bool {
	_, err := name.ParseReference(text, name.StrictValidation)
	return err == nil && !strings.Contains(text, "://")
}

func readPullSpec(f field) cluster.Value[string] {
	return located.Parsed(f, func(text string) (string, bool) { return text, isPullSpec(text) },
		f.MustBe("a pull spec", "write registry/repository with a :tag or an @sha256: digest, and no scheme"))
}
