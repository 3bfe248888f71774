package state

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// layout says which hosts make up the cluster, and under what name, role and disk.
type layout struct {
	// places has every host that has reported: the listed in the plan's order, then the rest as they arrived.
	places  []*place
	members []*place
	byID    map[string]*place
	// missing holds the index of each listed host that has not reported.
	missing []int
	// vacant adds to those the listed hosts that were left out.
	vacant []int
	// named and holders index the members by name, and all hosts by address.
	named   map[string]int
	holders map[netip.Addr][]*place
	// onSite is nil until it is asked for.
	onSite *onSite
}

// place is a host with the operator's edits, the plan and the defaults applied.
type place struct {
	*host
	included  bool
	name      string
	role      plan.Role
	disk      *api.Disk
	diskCheck api.Check
	effects   []api.Effect
	addresses []netip.Addr
}

// arrange returns the layout, working it out if anything has changed.
func (s *State) arrange() *layout {
	if s.layout != nil {
		return s.layout
	}
	l := &layout{byID: map[string]*place{}, named: map[string]int{}, holders: map[netip.Addr][]*place{}}
	reported := make([]bool, len(s.plan.Hosts)+1)
	for _, h := range s.Hosts {
		p := &place{host: h, included: h.included(), name: s.hostname(h), addresses: addresses(&h.Inventory)}
		l.places, l.byID[h.ID], reported[h.Listed] = append(l.places, p), p, true
	}
	slices.SortStableFunc(l.places, func(a, b *place) int { return s.position(a.host) - s.position(b.host) })
	for i := range s.plan.Hosts {
		if !reported[i+1] {
			l.missing = append(l.missing, i)
		}
	}
	s.holdReviewed(l)
	l.index()
	l.vacant = s.vacant(l)
	s.assignRoles(l)
	for _, p := range l.members {
		if p.disk == nil {
			p.disk, p.diskCheck = s.chooseDisk(l, p)
		}
		if p.effects == nil {
			p.effects = s.effects(p)
		}
	}
	s.layout = l
	return l
}

func (s *State) position(h *host) int { return cmp.Or(h.Listed, len(s.plan.Hosts)+1) }

func (l *layout) index() {
	for _, p := range l.places {
		if p.included {
			l.members = append(l.members, p)
			l.named[p.name]++
		}
		for _, addr := range p.addresses {
			l.holders[addr] = append(l.holders[addr], p)
		}
	}
}

// wantedRoles is the number of hosts that the cluster needs in each role.
func (s *State) wantedRoles() map[plan.Role]int {
	c := s.plan.Cluster
	return map[plan.Role]int{plan.Master: c.ControlPlanes, plan.Arbiter: c.Arbiters, plan.Worker: c.Workers}
}

// assignRoles gives a role to each member that has none. The control plane is filled first, from the hosts that are
// large enough for it, and roles are kept free for the listed hosts that are still awaited.
func (s *State) assignRoles(l *layout) {
	free := s.wantedRoles()
	for _, p := range l.members {
		if p.Rendezvous {
			p.role = s.plan.Mode.RendezvousRole()
		}
		p.role = cmp.Or(p.role, p.Edit.Role, s.listing(p.host).Role)
		free[p.role]--
	}
	if len(l.members) < s.plan.Cluster.ExpectedHosts() {
		for _, i := range l.missing {
			free[s.plan.Hosts[i].Role]--
		}
	}
	for _, role := range []plan.Role{plan.Master, plan.Arbiter} {
		for _, mustFit := range []bool{true, false} {
			for _, p := range l.members {
				if p.role == "" && free[role] > 0 && (!mustFit || s.fits(p.host, role)) {
					p.role = role
					free[role]--
				}
			}
		}
	}
	for _, p := range l.members {
		p.role = cmp.Or(p.role, plan.Worker)
	}
}

// hostname is the operator's name for a host, else the plan's, else its own, else one made from its first MAC.
func (s *State) hostname(h *host) string {
	own := strings.ToLower(h.Inventory.Hostname)
	if plan.Localhost.MatchString(own) {
		own = ""
	}
	if name := cmp.Or(h.Edit.Hostname, s.listing(h).Hostname, own); name != "" {
		return name
	}
	if macs := h.Inventory.MACs(); len(macs) > 0 {
		return strings.ReplaceAll(macs[0], ":", "-")
	}
	return h.ID
}

// containerBridge matches the bridges that podman makes, which have the same address on every host.
var containerBridge = regexp.MustCompile(`^(cni-)?podman\d+$`)

// addresses returns those by which other hosts can reach a host.
func addresses(inv *api.Inventory) []netip.Addr {
	var addrs []netip.Addr
	for _, nic := range inv.Interfaces {
		if containerBridge.MatchString(nic.Name) {
			continue
		}
		for _, text := range slices.Concat(nic.IPv4Addresses, nic.IPv6Addresses) {
			prefix, err := netip.ParsePrefix(text)
			if addr := prefix.Addr(); err == nil && !addr.IsLinkLocalUnicast() && !slices.Contains(addrs, addr) {
				addrs = append(addrs, addr)
			}
		}
	}
	return addrs
}
