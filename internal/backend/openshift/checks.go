package openshift

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"

	"agentgen/internal/api"
	"agentgen/internal/plan"
)

// The ids of the back end's own checks. The engine's validations keep theirs.
const (
	checkRelease      = "engine-release"
	checkServiceImage = "engine-image"
	checkRunning      = "engine-running"
	checkRegistered   = "engine-registered"
	checkHosts        = "engine-has-all-hosts"
	checkSettings     = "engine-host-settings"
	checkInstall      = "engine-install"
	checkAgent        = "engine-agent"
	checkSELinux      = "engine-selinux"
	checkFIPS         = "engine-fips"

	category = "engine"
)

func passed(id, message string) api.Check {
	return api.Check{ID: id, Category: category, Status: api.Success, Message: message}
}

func pending(id, message string) api.Check {
	return api.Check{ID: id, Category: category, Status: api.Pending, Message: message}
}

func failed(id, message, fix string) api.Check {
	return api.Check{ID: id, Category: category, Status: api.Failure, Message: message, Fix: fix}
}

func advisory(c api.Check) api.Check {
	c.Advisory = true
	return c
}

func blocks(c api.Check) bool { return c.Status != api.Success && !c.Advisory }

// board holds the checks of work that goes on in the background, in the order in which they were first set.
type board struct {
	hide   *strings.Replacer
	mu     sync.Mutex
	checks []api.Check
}

func (b *board) set(c api.Check) {
	c.Message = b.hide.Replace(c.Message)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch i := slices.IndexFunc(b.checks, func(old api.Check) bool { return old.ID == c.ID }); {
	case i < 0:
		b.checks = append(b.checks, c)
	case b.checks[i] == c:
		return
	default:
		b.checks[i] = c
	}
	slog.Info(c.Message, "check", c.ID, "status", c.Status)
}

func (b *board) list() []api.Check {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.checks)
}

// secretHider blanks the plan's secrets in what podman and the engine say, for both quote what they refuse.
func secretHider(p *plan.Plan) *strings.Replacer {
	c := &p.Cluster
	secrets := []string{string(c.PullSecret), string(p.Auth.EngineUserToken), string(p.Auth.EngineAgentToken)}
	for _, proxy := range []plan.Secret{c.Proxy.HTTP, c.Proxy.HTTPS} {
		if u, err := url.Parse(string(proxy)); err == nil && u.User != nil {
			password, _ := u.User.Password()
			secrets = append(secrets, u.User.String(), password)
		}
	}
	for _, doc := range []plan.Secret{c.PullSecret, c.Overrides} {
		var value any
		_ = json.Unmarshal([]byte(doc), &value) // What is not JSON has no members to hide.
		secrets = appendCredentials(secrets, "", value)
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, s := range secrets {
		// Blanking a shorter one would garble ordinary words, and so give it away.
		if len(s) >= 6 {
			pairs = append(pairs, s, "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}

func appendCredentials(found []string, key string, value any) []string {
	switch v := value.(type) {
	case map[string]any:
		for k, member := range v {
			found = appendCredentials(found, k, member)
		}
	case []any:
		for _, item := range v {
			found = appendCredentials(found, key, item)
		}
	case string:
		if key == "auth" {
			pair, _ := base64.StdEncoding.DecodeString(v)
			_, password, _ := strings.Cut(string(pair), ":")
			found = append(found, v, password)
		} else if strings.EqualFold(key, "password") {
			found = append(found, v)
		}
	}
	return found
}
