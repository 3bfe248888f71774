package release

import (
	"fmt"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
)

// location is one place where an image may be.
type location struct {
	ref      name.Reference
	insecure bool
}

// locations lists where spec is sought. Unless asHost is set, mirrors that serve only digests are asked for a tag too.
func locations(spec string, mirrors []plan.Mirror, asHost bool) (all []location, _ error) {
	places := registry.PlacesToResolve
	if asHost {
		places = registry.Places
	}
	for _, place := range places(mirrors, spec) {
		options := []name.Option{name.WithDefaultRegistry("")}
		if place.Insecure {
			options = append(options, name.Insecure)
		}
		ref, err := name.ParseReference(place.Spec, options...)
		if err != nil && place.Mirror {
			return nil, fmt.Errorf("a mirror turns %s into %q, which is not a pull spec: check both, and that the mirror's source has the registry's port", spec, place.Spec)
		} else if err != nil || ref.Context().RegistryStr() == "" {
			return nil, fmt.Errorf("%q is not a pull spec: write REGISTRY/REPOSITORY:TAG or REGISTRY/REPOSITORY@sha256:DIGEST", place.Spec)
		}
		all = append(all, location{ref, place.Insecure})
	}
	return all, nil
}

// login returns the pull secret's entry for a place, and whether there is one.
func (c *Client) login(place location) (authn.Authenticator, bool) {
	repository, _ := registry.Split(place.ref.String())
	login, found := c.logins.For(repository)
	user, password, _ := login.Basic()
	if user == "" && login.IdentityToken == "" {
		return authn.Anonymous, found
	}
	return authn.FromConfig(authn.AuthConfig{Username: user, Password: string(password), IdentityToken: string(login.IdentityToken)}), true
}
