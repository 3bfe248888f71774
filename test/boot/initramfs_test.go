//go:build lab

package boot

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"agentgen/internal/boot/lab"
	"agentgen/internal/boot/lab/fabric"
)

const fileServer = "192.168.111.9:80"

// serveAt offers a handler to a lab's guests at one of its addresses.
func serveAt(t *testing.T, address string, handler http.Handler) lab.Service {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return lab.Service{Guest: netip.MustParseAddrPort(address), Host: netip.MustParseAddrPort(server.Listener.Addr().String())}
}

// minimalSite is the demo cluster on a minimal ISO, whose root image is to be found at a server.
func minimalSite(t *testing.T, server, installConfig string) (*site, http.Handler) {
	s := newSite(t, "manifests-examples/demo")
	s.edit("agent-config.yaml", "hosts:\n", "bootArtifactsBaseURL: http://"+server+"\nhosts:\n")
	s.write("install-config.yaml", s.read("install-config.yaml")+installConfig)
	s.createImage("--minimal")
	return s, http.FileServer(http.Dir(s.path("output/boot-artifacts")))
}

// bootRendezvous boots the rendezvous host alone, after any changes to it.
func (s *site) bootRendezvous(service lab.Service, changes ...func(*lab.Machine)) *lab.Guest {
	s.t.Helper()
	cfg := s.labConfig()
	must(s.t, cfg.Keep([]string{"master-0"}))
	cfg.Dir, cfg.Services = s.t.TempDir(), []lab.Service{service}
	for _, change := range changes {
		change(&cfg.Machines[0])
	}
	return s.boot(cfg).Guests[0]
}

// TestLabSecondNIC boots a host twice, side by side: once with a further, unlisted NIC that has a link and no DHCP server.
func TestLabSecondNIC(t *testing.T) {
	long(t)
	s, files := minimalSite(t, fileServer, "")
	service := serveAt(t, fileServer, files)
	guests := []*lab.Guest{s.bootRendezvous(service), s.bootRendezvous(service, func(m *lab.Machine) {
		m.NICs = append(m.NICs, lab.NIC{MAC: "52:54:00:de:ad:01", Port: fabric.Port{Native: 4000}})
	})}
	var up []float64
	for _, g := range guests {
		s.awaitConnected(g.Web, g)
	}
	for _, g := range guests {
		up = append(up, loggedAt(t, s.ssh(g, "journalctl -b -o short-monotonic -u agentgen-service"), "The page is up"))
	}
	s.expect(guests[1], "cat /sys/class/net/e*/carrier; "+addresses, "1\n1\n192.168.111.20/24")
	t.Logf("the page was up after %.0f s with one NIC, and after %.0f s with two", up[0], up[1])
	if up[1]-up[0] >= 60 {
		t.Error("the second NIC cost a minute or more")
	}
}

// TestLabRootImageThroughProxy has the root image on a server whose name only the proxy knows. The host has Secure Boot.
func TestLabRootImageThroughProxy(t *testing.T) {
	long(t)
	const server, proxy = "files.example.com", "192.168.111.9:3128"
	s, files := minimalSite(t, server, "proxy: {httpProxy: 'http://ops:p%40ss%25$1@"+proxy+"'}\n")
	g := s.bootRendezvous(serveAt(t, proxy, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if user, password, _ := r.BasicAuth(); user != "ops" || password != "p@ss%$1" || r.URL.Host != server {
			http.Error(w, "who are you?", http.StatusProxyAuthRequired)
			return
		}
		files.ServeHTTP(w, r)
	})), func(m *lab.Machine) { m.SecureBoot = true })
	s.awaitConnected(g.Web, g)
	s.expect(g, "journalctl -b | grep -c 'p%4[0]ss' || true", "0")
	s.checkSecureBoot(g)
	s.checkUnits(g)
}
