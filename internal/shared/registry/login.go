package registry

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
)

// Login is one entry of a pull secret. Auth is the base64 of user:password, and nil when the entry lacks it.
type Login struct {
	Auth, CredsStore *plan.Secret
	IdentityToken    plan.Secret
}

// Basic returns the user and the password in Auth, which podman alone reads. Both are empty when Auth is, and ok is
// false when Auth is something else.
func (l Login) Basic() (user string, password plan.Secret, ok bool) {
	if l.Auth == nil || *l.Auth == "" {
		return "", "", true
	}
	decoded, err := base64.StdEncoding.DecodeString(string(*l.Auth))
	user, rest, found := strings.Cut(string(decoded), ":")
	if err != nil || !found {
		return "", "", false
	}
	return user, plan.Secret(rest), true
}

// Logins are a pull secret's entries, by registry or repository.
type Logins map[string]Login

// ReadLogins reads a pull secret. Its error is the JSON decoder's, which may quote the secret: never show it.
func ReadLogins(secret plan.Secret) (Logins, error) {
	var file struct{ Auths Logins }
	if err := json.Unmarshal([]byte(secret), &file); err != nil {
		return nil, err
	}
	return file.Auths, nil
}

// Names returns the entries' keys, sorted.
func (l Logins) Names() []string { return slices.Sorted(maps.Keys(l)) }

// For returns the entry for the longest part of repository, or else one that spells its registry another way.
func (l Logins) For(repository string) (Login, bool) {
	for scope := repository; scope != ""; scope = scope[:max(strings.LastIndexByte(scope, '/'), 0)] {
		if login, ok := l[scope]; ok {
			return login, true
		}
	}
	for _, key := range l.Names() {
		scope := key
		// Docker's older form is a URL, of which only the host counts.
		if _, rest, isURL := strings.Cut(key, "://"); isURL {
			scope = Host(rest)
		}
		if Server(scope) == Server(Host(repository)) {
			return l[key], true
		}
	}
	return Login{}, false
}

// Server returns the host that answers for a registry. Only Docker Hub has several names.
func Server(registry string) string {
	if registry == "docker.io" || registry == "index.docker.io" {
		return "registry-1.docker.io"
	}
	return registry
}
