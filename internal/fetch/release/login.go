package release

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"agentgen/internal/shared/plan"
)

// logins are a pull secret's entries, by registry or repository.
type logins map[string]*authn.AuthConfig

func parseLogins(secret plan.Secret) (logins, error) {
	var file struct{ Auths logins }
	if secret != "" && json.Unmarshal([]byte(secret), &file) != nil {
		// The decoder's own message may quote the secret.
		return nil, errors.New(`the pull secret is not JSON of the form {"auths":{"REGISTRY":{"auth":"BASE64"}}}`)
	}
	all := logins{}
	for _, key := range slices.Sorted(maps.Keys(file.Auths)) {
		scope := strings.TrimSuffix(key, "/")
		// Docker's older form is a URL, of which only the host counts.
		if _, rest, isURL := strings.Cut(key, "://"); isURL {
			scope, _, _ = strings.Cut(rest, "/")
		}
		if rest, ok := CutSource(scope, "docker.io"); ok {
			scope = name.DefaultRegistry + rest
		}
		if all[scope] == nil || key == scope {
			all[scope] = file.Auths[key]
		}
	}
	return all, nil
}

// find returns the entry for the longest prefix of repo, or nil.
func (l logins) find(repo name.Repository) *authn.AuthConfig {
	for scope := repo.Name(); ; {
		if login := l[scope]; login != nil {
			return login
		}
		slash := strings.LastIndexByte(scope, '/')
		if slash < 0 {
			return nil
		}
		scope = scope[:slash]
	}
}

func (l logins) authenticator(repo name.Repository) authn.Authenticator {
	if login := l.find(repo); login != nil {
		return authn.FromConfig(*login)
	}
	return authn.Anonymous
}
