package manifest

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"agentgen/internal/cluster/located"
)

// Redaction works on text, not on the parsed tree, because it matters most in the files that do not parse.

const redactedText = "[redacted]"

// longestLine is the longest line that is searched for secrets. A longer one is taken to be secret.
const longestLine = 64 << 10

var (
	// guardedKeys open the blocks that hold credentials. Inside one, only the values of openKeys are shown.
	guardedKeys = []string{"bmc", "vcenters", "credentials", "prismcentral", "802.1x", "ieee8021x", "macsec", "libreswan", "data", "stringdata"}
	openKeys    = strings.Fields(`address server user username port hostname macaddress disablecertificateverification
		certificateverification datacenters endpoint identity eap-methods`)

	// anyKey matches a word and the separator after it, anywhere in a line.
	anyKey = regexp.MustCompile(`([\w.-]+)[\\"'“”‘’]*[\s\p{Zs}]*[:=]`)
	// opensBlock matches what follows a key whose value is a list or a mapping.
	opensBlock = regexp.MustCompile(`^[\s\p{Zs}]*(?:[\[{&*#]|$)`)
	// anchorOrAlias matches &name and *name.
	anchorOrAlias = regexp.MustCompile(`[&*][\w-]+`)
	// bareSecret matches a secret's name with no colon after it, in a comment or a broken line.
	bareSecret = regexp.MustCompile(`(?i)(?:^[\s-]*|[{,]\s*|#.*?)\b(?:pass\w*|pwd?|pull[-_ ]?secret|token)\b`)

	// urlUser and bareUser match the user and password before a host, with and without a scheme.
	urlUser  = regexp.MustCompile(`(\w:/+)[^\s:/]*:.*@`)
	bareUser = regexp.MustCompile(`(^|[\s"'=])[^\s:/"'=]+:(?:[^\s/]|/[^\s/])\S*@`)
	// proxyUser matches whatever precedes the host of a proxy, however the URL is broken.
	proxyUser = regexp.MustCompile(`(?i)(proxy["']?\s*:\s*["']?(?:https?://)?).*@`)
	// proxyTail matches whatever follows a proxy's host and port, as in HOST:PORT:USER:PASSWORD, or stands for the port.
	proxyTail = regexp.MustCompile(`(?i)(https?_?proxy["']?\s*:\s*["']?(?:\w+://)?(?:\[redacted\]@)?[\w.-]+:)(?:\d*[^\s\d/"',}]).*`)
	// portless matches what stands for the port of a URL and is no number, as when a password has lost its @ and host.
	portless = regexp.MustCompile(`(\w://[\w.-]+:)\d*[^\s\d/"',}\][][^\s"',]*`)
	digestAt = strings.NewReplacer("@sha256:", "\x00sha256:")

	privateKey = regexp.MustCompile(`(?s)(-+ ?BEGIN [A-Z0-9 ]*PRIVATE KEY ?-+).+`)
	// encodedRun matches text long enough to be a line of a key, if it also mixes cases and digits.
	encodedRun = regexp.MustCompile(`[A-Za-z0-9+/]{40,}={0,2}`)
)

func isGuardedKey(key string) bool {
	return slices.Contains(guardedKeys, strings.ToLower(key))
}

// cutAtSecretKey hides all that follows the first secret key of text. In a one-line block of credentials, every key
// that is not known to be harmless counts as secret.
func cutAtSecretKey(text string) string { return cutKeys(text, false) }

func cutKeys(text string, guarded bool) string {
	for _, m := range anyKey.FindAllStringSubmatchIndex(text, -1) {
		key, rest := text[m[2]:m[3]], text[m[1]:]
		// A colon with no space after it, as in a URL or a MAC, does not end a key.
		ended := rest == "" || strings.ContainsAny(rest[:1], " \t\"'\\{[") || rest[0] > unicode.MaxASCII
		inHost := !ended && m[2] > 0 && text[m[2]-1] == '/'
		hidden := guarded && !slices.Contains(openKeys, strings.ToLower(key))
		if isGuardedKey(key) {
			// Credentials may be written as one value where a block was wanted.
			hidden = !opensBlock.MatchString(rest)
		}
		if !inHost && located.IsSecretKey(key) || ended && hidden {
			if strings.Trim(rest, " \t|>+-") == "" {
				return text
			}
			return text[:m[1]] + " " + redactedText
		}
		guarded = guarded || isGuardedKey(key)
	}
	return text
}

// scrub hides what is recognisably secret wherever it stands: passwords in URLs, keys, and registry credentials.
func scrub(text string) string {
	if strings.Contains(text, "@") {
		text = digestAt.Replace(text)
		text = proxyUser.ReplaceAllString(text, "${1}"+redactedText+"@")
		text = urlUser.ReplaceAllString(text, "${1}"+redactedText+"@")
		text = bareUser.ReplaceAllString(text, "${1}"+redactedText+"@")
		text = strings.ReplaceAll(text, "\x00sha256:", "@sha256:")
	}
	text = proxyTail.ReplaceAllString(text, "${1}"+redactedText)
	return scrubKeys(portless.ReplaceAllString(text, "${1}"+redactedText))
}

// scrubKeys is the part of scrub that leaves a fix's example, such as user:password@host, alone.
func scrubKeys(text string) string {
	text = privateKey.ReplaceAllString(text, "$1 "+redactedText)
	return encodedRun.ReplaceAllStringFunc(text, func(run string) string {
		upper := len(run) - len(strings.Map(dropUpper, run))
		if upper >= len(run)/6 && strings.ContainsFunc(run, unicode.IsLower) {
			return redactedText
		}
		return run
	})
}

func dropUpper(r rune) rune {
	if unicode.IsUpper(r) {
		return -1
	}
	return r
}

// source is a file's lines, with enough of their structure to tell which belong to a secret.
type source struct {
	lines []sourceLine
	// secretAnchors are the anchors, as "&name", that a secret key refers to.
	secretAnchors map[string]bool
	// opens remembers the answers of opensSecret, since many findings share the lines above them.
	opens map[int]bool
}

type sourceLine struct {
	text string
	// key is the one that the line starts with, if any. The content starts at byte start, after the indentation and dashes.
	key   string
	start int
	// parent is the nearest line above with less indentation, and keyed the nearest with a key. Each may be -1.
	parent, keyed int
	// width is that of the indentation.
	width int
	// continues is set inside a private key, and inside credentials whose brackets opened on an earlier line.
	continues bool
}

func newSource(text string) *source {
	s := &source{secretAnchors: map[string]bool{}, opens: map[int]bool{}}
	s.lines = make([]sourceLine, 0, strings.Count(text, "\n")+1)
	last, keyed, inKey, brackets := -1, -1, false, 0
	for raw := range strings.SplitSeq(text, "\n") {
		line := splitLine(raw)
		line.parent, line.keyed, line.continues = last, keyed, inKey || brackets > 0
		brackets = openBrackets(raw, brackets)
		for line.parent >= 0 && s.lines[line.parent].width >= line.width {
			line.parent = s.lines[line.parent].parent
		}
		if strings.Contains(raw, "PRIVATE KEY") {
			inKey = !strings.Contains(raw, "END ")
		}
		if line.start < len(raw) && raw[line.start] != '#' {
			last = len(s.lines)
		}
		if line.key != "" {
			keyed = len(s.lines)
		}
		if strings.Contains(raw, "*") && (len(raw) > longestLine || cutAtSecretKey(raw) != raw) {
			for _, alias := range anchorOrAlias.FindAllString(raw, -1) {
				s.secretAnchors["&"+alias[1:]] = true
			}
		}
		s.lines = append(s.lines, line)
	}
	return s
}

func splitLine(text string) sourceLine {
	const tabWidth = 8
	content := strings.TrimLeftFunc(text, unicode.IsSpace)
	for strings.HasPrefix(content, "- ") {
		content = strings.TrimLeftFunc(content[1:], unicode.IsSpace)
	}
	line := sourceLine{text: text, start: len(text) - len(content)}
	line.width = len([]rune(text[:line.start])) + (tabWidth-1)*strings.Count(text[:line.start], "\t")
	key, rest, found := strings.Cut(content, ":")
	if found && (rest == "" || rest[0] <= ' ' || rest[0] > unicode.MaxASCII) && !strings.ContainsAny(key, " {[#") {
		line.key = strings.Trim(key, `"'`)
	}
	return line
}

// redacted returns line i without its secrets, or "" when there is no such line.
func (s *source) redacted(i int) string {
	if i < 0 || i >= len(s.lines) || len(s.lines[i].text) > longestLine {
		return ""
	}
	line := s.lines[i]
	secret, guarded := s.context(line)
	listItem := strings.Contains(line.text[:line.start], "-")
	if secret || guarded && line.key == "" && !listItem {
		return line.text[:line.start] + redactedText
	}
	text := cutKeys(cutAtBrackets(line, guarded), guarded)
	if at := bareSecret.FindStringIndex(text); at != nil && !strings.HasPrefix(text[at[1]:], ":") && at[1] < len(text) {
		text = text[:at[1]] + " " + redactedText
	}
	if before, _, commented := strings.Cut(text, " #"); commented && guarded {
		text = before
	}
	return scrub(s.cutAtSecretAnchor(text))
}

// context says whether a line is part of a secret's value, and whether it is in a block of credentials.
func (s *source) context(line sourceLine) (secret, guarded bool) {
	if line.continues || line.key == "" && line.keyed >= 0 && s.opensSecret(line.keyed) {
		return true, false
	}
	for i := line.parent; i >= 0; i = s.lines[i].parent {
		if s.opensSecret(i) {
			return true, false
		}
		guarded = guarded || isGuardedKey(s.lines[i].key)
	}
	return false, guarded
}

// opensSecret reports whether a secret starts on line i, so that it may run on to the next.
func (s *source) opensSecret(i int) bool {
	opens, known := s.opens[i]
	if !known {
		line := s.lines[i]
		// The brace stands for a value on the next line. It is not a secret under a key that opens a block of credentials.
		text := line.text + " {"
		opens = len(text) > longestLine || cutAtSecretKey(text) != text || s.cutAtSecretAnchor(text) != text
		s.opens[i] = opens
	}
	return opens
}

func (s *source) cutAtSecretAnchor(text string) string {
	for _, at := range anchorOrAlias.FindAllStringIndex(text, -1) {
		if s.secretAnchors[text[at[0]:at[1]]] {
			return text[:at[1]] + " " + redactedText
		}
	}
	return text
}
