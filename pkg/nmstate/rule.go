package nmstate

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// rule is one routing policy rule.
type rule struct {
	pos diag.Pos
	is6 bool
	// priority is -1 when unset.
	priority, table int64
	iif             Ref
	// text is the rule in NetworkManager's syntax, without its priority.
	text string
}

// placeRules numbers the rules that have no priority, and puts each rule on one profile.
func (d *decoder) placeRules(list []value, routes map[*iface][]*route) {
	const firstPriority = 30000
	var rules []*rule
	last := int64(firstPriority - 1)
	for _, v := range list {
		if r := d.readRule(v.object()); r != nil {
			rules, last = append(rules, r), max(last, r.priority)
		}
	}
	if len(rules) == 0 {
		return
	}
	owners := d.tableOwners(routes)
	for _, r := range rules {
		if r.priority < 0 {
			last++
			r.priority = last
		}
		var i *iface
		if r.iif.Text != "" {
			if i = d.lookUp("iif", r.iif); i == nil {
				continue
			}
		}
		if i == nil || !i.holdsIP() || !i.family(r.is6).listed {
			i = cmp.Or(owners[tableKey{r.is6, r.table}], owners[tableKey{r.is6, anyTable}])
		}
		if i == nil {
			i = d.lookUp("the rule's interface", Ref{loopbackName, r.pos})
		}
		if i != nil {
			f := i.family(r.is6)
			f.rules = append(f.rules, "priority "+itoa(r.priority)+" "+r.text)
		}
	}
}

type tableKey struct {
	is6   bool
	table int64
}

const anyTable = -1

// tableOwners chooses the profile for each table's rules: the first listed with a route in the table, else the first by name
// whose DHCP routes would go there. The owner of anyTable, for the rest, is the first that has the address family.
func (d *decoder) tableOwners(routes map[*iface][]*route) map[tableKey]*iface {
	owners := map[tableKey]*iface{}
	offer := func(i *iface, is6 bool, table int64) {
		if key := (tableKey{is6, table}); owners[key] == nil && i.speaks(is6) {
			owners[key] = i
		}
	}
	for _, i := range d.ifaces {
		for _, r := range routes[i] {
			offer(i, r.is6(), r.Table)
		}
		offer(i, false, anyTable)
		offer(i, true, anyTable)
	}
	byName := slices.SortedStableFunc(slices.Values(d.ifaces), func(a, b *iface) int { return strings.Compare(a.Name, b.Name) })
	routed := slices.DeleteFunc(slices.Clone(byName), func(i *iface) bool { return len(routes[i]) == 0 })
	for _, i := range append(routed, byName...) {
		offer(i, false, cmp.Or(i.v4.autoTable, mainTable))
		offer(i, true, cmp.Or(i.v6.autoTable, mainTable))
	}
	return owners
}

// readRule returns nil for a rule that is absent or wrong.
func (d *decoder) readRule(o *object) *rule {
	before := d.errors
	if !o.isSet() || isAbsent(o) {
		return nil
	}
	o.key = "a route rule"
	r := &rule{pos: o.node.Pos, priority: -1, iif: o.get("iif").ref()}
	if priority, ok := o.get("priority").number(-1, math.MaxUint32); ok {
		r.priority = priority
	}
	table, _ := o.get("route-table").number(0, math.MaxUint32)
	r.table = cmp.Or(table, mainTable)
	from, to, family := o.get("ip-from").network(), o.get("ip-to").network(), o.get("family").oneOf("ipv4", "ipv6")
	r.is6 = family == "ipv6" || from.Addr().Is6() || to.Addr().Is6()
	is4 := family == "ipv4" || from.Addr().Is4() || to.Addr().Is4()
	if !from.IsValid() && !to.IsValid() {
		from = netip.MustParsePrefix(map[bool]string{false: "0.0.0.0/0", true: "::/0"}[r.is6])
	}
	mask := o.get("fwmask")
	mark, maskText := uint32Text(o.get("fwmark")), uint32Text(mask)
	if mark != "" && maskText != "" {
		mark += "/" + maskText
	}
	var words []string
	for _, part := range [][2]string{
		{"to", networkText(to)},
		{"from", networkText(from)},
		{"iif", r.iif.Text},
		{"suppress_prefixlength", between(0, 128)(o.get("suppress-prefix-length", "suppress_prefixlength"))},
		{"type", o.get("action").oneOf("blackhole", "unreachable", "prohibit")},
		{"table", itoa(r.table)},
		{"fwmark", mark},
	} {
		if part[1] != "" {
			words = append(words, part[:]...)
		}
	}
	r.text = strings.Join(words, " ")
	o.close()

	switch {
	case d.errors > before:
	case !is4 && !r.is6:
		d.errorf(r.pos, codes.NMStateMissingKey, "a route rule needs ip-from, ip-to or family").Fix("add \"family: ipv4\" to match every address")
	case is4 && r.is6:
		d.errorf(r.pos, codes.NMStateConflict, "the route rule mixes IPv4 and IPv6").Fix("write one rule for each family")
	case mask.isSet() && mark == "":
		mask.invalid(codes.NMStateConflict, "needs fwmark").Fix("add the mark to match")
	}
	if d.errors > before {
		return nil
	}
	return r
}

func networkText(p netip.Prefix) string {
	if !p.IsValid() {
		return ""
	}
	return p.String()
}
