package cabling

import (
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// nic is a NIC that has heard something.
type nic struct {
	host.Link
	wire api.Wire
}

// where starts a sentence about a NIC that has heard LLDP.
func (n nic) where() string { return n.Name + " is on " + n.wire.Place() }

// judge makes a warning of each thing that was heard and is at odds with the links or the plan. Silence gives none.
func judge(p *plan.Plan, links []host.Link, nics []nic) (checks []api.Check) {
	check := api.Check{ID: api.CablingCheck, Category: "network", Advisory: true, Tried: "Listened for LLDP, LACP and VLAN tags on each NIC."}
	warn := func(fix, format string, args ...any) {
		check.Status, check.Message, check.Fix = api.Failure, fmt.Sprintf(format, args...), fix
		checks = append(checks, check)
	}
	for _, n := range nics {
		judgeVLANs(n, links, warn)
		judgeLACP(n, links, warn)
		judgePlace(n, p, host.Listed(p, links), warn)
	}
	for _, link := range links {
		judgeBond(link, nics, warn)
	}
	if len(checks) == 0 && len(nics) > 0 {
		check.Status, check.Advisory, check.Message = api.Success, false, "Nothing heard from the switches is at odds with this host's settings."
		return []api.Check{check}
	}
	return checks
}

type warner func(fix, format string, args ...any)

func byIndex(links []host.Link, index int) host.Link {
	if i := slices.IndexFunc(links, func(l host.Link) bool { return l.Index == index }); i >= 0 {
		return links[i]
	}
	return host.Link{}
}

// vlansOn returns the VLANs that the host has put on a link, or on the bond or bridge that it is a port of.
func vlansOn(link host.Link, links []host.Link) (vlans []int) {
	for ; link.Index != 0; link = byIndex(links, link.Controller) {
		for _, other := range links {
			if other.VLAN != 0 && other.Parent == link.Index {
				vlans = append(vlans, other.VLAN)
			}
		}
	}
	return vlans
}

// judgeVLANs goes by the switch's own list. A tag that was heard proves a VLAN, and one that was not proves nothing.
func judgeVLANs(n nic, links []host.Link, warn warner) {
	var missing []int
	for _, vlan := range vlansOn(n.Link, links) {
		switch {
		case slices.Contains(n.wire.HeardVLANs, vlan):
		case vlan == n.wire.NativeVLAN:
			warn("Have the switch port tag it, or take the VLAN out of this host's network.",
				"%s, which carries VLAN %d untagged, and this host tags it.", n.where(), vlan)
		case len(n.wire.VLANs) > 0 && !slices.Contains(n.wire.VLANs, vlan):
			missing = append(missing, vlan)
		}
	}
	if len(missing) > 0 {
		warn("Add it to the switch port, move the cable, or correct this host's VLAN.",
			"%s, which carries VLAN %s and not %s.", n.where(), prose.Some(n.wire.VLANs), prose.Some(missing))
	}
}

const lacpMode = "802.3ad"

// judgeLACP finds a NIC that leaves its switch's LACP unanswered. It spares a NIC that a working host does not use,
// and the ports of Open vSwitch and the like, which answer for themselves.
func judgeLACP(n nic, links []host.Link, warn warner) {
	const fix = "Put the NIC in a bond of mode " + lacpMode + ", or take the switch port out of its port channel."
	addressed := func(l host.Link) bool { return len(l.Addresses) > 0 }
	needed := addressed(n.Link) || len(vlansOn(n.Link, links)) > 0 || !slices.ContainsFunc(links, addressed)
	switch bond := byIndex(links, n.Controller); {
	case n.wire.LACPPartner == "":
	case n.Bonded && bond.BondMode != lacpMode:
		warn(fix, "The switch speaks LACP on %s, and %s has the mode %s.", n.Name, bond.Name, bond.BondMode)
	case n.Controller == 0 && needed:
		warn(fix, "The switch speaks LACP on %s, which is in no bond.", n.Name)
	}
}

func judgeBond(bond host.Link, nics []nic, warn warner) {
	partners, ports := map[string]bool{}, []string{}
	for _, n := range nics {
		if n.Controller == bond.Index && n.wire.LACPPartner != "" {
			partners[n.wire.LACPPartner] = true
			ports = append(ports, strings.TrimSuffix(n.Name+" has "+n.wire.LACPPartner+" on "+n.wire.Place(), " on "))
		}
	}
	if bond.BondMode == lacpMode && len(partners) > 1 {
		warn("Move the cables, or make the switch ports one port channel. Across two switches that needs MLAG or vPC.",
			"The ports of %s have different LACP partners, so they cannot work together: %s.", bond.Name, prose.List(ports))
	}
}

// judgePlace compares the switch and port with those in the files. On an unlisted host they may show who it was meant to be.
func judgePlace(n nic, p *plan.Plan, listed *plan.Host, warn warner) {
	if listed != nil {
		for _, i := range listed.Interfaces {
			_, same := host.FindNIC([]host.Link{n.Link}, i.MAC)
			if same && (compareSwitch(i.Switch, n.wire) == differs || comparePort(i.Port, n.wire) == differs) {
				warn("Move the cable, or correct the switch and port that are listed for this NIC.",
					"%s, and the sheet says %s.", n.where(), strings.TrimSpace(i.Switch+" "+i.Port))
			}
		}
		return
	}
	for _, h := range p.Hosts {
		for _, i := range h.Interfaces {
			if compareSwitch(i.Switch, n.wire) == agrees && comparePort(i.Port, n.wire) == agrees {
				warn("If this is that host, let it stand in, and correct the MAC in the files.",
					"%s, where the sheet has %s with the MAC %s. This NIC has %s.", n.where(), strings.TrimSpace(h.Hostname+" "+i.Name), i.MAC, n.PermanentMAC)
			}
		}
	}
}
