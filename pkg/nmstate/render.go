package nmstate

import (
	"cmp"
	"strconv"
	"strings"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// profiles completes every profile, and refuses two that would share a file.
func (d *decoder) profiles() []profile {
	var all []profile
	files := map[string]diag.Pos{}
	// A port named twice has been reported, and would share a file too.
	quiet := d.errors > 0
	add := func(p profile, at diag.Pos) {
		if p == nil {
			return
		}
		id := p["connection"]["id"]
		if first, taken := files[id]; taken && !quiet {
			d.errorf(at, codes.NMStateDuplicateInterface, "two profiles are named %q, so one would replace the other", id).WithValue(id).
				Also(first, "the other profile").Fix("rename one, or give it a profile-name")
		}
		files[id] = at
		all = append(all, p)
	}
	for _, i := range d.ifaces {
		if !i.active() {
			continue
		}
		add(i.complete(), cmp.Or(i.profileName.Pos, i.Pos))
		add(i.vethPeerProfile(), i.vethPeer.Pos)
		for _, p := range i.ovsPorts {
			if member := d.device(p.Text); p.bond || member == nil || member.state != "ignore" {
				c := p.profile.identify(p.Text+"-port", p.Text, "ovs-port", "ovs-port", !i.Down)
				c["master"], c["slave-type"] = i.Name, typeOVSBridge
				add(p.profile, p.Pos)
			}
		}
	}
	return all
}

// complete adds to the profile what depends on the rest of the document.
func (i *iface) complete() profile {
	p, t := i.profile, ifaceTypes[i.Type]
	suffix := map[string]string{typeOVSBridge: "-br", typeOVSInterface: "-if"}[i.Type]
	uuidType := i.Type
	if i.Type == typeVeth {
		uuidType = typeEthernet
	}
	c := p.identify(cmp.Or(i.profileName.Text, i.Name+suffix), i.Name, uuidType, t.nmType, !i.Down)
	if t.controller {
		c["autoconnect-slaves"] = "1"
	}
	switch {
	case i.master == nil:
	case i.master.Type == typeOVSBridge:
		c["master"], c["slave-type"] = i.ovsPort, "ovs-port"
	default:
		c["master"], c["slave-type"] = i.master.Name, ifaceTypes[i.master.Type].nmType
	}
	i.writeMAC()
	if i.holdsIP() {
		for _, f := range []*family{&i.v4, &i.v6} {
			p[f.name()] = f.render()
			if i.waitIP != "" {
				p[f.name()]["may-fail"] = strconv.FormatBool(!strings.Contains(i.waitIP, f.name()))
			}
		}
	}
	return p
}

// writeMAC writes the address that finds the device, or the one that the device is given.
func (i *iface) writeMAC() {
	mac := strings.ToUpper(cmp.Or(i.copiedMAC, i.MAC.Text))
	switch {
	case i.MatchByMAC:
		delete(i.profile["connection"], "interface-name")
		i.profile.put(map[bool]string{false: "ethernet", true: "infiniband"}[i.Type == typeInfiniBand], "mac-address", mac)
	case i.Type != typeInfiniBand && i.Type != typeLoopback && i.Type != typeVRF:
		i.profile.put("ethernet", "cloned-mac-address", mac)
	}
}
