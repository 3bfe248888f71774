package manifest

import (
	"encoding/hex"
	"net"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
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

// architectures maps each spelling to the one that images use.
var architectures = map[string]string{
	"amd64": "x86_64", "x86_64": "x86_64", "arm64": "aarch64", "aarch64": "aarch64", "ppc64le": "ppc64le", "s390x": "s390x",
}

func readArchitecture(f field) cluster.Value[string] {
	v := f.OneOf("amd64", "arm64", "ppc64le", "s390x", "x86_64", "aarch64")
	v.V = architectures[v.V]
	return v
}
