package windows

import (
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

// checkHosts compares each host's name and address with the machine network, the Linux hosts and the VIPs.
func (r *rules) checkHosts() {
	names, owners := r.linuxNames(), r.addressOwners()
	for _, h := range r.w.Hosts {
		r.checkMachineNetwork(h)
		if linux, taken := names[h.Name.V]; taken && h.Name.OK() {
			r.Errorf(h.Name.Pos, codes.WindowsDuplicateHost, "a Linux host is already named %s", linux.V).
				WithValue(h.Name.V).Also(linux.Pos, "the Linux host").Fix("give the Windows host its own name")
		}
		ip, isIP := h.IP()
		if owner, taken := owners[ip]; taken && isIP && h.Address.OK() {
			r.Errorf(h.Address.Pos, codes.WindowsDuplicateHost, "%s is already %s", ip, owner.V).
				WithValue(h.Address.V).Also(owner.Pos, "%s", owner.V).Fix("give the Windows host its own address")
		}
	}
}

// linuxNames has the Linux hosts' names by their first label, in lower case.
func (r *rules) linuxNames() map[string]cluster.Value[string] {
	names := map[string]cluster.Value[string]{}
	for i := range slices.Backward(r.c.Hosts) {
		name := r.c.Hosts[i].Hostname
		short, _, _ := strings.Cut(name.V, ".")
		names[strings.ToLower(short)] = name
	}
	return names
}

// addressOwners words the first use of each of the cluster's addresses.
func (r *rules) addressOwners() map[netip.Addr]cluster.Value[string] {
	owners := map[netip.Addr]cluster.Value[string]{}
	add := func(ip netip.Addr, at diag.Pos, owner string) {
		if _, taken := owners[ip]; !taken {
			owners[ip] = cluster.At(owner, at)
		}
	}
	for i := range r.c.Hosts {
		if linux := &r.c.Hosts[i]; linux.Network != nil {
			for _, a := range linux.Network.Addresses() {
				add(a.Prefix.Addr(), a.Pos, "the address of "+linux.Label())
			}
		}
	}
	for _, vip := range slices.Concat(r.c.Platform.APIVIPs.Items, r.c.Platform.IngressVIPs.Items) {
		add(vip.V, vip.Pos, "a VIP")
	}
	add(r.c.RendezvousIP.V, r.c.RendezvousIP.Pos, "the rendezvous address")
	return owners
}

func (r *rules) checkMachineNetwork(h Host) {
	ip, isIP := h.IP()
	machine := r.c.Network.Machine
	if !h.Address.OK() || !isIP || machine.State == cluster.Invalid || len(machine.Items) == 0 || r.ipv6Only() {
		return
	}
	network, inside := plan.Holding(machine.Values(), ip)
	if !inside {
		r.Errorf(h.Address.Pos, codes.WindowsMachineNetwork, "%s is outside the machine network %s", ip, prose.List(machine.Values())).
			WithValue(h.Address.V).Also(machine.Items[0].Pos, "the machine network").Fix("put the host on the same network as the Linux nodes")
	} else if network.Bits() < 31 && (ip == network.Masked().Addr() || !network.Contains(ip.Next())) {
		r.Errorf(h.Address.Pos, codes.WindowsAddress, "%s is the network or broadcast address of %s", ip, network).
			WithValue(h.Address.V).Fix("give the host an address inside the range")
	}
}
