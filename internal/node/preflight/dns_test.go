package preflight

import (
	"net"
	"strings"
	"testing"

	"agentgen/internal/shared/api"

	"github.com/miekg/dns"
)

// serveDNS runs a real DNS server on loopback, which the fixture reaches at address. A name may start with "*".
func (f *fixture) serveDNS(address, network string, records map[string]string) {
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply, q := new(dns.Msg).SetRcode(query, dns.RcodeNameError), query.Question[0]
		for name, ip := range records {
			if suffix, wild := strings.CutPrefix(name+".", "*"); q.Name == suffix || wild && strings.HasSuffix(q.Name, suffix) {
				if reply.Rcode = dns.RcodeSuccess; q.Qtype == dns.TypeA {
					reply.Answer = []dns.RR{&dns.A{Hdr: dns.RR_Header{Name: q.Name, Rrtype: dns.TypeA, Class: dns.ClassINET}, A: net.ParseIP(ip)}}
				}
			}
		}
		_ = w.WriteMsg(reply)
	})
	started := make(chan error, 1)
	server := &dns.Server{Addr: "127.0.0.1:0", Net: network, Handler: handler, NotifyStartedFunc: func() { started <- nil }}
	go func() { started <- server.ListenAndServe() }()
	if err := <-started; err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = server.Shutdown() })
	if network == "tcp" {
		f.segment.servers[address+":53"] = server.Listener.Addr().String()
	} else {
		f.segment.servers[address+":53"] = server.PacketConn.LocalAddr().String()
	}
}

func TestDNSServers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.expect(checkDNSServers, "dns-servers", "blocks", "This host has no DNS server.")
	f.host.Write("/etc/resolv.conf", "# made by hand\nnameserver 192.0.2.2\nnameserver 192.0.2.3\n")
	f.expect(checkDNSServers, "dns-servers", "blocks", "The DNS server 192.0.2.2 does not answer: no route to host.")
	f.expect(checkNames, "dns-api", "pending")

	f.serveDNS("192.0.2.2", "udp", nil)
	deaf, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer deaf.Close()
	f.segment.servers["192.0.2.3:53"] = deaf.LocalAddr().String()
	check := f.expect(checkDNSServers, "dns-servers", "advises", "The DNS server 192.0.2.3 does not answer: no answer in time.", api.EditNetwork)
	if strings.Contains(check.Message, "192.0.2.2") {
		t.Errorf("the server that works is blamed: %s", check.Message)
	}

	f.serveDNS("192.0.2.4", "tcp", nil)
	f.host.Write("/run/NetworkManager/no-stub-resolv.conf", "nameserver 192.0.2.4\noptions edns0 use-vc\n")
	f.expect(checkDNSServers, "dns-servers", "ok", "192.0.2.4")
}

func TestClusterNames(t *testing.T) {
	f := newFixture(t)
	f.host.Write("/etc/resolv.conf", "nameserver 192.0.2.2\n")
	f.serveDNS("192.0.2.2", "udp", map[string]string{"api.demo.example.com": "192.0.2.5", "*.apps.demo.example.com": "192.0.2.5"})
	f.expect(checkNames, "dns-api", "ok", "api.demo.example.com resolves to 192.0.2.5.")
	f.expect(checkNames, "dns-apps", "advises", "*.apps.demo.example.com resolves to 192.0.2.5 on 192.0.2.2, but its VIP is 192.0.2.6.")
	f.expect(checkNames, "dns-api-int", "absent")
	f.expect(checkNames, "dns-wildcard", "ok")

	f.serveDNS("192.0.2.2", "udp", nil)
	f.expect(checkNames, "dns-api", "advises", "api.demo.example.com does not resolve: 192.0.2.2 says that there is no such name.", "at 192.0.2.5")
	f.plan.Cluster.UserManagedNetworking = true
	f.expect(checkNames, "dns-api", "blocks")
	f.expect(checkNames, "dns-api-int", "blocks", "api-int.demo.example.com")
	f.plan.Cluster.ControlPlanes = 1
	f.expect(checkNames, "dns-api", "advises")

	f.serveDNS("192.0.2.2", "udp", map[string]string{"*.example.com": "192.0.2.99"})
	f.expect(checkNames, "dns-wildcard", "blocks", "A wildcard covers *.demo.example.com", "192.0.2.99")
}

func TestAdviceFollowsEditedVIPs(t *testing.T) {
	f := newFixture(t)
	f.host.Write("/etc/resolv.conf", "nameserver 192.0.2.2\n")
	f.serveDNS("192.0.2.2", "udp", map[string]string{"api.demo.example.com": "192.0.2.5", "*.apps.demo.example.com": "192.0.2.6"})
	// Both are new, and then the planned ones are swapped.
	for _, vips := range [][2]string{{"192.0.2.7", "192.0.2.8"}, {"192.0.2.6", "192.0.2.5"}} {
		f.Order(api.Orders{APIVIPs: addrs(vips[0]), IngressVIPs: addrs(vips[1])})
		f.expect(checkNames, "dns-api", "advises", "api.demo.example.com at "+vips[0]+".")
		f.expect(checkNames, "dns-apps", "advises", "*.apps.demo.example.com at "+vips[1]+".")
	}
}
