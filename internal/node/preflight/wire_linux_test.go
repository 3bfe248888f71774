//go:build lab

package preflight

import (
	"fmt"
	"net/netip"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
	"agentgen/test/testenv"
)

// cable joins the test's namespace by the link "near" to another one's link "far". It returns a shell on each side.
func cable(t *testing.T) (near, far func(script string)) {
	t.Setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
	testenv.Program(t, "ip")
	holder := exec.CommandContext(t.Context(), "sleep", "600")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if err := holder.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = holder.Wait() })
	shell := func(prefix ...string) func(string) {
		return func(script string) {
			t.Helper()
			if out, err := exec.Command("env", append(prefix, "sh", "-ec", script)...).CombinedOutput(); err != nil {
				t.Fatalf("%s: %v: %s", script, err, out)
			}
		}
	}
	near, far = shell(), shell(testenv.Program(t, "nsenter"), "--net", fmt.Sprint("--target=", holder.Process.Pid))
	near(fmt.Sprint("ip link add name near mtu 9000 type veth peer name far address 52:54:00:00:00:77 mtu 9000 netns ", holder.Process.Pid))
	far("ip link set far up")
	near("ip link set near up")
	return near, far
}

// wholeLink makes the veth count as a NIC, which the product would take for a container's.
type wholeLink struct{ host.Kernel }

func (k wholeLink) Links() ([]host.Link, error) {
	links, err := k.Kernel.Links()
	for i := range links {
		if links[i].Name == "near" {
			links[i].Kind = host.KindPhysical
		}
	}
	return links, err
}

func TestLabWire(t *testing.T) {
	if !testenv.Sealed(t) {
		return
	}
	near, far := cable(t)
	machine := &host.Machine{Root: t.TempDir(), Kernel: wholeLink{host.Local().Kernel}}
	for _, family := range []struct{ net, length, flags string }{{"192.0.2.", "/24", ""}, {"2001:db8::", "/64", " nodad"}} {
		address := func(last, device string) string {
			return "ip address add " + family.net + last + family.length + " dev " + device + family.flags
		}
		p := &plan.Plan{RendezvousIP: netip.MustParseAddr(family.net + "10")}
		f := &fixture{t: t, Runner: New(p, machine, &Wire{}, time.Second)}
		f.Order(api.Orders{VIPs: addrs(family.net + "5"), Peers: []api.Peer{{Name: "node-2", Addresses: addrs(family.net + "1")}}})

		arrived := make(chan error)
		go func() { arrived <- machine.AwaitAddress(t.Context(), p) }()
		near(address("10", "near") + "; ip route add default via " + family.net + "1")
		if err := <-arrived; err != nil {
			t.Fatal(err)
		}
		f.expect(checkGateways, "gateway", "blocks", "The gateway "+family.net+"1 does not answer on near.")
		f.expect(checkPeers, "peers-reachable", "blocks", "node-2 ("+family.net+"1)")

		far(address("1", "far") + "; ip link set far mtu 9000")
		fakehost.Eventually(t, "the peer", func() bool {
			answered, _ := f.network.Ping(t.Context(), netip.MustParseAddr(family.net+"1"), smallPacket)
			return answered
		})
		f.expect(checkPeers, "peers-mtu", "ok")
		f.expect(checkOwnAddresses, "address-unique", "ok")
		f.expect(checkVIPs, "vips-free", "ok")
		far("ip link set far mtu 1500")
		f.expect(checkPeers, "peers-mtu", "advises", "Packets of 9000 bytes", "those of 1500 bytes do")

		far(address("5", "far") + "; " + address("10", "far"))
		f.expect(checkVIPs, "vips-free", "blocks", "The VIP "+family.net+"5 is already in use by the machine with MAC 52:54:00:00:00:77")
		f.expect(checkOwnAddresses, "address-unique", "blocks", "52:54:00:00:00:77")
		far("ip address del " + family.net + "10" + family.length + " dev far")
		f.expect(checkGateways, "gateway", "ok")

		links, _ := machine.Kernel.Links()
		for _, link := range links {
			if link.Name == "near" {
				if err := machine.Kernel.ResetLink(link); err != nil {
					t.Fatal(err)
				}
			}
		}
		f.expect(checkLinks, "address", "blocks", "This host has no address.")
		f.expect(checkGateways, "gateway", "blocks", "There is no default route.")
		near("ip link set near up")
	}
}
