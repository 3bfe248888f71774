package nmstate

import (
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Parse checks and renders a file that holds one document. file only labels positions. The Config is never nil.
func Parse(file string, data []byte) (*Config, diag.List) {
	docs, findings := yamltree.Parse(file, data)
	at := diag.Pos{File: file, Line: 1, Column: 1}
	if len(docs) != 1 && !findings.HasErrors() {
		if len(docs) > 1 {
			at = docs[1].Pos
		}
		findings.Errorf(at, codes.NMStateDocumentCount, "the file holds %d YAML documents, not one", len(docs)).
			Fix("give a file with one NMState document, which starts with \"interfaces:\"")
	}
	if findings.HasErrors() {
		return &Config{Pos: at, Incomplete: true}, findings
	}
	config, more := Decode(docs[0])
	return config, append(findings, more...)
}

// Decode checks and renders one document. The Config is never nil.
func Decode(doc *yamltree.Node) (*Config, diag.List) {
	d := newDecoder()
	d.decode(Respell(doc))
	return &d.config, d.findings
}

func newDecoder() *decoder {
	return &decoder{byName: map[ifaceKey]*iface{}, later: map[laterKey]bool{}}
}

func (d *decoder) decode(doc *yamltree.Node) {
	if doc != nil {
		d.config.Pos = doc.Pos
	}
	if !doc.IsNull() {
		d.readDocument(value{d: d, key: "the NMState document", node: doc}.object())
	}
	profiles := d.profiles()
	if len(profiles) == 0 && d.errors == 0 {
		d.errorf(d.config.Pos, codes.NMStateEmpty, "the NMState document configures no interface").
			Fix("list an interface that is up, or leave the document out to use DHCP")
	}
	for _, i := range d.ifaces {
		if i.active() {
			d.config.Interfaces = append(d.config.Interfaces, i.facts())
		}
	}
	if d.config.Incomplete = d.errors > 0; !d.config.Incomplete {
		for _, p := range profiles {
			d.config.Keyfiles = append(d.config.Keyfiles, p.keyfile())
		}
		slices.SortFunc(d.config.Keyfiles, func(a, b Keyfile) int { return strings.Compare(a.Name, b.Name) })
	}
	d.findings.Sort()
}

// decoder holds one document while it is read.
type decoder struct {
	config   Config
	findings diag.List
	errors   int
	// ifaces are in the document's order, followed by those that it implies.
	ifaces []*iface
	byName map[ifaceKey]*iface
	// gaps is set when an interface could not be read whole. Findings that it may have caused are held back.
	gaps bool
	// later holds the keys that are left to nmstatectl.
	later map[laterKey]bool
	// closing, if it is set, is shown each mapping once its keys have been asked for.
	closing func(*object)
}

func (d *decoder) errorf(at diag.Pos, code, format string, args ...any) *diag.Diagnostic {
	d.errors++
	return d.findings.Errorf(at, code, format, args...)
}

func (d *decoder) harmless(at diag.Pos, text string) {
	d.config.Harmless = append(d.config.Harmless, Ref{text, at})
}

func (d *decoder) unsupported(at diag.Pos, what string) {
	d.errorf(at, CodeUnsupported, "%s is not rendered without nmstatectl", what).WithValue(what).
		Fix("install nmstate so that nmstatectl is on PATH, or apply this setting after the install")
}

func (d *decoder) readDocument(o *object) {
	interfaces, routes, rules, dns := o.get("interfaces"), o.get("routes"), o.get("route-rules"), o.get("dns-resolver")
	o.skip("description")
	o.get("capture").unsupported()
	o.get("desiredState").unsupported()
	o.get("hostname").ignored("keyfiles carry no host name", "set hosts[].hostname in agent-config.yaml")
	for _, key := range []string{"ovs-db", "ovn"} {
		o.get(key).ignored("keyfiles carry no settings for the whole of Open vSwitch", "apply it after the install")
	}
	o.close()
	for _, v := range interfaces.list() {
		d.readInterface(v.object())
	}
	d.gaps = d.errors > 0
	d.linkPorts()
	d.placeRules(configOf(rules).list(), d.placeRoutes(configOf(routes).list()))
	d.placeDNS(configOf(dns).object())
}

// configOf returns the "config" half of a section that may also have a "running" half.
func configOf(v value) value {
	o := v.object()
	config, running := o.get("config"), o.get("running")
	if o.close() && !config.isSet() {
		running.ignored("it only describes a running system", "put the settings under \"config\"")
	}
	config.key = v.key + ".config"
	return config
}
