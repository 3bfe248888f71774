package cluster

import (
	"slices"
	"strings"
	"sync"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/nmstate"
	"agentgen/pkg/yamltree"
)

// Harmless records the keys and values that were read as holding no secret. A source line shows nothing else.
// It is safe for concurrent use, because checks read a few more. A nil one records nothing.
type Harmless struct {
	mu   sync.Mutex
	refs []nmstate.Ref
}

// Add records the text that stands at a position. An empty text says that not even a key may be shown there.
func (h *Harmless) Add(at diag.Pos, text string) { h.AddAll(nmstate.Ref{Text: text, Pos: at}) }

// AddAll is Add for what NMState's reader has recorded.
func (h *Harmless) AddAll(refs ...nmstate.Ref) {
	if h != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.refs = append(h.refs, refs...)
	}
}

// All returns the records so far.
func (h *Harmless) All() []nmstate.Ref {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.refs)
}

// SecretsIn returns those of a document, whether or not anything reads them: all the data of a Secret, the value of
// each key that is named like a secret, and what redact.Find sees in any other text. doc may be nil.
func SecretsIn(doc *yamltree.Node) (found []plan.Secret) {
	// An alias repeats a text without making the file longer, so each is looked at once.
	seen := map[[2]string]bool{}
	var walk func(name string, n *yamltree.Node, all bool)
	walk = func(name string, n *yamltree.Node, all bool) {
		if id := [2]string{name, n.Text}; n.Text != "" && all {
			found = append(found, plan.Secret(n.Text))
		} else if n.Text != "" && !seen[id] {
			if secrets := redact.Under(name, n.Text); len(secrets) > 0 || len(n.Text) > 256 {
				seen[id], found = true, append(found, secrets...)
			}
		}
		for _, item := range n.Items {
			walk(name, item, all)
		}
		kind, label := n.Get("kind"), n.Get("name")
		for _, p := range n.Pairs {
			key := p.Key
			if key == "value" && label != nil {
				key = label.Text
			}
			isData := strings.EqualFold(key, "stringData") || key == "data" && (kind == nil && n == doc || kind != nil && kind.Text == "Secret")
			walk(key, p.Value, all || isData)
		}
	}
	if doc != nil {
		walk("", doc, false)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Redactor returns the set of every secret in the inputs.
func (c *Cluster) Redactor() *redact.Redactor {
	names := &plan.Plan{Cluster: plan.Cluster{Name: c.Name.V, BaseDomain: c.BaseDomain.V}}
	for _, h := range c.Hosts {
		names.Hosts = append(names.Hosts, plan.Host{Hostname: h.Hostname.V})
	}
	return redact.New(names, c.Secrets...)
}

// UnparsedValues returns what may be a secret in the files that do not parse: each value, and each word that is no key.
func (c *Cluster) UnparsedValues() (values []plan.Secret) {
	for _, file := range c.Unparsed {
		values = append(values, redact.Find(string(c.Sources[file]))...)
		for line := range strings.Lines(string(c.Sources[file])) {
			_, value, _ := strings.Cut(line, ": ")
			values = append(values, plan.Secret(strings.Trim(value, " \n\"'")))
			for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(" \t\n\"',{}[]", r) }) {
				if !strings.HasSuffix(word, ":") {
					values = append(values, plan.Secret(word))
				}
			}
		}
	}
	return values
}

// imageSecrets are those that an image carries and a host cannot pick out, since it reads no YAML.
func (c *Cluster) imageSecrets() (secrets []plan.Secret) {
	arguments := slices.Clone(c.Settings.KernelArguments)
	for _, role := range plan.Roles {
		arguments = append(arguments, c.Setups[role].KernelArguments.Values()...)
	}
	for _, argument := range arguments {
		secrets = append(secrets, redact.Find(string(argument))...)
	}
	for _, h := range c.Hosts {
		secrets = append(secrets, SecretsIn(h.NetworkDoc)...)
	}
	for _, m := range c.Manifests {
		if c.Settings.Mode.UsesEngine() {
			// What stands in the manifest as it is, the host finds there. A file may be large.
			own := redact.Find(string(m.Content))
			slices.Sort(own)
			secrets = append(secrets, slices.DeleteFunc(SecretsIn(m.Doc), func(s plan.Secret) bool {
				_, found := slices.BinarySearch(own, s)
				return found
			})...)
		}
	}
	return secrets
}
