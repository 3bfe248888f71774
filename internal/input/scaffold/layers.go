package scaffold

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentgen/internal/input/manifest"
	"agentgen/internal/input/sheet"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// Layerer turns the rows of a fleet's sites into what the loader reads. It is safe for concurrent use.
type Layerer struct {
	// Defaults serve the rows that give no gateway, name server or prefix length. At has their positions, by flag.
	Defaults Options
	At       map[string]diag.Pos
	// forms holds the tree of each form. Sites that are built alike have the same, so it is parsed once for all of them.
	forms sync.Map
}

// Layers gives what a site's rows say, as the files that init would write for them. Each value stands at its cell.
func (l *Layerer) Layers(site sheet.Site) (*manifest.Site, diag.List) {
	o := l.Defaults
	o.Hosts = site.Hosts
	findings := slices.Concat(o.TakeClusterColumns(), o.completeHosts(), o.blankVLANs())
	place := func(origin diag.Pos) diag.Pos {
		if origin.Line > 0 {
			return origin
		}
		return cmp.Or(o.cells[origin], l.At[strings.TrimPrefix(origin.File, "--")], site.Name.Pos)
	}
	tree := func(write ...func(*text)) *yamltree.Node {
		t := &text{isForm: true}
		for _, w := range write {
			w(t)
		}
		doc, more := l.tree(t, place)
		findings = append(findings, more...)
		return doc
	}
	o.Name = cmp.Or(o.Name, site.Name.V)
	return &manifest.Site{
		Name: site.Name.V,
		Defaults: map[string]*yamltree.Node{
			"install-config": tree(o.networking, o.platform),
			"agent-config":   tree(func(t *text) { t.add("apiVersion: v1beta1") }),
		},
		Facts: map[string]*yamltree.Node{
			"install-config": tree(o.siteCluster),
			"agent-config":   tree(o.timeSection, o.hostSection),
			"agentgen":       tree(o.siteRelease, o.cabling),
		},
	}, findings
}

func (o *Options) siteCluster(t *text) {
	t.from(flag("name"), "metadata:\n  name: %v", o.Name)
	if o.BaseDomain != "" {
		t.from(flag("base-domain"), "baseDomain: %v", o.BaseDomain)
	}
	replicas := o.replicas()
	t.from(t.origin, "controlPlane:\n  replicas: %v\ncompute:\n  - replicas: %v", replicas[plan.Master], replicas[plan.Worker])
	if replicas[plan.Arbiter] > 0 {
		t.from(t.origin, "arbiter:\n  replicas: %v", replicas[plan.Arbiter])
	}
	if len(o.APIVIPs)+len(o.IngressVIPs) > 0 {
		t.from(flag("api-vip"), "platform:\n  baremetal:")
		writeList(t, "    apiVIPs", "api-vip", prose.Texts(o.APIVIPs))
		writeList(t, "    ingressVIPs", "ingress-vip", prose.Texts(o.IngressVIPs))
	}
}

func (o *Options) siteRelease(t *text) {
	if o.Release != "" {
		t.from(flag("release"), "release: %v", o.Release)
	}
}

// tree fills in a form, and moves each value to the place of its origin. It is nil if the form is empty.
func (l *Layerer) tree(t *text, place func(origin diag.Pos) diag.Pos) (*yamltree.Node, diag.List) {
	if len(t.origins) == 0 {
		return nil, nil
	}
	moved := func(at diag.Pos) diag.Pos { return place(t.origins[min(max(at.Line, 1), len(t.origins))-1]) }
	form, known := l.forms.Load(t.buf.String())
	if !known {
		docs, findings := yamltree.Parse("", t.buf.Bytes())
		if len(docs) == 0 {
			for i := range findings {
				findings[i].Pos = moved(findings[i].Pos)
			}
			return nil, findings
		}
		form, _ = l.forms.LoadOrStore(t.buf.String(), docs[0])
	}
	value := func(text string) string {
		if number, isBlank := strings.CutPrefix(text, blank); isBlank {
			i, _ := strconv.Atoi(number) // Nothing of the user's stands in a form.
			return t.values[i]
		}
		return text
	}
	var fill func(*yamltree.Node) *yamltree.Node
	fill = func(from *yamltree.Node) *yamltree.Node {
		n := *from
		n.Pos, n.Text, n.Items, n.Pairs = moved(n.Pos), value(n.Text), slices.Clone(n.Items), slices.Clone(n.Pairs)
		for i, item := range n.Items {
			n.Items[i] = fill(item)
		}
		for i, p := range n.Pairs {
			n.Pairs[i] = yamltree.Pair{Key: value(p.Key), KeyPos: moved(p.KeyPos), Value: fill(p.Value)}
		}
		return &n
	}
	return fill(form.(*yamltree.Node)), nil
}
