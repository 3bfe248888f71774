package layers

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

const ethernet = "802-3-ethernet"

// anyModeOptions are the bond's options that are kept when its mode changes. NetworkManager refuses many others in the wrong mode.
var anyModeOptions = []string{"miimon", "updelay", "downdelay"}

// add makes a profile for a device.
func (s *stack) add(device, kind string) *keyfile.File {
	f := keyfile.Parse(device+".nmconnection", fmt.Sprintf(
		"[connection]\nautoconnect=true\nautoconnect-slaves=-1\nid=%s\ninterface-name=%[1]s\ntype=%s\nuuid=%s\n",
		device, kind, uuid.NewSHA1(uuid.NameSpaceOID, []byte("agentgen profile "+device))))
	s.files = append(s.files, f)
	return f
}

func (s *stack) remove(f *keyfile.File) {
	s.files = slices.DeleteFunc(s.files, func(other *keyfile.File) bool { return other == f })
}

// unused returns wish if no device has that name, and else the stem with the first number that makes a free one.
func (s *stack) unused(wish, stem string) string {
	for n := 0; ; n++ {
		taken := func(f *keyfile.File) bool { return f.Device() == wish || f.Name == wish+".nmconnection" }
		if len(wish) <= keyfile.MaxDeviceName && !slices.ContainsFunc(s.files, taken) &&
			!slices.ContainsFunc(s.host.Interfaces, func(i plan.Interface) bool { return i.Name == wish }) {
			return wish
		}
		wish = stem + strconv.Itoa(n)
	}
}

// carries reports whether a profile has addresses, or devices on it other than the main VLAN.
func (s *stack) carries(f *keyfile.File) bool {
	return enabled(f, "ipv4") || enabled(f, "ipv6") ||
		slices.ContainsFunc(s.files, func(other *keyfile.File) bool { return other != s.vlan && f.GoesBy(other.Parent()) })
}

// moveIP gives one profile the addresses, routes and name servers of another.
func moveIP(from, to *keyfile.File) {
	for _, family := range families {
		to.Take(from, family)
		disable(from, family)
	}
}

// nic returns the profile of the NIC with this MAC or name, and makes one if there is none.
func (s *stack) nic(port string) *keyfile.File {
	if i := slices.IndexFunc(s.files, func(f *keyfile.File) bool { return f.ForNIC() && s.nicOf(f) == port }); i >= 0 {
		return s.files[i]
	}
	i := slices.IndexFunc(s.host.Interfaces, func(i plan.Interface) bool { return i.MAC == port && s.named(i.Name) == nil })
	if i < 0 {
		i = len(s.host.Interfaces)
		s.host.Interfaces = append(slices.Clone(s.host.Interfaces), plan.Interface{Name: s.unused("eth0", "eth"), MAC: port})
	}
	return s.add(s.host.Interfaces[i].Name, ethernet)
}

// writeLink moves all that sits on the link to the wanted NIC or bond. A NIC that is left over keeps a profile with no address.
func (s *stack) writeLink(want Values) error {
	old, oldPorts := s.link, s.ports()
	var ports []*keyfile.File
	for _, port := range Items(want[Ports]) {
		f := s.nic(port)
		if !slices.Contains(oldPorts, f) && (s.carries(f) || f.Controller() != "") {
			return fault(Ports, "%s serves another of the host's networks.", port)
		}
		ports = append(ports, f)
	}
	switch {
	case len(ports) == 0:
		return fault(Ports, "the host needs at least one.")
	case want[Bond] == "" && len(ports) > 1:
		return fault(Bond, "several NICs make a bond, so choose its mode.")
	case want[Bond] == "":
		s.link = ports[0]
	case old.ForNIC():
		s.link = s.add(s.unused("bond0", "bond"), "bond")
		s.link.Set("connection", "autoconnect-slaves", "1")
		s.link.Set("bond", "miimon", "100")
	}
	for _, f := range oldPorts {
		if f != old {
			setController(f, "")
			disable(f, "ipv4")
			disable(f, "ipv6")
		}
	}
	if s.link != old {
		s.replace(old, s.link)
	}
	if want[Bond] != "" {
		s.writeBond(want[Bond], ports)
	}
	return nil
}

// replace puts the addresses and VLANs of one link on another.
func (s *stack) replace(old, link *keyfile.File) {
	moveIP(old, link)
	for _, f := range s.files {
		if old.GoesBy(f.Parent()) {
			f.Set(f.Kind(), "parent", reference(link))
		}
	}
	if s.top == old {
		s.top = link
	}
	if !old.ForNIC() {
		s.remove(old)
	}
}

// reference is how other profiles name f. One that matches its NIC by MAC has no device name.
func reference(f *keyfile.File) string { return cmp.Or(f.Device(), f.Get("connection", "uuid")) }

func setController(f *keyfile.File, bond string) {
	for _, key := range []string{"master", "controller", "slave-type", "port-type"} {
		f.Delete("connection", key)
	}
	if f.Drop("bond-port"); bond != "" {
		f.Set("connection", "slave-type", "bond")
		f.Set("connection", "master", bond)
		f.Drop("ipv4")
		f.Drop("ipv6")
	}
}

func (s *stack) writeBond(mode string, ports []*keyfile.File) {
	bond := s.link
	for _, key := range bond.Keys("bond") {
		namesGonePort := (key == "primary" || key == "active_slave") && !slices.Contains(ports, s.named(bond.Get("bond", key)))
		if namesGonePort || key != "mode" && bond.Get("bond", "mode") != mode && !slices.Contains(anyModeOptions, key) {
			bond.Delete("bond", key)
		}
	}
	if bond.Set("bond", "mode", mode); bond.Get("bond", "arp_interval") == "" {
		bond.SetDefault("bond", "miimon", "100")
	}
	for _, f := range ports {
		setController(f, bond.Device())
	}
}

func (s *stack) writeVLAN(want Values) error {
	id := want[VLAN]
	for _, f := range s.files {
		if f != s.vlan && id != "" && s.link.GoesBy(f.Parent()) && f.Get("vlan", "id") == id {
			return fault(VLAN, "%s serves another of the host's networks.", id)
		}
	}
	switch {
	case id == "" && (enabled(s.link, "ipv4") || enabled(s.link, "ipv6")):
		return fault(VLAN, "the untagged link serves another of the host's networks.")
	case id == "":
		moveIP(s.vlan, s.link)
		s.remove(s.vlan)
		s.top, s.vlan = s.link, nil
		return nil
	case s.vlan == nil:
		s.vlan = s.add(s.unused(cmp.Or(s.link.Device(), "vlan")+"."+id, "vlan"), "vlan")
		s.vlan.Set("vlan", "parent", reference(s.link))
		s.vlan.Set("vlan", "flags", "1")
		moveIP(s.link, s.vlan)
		s.top = s.vlan
	}
	// A name such as bond0.301 follows the ID.
	if stem, numbered := strings.CutSuffix(s.vlan.Device(), "."+s.vlan.Get("vlan", "id")); numbered {
		name := s.unused(stem+"."+id, "vlan")
		renamed := map[string]string{s.vlan.Device(): name}
		for _, f := range s.files {
			f.Rename(renamed)
		}
		s.vlan.Name = name + ".nmconnection"
		s.vlan.Set("connection", "id", name)
	}
	s.vlan.Set("vlan", "id", id)
	return nil
}

// writeMTU gives the devices under the top the same, but lowers none that serves another network too.
func (s *stack) writeMTU(want Values) error {
	number := func(mtu string) int { n, _ := strconv.Atoi(cmp.Or(mtu, "1500")); return n }
	shared := s.vlan != nil && s.carries(s.link)
	for _, f := range append(s.ports(), s.link, s.top) {
		switch {
		case f != s.top && shared && number(f.Get("ethernet", "mtu")) >= number(want[MTU]):
		case want[MTU] == "":
			f.Delete("ethernet", "mtu")
		default:
			f.Set("ethernet", "mtu", want[MTU])
		}
	}
	return nil
}
