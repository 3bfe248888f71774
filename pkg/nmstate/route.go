package nmstate

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/shared/codes"
)

// mainTable is the kernel's main routing table.
const mainTable = 254

type route struct {
	Route
	// sortTable is the table as written: nmstate sorts an explicit 0 first, though it means the main table.
	sortTable     int64
	kind          string
	source        string
	window        int64
	nextHopAsText string
	networkAsText string
}

func (r *route) is6() bool { return r.Destination.Addr().Is6() }

// compareRoutes is nmstate's order, and its idea of equality: the metric and the type play no part.
func compareRoutes(a, b *route) int {
	return cmp.Or(
		cmp.Compare(a.sortTable, b.sortTable),
		cmp.Compare(a.networkAsText, b.networkAsText),
		cmp.Compare(a.nextHopAsText, b.nextHopAsText),
		cmp.Compare(a.source, b.source),
		cmp.Compare(a.Weight, b.Weight),
		cmp.Compare(a.window, b.window),
	)
}

// placeRoutes puts each route on the profile of its interface, and returns them by interface.
func (d *decoder) placeRoutes(list []value) map[*iface][]*route {
	placed := map[*iface][]*route{}
	for _, v := range list {
		r := d.readRoute(v.object())
		if r == nil {
			continue
		}
		if i := d.routeInterface(r); i != nil {
			placed[i] = append(placed[i], r)
			d.config.Routes = append(d.config.Routes, r.Route)
		}
	}
	for _, i := range d.ifaces {
		routes := placed[i]
		slices.SortStableFunc(routes, func(a, b *route) int {
			return cmp.Or(compareRoutes(a, b), cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.kind, b.kind))
		})
		for n, r := range routes {
			if n > 0 && compareRoutes(routes[n-1], r) == 0 {
				if routes[n-1].Metric == r.Metric && routes[n-1].kind == r.kind {
					continue
				}
				d.findings.Warnf(r.Pos, codes.NMStateDuplicateRoute, "two routes to %s differ only in metric or type: both are kept, though nmstate would drop one", r.Destination).
					WithValue(r.networkAsText).Also(routes[n-1].Pos, "the other route").Fix("remove one, or give it another next hop")
			}
			f := i.family(r.is6())
			f.routes = append(f.routes, r.networkAsText+","+r.nextHopAsText+","+itoa(r.Metric))
			f.routeOptions = append(f.routeOptions, r.options())
		}
	}
	return placed
}

func (r *route) options() string {
	options := "table=" + itoa(r.Table)
	if r.Weight != 0 {
		options += ",weight=" + itoa(r.Weight)
	}
	if r.kind != "" {
		options += ",type=" + r.kind
	}
	if r.window != 0 {
		options += ",cwnd=" + itoa(r.window) + ",lock-cwnd=true"
	}
	if r.source != "" {
		options += ",src=" + r.source
	}
	return options
}

// isAbsent reports whether an entry removes something from a running system. It has no part in keyfiles.
func isAbsent(o *object) bool { return o.get("state").oneOf("absent") != "" }

// readRoute returns nil for a route that is absent or wrong.
func (d *decoder) readRoute(o *object) *route {
	before := d.errors
	if !o.isSet() || isAbsent(o) {
		return nil
	}
	o.key = "a route"
	r := &route{Route: Route{Pos: o.node.Pos}, sortTable: mainTable}
	kind := o.get("route-type")
	r.kind = kind.oneOf("blackhole", "unreachable", "prohibit")
	via := o.need
	if kind.isSet() {
		via = o.get
	}
	destination, nextHop, source, weight := o.need("destination"), o.get("next-hop-address"), o.get("source"), o.get("weight")
	r.Interface, r.Destination, r.source = via("next-hop-interface").ref(), destination.network(), source.addrText()
	r.networkAsText = r.Destination.String()
	if r.NextHop = nextHop.addr(); r.NextHop.IsValid() {
		r.NextHopPos, r.nextHopAsText = nextHop.node.Pos, r.NextHop.String()
	}
	if table, ok := o.get("table-id").number(0, math.MaxUint32); ok {
		r.sortTable = table
	}
	metric, _ := o.get("metric").number(-1, math.MaxUint32)
	r.Table, r.Metric = cmp.Or(r.sortTable, mainTable), max(metric, 0)
	r.Weight, _ = weight.number(1, 256)
	r.window, _ = o.get("cwnd").number(1, math.MaxUint32)
	o.delegate("initcwnd", "initrwnd", "mtu", "quickack", "advmss", "vrf-name")
	o.close()

	switch {
	case d.errors > before:
	case r.kind != "" && (nextHop.isSet() || cmp.Or(r.Interface.Text, loopbackName) != loopbackName):
		kind.invalid(codes.NMStateConflict, "takes no next hop").Fix("remove next-hop-address and next-hop-interface")
	case r.kind == "" && r.Destination.Bits() >= 8 && netip.MustParsePrefix("0.0.0.0/8").Contains(r.Destination.Addr()):
		destination.invalid(codes.NMStateInvalidAddress, "cannot be routed to").Fix("the default route is 0.0.0.0/0")
	case nextHop.isSet() && r.NextHop.Is6() != r.is6():
		nextHop.invalid(codes.NMStateInvalidAddress, "is not of the destination's address family").Fix("the default route is 0.0.0.0/0 for IPv4 and ::/0 for IPv6")
	case source.isSet() && strings.Contains(r.source, ":") != r.is6():
		source.invalid(codes.NMStateInvalidAddress, "is not of the destination's address family").Fix("use one of the host's %s addresses", familyName(r.is6()))
	case weight.isSet() && r.is6():
		weight.invalid(codes.NMStateConflict, "is not possible on an IPv6 route").Fix("remove it")
	}
	if d.errors > before {
		return nil
	}
	return r
}

// lookUp finds the interface that a route, rule or name server names. It returns nil, having said why if need be, when there is none.
func (d *decoder) lookUp(key string, name Ref) *iface {
	if name.Text == loopbackName {
		d.loopback(name.Pos)
	}
	switch i := d.device(name.Text); {
	case i == nil && d.gaps, i != nil && i.broken:
	case i == nil:
		var names []string
		if len(d.byName) < 100 {
			for key := range maps.Keys(d.byName) {
				names = append(names, key.name)
			}
			slices.Sort(names)
		}
		d.errorf(name.Pos, codes.NMStateUnknownInterface, "%s %q is not among this document's interfaces", key, name.Text).WithValue(name.Text).
			Fix("%sadd it to \"interfaces\" with its addresses or DHCP", didYouMean(name.Text, names))
	case !i.active():
		d.errorf(name.Pos, codes.NMStateUnknownInterface, "%s %q has the state %s", key, name.Text, i.state).WithValue(name.Text).
			Also(i.Pos, "listed here").Fix("name an interface that is up")
	default:
		return i
	}
	return nil
}

func (d *decoder) routeInterface(r *route) *iface {
	name := r.Interface
	if r.kind != "" {
		name, r.Interface = Ref{loopbackName, r.Pos}, Ref{}
	}
	// Without a default route there is no install. The loss of another is for the user to judge.
	if r.Destination.Bits() > 0 && name.Text != loopbackName && d.device(name.Text) == nil && !d.gaps {
		d.findings.Warnf(name.Pos, codes.NMStateUnknownInterface, "the route to %s is left out: next-hop-interface %q is not among this document's interfaces", r.Destination, name.Text).
			WithValue(name.Text).Fix("add it to \"interfaces\" with its addresses or DHCP, or remove the route")
		return nil
	}
	i := d.lookUp("next-hop-interface", name)
	if i == nil || i.speaks(r.is6()) && i.family(r.is6()).addressed() {
		return i
	}
	problem := "has " + familyName(r.is6()) + " off"
	switch {
	case i.master != nil && !i.holdsIP():
		problem = "is a port of " + strconv.Quote(i.master.Name)
	case i.speaks(r.is6()):
		problem = "has no " + familyName(r.is6()) + " address"
	}
	d.errorf(name.Pos, codes.NMStateRouteInterface, "the route to %s leaves by %q, which %s", r.Destination, i.Name, problem).WithValue(i.Name).
		Also(i.Pos, "the interface").Fix("name the interface that holds the address: the VLAN or bond, if there is one")
	return nil
}
