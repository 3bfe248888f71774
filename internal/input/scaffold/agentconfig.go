package scaffold

import (
	"cmp"
	"fmt"
	"slices"

	"agentgen/internal/cluster"
)

const (
	bondName = "bond0"
	// maxInterfaceName is the kernel's limit.
	maxInterfaceName = 15
)

func (o *Options) agentConfig() *text {
	t := &text{}
	t.add("# The hosts. After any change, run: agentgen validate\napiVersion: v1beta1\nkind: AgentConfig")
	t.from(t.origin, "metadata:\n  name: %v\n", cmp.Or(o.Name, "cluster"))
	t.add("# The address of one control plane host. That host leads the install, and serves its page on port 8080.")
	if leader := o.leader(); o.RendezvousIP.IsValid() {
		t.from(flag("rendezvous-ip"), "rendezvousIP: %v", o.RendezvousIP)
	} else if leader != nil {
		t.from(leader.Addresses[0].Pos, "rendezvousIP: %v", leader.Addresses[0].V)
	}
	if len(o.NTP) > 0 {
		t.add("\nadditionalNTPSources:")
		for _, source := range o.NTP {
			t.from(flag("ntp"), "  - %v", source)
		}
	}
	if len(o.Hosts) == 0 {
		t.add(`
# No hosts are listed, so all use DHCP, and the rendezvous address needs a reservation there.
# To fix names, roles, disks or addresses, list them; "agentgen init --hosts hosts.csv" writes the list from a sheet.
# hosts:
#   - hostname: master-0
#     role: master
#     rootDeviceHints:
#       deviceName: /dev/sda
#     interfaces:
#       - name: eth0
#         macAddress: 52:54:00:ab:cd:01`)
		return t
	}
	t.add(`
# A host is known by its MACs. Interface names are swapped for the kernel's at boot.
# The disk that rootDeviceHints chooses will be erased.
hosts:`)
	for _, h := range o.Hosts {
		t.origin = h.Pos
		h.write(t)
	}
	return t
}

func (h Host) write(t *text) {
	// The first key of the entry carries the list's dash.
	lead := literal("  - ")
	key := func() literal {
		indent := lead
		lead = "    "
		return indent
	}
	if h.Hostname.OK() {
		t.from(h.Hostname.Pos, "%vhostname: %v", key(), h.Hostname.V)
	}
	if h.Role.OK() {
		t.from(h.Role.Pos, "%vrole: %v", key(), h.Role.V)
	}
	if h.Disk.OK() {
		var value any = h.Disk.V
		if (h.Hint == "minSizeGigabytes" || h.Hint == "rotational") && lettersAndDigits(h.Disk.V) == h.Disk.V {
			value = literal(h.Disk.V)
		}
		t.from(h.Disk.Pos, "%vrootDeviceHints:\n      %v: %v", key(), h.Hint, value)
	}
	t.from(h.Pos, "%vinterfaces:", key())
	for _, nic := range h.NICs {
		t.from(nic.Name.Pos, "      - name: %v", nic.Name.V)
		t.from(nic.MAC.Pos, "        macAddress: %v", nic.MAC.V)
	}
	if len(h.NICs) > 0 && (len(h.Addresses) > 0 || h.Bond.OK() || h.VLAN.OK() || h.MTU.OK()) {
		t.add("    networkConfig:\n      interfaces:")
		h.writeRouting(t, h.writeInterfaces(t))
	}
}

// writeInterfaces stacks NIC, bond and VLAN, and returns the name of the top one, which has the addresses.
func (h Host) writeInterfaces(t *text) string {
	top := h.NICs[0].Name.V
	if h.Bond.OK() {
		top = bondName
		for _, nic := range h.NICs {
			h.writeLink(t, nic.Name, "ethernet")
		}
		h.writeLink(t, cluster.At(top, h.Bond.Pos), "bond")
		t.from(h.Bond.Pos, "          link-aggregation:\n            mode: %v\n            options:\n              miimon: 100\n            port:", h.Bond.V)
		for _, nic := range h.NICs {
			t.from(nic.Name.Pos, "              - %v", nic.Name.V)
		}
	} else {
		h.writeLink(t, h.NICs[0].Name, "ethernet")
	}
	if h.VLAN.OK() {
		t.add("          ipv4:\n            enabled: false\n          ipv6:\n            enabled: false")
		base := top
		if top = fmt.Sprintf("%s.%d", base, h.VLAN.V); len(top) > maxInterfaceName {
			top = fmt.Sprintf("vlan%d", h.VLAN.V)
		}
		h.writeLink(t, cluster.At(top, h.VLAN.Pos), "vlan")
		t.from(h.VLAN.Pos, "          vlan:\n            base-iface: %v\n            id: %v", base, h.VLAN.V)
	}
	h.writeAddresses(t, "ipv4", true)
	h.writeAddresses(t, "ipv6", false)
	return top
}

func (h Host) writeLink(t *text, name cluster.Value[string], kind string) {
	t.from(name.Pos, "        - name: %v\n          type: %v\n          state: up", name.V, kind)
	if h.MTU.OK() {
		t.from(h.MTU.Pos, "          mtu: %v", h.MTU.V)
	}
}

func (h Host) writeAddresses(t *text, family string, is4 bool) {
	addresses := slices.DeleteFunc(slices.Clone(h.Addresses), func(a Address) bool { return a.V.Is4() != is4 })
	dhcp := is4 && len(h.Addresses) == 0
	t.from(h.Pos, "          %v:\n            enabled: %v", family, literal(fmt.Sprint(dhcp || len(addresses) > 0)))
	if dhcp {
		t.add("            dhcp: true")
	}
	if len(addresses) == 0 {
		return
	}
	t.add("            dhcp: false")
	if !is4 {
		t.add("            autoconf: false")
	}
	t.add("            address:")
	for _, a := range addresses {
		t.from(a.Pos, "              - ip: %v\n                prefix-length: %v", a.V, a.Bits)
	}
}

func (h Host) writeRouting(t *text, via string) {
	if len(h.Addresses) == 0 {
		return
	}
	if len(h.DNS) > 0 {
		t.from(h.DNS[0].Pos, "      dns-resolver:\n        config:\n          server:")
	}
	for _, server := range h.DNS {
		t.from(server.Pos, "            - %v", server.V)
	}
	if len(h.Gateways) > 0 {
		t.add("      routes:\n        config:")
	}
	for _, gateway := range h.Gateways {
		destination := "::/0"
		if gateway.V.Is4() {
			destination = "0.0.0.0/0"
		}
		t.from(gateway.Pos, "          - destination: %v\n            next-hop-address: %v\n            next-hop-interface: %v", destination, gateway.V, via)
	}
}
