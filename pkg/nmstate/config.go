// Package nmstate turns an NMState document into NetworkManager keyfiles, as "nmstatectl gc" does, without running it.
// Where nmstate would lose a setting in silence, or accept one that cannot work, this package reports a finding.
package nmstate

import (
	"net/netip"

	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// CodeUnsupported is the code of an error about a setting that nmstate renders and this package does not.
const CodeUnsupported = codes.NMStateUnsupported

// Config is one decoded document: its keyfiles, and the facts that checks across hosts need.
type Config struct {
	Pos diag.Pos
	// Keyfiles are sorted by name. There are none when decoding found an error.
	Keyfiles []Keyfile
	// Interfaces are those listed, in order, then the ports that only a controller names.
	// Those whose state is absent or ignore are left out.
	Interfaces []Interface
	Routes     []Route
	DNSServers []Server
	// Incomplete is set when decoding found an error, so that the facts above may have gaps.
	Incomplete bool
	// Harmless has the keys and values that were read and are not secret, so that a source line can show them and no more.
	// An entry with no text marks a key that may be a piece of a password.
	Harmless []Ref
}

// Keyfile is one NetworkManager profile. Content may hold passwords.
type Keyfile struct {
	// Name ends in .nmconnection and has no directory.
	Name    string
	Content string
}

// Ref is a piece of text and where it stands. Text is empty when the document does not set it.
type Ref struct {
	Text string
	Pos  diag.Pos
}

// Interface is one network interface.
type Interface struct {
	Name string
	// Pos is that of the name.
	Pos diag.Pos
	// Type is nmstate's name for it: ethernet, bond, vlan, linux-bridge and so on.
	Type string
	Down bool
	// Implied is set for a port that its controller names and the list of interfaces does not.
	Implied bool
	// MAC is mac-address, in lower case with colons. The profile sets that address, unless MatchByMAC.
	MAC Ref
	// MatchByMAC is set by "identifier: mac-address": MAC finds the device, whatever its name.
	MatchByMAC bool
	// MTU is zero when unset.
	MTU    int
	MTUPos diag.Pos
	// Controller is the bond, bridge or VRF that has this interface as a port.
	Controller string
	// Parent is the base-iface of a VLAN or the like.
	Parent Ref
	// VLANID is set for a VLAN, and BondMode, by its name, for a bond.
	VLANID     int
	BondMode   string
	IPv4, IPv6 IP
	// VLANIDPos and BondModePos are where those stand.
	VLANIDPos, BondModePos diag.Pos
}

// IP is one address family of an interface. It is zero when that family is off.
type IP struct {
	Enabled bool
	// Dynamic is set when DHCP or autoconfiguration gives addresses.
	Dynamic bool
	// AutoDNS and AutoGateway say whether name servers and a default route come that way too.
	AutoDNS, AutoGateway bool
	Addresses            []Address
}

// Address is a static address with its prefix length.
type Address struct {
	Prefix netip.Prefix
	Pos    diag.Pos
}

// Route is one static route.
type Route struct {
	Pos         diag.Pos
	Destination netip.Prefix
	// NextHop is the zero Addr for a route with no gateway.
	NextHop    netip.Addr
	NextHopPos diag.Pos
	// Interface is next-hop-interface. It is unset for blackhole, unreachable and prohibit routes.
	Interface Ref
	// Table is 254, the main table, when unset.
	Table          int64
	Metric, Weight int64
}

// Server is one name server.
type Server struct {
	Addr netip.Addr
	Pos  diag.Pos
}

// Addresses returns the static addresses of every interface that is up, in the document's order and
// IPv4 before IPv6 on each. Loopback and link-local addresses are left out. c may be nil.
func (c *Config) Addresses() []Address {
	if c == nil {
		return nil
	}
	var all []Address
	for _, i := range c.Interfaces {
		for _, list := range [][]Address{i.IPv4.Addresses, i.IPv6.Addresses} {
			for _, a := range list {
				if !i.Down && a.Prefix.Addr().IsGlobalUnicast() {
					all = append(all, a)
				}
			}
		}
	}
	return all
}
