package siteplan

import (
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// Record is one DNS record.
type Record struct {
	Name string `json:"name"`
	// Type is A, AAAA or PTR. A PTR record's Name is the address.
	Type string `json:"type"`
	// Value is empty when the files do not give it. Purpose then says what it must be.
	Value    string `json:"value,omitempty"`
	Required bool   `json:"required"`
	Purpose  string `json:"purpose"`
}

// Pool is one port of the site's load balancer. Connections are passed through as TCP, with no TLS termination.
type Pool struct {
	Name string `json:"name"`
	Port int    `json:"port"`
	// Addresses are the balancer's own, when the files give them.
	Addresses []netip.Addr `json:"addresses,omitempty"`
	// Members are addresses, or the names of hosts that use DHCP. UnlistedMembers counts those that are not listed.
	Members         []string `json:"members"`
	UnlistedMembers int      `json:"unlistedMembers,omitempty"`
	HealthCheck     string   `json:"healthCheck"`
}

func (b *builder) addRecords() {
	api, apiInt, apps := b.planned.Records()
	whose := "the load balancer's address"
	if b.planned.SingleNode() {
		own := []netip.Addr{b.Cluster.RendezvousIP}
		if len(b.Hosts) == 1 && len(b.nodeAddresses(b.Hosts[0])) > 0 {
			own = b.nodeAddresses(b.Hosts[0])
		}
		api.VIPs, apiInt.VIPs, apps.VIPs, whose = own, own, own, "the host's address"
	}
	b.addAddressRecords(api.Name, api.VIPs, true, "the Kubernetes API", whose)
	// Windows workers always ask the site.
	b.addAddressRecords(apiInt.Name, apiInt.VIPs, !apiInt.Optional || b.windows != nil, "the API, for the nodes", whose)
	b.addAddressRecords(apps.Name, apps.VIPs, true, "the console and applications", whose)

	for _, h := range b.Hosts {
		addrs := b.nodeAddresses(h)
		if h.Hostname != "" {
			b.addHostRecords(b.qualified(h.Hostname), addrs, b.planned.SiteBalances(), "host "+h.Name)
			continue
		}
		for _, a := range addrs {
			b.DNS = append(b.DNS, Record{Name: a.String(), Type: "PTR", Purpose: "gives " + h.Name + " its name, since it has no hostname"})
		}
	}
	for _, h := range b.WindowsHosts {
		var addrs []netip.Addr
		if h.Address.IsValid() {
			addrs = append(addrs, h.Address)
		}
		b.addHostRecords(h.DNSName, addrs, true, "Windows host "+h.Name)
	}
}

func (b *builder) qualified(hostname string) string {
	if strings.Contains(hostname, ".") {
		return hostname
	}
	return hostname + "." + b.Cluster.Domain
}

// addAddressRecords adds a record for each address or, when none is known, one for each family that says whose it must be.
func (b *builder) addAddressRecords(name string, addrs []netip.Addr, required bool, purpose, whose string) {
	types := map[bool]string{true: "A", false: "AAAA"}
	for _, a := range addrs {
		b.DNS = append(b.DNS, Record{name, types[a.Is4()], a.String(), required, purpose})
	}
	if len(addrs) == 0 {
		for _, n := range b.c.Network.Service.Values() {
			b.DNS = append(b.DNS, Record{name, types[n.Addr().Is4()], "", required, purpose + ": " + whose})
		}
	}
}

func (b *builder) addHostRecords(name string, addrs []netip.Addr, required bool, purpose string) {
	b.addAddressRecords(name, addrs, required, purpose, "its own address, with a PTR record back")
	for _, a := range addrs {
		b.DNS = append(b.DNS, Record{a.String(), "PTR", name, required, purpose})
	}
}

func (b *builder) addPools() {
	if !b.planned.SiteBalances() {
		return
	}
	// With fewer than two workers the control planes run the routers too.
	routers := []plan.Role{plan.Worker}
	if b.Cluster.Workers < 2 || b.c.SchedulableMasters.V {
		routers = append(routers, plan.Master)
	}
	api, ingress := b.pool(b.Cluster.APIVIPs, plan.Master), b.pool(b.Cluster.IngressVIPs, routers...)
	for _, p := range []struct {
		from        Pool
		name        string
		port        int
		healthCheck string
	}{
		{api, "api", 6443, "HTTPS GET /readyz"},
		{api, "machine-config", 22623, "TCP"},
		{ingress, "ingress-http", 80, "HTTP GET /healthz/ready on port 1936"},
		{ingress, "ingress-https", 443, "HTTP GET /healthz/ready on port 1936"},
	} {
		p.from.Name, p.from.Port, p.from.HealthCheck = p.name, p.port, p.healthCheck
		b.LoadBalancer = append(b.LoadBalancer, p.from)
	}
	if slices.ContainsFunc(b.Hosts, func(h Host) bool { return h.RoleAssumed }) {
		b.warnf("Some hosts have no role, so the load balancer's pools are a guess: set each host's role.")
	}
}

func (b *builder) pool(addrs []netip.Addr, roles ...plan.Role) Pool {
	p := Pool{Addresses: addrs, Members: []string{}}
	for _, role := range roles {
		p.UnlistedMembers += b.c.Pool(role).Replicas.V
	}
	for _, h := range b.Hosts {
		if !slices.Contains(roles, h.Role) {
			continue
		}
		p.UnlistedMembers--
		own := prose.Texts(b.nodeAddresses(h))
		if len(own) == 0 {
			own = []string{h.Name}
		}
		p.Members = append(p.Members, own...)
	}
	return p
}
