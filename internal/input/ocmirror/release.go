package ocmirror

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// release is one that was mirrored. Only its digest is sure to be known.
type release struct{ repository, tag, digest string }

func (r release) String() string { return cmp.Or(r.tag, r.digest) }

// releaseImages ends the name of the repository into which both versions copy releases.
const releaseImages = "release-images"

var (
	signatureKey = regexp.MustCompile(`^sha256-([0-9a-f]{64})-\d+$`)
	// mappedRelease matches a release's line in version 1's mapping.txt.
	mappedRelease = regexp.MustCompile(`(?m)^([^\s@]+)@(sha256:[0-9a-f]{64})=\S+` + releaseImages + `:(\w[\w.-]*)$`)
	taggedImage   = regexp.MustCompile(`^(\S+):(\w[\w.-]*)$`)
)

func isSignatures(doc *yamltree.Node) bool {
	return cluster.TextAt(doc, "kind") == "ConfigMap" && cluster.NodeAt(doc, "metadata", "labels", "release.openshift.io/verification-signatures") != nil
}

func (r *Results) findReleases() {
	byDigest := map[string]release{}
	for _, doc := range r.objects {
		if data := doc.Get("binaryData"); isSignatures(doc) && data != nil {
			for _, p := range data.Pairs {
				if m := signatureKey.FindStringSubmatch(p.Key); m != nil && byDigest["sha256:"+m[1]].tag == "" {
					byDigest["sha256:"+m[1]] = signed("sha256:"+m[1], p.Value.Text)
				}
			}
		}
	}
	mapping, _ := manifest.ReadFile(filepath.Join(r.dir, "mapping.txt")) // Version 2 has none.
	for _, m := range mappedRelease.FindAllStringSubmatch(yamltree.DecodeText(mapping), -1) {
		byDigest[m[2]] = release{m[1], m[3], m[2]}
	}
	usual := r.releaseRepository()
	for _, one := range byDigest {
		// A signature may name the place where the release was built.
		if !r.serves(one.repository) {
			one.repository = usual
		}
		r.releases = append(r.releases, one)
	}
	slices.SortFunc(r.releases, func(a, b release) int { return strings.Compare(a.tag+a.digest, b.tag+b.digest) })
}

// signed reads the name that a signature gives to a digest. It verifies nothing: oc-mirror has, and the cluster will.
func signed(digest, signature string) release {
	var claim struct {
		Critical struct {
			Image struct {
				Digest string `json:"docker-manifest-digest"`
			}
			Identity struct {
				Name string `json:"docker-reference"`
			}
		}
	}
	data, _ := base64.StdEncoding.DecodeString(signature) // What is damaged names nothing.
	if message, err := openpgp.ReadMessage(bytes.NewReader(data), openpgp.EntityList{}, nil, nil); err == nil {
		_ = json.NewDecoder(io.LimitReader(message.UnverifiedBody, 1<<16)).Decode(&claim)
	}
	if m := taggedImage.FindStringSubmatch(claim.Critical.Identity.Name); m != nil && claim.Critical.Image.Digest == digest {
		return release{m[1], m[2], digest}
	}
	return release{digest: digest}
}

func (r *Results) serves(image string) bool { return registry.MirrorIndex(r.mirrors, image) >= 0 }

// releaseRepository is the source from which releases were copied, as far as the mirror sets tell.
func (r *Results) releaseRepository() string {
	for _, m := range r.mirrors {
		if strings.HasSuffix(m.Mirrors[0], releaseImages) {
			return m.Source
		}
	}
	return registry.PublicRelease
}

// choose returns the release that was asked for, or else the mirror's only one, with its digest if that is known.
// asked is a version, a pull spec or empty.
func (r *Results) choose(asked cluster.Value[string], architecture string, findings *diag.List) string {
	architecture = plan.Architecture(cmp.Or(architecture, "amd64"))
	repository, tag := r.releaseRepository(), strings.TrimPrefix(asked.V, "v")
	if len(r.releases) > 0 {
		repository = r.releases[0].repository
	}
	if strings.Contains(asked.V, "/") {
		own, version := registry.Split(asked.V)
		if own != repository || version[0] == '@' && r.serves(own) {
			return asked.V
		}
		tag = version[1:]
	}
	if !r.serves(repository) {
		findings.Errorf(diag.Pos{File: r.dir}, codes.MirrorIncomplete, "this run of oc-mirror copied no release").
			Fix("give the results of the run that did, and copy this run's mirror sets and catalogs into openshift/")
		return ""
	}
	fitting := r.fitting(tag, architecture)
	switch {
	case len(fitting) == 1:
		return fitting[0].repository + ":" + fitting[0].tag + "@" + fitting[0].digest
	case len(fitting) > 1:
		findings.Errorf(asked.Pos, codes.InvalidRelease, "the mirror has several releases: %s", prose.Some(fitting)).Fix("choose one with --release")
	case len(r.releases) == 1 && r.releases[0].tag == "":
		return r.unnamed(asked, tag, architecture, findings)
	case slices.ContainsFunc(r.releases, func(one release) bool { return one.tag != "" }):
		findings.Errorf(asked.Pos, codes.InvalidRelease, "oc-mirror's results have no release %s, only %s", cmp.Or(tag, "for this architecture"), prose.Some(r.releases)).
			Fix("use one of those, or name a release that was mirrored earlier by its pull spec and digest")
	case tag == "":
		findings.Warnf(diag.Pos{File: r.dir}, codes.MirrorIncomplete, "these results do not say which release was mirrored").Fix("set release in agentgen.yaml")
	}
	return asked.V
}

// fitting lists the releases that have a tag or a version, or with neither all that run on the architecture.
func (r *Results) fitting(tag, architecture string) (found []release) {
	for _, suffix := range []string{"-" + architecture, "-multi", ""} {
		for _, one := range r.releases {
			version, ok := strings.CutSuffix(one.tag, suffix)
			if ok && one.tag != "" && (version == tag || tag == "" && !hasArchitecture.MatchString(version)) {
				found = append(found, one)
			}
		}
		if len(found) > 0 && tag != "" {
			break
		}
	}
	return found
}

var hasArchitecture = regexp.MustCompile(`-(` + plan.ArchitecturePattern + `|multi)$`)

// unnamed takes the only release, whose signature does not give its version. The user's word for that lets the checks work.
func (r *Results) unnamed(asked cluster.Value[string], tag, architecture string, findings *diag.List) string {
	one := r.releases[0]
	if tag == "" {
		return one.repository + "@" + one.digest
	}
	findings.Warnf(asked.Pos, codes.MirrorIncomplete, "the signature of the mirror's only release cannot be read, so nothing shows that it is %s", tag).
		Fix("see its version with: agentgen validate --online")
	if !hasArchitecture.MatchString(tag) && one.repository == registry.PublicRelease {
		tag += "-" + architecture
	}
	return one.repository + ":" + tag + "@" + one.digest
}
