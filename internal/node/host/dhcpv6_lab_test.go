//go:build lab && linux

package host_test

import (
	"bytes"
	"net"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"agentgen/internal/shared/keyfile"
	"agentgen/test/daemon"
	"agentgen/test/fakehost"
	"agentgen/test/testenv"
)

// The real NetworkManager asks for an address with a profile that names no identity, as on a host that is not listed.
func TestLabDHCPv6IdentityIsTheMAC(t *testing.T) {
	testenv.Program(t, "NetworkManager")
	if !testenv.Sealed(t) {
		return
	}
	h := fakehost.New(t)
	prepare(t, h, planFor())
	out, err := exec.Command("sh", "-ec", `PATH=$PATH:/usr/sbin
		for dir in /run /var/lib /sys; do mount -t tmpfs none $dir; done
		ip link add eth0 address `+macA+` type veth peer name server
		ip link set server up
		mkdir -p /run/NetworkManager/system-connections
		umask 077
		printf '[connection]\nid=eth0\ntype=ethernet\ninterface-name=eth0\n[ipv4]\nmethod=disabled\n[ipv6]\nmethod=dhcp\n' \
			>/run/NetworkManager/system-connections/eth0.nmconnection
		printf '[main]\nplugins=keyfile\ndns=none\nhostname-mode=none\n[device]\nmatch-device=interface-name:eth0\nmanaged=1\n' >/run/main.conf
		mount -o remount,ro /sys # which tells NetworkManager not to wait for udev`).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	link, err := net.InterfaceByName("server")
	if err != nil {
		t.Fatal(err)
	}
	server, err := net.ListenMulticastUDP("udp6", link, &net.UDPAddr{IP: net.ParseIP("ff02::1:2"), Port: 547})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	solicit := make([]byte, 1500)
	daemon.Start(t, "NetworkManager", "--debug", "--configure-and-quit=initrd", "--config=/run/main.conf", "--system-config-dir=/run/none",
		"--config-dir="+h.Path(filepath.Dir(keyfile.DHCPv6Path)),
	).Await(t, func() error {
		_ = server.SetReadDeadline(time.Now().Add(time.Second))
		_, err := server.Read(solicit)
		return err
	})
	mac, _ := net.ParseMAC(macA)
	for name, option := range map[string][]byte{
		"a client identifier of the link-layer kind":     append([]byte{0, 1, 0, 10, 0, 3, 0, 1}, mac...),
		"an association named by the MAC's last 4 bytes": append([]byte{0, 3, 0, 12}, mac[2:]...),
	} {
		if !bytes.Contains(solicit, option) {
			t.Errorf("the request lacks %s: % x", name, bytes.TrimRight(solicit, "\x00"))
		}
	}
}
