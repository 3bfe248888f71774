package api

import (
	"cmp"
	"fmt"
	"strings"

	"agentgen/internal/shared/prose"
)

// CablingCheck is the ID of the checks that compare a Wire with the settings. They never block.
const CablingCheck = "cabling"

// Wire is what a NIC has lately heard from the other end of its cable. Anyone there can say anything, so its texts
// are not to be trusted.
type Wire struct {
	// Switch and Port are from LLDP. Switch is the system's name or, for want of one, its chassis ID.
	Switch          string `json:"switch,omitempty"`
	Port            string `json:"port,omitempty"`
	PortDescription string `json:"port_description,omitempty"`
	// NativeVLAN and VLANs are those that LLDP says the port carries. Many switches do not say.
	NativeVLAN int   `json:"native_vlan,omitempty"`
	VLANs      []int `json:"vlans,omitempty"`
	// HeardVLANs are the tags on the frames that have arrived.
	HeardVLANs []int `json:"heard_vlans,omitempty"`
	// LACPPartner is the system and key of the switch's port channel.
	LACPPartner string `json:"lacp_partner,omitempty"`
}

// Place names the switch and its port, or is empty.
func (w Wire) Place() string { return strings.TrimSpace(w.Switch + " " + w.Port) }

// String says all of it in a line.
func (w Wire) String() string {
	parts := []string{cmp.Or(w.Place(), "no LLDP")}
	if w.PortDescription != "" {
		parts[0] += " (" + w.PortDescription + ")"
	}
	if w.NativeVLAN != 0 {
		parts = append(parts, fmt.Sprint("native VLAN ", w.NativeVLAN))
	}
	if len(w.VLANs) > 0 {
		parts = append(parts, "carries VLAN "+prose.Some(w.VLANs))
	}
	if len(w.HeardVLANs) > 0 {
		parts = append(parts, "heard VLAN "+prose.Some(w.HeardVLANs))
	}
	if w.LACPPartner != "" {
		parts = append(parts, "LACP partner "+w.LACPPartner)
	}
	return strings.Join(parts, "; ")
}

// Cable is a NIC that has heard something.
type Cable struct {
	Interface string `json:"interface"`
	Wire
}

// Cables lists the NICs that have heard something.
func (inv *Inventory) Cables() (cables []Cable) {
	for _, i := range inv.Interfaces {
		if i.Wire != nil {
			cables = append(cables, Cable{i.Name, *i.Wire})
		}
	}
	return cables
}
