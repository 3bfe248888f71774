//go:build lab

package boot

import (
	"net/http"
	"testing"

	"agentgen/internal/boot/lab"
)

// TestLabNetworkBoot boots hosts that must fetch their root file system: three from the minimal ISO (a static
// address, a bond with a VLAN, and DHCP for one that is not listed) and one through iPXE.
func TestLabNetworkBoot(t *testing.T) {
	long(t)
	s := mixedSite(t)
	s.edit("agent-config.yaml", "hosts:\n", "bootArtifactsBaseURL: http://"+fileServer+"\nhosts:\n")
	s.createImage("--minimal")
	s.run(s.building("create", "pxe-files")...)

	cfg := s.labConfig()
	must(t, cfg.Keep([]string{"master-0", "master-1", "worker-1", unlisted}))
	cfg.Services = []lab.Service{serveAt(t, fileServer, http.FileServer(http.Dir(s.path("output/boot-artifacts"))))}
	cfg.Machines[1].Medium, cfg.Machines[1].BootFile = "", "http://"+fileServer+"/agent.x86_64.ipxe"
	l := s.boot(cfg)
	s.awaitConnected(l.Guests[0].Web, l.Guests...)

	for _, g := range l.Guests {
		s.expect(g, "grep -o coreos.live.rootfs_url /proc/cmdline; findmnt /run/media/iso || true", "coreos.live.rootfs_url")
		// Every host had every profile in its initramfs, and must have taken no address but its own.
		if realBase == "" {
			s.expect(g, "cat /run/initramfs-addresses", g.Address.String()+"/24")
		}
		s.checkUnits(g)
	}
	s.expect(l.Guest("master-0"), "uname -n; "+addresses, "master-0\n192.168.111.20/24")
	s.expect(l.Guest("master-1"), "uname -n; "+addresses, "master-1\n192.168.111.21/24")
	s.checkBond(l.Guest("worker-1"))
}
