package online

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

const (
	lookupTimeout = 10 * time.Second
	// anyLabel is a name that only a wildcard answers.
	anyLabel = "agentgen-wildcard-check"
)

// record is a name that the site should provide.
type record struct {
	plan.Record
	at diag.Pos
}

type answer struct {
	addresses []netip.Addr
	err       error
}

func (a answer) absent() bool {
	lookup, ok := errors.AsType[*net.DNSError](a.err)
	return ok && lookup.IsNotFound
}

func checkDNS(ctx context.Context, c *cluster.Cluster, server string) diag.List {
	if !c.Settings.Mode.CreatesCluster() || !c.Name.OK() || !c.BaseDomain.OK() {
		return nil
	}
	p := &c.PlanWith(nil, nil).Cluster
	p.BaseDomain = strings.TrimSuffix(p.BaseDomain, ".")
	domain, records, required := p.Domain(), wantedRecords(c, p), p.SiteBalances()
	wildcard := "*." + domain
	answers := lookUp(ctx, server, records[0].Name, records[1].Name, records[2].Name, wildcard, "*.invalid")

	asked := "this machine's DNS"
	if server != "" {
		asked = "the DNS server " + server
	}
	var f findings
	for i, r := range records {
		a := answers[i]
		if a.err != nil && !a.absent() {
			f.reportf(required, c.BaseDomain.Pos, codes.OnlineDNSFailed, "DNS: %s gave no answer for %s: %s", asked, r.Name, cause(a.err)).
				WithValue(r.Name).Fix("check that server, or ask the hosts' own with --dns-server")
			break
		}
		f.record(r, a, asked, required)
	}
	// A resolver that answers every name says nothing about the site's zone.
	if a, nowhere := answers[3], answers[4]; a.err == nil && nowhere.err != nil {
		f.Errorf(c.BaseDomain.Pos, codes.OnlineDNSWildcard, "DNS: any name under %s resolves, to %s, and the installer refuses such a wildcard", domain, prose.List(a.addresses)).
			WithValue(wildcard).Fix("remove the wildcard record above the cluster's names; only *.apps.%s may be one", domain)
	}
	return f.List
}

func wantedRecords(c *cluster.Cluster, p *plan.Cluster) [3]record {
	api, apiInt, apps := p.Records()
	apiAt, appsAt := c.BaseDomain.Pos, c.BaseDomain.Pos
	if p.SingleNode() {
		own := singleNodeAddresses(c)
		api.VIPs, apiInt.VIPs, apps.VIPs = own, own, own
	} else if len(api.VIPs) > 0 {
		apiAt, appsAt = c.Platform.APIVIPs.Pos, c.Platform.IngressVIPs.Pos
	}
	return [3]record{{api, apiAt}, {apiInt, apiAt}, {apps, appsAt}}
}

func singleNodeAddresses(c *cluster.Cluster) (all []netip.Addr) {
	if c.RendezvousIP.OK() {
		all = append(all, c.RendezvousIP.V)
	}
	for _, h := range c.Hosts {
		if h.Network == nil {
			continue
		}
		for _, a := range h.Network.Addresses() {
			if !slices.Contains(all, a.Prefix.Addr()) {
				all = append(all, a.Prefix.Addr())
			}
		}
	}
	return all
}

func (f *findings) record(r record, a answer, asked string, required bool) {
	target := "the load balancer"
	if len(r.VIPs) > 0 {
		target = prose.List(r.VIPs)
	}
	// An address of a family that the files do not give may come from DHCP.
	stray := slices.ContainsFunc(a.addresses, func(got netip.Addr) bool {
		return !slices.Contains(r.VIPs, got) && slices.ContainsFunc(r.VIPs, func(want netip.Addr) bool { return want.Is4() == got.Is4() })
	})
	hit := slices.ContainsFunc(a.addresses, func(got netip.Addr) bool { return slices.Contains(r.VIPs, got) })
	switch {
	case a.absent() && r.Optional:
	case a.absent():
		effect := "nobody outside the cluster can reach it by that name"
		if required {
			effect = "the install does not start without it"
		}
		f.reportf(required, r.at, codes.OnlineDNSMissing, "DNS: %s does not know %s, and %s", asked, r.Name, effect).
			WithValue(r.Name).Fix("add a record for %s that points at %s", r.Name, target)
	case len(r.VIPs) > 0 && (stray || !hit):
		f.Warnf(r.at, codes.OnlineDNSMismatch, "DNS: %s resolves to %s, not to %s", r.Name, prose.List(a.addresses), target).
			WithValue(r.Name).Fix("correct the record, unless a load balancer or NAT at that address leads to the cluster")
	}
}

// lookUp resolves names at the same time. A leading * stands for any label.
func lookUp(ctx context.Context, server string, names ...string) []answer {
	resolver := net.DefaultResolver
	if server != "" {
		if _, _, err := net.SplitHostPort(server); err != nil {
			server = net.JoinHostPort(strings.Trim(server, "[]"), "53")
		}
		resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server)
		}}
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return parallel.Map(len(names), names, func(name string) answer {
		// The final dot keeps search domains out of it.
		addresses, err := resolver.LookupNetIP(ctx, "ip", strings.Replace(name, "*", anyLabel, 1)+".")
		for i, a := range addresses {
			addresses[i] = a.Unmap()
		}
		slices.SortFunc(addresses, netip.Addr.Compare)
		return answer{addresses, err}
	})
}

// cause leaves out the server that a DNSError names, which is the system's even when another was asked.
func cause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	return err.Error()
}
