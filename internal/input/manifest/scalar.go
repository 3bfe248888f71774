package manifest

import (
	"encoding/hex"
	"net"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

func readMAC(f field) cluster.Value[string] {
	return located.Parsed(f, ParseMAC, func(shown string) *diag.Diagnostic {
		return f.Errorf(codes.InvalidMAC, "%s: %q is not a MAC address", f.Path, shown).
			Fix("write six pairs of hex digits, such as 52:54:00:ab:cd:01")
	})
}

// ParseMAC reads six octets in any case, joined by colons, hyphens, dots or nothing, and writes them in lower case with colons.
func ParseMAC(text string) (string, bool) {
	const octets = 6
	mac, err := net.ParseMAC(text)
	if err != nil {
		mac, err = hex.DecodeString(text)
	}
	return mac.String(), err == nil && len(mac) == octets
}

func readArchitecture(f field) cluster.Value[string] {
	v := f.OneOf(strings.Split(plan.ArchitecturePattern, "|")...)
	v.V = plan.Architecture(v.V)
	return v
}
