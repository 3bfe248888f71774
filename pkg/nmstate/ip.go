package nmstate

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// never is the timeout that NetworkManager takes as no timeout.
const never = "2147483647"

// family is the ipv4 or ipv6 block of an interface, with the routes, rules and name servers that land on it.
type family struct {
	IP
	is6 bool
	// listed is set when the document has the block.
	listed   bool
	pos      diag.Pos
	autoconf bool
	// autoTable is the table for routes from DHCP, or zero.
	autoTable     int64
	settings      section
	routes, rules []string
	// routeOptions go with routes.
	routeOptions []string
}

func familyName(is6 bool) string {
	if is6 {
		return "ipv6"
	}
	return "ipv4"
}

func (f *family) name() string { return familyName(f.is6) }

func (f *family) ifEnabled() *family {
	if f.Enabled {
		return f
	}
	return nil
}

// addressed reports whether the family gets an address, one way or the other.
func (f *family) addressed() bool { return f.Dynamic || len(f.Addresses) > 0 }

func (f *family) set(key, value string) {
	if f.settings == nil {
		f.settings = section{}
	}
	f.settings.set(key, value)
}

func (i *iface) readIP(o *object) {
	const leastForIPv6 = 1280
	i.waitIP = o.get("wait-ip").oneOf("any", "ipv4", "ipv6", "ipv4+ipv6")
	for _, f := range []*family{&i.v4, &i.v6} {
		block := o.get(f.name())
		f.read(block.object(), i)
		switch i.Type {
		case typeLoopback:
			i.completeLoopback(f)
		case typeOVSBridge:
			if f.addressed() {
				block.ignored("an OVS bridge holds no addresses", "move it to an ovs-interface that is a port of the bridge")
			}
			*f = family{is6: f.is6}
		}
	}
	if i.v6.Enabled && i.MTU > 0 && i.MTU < leastForIPv6 {
		i.conflict(i.MTUPos, "has an MTU below 1280, the least for IPv6", "raise the MTU, or turn IPv6 off")
	}
}

// completeLoopback gives the loopback its usual address, unless the document gives others.
func (i *iface) completeLoopback(f *family) {
	if f.listed && (!f.Enabled || f.Dynamic) {
		i.conflict(f.pos, "is the loopback, where "+f.name()+" can be neither off nor automatic", "remove the block, or list addresses in it")
	}
	f.listed, f.Enabled = true, true
	if len(f.Addresses) == 0 {
		usual := map[bool]string{false: "127.0.0.1/8", true: "::1/128"}[f.is6]
		f.Addresses = []Address{{netip.MustParsePrefix(usual), i.Pos}}
	}
}

// loopback returns lo, adding it if the document does not list it.
func (d *decoder) loopback(at diag.Pos) *iface {
	if lo := d.device(loopbackName); lo != nil {
		return lo
	}
	lo := d.imply(Ref{loopbackName, at}, typeLoopback)
	lo.completeLoopback(&lo.v4)
	lo.completeLoopback(&lo.v6)
	return lo
}

func (f *family) read(o *object, i *iface) {
	if !o.isSet() {
		return
	}
	before := o.d.errors
	f.listed, f.pos = true, o.node.Pos
	enabled := o.get("enabled")
	f.Enabled = enabled.boolOr(i.Type == typeLoopback)
	dhcp := o.get("dhcp").boolOr(false)
	f.autoconf = f.is6 && o.get("autoconf").boolOr(false)
	f.Dynamic = dhcp || f.autoconf
	for _, v := range o.get("address").list() {
		f.readAddress(v.object())
	}
	automatic := f.readAutomatic(o)
	o.skip("allow-extra-address")
	o.delegate("forwarding", "prefix-route-metric")
	o.close()

	switch {
	case o.d.errors > before:
	case !f.Enabled && f.addressed():
		report := o.d.findings.Warnf
		if !enabled.isSet() && !i.Down {
			report = o.d.errorf
		}
		report(f.pos, codes.NMStateNotEnabled, "%s of %q is not enabled, so its addresses and DHCP have no effect", f.name(), i.Name).
			WithValue(i.Name).Fix("set \"enabled: true\", or remove them")
	case f.Enabled && f.autoconf && !dhcp:
		o.d.errorf(o.node.Get("autoconf").Pos, codes.NMStateAutoconfWithoutDHCP, "%q has autoconf without dhcp, which NetworkManager cannot do", i.Name).
			WithValue(i.Name).Fix("set \"dhcp: true\" as well; for a static address set both to false")
	}
	if !f.Enabled {
		f.IP = IP{}
	}
	if f.Dynamic {
		for key, text := range automatic {
			f.set(key, text)
		}
	} else {
		f.AutoDNS, f.AutoGateway, f.autoTable = false, false, 0
	}
}

func (f *family) readAddress(o *object) {
	ip := o.need("ip")
	addr := ip.addr()
	most := int64(128)
	if !f.is6 && !addr.Is6() {
		most = 32
	}
	length, ok := o.need("prefix-length").number(0, most)
	lifetime := o.get("valid-life-time", "valid-left", "valid-lft").text()
	o.skip("preferred-life-time", "preferred-left", "preferred-lft", "mptcp-flags")
	if ip.isSet() && !addr.IsValid() {
		// "ip: 192.0.2.1/24" is one mistake, not two.
		o.missing = nil
	}
	o.close()
	switch {
	case !addr.IsValid() || !ok:
	case addr.Is6() != f.is6:
		ip.invalid(codes.NMStateInvalidAddress, "is in the "+f.name()+" block").Fix("move it to %s", familyName(!f.is6))
	case lifetime != "" && lifetime != "forever":
		ip.ignored("an address with a lifetime is taken to come from DHCP", "remove valid-life-time to make it static")
	case f.is6 && addr.IsLinkLocalUnicast():
		ip.ignored("the link-local address is always made by the host", "remove it")
	default:
		f.Addresses = append(f.Addresses, Address{netip.PrefixFrom(addr, int(length)), ip.node.Pos})
	}
}

// readAutomatic returns the settings that apply only under DHCP or autoconfiguration.
func (f *family) readAutomatic(o *object) section {
	f.AutoDNS = o.get("auto-dns").boolOr(true)
	gateway, routes := o.get("auto-gateway").boolOr(true), o.get("auto-routes").boolOr(true)
	sendHostname := o.get("dhcp-send-hostname").boolOr(true)
	s := section{
		"ignore-auto-dns":    strconv.FormatBool(!f.AutoDNS),
		"ignore-auto-routes": strconv.FormatBool(!routes),
		"never-default":      strconv.FormatBool(!gateway),
		"dhcp-send-hostname": strconv.FormatBool(sendHostname),
	}
	var ok bool
	if f.autoTable, ok = o.get("auto-route-table-id").number(0, math.MaxUint32); ok {
		s["route-table"] = itoa(f.autoTable)
	}
	f.AutoGateway = gateway && routes && cmp.Or(f.autoTable, mainTable) == mainTable
	s.set("route-metric", uint32Text(o.get("auto-route-metric")))

	custom := o.get("dhcp-custom-hostname")
	switch hostname := custom.text(); {
	case hostname == "":
	case !sendHostname:
		custom.ignored("dhcp-send-hostname is false", "remove one of the two")
	case !f.is6 && strings.Contains(hostname, "."):
		s["dhcp-fqdn"] = hostname
	default:
		s["dhcp-hostname"] = hostname
	}
	if f.is6 {
		f.readIPv6Identity(o, s)
		o.get("dhcp-client-id").ignored("it is a setting of ipv4", "write dhcp-duid")
		return s
	}
	id := cmp.Or(o.get("dhcp-client-id").text(), "ll")
	s["dhcp-client-id"] = cmp.Or(map[string]string{"ll": "mac", "iaid+duid": "duid"}[strings.ToLower(id)], id)
	for _, key := range []string{"dhcp-duid", "addr-gen-mode", "token"} {
		o.get(key).ignored("it is a setting of ipv6", "remove it")
	}
	return s
}

// validDUID matches what NetworkManager takes: one of its words, or three or more octets.
var validDUID = regexp.MustCompile(`^(lease|llt?|stable-(llt?|uuid)|[[:xdigit:]]{1,2}(:[[:xdigit:]]{1,2}){2,129}|([[:xdigit:]]{2}){3,130})$`)

func (f *family) readIPv6Identity(o *object, s section) {
	s["ra-timeout"], s["dhcp-iaid"] = never, "mac"
	duid := o.get("dhcp-duid")
	s["dhcp-duid"] = cmp.Or(duid.text(), "ll")
	if text := s["dhcp-duid"]; text == "LL" || text == "LLT" {
		s["dhcp-duid"] = strings.ToLower(text)
	}
	if f.Dynamic && !validDUID.MatchString(s["dhcp-duid"]) {
		duid.invalid(codes.NMStateInvalidValue, "is not one that NetworkManager can make").Fix("write ll, llt, stable-uuid, or the DUID as octets joined by colons")
	}
	private := strings.EqualFold(o.get("addr-gen-mode").oneOf("eui64", "stable-privacy", "EUI64", "STABLE-PRIVACY"), "stable-privacy")
	if private {
		f.set("addr-gen-mode", "1")
	}
	token := o.get("token")
	if token.text() == "" {
		return
	}
	switch a := token.addr(); {
	case !a.IsValid() || a.IsUnspecified():
	case !netip.MustParsePrefix("::/64").Contains(a):
		token.invalid(codes.NMStateInvalidAddress, "is not the lower half of an IPv6 address").Fix("write it like ::10")
	case private || o.get("autoconf").flag() == "false":
		token.invalid(codes.NMStateConflict, "needs autoconf with addr-gen-mode eui64").Fix("set those, or remove the token")
	default:
		s["token"] = a.String()
	}
}

func (f *family) method() string {
	switch {
	case f.Dynamic && f.is6 && !f.autoconf:
		return "dhcp"
	case f.Dynamic:
		return "auto"
	case len(f.Addresses) > 0:
		return "manual"
	case f.Enabled && f.is6:
		return "link-local"
	}
	return "disabled"
}

func (f *family) render() section {
	s := section{"method": f.method(), "dhcp-timeout": never}
	if f.is6 && f.listed {
		s["addr-gen-mode"] = "0"
	}
	maps.Copy(s, f.settings)
	for n, a := range f.Addresses {
		s["address"+strconv.Itoa(n)] = a.Prefix.String()
	}
	for n, route := range f.routes {
		s["route"+strconv.Itoa(n)] = route
		s["route"+strconv.Itoa(n)+"_options"] = f.routeOptions[n]
	}
	for n, rule := range f.rules {
		s["routing-rule"+strconv.Itoa(n)] = rule
	}
	return s
}
