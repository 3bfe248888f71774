package layers

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

var families = []string{"ipv4", "ipv6"}

func familyOf(addr netip.Addr) string {
	if addr.Is4() {
		return "ipv4"
	}
	return "ipv6"
}

// stack is a host's profiles, and among them those of its main network: perhaps a VLAN, on a NIC or a bond of NICs.
type stack struct {
	host  plan.Host
	files []*keyfile.File
	// top has the addresses. It is vlan if there is one, else link, unless it is a bridge or the like, and link is nil.
	top, vlan, link *keyfile.File
}

// readStack gives a host without profiles the one that NetworkManager would make for its first NIC.
func readStack(p *plan.Plan, h plan.Host) *stack {
	s := &stack{host: h}
	for _, k := range h.Keyfiles {
		s.files = append(s.files, keyfile.Parse(k.Name, string(k.Content)))
	}
	if len(s.files) == 0 {
		f := s.add(h.Interfaces[0].Name, ethernet)
		f.Set("ipv4", "method", "auto")
		f.Set("ipv6", "method", "auto")
	}
	s.top = slices.MinFunc(s.files, func(a, b *keyfile.File) int { return remoteness(p, a) - remoteness(p, b) })
	if s.link = s.top; s.top.Kind() == "vlan" {
		s.vlan, s.link = s.top, s.named(s.top.Parent())
	}
	if s.link != nil && s.link.Kind() != "bond" && !s.link.ForNIC() {
		s.link = nil
	}
	return s
}

// remoteness is least for the profile that is likeliest to lead to the rendezvous host.
func remoteness(p *plan.Plan, f *keyfile.File) int {
	addresses := addressesOf(f)
	return slices.Index([]bool{
		slices.ContainsFunc(addresses, func(a netip.Prefix) bool { return a.Contains(p.RendezvousIP) }),
		slices.ContainsFunc(addresses, func(a netip.Prefix) bool { _, in := plan.Holding(p.Cluster.MachineNetworks, a.Addr()); return in }),
		len(gatewaysOf(f)) > 0, automatic(f), len(addresses) > 0, f.Controller() == "", true,
	}, true)
}

// named returns the profile that a parent or controller setting means, or nil.
func (s *stack) named(name string) *keyfile.File {
	if i := slices.IndexFunc(s.files, func(f *keyfile.File) bool { return f.GoesBy(name) }); i >= 0 {
		return s.files[i]
	}
	return nil
}

// ports returns the profiles of the NICs under link.
func (s *stack) ports() []*keyfile.File {
	if s.link.ForNIC() {
		return []*keyfile.File{s.link}
	}
	return slices.DeleteFunc(slices.Clone(s.files), func(f *keyfile.File) bool { return !s.link.GoesBy(f.Controller()) })
}

// nicOf returns the MAC of a profile's NIC, or its name if the files give no MAC.
func (s *stack) nicOf(f *keyfile.File) string {
	if i := slices.IndexFunc(s.host.Interfaces, func(i plan.Interface) bool { return i.Name == f.Device() }); i >= 0 {
		return s.host.Interfaces[i].MAC
	}
	return cmp.Or(strings.ToLower(f.Get("ethernet", "mac-address")), f.Device())
}

// values has only the fields that write can change.
func (s *stack) values() Values {
	var addresses, servers, ports []string
	for _, a := range addressesOf(s.top) {
		addresses = append(addresses, a.String())
	}
	if len(addresses) == 0 && automatic(s.top) {
		addresses = []string{DHCP}
	}
	for _, family := range families {
		for _, f := range s.files {
			servers = append(servers, Items(f.Get(family, "dns"))...)
		}
	}
	v := Values{Address: join(addresses), Gateway: join(gatewaysOf(s.top)), DNS: join(servers)}
	if s.link == nil {
		return v
	}
	for _, f := range s.ports() {
		ports = append(ports, s.nicOf(f))
	}
	slices.Sort(ports)
	v[Ports], v[Bond], v[VLAN] = join(ports), s.link.Get("bond", "mode"), s.top.Get("vlan", "id")
	v[MTU] = cmp.Or(s.top.Get("ethernet", "mtu"), s.link.Get("ethernet", "mtu"))
	return v
}

// write changes the profiles to give these values, and touches only what differs.
func (s *stack) write(want Values) error {
	was := s.values()
	differs := func(fields ...Field) bool {
		return slices.ContainsFunc(fields, func(f Field) bool { return was[f] != want[f] })
	}
	for _, step := range []struct {
		due bool
		do  func(Values) error
	}{
		{differs(Ports, Bond), s.writeLink},
		{differs(VLAN), s.writeVLAN},
		{differs(MTU) || want[MTU] != "" && differs(Ports, Bond, VLAN), s.writeMTU},
		{differs(Address), s.writeAddresses},
		{differs(Address, Gateway), s.writeGateways},
		{differs(DNS), s.writeServers},
	} {
		if !step.due {
			continue
		}
		if err := step.do(want); err != nil {
			return err
		}
	}
	return nil
}

// result returns the host with the profiles as they are now.
func (s *stack) result() plan.Host {
	h := s.host
	h.Keyfiles = nil
	for _, f := range s.files {
		h.Keyfiles = append(h.Keyfiles, plan.Keyfile{Name: f.Name, Content: plan.Secret(f.String())})
	}
	return h
}
