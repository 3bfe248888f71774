package preflight

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/net/dns/dnsmessage"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/prose"
)

// checkDNSServers takes any reply as a sign of life: a server with no way out may well refuse a name.
func checkDNSServers(ctx context.Context, s *site) []api.Check {
	servers := s.resolver.servers
	if len(servers) == 0 {
		return []api.Check{verdict(api.Check{
			ID: "dns-servers", Tried: "Read the resolver's configuration.",
			Fix: "Have DHCP give a name server, or " + api.EditNetwork + " and give one.",
		}, []string{"This host has no DNS server."})}
	}
	name := "api." + s.plan.Cluster.Domain()
	problems := parallel.Map(mostAtOnce, servers, func(server netip.Addr) string {
		if _, err := s.ask(ctx, server, name, dnsmessage.TypeA); err != nil {
			return fmt.Sprintf("The DNS server %s does not answer: %s.", server, cause(err))
		}
		return ""
	})
	return []api.Check{verdict(api.Check{
		ID: "dns-servers", Advisory: slices.Contains(problems, ""), Message: "Every DNS server answers: " + prose.Some(servers) + ".",
		Tried: fmt.Sprintf("Asked %s for %s on port 53.", prose.Some(servers), name),
		Fix:   "Start the server or open port 53 to it, or " + api.EditNetwork + " and name another.",
	}, problems)}
}

// clusterName is a name that the site's DNS should, or should not, know.
type clusterName struct {
	id string
	// record is as the zone has it, and name is as it is asked for.
	record, name string
	// vips are where the name should lead, when that is known.
	vips []netip.Addr
}

// checkNames asks every server, since the host may use any of them. Dead servers are checkDNSServers' to report.
func checkNames(ctx context.Context, s *site) []api.Check {
	c := s.plan.Cluster
	if len(s.orders.APIVIPs) > 0 {
		c.APIVIPs, c.IngressVIPs = s.orders.APIVIPs, s.orders.IngressVIPs // Someone may have edited them.
	}
	domain := c.Domain()
	apiName, apiInt, apps := c.Records()
	names := []clusterName{
		{"dns-api", apiName.Name, apiName.Name, apiName.VIPs},
		{"dns-apps", apps.Name, "console-openshift-console" + apps.Name[1:], apps.VIPs},
		{id: "dns-wildcard", name: "agentgen-no-such-name." + domain},
	}
	required := c.SiteBalances()
	if required {
		names = slices.Insert(names, 1, clusterName{"dns-api-int", apiInt.Name, apiInt.Name, apiInt.VIPs})
	}
	return parallel.Map(mostAtOnce, names, func(n clusterName) api.Check {
		answers := parallel.Map(mostAtOnce, s.resolver.servers, func(server netip.Addr) answer { return s.lookup(ctx, server, n.name) })
		answers = slices.DeleteFunc(answers, func(a answer) bool { return a.err != nil })
		check := api.Check{ID: n.id, Tried: fmt.Sprintf("Asked %s for %s.", prose.Some(s.resolver.servers), n.name)}
		switch {
		case len(answers) == 0:
			return api.Check{ID: n.id, Status: api.Pending, Advisory: true, Message: "No DNS server can be asked for " + n.name + "."}
		case n.record == "":
			return judgeWildcard(check, domain, answers)
		}
		return judgeName(check, n, answers, required)
	})
}

func judgeName(check api.Check, n clusterName, answers []answer, required bool) api.Check {
	var problems []string
	check.Advisory = true
	for _, a := range answers {
		stray := slices.ContainsFunc(a.addrs, func(addr netip.Addr) bool { return !slices.Contains(n.vips, addr) })
		switch {
		case len(a.addrs) == 0:
			problems = append(problems, fmt.Sprintf("%s does not resolve: %s %s.", n.record, a.server, a.refusal()))
			check.Advisory = !required
		case len(n.vips) > 0 && stray:
			problems = append(problems, fmt.Sprintf("%s resolves to %s on %s, but its VIP is %s.", n.record, prose.Some(a.addrs), a.server, prose.Some(n.vips)))
		}
	}
	target := "the load balancer, or the host of a single-node cluster"
	if len(n.vips) > 0 {
		target = prose.Some(n.vips)
	}
	check.Message = fmt.Sprintf("%s resolves to %s.", n.record, prose.Some(answers[0].addrs))
	check.Fix = fmt.Sprintf("Point the DNS record %s at %s.", n.record, target)
	return verdict(check, problems)
}

func (a answer) refusal() string {
	switch a.code {
	case dnsmessage.RCodeSuccess:
		return "has no address for it"
	case dnsmessage.RCodeNameError:
		return "says that there is no such name"
	case dnsmessage.RCodeRefused:
		return "refuses the question"
	}
	return fmt.Sprintf("fails with code %d", a.code)
}

func judgeWildcard(check api.Check, domain string, answers []answer) api.Check {
	var problems []string
	for _, a := range answers {
		if len(a.addrs) > 0 {
			problems = append(problems, fmt.Sprintf("A wildcard covers *.%s: %s resolves a made-up name to %s.", domain, a.server, prose.Some(a.addrs)))
		}
	}
	check.Message = "No wildcard covers *." + domain + "."
	check.Fix = fmt.Sprintf("Remove that record and keep only *.apps.%s. Pods search the cluster's domain, so it would capture outside names.", domain)
	return verdict(check, problems)
}
