package nmstate

import (
	"regexp"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/yamltree"
)

// ovsPort is a port of an OVS bridge. It has a profile of its own, between the bridge and one interface or a bond of them.
type ovsPort struct {
	Ref
	profile profile
	bond    bool
}

func readOVSBridge(i *iface, o *object) {
	s := i.profile.section("ovs-bridge")
	options := o.get("options").object()
	options.copyTo(s, []setting{
		{"stp", "stp-enable", ovsSTP},
		{"rstp", "rstp-enable", value.flag},
		{"mcast-snooping-enable", "", value.flag},
		{"fail-mode", "", words("secure", "standalone", "")},
		{"datapath", "datapath-type", words("system", "netdev", "")},
	})
	options.close()
	o.get("allow-extra-patch-ports").flag()
	ports := o.get("port", "ports")
	i.listsPorts = ports.isSet()
	for _, v := range ports.list() {
		i.readOVSPort(v.object())
	}
	o.close()
	if i.MAC.Text != "" {
		i.conflict(i.MAC.Pos, "is an OVS bridge, which has no MAC address", "set it on the bridge's ovs-interface")
	}
}

// ovsSTP reads a boolean, or a Linux bridge's block, of which only "enabled" applies.
func ovsSTP(v value) string {
	if !v.isSet() || v.node.Kind != yamltree.Mapping {
		return v.flag()
	}
	o := v.object()
	defer o.close()
	for _, timer := range stpOptions[1:] {
		o.get(timer.key).ignored("the keyfile of an OVS bridge carries none", "remove it")
	}
	return o.get("enabled").flag()
}

func (i *iface) readOVSPort(o *object) {
	p := ovsPort{Ref: o.need("name").ref(), profile: profile{}}
	s := p.profile.section("ovs-port")
	vlans := readPortVLANs(o.get("vlan").object())
	s.set("vlan-mode", vlans.mode)
	s.set("trunks", joinRanges(vlans.trunk))
	if vlans.tagged {
		s["tag"] = itoa(vlans.tag)
	}
	bond := o.get("link-aggregation").object()
	if p.bond = bond.isSet(); p.bond {
		i.d.checkName(p.Ref, true)
		i.readOVSBond(p, bond)
	} else {
		i.ports = append(i.ports, port{Ref: p.Ref, ovsPort: p.Text})
	}
	o.close()
	i.ovsPorts = append(i.ovsPorts, p)
}

func (i *iface) readOVSBond(p ovsPort, o *object) {
	s := p.profile["ovs-port"]
	switch mode := o.get("mode").oneOf("active-backup", "balance-slb", "balance-tcp", "lacp"); mode {
	case "lacp":
		s["lacp"] = "active"
	case "balance-tcp":
		s["lacp"], s["bond-mode"] = "active", mode
	case "active-backup", "balance-slb":
		s["lacp"], s["bond-mode"] = "off", mode
	}
	o.copyTo(s, []setting{{"bond-updelay", "", uint32Text}, {"bond-downdelay", "", uint32Text}})
	readOVSDB(p.profile, o.get("ovs-db").object())
	for _, v := range o.get("port", "ports").list() {
		member := v.object()
		member.lenient = true
		i.ports = append(i.ports, port{Ref: member.need("name").ref(), ovsPort: p.Text})
		member.close()
	}
	o.close()
}

// ovsKey matches the keys that NetworkManager stores and that need no escaping in a keyfile.
var ovsKey = regexp.MustCompile(`^[A-Za-z0-9_+/.:-]+$`)

func readOVSDB(p profile, o *object) {
	for _, table := range [][2]string{{"external_ids", "ovs-external-ids"}, {"other_config", "ovs-other-config"}} {
		entries := o.get(table[0])
		if !entries.is(yamltree.Mapping) {
			continue
		}
		for _, pair := range entries.node.Pairs {
			if !ovsKey.MatchString(pair.Key) {
				o.d.errorf(pair.KeyPos, codes.NMStateInvalidName, "%s cannot be a key of %s", yamltree.QuoteKey(pair.Key), table[0]).
					Fix("use letters, digits, hyphens, underscores and dots")
			} else if !pair.Value.IsNull() {
				p.section(table[1]).set("data."+pair.Key, value{d: o.d, key: pair.Key, node: pair.Value}.text())
			}
		}
	}
	o.close()
}

func readOVSPatch(i *iface, o *object) {
	i.profile.put("ovs-interface", "type", "internal")
	if !o.isSet() {
		return
	}
	i.profile.put("ovs-interface", "type", "patch")
	i.profile.put("ovs-patch", "peer", o.need("peer").text())
	o.close()
	if i.MTU != 0 || i.v4.Enabled || i.v6.Enabled {
		i.conflict(o.node.Pos, "is a patch port, which takes neither an MTU nor IP", "move them to an internal ovs-interface")
	}
}

func readDPDK(i *iface, o *object) {
	if !o.isSet() {
		return
	}
	if i.profile["ovs-patch"] != nil {
		i.conflict(o.node.Pos, "has both patch and dpdk", "keep one of them")
	}
	i.profile.put("ovs-interface", "type", "dpdk")
	s := i.profile.section("ovs-dpdk")
	s.set("devargs", o.need("devargs").text())
	s.set("n-rxq", uint32Text(o.get("rx-queue", "n_rxq")))
	o.copyTo(s, []setting{{"n_rxq_desc", "n-rxq-desc", powerOfTwo(0, 4096)}, {"n_txq_desc", "n-txq-desc", powerOfTwo(0, 4096)}})
	o.close()
}
