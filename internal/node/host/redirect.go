package host

import (
	"context"
	"fmt"
	"strings"
)

// redirectRules are one family's part of an nft transaction, which gives the same result whatever it finds.
//
// The table is our own, so iptables and other people's rules leave it alone, and its priority is just ahead of theirs.
// "dnat to :PORT" keeps the address, which "redirect" would replace with the interface's first. The fib test spares what
// the host only forwards, such as a container's calls to a proxy.
const redirectRules = `add table %[1]s agentgen
flush table %[1]s agentgen
add chain %[1]s agentgen page { type nat hook prerouting priority -101; }
add rule %[1]s agentgen page iifname != lo tcp dport %[2]d fib daddr type local dnat to :%[3]d
`

// RedirectPort sends the TCP connections that other machines make to one port of this one to another port. Those that
// the machine makes to itself stay as they are. The rules are in the kernel alone, and end with the boot.
func (m *Machine) RedirectPort(ctx context.Context, from, to int) error {
	var rules strings.Builder
	// Not every kernel of RHEL 8 has NAT in the family inet, which would cover both.
	for _, family := range []string{"ip", "ip6"} {
		fmt.Fprintf(&rules, redirectRules, family, from, to)
	}
	_, err := m.Run(ctx, "nft", rules.String())
	return err
}
