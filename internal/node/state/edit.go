package state

import (
	"cmp"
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
	if err := cmp.Or(checkName(patch.Hostname), s.checkRole(p, patch.Role), s.checkDisk(p, patch), checkInclusion(p, patch.Included)); err != nil {
		return err
	}
	p.Edit.apply(patch)
	s.rearranged()
	s.noteEdit(p, s.arrange().byID[id], now)
	return nil
}

func (e *edit) apply(patch api.HostPatch) {
	if patch.Hostname != nil {
		e.Hostname = *patch.Hostname
	}
	if patch.Role != nil {
		e.Role = *patch.Role
	}
	if patch.DiskID != nil {
		e.DiskID = *patch.DiskID
	}
	if patch.Included != nil {
		e.Included = new(*patch.Included)
	}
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
	case role == nil || *role == "" || *role == plan.Master:
		return nil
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
		return refuse(ErrConflict, "%s has no disk %.200q. %s", p.name, *patch.DiskID, s.disksSeen(p.Inventory.Disks, role))
	}
	if fault := s.diskFault(*d, role); fault != "" {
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
}

// SetVIPs replaces the cluster's VIPs. A nil list stays as it is.
func (s *State) SetVIPs(apiVIPs, ingressVIPs []netip.Addr, now time.Time) error {
	if err := s.refuseIfLocked(); err != nil {
		return err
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
