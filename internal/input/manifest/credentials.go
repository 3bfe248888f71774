package manifest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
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

// readPullSecret reads the secret as compact JSON. Text that is not JSON is kept, for check to report.
func readPullSecret(f field) cluster.Value[plan.Secret] {
	if f.Given() && f.Node.Kind == yamltree.Mapping {
		// JSON pasted without quotes around it is a YAML mapping.
		f.Warnf(codes.YAMLNeedsQuotes, "%s is read as JSON here, but openshift-install wants it as text", f.Path).
			Fix("put the whole value in single quotes")
		return cluster.At(plan.Secret(f.Node.JSON()), f.Pos)
	}
	v := f.Raw()
	if !v.OK() {
		return cluster.Retype(v, plan.Secret(""))
	}
	text, isJSON := compactJSON(v.V)
	switch placeholder := located.IsPlaceholder(text) || !isJSON && elided.MatchString(text); {
	case f.Elsewhere() && (placeholder || text == ""):
		return cluster.Value[plan.Secret]{Pos: f.Pos}
	case placeholder:
		return secretPlaceholder(f, "paste the whole pull secret, in single quotes, or give --pull-secret FILE")
	}
	return cluster.Retype(v, plan.Secret(text))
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

func secretPlaceholder(f field, fix string) cluster.Value[plan.Secret] {
	f.Errorf(codes.Placeholder, "%s still holds a placeholder", f.Path).Fix("%s", fix)
	return cluster.InvalidAt[plan.Secret](f.Pos)
}

// sshKeys reads one key to a line. A private key stays one item, so that it gets one finding.
func (l *loader) sshKeys(f field) cluster.List[plan.Secret] {
	v := f.Raw()
	keys := cluster.List[plan.Secret]{Pos: v.Pos, State: v.State}
	if strings.Contains(v.V, "PRIVATE KEY") || strings.HasPrefix(v.V, "PuTTY-User-Key-File") || strings.HasPrefix(v.V, "---- BEGIN") {
		return cluster.Single(cluster.Retype(v, plan.Secret(strings.TrimSpace(v.V))))
	}
	seen := map[string]bool{}
	for line := range strings.Lines(v.V) {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		// The comment after the key may be anything.
		if key := strings.Join(words[:min(2, len(words))], " "); located.IsPlaceholder(key) || elided.MatchString(key) || key[0] == '<' {
			return cluster.Single(secretPlaceholder(f, "paste a whole public key, such as the content of ~/.ssh/id_ed25519.pub"))
		}
		// Ignition refuses a key that is listed twice.
		if key := strings.Join(words, " "); !seen[key] {
			seen[key] = true
			keys.Items = append(keys.Items, cluster.At(plan.Secret(key), l.lineOf(strings.TrimSpace(line), v.Pos)))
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
	known := slices.Sorted(slices.Values(keys.Values()))
	for _, key := range more.Items {
		if _, found := slices.BinarySearch(known, key.V); !found {
			keys.Items = append(keys.Items, key)
		}
	}
	return keys
}

func readProxy(o field) cluster.Proxy {
	p := cluster.Proxy{HTTP: o.Get("httpProxy").URL(), HTTPS: o.Get("httpsProxy").URL(), NoProxy: o.Get("noProxy").Text()}
	p.NoProxy.V = strings.ToLower(p.NoProxy.V) // The installer refuses a capital.
	return p
}

func readTrustBundle(f field) cluster.Value[string] {
	v := f.Verbatim()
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
