package signoff

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// usualMTU is that of a link for which nothing sets one.
const usualMTU = 1500

// SwitchPort is what the port at the other end of one NIC's cable must be set to.
type SwitchPort struct {
	Host   string `json:"host"`
	NIC    string `json:"nic"`
	MAC    string `json:"mac"`
	Switch string `json:"switch,omitempty"`
	Port   string `json:"port,omitempty"`
	// Bond names the one that the NIC is in.
	Bond     string `json:"bond,omitempty"`
	BondMode string `json:"bondMode,omitempty"`
	// VLANs are tagged. One may be a range, such as 100-199.
	VLANs    []string `json:"vlans,omitempty"`
	Untagged bool     `json:"untagged"`
	MTU      int      `json:"mtu"`
}

// Link is a host's bond or VLAN, or another interface whose MTU is not the usual one.
type Link struct {
	Host string `json:"host"`
	Name string `json:"name"`
	// Kind says what it is made of. It is empty for a NIC.
	Kind string `json:"kind,omitempty"`
	// MTU is the one that it ends up with, which it may have from another link.
	MTU int `json:"mtu"`
}

func (l Link) String() string {
	return l.Name + ": " + strings.TrimPrefix(l.Kind+", MTU "+strconv.Itoa(l.MTU), ", ")
}

// stack is the profiles that a host starts.
type stack []*keyfile.File

func stackOf(h plan.Host) (s stack) {
	for _, k := range h.Keyfiles {
		if f := keyfile.Parse(k.Name, string(k.Content)); f.Get("connection", "autoconnect") != "false" && (f.ForNIC() || f.MakesDevice()) {
			s = append(s, f)
		}
	}
	slices.SortFunc(s, func(a, b *keyfile.File) int { return cmp.Compare(nameOf(a), nameOf(b)) })
	return s
}

// nameOf is the interface's name in the user's files, also when its profile matches by MAC.
func nameOf(f *keyfile.File) string { return cmp.Or(f.Device(), f.Get("connection", "id")) }

func (s stack) where(is func(*keyfile.File) bool) stack {
	return slices.DeleteFunc(slices.Clone(s), func(f *keyfile.File) bool { return !is(f) })
}

func (s stack) named(name string) *keyfile.File {
	return cmp.Or(s.where(func(f *keyfile.File) bool { return name != "" && nameOf(f) == name })...)
}

func (s stack) portsOf(f *keyfile.File) stack {
	return s.where(func(port *keyfile.File) bool { return port.Controller() == nameOf(f) })
}

// without returns the others, so that a walk from link to link ends even if they form a ring.
func (s stack) without(f *keyfile.File) stack {
	return s.where(func(other *keyfile.File) bool { return other != f })
}

// mtu follows the kernel and NetworkManager: a bond gives its MTU to its ports, a VLAN has its parent's unless it asks
// for less, and a bridge that has none takes the least of its ports'.
func (s stack) mtu(f *keyfile.File) int {
	own, _ := strconv.Atoi(cmp.Or(f.Get("ethernet", "mtu"), f.Get("infiniband", "mtu")))
	s = s.without(f)
	if bond := s.named(f.Controller()); bond != nil && bond.Kind() == "bond" {
		return s.mtu(bond)
	}
	if parent := s.named(f.Parent()); parent != nil && f.Kind() == "vlan" {
		most := s.mtu(parent)
		return min(cmp.Or(own, most), most)
	}
	if ports := s.portsOf(f); own == 0 && f.Kind() == "bridge" {
		for _, port := range ports {
			mtu := s.mtu(port)
			own = min(cmp.Or(own, mtu), mtu)
		}
	}
	return cmp.Or(own, usualMTU)
}

func (s stack) links(host string) (links []Link) {
	for _, f := range s {
		l := Link{Host: host, Name: nameOf(f), MTU: s.mtu(f)}
		switch f.Kind() {
		case "bond":
			var ports []string
			for _, port := range s.portsOf(f) {
				ports = append(ports, nameOf(port))
			}
			l.Kind = strings.TrimSpace(f.Get("bond", "mode") + " bond of " + strings.Join(ports, " + "))
		case "vlan":
			l.Kind = "VLAN " + f.Get("vlan", "id") + " on " + f.Parent()
		}
		if l.Kind != "" || l.MTU != usualMTU && f.Controller() == "" {
			links = append(links, l)
		}
	}
	return links
}

// switchPorts leaves out a NIC that the host's profiles do not use. With no profile at all, each NIC tries DHCP.
func (s stack) switchPorts(host string, nics []plan.Interface) (ports []SwitchPort) {
	for _, nic := range nics {
		p := SwitchPort{Host: host, NIC: nic.Name, MAC: nic.MAC, Switch: nic.Switch, Port: nic.Port, MTU: usualMTU, Untagged: len(s) == 0}
		if f := s.named(nic.Name); f != nil {
			p.MTU = s.mtu(f)
			s.carry(&p, f)
		} else {
			p.VLANs = s.vlansOn(nic.Name)
		}
		if p.Untagged || p.Bond != "" || len(p.VLANs) > 0 {
			ports = append(ports, p)
		}
	}
	return ports
}

func (s stack) vlansOn(name string) (ids []string) {
	for _, f := range s.where(func(f *keyfile.File) bool { return f.Kind() == "vlan" && f.Parent() == name }) {
		ids = append(ids, f.Get("vlan", "id"))
	}
	return ids
}

// carry adds to a port the traffic of a link, and of the bond or bridge above it.
func (s stack) carry(p *SwitchPort, f *keyfile.File) {
	p.VLANs = append(p.VLANs, s.vlansOn(nameOf(f))...)
	for entry := range strings.SplitSeq(f.Get("bridge-port", "vlans"), ",") {
		if ids, flags, _ := strings.Cut(strings.TrimSpace(entry), " "); ids != "" && !strings.Contains(flags, "untagged") {
			p.VLANs = append(p.VLANs, ids)
		}
	}
	s = s.without(f)
	above := s.named(f.Controller())
	if above != nil && above.Kind() == "bond" {
		p.Bond, p.BondMode = nameOf(above), above.Get("bond", "mode")
	} else if f.Controller() != "" || hasIP(f, "ipv4") || hasIP(f, "ipv6") {
		p.Untagged = true
	}
	if above != nil {
		s.carry(p, above)
	}
}

func hasIP(f *keyfile.File, family string) bool {
	return slices.Contains([]string{"auto", "dhcp", "manual"}, f.Get(family, "method"))
}

func (s *Sheet) portTable() Table {
	t := Table{Title: "Switch ports", Header: []string{"Host", "NIC", "MAC address", "Switch port", "Bond", "VLANs", "MTU"}}
	for _, p := range s.SwitchPorts {
		bond, vlans := p.Bond, slices.Clone(p.VLANs)
		if p.BondMode != "" {
			bond += " (" + p.BondMode + ")"
		}
		if len(vlans) > 0 {
			vlans[0] = "tagged " + vlans[0]
		}
		if p.Untagged {
			vlans = slices.Insert(vlans, 0, "untagged")
		}
		t.Rows = append(t.Rows, []string{p.Host, p.NIC, p.MAC, strings.TrimSpace(p.Switch + " " + p.Port), bond, prose.List(vlans), strconv.Itoa(p.MTU)})
	}
	return t
}

func (s *Sheet) linkTable() Table {
	t := Table{Title: "Bonds, VLANs and MTUs", Header: []string{"Host", "Interfaces"}}
	for i, l := range s.Links {
		if i > 0 && s.Links[i-1].Host == l.Host {
			t.Rows[len(t.Rows)-1][1] += "; " + l.String()
		} else {
			t.Rows = append(t.Rows, []string{l.Host, l.String()})
		}
	}
	return t
}
