//go:build lab && linux

package node

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/internal/boot/lab/fabric"
	"agentgen/internal/node/cabling"
	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/test/daemon"
	"agentgen/test/fakehost"
	"agentgen/test/fleet"
	"agentgen/test/tap"
	"agentgen/test/testenv"
)

func startListener(t *testing.T) *cabling.Listener {
	l := cabling.New(wiredHost(t).Machine, wireTick)
	fakehost.Start(t, l.Run)
	return l
}

// awaitCables wants a line for each NIC that has heard something.
func awaitCables(t *testing.T, l *cabling.Listener, want ...string) {
	t.Helper()
	var got []string
	defer func() { t.Logf("heard %q", got) }()
	fakehost.Eventually(t, fmt.Sprintf("%q", want), func() bool {
		got = nil
		for _, cable := range l.Cables() {
			got = append(got, cable.Interface+": "+cable.String())
		}
		return slices.Equal(got, want)
	})
}

// lldpd plays the switch at the far end of eno2, and on the link named lab it reads what the lab's switch says.
func TestLabCablingAgainstLLDPD(t *testing.T) {
	testenv.Program(t, "ip")
	cli := testenv.Program(t, "lldpcli")
	if !testenv.SealedAsRoot(t) {
		return
	}
	tap.New(t, "lab").Plug(fabric.New(fabric.Config{}), "lldpd", fabric.Port{Native: 7, VLANs: []uint16{301}, Switch: "leaf-9", Name: "Eth1/9"})
	check(t, shell(`mount -t tmpfs none /run; ip link add eno2 address `+fleet.MAC(0)+` type veth peer name swp7
		for link in lab eno2 swp7; do echo 1 >/proc/sys/net/ipv6/conf/$link/disable_ipv6; ip link set $link up; done`))
	l := startListener(t)
	lldpd := daemon.Start(t, "lldpd", "-d", "-I", "swp7,lab", "-O", "/dev/null")
	lldpcli := func(args ...string) error {
		_, err := host.RunProgram(t.Context(), cli, args...)
		return err
	}
	lldpd.Await(t, func() error { return lldpcli("configure", "lldp", "tx-interval", "1") })
	check(t, lldpcli("configure", "system", "hostname", "leaf-2.example.com"))
	// By default it gives a MAC as the port, and the name as its description.
	awaitCables(t, l, "eno2: leaf-2.example.com swp7")

	p := fleet.Plan(1, 0)
	p.Hosts[0].Interfaces[0].Switch, p.Hosts[0].Interfaces[0].Port = "leaf-2", "swp5"
	// lldpd lists only the kernel's own VLANs, which not every kernel that runs this test has.
	check(t, lldpcli("configure", "lldp", "custom-tlv", "oui", "00,80,c2", "subtype", "3", "oui-info", "01,2d,01,61"))
	check(t, lldpcli("configure", "ports", "swp7", "lldp", "vlan-tx", "301"))
	awaitCables(t, l, "eno2: leaf-2.example.com swp7; carries VLAN 301; heard VLAN 301")
	var warnings []string
	for _, c := range l.Checks(p) {
		if c.Status == api.Failure && c.Advisory {
			warnings = append(warnings, c.Message)
		}
	}
	if !slices.Equal(warnings, []string{
		"eno2 is on leaf-2.example.com swp7, which carries VLAN 301 and not 310.", "eno2 is on leaf-2.example.com swp7, and the sheet says leaf-2 swp5.",
	}) {
		t.Errorf("the warnings are %q", warnings)
	}
	check(t, shell(`test "$(ip -s link show eno2 | awk '/TX:/ { getline; print $2 }')" = 0`))

	lldpd.Await(t, func() error {
		read, err := exec.Command(cli, "-f", "keyvalue", "show", "neighbors", "ports", "lab", "details").Output()
		for _, want := range []string{"chassis.name=leaf-9\n", "port.ifname=Eth1/9\n", "vlan-id=301\n", "vlan-id=7\nlldp.lab.vlan.pvid=yes\n"} {
			if !strings.Contains(string(read), want) {
				err = fmt.Errorf("of the lab's switch it reads no %q in %s", want, read)
			}
		}
		return err
	})

	check(t, lldpcli("configure", "system", "hostname", "<b>\x1b[2Jleaf"))
	awaitCables(t, l, "eno2: <b> [2Jleaf swp7; carries VLAN 301; heard VLAN 301")
	check(t, shell("ip link set swp7 down"))
	awaitCables(t, l)
}

// The kernel's filter has to pass each new tag, however many it is told to drop.
func TestLabTagsAreHeardOnTheLabsSwitch(t *testing.T) {
	testenv.Program(t, "ip")
	if !testenv.Sealed(t) {
		return
	}
	lab := fabric.New(fabric.Config{})
	tap.New(t, "eno1").Plug(lab, "host", fabric.Port{VLANs: []uint16{301, 303}})
	trunk := tap.New(t, "eno3")
	check(t, shell("ip link set eno1 up; ip link set eno3 up"))
	l := startListener(t)
	near, far := net.Pipe()
	defer near.Close()
	go lab.ServeGuest("other", fabric.Port{}, far)
	tagged := func(vlan uint16) []byte {
		return append(binary.BigEndian.AppendUint16([]byte("\xff\xff\xff\xff\xff\xff\x02\x00\x00\x00\x00\x01\x81\x00"), vlan), "\x88\xb5 and a payload"...)
	}
	fakehost.Start(t, func(ctx context.Context) {
		for vlan := uint16(0); ctx.Err() == nil; vlan = (vlan + 1) % 400 {
			frame := tagged(vlan)
			trunk.Send(frame)
			_, _ = near.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
			time.Sleep(time.Millisecond)
		}
	})
	fakehost.Eventually(t, "250 tags", func() bool {
		cables := l.Cables()
		return len(cables) == 2 && slices.Equal(cables[0].HeardVLANs, []int{301, 303}) && len(cables[1].HeardVLANs) == 250
	})
}
