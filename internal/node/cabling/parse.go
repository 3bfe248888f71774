// Package cabling listens to what arrives on each NIC, namely LLDP, LACP and VLAN tags, and says where that is at odds
// with the host's settings. It sends nothing.
package cabling

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/prose"
)

var be = binary.BigEndian

// The fields of LLDP that are read, after IEEE 802.1AB.
const (
	fieldEnd, fieldChassis, fieldPort, fieldTTL, fieldPortDescription, fieldSystemName, fieldOrganisation = 0, 1, 2, 3, 4, 5, 127

	// These start the fields that IEEE 802.1Q adds.
	nativeVLANField, vlanNameField = "\x00\x80\xc2\x01", "\x00\x80\xc2\x03"

	// The kinds of ID that are not text.
	chassisMAC, chassisAddress, portMAC, portAddress = 4, 5, 3, 4
)

// longestText bounds each text, in characters.
const longestText = 64

// parseLLDP returns what an announcement says, and for how long it holds.
func parseLLDP(data []byte) (w api.Wire, ttl time.Duration, ok bool) {
	var name string
	for len(data) >= 2 && data[0]>>1 != fieldEnd {
		field, length := data[0]>>1, int(be.Uint16(data)&0x1ff)
		if len(data) < 2+length {
			return api.Wire{}, 0, false
		}
		value := data[2 : 2+length]
		data = data[2+length:]
		switch {
		case field == fieldChassis:
			w.Switch = identifier(value, chassisMAC, chassisAddress)
		case field == fieldPort:
			w.Port = identifier(value, portMAC, portAddress)
		case field == fieldTTL && length >= 2:
			ttl, ok = time.Duration(be.Uint16(value))*time.Second, true
		case field == fieldPortDescription:
			w.PortDescription = text(value)
		case field == fieldSystemName:
			name = text(value)
		case field == fieldOrganisation && length >= 6:
			switch id := int(be.Uint16(value[4:])); {
			case id == 0 || id > 4094:
			case string(value[:4]) == nativeVLANField:
				w.NativeVLAN = id
			case string(value[:4]) == vlanNameField:
				w.VLANs = append(w.VLANs, id)
			}
		}
	}
	ok = ok && w.Switch != "" && w.Port != ""
	w.Switch = cmp.Or(name, w.Switch)
	if w.PortDescription == w.Port || w.PortDescription != "" && isAddress(w.Port) {
		w.Port, w.PortDescription = w.PortDescription, ""
	}
	slices.Sort(w.VLANs)
	w.VLANs = slices.Compact(w.VLANs)
	return w, ttl, ok
}

// identifier reads an ID whose first byte gives its kind. An address starts with its family.
func identifier(value []byte, mac, address byte) string {
	switch n := len(value); {
	case n < 2:
		return ""
	case value[0] == mac && n == 1+6:
		return net.HardwareAddr(value[1:]).String()
	case value[0] == address && (n == 2+net.IPv4len || n == 2+net.IPv6len):
		return net.IP(value[2:]).String()
	}
	return text(value[1:])
}

// text makes a stranger's bytes one short line that cannot steer a terminal.
func text(value []byte) string {
	return prose.Line(fmt.Sprintf("%.*s", longestText, value))
}

// parseLACP returns the system and key of the sender of an LACPDU, after IEEE 802.1AX. The ports of one port
// channel have the same, also across two switches that act as one.
func parseLACP(data []byte) (partner string, ok bool) {
	const subtypeLACP, actorField, actorLength = 1, 1, 20
	if len(data) < 2+actorLength || data[0] != subtypeLACP || data[2] != actorField || data[3] != actorLength {
		return "", false
	}
	return fmt.Sprintf("%s key %d", net.HardwareAddr(data[6:12]), be.Uint16(data[12:])), true
}
