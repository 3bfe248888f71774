package check

import (
	"net/netip"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

// joining checks the hosts that are to join a running cluster. The cluster itself is taken as it is.
func (k *checker) joining() {
	own, all := k.Cluster, *k.Cluster
	all.Hosts = slices.Concat(own.OtherHosts, own.Hosts)
	k.Cluster = &all
	k.hostNames()
	k.macs()
	k.bmcs()
	k.hostAddresses()
	k.Cluster = own

	k.setMachine(k.Network.Machine.Items)
	for _, node := range k.Running.Join.Nodes {
		for _, addr := range node.Addresses {
			k.inUse[addr.Is6()] = true
		}
	}
	k.diskHints()
	k.sshKeys()
	k.ntpSources()
	k.joinArchitecture()
	k.joinRendezvous()
	k.ownBase()
	for i := range k.Hosts {
		k.newcomer(&k.Hosts[i])
		k.hostNetwork(&k.Hosts[i])
	}
	if k.Running.WorkerConfigs == nil {
		k.Warnf(cluster.RunningPos, codes.OnlineSkipped, "this user may not read the MachineConfigs, so the review cannot show a disk that one of them erases").
			Fix("use a kubeconfig with the role cluster-admin")
	}
	if k.Release.OK() {
		k.planned = k.PlanWith(nil, nil)
		k.engineGaps()
	}
}

func (k *checker) joinArchitecture() {
	if arch, has := k.ControlPlane.Architecture, k.Running.Cluster.Architecture; arch.V != has && !k.Running.MultiArchitecture {
		k.Errorf(arch.Pos, codes.Architecture, "the new hosts are %s, and the cluster's release is only for %s", spelling(arch.V), spelling(has)).
			WithValue(arch.V).Fix("correct it, or first move the cluster to the multi-architecture release with 'oc adm upgrade --to-multi-arch'")
	}
}

func (k *checker) joinRendezvous() {
	ip := k.RendezvousIP
	if ip.State != cluster.Given || !k.usableAddress(true, "the rendezvous address", ip.Pos, netip.PrefixFrom(ip.V, ip.V.BitLen())) {
		return
	}
	certain := sure
	for i := range k.Hosts {
		if certain = min(certain, allStatic(&k.Hosts[i], ip.V.Is6())); slices.Contains(staticAddresses(&k.Hosts[i]), ip.V) {
			return
		}
	}
	if !k.takenAddress("the rendezvous address", ip.Pos, ip.V) && certain != unknown && len(k.Hosts) > 0 && !k.HostsIncomplete {
		k.reportf(certain == sure, ip.Pos, codes.RendezvousNoHost, "the rendezvous address %s is no new host's, so no host would start the service", ip.V).
			WithValue(ip.V.String()).Fix("leave it out, and the first new host's is taken")
	}
}

func staticAddresses(h *cluster.Host) (addrs []netip.Addr) {
	for _, a := range h.Network.Addresses() {
		addrs = append(addrs, a.Prefix.Addr())
	}
	return addrs
}

// reported tells whether an earlier rule has found this fault, between two listed hosts.
func (k *checker) reported(at diag.Pos, code string) bool {
	return slices.ContainsFunc(k.List, func(d diag.Diagnostic) bool { return d.Pos == at && d.Code == code })
}

// newcomer compares a new host with the cluster's nodes and networks.
func (k *checker) newcomer(h *cluster.Host) {
	const afresh = "; to install that node afresh, delete its Node first"
	join := &k.Running.Join
	if node := join.Named(h.Hostname.V); h.Hostname.V != "" && node != nil {
		if !k.reported(h.Hostname.Pos, codes.DuplicateHostname) {
			k.Errorf(h.Hostname.Pos, codes.DuplicateHostname, "the cluster has a node %s already", node.Name).WithValue(h.Hostname.V).
				Fix("give the host a name of its own" + afresh)
		}
		return
	}
	for _, nic := range h.Interfaces {
		if node := join.Find(func(n plan.Node) bool { return n.MAC == nic.MAC.V }); nic.MAC.OK() && node != nil && !k.reported(nic.MAC.Pos, codes.DuplicateMAC) {
			k.Errorf(nic.MAC.Pos, codes.DuplicateMAC, "the MAC %s is that of the cluster's node %s", nic.MAC.V, node.Name).WithValue(nic.MAC.V).
				Fix("write the new host's own MAC" + afresh)
		}
	}
	addresses := h.Network.Addresses()
	for _, a := range addresses {
		k.takenAddress("the address", a.Pos, a.Prefix.Addr())
	}
	for _, is6 := range []bool{false, true} {
		own := slices.DeleteFunc(staticAddresses(h), func(a netip.Addr) bool { return a.Is6() != is6 })
		switch machine := k.machineByFamily[is6]; {
		case !k.inUse[is6] || allStatic(h, is6) == unknown:
		case len(own) == 0:
			name := map[bool]string{false: "IPv4", true: "IPv6"}[is6]
			k.reportf(allStatic(h, is6) == sure, h.Network.Pos, codes.AddressFamilies, "%s has no %s address, and the cluster's nodes have", h.Label(), name).
				Fix("give it an %s address too", name)
		case len(machine) > 0 && !slices.ContainsFunc(own, k.inMachine.holds):
			k.Warnf(addresses[slices.Index(staticAddresses(h), own[0])].Pos, codes.OutsideMachineNetwork, "%s has no address in the cluster's machine network %s: it has %s",
				h.Label(), prose.Some(machine), prose.Some(own)).WithValue(own[0].String()).Fix("correct it, unless this is a remote worker on a routed subnet")
		}
	}
}

// takenAddress reports an address that the cluster uses already.
func (k *checker) takenAddress(what string, at diag.Pos, addr netip.Addr) bool {
	r := &k.Running.Cluster
	internal := slices.Clone(r.ServiceNetworks)
	for _, pods := range r.ClusterNetworks {
		internal = append(internal, pods.CIDR)
	}
	code, problem := codes.DuplicateIP, ""
	network, inside := plan.Holding(internal, addr)
	switch node := k.Running.Join.At(addr); {
	case node != nil:
		problem = "is that of the cluster's node " + node.Name
	case slices.Contains(r.APIVIPs, addr):
		code, problem = codes.VIPInUse, "is the cluster's API VIP"
	case slices.Contains(r.IngressVIPs, addr):
		code, problem = codes.VIPInUse, "is the cluster's ingress VIP"
	case inside:
		code, problem = codes.NetworkOverlap, "lies in "+network.String()+", which the cluster uses for its pods or services"
	default:
		return false
	}
	if !k.reported(at, code) {
		k.Errorf(at, code, "%s %s %s", what, addr, problem).WithValue(addr.String()).Fix("choose an address that nothing else has")
	}
	return true
}
