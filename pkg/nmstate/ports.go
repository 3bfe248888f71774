package nmstate

import (
	"cmp"
	"slices"

	"agentgen/internal/shared/codes"
)

// port is one entry in a controller's list of ports.
type port struct {
	Ref
	// settings go to the section sectionName of the port's own profile.
	sectionName string
	settings    section
	// ovsPort is the OVS port that holds the interface.
	ovsPort string
}

func (i *iface) readPortNames(list value) {
	i.listsPorts = list.isSet()
	for _, v := range list.list() {
		i.ports = append(i.ports, port{Ref: v.ref()})
	}
}

// linkPorts ties each port to its controller, whichever of them names the other, and adds the ports that are not listed.
func (d *decoder) linkPorts() {
	listed := slices.DeleteFunc(slices.Clone(d.ifaces), func(i *iface) bool { return !i.active() })
	claims := map[*iface]Ref{}
	for _, controller := range listed {
		controller.addOwnOVSInterface()
		for _, p := range controller.ports {
			controller.claim(p, claims)
		}
	}
	for _, i := range listed {
		i.joinNamedController()
	}
	for _, i := range listed {
		i.checkPort()
		i.copyMACAddress()
	}
	d.checkLoops()
}

// addOwnOVSInterface gives an OVS bridge with no ports an internal interface of its own name, since it cannot exist empty.
func (i *iface) addOwnOVSInterface() {
	if i.Type != typeOVSBridge || i.Down || i.broken || len(i.ports) > 0 {
		return
	}
	name := Ref{i.Name, i.Pos}
	i.listsPorts = true
	i.ports = []port{{Ref: name, ovsPort: i.Name}}
	i.ovsPorts = []ovsPort{{Ref: name, profile: profile{"ovs-port": {}}}}
	if i.d.device(i.Name) == nil {
		i.d.imply(name, typeOVSInterface).profile.put("ovs-interface", "type", "internal")
	}
}

func (d *decoder) imply(name Ref, typ string) *iface {
	d.checkName(name, false)
	i := d.newInterface(name, typ)
	i.Implied = true
	d.add(i)
	return i
}

// claim makes p a port of the controller i. claims records where each port was first named.
func (i *iface) claim(p port, claims map[*iface]Ref) {
	if p.Text == "" {
		return
	}
	member := i.d.device(p.Text)
	if member == nil {
		member = i.d.imply(p.Ref, typeEthernet)
	}
	switch first := member.master; {
	case !member.active():
		i.d.findings.Warnf(p.Pos, codes.NMStateIgnored, "port %q is left out of %q: its state is %s", p.Text, i.Name, member.state).
			WithValue(p.Text).Also(member.Pos, "listed here").Fix("set its state to up, or take it off the list of ports")
		return
	case first != nil && i.Down && first != i:
		return
	case first != nil && (first == i || !first.Down):
		i.d.errorf(p.Pos, codes.NMStatePortConflict, "%q is a port of %q and again of %q", p.Text, first.Name, i.Name).WithValue(p.Text).
			Also(claims[member].Pos, "first named here").Fix("an interface can be a port only once")
		return
	}
	member.master, member.ovsPort, claims[member] = i, p.ovsPort, p.Ref
	switch {
	case p.settings == nil:
	case !member.MatchByMAC:
		member.profile[p.sectionName] = p.settings
	case len(p.settings) > 0:
		i.d.findings.Warnf(p.Pos, codes.NMStateIgnored, "the settings of port %q have no effect: nmstate writes none for a port that is found by MAC address", p.Text).
			WithValue(p.Text).Fix("remove \"identifier: mac-address\" from the port, and map its name to the MAC")
	}
}

// joinNamedController follows an interface's own "controller" key. nmstate does so only for one that is up.
func (i *iface) joinNamedController() {
	ref := i.controllerRef
	if ref.Text == "" || i.Down || i.master != nil && i.master.Name == ref.Text {
		return
	}
	refuse := func(code, problem, fix string) {
		i.d.errorf(ref.Pos, code, "%q cannot join controller %q: %s", i.Name, ref.Text, problem).WithValue(ref.Text).Fix("%s", fix)
	}
	controller := cmp.Or(i.d.byName[ifaceKey{ref.Text, true}], i.d.device(ref.Text))
	switch {
	case controller == nil && i.d.gaps, controller != nil && controller.broken:
	case controller == nil || !controller.active():
		refuse(codes.NMStateUnknownInterface, "the document configures no such interface", "add it, or correct the name")
	case i.master != nil:
		refuse(codes.NMStatePortConflict, i.master.Name+" lists it as a port", "an interface can be a port only once")
	case !ifaceTypes[controller.Type].controller:
		refuse(codes.NMStatePortConflict, "a "+controller.Type+" has no ports", "name a bond, bridge or VRF")
	case controller.listsPorts:
		refuse(codes.NMStatePortConflict, "its list of ports leaves this one out", "add it to that list")
	default:
		i.master, i.ovsPort = controller, i.Name
	}
}

func (i *iface) checkPort() {
	inOVS := i.master != nil && i.master.Type == typeOVSBridge
	if inOVS || i.Type == typeOVSBridge {
		readOVSDB(i.profile, i.ovsDB.object())
	} else {
		i.ovsDB.ignored("the interface is not part of an OVS bridge", "remove it")
	}
	if i.Type == typeOVSInterface && !inOVS && !i.d.gaps {
		i.conflict(i.Pos, "is an ovs-interface that no OVS bridge has as a port", "add it to the ports of an ovs-bridge")
	}
	if i.master == nil {
		return
	}
	if f := cmp.Or(i.v4.ifEnabled(), i.v6.ifEnabled()); f != nil && !i.holdsIP() && !i.Down {
		i.d.errorf(f.pos, codes.NMStateIPOnPort, "%q has %s enabled, but is a port of %q", i.Name, f.name(), i.master.Name).WithValue(i.Name).
			Also(i.master.Pos, "its controller").Fix("set \"enabled: false\" on the port, and put addresses or DHCP on the controller")
	}
	if i.Type == typeInfiniBand && i.master.Type != typeOVSBridge && i.master.profile["bond"]["mode"] != "active-backup" && !i.master.broken {
		i.conflict(i.Pos, "is InfiniBand, which can only be a port of an active-backup bond", "change the controller's type or mode")
	}
}

func (i *iface) copyMACAddress() {
	from := i.copyMAC.text()
	source := i.d.device(from)
	switch {
	case from == "":
	case i.Type != typeBond && i.Type != typeLinuxBridge && i.Type != typeOVSInterface:
		i.copyMAC.ignored("only a bond, a linux-bridge or an ovs-interface copies a MAC", "set mac-address")
	case source != nil && cmp.Or(source.permanentMAC, source.MAC.Text) != "":
		i.copiedMAC = cmp.Or(source.permanentMAC, source.MAC.Text)
	case !i.d.gaps:
		i.copyMAC.invalid(codes.NMStateUnknownInterface, "names no interface that has a mac-address in this document").
			Fix("list that interface with its mac-address: nothing is read from the hardware")
	}
}

// checkLoops finds interfaces that lie, through their controllers or their parents, on themselves.
func (d *decoder) checkLoops() {
	for _, next := range []func(*iface) *iface{
		func(i *iface) *iface { return i.master },
		func(i *iface) *iface { return d.device(i.Parent.Text) },
	} {
		reachedFrom := map[*iface]*iface{}
		for _, start := range d.ifaces {
			i := start
			for ; i != nil && reachedFrom[i] == nil; i = next(i) {
				reachedFrom[i] = start
			}
			if i != nil && reachedFrom[i] == start {
				i.conflict(i.Pos, "is stacked on itself", "check each base-iface and each list of ports")
			}
		}
	}
	for _, i := range d.ifaces {
		parent := d.device(i.Parent.Text)
		switch {
		case parent == nil || parent == i || i.Down:
		case parent == i.master:
			i.conflict(i.Parent.Pos, "is a port of its own base-iface", "take it off that list of ports")
		case parent.state == "absent" && parent.Type != typeEthernet && parent.Type != "":
			i.conflict(i.Parent.Pos, "lies on "+parent.Name+", whose state is absent", "bring the parent up, or remove both")
		}
	}
}
