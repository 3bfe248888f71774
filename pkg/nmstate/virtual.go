package nmstate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"agentgen/internal/shared/codes"
)

const maxVLAN = 4094

func (i *iface) readParent(s section, v value) {
	i.Parent = v.ref()
	s.set("parent", i.Parent.Text)
}

func readVLAN(i *iface, o *object) {
	const reorderHeaders, gvrp, looseBinding, mvrp = 1, 2, 4, 8
	s := i.profile.section("vlan")
	i.readParent(s, o.need("base-iface"))
	id, ok := o.need("id").number(0, maxVLAN)
	if ok {
		i.VLANIDPos = o.get("id").node.Pos
	}
	i.VLANID, s["id"] = int(id), itoa(id)
	if protocol := o.get("protocol").oneOf("802.1q", "802.1ad"); protocol == "802.1ad" {
		s["protocol"] = protocol
	}
	flags := map[string]int64{"gvrp": gvrp, "mvrp": mvrp}[o.get("registration-protocol").oneOf("gvrp", "mvrp", "none")]
	if o.get("reorder-headers").boolOr(true) {
		flags |= reorderHeaders
	}
	if o.get("loose-binding").boolOr(false) {
		flags |= looseBinding
	}
	s["flags"] = itoa(flags)
	o.delegate("ingress-qos-map", "egress-qos-map")
	o.close()
}

func readVXLAN(i *iface, o *object) {
	s := i.profile.section("vxlan")
	i.readParent(s, o.get("base-iface"))
	s.set("id", between(0, 1<<24-1)(o.need("id")))
	o.copyTo(s, []setting{
		{"learning", "", value.flag},
		{"local", "", value.addrText},
		{"remote", "", value.addrText},
		{"destination-port", "", uint16Text},
	})
	o.close()
}

func readMACVLAN(i *iface, o *object) {
	// NetworkManager numbers the modes in this order, from 1.
	modes := []string{"vepa", "bridge", "private", "passthru", "source"}
	s := i.profile.section("macvlan")
	i.readParent(s, o.need("base-iface"))
	mode := o.need("mode").oneOf(modes...)
	s["mode"] = strconv.Itoa(slices.Index(modes, mode) + 1)
	s["tap"] = strconv.FormatBool(i.Type == "mac-vtap")
	promiscuous := o.get("promiscuous", "accept-all-mac")
	s.set("promiscuous", promiscuous.flag())
	if s["promiscuous"] == "false" && mode != "passthru" && mode != "" {
		promiscuous.invalid(codes.NMStateConflict, "is possible only in passthru mode").Fix("remove it, or change the mode")
	}
	o.close()
}

func readVRF(i *iface, o *object) {
	i.profile.put("vrf", "table", between(1, math.MaxUint32)(o.need("route-table-id")))
	i.readPortNames(o.get("port", "ports"))
	o.close()
}

func readInfiniBand(i *iface, o *object) {
	const wholePort = 0xffff
	s := i.profile.section("infiniband")
	s.set("transport-mode", cmp.Or(o.need("mode").oneOf("datagram", "connected"), "datagram"))
	i.readParent(s, o.get("base-iface"))
	pkey := o.get("pkey")
	key, ok := pkey.number(0, wholePort)
	if ok && key != wholePort {
		s["p-key"] = itoa(key)
	}
	switch name := fmt.Sprintf("%s.%04x", s["parent"], key); {
	case !o.close() || ok != pkey.isSet():
	case (s["p-key"] == "") != (s["parent"] == ""):
		i.conflict(o.node.Pos, "has only one of base-iface and pkey", "a partition needs both, and a whole port neither")
	case s["parent"] != "" && i.Name != name && !i.MatchByMAC:
		i.d.badName(Ref{i.Name, i.Pos}, "is not the name that the kernel gives this partition", "name it "+name)
	}
}

func readVeth(i *iface, o *object) {
	o.lenient = true
	i.vethPeer = o.need("peer").ref()
	o.close()
	i.Type = typeEthernet
	if i.vethPeer.Text != "" {
		i.Type = typeVeth
		if i.MatchByMAC {
			i.conflict(i.vethPeer.Pos, "is one end of a pair, which has to be made by name", "remove \"identifier: mac-address\"")
		}
		i.profile.put("veth", "peer", i.vethPeer.Text)
	}
}

// vethPeerProfile returns the profile for the far end of a pair, when the document does not list it.
func (i *iface) vethPeerProfile() profile {
	peer := i.vethPeer.Text
	if peer == "" || i.d.device(peer) != nil {
		return nil
	}
	i.d.checkName(i.vethPeer, false)
	p := profile{"veth": {"peer": i.Name}, "ipv4": (&family{}).render(), "ipv6": (&family{is6: true, listed: true}).render()}
	p.identify(peer, peer, typeVeth, typeVeth, !i.Down)
	return p
}
