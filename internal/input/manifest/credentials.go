package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

var (
	// elided matches the dots with which manuals cut a pull secret or a key short.
	elided = regexp.MustCompile(`\.\.\.|…`)
	// straightJSON undoes a web page's typography in text that should be JSON.
	straightJSON = strings.NewReplacer("“", `"`, "”", `"`, "\u00a0", " ")
)

// pullSecret reads the secret as compact JSON. Text that is not JSON is kept, for check to report.
func (f field) pullSecret() cluster.Value[plan.Secret] {
	if f.given() && f.node.Kind == yamltree.Mapping {
		// JSON pasted without quotes around it is a YAML mapping.
		f.l.findings.Warnf(f.pos, codes.YAMLNeedsQuotes, "%s is read as JSON here, but openshift-install wants it as text", f.path).
			Fix("put the whole value in single quotes")
		return cluster.At(plan.Secret(f.node.JSON()), f.pos)
	}
	v := f.raw()
	if !v.OK() {
		return retype(v, plan.Secret(""))
	}
	text, isJSON := compactJSON(v.V)
	if isPlaceholder(text) || !isJSON && elided.MatchString(text) {
		return f.secretPlaceholder("paste the whole pull secret, in single quotes")
	}
	return retype(v, plan.Secret(text))
}

func compactJSON(text string) (compact string, ok bool) {
	var b bytes.Buffer
	for _, candidate := range []string{text, straightJSON.Replace(text)} {
		if json.Compact(&b, []byte(candidate)) == nil {
			return b.String(), true
		}
	}
	return strings.TrimSpace(text), false
}

func (f field) secretPlaceholder(fix string) cluster.Value[plan.Secret] {
	f.l.findings.Errorf(f.pos, codes.Placeholder, "%s still holds a placeholder", f.path).Fix("%s", fix)
	return invalid[plan.Secret](f.pos)
}

// sshKeys reads one key to a line. A private key stays one item, so that it gets one finding.
func (f field) sshKeys() cluster.List[plan.Secret] {
	v := f.raw()
	keys := cluster.List[plan.Secret]{Pos: v.Pos, State: v.State}
	if strings.Contains(v.V, "PRIVATE KEY") || strings.HasPrefix(v.V, "PuTTY-User-Key-File") || strings.HasPrefix(v.V, "---- BEGIN") {
		return single(retype(v, plan.Secret(strings.TrimSpace(v.V))))
	}
	seen := map[string]bool{}
	for line := range strings.Lines(v.V) {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		// The comment after the key may be anything.
		if key := strings.Join(words[:min(2, len(words))], " "); isPlaceholder(key) || elided.MatchString(key) || key[0] == '<' {
			return single(f.secretPlaceholder("paste a whole public key, such as the content of ~/.ssh/id_ed25519.pub"))
		}
		// Ignition refuses a key that is listed twice.
		if key := strings.Join(words, " "); !seen[key] {
			seen[key] = true
			keys.Items = append(keys.Items, cluster.At(plan.Secret(key), f.l.lineOf(strings.TrimSpace(line), v.Pos)))
		}
	}
	return keys
}

// lineOf finds a line of the block scalar that starts at from. It returns from if the file does not have it as it is.
func (l *loader) lineOf(text string, from diag.Pos) diag.Pos {
	const reach = 100
	number := 0
	for line := range strings.Lines(string(l.c.Sources[from.File])) {
		if number++; number > from.Line+reach {
			break
		}
		if column := strings.Index(line, text); number >= from.Line && column >= 0 {
			if number == from.Line {
				break
			}
			return diag.Pos{File: from.File, Line: number, Column: len([]rune(line[:column])) + 1}
		}
	}
	return from
}

// addKeys returns keys with those of more that it lacks.
func addKeys(keys, more cluster.List[plan.Secret]) cluster.List[plan.Secret] {
	if keys.State == cluster.Absent {
		return more
	}
	for _, key := range more.Items {
		if !slices.Contains(keys.Values(), key.V) {
			keys.Items = append(keys.Items, key)
		}
	}
	return keys
}

func (f field) proxy() cluster.Proxy {
	o := f.object("httpProxy httpsProxy noProxy")
	return cluster.Proxy{HTTP: o.get("httpProxy").proxyURL(), HTTPS: o.get("httpsProxy").proxyURL(), NoProxy: o.get("noProxy").text()}
}

func (f field) proxyURL() cluster.Value[plan.Secret] {
	v := f.raw()
	if v.OK() && f.placeholder(false) {
		return invalid[plan.Secret](f.pos)
	}
	return retype(v, plan.Secret(strings.TrimSpace(v.V)))
}

func (f field) trustBundle() cluster.Value[string] {
	v := f.raw()
	if v.OK() && f.placeholder(false) {
		return invalid[string](f.pos)
	}
	v.V = tidyPEM(v.V)
	return v
}

// tidyPEM drops the blank lines and the space around each line that pasting adds, and any remark after the last block,
// which the installer refuses.
func tidyPEM(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			b.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	const end = "-----END CERTIFICATE-----\n"
	text = b.String()
	if i := strings.LastIndex(text, end); i >= 0 && !strings.Contains(text[i+len(end):], "-----") {
		return text[:i+len(end)]
	}
	return text
}
