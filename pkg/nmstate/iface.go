package nmstate

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

const (
	typeBond         = "bond"
	typeEthernet     = "ethernet"
	typeInfiniBand   = "infiniband"
	typeLinuxBridge  = "linux-bridge"
	typeLoopback     = "loopback"
	typeOVSBridge    = "ovs-bridge"
	typeOVSInterface = "ovs-interface"
	typeVeth         = "veth"
	typeVLAN         = "vlan"
	typeVRF          = "vrf"

	loopbackName = "lo"
	// maxNameLength is the kernel's limit.
	maxNameLength = 15
)

// ifaceType is what differs between types of interface.
type ifaceType struct {
	// nmType is NetworkManager's name for the type. It is empty for one that is not rendered here.
	nmType string
	// block is the key that holds the type's own settings, and read reads it.
	block string
	read  func(*iface, *object)
	// needsBlock is set when the interface cannot be made without its block.
	needsBlock bool
	controller bool
}

var ifaceTypes = map[string]ifaceType{
	typeEthernet:     {nmType: "802-3-ethernet", block: "ethernet", read: readEthernet},
	typeVeth:         {nmType: "veth", block: "ethernet", read: readEthernet},
	typeBond:         {nmType: "bond", block: "link-aggregation", read: readBond, needsBlock: true, controller: true},
	typeLinuxBridge:  {nmType: "bridge", block: "bridge", read: readBridge, controller: true},
	typeOVSBridge:    {nmType: "ovs-bridge", block: "bridge", read: readOVSBridge, controller: true},
	typeOVSInterface: {nmType: "ovs-interface", block: "patch", read: readOVSPatch},
	typeVLAN:         {nmType: "vlan", block: "vlan", read: readVLAN, needsBlock: true},
	typeVRF:          {nmType: "vrf", block: "vrf", read: readVRF, needsBlock: true, controller: true},
	typeInfiniBand:   {nmType: "infiniband", block: "infiniband", read: readInfiniBand},
	"vxlan":          {nmType: "vxlan", block: "vxlan", read: readVXLAN, needsBlock: true},
	"mac-vlan":       {nmType: "macvlan", block: "mac-vlan", read: readMACVLAN, needsBlock: true},
	"mac-vtap":       {nmType: "macvlan", block: "mac-vtap", read: readMACVLAN, needsBlock: true},
	"dummy":          {nmType: "dummy"},
	typeLoopback:     {nmType: "loopback"},
	"hsr":            {block: "hsr"},
	"ipsec":          {block: "libreswan"},
	"ipvlan":         {block: "ipvlan"},
	"macsec":         {block: "macsec"},
}

var typeNames = slices.Sorted(maps.Keys(ifaceTypes))

// ifaceKey names an interface. OVS bridges are not kernel devices, and may share a name with one.
type ifaceKey struct {
	name      string
	ovsBridge bool
}

// iface is an interface while it is read. Settings that depend on nothing else go straight to its profile.
type iface struct {
	Interface
	d       *decoder
	profile profile
	state   string
	// broken is set when reading it found an error.
	broken      bool
	profileName Ref
	v4, v6      family
	waitIP      string
	// copyMAC names the interface whose permanentMAC, or else MAC, becomes copiedMAC.
	copyMAC                 value
	permanentMAC, copiedMAC string
	ovsDB                   value
	vethPeer                Ref

	// controllerRef is its own "controller" key. master is its controller however named, and ovsPort the OVS port between.
	controllerRef Ref
	master        *iface
	ovsPort       string

	// listsPorts is set when a controller has a list of ports, even an empty one.
	listsPorts bool
	ports      []port
	ovsPorts   []ovsPort
}

func (d *decoder) newInterface(name Ref, typ string) *iface {
	return &iface{
		Interface: Interface{Name: name.Text, Pos: name.Pos, Type: typ},
		d:         d, profile: profile{}, state: "up", v6: family{is6: true},
	}
}

// active reports whether the interface gets a profile.
func (i *iface) active() bool { return i.state != "absent" && i.state != "ignore" }

func (i *iface) family(is6 bool) *family {
	if is6 {
		return &i.v6
	}
	return &i.v4
}

// holdsIP reports whether the profile has IP sections. Most ports have none.
func (i *iface) holdsIP() bool {
	if i.master == nil {
		return i.controllerRef.Text == ""
	}
	return i.Type == typeOVSInterface || i.master.Type == typeVRF
}

// speaks reports whether the interface has one address family turned on.
func (i *iface) speaks(is6 bool) bool { return i.active() && i.holdsIP() && i.family(is6).Enabled }

func (i *iface) facts() Interface {
	facts := i.Interface
	facts.BondMode = i.profile["bond"]["mode"]
	if i.holdsIP() {
		facts.IPv4, facts.IPv6 = i.v4.IP, i.v6.IP
	}
	if i.master != nil {
		facts.Controller = i.master.Name
	}
	return facts
}

// device returns the kernel interface of that name, or nil.
func (d *decoder) device(name string) *iface { return d.byName[ifaceKey{name: name}] }

func (d *decoder) add(i *iface) {
	key := ifaceKey{i.Name, i.Type == typeOVSBridge}
	if first := d.byName[key]; first != nil {
		d.errorf(i.Pos, codes.NMStateDuplicateInterface, "interface %q is listed twice", i.Name).WithValue(i.Name).
			Also(first.Pos, "first listed here").Fix("merge the two entries, or rename one")
		first.broken = true
		return
	}
	d.byName[key] = i
	d.ifaces = append(d.ifaces, i)
}

func (d *decoder) readInterface(o *object) {
	if !o.isSet() {
		return
	}
	before := d.errors
	o.key = "an interface"
	i := d.newInterface(o.need("name").ref(), "")
	i.state = cmp.Or(o.get("state").oneOf("up", "down", "absent", "ignore", "unknown"), "up")
	i.Down = i.state == "down"
	typ := o.get("type")
	if i.active() {
		i.readSettings(o, typ)
	} else {
		i.Type = typ.text()
		o.open = true
	}
	o.close()
	i.broken = d.errors > before
	if i.Name != "" {
		d.add(i)
	}
}

func (i *iface) readType(o *object, v value) string {
	hasOwnBlock := func(name string) bool {
		block := ifaceTypes[name].block
		return block != "" && block != "ethernet" && o.node.Get(block) != nil
	}
	switch {
	case !v.isSet() && slices.ContainsFunc(typeNames, hasOwnBlock):
		o.need("type")
		return ""
	case v.isSet() && v.node.Text == "bridge":
		v.invalid(codes.NMStateInvalidValue, "is not known").Fix("write linux-bridge or ovs-bridge")
		return ""
	case v.isSet() && v.node.Text != "unknown":
		return v.oneOf(typeNames...)
	case i.Name == loopbackName:
		return typeLoopback
	}
	return typeEthernet
}

func (i *iface) readSettings(o *object, typ value) {
	i.Type = i.readType(o, typ)
	i.readIdentity(o)
	i.readLink(o)
	i.readIP(o)
	switch t := ifaceTypes[i.Type]; {
	case i.Type == "":
		for _, t := range ifaceTypes {
			o.skip(t.block)
		}
		o.skip("veth", "dpdk")
	case t.nmType == "":
		i.d.unsupported(typ.node.Pos, "type "+i.Type)
		o.skip(t.block)
	case t.needsBlock:
		t.read(i, o.need(t.block).object())
	case t.read != nil:
		t.read(i, o.get(t.block).object())
	}
	switch i.Type {
	case typeEthernet, typeVeth:
		readVeth(i, o.get("veth").object())
	case typeOVSInterface:
		readDPDK(i, o.get("dpdk").object())
	}
}

// readIdentity reads how the profile is named and how it finds its device.
func (i *iface) readIdentity(o *object) {
	identifier, mac := o.get("identifier"), o.get("mac-address")
	switch identifier.oneOf("name", "mac-address", "pci-address") {
	case "pci-address":
		i.d.unsupported(identifier.node.Pos, "identifier pci-address")
	case "mac-address":
		i.MatchByMAC = true
		mac = o.need("mac-address")
		if !slices.Contains([]string{"", typeEthernet, typeInfiniBand, typeVLAN}, i.Type) {
			identifier.invalid(codes.NMStateConflict, "cannot find a "+i.Type+", which has to be made by name").Fix("move it to the interface's ports")
		}
	}
	size := 6
	if i.Type == typeInfiniBand {
		size = 20
	}
	if text := mac.hardwareAddr(size); text != "" {
		i.MAC = Ref{strings.ToLower(text), mac.node.Pos}
	}
	i.permanentMAC = o.get("permanent-mac-address").hardwareAddr(size)
	i.copyMAC = o.get("copy-mac-from")
	if i.profileName = o.get("profile-name").ref(); i.profileName.Text != "" {
		i.d.checkFileName(i.profileName)
	}
	name := Ref{i.Name, i.Pos}
	switch {
	case i.Name == "":
	case i.MatchByMAC:
		i.d.checkFileName(name)
	case i.Type == typeLoopback && i.Name != loopbackName:
		i.d.badName(name, "is not the loopback's name", "name it lo, or use type dummy")
	default:
		i.d.checkName(name, i.Type == typeOVSBridge || i.Type == "ipsec" || o.node.Get("patch") != nil || o.node.Get("dpdk") != nil)
	}
}

func (d *decoder) badName(name Ref, problem, fix string) {
	d.errorf(name.Pos, codes.NMStateInvalidName, "%q %s", name.Text, problem).WithValue(name.Text).Fix("%s", fix)
}

func (d *decoder) checkFileName(name Ref) bool {
	const longest = 200
	if strings.ContainsAny(name.Text, "/\\\n\r\t") || strings.HasPrefix(name.Text, ".") || len(name.Text) > longest {
		d.badName(name, "cannot name a profile's file", "choose a short name with no slash, line break or leading dot")
		return false
	}
	return true
}

// checkName applies the rules for interface names. What only Open vSwitch sees may be longer than a kernel device's.
func (d *decoder) checkName(name Ref, ovsOnly bool) {
	odd := func(r rune) bool { return unicode.IsSpace(r) || r == ':' || r == '%' || r == ',' }
	switch {
	case strings.HasPrefix(name.Text, "sriov:"):
		d.badName(name, "can only be resolved on a running host", "write the virtual function's own name, such as ens1f0v0")
	case !d.checkFileName(name):
	case strings.ContainsFunc(name.Text, odd), slices.Contains([]string{"all", "default", "bonding_masters"}, name.Text):
		d.badName(name, "is not a valid interface name", "use letters, digits, dots, hyphens and underscores, and not the words all or default")
	case len(name.Text) > maxNameLength && !ovsOnly:
		d.badName(name, "is longer than the kernel's 15 characters", "shorten it; a VLAN may have any name, such as vlan100")
	}
}

// conflict reports settings of the interface that cannot hold together.
func (i *iface) conflict(at diag.Pos, problem, fix string) {
	i.d.errorf(at, codes.NMStateConflict, "interface %q %s", i.Name, problem).WithValue(i.Name).Fix("%s", fix)
}
