package release

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"agentgen/internal/shared/plan"
)

// location is one place where an image may be.
type location struct {
	ref      name.Reference
	insecure bool
}

// locations follows containers-registries.conf: the mirrors of the longest source that matches, then the source itself.
func locations(spec string, mirrors []plan.Mirror, asHost bool) ([]location, error) {
	longest := ""
	for _, m := range mirrors {
		if _, ok := CutSource(spec, m.Source); ok && moreExact(m.Source, longest) {
			longest = m.Source
		}
	}
	var specs, insecure []string
	blocked := false
	for _, m := range mirrors {
		rest, ok := CutSource(spec, m.Source)
		if !ok || m.Source != longest {
			continue
		}
		blocked = blocked || m.NeverContactSource
		if asHost && !m.ByTag && !strings.Contains(spec, "@") {
			continue
		}
		for _, mirror := range m.Mirrors {
			specs = append(specs, mirror+rest)
			if slices.Contains(m.Insecure, mirror) {
				insecure = append(insecure, mirror+rest)
			}
		}
	}
	if !blocked {
		specs = append(specs, spec)
	}
	var places []location
	for i, s := range specs {
		if slices.Index(specs, s) < i {
			continue
		}
		place, err := parseLocation(s, slices.Contains(insecure, s))
		if err != nil {
			return nil, err
		}
		places = append(places, place)
	}
	return places, nil
}

func parseLocation(spec string, insecure bool) (location, error) {
	options := []name.Option{name.WithDefaultRegistry("")}
	if insecure {
		options = append(options, name.Insecure)
	}
	ref, err := name.ParseReference(spec, options...)
	if err != nil || ref.Context().RegistryStr() == "" {
		return location{}, fmt.Errorf("%q is not a pull spec: write REGISTRY/REPOSITORY:TAG or REGISTRY/REPOSITORY@sha256:DIGEST", spec)
	}
	return location{ref, insecure}, nil
}

// CutSource returns what follows a mirror's source in spec. A source is a registry, a repository, or *.DOMAIN.
func CutSource(spec, source string) (rest string, ok bool) {
	if domain, wild := strings.CutPrefix(source, "*"); wild {
		host, _, _ := strings.Cut(spec, "/")
		return spec[len(host):], strings.HasSuffix(host, domain)
	}
	rest, ok = strings.CutPrefix(spec, source)
	// After a bare host, a colon starts a port and so names another registry.
	boundary := rest == "" || rest[0] == '/' || rest[0] == '@' || rest[0] == ':' && strings.Contains(source, "/")
	return rest, ok && boundary
}

func moreExact(source, than string) bool {
	if wild := strings.HasPrefix(source, "*"); than != "" && wild != strings.HasPrefix(than, "*") {
		return !wild
	}
	return len(source) > len(than)
}
