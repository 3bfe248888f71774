// Package layers works out the settings that hosts run: the image's plan, under a plan that was pushed later, under
// edits made on the page, under those made on a host's console. It does no I/O.
package layers

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
)

// Layers are what the service lays over the image's plan, for all hosts. What its fields point to is never changed.
type Layers struct {
	// Revision is new for each change, and empty before the first.
	Revision string `json:"revision,omitempty"`
	// Pushed has no Auth, since the image's stays.
	Pushed *plan.Plan `json:"pushed,omitempty"`
	Edits  Edits      `json:"edits,omitempty"`
	// Overruled has the Stamp of each Local that is to be dropped, or that Edits have taken over.
	Overruled []string `json:"overruled,omitempty"`
}

// Local are the edits made on a host's console. Only that host goes by them.
type Local struct {
	// Stamp is new for each change.
	Stamp string `json:"stamp,omitempty"`
	Edits Edits  `json:"edits,omitempty"`
}

// Under returns what is left of the console's edits under the service's layers: all of them, or none.
func (local Local) Under(l Layers) Local {
	if slices.Contains(l.Overruled, local.Stamp) {
		return Local{}
	}
	return local
}

// Files returns the plan that the cluster's files last gave.
func (l Layers) Files(image *plan.Plan) *plan.Plan {
	if l.Pushed == nil {
		return image
	}
	p := *l.Pushed
	p.Auth = image.Auth
	return &p
}

// Over returns the plan that all hosts go by.
func (l Layers) Over(image *plan.Plan) *plan.Plan {
	p, _ := l.Edits.Over(l.Files(image))
	return p
}

// Change is one edited value. It holds only while the value under it is From, so it lapses once the files agree with it
// or say something new.
type Change struct {
	// Host is the first MAC that the layer below gives the host, and empty for the cluster.
	Host  string      `json:"host,omitempty"`
	Field Field       `json:"field"`
	From  plan.Secret `json:"from,omitempty"`
	To    plan.Secret `json:"to,omitempty"`
}

// Edits are one layer.
type Edits []Change

// Over returns base with the edits made, and those of them that hold. base is not changed.
func (e Edits) Over(base *plan.Plan) (*plan.Plan, Edits) {
	if len(e) == 0 {
		return base, nil
	}
	p := *base
	p.Hosts, p.Unlisted = slices.Clone(p.Hosts), slices.Clone(p.Unlisted)
	byHost := map[string]Edits{}
	for _, c := range e {
		byHost[c.Host] = append(byHost[c.Host], c)
	}
	var held Edits
	var strangers []string
	for _, key := range slices.Sorted(maps.Keys(byHost)) {
		// Files that have taken in a stand-in's MACs know the host by those.
		if h := p.HostWith(append(Items(byHost[key].value(MACs)), key)); h != nil {
			held = append(held, byHost[key].overHost(&p, h)...)
		} else if key != "" && byHost[key].value(MACs) == "" {
			strangers = append(strangers, key)
		}
	}
	for _, mac := range strangers {
		if p.HostWith([]string{mac}) != nil {
			continue // It has since come to stand in for a listed host.
		}
		h := unlisted(mac)
		if own := byHost[mac].overHost(&p, &h); len(own) > 0 {
			p.Unlisted, held = append(p.Unlisted, h), append(held, own...)
		}
	}
	return &p, append(byHost[""].overCluster(&p), held...)
}

// unlisted is the entry of a host that nobody listed.
func unlisted(mac string) plan.Host {
	return plan.Host{Interfaces: []plan.Interface{{Name: "eth0", MAC: mac}}}
}

// value returns what a field is changed to, or nothing.
func (e Edits) value(f Field) string {
	if i := slices.IndexFunc(e, func(c Change) bool { return c.Field == f }); i >= 0 {
		return string(e[i].To)
	}
	return ""
}

// StandsFor returns a MAC of the listed host whose place a console's edits give to its machine, or nothing.
func (e Edits) StandsFor() string {
	if i := slices.IndexFunc(e, func(c Change) bool { return c.Field == MACs }); i >= 0 {
		return e[i].Host
	}
	return ""
}

// holding returns the edits that hold over values, filed under key, and the values that they give.
func (e Edits) holding(key string, under Values) (held Edits, want Values) {
	want = maps.Clone(under)
	for _, c := range e {
		if was, known := under[c.Field]; known && was == string(c.From) {
			c.Host, want[c.Field] = key, string(c.To)
			held = append(held, c)
		}
	}
	return held, want
}

// overHost makes one host's edits in its entry h of p. If those that still hold do not fit together, only its MACs change.
func (e Edits) overHost(p *plan.Plan, h *plan.Host) Edits {
	key := h.Interfaces[0].MAC
	held, identity := e.holding(key, Values{MACs: macsOf(h)})
	if len(held) > 0 {
		setMACs(h, Items(identity[MACs]))
	}
	s := readStack(p, *h)
	network, want := e.holding(key, s.values())
	if len(network) == 0 || s.write(want) != nil {
		return held
	}
	edited := s.result()
	if p.RendezvousIP.IsValid() && Holds(h.Addresses, p.RendezvousIP) && !Holds(edited.Addresses, p.RendezvousIP) {
		moved := prefixes(want[Address])
		i := slices.IndexFunc(moved, func(a netip.Prefix) bool { return a.Addr().Is4() == p.RendezvousIP.Is4() })
		if i < 0 {
			return held
		}
		p.RendezvousIP = moved[i].Addr()
	}
	*h = edited
	return append(held, network...)
}

// Holds reports whether addr is one of a host's addresses.
func Holds(addresses []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(addresses, func(a netip.Prefix) bool { return a.Addr() == addr })
}

func clusterValues(c *plan.Cluster) Values {
	return Values{NTP: join(c.NTPSources), HTTPProxy: string(c.Proxy.HTTP), HTTPSProxy: string(c.Proxy.HTTPS), NoProxy: c.Proxy.NoProxy}
}

func (e Edits) overCluster(p *plan.Plan) Edits {
	c := &p.Cluster
	held, want := e.holding("", clusterValues(c))
	if len(held) > 0 {
		c.NTPSources = append([]string(nil), Items(want[NTP])...)
		c.Proxy = plan.Proxy{HTTP: plan.Secret(want[HTTPProxy]), HTTPS: plan.Secret(want[HTTPSProxy]), NoProxy: want[NoProxy]}
		p.CompleteNoProxy()
	}
	return held
}

func macsOf(h *plan.Host) string {
	var macs []string
	for _, i := range h.Interfaces {
		macs = append(macs, i.MAC)
	}
	return join(macs)
}

// setMACs also changes the profiles, which may match a NIC by its MAC or give it to a bond.
func setMACs(h *plan.Host, macs []string) {
	h.Interfaces, h.Keyfiles = slices.Clone(h.Interfaces), slices.Clone(h.Keyfiles)
	var pairs []string
	for i, mac := range macs[:min(len(macs), len(h.Interfaces))] {
		pairs = append(pairs, strings.ToUpper(h.Interfaces[i].MAC), strings.ToUpper(mac))
		h.Interfaces[i].MAC = mac
	}
	for i, k := range h.Keyfiles {
		h.Keyfiles[i].Content = plan.Secret(strings.NewReplacer(pairs...).Replace(string(k.Content)))
	}
}
