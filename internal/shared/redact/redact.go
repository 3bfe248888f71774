// Package redact takes a plan's secrets, and whatever looks like one, out of text that will be shared.
package redact

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// shortest is the length below which removing every match of a secret would ruin the text, and spell the secret out.
const shortest = 4

const secretName = `(?:password|passwd|passphrase|psk|secret|token|auth|key-data|mka-cak)`

var (
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`)
	jwt        = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`)
	// shapes find the secret between a pattern's two groups. The patterns are slow, so only a line with the clue is tried.
	shapes = []struct {
		clue    string
		pattern *regexp.Regexp
	}{
		{"@", regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+(@)`)},
		{"authorization", regexp.MustCompile(`(?i)(authorization\\*"?: *\\*"?(?:bearer|basic) )[\w.~+/=-]+()`)},
		{`":`, regexp.MustCompile(`(?i)(` + secretName + `\\*": *\\*")[^"\\]+(\\*")`)},
	}

	// setting finds the value of a secret's line in a keyfile or in YAML.
	setting = regexp.MustCompile(`(?im)^[\s-]*[\w.-]*` + secretName + ` *[=:] *["']?(\S.*?)["']? *$`)
	isName  = regexp.MustCompile(`(?i)` + secretName + `$`)
	// blob finds the lines of a PEM key, and the data of a kubeconfig or of a Secret manifest.
	blob = regexp.MustCompile(`[A-Za-z0-9+/]{40,}={0,2}`)
)

// Redactor removes secrets. It is safe for concurrent use.
type Redactor struct{ known *strings.Replacer }

// New returns a Redactor of p's secrets and of extra. p may be nil.
func New(p *plan.Plan, extra ...plan.Secret) *Redactor {
	var found secrets
	for _, s := range extra {
		found.add(string(s))
	}
	if p != nil {
		found.addPlan(p)
	}
	// The longest goes first, so that a secret inside another does not break that one's match.
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, s := range slices.Compact(found) {
		pairs = append(pairs, s, Mark)
	}
	return &Redactor{strings.NewReplacer(pairs...)}
}

// String returns text without its secrets.
func (r *Redactor) String(text string) string {
	text = r.known.Replace(privateKey.ReplaceAllLiteralString(text, Mark))
	text = jwt.ReplaceAllLiteralString(text, Mark)
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(text) {
		lower := strings.ToLower(line)
		for _, shape := range shapes {
			if strings.Contains(lower, shape.clue) {
				line = shape.pattern.ReplaceAllString(line, "${1}"+Mark+"${2}")
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

// Bytes is String for bytes.
func (r *Redactor) Bytes(text []byte) []byte { return []byte(r.String(string(text))) }

type secrets []string

// add notes each value as it is, and as it would be quoted in JSON or in a URL.
func (s *secrets) add(values ...string) {
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= shortest {
			quoted, _ := json.Marshal(value) // a string always encodes
			*s = append(*s, value, string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
		}
	}
}

func (s *secrets) addPlan(p *plan.Plan) {
	auth, cluster := p.Auth, p.Cluster
	s.add(string(auth.HostToken), string(auth.EngineUserToken), string(auth.EngineAgentToken))
	keys := []plan.Secret{auth.TLSKey, auth.Kubeconfig}
	for _, file := range auth.ClusterTLS {
		keys = append(keys, file)
	}
	for _, m := range p.Manifests {
		s.addSettings(m.Content)
		if strings.Contains(string(m.Content), "Secret") {
			keys = append(keys, m.Content)
		}
	}
	for _, key := range keys {
		s.add(string(key))
		s.add(blob.FindAllString(string(key), -1)...)
	}
	s.addProxy(cluster.Proxy.HTTP)
	s.addProxy(cluster.Proxy.HTTPS)
	s.addJSON(cluster.PullSecret)
	if overrides, err := engine.ReadOverrides(&cluster); err != nil {
		s.add(string(cluster.Overrides))
	} else {
		s.addDecoded(cluster.Overrides, overrides.All)
	}
	for _, config := range p.RoleIgnition {
		s.addJSON(config)
	}
	for _, h := range p.Hosts {
		s.addSettings(h.NetworkYAML)
		for _, keyfile := range h.Keyfiles {
			s.addSettings(keyfile.Content)
		}
	}
}

func (s *secrets) addProxy(proxy plan.Secret) {
	if u, err := url.Parse(string(proxy)); err == nil {
		if password, ok := u.User.Password(); ok {
			s.add(password, base64.StdEncoding.EncodeToString([]byte(u.User.Username()+":"+password)))
		}
	}
}

func (s *secrets) addSettings(text plan.Secret) {
	for _, match := range setting.FindAllStringSubmatch(string(text), -1) {
		if value := match[1]; value != "true" && value != "false" {
			s.add(value)
		}
	}
}

func (s *secrets) addJSON(text plan.Secret) {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		s.add(string(text))
		return
	}
	s.addDecoded(text, value)
}

func (s *secrets) addDecoded(text plan.Secret, value any) {
	s.add(base64.StdEncoding.EncodeToString([]byte(text)))
	s.addValue("", value)
}

func (s *secrets) addValue(name string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			s.addValue(key, item)
		}
	case []any:
		for _, item := range value {
			s.addValue(name, item)
		}
	case string:
		if isName.MatchString(name) || name == "passwordHash" {
			s.add(value)
		}
		if login, err := base64.StdEncoding.DecodeString(value); name == "auth" && err == nil {
			_, password, _ := strings.Cut(string(login), ":")
			s.add(password)
		}
	}
}
