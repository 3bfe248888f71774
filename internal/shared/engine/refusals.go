package engine

import (
	"fmt"
	"regexp"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
)

// The settings that a Refusal can be about.
const (
	FieldName       = "metadata.name"
	FieldBaseDomain = "baseDomain"
	FieldPullSecret = "pullSecret"
)

// Refusal is a value that openshift-install's own checks let through, and with which an engine does not register a cluster.
type Refusal struct {
	Field string
	// Problem continues a sentence that starts with the setting. It quotes nothing of the value.
	Problem, Fix string
}

// Refusals returns at most one for each field. It takes the values to be well formed in themselves.
func (r Release) Refusals(c *plan.Cluster) (refusals []Refusal) {
	add := func(field, problem, fix string) {
		if problem != "" {
			refusals = append(refusals, Refusal{field, problem, fix})
		}
	}
	if c.Platform.Type == "external" && strings.Contains(c.Name, ".") {
		add(FieldName, "has a dot on the external platform", "move what follows the first dot to baseDomain")
	}
	problem, fix := r.domainProblem(c.Name, c.BaseDomain)
	add(FieldBaseDomain, problem, fix)
	problem, fix = r.pullSecretProblem(c.PullSecret)
	add(FieldPullSecret, problem, fix)
	return refusals
}

// MaxTrustBundle is the most characters that an engine without LongTrustBundle takes.
const MaxTrustBundle = 65535

// maxAppsDomain leaves room in a DNS name for a route's own label.
const maxAppsDomain = 191

var (
	// fourNumbers need not be whole labels.
	fourNumbers = regexp.MustCompile(`\d+(\.\d+){3}`)
	letters     = regexp.MustCompile(`^[a-z]+$`)
)

func (r Release) domainProblem(name, domain string) (problem, fix string) {
	const another = "choose another domain"
	dot := strings.LastIndex(domain, ".")
	last, oneLabel := domain[dot+1:], dot < 0
	parts := strings.FieldsFunc(last, func(c rune) bool { return c == '-' })
	switch numbers := fourNumbers.FindString(domain); {
	case domain == "":
	case len("apps."+name+"."+domain) > maxAppsDomain:
		return fmt.Sprintf("makes apps.NAME.DOMAIN longer than %d characters", maxAppsDomain), "shorten it, or the cluster's name"
	case numbers != "" && !r.Has(addressInDomain):
		return "has four numbers in a row, like an IP address", "write " + strings.Replace(domain, numbers, strings.ReplaceAll(numbers, ".", "-"), 1) + ", if your DNS answers for it"
	case len(last) == 1 && (!oneLabel || r.Has(looseDomains)):
		return "ends in a label of one character", another
	case !r.Has(looseDomains) && strings.Contains(domain, "--"):
		return "has two hyphens in a row", another
	case !r.Has(looseDomains) && !oneLabel && !letters.MatchString(last):
		return "ends in a label that is not all letters", another
	case r.Has(fewHyphens) && len(parts) > 2:
		return "ends in a label with hyphens in more than one place", another
	case r.Has(earlyHyphen) && oneLabel && len(parts) == 2 && len(parts[0]) > 1:
		return "is a single label with a hyphen", another
	case oneLabel && len(domain) == 63 && !r.Has(addressInDomain):
		return "is a single label of 63 characters", "shorten it"
	}
	return "", ""
}

func (r Release) pullSecretProblem(secret plan.Secret) (problem, fix string) {
	logins, _ := registry.ReadLogins(secret) // One that cannot be read has no entries.
	for _, login := range logins {
		user, password, ok := login.Basic()
		switch {
		case user == "" && password == "" && ok && !r.Has(emptyLogins):
			return `has an entry with an empty "auth", or none`, "remove that entry, or give it the base64 of user:password"
		case strings.Contains(string(password), ":") && !r.Has(colonInPassword):
			problem, fix = "has a password with a colon", "use a login whose password has none"
		}
	}
	return problem, fix
}

// TakesNTPSource reports whether every engine takes source, which is an IP address or a lower-case DNS name.
func TakesNTPSource(source string) bool {
	return len(source) >= 2 && len(source) <= 63 && !strings.Contains(source, "%")
}
