// Package redact finds the secrets in text, and takes a set of them out of whatever is shown or shared.
package redact

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

const (
	// shortest is the length below which removing every match of a secret would ruin the text, and spell the secret out.
	shortest = 4
	// mostForms bounds the memory. Beyond it a secret is known only as it is written.
	mostForms = 200_000
)

var (
	// plainWord matches a secret that may also be an ordinary word or number.
	plainWord = regexp.MustCompile(`^(?:(?:[a-z]+:)?[A-Z]?[a-z]{1,10}|[A-Z]{1,10}|\d{1,10})$`)
	// commonplace are the secrets that messages use as words. To remove one would be to tell it.
	commonplace = strings.Fields("admin cluster default error example false master none null openshift pass password root secret token true user worker")
	// joinedBefore and joinedAfter match what makes a word a part of a longer name, and escapeBefore what only seems to.
	joinedBefore = regexp.MustCompile(`[a-z0-9][._-]?$`)
	joinedAfter  = regexp.MustCompile(`^[._-]?[a-z0-9]`)
	escapeBefore = regexp.MustCompile(`(?:\\[a-z]|[%x][0-9a-f]{2})$`)

	// shapes find, after a pattern's first group and before its second, a secret that a log holds and no input did.
	// The patterns are slow, so only a text with the clue is tried.
	shapes = []struct {
		clue    string
		pattern *regexp.Regexp
	}{
		{"eyj", regexp.MustCompile(`()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*()`)},
		{"@", regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+(@)`)},
		{"authorization", regexp.MustCompile(`(?i)(authorization\\*"?: *\\*"?(?:bearer|basic) )[\w.~+/=-]+()`)},
		{`":`, regexp.MustCompile(`(?i)((?:password|passwd|passphrase|psk|secret|token|auth|key-data|mka-cak)\\*": *\\*")[^"\\]+(\\*")`)},
	}
	privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----`)
)

// Redactor is a set of secrets. It is safe for concurrent use, once it is complete.
type Redactor struct {
	// isWord has each form of each secret, in lower case, and says whether it is a plain word.
	isWord map[string]bool
	// lengths has those of the forms that start alike, and starts the first two bytes of them all.
	lengths map[string][]int
	starts  [1 << 16]bool
}

// New returns the set of p's secrets and of extra. p may be nil.
func New(p *plan.Plan, extra ...plan.Secret) *Redactor {
	r := &Redactor{isWord: map[string]bool{}, lengths: map[string][]int{}}
	if p == nil {
		p = new(plan.Plan)
	}
	r.Add(append(Of(p), extra...)...)
	// A Secret or a file may hold a name that DNS tells everyone.
	public := []string{p.Cluster.Name, p.Cluster.BaseDomain, p.Cluster.Domain(), "https://api." + p.Cluster.Domain() + ":6443"}
	for _, h := range p.Hosts {
		public = append(public, h.Hostname)
	}
	for _, name := range []string{"api", "api-int", "apps"} {
		public = append(public, name+"."+p.Cluster.Domain())
	}
	for _, name := range public {
		delete(r.isWord, name)
	}
	return r
}

// Add puts each secret into the set, with its parts and their escaped forms.
func (r *Redactor) Add(secrets ...plan.Secret) {
	for queue := slices.Clone(secrets); len(queue) > 0; queue = queue[1:] {
		text := strings.TrimSpace(string(queue[0]))
		if len(text) < shortest || slices.Contains(commonplace, strings.TrimPrefix(lower(text), "user:")) {
			continue
		}
		// A Secret or a file may hold an address that results must show.
		if _, err := netip.ParseAddr(text); err == nil {
			continue
		}
		word := plainWord.MatchString(text)
		if r.put(text, word) && len(r.isWord)+len(queue) < mostForms {
			for _, form := range forms(text) {
				r.put(form, false)
			}
			queue = append(queue, parts(text)...)
		}
	}
}

// put reports whether the form is new.
func (r *Redactor) put(form string, word bool) bool {
	form = lower(form)
	if _, known := r.isWord[form]; known || len(form) < shortest {
		return false
	}
	r.isWord[form], r.starts[int(form[0])<<8|int(form[1])] = word, true
	if start := form[:shortest]; !slices.Contains(r.lengths[start], len(form)) {
		r.lengths[start] = append(r.lengths[start], len(form))
	}
	return true
}

// Data returns a command's result without the set's secrets. A plain word stays, since it may be a key or a number of JSON.
func (r *Redactor) Data(text string) string { return r.clear(text, false) }

// Message returns text without the set's secrets. A plain word is removed where it stands alone.
func (r *Redactor) Message(text string) string { return r.clear(text, true) }

// String is Message for a log from elsewhere, and also removes whatever has the shape of a secret.
func (r *Redactor) String(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(r.Message(privateKey.ReplaceAllLiteralString(text, Mark))) {
		folded := lower(line)
		for _, shape := range shapes {
			if strings.Contains(folded, shape.clue) {
				line = shape.pattern.ReplaceAllString(line, "${1}"+Mark+"${2}")
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

// Bytes is String for bytes.
func (r *Redactor) Bytes(text []byte) []byte { return []byte(r.String(string(text))) }

func (r *Redactor) clear(text string, words bool) string {
	var found []span
	folded := lower(text)
	for i := 0; i+shortest <= len(folded); i++ {
		if !r.starts[int(folded[i])<<8|int(folded[i+1])] {
			continue
		}
		for _, length := range r.lengths[folded[i:i+shortest]] {
			end := min(i+length, len(folded))
			if word, known := r.isWord[folded[i:end]]; known && (!word || words && standsAlone(folded, i, end)) {
				found = append(found, span{i, end})
			}
		}
	}
	return cover(text, found)
}

func standsAlone(text string, from, to int) bool {
	before, after := text[max(0, from-3):from], text[to:min(len(text), to+2)]
	return (!joinedBefore.MatchString(before) || escapeBefore.MatchString(before)) && !joinedAfter.MatchString(after)
}

// span is a part of a text, in bytes.
type span struct{ from, to int }

// cover puts one mark over each span, or run of spans that overlap.
func cover(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	var out strings.Builder
	done := 0
	for i, s := range spans {
		if i == 0 || s.from > done {
			out.WriteString(text[done:s.from] + Mark)
		}
		done = max(done, s.to)
	}
	return out.String() + text[done:]
}

// lower changes ASCII letters only, so that every byte keeps its place.
func lower(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] += 'a' - 'A'
		}
	}
	return string(folded)
}
