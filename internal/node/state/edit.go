package state

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

func (s *State) refuseIfLocked() error {
	if s.locked() {
		return refuse(ErrConflict, "The install has started, so nothing can be changed.")
	}
	if s.deadEnd() {
		return refuse(ErrConflict, "Nothing can be changed until every host has booted the image again, which would lose the change.")
	}
	return nil
}

// PatchHost changes what is wanted of a host: all of the patch, or none of it.
func (s *State) PatchHost(id string, patch api.HostPatch, now time.Time) error {
	p := s.arrange().byID[id]
	if p == nil {
		return refuse(ErrNotFound, "No host has the ID %.40q.", id)
	}
	if err := s.refuseIfLocked(); err != nil {
		return err
	}
	if p.installed() {
		return refuse(ErrConflict, "%s is installed, so it cannot be changed.", p.name)
	}
	if patch.DiskID != nil {
		patch.DiskID = new(diskID(p.Inventory.Disks, *patch.DiskID))
	}
	listed, err := s.listingAfter(p, &patch)
	if err := cmp.Or(err, checkName(patch.Hostname), s.checkRole(p, patch.Role), s.checkDisk(p, patch), checkInclusion(p, patch.Included), checkClearing(p, patch.Clear)); err != nil {
		return err
	}
	movesNetwork := s.movesNetwork(p.host, listed)
	if err := s.refuseNewSettings(); err != nil && movesNetwork {
		return err
	}
	s.standIn(p.host, listed)
	p.apply(patch)
	s.rearranged()
	s.noteEdit(p, s.arrange().byID[id], now)
	if movesNetwork {
		s.takeNetwork(p.host, now)
	}
	return nil
}

// listingAfter returns the host's Listed once patch is applied. To replace a host is to be included, and a stand-in
// that is left out gives the place back.
func (s *State) listingAfter(p *place, patch *api.HostPatch) (int, error) {
	leaves, replaces := patch.Included != nil && !*patch.Included, patch.Replaces != nil && *patch.Replaces != ""
	switch {
	case leaves && replaces:
		return 0, refuse(ErrInvalid, "A host that is left out cannot replace another.")
	case leaves && p.StandIn:
		return 0, nil
	case replaces:
		patch.Included = new(true)
	case patch.Replaces == nil:
		return p.Listed, nil
	}
	return s.checkStandIn(p, *patch.Replaces)
}

func (h *host) apply(patch api.HostPatch) {
	e, disks := &h.Edit, h.Inventory.Disks
	if patch.Hostname != nil {
		e.Hostname = *patch.Hostname
	}
	if patch.Role != nil {
		e.Role = *patch.Role
	}
	if patch.DiskID != nil {
		e.Disk = nil
		if d := findDisk(disks, *patch.DiskID); d != nil {
			e.Disk = new(h.pin(*d))
		}
	}
	if patch.Included != nil {
		e.Included = new(*patch.Included)
	}
	for _, name := range slices.Sorted(maps.Keys(patch.Clear)) {
		d := findDisk(disks, diskID(disks, name))
		others := slices.DeleteFunc(slices.Clone(e.Decisions), func(old decision) bool { return h.find(old.Disk) == d })
		e.Decisions = append(others, decision{h.pin(*d), patch.Clear[name]})
	}
}

// checkClearing takes a decision only on a disk that the review asks about.
func checkClearing(p *place, decisions map[string]bool) error {
	for _, name := range slices.Sorted(maps.Keys(decisions)) {
		d := findDisk(p.Inventory.Disks, diskID(p.Inventory.Disks, name))
		if d == nil {
			return refuse(ErrConflict, "%s has no disk %.200q.", p.name, name)
		}
		switch e, holds := p.systemEffect(*d); {
		case p.disk != nil && p.disk.SameDevice(*d):
			return refuse(ErrConflict, "%s is the installation disk of %s, which is erased in any case.", d, p.name)
		case !holds || d.IsInstallationMedia:
			return refuse(ErrConflict, "%s of %s holds no system that is in the way, and is left as it is.", d, p.name)
		case !e.CanClear:
			return refuse(ErrConflict, "%s of %s is removable, read-only or on a SAN, so it is not cleared from here. Detach it, or wipe it yourself.", d, p.name)
		}
	}
	return nil
}

func checkName(name *string) error {
	if name == nil || *name == "" {
		return nil
	}
	if fault := plan.HostnameFault(*name); fault != "" {
		return refuse(ErrInvalid, "%.80q is not a valid hostname: it %s.", *name, fault)
	}
	return nil
}

func (s *State) checkRole(p *place, role *plan.Role) error {
	switch {
	case role == nil || *role == "" || *role == s.plan.Mode.RendezvousRole():
		return nil
	case s.plan.Mode.AddsNodes():
		return refuse(ErrInvalid, "Only workers can be added to a running cluster.")
	case *role != plan.Worker && *role != plan.Arbiter:
		return refuse(ErrInvalid, "%.40q is not a role: use master, arbiter or worker.", *role)
	case p.Rendezvous:
		return refuse(ErrInvalid, "%s is the rendezvous host, which must be part of the control plane.", p.name)
	case *role == plan.Arbiter && s.plan.Cluster.Arbiters == 0:
		return refuse(ErrInvalid, "This cluster has no arbiter.")
	}
	return nil
}

func (s *State) checkDisk(p *place, patch api.HostPatch) error {
	if patch.DiskID == nil || *patch.DiskID == "" {
		return nil
	}
	role := p.role
	if patch.Role != nil {
		role = cmp.Or(*patch.Role, role)
	}
	d := findDisk(p.Inventory.Disks, *patch.DiskID)
	if d == nil {
		return refuse(ErrConflict, "%s has no disk %.200q. %s", p.name, *patch.DiskID, s.disksSeen(p.host, role))
	}
	if fault := s.diskFault(p.host, *d, role); fault != "" {
		return refuse(ErrConflict, "%s of %s cannot be used: %s.", d, p.name, fault)
	}
	return nil
}

// checkInclusion keeps the rendezvous host in. A silent one may go, since it can only be a stale record.
func checkInclusion(p *place, included *bool) error {
	if included != nil && !*included && p.Rendezvous && !p.silent {
		return refuse(ErrInvalid, "%s is the rendezvous host, which cannot be left out.", p.name)
	}
	return nil
}

func (s *State) noteEdit(was, is *place, now time.Time) {
	note := func(format string, args ...any) { s.event(now, severityInfo, is.ID, format, args...) }
	if was.name != is.name {
		note("%s was renamed %s.", was.name, is.name)
	}
	switch {
	case is.included && !was.included:
		note("%s was included, as %s.", is.name, s.roleNoun(is.role))
	case was.included && !is.included:
		note("%s was left out.", is.name)
	case was.role != is.role:
		note("%s is now %s.", is.name, s.roleNoun(is.role))
	}
	if is.disk != nil && (was.disk == nil || was.disk.ID != is.disk.ID) {
		note("%s will be installed on %s.", is.name, is.disk)
	}
	for _, d := range api.DisksWith(api.Cleared, is.effects) {
		if !slices.ContainsFunc(api.DisksWith(api.Cleared, was.effects), d.SameDevice) {
			note("%s of %s will be cleared.", d, is.name)
		}
	}
}

// SetVIPs replaces the cluster's VIPs. A nil list stays as it is.
func (s *State) SetVIPs(apiVIPs, ingressVIPs []netip.Addr, now time.Time) error {
	if err := s.refuseIfLocked(); err != nil {
		return err
	}
	if s.plan.Mode.AddsNodes() {
		return refuse(ErrInvalid, "The VIPs of a running cluster cannot be changed from here.")
	}
	if !s.vipsEditable() {
		return refuse(ErrInvalid, "This cluster has no VIPs: it is a single node, or its networking is user-managed.")
	}
	if apiVIPs == nil {
		apiVIPs = s.APIVIPs
	}
	if ingressVIPs == nil {
		ingressVIPs = s.IngressVIPs
	}
	if err := cmp.Or(s.checkVIPs("API", apiVIPs), s.checkVIPs("ingress", ingressVIPs), s.checkVIPPairs(apiVIPs, ingressVIPs)); err != nil {
		return err
	}
	s.APIVIPs, s.IngressVIPs = apiVIPs, ingressVIPs
	s.event(now, severityInfo, "", "The VIPs are now %v for the API and %v for ingress.", apiVIPs, ingressVIPs)
	return nil
}

func (s *State) checkVIPs(kind string, vips []netip.Addr) error {
	if len(vips) == 0 || len(vips) > 2 || (len(vips) == 2 && vips[0].Is4() == vips[1].Is4()) {
		return refuse(ErrInvalid, "Give one %s VIP, or one for IPv4 and one for IPv6.", kind)
	}
	for _, vip := range vips {
		if fault := s.vipFault(vip); fault != "" {
			return refuse(ErrInvalid, "The %s VIP %s %s.", kind, vip, fault)
		}
	}
	return nil
}

func (s *State) checkVIPPairs(apiVIPs, ingressVIPs []netip.Addr) error {
	if !slices.EqualFunc(apiVIPs, ingressVIPs, func(a, b netip.Addr) bool { return a.Is4() == b.Is4() }) {
		return refuse(ErrInvalid, "The API and ingress VIPs must have the same address families, in the same order.")
	}
	for i, vip := range apiVIPs {
		if vip == ingressVIPs[i] && !s.plan.Cluster.UserManagedLoadBalancer {
			return refuse(ErrInvalid, "The API and ingress VIPs must differ, and both are %s.", vip)
		}
	}
	return nil
}
