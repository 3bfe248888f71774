package state

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

const missingCheckID = api.MissingHostsCheck

// clusterRequirements are the service's checks of the cluster as a whole. They hold whatever the back end says.
func (s *State) clusterRequirements(l *layout) []api.Check {
	var checks []api.Check
	short := s.neededHosts(l) - len(l.members)
	if len(l.missing) > 0 {
		checks = append(checks, s.missingCheck(l, short > 0))
	}
	if short <= 0 || short > len(l.missing) {
		checks = append(checks, s.countCheck(l))
	}
	if short <= 0 {
		checks = append(checks, s.rolesCheck(l))
	}
	if short <= 0 && s.plan.Mode.UsesEngine() && !s.hasRendezvous() {
		checks = append(checks, fail(api.Check{ID: "rendezvous-host-present", Category: categoryCluster},
			fmt.Sprintf("No included host has the rendezvous address %s.", s.plan.RendezvousIP),
			"Looked for it among the addresses that the hosts report.", "See on the rendezvous host's console why it does not report."))
	}
	return checks
}

// listedName names a listed host that may have no hostname.
func (s *State) listedName(index int) string {
	return cmp.Or(s.plan.Hosts[index].Hostname, fmt.Sprintf("listed host %d", index+1))
}

func listedMACs(h plan.Host) []string {
	macs := make([]string, len(h.Interfaces))
	for i, nic := range h.Interfaces {
		macs[i] = nic.MAC
	}
	return macs
}

// missingCheck names the listed hosts that have not reported. They stop blocking once others are included in their place.
func (s *State) missingCheck(l *layout, needed bool) api.Check {
	names := make([]string, len(l.missing))
	for i, index := range l.missing {
		names[i] = fmt.Sprintf("%s (%s)", s.listedName(index), strings.Join(listedMACs(s.plan.Hosts[index]), ", "))
	}
	c := api.Check{
		ID: missingCheckID, Category: categoryCluster, Status: api.Pending,
		Message: fmt.Sprintf("Missing %s: %s.", prose.Count(len(names), "listed host"), prose.Some(names)),
		Tried:   "Looked for the listed MACs in every report.",
		Fix:     "Boot from the image. The console of a running host says why it cannot report.",
	}
	if slices.ContainsFunc(l.places, func(p *place) bool { return p.Listed == 0 && !p.included }) {
		c.Fix += " If a MAC was mistyped, the host is here as unlisted: include it, and say which host it replaces."
	}
	if !needed {
		c.Status, c.Advisory, c.Fix = api.Failure, true, "The cluster has enough hosts, and can be installed as it is."
		if slices.ContainsFunc(l.missing, func(i int) bool { return s.plan.Hosts[i].Hints != plan.DiskHints{} }) {
			c.Fix = "The cluster has enough hosts, but the root device hints of a missing host apply only to one that is said to replace it."
		}
	}
	return c
}

func (s *State) countCheck(l *layout) api.Check {
	have, want := len(l.members), s.neededHosts(l)
	c := passed("expected-hosts", categoryCluster, fmt.Sprintf("The cluster needs %s and has %d.", prose.Count(want, "host"), have))
	const tried = "Counted the included hosts."
	switch {
	case have < want && have < len(l.places):
		c.Status, c.Tried, c.Fix = api.Pending, tried, "Include a host that was left out, or boot another from the image."
	case have < want:
		c.Status, c.Tried, c.Fix = api.Pending, tried, "Boot the other hosts from the image."
	case have > 1 && want == 1 && s.plan.Mode.CreatesCluster():
		return fail(c, c.Message, tried, "A single-node cluster is installed alone. Leave the other hosts out.")
	}
	return c
}

// rolesCheck wants exactly the planned control plane. With enough hosts, the rest are then enough workers.
func (s *State) rolesCheck(l *layout) api.Check {
	have, want := map[plan.Role]int{}, s.wantedRoles()
	for _, p := range l.members {
		have[p.role]++
	}
	c := passed("sufficient-masters-count", categoryCluster, "Each role has the hosts that it needs.")
	for _, r := range []struct {
		role plan.Role
		noun string
	}{{plan.Master, "control plane host"}, {plan.Arbiter, "arbiter"}} {
		if have[r.role] != want[r.role] {
			return fail(c, fmt.Sprintf("The cluster needs %s and has %d.", prose.Count(want[r.role], r.noun), have[r.role]),
				"Counted the roles of the included hosts.", "Change the roles in the host table.")
		}
	}
	return c
}

// vipsEditable reports whether the cluster has VIPs that are still to be set up.
func (s *State) vipsEditable() bool {
	return !s.plan.Cluster.UserManagedNetworking && !s.plan.Cluster.SingleNode() && !s.plan.Mode.AddsNodes()
}

// vipFault says why an address cannot be a VIP, or nothing.
func (s *State) vipFault(addr netip.Addr) string {
	if !addr.IsGlobalUnicast() || addr.Zone() != "" || addr.Is4In6() {
		return "is not a unicast address"
	}
	if holders := s.arrange().holders[addr]; len(holders) > 0 {
		return "is the address of " + holders[0].name
	}
	for i, h := range s.plan.Hosts {
		if slices.ContainsFunc(h.Addresses, func(p netip.Prefix) bool { return p.Addr() == addr }) {
			return "is the address of " + s.listedName(i)
		}
	}
	networks := s.plan.Cluster.MachineNetworks
	if !s.plan.Cluster.UserManagedLoadBalancer && !s.onMachineNetwork(addr) {
		return fmt.Sprintf("is outside the machine network %v", networks)
	}
	for _, n := range networks {
		if addr.Is4() && n.Contains(addr) && (!n.Contains(addr.Prev()) || !n.Contains(addr.Next())) {
			return fmt.Sprintf("is the network or broadcast address of %s", n)
		}
	}
	return ""
}
