package online

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/miekg/dns"

	"agentgen/internal/cluster"
	"agentgen/internal/fetch/release"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/test/daemon"
	"agentgen/test/registry"
)

func given[T any](v T, line int) cluster.Value[T] {
	return cluster.At(v, diag.Pos{File: "install-config.yaml", Line: line})
}

func vip(address string) cluster.List[netip.Addr] {
	v := given(netip.MustParseAddr(address), 9)
	return cluster.List[netip.Addr]{Items: []cluster.Value[netip.Addr]{v}, Pos: v.Pos, State: cluster.Given}
}

func compact() *cluster.Cluster {
	return &cluster.Cluster{
		Pos: diag.Pos{File: "install-config.yaml", Line: 1}, Name: given("rack7", 2), BaseDomain: given("example.com", 3),
		ControlPlane: cluster.Pool{Replicas: given(3, 4), Architecture: given("x86_64", 5)},
		Platform:     cluster.Platform{Type: given(cluster.PlatformBareMetal, 8), APIVIPs: vip("192.0.2.5"), IngressVIPs: vip("192.0.2.6")},
		Settings:     cluster.Settings{Mode: plan.ModeOpenShift},
	}
}

// wantFindings takes "severity code text" for each finding.
func wantFindings(t *testing.T, got diag.List, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(d diag.Diagnostic, w string) bool {
		parts := strings.SplitN(w, " ", 3)
		return string(d.Severity) == parts[0] && d.Code == parts[1] && strings.Contains(d.String(), parts[2]) && d.Line > 0 && d.Hint != ""
	}) || strings.Contains(got.String(), registry.Password) {
		t.Errorf("got\n%swant %q", got, want)
	}
}

// dnsServer answers from a zone whose names may start with *. A nil zone fails every query.
func dnsServer(t *testing.T, zone map[string]string) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	server := &dns.Server{PacketConn: conn, Handler: dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply, q := new(dns.Msg).SetReply(query), query.Question[0]
		reply.RecursionAvailable = true
		name := strings.TrimSuffix(strings.TrimSuffix(q.Name, "."), ".rack7.example.com")
		address, ok := zone[strings.Replace(name, anyLabel, "*", 1)]
		switch {
		case zone == nil:
			reply.Rcode = dns.RcodeServerFailure
		case !ok:
			reply.Rcode = dns.RcodeNameError
		case q.Qtype == dns.TypeA:
			reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.ParseIP(address)}}
		}
		_ = w.WriteMsg(reply)
	})}
	go func() { _ = server.ActivateAndServe() }()
	return conn.LocalAddr().String()
}

func TestDNS(t *testing.T) {
	type zone = map[string]string
	withVIPs, ownBalancer, single := compact(), compact(), compact()
	ownBalancer.Platform, ownBalancer.Network.UserManaged = cluster.Platform{}, given(true, 8)
	single.Platform, single.Network.UserManaged = cluster.Platform{}, given(true, 8)
	single.ControlPlane.Replicas.V, single.RendezvousIP = 1, given(netip.MustParseAddr("192.0.2.5"), 7)
	const a, b = "192.0.2.5", "192.0.2.6"
	for name, tc := range map[string]struct {
		cluster *cluster.Cluster
		zone    zone
		want    []string
	}{
		"VIPs":                 {withVIPs, zone{"api": a, "*.apps": b}, nil},
		"VIPs, no records":     {withVIPs, zone{}, []string{"warning online-dns-missing api.rack7.example.com that points at " + a, "warning online-dns-missing *.apps.rack7"}},
		"VIPs, swapped":        {withVIPs, zone{"api": b, "*.apps": b}, []string{"warning online-dns-mismatch resolves to " + b + ", not to " + a}},
		"balancer":             {ownBalancer, zone{"api": a, "api-int": b, "*.apps": b}, nil},
		"balancer, no api-int": {ownBalancer, zone{"api": a, "*.apps": b}, []string{"error online-dns-missing api-int.rack7.example.com"}},
		"single node":          {single, zone{"api": a, "api-int": a, "*.apps": a}, nil},
		"single node, wrong":   {single, zone{"api": a, "*.apps": b}, []string{"warning online-dns-missing api-int", "warning online-dns-mismatch *.apps"}},
		"wildcard":             {withVIPs, zone{"api": a, "*.apps": b, "*": b}, []string{"error online-dns-wildcard any name under rack7.example.com"}},
		"answers everything":   {withVIPs, zone{"api": a, "*.apps": b, "*": b, "*.invalid": b}, nil},
		"server fails":         {ownBalancer, nil, []string{"error online-dns-failed the DNS server 127.0.0.1"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantFindings(t, checkDNS(t.Context(), tc.cluster, dnsServer(t, tc.zone)), tc.want...)
		})
	}
}

func TestUserManagedLoadBalancerNeedsAPIInt(t *testing.T) {
	c, _ := manifest.Load(t.Context(), fstest.MapFS{"install-config.yaml": {Data: []byte(`
{apiVersion: v1, metadata: {name: rack7}, baseDomain: example.com,
 platform: {baremetal: {apiVIPs: [192.0.2.5], ingressVIPs: [192.0.2.6], loadBalancer: {type: UserManaged}}}}`)}}, ".", manifest.Flags{})
	server := dnsServer(t, map[string]string{"api": "192.0.2.5", "*.apps": "192.0.2.6"})
	wantFindings(t, checkDNS(t.Context(), c, server), "error online-dns-missing api-int.rack7.example.com that points at 192.0.2.5")
}

func TestRunDoesBothChecks(t *testing.T) {
	got := Run(t.Context(), compact(), Options{DNSServer: dnsServer(t, map[string]string{"api": "192.0.2.5"})})
	wantFindings(t, got, "warning online-skipped --release", "warning online-dns-missing *.apps")
}

func TestRelease(t *testing.T) {
	mirror, other, source := registry.InProcess(t, registry.Options{}), registry.InProcess(t, registry.Options{}), daemon.FreeAddress(t)
	push := func(r *registry.Registry, rel registry.Release, tags ...string) registry.Pushed {
		rel.Components = map[string]registry.Image{}
		for _, tag := range tags {
			rel.Components[tag] = registry.Image{}
		}
		return r.PushRelease(t, rel)
	}
	whole := append(engine.Tags(), release.OSImagesTag)
	good := push(mirror, registry.Release{Source: source}, whole...)
	use := func(p registry.Pushed) func(*cluster.Cluster) {
		return func(c *cluster.Cluster) { c.Release.V = p.ByDigest }
	}
	for name, tc := range map[string]struct {
		change func(*cluster.Cluster)
		want   []string
	}{
		"good":         {use(good), nil},
		"wrong CA":     {func(c *cluster.Cluster) { c.TrustBundle.V = other.CA }, []string{"error online-tls install-config.yaml:22"}},
		"no login":     {func(c *cluster.Cluster) { c.PullSecret.V = other.PullSecret() }, []string{"error online-login install-config.yaml:21"}},
		"mirror down":  {func(c *cluster.Cluster) { c.Mirrors[0].Mirrors[0] = daemon.FreeAddress(t) + "/x" }, []string{"error online-connect install-config.yaml:23"}},
		"not mirrored": {func(c *cluster.Cluster) { c.Mirrors[0].Mirrors[0] += "/x" }, []string{"error online-not-found also tried " + source}},
		"architecture": {func(c *cluster.Cluster) { c.ControlPlane.Architecture.V = "aarch64" }, []string{"error online-architecture is for amd64 and the cluster is arm64"}},
		"by tag":       {func(c *cluster.Cluster) { c.Release.V = good.ByTag }, nil},
		"no release":   {func(c *cluster.Cluster) { c.Release.V = good.Components[engine.AgentTag] }, []string{"error online-unreadable not an OpenShift release"}},
		"second mirror": {
			func(c *cluster.Cluster) { c.Mirrors[0].Mirrors = []string{mirror.Host + "/x", mirror.Host} },
			[]string{"warning online-not-found the release is at " + mirror.Host},
		},
		"only at the source": {
			func(c *cluster.Cluster) {
				c.Release.V, c.PullSecret.V, c.TrustBundle.V = push(other, registry.Release{Version: "4.20.9"}, whole...).ByDigest, mirror.PullSecret(other.Host), mirror.CA+other.CA
				c.Mirrors[0].Source, c.Mirrors[0].Mirrors = other.Host, []string{mirror.Host + "/x"}
			},
			[]string{"error online-not-found but not on a mirror", "error online-not-found " + engine.AgentTag, "warning online-not-found " + release.OSImagesTag},
		},
		"incomplete mirror": {
			use(push(mirror, registry.Release{Source: source, Version: "4.20.1", Unmirrored: []string{engine.AgentTag, "console"}}, whole...)),
			[]string{"error online-not-found the release's " + engine.AgentTag + " cannot", "warning online-not-found the release's console cannot"},
		},
		"too old": {
			use(push(mirror, registry.Release{Source: source, Version: "4.9.0"})),
			[]string{"error online-missing-image " + engine.ServiceTag, "warning online-missing-image " + release.OSImagesTag, "error " + codes.ReleaseWithoutEngine + " 4.9"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := compact()
			c.Release, c.PullSecret, c.TrustBundle = given(good.ByDigest, 20), given(mirror.PullSecret(), 21), given(mirror.CA, 22)
			c.Mirrors = []cluster.Mirror{{Mirror: plan.Mirror{Source: source, Mirrors: []string{mirror.Host}}, Pos: given(0, 23).Pos}}
			tc.change(c)
			wantFindings(t, checkRelease(t.Context(), c), tc.want...)
		})
	}
}
