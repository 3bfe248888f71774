package redact

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"agentgen/internal/shared/plan"
)

var (
	secretName = regexp.MustCompile(`(?i)passw|passph|secret|token|credential|authorization|signature|dockerc|(?:pass|pwd?|psk|cak|auth|^sig|.key)(?:[^a-z]|$)`)
	// aboutSecret matches the names of what only tells where a secret is, or of what kind.
	aboutSecret = regexp.MustCompile(`(?i)(?:name|namespace|refs?|mode|file|path|type|flags|2-auth|topologykey|publickey|authorizedkeys?|sshkey)$`)
	// setting matches a name and what separates it from its value.
	setting = regexp.MustCompile(`([\w.-]+)[\\"']*[ \t]*[:=][ \t]*`)
	// plainURL matches a host, a port and a path, up to where anything else starts.
	plainURL = regexp.MustCompile(`^(?:\[[\w:.%]+\]|[\w.*<>${}-]*)(?::\d*(?:$|\b))?(?:/[^\s?#]*)?`)
	// bareLogin matches a user and a password with no scheme before them, and digest an @ that is not a login's.
	bareLogin = regexp.MustCompile(`^(?:[\w.-]+=)?([^:]*:\S.*)@`)
	digest    = regexp.MustCompile(`@sha\d`)
	// keyText matches a private key, or a line of one.
	keyText = regexp.MustCompile(`(?s)-*(?:BEGIN )?[A-Z ]*PRIVATE KEY.*|[\w+/]*[A-Za-z0-9+]{32}[\w+/=]*`)
	dataURL = regexp.MustCompile(`data:[\w/;=.+-]*,([^\s"]+)`)
)

// IsName reports whether a key, a parameter or a kernel argument of this name holds a secret.
func IsName(name string) bool {
	if answer, ok := knownNames.Load(name); ok {
		return answer.(bool)
	}
	answer := secretName.MatchString(name) && !aboutSecret.MatchString(name)
	if len(name) <= 64 && knownCount.Add(1) <= 1024 {
		knownNames.Store(strings.Clone(name), answer)
	}
	return answer
}

// knownNames holds IsName's answers for the first short names, since every host repeats the same few dozen.
var (
	knownNames sync.Map
	knownCount atomic.Int64
)

// Mask returns a single value without what is secret in it: a login, a query, a key, a comment, or what follows a secret's name.
func Mask(value string) string {
	spans := slices.Concat(logins(value), tails(value), named(value))
	// A comment that has lost the space before it is a part of the value.
	if at := strings.Index(value, "# "); at >= 0 {
		spans = append(spans, span{at + len("# "), len(value)})
	}
	for _, at := range keyText.FindAllStringIndex(value, -1) {
		// A digest or a disk's identifier has no letters but a to f.
		if run := value[at[0]:at[1]]; strings.Contains(run, "PRIVATE KEY") ||
			strings.ContainsAny(run, "GHIJKLMNOPQRSTUVW") && strings.ContainsAny(run, "ghijklmnopqrstuvw") && strings.ContainsAny(run, "0123456789") {
			spans = append(spans, span{at[0], at[1]})
		}
	}
	return cover(value, spans)
}

// AsURL gives a scheme to a value that should have one, so that Mask and Find take it for a URL.
func AsURL(value string) string {
	if strings.Contains(value, "://") {
		return value
	}
	return "://" + value
}

// MaskURL is Mask for a value that should be a URL.
func MaskURL(value plan.Secret) string {
	return strings.TrimPrefix(Mask(AsURL(string(value))), "://")
}

// EscapeAdvice is the fix for a URL that Misread finds.
const EscapeAdvice = "in the password, write @ as %40, / as %2F, ? as %3F and # as %23"

// Misread reports whether a URL's login has a character that must be escaped, so that programs differ on which is its host.
func Misread(address plan.Secret) bool {
	_, rest, _ := strings.Cut(string(address), "://")
	login := rest[:max(0, strings.LastIndex(rest, "@"))]
	_, password, hasPassword := strings.Cut(login, ":")
	return hasPassword && (strings.ContainsAny(login, "/?#") || strings.Contains(password, "@"))
}

// afterSchemes returns the parts of text between one :// and the next. The first has no scheme before it.
func afterSchemes(text string) (spans []span) {
	from := 0
	for part := range strings.SplitSeq(text, "://") {
		spans, from = append(spans, span{from, from + len(part)}), from+len(part)+len("://")
	}
	return spans
}

// loginEnd returns the index of the last @ that does not start a digest, or -1.
func loginEnd(text string) int {
	at := strings.LastIndex(text, "@")
	if at >= 0 && digest.MatchString(text[at:min(len(text), at+len("@sha2"))]) {
		return strings.LastIndex(text[:at], "@")
	}
	return at
}

// logins finds what stands before the host of a URL, however badly it is escaped.
func logins(text string) (spans []span) {
	for i, s := range afterSchemes(text) {
		end := s.from + loginEnd(text[s.from:s.to])
		if end < s.from {
			continue
		}
		if i > 0 {
			spans = append(spans, span{s.from, end})
		} else if m := bareLogin.FindStringSubmatchIndex(text[:end+1]); m != nil {
			spans = append(spans, span{m[2], m[3]})
		}
	}
	return spans
}

// tails finds what follows the host, port and path of a URL: a query, or a password that has lost its place.
func tails(text string) (spans []span) {
	for _, s := range afterSchemes(text)[1:] {
		from := s.from + loginEnd(text[s.from:s.to]) + 1
		if from += len(plainURL.FindString(text[from:s.to])); from < s.to && strings.Contains(":?#", text[from:from+1]) {
			from++
		}
		if from < s.to {
			spans = append(spans, span{from, s.to})
		}
	}
	return spans
}

// named finds all that follows each secret's name.
func named(text string) (spans []span) {
	for _, m := range setting.FindAllStringSubmatchIndex(text, -1) {
		// A host or an image may have such a name before its port or tag.
		tagged := text[m[1]-1] == ':' && m[1] == m[3]+1 && !strings.HasSuffix(text[:m[2]], " ")
		if !tagged && m[1] < len(text) && IsName(text[m[2]:m[3]]) {
			spans = append(spans, span{m[1], len(text)})
		}
	}
	return spans
}

// Find returns the secrets inside a text that is not all secret, such as a URL, a kernel argument, JSON or a script.
func Find(text string) (found []plan.Secret) {
	if !strings.ContainsAny(text, ":=") {
		return nil
	}
	var value any
	if strings.HasPrefix(strings.TrimSpace(text), "{") && json.Unmarshal([]byte(text), &value) == nil {
		return InJSON("", value)
	}
	add := func(texts ...string) {
		for _, text := range texts {
			found = append(found, plan.Secret(text))
		}
	}
	add(privateKey.FindAllString(text, -1)...)
	for line := range strings.Lines(text) {
		if files := dataURL.FindAllStringSubmatch(line, -1); files != nil {
			for _, m := range files {
				add(m[1])
			}
			continue
		}
		for _, s := range logins(line) {
			user, password, _ := strings.Cut(line[s.from:s.to], ":")
			if add(password); password == "" {
				add(user)
			}
			add(strings.FieldsFunc(password, func(r rune) bool { return strings.ContainsRune(":@/?#", r) })...)
		}
		for _, s := range tails(line) {
			add(inTail(line[s.from-1 : s.to])...)
		}
		for _, s := range named(line[:min(len(line), longestEscaped)]) {
			add(settingValues(strings.TrimSpace(line[s.from:]))...)
		}
	}
	return found
}

// inTail takes the tail of a URL with the character before it. Of a query it leaves out a checksum and short values.
func inTail(tail string) (found []string) {
	word, _, _ := strings.Cut(strings.TrimRight(tail[1:], "\"'\n"), " ")
	if tail[0] == ':' {
		return strings.Split(word, ":")
	}
	for parameter := range strings.SplitSeq(word, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if tail[0] == '?' && name != "sha256" && len(value) >= shortestPart {
			plain, _ := url.QueryUnescape(value) // What does not decode is empty.
			found = append(found, value, plain)
		}
	}
	return found
}

// settingValues returns the readings of a value that starts text: up to its closing quote, else its first word and all of it.
func settingValues(text string) []string {
	if text = strings.TrimLeft(text, `\`); text != "" && (text[0] == '"' || text[0] == '\'') {
		value, _, _ := strings.Cut(text[1:], text[:1])
		return []string{strings.TrimRight(value, `\`)}
	}
	word, _, _ := strings.Cut(text, " ")
	parameter, _, _ := strings.Cut(word, "&")
	return []string{text, strings.TrimRight(word, `"',;}`), parameter}
}

// Under returns the secrets in the value of a key.
func Under(name, value string) []plan.Secret {
	if name == "inline" || IsName(name) {
		return []plan.Secret{plan.Secret(value)}
	}
	if _, file, _ := strings.Cut(value, ","); strings.HasPrefix(value, "data:") && file != "" {
		return []plan.Secret{plan.Secret(file)}
	}
	return Find(value)
}

// InJSON returns the secrets in decoded JSON that stands under a key.
func InJSON(name string, value any) (found []plan.Secret) {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			label, _ := value["name"].(string)
			if key != "value" {
				label = key
			}
			found = append(found, InJSON(label, value[key])...)
		}
	case []any:
		for _, item := range value {
			found = append(found, InJSON(name, item)...)
		}
	case string:
		return Under(name, value)
	}
	return found
}
