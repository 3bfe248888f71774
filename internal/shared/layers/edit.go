package layers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

// NIC is one of a machine's.
type NIC struct {
	// ClonedMAC is any that it uses instead of its own. The files may know it by either.
	Name, MAC, ClonedMAC string
	// Carrier is set while it has a link, and Addressed while it has an address. Auxiliary is as in api.Interface.
	Carrier, Addressed, Auxiliary bool
}

func (nic NIC) has(mac string) bool { return mac != "" && (mac == nic.MAC || mac == nic.ClonedMAC) }

// Machine is a host as it is seen: its NICs.
type Machine []NIC

// AsListed returns the machine that a listed host is expected to be.
func AsListed(h plan.Host) (m Machine) {
	for _, i := range h.Interfaces {
		m = append(m, NIC{Name: i.Name, MAC: i.MAC})
	}
	return m
}

// String lists the NICs, and says which have no link.
func (m Machine) String() string {
	var names []string
	for _, nic := range m {
		if names = append(names, nic.Name); !nic.Carrier {
			names[len(names)-1] += " (no link)"
		}
	}
	return join(names)
}

func (m Machine) macs() (macs []string) {
	for _, nic := range m {
		macs = append(macs, nic.MAC, cmp.Or(nic.ClonedMAC, nic.MAC))
	}
	return macs
}

// likeliestFirst gives the NICs that are in use, then those that are cabled, then the rest, and the auxiliary ones last.
func (m Machine) likeliestFirst() Machine {
	rank := func(nic NIC) int {
		n := slices.Index([]bool{nic.Addressed, nic.Carrier, true}, true)
		if nic.Auxiliary {
			n += 3
		}
		return n
	}
	return slices.SortedStableFunc(slices.Values(m), func(a, b NIC) int { return rank(a) - rank(b) })
}

// entry returns what p says of the machine, which must have a NIC.
func (m Machine) entry(p *plan.Plan) plan.Host {
	if h := p.HostWith(m.macs()); h != nil {
		return *h
	}
	return unlisted(m.likeliestFirst()[0].MAC)
}

// HostValues returns the fields of HostForm that can be changed for a machine, with its NICs by their names.
func HostValues(p *plan.Plan, m Machine) Values {
	if len(m) == 0 {
		return Values{}
	}
	values := readStack(p, m.entry(p)).values()
	if ports := Items(values[Ports]); len(ports) > 0 {
		for _, nic := range m {
			if i := slices.IndexFunc(ports, nic.has); i >= 0 {
				ports[i] = nic.Name
			}
		}
		values[Ports] = join(ports)
	}
	return values
}

// MainProfile returns the profile that has the addresses which HostForm is about.
func MainProfile(p *plan.Plan, h plan.Host) *keyfile.File { return readStack(p, h).top }

// ClusterValues returns the fields of ClusterForm, with no password. DNS is empty unless the machines all have the same.
func ClusterValues(p *plan.Plan, machines []Machine) Values {
	values := clusterValues(&p.Cluster)
	for f, value := range values {
		values[f] = f.Shown(plan.Secret(value))
	}
	servers := map[string]bool{}
	for _, m := range machines {
		values[DNS] = HostValues(p, m)[DNS]
		servers[values[DNS]] = true
	}
	if len(servers) != 1 {
		values[DNS] = ""
	}
	return values
}

// with returns the edits with those under key replaced by whatever makes want of under.
func (e Edits) with(key string, under, want Values) Edits {
	e = slices.DeleteFunc(slices.Clone(e), func(c Change) bool { _, replaced := under[c.Field]; return c.Host == key && replaced })
	for _, f := range slices.Sorted(maps.Keys(under)) {
		if under[f] != want[f] {
			e = append(e, Change{key, f, plan.Secret(under[f]), plan.Secret(want[f])})
		}
	}
	return e
}

func (e Edits) of(key string) Edits {
	return slices.DeleteFunc(slices.Clone(e), func(c Change) bool { return c.Host != key })
}

// editor makes changes to one layer.
type editor struct {
	edits Edits
	// base is the plan below the layer, and running that with the edits as they were at first.
	base, running *plan.Plan
}

func (e Edits) editor(base *plan.Plan) *editor {
	running, held := e.Over(base)
	return &editor{held, base, running}
}

// below returns what the layer below says of a machine.
func (ed *editor) below(m Machine) plan.Host {
	if i := ed.running.HostIndex(m.macs()); i >= 0 {
		return ed.base.Hosts[i]
	}
	return Machine{{MAC: m.entry(ed.running).Interfaces[0].MAC}}.entry(ed.base)
}

// SetHost returns the edits with what was typed into a machine's HostForm. A field that is left out stays as it is.
func (e Edits) SetHost(base *plan.Plan, m Machine, typed Values) (Edits, error) {
	values, err := tidy(HostForm, typed)
	if err != nil {
		return nil, err
	}
	ed := e.editor(base)
	err = ed.setHost(m, values)
	return ed.edits, err
}

func (ed *editor) setHost(m Machine, values Values) error {
	if len(m) == 0 {
		return errors.New("the host has no NIC")
	}
	h := ed.below(m)
	key := h.Interfaces[0].MAC
	own := ed.edits.of(key)
	setMACs(&h, Items(own.value(MACs)))
	s := readStack(ed.base, h)
	under := s.values()
	_, want := own.holding(key, under)
	if values[Address] == DHCP {
		want[Gateway] = ""
	}
	maps.Copy(want, values)
	for f := range values {
		if _, possible := under[f]; !possible {
			return fault(f, "the host's address is on a kind of device that is not edited here. Change the cluster's files, and run agentgen apply.")
		}
	}
	if _, given := values[Ports]; given {
		ports, err := m.resolve(Items(want[Ports]), append(Items(under[Ports]), Items(macsOf(&h))...))
		if err != nil {
			return err
		}
		want[Ports] = join(ports)
	}
	if err := cmp.Or(s.write(want), ed.checkAddresses(m, want)); err != nil {
		return err
	}
	ed.edits = ed.edits.with(key, under, want)
	return nil
}

// resolve gives NICs by their MACs, in the order of a stack's values. Those in known need not be present.
func (m Machine) resolve(names, known []string) (ports []string, _ error) {
	for _, name := range names {
		i := slices.IndexFunc(m, func(nic NIC) bool { return nic.Name == name || nic.has(name) })
		if i >= 0 && slices.Contains(known, m[i].ClonedMAC) {
			name = m[i].ClonedMAC
		} else if i >= 0 {
			name = m[i].MAC
		} else if !slices.Contains(known, name) {
			return nil, fault(Ports, "the host has no NIC %.40q. It has %s.", name, m)
		}
		ports = append(ports, name)
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// checkAddresses refuses an address that is another's, and keeps the rendezvous host at one that the others can be told.
func (ed *editor) checkAddresses(m Machine, want Values) error {
	p, own, addresses := ed.running, m.entry(ed.running), prefixes(want[Address])
	sameFamily := false
	for _, a := range addresses {
		addr := a.Addr()
		if sameFamily = sameFamily || addr.Is4() == p.RendezvousIP.Is4(); Holds(own.Addresses, addr) {
			continue
		}
		if slices.Contains(slices.Concat(p.Cluster.APIVIPs, p.Cluster.IngressVIPs), addr) {
			return fault(Address, "%s is one of the cluster's VIPs.", addr)
		}
		for _, other := range slices.Concat(p.Hosts, p.Unlisted) {
			if Holds(other.Addresses, addr) {
				return fault(Address, "%s belongs to %s.", addr, cmp.Or(other.Hostname, macsOf(&other)))
			}
		}
	}
	if Holds(own.Addresses, p.RendezvousIP) && !sameFamily {
		return fault(Address, "the rendezvous host needs a static address like %s, so that the others can find it.", p.RendezvousIP)
	}
	return nil
}

// SetCluster returns the edits with what was typed into ClusterForm. Name servers go to each of machines.
func (e Edits) SetCluster(base *plan.Plan, machines []Machine, typed Values) (Edits, error) {
	values, err := tidy(ClusterForm, typed)
	if err != nil {
		return nil, err
	}
	ed := e.editor(base)
	if servers, given := values[DNS]; given {
		for _, m := range machines {
			if err := ed.setHost(m, Values{DNS: servers}); err != nil {
				return nil, err
			}
		}
	}
	under := clusterValues(&base.Cluster)
	_, want := ed.edits.of("").holding("", under)
	maps.Copy(want, values)
	return ed.edits.with("", under, want), nil
}

// StandIn returns the edits with which a machine takes the network of the plan's host at index, and no longer any other's.
// With an index of -1 it only gives that up.
func (e Edits) StandIn(base *plan.Plan, m Machine, index int) (Edits, error) {
	ed := e.editor(base)
	if i := ed.running.HostIndex(m.macs()); i >= 0 && i != index {
		h := &base.Hosts[i]
		if base.HostIndex(m.macs()) == i {
			return nil, fmt.Errorf("the host is listed as %s, so it cannot replace another", cmp.Or(h.Hostname, macsOf(h)))
		}
		ed.edits = ed.edits.with(h.Interfaces[0].MAC, Values{MACs: macsOf(h)}, Values{MACs: macsOf(h)})
	}
	if index >= 0 && len(base.Hosts[index].Interfaces) > 0 {
		h := &base.Hosts[index]
		ed.edits = ed.edits.with(h.Interfaces[0].MAC, Values{MACs: macsOf(h)}, Values{MACs: join(m.match(h.Interfaces))})
	}
	_, held := ed.edits.Over(base)
	return held, nil
}

// mostSlips is how many digits of a MAC may be wrong for it to count as mistyped.
const mostSlips = 2

// match chooses the machine's NIC for each listed interface: the one whose MAC was mistyped, else the one of that name,
// else the likeliest that is left. An interface for which none is left keeps its MAC.
func (m Machine) match(listed []plan.Interface) []string {
	var tests []func(plan.Interface, NIC) bool
	for slips := range mostSlips + 1 {
		tests = append(tests, func(i plan.Interface, nic NIC) bool { return differences(i.MAC, nic.MAC) == slips })
	}
	tests = append(tests,
		func(i plan.Interface, nic NIC) bool { return i.Name == nic.Name && nic.Carrier },
		func(plan.Interface, NIC) bool { return true })
	chosen := map[string]string{}
	free := m.likeliestFirst()
	for _, fits := range tests {
		for _, i := range listed {
			if n := slices.IndexFunc(free, func(nic NIC) bool { return fits(i, nic) }); n >= 0 && chosen[i.MAC] == "" {
				chosen[i.MAC] = free[n].MAC
				free = slices.Delete(free, n, n+1)
			}
		}
	}
	var macs []string
	for _, i := range listed {
		macs = append(macs, cmp.Or(chosen[i.MAC], i.MAC))
	}
	return macs
}

// Distance is the least number of digits in which a MAC of the machine differs from one of a listed host.
func (m Machine) Distance(h plan.Host) int {
	least := math.MaxInt32
	for _, i := range h.Interfaces {
		for _, nic := range m {
			least = min(least, differences(i.MAC, nic.MAC))
		}
	}
	return least
}

func differences(a, b string) (n int) {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			n++
		}
	}
	return n + max(len(a), len(b)) - min(len(a), len(b))
}

// Absorb returns the edits with those of the layer above them, which is one machine's console, made in this layer. They
// are only the machine's word. So they change no host of the plan but the one at index, and nothing that a form would refuse.
func (e Edits) Absorb(base *plan.Plan, m Machine, index int, above Edits) Edits {
	running, e := e.Over(base)
	if i := running.HostIndex(m.macs()); i >= 0 && i != index {
		return e
	}
	values := Values{}
	_, above = above.Over(running)
	for _, c := range above {
		if c.Field != MACs {
			values[c.Field] = string(c.To)
		} else if standing, err := e.StandIn(base, m, index); err == nil && running.HostIndex([]string{c.Host}) == index {
			e = standing
		} else {
			return e
		}
	}
	if edited, err := e.SetHost(base, m, values); err == nil {
		return edited
	}
	return e
}
