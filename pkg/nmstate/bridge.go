package nmstate

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/codes"
)

var bridgeOptions = []setting{
	{"group-addr", "group-address", groupAddress},
	{"hash-max", "multicast-hash-max", powerOfTwo(1, 1<<31)},
	{"mac-ageing-time", "ageing-time", uint32Text},
	{"multicast-last-member-count", "", uint32Text},
	{"multicast-last-member-interval", "", uint64Text},
	{"multicast-membership-interval", "", uint64Text},
	{"multicast-querier", "", value.flag},
	{"multicast-querier-interval", "", uint64Text},
	{"multicast-query-interval", "", uint64Text},
	{"multicast-query-response-interval", "", uint64Text},
	{"multicast-query-use-ifaddr", "", value.flag},
	{"multicast-router", "", numbered("disabled", "auto", "enabled")},
	{"multicast-snooping", "", value.flag},
	{"multicast-startup-query-count", "", uint32Text},
	{"multicast-startup-query-interval", "", uint64Text},
	{"vlan-default-pvid", "", between(0, maxVLAN)},
	{"vlan-protocol", "", func(v value) string { return strings.Replace(v.oneOf("802.1q", "802.1ad"), "q", "Q", 1) }},
}

var stpOptions = []setting{
	{"enabled", "stp", value.flag},
	{"forward-delay", "", between(2, 30)},
	{"hello-time", "", between(1, 10)},
	{"max-age", "", between(6, 40)},
	{"priority", "", uint16Text},
}

var bridgePortOptions = []setting{
	{"stp-hairpin-mode", "hairpin-mode", value.flag},
	{"stp-path-cost", "path-cost", uint16Text},
	{"stp-priority", "priority", between(0, 63)},
}

// groupAddress is written with colons. nmstate writes it as a list of bytes, which NetworkManager refuses.
func groupAddress(v value) string {
	mac := v.mac()
	if last, linkLocal := strings.CutPrefix(mac, "01:80:C2:00:00:0"); mac != "" && (!linkLocal || strings.Contains("123", last)) {
		v.invalid(codes.NMStateInvalidAddress, "is not a bridge group address").Fix("write 01:80:C2:00:00:00, or end it in 04 to 0F")
	}
	return mac
}

func forwardMask(v value) string {
	const neverForwarded = 0b111
	mask, ok := v.number(0, math.MaxUint16)
	if !ok {
		return ""
	}
	if mask&neverForwarded != 0 {
		v.invalid(codes.NMStateInvalidValue, "asks to forward STP, pause or LACP frames").Fix("clear the lowest three bits")
	}
	return itoa(mask)
}

func readBridge(i *iface, o *object) {
	s := i.profile.section("bridge")
	ports := o.get("port", "ports")
	filtering := false
	for _, v := range ports.list() {
		filtering = i.readBridgePort(v.object()) || filtering
	}
	if i.listsPorts = ports.isSet(); i.listsPorts {
		s["vlan-filtering"] = strconv.FormatBool(filtering)
	}

	options := o.get("options").object()
	options.copyTo(s, bridgeOptions)
	options.skip("gc-timer", "hello-timer")
	// "nmstatectl show" prints the mask under both its names.
	mask, short := forwardMask(options.get("group-forward-mask")), options.get("group-fwd-mask")
	shortMask := forwardMask(short)
	if mask != "" && shortMask != "" && mask != shortMask {
		short.invalid(codes.NMStateConflict, "differs from group-forward-mask, which is the same setting").Fix("keep one of them")
	}
	s.set("group-forward-mask", cmp.Or(mask, shortMask))
	if cmp.Or(s["vlan-default-pvid"], "1") != "1" && !filtering {
		options.get("vlan-default-pvid").invalid(codes.NMStateConflict, "needs VLAN filtering").Fix("give a port a vlan setting, or remove it")
	}
	stp := options.get("stp").object()
	stp.copyTo(s, stpOptions)
	stp.close()
	options.close()
	o.close()
}

// readBridgePort reports whether the port filters by VLAN.
func (i *iface) readBridgePort(o *object) bool {
	p := port{Ref: o.need("name").ref(), sectionName: "bridge-port", settings: section{}}
	o.copyTo(p.settings, bridgePortOptions)
	block := o.get("vlan")
	vlans := readPortVLANs(block.object())
	o.close()

	ranges := vlans.trunk
	if vlans.tag > 0 {
		ranges = append(ranges, vlanRange{first: vlans.tag, last: vlans.tag, suffix: " pvid untagged"})
	}
	if vlans.mode != "" {
		p.settings.set("vlans", joinRanges(ranges))
	} else if len(ranges) > 0 && block.node.Get("mode").IsNull() {
		block.ignored("it has no mode", "add \"mode: access\" or \"mode: trunk\"")
	}
	if vlans.mode == "trunk" && vlans.tag > 0 && overlap(ranges) && !overlap(vlans.trunk) {
		i.conflict(block.node.Pos, "has a port whose native tag is among its trunk-tags too", "take the tag out of trunk-tags")
	}
	i.ports = append(i.ports, p)
	return block.isSet() && len(block.node.Pairs) > 0
}

// portVLANs is the vlan block of a port, on either kind of bridge.
type portVLANs struct {
	mode   string
	tag    int64
	tagged bool
	trunk  []vlanRange
}

type vlanRange struct {
	first, last int64
	suffix      string
}

func readPortVLANs(o *object) portVLANs {
	before := o.d.errors
	var p portVLANs
	mode, trunk := o.get("mode"), o.get("trunk-tags")
	p.mode = mode.oneOf("access", "trunk")
	p.tag, p.tagged = o.get("tag").number(0, maxVLAN)
	native := o.get("enable-native").boolOr(false)
	for _, v := range trunk.list() {
		p.trunk = append(p.trunk, readTrunkTag(v.object()))
	}
	o.close()
	switch {
	case o.d.errors > before:
	case p.mode == "trunk" && !trunk.isSet():
		mode.invalid(codes.NMStateConflict, "needs trunk-tags").Fix("list the VLANs that the port carries")
	case p.mode == "trunk" && p.tag > 0 && !native:
		mode.invalid(codes.NMStateConflict, "takes a tag only as its native VLAN").Fix("add \"enable-native: true\", or remove the tag")
	case p.mode == "access" && (native || len(p.trunk) > 0):
		mode.invalid(codes.NMStateConflict, "takes neither enable-native nor trunk-tags").Fix("remove them, or use the mode trunk")
	case overlap(p.trunk):
		o.d.errorf(trunk.node.Pos, codes.NMStateConflict, "trunk-tags names a VLAN twice").Fix("make the ids and ranges distinct")
	}
	return p
}

func readTrunkTag(o *object) vlanRange {
	var r vlanRange
	if span := o.get("id-range").object(); span.isSet() {
		last := span.need("max")
		r.first, _ = span.need("min").number(0, maxVLAN)
		r.last, _ = last.number(r.first, maxVLAN)
		span.close()
		if id := o.get("id"); id.isSet() {
			id.invalid(codes.NMStateConflict, "shares its item with id-range").Fix("give each an item of its own")
		}
	} else {
		r.first, _ = o.need("id").number(0, maxVLAN)
		r.last = r.first
	}
	o.close()
	return r
}

func sortedRanges(ranges []vlanRange) []vlanRange {
	return slices.SortedStableFunc(slices.Values(ranges), func(a, b vlanRange) int { return cmp.Compare(a.first, b.first) })
}

func overlap(ranges []vlanRange) bool {
	ranges = sortedRanges(ranges)
	for n := 1; n < len(ranges); n++ {
		if ranges[n].first <= ranges[n-1].last {
			return true
		}
	}
	return false
}

func joinRanges(ranges []vlanRange) string {
	var parts []string
	for _, r := range sortedRanges(ranges) {
		text := itoa(r.first)
		if r.last != r.first {
			text += "-" + itoa(r.last)
		}
		parts = append(parts, text+r.suffix)
	}
	return strings.Join(parts, ",")
}
