package patch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/yamledit"
	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/nmstate"
)

// host writes a host's MACs and its network. was is empty for one that the files do not list.
func (m *maker) host(p *plan.Plan, was, is plan.Host) error {
	entries := m.entries[firstMAC(was)]
	if len(was.Interfaces) == 0 && m.Form == cluster.FormInstallConfig {
		added, err := m.entry(firstMAC(is))
		if err != nil {
			return err
		}
		entries, was.Interfaces = []place{added}, is.Interfaces[:1]
	}
	if i := p.HostIndex([]string{firstMAC(was)}); len(entries) == 0 && i >= 0 {
		return fmt.Errorf("change it at %s", m.Hosts[i].Pos)
	} else if len(entries) == 0 {
		return errors.New("add an NMStateConfig for this host")
	}

	for i, nic := range was.Interfaces {
		for _, entry := range slices.Concat(entries, m.entries[nic.MAC]) {
			entry.walk(entry.get(), func(at place, n *node) {
				if mac := is.Interfaces[i].MAC; macOf(n) == nic.MAC && mac != nic.MAC {
					at.set(yamledit.Text(mac))
				}
			})
		}
	}
	before, after := layers.HostValues(hostPlan(p, was), layers.AsListed(was)), layers.HostValues(hostPlan(p, is), layers.AsListed(is))
	if maps.Equal(before, after) {
		return nil
	}

	owner, key := entries[0], "networkConfig"
	for _, entry := range entries {
		for _, k := range []string{"networkConfig", "config"} {
			if entry.under(k).get() != nil {
				owner, key = entry, k
			}
		}
	}
	if m.Form == cluster.FormZTP && key != "config" {
		return errors.New("add an NMStateConfig for this host")
	}
	for _, nic := range is.Interfaces[len(was.Interfaces):] {
		added := owner.under("interfaces", len(items(owner.under("interfaces").get())))
		added.under("name").set(word(nic.Name))
		added.under("macAddress").set(yamledit.Text(nic.MAC))
	}
	doc := document{owner.under(key)}
	doc.follow(p, was, is, before, after)
	return doc.check(p, is, after)
}

// hostPlan is p with this one host.
func hostPlan(p *plan.Plan, h plan.Host) *plan.Plan {
	only := *p
	only.Hosts, only.Unlisted = []plan.Host{h}, nil
	return &only
}

// document is a host's NMState.
type document struct{ place }

// check renders the document, and compares it with what the host runs.
func (d document) check(p *plan.Plan, h plan.Host, want layers.Values) error {
	config, findings := nmstate.Decode(d.get())
	h.Keyfiles = nil
	for _, k := range config.Keyfiles {
		h.Keyfiles = append(h.Keyfiles, plan.Keyfile{Name: k.Name, Content: plan.Secret(k.Content)})
	}
	if findings.HasErrors() || !maps.Equal(layers.HostValues(hostPlan(p, h), layers.AsListed(h)), want) {
		return fmt.Errorf("its network in %s has a shape that a patch cannot follow", d.file.name)
	}
	return nil
}

// profiles are a host's, in their order.
func profiles(h plan.Host) (all []*keyfile.File) {
	for _, k := range h.Keyfiles {
		all = append(all, keyfile.Parse(k.Name, string(k.Content)))
	}
	return all
}

// nameOf is that of a profile's interface in the document.
func nameOf(f *keyfile.File) string { return cmp.Or(f.Device(), f.Get("connection", "id")) }

// iface returns an interface's place, which is after the last if there is no such one.
func (d document) iface(name string) place {
	list := items(d.under("interfaces").get())
	i := slices.IndexFunc(list, func(n *node) bool { return textOf(n.Get("name")) == name })
	if i < 0 {
		i = len(list)
	}
	return d.under("interfaces", i)
}

// rename replaces an interface's name under the keys that hold one.
func (d document) rename(from, to string, keys ...any) {
	d.walk(d.get(), func(p place, n *node) {
		if n.Text == from && slices.Contains(keys, p.path[len(p.path)-1]) {
			p.set(word(to))
		}
	})
}

// follow does to the document what an edit did to the profiles.
func (d document) follow(p *plan.Plan, was, is plan.Host, before, after layers.Values) {
	old, oldTop, top := map[string]*keyfile.File{}, layers.MainProfile(p, was), layers.MainProfile(p, is)
	for _, f := range profiles(was) {
		old[f.Get("connection", "uuid")] = f
	}
	all := profiles(is)
	for _, f := range all {
		id := f.Get("connection", "uuid")
		previous := cmp.Or(old[id], keyfile.Parse("", ""))
		if old[id] != nil && nameOf(previous) != nameOf(f) {
			d.rename(nameOf(previous), nameOf(f), "name", "base-iface", "next-hop-interface", "iif")
		}
		d.link(previous, f, all)
		delete(old, id)
	}
	if from, to := d.iface(nameOf(oldTop)), d.iface(nameOf(top)); from.get() != nil && from.get() != to.get() {
		for _, family := range []string{"ipv4", "ipv6"} {
			to.under(family).set(from.under(family).get())
			from.under(family).set(nil)
		}
		d.rename(nameOf(oldTop), nameOf(top), "next-hop-interface")
	}
	for _, gone := range old {
		d.iface(nameOf(gone)).set(nil)
	}

	fresh := len(was.Keyfiles) == 0
	for _, family := range []string{"ipv4", "ipv6"} {
		ip := d.iface(nameOf(top)).under(family)
		if fresh || before[layers.Address] != after[layers.Address] {
			setAddresses(ip, top, family)
		}
		if ignored := top.Get(family, "ignore-auto-dns"); ignored != oldTop.Get(family, "ignore-auto-dns") && ignored != "" {
			ip.under("auto-dns").set(word(fmt.Sprint(ignored != "true")))
		}
	}
	if before[layers.Gateway] != after[layers.Gateway] {
		d.setGateways(nameOf(top), layers.Items(after[layers.Gateway]))
	}
	if before[layers.DNS] != after[layers.DNS] {
		d.under("dns-resolver", "config", "server").setWords(layers.Items(after[layers.DNS]))
	}
}

// link writes what has changed of a profile below its addresses.
func (d document) link(was, f *keyfile.File, all []*keyfile.File) {
	p := d.iface(nameOf(f))
	if p.get() == nil {
		p.under("name").set(word(nameOf(f)))
		p.under("type").set(word(strings.TrimPrefix(f.Kind(), "802-3-")))
		p.under("state").set(word("up"))
	}
	copyTo := func(at place, section, key string) {
		switch value := f.Get(section, key); {
		case value == was.Get(section, key):
		case value == "":
			at.set(nil)
		default:
			i := slices.IndexFunc(all, func(other *keyfile.File) bool { return key == "parent" && other.GoesBy(value) })
			if at.set(word(value)); i >= 0 {
				at.set(word(nameOf(all[i])))
			}
		}
	}
	copyTo(p.under("mtu"), "ethernet", "mtu")
	copyTo(p.under("vlan", "base-iface"), "vlan", "parent")
	copyTo(p.under("vlan", "id"), "vlan", "id")
	if f.Controller() != was.Controller() {
		p.under("controller").set(nil)
	}
	if f.Kind() != "bond" {
		return
	}
	bond := p.under("link-aggregation")
	copyTo(bond.under("mode"), "bond", "mode")
	for _, key := range slices.Concat(was.Keys("bond"), f.Keys("bond")) {
		if key != "mode" {
			copyTo(bond.under("options", key), "bond", key)
		}
	}
	list, ports := bond.under("port"), []string{}
	if bond.under("ports").get() != nil {
		list = bond.under("ports")
	}
	for _, port := range all {
		if f.GoesBy(port.Controller()) && d.iface(nameOf(port)).under("controller").get() == nil {
			ports = append(ports, nameOf(port))
		}
	}
	var listed []string
	for _, port := range items(list.get()) {
		listed = append(listed, port.Text)
	}
	if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(ports))) {
		list.setWords(ports)
	}
}

func setAddresses(ip place, top *keyfile.File, family string) {
	method, keys, list := top.Get(family, "method"), top.Numbered(family, "address"), ip.under("address")
	flag := func(key string, on bool) {
		if was, _ := cmp.Or(ip.under(key).get(), word("false")).Bool(); was != on {
			ip.under(key).set(word(fmt.Sprint(on)))
		}
	}
	flag("enabled", method != "disabled" && method != "")
	flag("dhcp", method == "auto" || method == "dhcp")
	if family == "ipv6" {
		flag("autoconf", method == "auto")
	}
	for i := len(items(list.get())) - 1; i >= len(keys); i-- {
		list.under(i).set(nil)
	}
	for i, key := range keys {
		address, bits, _ := strings.Cut(top.Get(family, key), "/")
		list.under(i, "ip").set(word(address))
		list.under(i, "prefix-length").set(word(bits))
	}
	if len(keys) == 0 {
		list.set(nil)
	}
}

// setGateways changes the default routes of an interface.
func (d document) setGateways(via string, gateways []string) {
	routes := d.under("routes", "config")
	destinationOf := func(gateway string) string {
		if netip.MustParseAddr(gateway).Is4() {
			return "0.0.0.0/0"
		}
		return "::/0"
	}
	for i, route := range slices.Backward(items(routes.get())) {
		destination := textOf(route.Get("destination"))
		if textOf(route.Get("next-hop-interface")) != via || !strings.HasSuffix(destination, "/0") || !slices.Contains([]string{"", "254"}, textOf(route.Get("table-id"))) {
			continue
		}
		if n := slices.IndexFunc(gateways, func(g string) bool { return destinationOf(g) == destination }); n < 0 {
			routes.under(i).set(nil)
		} else {
			routes.under(i, "next-hop-address").set(word(gateways[n]))
			gateways = slices.Delete(gateways, n, n+1)
		}
	}
	for _, gateway := range gateways {
		route := routes.under(len(items(routes.get())))
		route.under("destination").set(word(destinationOf(gateway)))
		route.under("next-hop-address").set(word(gateway))
		route.under("next-hop-interface").set(word(via))
	}
	if len(items(routes.get())) == 0 {
		d.under("routes").set(nil)
	}
}
