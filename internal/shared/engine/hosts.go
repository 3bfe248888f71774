package engine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
)

const (
	hostsPath = "platform.baremetal.hosts"
	bmcPath   = hostsPath + ".bmc"
)

// Host is a host that is being installed.
type Host struct {
	Name string
	Role plan.Role
	// MACs are in lower case, and start with that of its interface on the machine network.
	MACs []string
	UEFI bool
}

// completeHosts gives platform.baremetal.hosts an entry for each of hosts. That list replaces the engine's own, and the
// installer refuses one with too few. A planned host that is not being installed loses its entry, or the cluster would
// take that machine over through its BMC.
func completeHosts(settings Values, p *plan.Plan, hosts []Host) {
	listed := Mappings(settings, hostsPath)
	if len(listed) == 0 {
		return
	}
	macOf := func(entry Values) string {
		mac, _ := entry["bootMACAddress"].(string)
		return strings.ToLower(mac)
	}
	var all []any
	for _, h := range hosts {
		entry := Values{"bootMode": "legacy"}
		if h.UEFI {
			entry["bootMode"] = "UEFI"
		}
		if len(h.MACs) > 0 {
			entry["bootMACAddress"] = h.MACs[0]
		}
		// The MAC that the entry gives may be of a NIC that this host lacks, while the plan knows the host by another.
		macs := slices.Clone(h.MACs)
		if i := p.HostIndex(h.MACs); i >= 0 {
			for _, nic := range p.Hosts[i].Interfaces {
				macs = append(macs, nic.MAC)
			}
		}
		isThis := func(e Values) bool { return slices.Contains(macs, macOf(e)) || macOf(e) == "" && e["name"] == h.Name }
		if i := slices.IndexFunc(listed, isThis); i >= 0 {
			maps.Copy(entry, listed[i])
			listed = slices.Delete(listed, i, i+1)
		}
		entry["name"], entry["role"] = h.Name, string(cmp.Or(h.Role, plan.Worker))
		all = append(all, entry)
	}
	for _, entry := range listed {
		if p.HostIndex([]string{macOf(entry)}) < 0 && !slices.ContainsFunc(hosts, func(h Host) bool { return entry["name"] == h.Name }) {
			all = append(all, entry)
		}
	}
	Set(settings, hostsPath, all)
}
