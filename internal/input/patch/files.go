package patch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/yamledit"
	"agentgen/internal/output"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

type node = yamltree.Node

// file is one of the cluster's. docs are what it is to say, and about the differences that have changed them.
type file struct {
	*yamledit.File
	name  string
	data  []byte
	docs  []*node
	about []api.Difference
}

// place is where a value stands, or would.
type place struct {
	file *file
	doc  int
	path []any
}

func (p place) under(steps ...any) place { return place{p.file, p.doc, slices.Concat(p.path, steps)} }

func (p place) get() *node {
	n := p.file.docs[p.doc]
	for _, step := range p.path {
		if i, isIndex := step.(int); !isIndex {
			n = n.Get(step.(string))
		} else if n = append(items(n), make([]*node, i+1)...)[i]; n == nil {
			break
		}
	}
	return n
}

// set removes the value if it is nil.
func (p place) set(value *node) {
	p.file.docs[p.doc] = yamledit.Set(p.file.docs[p.doc], value, p.path...)
}

// walk visits the value at p and all inside it.
func (p place) walk(n *node, visit func(place, *node)) {
	if n == nil {
		return
	}
	visit(p, n)
	for i, item := range n.Items {
		p.under(i).walk(item, visit)
	}
	for _, pair := range n.Pairs {
		p.under(pair.Key).walk(pair.Value, visit)
	}
}

func items(n *node) []*node { return slices.Clip(cmp.Or(n, &node{}).Items) }

func textOf(n *node) string { return cmp.Or(n, &node{}).Text }

// word is a value that needs no quotes, or gets them from the writer.
func word(text string) *node { return &node{Kind: yamltree.Scalar, Text: text} }

// setWords changes a list item by item, so that its comments stay.
func (p place) setWords(words []string) {
	for i := len(items(p.get())) - 1; i >= len(words); i-- {
		p.under(i).set(nil)
	}
	for i, text := range words {
		p.under(i).set(word(text))
	}
	if len(words) == 0 {
		p.set(nil)
	}
}

func macOf(n *node) string {
	mac, _ := net.ParseMAC(textOf(n)) // Without one, the text is empty.
	return mac.String()
}

// open reads the cluster's own YAML files. What the sites of a fleet share is not one site's to change.
func open(c *cluster.Cluster) *maker {
	m := &maker{Cluster: c, entries: map[string][]place{}}
	for _, name := range slices.Sorted(maps.Keys(c.Sources)) {
		data, unread := manifest.ReadFile(name) // A patch is for the bytes, and Sources has them decoded.
		if parsed, err := yamledit.Parse(name, data); cmp.Or(unread, err) == nil && output.Holds(c.Dir, name) {
			m.files = append(m.files, &file{File: parsed, name: name, data: data, docs: slices.Clone(parsed.Docs)})
		}
	}
	if manifest.Existing(c.Dir, "agent-config") == "" {
		name := filepath.Join(c.Dir, "agent-config.yaml")
		empty, _ := yamledit.Parse(name, nil) // There is nothing in it to fail.
		m.files = append(m.files, &file{File: empty, name: name, docs: []*node{nil}})
	}
	m.walk(func(p place, n *node) {
		macs := []string{macOf(n.Get("bootMACAddress"))}
		for _, nic := range items(n.Get("interfaces")) {
			macs = append(macs, macOf(nic.Get("macAddress")))
		}
		for _, mac := range slices.DeleteFunc(macs, func(mac string) bool { return mac == "" }) {
			m.entries[mac] = append(m.entries[mac], p)
		}
	})
	return m
}

// walk visits every value as it was read.
func (m *maker) walk(visit func(place, *node)) {
	for _, f := range m.files {
		for i, doc := range f.Docs {
			place{file: f, doc: i}.walk(doc, visit)
		}
	}
}

// at finds the innermost value that starts at a position.
func (m *maker) at(pos diag.Pos) (found place, err error) {
	m.walk(func(p place, n *node) {
		if n.Pos == pos {
			found = p
		}
	})
	if found.file == nil {
		err = fmt.Errorf("change it at %s", pos)
	}
	return found, err
}

func (m *maker) setAt(pos diag.Pos, value *node) error {
	p, err := m.at(pos)
	if err == nil {
		p.set(value)
	}
	return err
}

// ofKind returns the documents of a kind.
func (m *maker) ofKind(kind string) (all []place) {
	for _, f := range m.files {
		for i, doc := range f.docs {
			if textOf(doc.Get("kind")) == kind {
				all = append(all, place{file: f, doc: i})
			}
		}
	}
	return all
}

var errNoPlace = errors.New("the directory has no file of its own in which to say so")

// agentConfig returns agent-config.yaml. A directory that lacks the file gets one.
func (m *maker) agentConfig() (place, error) {
	name := cmp.Or(manifest.Existing(m.Dir, "agent-config"), filepath.Join(m.Dir, "agent-config.yaml"))
	i := slices.IndexFunc(m.files, func(f *file) bool { return f.name == name })
	if i < 0 || len(m.files[i].docs) == 0 || m.FleetSite != "" {
		return place{}, errNoPlace
	}
	p := place{file: m.files[i]}
	if p.get() == nil {
		p.under("apiVersion").set(word("v1beta1"))
		p.under("kind").set(word("AgentConfig"))
		p.under("metadata", "name").set(word(m.Name.V))
	}
	return p, nil
}

// entry returns a host's item in a list of hosts. For one that has none, it adds one to agent-config.yaml.
func (m *maker) entry(mac string) (place, error) {
	for _, p := range m.entries[mac] {
		if n := len(p.path); n > 1 && p.path[n-2] == "hosts" {
			return p, nil
		}
	}
	config, err := m.agentConfig()
	if err != nil {
		return config, err
	}
	hosts := config.under("hosts")
	for i, h := range items(hosts.get()) {
		if nics := items(h.Get("interfaces")); len(nics) > 0 && macOf(nics[0].Get("macAddress")) == mac {
			return hosts.under(i), nil // It was added a moment ago.
		}
	}
	added := hosts.under(len(items(hosts.get())))
	added.under("interfaces", 0, "name").set(word("eth0"))
	added.under("interfaces", 0, "macAddress").set(yamledit.Text(mac))
	return added, nil
}

func (m *maker) setOfHost(mac, key string, value *node) error {
	p, err := m.entry(mac)
	if err == nil {
		p.under(key).set(value)
	}
	return err
}

// rename also changes the host's name where agentgen.yaml, or a list of BMCs or fencing devices, goes by it.
func (m *maker) rename(mac, from, to string) error {
	m.walk(func(p place, n *node) {
		if last := len(p.path) - 1; from != "" && n.Text == from && last > 1 && slices.Contains([]any{"hosts", "credentials"}, p.path[last-2]) {
			p.set(word(to))
		}
		if from != "" && n.Get(from) != nil && len(p.path) > 0 && p.path[len(p.path)-1] == "hosts" {
			p.under(to).set(p.under(from).get())
			p.under(from).set(nil)
		}
	})
	if p, err := m.entry(mac); err != nil || textOf(p.under("name").get()) == to {
		return err
	}
	return m.setOfHost(mac, "hostname", word(to))
}

func (m *maker) vips(list cluster.List[netip.Addr], to string) error {
	vips := layers.Items(to)
	if len(vips) != len(list.Items) {
		return fmt.Errorf("change it at %s", list.Pos)
	}
	for i, vip := range list.Items {
		if err := m.setAt(vip.Pos, word(vips[i])); err != nil {
			return err
		}
	}
	return nil
}

func (m *maker) ntp(to string) error {
	var lists []place
	if len(m.NTPSources.Items) > 0 {
		first, err := m.at(m.NTPSources.Items[0].Pos)
		if err != nil {
			return err
		}
		lists = []place{{first.file, first.doc, first.path[:len(first.path)-1]}}
	}
	for _, p := range m.ofKind("InfraEnv") {
		lists = append(lists, p.under("spec", "additionalNTPSources"))
	}
	if len(lists) == 0 {
		config, err := m.agentConfig()
		if err != nil {
			return err
		}
		lists = []place{config.under("additionalNTPSources")}
	}
	lists[0].setWords(layers.Items(to))
	return nil
}

var proxyKeys = map[layers.Field]string{layers.HTTPProxy: "httpProxy", layers.HTTPSProxy: "httpsProxy", layers.NoProxy: "noProxy"}

func (m *maker) proxy(d api.Difference) error {
	if strings.Contains(d.To, redact.Mark) {
		return errors.New("it has a login, which a patch does not show")
	}
	var sections []place
	for _, p := range slices.Concat(m.ofKind("InfraEnv"), m.ofKind("AgentClusterInstall")) {
		if section := p.under("spec", "proxy"); section.get() != nil || len(sections) == 0 {
			sections = append(sections, section)
		}
	}
	if i := slices.IndexFunc(m.files, func(f *file) bool { return f.name == m.Pos.File }); i >= 0 && m.Form == cluster.FormInstallConfig {
		sections = []place{{m.files[i], 0, []any{"proxy"}}}
	}
	if len(sections) == 0 {
		return errNoPlace
	}
	for _, section := range sections {
		if d.To != "" {
			section.under(proxyKeys[d.Field]).set(yamledit.Text(d.To))
		} else if section.under(proxyKeys[d.Field]).set(nil); len(cmp.Or(section.get(), &node{}).Pairs) == 0 {
			section.set(nil)
		}
	}
	return nil
}
