package keyfile

// A host's DHCPv6 identity is made from its MAC, as the engine sets it for an installed node. NetworkManager's own comes
// from the machine id, which is new on each boot of a live system: a reservation would miss, and the address would change.
const (
	DUID = "ll"
	IAID = "mac"

	// DHCPv6Defaults, at DHCPv6Path, gives that identity to each profile that names none.
	DHCPv6Defaults = "[connection]\nipv6.dhcp-duid=" + DUID + "\nipv6.dhcp-iaid=" + IAID + "\n"
	DHCPv6Path     = "/etc/NetworkManager/conf.d/01-agentgen-dhcpv6.conf"
)
