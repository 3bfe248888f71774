//go:build lab

package boot

import (
	"net/netip"
	"testing"

	"agentgen/internal/boot/lab"
)

// TestLabSELinux runs the rendezvous host with SELinux on, until the engine's agent has started.
func TestLabSELinux(t *testing.T) {
	long(t)
	s, mirror := engineSite(t, "4.20.6")
	s.edit("agent-config.yaml", "hosts:\n", "additionalNTPSources: [192.168.111.1]\nhosts:\n")
	s.write("install-config.yaml", s.read("install-config.yaml")+"proxy: {httpProxy: 'http://192.168.111.8:3128'}\n")
	s.write("agentgen.yaml", s.read("agentgen.yaml")+"kernelArguments: [selinux=1, 'console=ttyS0,115200']\n")
	s.createImage()
	g := s.bootRendezvous(lab.Service{Guest: netip.MustParseAddrPort(mirrorAddress), Host: netip.MustParseAddrPort(mirror.Host)})
	s.awaitSSH(g, "systemctl is-active agentgen-engine-agent")

	s.expect(g, "selinuxenabled && semodule --list-modules | grep agentgen", "agentgen-chrony")
	// A dry run lists each file whose label is not the one that the policy gives its name.
	s.expect(g, "restorecon -nvR /etc/{agentgen,hostname,chrony.conf,containers,NetworkManager,issue.d,pki/ca-trust/source,systemd} "+
		"/var/{usrlocal,home/core,roothome,lib/agentgen} || true", "")
	s.expect(g, "stat -c %C /usr/local/bin/{agentgen-node,agent} /home/core/.ssh/authorized_keys | cut -d: -f3 | xargs",
		"bin_t bin_t ssh_home_t")
	s.checkUnits(g)
}
