package manifest

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// The mirror settings of the ZTP form.
const (
	mirrorFolder   = "mirror"
	registriesFile = "registries.conf"
	caBundleFile   = "ca-bundle.crt"
)

// repository matches a registry, perhaps with a wildcard, a port and a path, and with no scheme, tag or digest.
var repository = regexp.MustCompile(`^(?:(?:\*\.)?[A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9A-Fa-f:]+\])(?::\d{1,5})?(?:/[a-z0-9][a-z0-9._-]*)*$`)

func (l *loader) checkRepository(text string, at diag.Pos) bool {
	if repository.MatchString(text) {
		return true
	}
	l.Findings.Errorf(at, codes.InvalidMirror, "%q is not a registry or a repository", located.Clip(text)).WithValue(located.Clip(text)).
		Fix("write host[:port][/path] in lower case, with no scheme, tag, digest or final slash")
	return false
}

func (l *loader) readRepository(f field) cluster.Value[string] {
	v := f.Text()
	if v.OK() && !l.checkRepository(v.V, v.Pos) {
		return cluster.InvalidAt[string](v.Pos)
	}
	return v
}

func (l *loader) readImageSources(o field) {
	f, older := o.Get("imageDigestSources"), o.Get("imageContentSources")
	if f.Empty() {
		f = older
	} else if !older.Empty() {
		older.Errorf(codes.ConflictingValues, "imageContentSources and imageDigestSources are both given").
			Also(f.Pos, "the newer form").Fix("move its entries to imageDigestSources")
	}
	items, _ := f.Items()
	for _, entry := range items {
		if m, ok := l.readMirror(entry, "sourcePolicy"); ok {
			l.c.Mirrors = append(l.c.Mirrors, m)
		} else if entry.Get("mirrors").Empty() && !entry.Doubtful() {
			entry.Ignore("it lists no mirrors")
		}
	}
	l.c.Mirrors = cluster.JoinSources(l.c.Mirrors)
}

const neverContactSource = "NeverContactSource"

// readMirror reads a source with its mirrors. ok is false when it has none.
func (l *loader) readMirror(entry field, policyKey string) (m cluster.Mirror, ok bool) {
	source := l.readRepository(entry.Get("source").Required("the repository that is mirrored"))
	mirrors := located.ListOf(entry.Get("mirrors"), l.readRepository)
	policy := entry.Get(policyKey).OneOf(neverContactSource, "AllowContactingSource")
	m = cluster.Mirror{Pos: source.Pos, Mirror: plan.Mirror{Source: source.V, Mirrors: mirrors.Values(), NeverContactSource: policy.V == neverContactSource}}
	return m, source.OK() && mirrors.State != cluster.Absent
}

// mirrorFolder reads mirror/. Beside install-config.yaml, that file's own mirrors outrank registries.conf.
func (l *loader) mirrorFolder() {
	for _, name := range l.list(mirrorFolder) {
		path := l.path(mirrorFolder, name)
		switch name {
		case registriesFile:
			mirrors := l.readRegistries(path)
			if len(l.c.Mirrors) == 0 {
				l.c.Mirrors = mirrors
			} else if !sameMirrors(mirrors, l.c.Mirrors) {
				l.ignoreFile(path, "install-config.yaml lists other mirrors", "remove it, or remove the mirrors from install-config.yaml")
			}
		case caBundleFile:
			if _, ok := l.read(path); ok {
				l.addTrust(tidyPEM(string(l.c.Sources[path])), diag.Pos{File: path, Line: 1, Column: 1})
			}
		default:
			l.ignoreFile(path, "mirror/ holds only "+registriesFile+" and "+caBundleFile, "rename it, or move it away")
		}
	}
}

func sameMirrors(a, b []cluster.Mirror) bool {
	return slices.EqualFunc(a, b, func(x, y cluster.Mirror) bool { return reflect.DeepEqual(x.Mirror, y.Mirror) })
}

func (l *loader) addTrust(pem string, at diag.Pos) {
	bundle := &l.c.TrustBundle
	switch {
	case strings.Contains(bundle.V, pem):
	case bundle.State == cluster.Absent:
		*bundle = cluster.At(pem, at)
	default:
		bundle.V += pem
	}
}

// registriesConf is the part of containers-registries.conf(5) that agentgen reads.
type registriesConf struct {
	Registry []registryTable `toml:"registry"`
	// Short names play no part in an install, so these two are accepted and not used.
	Search        []string `toml:"unqualified-search-registries,omitempty"`
	ShortNameMode string   `toml:"short-name-mode,omitempty"`
}

type registryTable struct {
	Prefix     string        `toml:"prefix"`
	Location   string        `toml:"location"`
	DigestOnly bool          `toml:"mirror-by-digest-only"`
	Blocked    bool          `toml:"blocked,omitempty"`
	Insecure   bool          `toml:"insecure,omitempty"`
	Mirror     []mirrorTable `toml:"mirror"`
}

type mirrorTable struct {
	Location string `toml:"location"`
	Insecure bool   `toml:"insecure,omitempty"`
	PullFrom string `toml:"pull-from-mirror,omitempty"`
}

func (l *loader) readRegistries(path string) []cluster.Mirror {
	if _, ok := l.read(path); !ok {
		return nil
	}
	// The TOML library takes a time that grows with the square of the number of tables and of unknown keys.
	if len(l.c.Sources[path]) > maxManifestBytes {
		l.Findings.Errorf(diag.Pos{File: path}, codes.FileTooLarge, "the file is larger than 1 MiB").Fix("check that this is the file you meant")
		return nil
	}
	text := straightJSON.Replace(string(l.c.Sources[path]))
	l.Secrets = append(l.Secrets, redact.Find(text)...)
	var conf registriesConf
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&conf)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, e := range unknown.Errors {
			key := strings.Join(e.Key(), ".")
			if !yamltree.PlainKey(key) {
				key = "..."
			}
			l.Findings.Warnf(tomlPos(path, &e), codes.UnknownKey, "the key %q has no effect", located.Clip(key)).WithValue(located.Clip(key)).
				Fix("remove it, or check its spelling")
		}
	} else if err != nil {
		e, _ := errors.AsType[*toml.DecodeError](err)
		l.Findings.Errorf(tomlPos(path, e), codes.InvalidMirror, "registries.conf does not parse: %s", tomlCause(err)).
			Fix(`write a [[registry]] table with location = "..." for each source, and a [[registry.mirror]] for each mirror`)
		return nil
	}
	var mirrors []cluster.Mirror
	find := l.finder(path, text)
	for _, table := range conf.Registry {
		if m, ok := l.registry(table, find); ok {
			mirrors = append(mirrors, m)
		}
	}
	return cluster.JoinSources(mirrors)
}

// tomlCause is the parser's complaint, without the keys and values that it quotes.
func tomlCause(err error) string {
	cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), ":")
	if strings.Contains(cause, "already") || strings.Contains(cause, "should be") {
		return "a key or a table is given twice"
	}
	return cause[:strings.IndexAny(cause+`"`, `"'`)]
}

func tomlPos(path string, e *toml.DecodeError) diag.Pos {
	at := diag.Pos{File: path}
	if e != nil {
		at.Line, at.Column = e.Position()
	}
	return at
}

// quotedText matches a comment, or a string that has no escapes.
var quotedText = regexp.MustCompile(`#.*|"[^"]*"|'[^']*'`)

// finder returns a function that gives the position of a quoted string in text, looking on from the last that it found.
func (l *loader) finder(path, text string) func(string) diag.Pos {
	places, line, from := map[string][]diag.Pos{}, 0, 1
	for code := range strings.Lines(text) {
		line++
		for _, m := range quotedText.FindAllStringIndex(code, -1) {
			if code[m[0]] != '#' {
				value := code[m[0]+1 : m[1]-1]
				places[value] = append(places[value], diag.Pos{File: path, Line: line, Column: m[0] + 1})
			}
		}
	}
	return func(value string) diag.Pos {
		for ; len(places[value]) > 0; places[value] = places[value][1:] {
			if at := places[value][0]; at.Line >= from {
				from = at.Line
				l.Harmless.Add(at, value)
				return at
			}
		}
		return diag.Pos{File: path, Line: from, Column: 1}
	}
}

func (l *loader) registry(table registryTable, find func(string) diag.Pos) (cluster.Mirror, bool) {
	source := cmp.Or(table.Prefix, table.Location)
	m := cluster.Mirror{Pos: find(source), Mirror: plan.Mirror{Source: source, NeverContactSource: table.Blocked}}
	if !l.checkRepository(source, m.Pos) {
		return m, false
	}
	if table.Location != "" && table.Location != source {
		// A location under another prefix redirects every pull, which is a last mirror with no source behind it.
		table.Mirror = append(table.Mirror, mirrorTable{Location: table.Location, Insecure: table.Insecure})
		table.DigestOnly, m.NeverContactSource = false, true
	} else if table.Insecure || len(table.Mirror) == 0 {
		l.Findings.Warnf(m.Pos, codes.IgnoredField, "only mirrors are taken from registries.conf, so the settings of %s itself have no effect", source).
			WithValue(source).Fix("add a [[registry.mirror]], and put a private CA in mirror/ca-bundle.crt")
	}
	for _, mirror := range table.Mirror {
		if l.checkRepository(mirror.Location, find(mirror.Location)) {
			m.Mirrors = append(m.Mirrors, mirror.Location)
			m.ByTag = m.ByTag || !table.DigestOnly && mirror.PullFrom != "digest-only"
			if mirror.Insecure {
				m.Insecure = append(m.Insecure, mirror.Location)
			}
		}
	}
	return m, len(m.Mirrors) > 0
}
