package check

import (
	"slices"
	"strings"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
)

// use is a value of one site.
type use struct {
	site *cluster.Cluster
	at   diag.Pos
}

// uses has, for each value, its first use in each site, in the order of the sheet.
type uses struct {
	values []string
	of     map[string][]use
}

func (u *uses) add(site *cluster.Cluster, v cluster.Value[string]) {
	earlier := u.of[v.V]
	switch {
	case !v.OK() || v.V == "" || len(earlier) > 0 && earlier[len(earlier)-1].site == site:
		return
	case len(earlier) == 0:
		u.values = append(u.values, v.V)
	}
	if u.of == nil {
		u.of = map[string][]use{}
	}
	u.of[v.V] = append(earlier, use{site, v.Pos})
}

// repeats calls report for each site that has a value after another.
func (u *uses) repeats(report func(value string, first, again use)) {
	for _, value := range u.values {
		for _, again := range u.of[value][1:] {
			report(value, u.of[value][0], again)
		}
	}
}

// Sites finds what the sites of a fleet must not share, and the hosts that differ from those of the other sites.
// earlier are the sites' own findings. It is linear in the hosts.
func Sites(sites []*cluster.Cluster, earlier diag.List) (findings diag.List) {
	var names, hostnames, macs, bmcs uses
	var peers []Peer
	for _, c := range sites {
		names.add(c, cluster.Retype(c.Name, c.Name.V+"."+c.BaseDomain.V))
		for i := range c.Hosts {
			h := &c.Hosts[i]
			peers = append(peers, Peer{c.FleetSite, h})
			hostnames.add(c, h.Hostname)
			for _, nic := range h.Interfaces {
				macs.add(c, nic.MAC)
			}
			if h.BMC != nil {
				bmcs.add(c, cluster.Retype(h.BMC.Address, machineOf(h.BMC)))
			}
		}
	}
	report := func(sure bool, code, what, value string, first, again use) *diag.Diagnostic {
		add := findings.Warnf
		if sure {
			add = findings.Errorf
		}
		return add(again.at, code, "the sites %s and %s both have the %s %s", first.site.FleetSite, again.site.FleetSite, what, value).
			WithValue(value).Also(first.at, "first used here")
	}
	names.repeats(func(name string, first, again use) {
		report(true, codes.ClusterName, "cluster name", name, first, again).Fix("give each cluster its own name")
	})
	macs.repeats(func(mac string, first, again use) {
		report(true, codes.DuplicateMAC, "MAC address", mac, first, again).Fix("write each NIC's own address")
	})
	// Sites that are built alike may each have the same private network, and the same names in it.
	bmcs.repeats(func(address string, first, again use) {
		if apart := !slices.Equal(first.site.Network.Machine.Values(), again.site.Network.Machine.Values()); apart || !usual(&bmcs, address, sites) {
			report(apart, codes.BMC, "BMC", address, first, again).Fix("write each host's own, or the wrong machine is rebooted")
		}
	})
	hostnames.repeats(func(name string, first, again use) {
		if !usual(&hostnames, name, sites) {
			report(false, codes.DuplicateHostname, "hostname", name, first, again).Fix("give each host its own name, unless this is meant")
		}
	})
	return append(findings, oddAmong(peers, earlier)...)
}

// usual reports whether so many sites have a value that it is a convention.
func usual(u *uses, value string, sites []*cluster.Cluster) bool {
	return len(u.of[value]) >= 3 && 2*len(u.of[value]) > len(sites)
}

// machineOf is the same for every spelling of a BMC's address.
func machineOf(bmc *cluster.BMC) string {
	if a, err := redfish.ParseAddress(string(bmc.Address.V)); err == nil {
		return a.Host + a.System
	}
	return strings.ToLower(redact.MaskURL(bmc.Address.V))
}
