//go:build lab

package boot

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/boot/lab"
	"agentgen/internal/shared/api"
	"agentgen/test/browser"
	"agentgen/test/kubeapi"
	"agentgen/test/registry"
)

// TestLabAddsTwoNodes makes workers of the demo's last two hosts, for a cluster of which there is only the API server.
func TestLabAddsTwoNodes(t *testing.T) {
	long(t)
	needStandIn(t)
	s, mirror := engineSite(t, "4.20.6")
	cfg := s.labConfig()
	cfg.Machines = cfg.Machines[1:]
	cfg.Machines[1].Disks = slices.Repeat(cfg.Machines[1].Disks, 2)
	for i := range cfg.Machines {
		cfg.Machines[i].Name, cfg.Machines[i].Medium = fmt.Sprint("worker-", i+1), s.path("output/node.iso")
		s.edit("agent-config.yaml", fmt.Sprintf("master-%d\n    role: master", i+1), cfg.Machines[i].Name+"\n    role: worker")
	}
	configServer, ca := startConfigServer(t)
	cfg.Services = []lab.Service{
		{Guest: netip.MustParseAddrPort(mirrorAddress), Host: netip.MustParseAddrPort(mirror.Host)},
		{Guest: netip.MustParseAddrPort("192.168.111.5:22623"), Host: configServer},
	}
	cluster := s.startCluster(mirror, ca)
	s.run(s.building("create", "node-image", "--kubeconfig", cluster.Kubeconfig)...)
	guests := s.boot(cfg).Guests
	first, second := guests[0], guests[1]
	wait := s.background("wait-for", "nodes", "--approve", "--address", first.Web, "--kubeconfig", cluster.Kubeconfig)
	wait.await(`worker-2: (known|insufficient)`)

	page := browser.Open(t, strings.TrimSpace(s.run("open", "--nodes", "--address", first.Web)))
	page.Timeout = patience / 2
	page.WaitLive()
	page.WaitHosts(2)
	page.ChooseDisk("worker-2", "vdb")
	page.WaitText(browser.Row("worker-2"), "vdb")
	page.WaitPhase(api.PhaseReady)
	spare := stamps(t, second.DiskFiles[:1])
	shots := os.Getenv("AGENTGEN_TEST_SCREENSHOTS")
	if shots != "" {
		page.Screenshot(filepath.Join(shots, "nodes-ready.png"))
		must(t, first.Screenshot(filepath.Join(shots, "nodes-console.png")))
	}
	if review := page.Install(); !strings.Contains(review, "worker-1") || !strings.Contains(review, "vdb") {
		t.Errorf("the review says: %s", review)
	}
	page.WaitPhase(api.PhaseHandover)
	if shots != "" {
		page.Screenshot(filepath.Join(shots, "nodes-handover.png"))
	}
	wait.await(`worker-1: waiting for its client certificate request`)

	for g, disk := range map[*lab.Guest]string{first: "vda", second: "vdb"} {
		s.expect(g, "cd $(mktemp -d) && mount -o ro /dev/"+disk+"2 . && cat $PWD/ignition/config.ign", workerConfig)
		g.PowerOff()
	}
	if !slices.Equal(spare, stamps(t, second.DiskFiles[:1])) {
		t.Error("the disk that was not chosen has been written to")
	}
	// The test plays the kubelets.
	for _, g := range guests {
		cluster.Ask(t, g.Name+"-client", kubeapi.ClientRequest(g.Name))
		wait.await(g.Name + "-client has just been approved")
		cluster.PutNode(t, g.Name, "worker", g.Address.String(), true)
		cluster.Ask(t, g.Name+"-serving", kubeapi.ServingRequest(g.Name, g.Address.String()))
	}
	wait.await("The cluster has 2 new nodes")
	if approved := cluster.Approved(t); <-wait.exited != nil || len(approved) != 4 {
		t.Errorf("wait-for failed, or approved %q", approved)
	}
	t.Log(wait)
}

const workerConfig = `{"ignition":{"version":"3.2.0"}}`

// startConfigServer plays the machine config server. It returns its address and its CA.
func startConfigServer(t *testing.T) (netip.AddrPort, string) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /config/worker", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, workerConfig) })
	cert, key := kubeapi.SelfSigned(t, "192.168.111.5")
	pair, err := tls.X509KeyPair(cert, key)
	must(t, err)
	server := httptest.NewUnstartedServer(mux)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return netip.MustParseAddrPort(server.Listener.Addr().String()), string(cert)
}

// startCluster moves the release, its mirror and its secrets out of the directory, into an API server.
func (s *site) startCluster(mirror *registry.Registry, configCA string) *kubeapi.Server {
	_, release, _ := strings.Cut(s.read("agentgen.yaml"), "release: ")
	release, _, _ = strings.Cut(release, "\n")
	s.edit("agentgen.yaml", "release: "+release, "")
	config, _, _ := strings.Cut(s.read("install-config.yaml"), "sshKey:")
	key := sshKeyLine.FindString(s.read("install-config.yaml"))
	s.write("install-config.yaml", config)
	cluster := kubeapi.Start(s.t, kubeapi.Options{})
	cluster.PutOpenShift(s.t, kubeapi.OpenShift{
		Domain: "demo.example.com", Version: "4.20.6", Release: release, MachineNetwork: "192.168.111.0/24", APIVIP: "192.168.111.5", IngressVIP: "192.168.111.6",
		PullSecret: string(mirror.PullSecret(mirrorAddress)), SSHKey: key, TrustBundle: mirror.CA, ConfigCA: configCA,
		Source: releaseSource + "/openshift", Mirror: mirrorAddress + "/openshift", Masters: map[string]string{"master-0": "192.168.111.20"},
	})
	return cluster
}
