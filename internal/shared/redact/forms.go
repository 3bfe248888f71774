package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentgen/internal/shared/plan"
)

const (
	// longestEscaped is the longest text whose forms are kept. A longer one is known by its parts.
	longestEscaped = 1 << 10
	// shortestPart is the least that a line or a piece of a secret must have to be a secret by itself.
	shortestPart = 8
	// mostUnpacked bounds what is read of a compressed file.
	mostUnpacked = 1 << 20
)

var (
	shellSpecial = regexp.MustCompile(`[^\w@%+=:./-]`)
	alphanumeric = regexp.MustCompile(`[A-Za-z0-9]{8,}`)

	// escapes are the ways in which programs write a value: in URLs, JSON, Go, HTML, shells, YAML and keyfiles.
	escapes = []func(string) string{
		url.QueryEscape, url.PathEscape,
		func(s string) string { return url.User(s).String() },
		func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") },
		inJSON, inGo,
		func(s string) string { return unquoted(strconv.QuoteToASCII(s)) },
		func(s string) string { return strings.ReplaceAll(inJSON(s), "/", `\/`) },
		html.EscapeString,
		func(s string) string { return shellSpecial.ReplaceAllString(s, `\$0`) },
		strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace,
		strings.NewReplacer(`'`, `'\''`).Replace, strings.NewReplacer(`'`, `'"'"'`).Replace, strings.NewReplacer(`'`, `''`).Replace,
		strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace, strings.NewReplacer(`\`, `\\`).Replace,
	}
)

func unquoted(s string) string { return s[1 : len(s)-1] }

func inGo(s string) string { return unquoted(strconv.Quote(s)) }

func inJSON(s string) string {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return unquoted(string(quoted))
}

// forms returns the ways in which a secret may stand in a log, which may itself be quoted.
func forms(text string) []string {
	if len(text) > longestEscaped {
		return nil
	}
	all := []string{hex.EncodeToString([]byte(text)), base64.StdEncoding.EncodeToString([]byte(text))}
	// Inside a longer text in base64, it may start at any byte of a group. Its first and last digits depend on its neighbours.
	for lead := range 3 {
		digits := base64.RawStdEncoding.EncodeToString(append(make([]byte, lead), text...))
		if digits = digits[(lead*8+5)/6 : (lead+len(text))*8/6]; len(digits) >= shortestPart {
			all = append(all, digits, strings.NewReplacer("+", "-", "/", "_").Replace(digits))
		}
	}
	if alphanumeric.FindString(text) == text {
		return all
	}
	seen := []string{}
	for _, escape := range escapes {
		if form := escape(text); !slices.Contains(seen, form) {
			seen, all = append(seen, form), append(all, form, inJSON(form), inGo(form))
		}
	}
	return all
}

// parts returns what is secret because text is: its lines, what it encodes, and the secrets that it names.
func parts(text string) []plan.Secret {
	found := append(Find(text), plan.Secret(decoded(text)))
	if _, password, isLogin := strings.Cut(text, ":"); isLogin && !strings.ContainsAny(text, "\n\"") && !strings.HasPrefix(password, "//") {
		found = append(found, plan.Secret(password))
	}
	if scheme, token, _ := strings.Cut(text, " "); scheme == "Bearer" || scheme == "Basic" {
		found = append(found, plan.Secret(token))
	}
	if strings.Contains(text, "\n") {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); len(line) >= shortestPart && !strings.HasPrefix(line, "-----") {
				found = append(found, plan.Secret(line))
			}
		}
	} else if len(text) <= longestEscaped {
		// Letters and digits outlast any escaping. Names of devices, serial numbers and digests do not mix the cases.
		for _, run := range alphanumeric.FindAllString(text, -1) {
			if strings.ContainsFunc(run, unicode.IsDigit) && run != strings.ToLower(run) && run[1:] != strings.ToUpper(run[1:]) && !strings.HasPrefix(run, "0x") {
				found = append(found, plan.Secret(run))
			}
		}
	}
	return found
}

// decoded returns the text that text holds in base64, perhaps compressed, or in a URL's escapes. It is empty if there is none.
func decoded(text string) string {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		plain, _ := url.PathUnescape(text) // What does not decode is empty.
		return plain
	}
	if packed, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(packed, mostUnpacked)) // A part of it is still secret.
	}
	if !utf8.Valid(data) {
		return ""
	}
	return string(data)
}
