package nmstate

import (
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
)

// bondModes are in the kernel's order.
var bondModes = []string{"balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"}

// BondModes lists the names of a bond's modes. Each one's index is the kernel's number for it.
func BondModes() []string { return slices.Clone(bondModes) }

var bondOptions = []setting{
	{"ad_actor_sys_prio", "", uint16Text},
	{"ad_actor_system", "", value.mac},
	{"ad_select", "", numbered("stable", "bandwidth", "count")},
	{"ad_user_port_key", "", between(0, 1023)},
	{"all_slaves_active", "", func(v value) string {
		return map[string]string{"dropped": "0", "delivered": "1"}[numbered("dropped", "delivered")(v)]
	}},
	{"arp_all_targets", "", numbered("any", "all")},
	{"arp_interval", "", uint32Text},
	{"arp_ip_target", "", arpTargets},
	{"arp_missed_max", "", uint8Text},
	{"arp_validate", "", numbered("none", "active", "backup", "all", "filter", "filter_active", "filter_backup")},
	{"downdelay", "", uint32Text},
	{"fail_over_mac", "", numbered("none", "active", "follow")},
	{"lacp_rate", "", numbered("slow", "fast")},
	{"lp_interval", "", uint32Text},
	{"miimon", "", uint32Text},
	{"min_links", "", uint32Text},
	{"num_grat_arp", "", uint8Text},
	{"num_unsol_na", "", uint8Text},
	{"packets_per_slave", "", uint16Text},
	{"primary", "", value.text},
	{"primary_reselect", "", numbered("always", "better", "failure")},
	{"resend_igmp", "", uint8Text},
	{"tlb_dynamic_lb", "", value.bit},
	{"updelay", "", uint32Text},
	{"use_carrier", "", value.bit},
	{"xmit_hash_policy", "", numbered("layer2", "layer3+4", "layer2+3", "encap2+3", "encap3+4", "vlan+srcmac")},
}

// bondOptionModes lists the options that work in some modes only, with the value that is harmless in the others.
// NetworkManager refuses the whole profile in the fatal modes, and drops the option in the rest.
var bondOptionModes = map[string]struct {
	harmless     string
	works, fatal []string
}{
	"ad_actor_sys_prio": {"65535", []string{"802.3ad"}, nil},
	"ad_actor_system":   {"00:00:00:00:00:00", []string{"802.3ad"}, nil},
	"ad_user_port_key":  {"0", []string{"802.3ad"}, nil},
	"arp_interval":      {"0", bondModes[:4], bondModes[5:]},
	"arp_validate":      {"none", bondModes[:4], nil},
	"lacp_rate":         {"slow", []string{"802.3ad"}, bondModes},
	"packets_per_slave": {"1", []string{"balance-rr"}, nil},
	"primary":           {"", []string{"active-backup", "balance-tlb", "balance-alb"}, bondModes},
	"tlb_dynamic_lb":    {"1", bondModes[5:], nil},
}

func arpTargets(v value) string {
	text := v.text()
	for target := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		if a, err := netip.ParseAddr(target); err != nil || !a.Is4() {
			v.invalid(codes.NMStateInvalidAddress, "is not a list of IPv4 addresses").Fix("write addresses joined by commas")
			return ""
		}
	}
	return text
}

func readBond(i *iface, o *object) {
	before := i.d.errors
	s := i.profile.section("bond")
	if s.set("mode", numbered(bondModes...)(o.need("mode"))); s["mode"] != "" {
		i.BondModePos = o.get("mode").node.Pos
	}
	i.readPortNames(o.get("port", "ports"))
	i.readBondPorts(o.get("ports-config"))

	options := o.get("options").object()
	options.copyTo(s, bondOptions)
	s.set("balance-slb", options.get("balance-slb", "balance_slb").bit())
	options.delegate("lacp_active", "ns_ip6_target")
	options.close()
	o.close()
	// 2 is the kernel's default, and older NetworkManagers do not know the option.
	if s["arp_missed_max"] == "2" {
		delete(s, "arp_missed_max")
	}
	if i.d.errors == before {
		i.checkBondModes(s, options)
		i.checkBondOptions(s, options)
	}
}

func (i *iface) checkBondModes(s section, options *object) {
	mode := s["mode"]
	for _, key := range slices.Sorted(maps.Keys(bondOptionModes)) {
		rule := bondOptionModes[key]
		if s[key] == "" || s[key] == rule.harmless || slices.Contains(rule.works, mode) {
			continue
		}
		fix := "remove it, or use the mode " + strings.Join(rule.works, " or ")
		if slices.Contains(rule.fatal, mode) {
			options.get(key).invalid(codes.NMStateBondOption, "does not fit a bond in mode "+mode).Fix("%s", fix)
		} else {
			options.get(key).ignored("the bond's mode is "+mode, fix)
		}
	}
}

func (i *iface) checkBondOptions(s section, options *object) {
	on := func(key string) bool { return s[key] != "" && s[key] != "0" }
	refuse := func(key, problem, fix string) {
		options.get(key).invalid(codes.NMStateBondOption, problem).Fix("%s", fix)
	}
	switch {
	case on("miimon") && on("arp_interval"):
		refuse("arp_interval", "cannot be used with miimon", "keep one way of watching the link")
	case on("arp_interval") && !on("arp_ip_target") && s["mode"] != "802.3ad":
		refuse("arp_interval", "needs arp_ip_target", "add the addresses to probe")
	case on("arp_ip_target") && !on("arp_interval"):
		refuse("arp_ip_target", "needs arp_interval", "add the time between probes, in milliseconds")
	}
	for _, key := range []string{"updelay", "downdelay"} {
		if on(key) && s["miimon"] == "0" {
			refuse(key, "needs miimon", "set miimon above 0, or remove the delay")
		}
	}
	if arp, na := s["num_grat_arp"], s["num_unsol_na"]; arp != "" && na != "" && arp != na {
		refuse("num_unsol_na", "differs from num_grat_arp, which is the same setting", "keep one of them")
	}
	if strings.HasPrefix(s["ad_actor_system"], "01:00:5E") {
		refuse("ad_actor_system", "is a multicast address", "use a unicast address")
	}
	if on("balance-slb") && (s["mode"] != "balance-xor" || s["xmit_hash_policy"] != "vlan+srcmac") {
		options.get("balance-slb", "balance_slb").invalid(codes.NMStateBondOption, "does not fit this bond").
			Fix("use the mode balance-xor with xmit_hash_policy vlan+srcmac")
	}
	if s["mode"] == "active-backup" && s["fail_over_mac"] == "active" && (i.MAC.Text != "" || i.copyMAC.isSet()) {
		refuse("fail_over_mac", "makes the bond follow its active port's MAC, but the bond is given one", "remove the bond's mac-address or copy-mac-from")
	}
	isPrimary := func(p port) bool { return p.Text == s["primary"] }
	if on("primary") && i.listsPorts && !slices.ContainsFunc(i.ports, isPrimary) {
		options.get("primary").ignored(s["primary"]+" is not a port of the bond", "name one of its ports")
	}
}

// readBondPorts reads ports-config, which lists the ports again, with settings for each.
func (i *iface) readBondPorts(list value) {
	if !list.isSet() {
		return
	}
	var ports []port
	queues := map[string]bool{}
	for _, v := range list.list() {
		o := v.object()
		o.lenient = true
		p := port{Ref: o.need("name").ref()}
		queueID := o.get("queue-id")
		priority, queue := between(math.MinInt32, math.MaxInt32)(o.get("priority")), uint16Text(queueID)
		o.close()
		if priority == "0" {
			priority = ""
		}
		ownQueue := queue != "" && queue != "0"
		if ownQueue && queues[queue] {
			queueID.invalid(codes.NMStateConflict, "is given to two ports").Fix("give each port its own")
		}
		queues[queue] = true
		if priority != "" || ownQueue {
			p.sectionName, p.settings = "bond-port", section{}
			p.settings.set("prio", priority)
			p.settings.set("queue-id", queue)
		}
		ports = append(ports, p)
	}
	if i.listsPorts && !slices.Equal(sortedNames(i.ports), sortedNames(ports)) {
		i.conflict(list.node.Pos, "names different ports in port and in ports-config", "list the same ports in both, or keep only ports-config")
	}
	i.ports, i.listsPorts = ports, true
}

func sortedNames(ports []port) []string {
	var names []string
	for _, p := range ports {
		names = append(names, p.Text)
	}
	slices.Sort(names)
	return names
}
