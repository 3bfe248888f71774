//go:build lab

package boot

import (
	"net/netip"
	"testing"

	"agentgen/internal/boot/lab"
)

// TestLabSELinux runs the rendezvous host with SELinux on, until the engine's service has started.
func TestLabSELinux(t *testing.T) {
	long(t)
	s, mirror := engineSite(t, "4.20.6")
	s.edit("agent-config.yaml", "hosts:\n", "additionalNTPSources: [192.168.111.1]\nhosts:\n")
	s.write("install-config.yaml", s.read("install-config.yaml")+"proxy: {httpProxy: 'http://192.168.111.8:3128'}\n")
	s.write("agentgen.yaml", s.read("agentgen.yaml")+"kernelArguments: [selinux=1, 'console=ttyS0,115200']\n")
	s.createImage()
	g := s.bootRendezvous(lab.Service{Guest: netip.MustParseAddrPort(mirrorAddress), Host: netip.MustParseAddrPort(mirror.Host)})
	// The module's store is locked while it is being loaded.
	s.awaitSSH(g, "systemctl is-active agentgen-engine-service && ! pgrep -x semodule")

	s.expect(g, "selinuxenabled && semodule --list-modules | grep agentgen", "agentgen-chrony")
	// A dry run lists each file whose type is not the one that the policy gives its name. Two differences are meant:
	// Debian's policy has a type for plain files that a service makes in /etc, and podman relabels what it mounts.
	s.expect(g, "restorecon -nvR /etc/{agentgen,hostname,chrony.conf,containers,NetworkManager,issue.d,pki/ca-trust/source,systemd} "+
		"/var/{usrlocal,home/core,roothome,lib/agentgen} | grep -v ':etc_runtime_t:s0 to .*:etc_t:\\|engine/ca-bundle.pem from .*:container_file_t:' || true", "")
	s.expect(g, "stat -c %C /usr/local/bin/agentgen-node /home/core/.ssh/authorized_keys | cut -d: -f3", "bin_t\nssh_home_t")
	s.checkUnits(g)
}
