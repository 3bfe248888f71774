package nmstate

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/yamltree"
)

// readLink reads the settings below IP that any type of interface may have.
func (i *iface) readLink(o *object) {
	o.skip("driver", "min-mtu", "max-mtu")
	o.delegate("pci-address", "alt-names")
	i.controllerRef = o.get("controller").ref()
	i.ovsDB = o.get("ovs-db")
	if description := o.get("description"); description.isSet() {
		i.profile.section("user").set("nmstate.interface.description", description.text())
	}
	if dispatch := o.get("dispatch"); dispatch.isSet() {
		i.conflict(dispatch.node.Pos, "has dispatch scripts, which keyfiles cannot carry", "install the script with a MachineConfig under openshift/")
	}
	promiscuous := o.get("accept-all-mac-addresses")
	if bit := promiscuous.bit(); i.Type == typeInfiniBand || i.Type == typeLoopback {
		promiscuous.ignored("a "+i.Type+" interface has no such setting", "remove it")
	} else if i.Type != typeVRF || bit == "1" {
		i.profile.put("ethernet", "accept-all-mac-addresses", bit)
	}
	lldp := o.get("lldp").object()
	i.profile.put("connection", "lldp", lldp.need("enabled").bit())
	lldp.skip("neighbors")
	lldp.close()

	i.readMTU(o.get("mtu"))
	i.readMPTCP(o.get("mptcp").object())
	i.read8021X(o.get("802.1x").object())
	i.readEthtool(o.get("ethtool").object())
}

func (i *iface) readMTU(v value) {
	mtu, ok := v.number(0, math.MaxInt32)
	if !ok {
		return
	}
	if mtu > 0 && mtu < 68 {
		v.invalid(codes.NMStateInvalidValue, "is below 68, the least for IPv4").Fix("write 1500, or 9000 for jumbo frames")
		return
	}
	switch i.Type {
	case typeLoopback, typeOVSBridge:
		v.ignored("the keyfile of a "+i.Type+" carries none", "remove it, or set it on the interfaces that carry the traffic")
		return
	case typeInfiniBand:
		i.profile.put("infiniband", "mtu", itoa(mtu))
	default:
		i.profile.put("ethernet", "mtu", itoa(mtu))
	}
	i.MTU, i.MTUPos = int(mtu), v.node.Pos
}

func (i *iface) readMPTCP(o *object) {
	const disabled, withoutDefaultRoute = 0x01, 0x08
	bits := map[string]int64{"signal": 0x10, "subflow": 0x20, "backup": 0x40, "fullmesh": 0x80}
	list := o.get("address-flags")
	o.close()
	if !list.isSet() {
		return
	}
	var flags int64
	for _, v := range list.list() {
		flags |= bits[v.oneOf(slices.Sorted(maps.Keys(bits))...)] | withoutDefaultRoute
	}
	if flags&bits["signal"] != 0 && flags&bits["fullmesh"] != 0 {
		i.conflict(list.node.Pos, "has both the signal and the fullmesh flag", "keep one of them")
	}
	i.profile.put("connection", "mptcp-flags", itoa(cmp.Or(flags, disabled)))
}

func (i *iface) read8021X(o *object) {
	if !o.isSet() {
		return
	}
	o.lenient = true
	s := i.profile.section("802-1x")
	o.copyTo(s, []setting{
		{"identity", "", value.text},
		{"ca-cert", "", value.text},
		{"client-cert", "", value.text},
		{"private-key", "", value.text},
		{"private-key-password", "", password},
		{"password", "", password},
		{"phase2-auth", "", words("pap", "chap", "mschap", "mschapv2", "gtc", "otp", "md5", "tls")},
	})
	methods := o.need("eap-methods")
	if methods.isSet() && methods.node.Kind == yamltree.Sequence && len(methods.node.Items) == 0 {
		o.missing = append(o.missing, "an item in eap-methods")
	}
	for _, v := range methods.list() {
		method := v.oneOf(slices.Sorted(maps.Keys(eapNeeds))...)
		s["eap"] += method + ";"
		for _, key := range eapNeeds[method] {
			o.need(key)
		}
	}
	o.close()
}

// eapNeeds gives the keys without which NetworkManager refuses each EAP method.
var eapNeeds = map[string][]string{
	"tls":  {"client-cert", "private-key"},
	"peap": {"identity", "phase2-auth"},
	"ttls": {"identity", "phase2-auth"},
	"leap": {"identity"}, "md5": {"identity"}, "pwd": {"identity"},
	"fast": nil, "external": nil,
}

// password reads a secret. "nmstatectl show" prints a marker in its place, which would never authenticate.
func password(v value) string {
	v.secret = true
	text := v.text()
	if text == "<_password_hid_by_nmstate>" {
		v.d.errorf(v.node.Pos, codes.NMStateInvalidValue, "%s is the marker that nmstatectl prints for a hidden password", v.key).Fix("write the real one")
	}
	return text
}

func readEthernet(i *iface, o *object) {
	auto := o.get("auto-negotiation")
	speed, duplex := o.get("speed"), o.get("duplex")
	negotiate, speedText, duplexText := auto.flag(), uint32Text(speed), duplex.oneOf("full", "half")
	i.profile.put("ethernet", "auto-negotiate", negotiate)
	readSRIOV(i, o.get("sr-iov").object())
	switch fixed := cmp.Or(speed.node, duplex.node); {
	case !o.close() || fixed == nil:
	case negotiate == "false" && speed.isSet() != duplex.isSet():
		i.conflict(fixed.Pos, "fixes only one of speed and duplex", "set both, or neither")
	case negotiate == "false":
		i.profile.put("ethernet", "speed", speedText)
		i.profile.put("ethernet", "duplex", duplexText)
	case !auto.isSet():
		value{d: i.d, key: "a fixed speed or duplex", node: fixed}.ignored("the link is negotiated", "add \"auto-negotiation: false\"")
	}
}

func readSRIOV(i *iface, o *object) {
	if !o.isSet() {
		return
	}
	s := section{}
	total, counted := o.get("total-vfs").number(0, math.MaxUint16)
	if counted {
		s["total-vfs"] = itoa(total)
	}
	s.set("autoprobe-drivers", o.get("drivers-autoprobe").bit())
	for _, v := range o.get("vfs").list() {
		vf := v.object()
		idValue := vf.need("id")
		id, ok := idValue.number(0, math.MaxUint16)
		settings := readVF(vf)
		_, taken := s["vf."+itoa(id)]
		switch {
		case !ok:
		case taken:
			idValue.invalid(codes.NMStateConflict, "is given to two virtual functions").Fix("list each once")
		case counted && id >= total:
			idValue.invalid(codes.NMStateConflict, "is beyond total-vfs").Fix("virtual functions count from 0: raise total-vfs to %d", id+1)
		default:
			s.set("vf."+itoa(id), settings)
		}
	}
	o.close()
	if !counted || total > 0 {
		i.profile["sriov"] = s
	}
}

func readVF(o *object) string {
	o.skip("iface-name")
	var parts []string
	for _, f := range []setting{
		{"mac-address", "mac", value.mac},
		{"spoof-check", "", value.flag},
		{"trust", "", value.flag},
		{"min-tx-rate", "", uint32Text},
		{"max-tx-rate", "", uint32Text},
	} {
		if text := f.read(o.get(f.key)); text != "" {
			parts = append(parts, cmp.Or(f.to, f.key)+"="+text)
		}
	}
	id, qos, protocol := o.get("vlan-id"), o.get("qos"), o.get("vlan-proto")
	idText, qosText := between(0, 4095)(id), cmp.Or(between(0, 7)(qos), "0")
	suffix := strings.TrimPrefix(cmp.Or(protocol.oneOf("802.1q", "802.1ad"), "q"), "802.1")
	switch {
	case suffix == "ad" && cmp.Or(idText, "0") == "0" && qosText == "0":
		protocol.invalid(codes.NMStateConflict, "needs a VLAN").Fix("set vlan-id")
	case idText != "":
		parts = append(parts, "vlans="+idText+"."+qosText+"."+suffix)
	case !id.isSet() && qosText != "0":
		qos.ignored("the virtual function has no VLAN", "set vlan-id")
	}
	o.close()
	return strings.Join(parts, " ")
}
