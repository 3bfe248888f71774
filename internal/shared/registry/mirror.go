// Package registry says where an image is sought and with which login, by the rules of podman's containers/image.
package registry

import (
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
)

// PublicRelease is where OpenShift's releases are published.
const PublicRelease = "quay.io/openshift-release-dev/ocp-release"

// PublicPayload holds the images that a public 4.x release refers to.
const PublicPayload = "quay.io/openshift-release-dev/ocp-v4.0-art-dev"

// Host returns the registry of a pull spec or a repository, with its port.
func Host(image string) string {
	host, _, _ := strings.Cut(image, "/")
	return host
}

// Split returns a pull spec's repository, with its registry, and the version that is pulled: "@digest" or ":tag".
func Split(image string) (repository, version string) {
	repository, digest, pinned := strings.Cut(image, "@")
	version = ":latest"
	if colon := strings.LastIndexByte(repository, ':'); colon > strings.LastIndexByte(repository, '/') {
		repository, version = repository[:colon], repository[colon:]
	}
	if pinned {
		version = "@" + digest
	}
	return repository, version
}

// CutSource returns what follows source in image. A source is a registry, a repository, or *.DOMAIN.
// One with no port covers every port of its registry, and the port is then part of the rest.
func CutSource(image, source string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(image, source)
	if domain, wild := strings.CutPrefix(source, "*"); wild {
		_, rest, ok = strings.Cut(image, domain)
		ok = ok && strings.Contains(Host(image), domain)
	}
	return rest, ok && (rest == "" || strings.ContainsAny(rest[:1], ":/@"))
}

// MirrorIndex returns the one entry that counts for image, or -1. Of the sources that cover the image it has the
// longest, as written. A wildcard wins a tie, because podman sorts the sources and keeps the first.
func MirrorIndex(mirrors []plan.Mirror, image string) int {
	best, source := -1, ""
	for i, m := range mirrors {
		if _, ok := CutSource(image, m.Source); ok && (len(m.Source) > len(source) || len(m.Source) == len(source) && m.Source < source) {
			best, source = i, m.Source
		}
	}
	return best
}

// NeedsDigest reports whether image has mirrors that are not asked for it, because it is named by a tag.
func NeedsDigest(mirrors []plan.Mirror, image string) bool {
	i := MirrorIndex(mirrors, image)
	return i >= 0 && !mirrors[i].ByTag && !strings.Contains(image, "@")
}

// Place is a pull spec under which an image is sought.
type Place struct {
	Spec             string
	Mirror, Insecure bool
}

// Places lists where a host seeks image, in order: its mirrors, then its own registry unless that is forbidden.
func Places(mirrors []plan.Mirror, image string) (places []Place) {
	var m plan.Mirror
	if i := MirrorIndex(mirrors, image); i >= 0 {
		m = mirrors[i]
	}
	if rest, _ := CutSource(image, m.Source); !NeedsDigest(mirrors, image) {
		for _, mirror := range m.Mirrors {
			places = append(places, Place{mirror + rest, true, slices.Contains(m.Insecure, mirror)})
		}
	}
	if !m.NeverContactSource {
		places = append(places, Place{Spec: image})
	}
	return places
}

// MirroredTag reports whether image is named by a tag and has mirrors. A release like that is installed by its digest.
func MirroredTag(mirrors []plan.Mirror, image string) bool {
	return MirrorIndex(mirrors, image) >= 0 && !strings.Contains(image, "@")
}

// PlacesToResolve is Places for agentgen's own requests, which ask every mirror for a tag.
func PlacesToResolve(mirrors []plan.Mirror, image string) []Place {
	mirrors = slices.Clone(mirrors)
	for i := range mirrors {
		mirrors[i].ByTag = true
	}
	return Places(mirrors, image)
}

// Pin names image by a digest, in place of its tag.
func Pin(image, digest string) string {
	repository, _ := Split(image)
	return repository + "@" + digest
}

// IsPinOf reports whether pinned is what a build makes of a release that is named by its version.
func IsPinOf(pinned, tagged plan.Release) bool {
	_, digest, _ := strings.Cut(pinned.Image, "@")
	return tagged.Version != "" && pinned.Version == tagged.Version && !strings.Contains(tagged.Image, "@") && pinned.Image == Pin(tagged.Image, digest)
}
