package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Host is one listed machine.
type Host struct {
	Hostname   string      `json:"hostname,omitempty"`
	Role       Role        `json:"role,omitempty"`
	Interfaces []Interface `json:"interfaces"`
	Hints      DiskHints   `json:"rootDeviceHints,omitzero"`
	// Addresses are the host's static addresses. They are empty under DHCP.
	Addresses []netip.Prefix `json:"addresses,omitempty"`
	// Keyfiles use the logical names of Interfaces.
	Keyfiles []Keyfile `json:"keyfiles,omitempty"`
	// NetworkYAML is the NMState document behind Keyfiles, which the engine wants to see.
	NetworkYAML Secret `json:"networkYAML,omitempty"`
	// Serial is the serial number that the machine is expected to have.
	Serial string `json:"serial,omitempty"`
}

// Roles lists the roles in the order in which hosts are given one.
var Roles = []Role{Master, Arbiter, Worker}

// Interface ties a logical name to a MAC, which is in lower case with colons.
type Interface struct {
	Name string `json:"name"`
	MAC  string `json:"mac"`
	// Switch and Port say where the cable is expected to end, as people wrote it. Either may be empty.
	Switch string `json:"switch,omitempty"`
	Port   string `json:"port,omitempty"`
}

// Keyfile is one NetworkManager profile. Name ends in .nmconnection.
type Keyfile struct {
	Name    string `json:"name"`
	Content Secret `json:"content"`
}

// DiskHints choose the installation disk. Every hint that is set must match.
type DiskHints struct {
	DeviceName       string `json:"deviceName,omitempty"`
	HCTL             string `json:"hctl,omitempty"`
	SerialNumber     string `json:"serialNumber,omitempty"`
	WWN              string `json:"wwn,omitempty"`
	Model            string `json:"model,omitempty"`
	Vendor           string `json:"vendor,omitempty"`
	MinSizeGigabytes int    `json:"minSizeGigabytes,omitempty"`
	Rotational       *bool  `json:"rotational,omitempty"`
}

// HostIndex returns the index of the first listed host that has one of macs, or -1.
func (p *Plan) HostIndex(macs []string) int { return indexOf(p.Hosts, macs) }

func indexOf(hosts []Host, macs []string) int {
	return slices.IndexFunc(hosts, func(h Host) bool {
		return slices.ContainsFunc(h.Interfaces, func(i Interface) bool { return slices.Contains(macs, i.MAC) })
	})
}

// HostWith returns the entry of Hosts, or else of Unlisted, that has one of macs, or nil.
func (p *Plan) HostWith(macs []string) *Host {
	for _, hosts := range [][]Host{p.Hosts, p.Unlisted} {
		if i := indexOf(hosts, macs); i >= 0 {
			return &hosts[i]
		}
	}
	return nil
}

// Terms gives the hints that are set, under their names in the cluster's files.
func (h DiskHints) Terms() string {
	var parts []string
	for _, hint := range [][2]string{
		{"deviceName", h.DeviceName}, {"hctl", h.HCTL}, {"serialNumber", h.SerialNumber}, {"wwn", h.WWN}, {"model", h.Model}, {"vendor", h.Vendor},
	} {
		if hint[1] != "" {
			parts = append(parts, hint[0]+": "+hint[1])
		}
	}
	if h.MinSizeGigabytes != 0 {
		parts = append(parts, fmt.Sprint("minSizeGigabytes: ", h.MinSizeGigabytes))
	}
	if h.Rotational != nil {
		parts = append(parts, fmt.Sprint("rotational: ", *h.Rotational))
	}
	return strings.Join(parts, ", ")
}
