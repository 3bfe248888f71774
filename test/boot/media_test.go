//go:build lab

package boot

import (
	"encoding/json"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/internal/boot/lab"
	"agentgen/internal/shared/api"
)

// mixedSite has plain hosts, bonded ones on a VLAN, and room for one that is not listed.
func mixedSite(t *testing.T) *site {
	s := newSite(t, "manifests-examples/demo", "test/boot/testdata/mixed")
	s.edit("install-config.yaml", "replicas: 0", "replicas: 2")
	return s
}

// unlisted is the name that the lab gives the mixed site's third control plane.
const unlisted = "host-4"

// TestLabMedia boots one ISO in the four ways, each on a host with another kind of network. The last has Secure Boot.
func TestLabMedia(t *testing.T) {
	s := mixedSite(t)
	s.createImage()
	cfg := s.labConfig()
	must(t, cfg.Keep([]string{"master-0", "master-1", "worker-0", unlisted}))
	ways := []struct{ uefi, usb bool }{{false, false}, {true, false}, {false, true}, {true, true}}
	for i, way := range ways {
		cfg.Machines[i].UEFI, cfg.Machines[i].USB = way.uefi, way.usb
	}
	cfg.Machines[1].NICs[0].Late = true
	cfg.Machines[3].SecureBoot = true
	l := s.boot(cfg)
	first, late, bonded := l.Guest("master-0"), l.Guest("master-1"), l.Guest("worker-0")

	eventually(t, "master-1 has booted with no NIC", func() error {
		if console, _ := os.ReadFile(late.SerialLog); !strings.Contains(string(console), "L to log in") {
			return fmt.Errorf("no prompt in %q", console)
		}
		return nil
	})
	s.awaitConnected(first.Web, first, bonded, l.Guest(unlisted))
	must(t, late.Plug(0))
	s.awaitConnected(first.Web, l.Guests...)

	for i, g := range l.Guests {
		want := map[bool]string{false: "bios", true: "uefi"}[ways[i].uefi] + " " + map[bool]string{false: "sata", true: "usb"}[ways[i].usb]
		s.expect(g, `test -d /sys/firmware/efi && printf 'uefi ' || printf 'bios '; lsblk -sno TRAN "$(findmnt -no SOURCE /run/media/iso)" | xargs -n1 | tail -n 1`, want)
		s.checkUnits(g)
	}
	s.checkSecureBoot(l.Guests[3])
	s.expect(first, "uname -n; "+addresses, "master-0\n192.168.111.20/24")
	s.expect(late, "uname -n; "+addresses, "master-1\n192.168.111.21/24")
	s.expect(l.Guest(unlisted), "ip -4 -o address show scope global | grep -c dynamic", "1")
	s.checkBond(bonded)
	s.checkListing(first.Web, "master-0", "master-1", "worker-0")

	// The lab's own promises: names resolve, nothing gets out, and a bond outlives a cut cable.
	s.expect(first, "getent hosts x.apps.demo.example.com | cut -d' ' -f1", "192.168.111.6")
	s.expect(first, "ping -c1 -W5 203.0.113.1 | grep -o 'Net Unreachable'", "Net Unreachable")
	active := s.ssh(bonded, "port=/sys/class/net/$(cat /sys/class/net/bond0/bonding/active_slave); cat $port/bonding_slave/perm_hwaddr")
	must(t, bonded.SetLink(slices.IndexFunc(bonded.NICs, func(n lab.NIC) bool { return n.MAC == active }), false))
	s.awaitSSH(bonded, "grep -q 'MII Status: down' /proc/net/bonding/bond0 && ping -c1 -W5 192.168.111.20")
	checkScreenshot(t, first)
}

// addresses prints a guest's IPv4 addresses.
const addresses = `ip -4 -brief address show scope global | while read -r _ _ a; do echo $a; done`

func (s *site) expect(g *lab.Guest, script, want string) {
	s.t.Helper()
	if got := s.ssh(g, script); got != want {
		s.t.Errorf("on %s, %s\ngave %q, want %q", g.Name, script, got, want)
	}
}

// checkUnits wants no unit to have failed in this boot, the initramfs included, and no ordering cycle.
func (s *site) checkUnits(g *lab.Guest) {
	s.t.Helper()
	s.expect(g, `systemctl is-system-running --wait; systemctl --failed --plain --no-legend
journalctl -b -o cat _PID=1 | grep -Ei 'ordering cycle|Failed with result|Dependency failed' || true`, "running")
	if realBase == "" {
		s.ssh(g, "ls /run/initramfs-addresses") // The stand-in writes it as it tears the early network down.
	}
}

// checkSecureBoot asks the firmware, and the kernel, which then locks itself down.
func (s *site) checkSecureBoot(g *lab.Guest) {
	s.t.Helper()
	s.expect(g, "od -An -tu1 -j4 /sys/firmware/efi/efivars/SecureBoot-*; cat /sys/kernel/security/lockdown", "1\nnone [integrity] confidentiality")
}

// checkBond wants both cards, whatever the kernel calls them, under a bond whose VLAN holds the only address.
func (s *site) checkBond(g *lab.Guest) {
	s.t.Helper()
	s.expect(g, "uname -n; "+addresses, fmt.Sprintf("%s\n%s/24", g.Name, g.Address))
	s.expect(g, "grep bond0 /proc/net/vlan/config | tr -d ' '", "bond0.112|112|bond0")
	s.expect(g, "cat /sys/class/net/bond0/lower_*/bonding_slave/perm_hwaddr | sort", g.NICs[0].MAC+"\n"+g.NICs[1].MAC)
}

// awaitConnected waits until the service hears from each guest, at the guest's address.
func (s *site) awaitConnected(web string, guests ...*lab.Guest) {
	s.t.Helper()
	s.awaitOverview(web, fmt.Sprintf("%d hosts report", len(guests)), func(o *api.Overview) error {
		for _, g := range guests {
			if !slices.ContainsFunc(o.Hosts, func(h api.HostSummary) bool {
				return h.Connected && slices.Contains(h.MACs, g.NICs[0].MAC) && strings.Contains(strings.Join(h.Addresses, " "), g.Address.String())
			}) {
				return fmt.Errorf("%s does not report from %s", g.Name, g.Address)
			}
		}
		return nil
	})
}

// checkListing reads the v2 API over plain HTTP, as a script would.
func (s *site) checkListing(web string, hostnames ...string) {
	s.t.Helper()
	req, err := http.NewRequest(http.MethodGet, "http://"+web+api.V2Path+"/clusters?with_hosts=true", nil)
	must(s.t, err)
	req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(s.read("auth/token")))
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	must(s.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	must(s.t, err)
	var clusters []struct {
		Hosts []struct {
			Name string `json:"requested_hostname"`
		}
	}
	if err := json.Unmarshal(body, &clusters); err != nil || len(clusters) != 1 {
		s.t.Fatalf("%s (%v): %s", resp.Status, err, body)
	}
	for _, host := range clusters[0].Hosts {
		hostnames = slices.DeleteFunc(hostnames, func(name string) bool { return name == host.Name })
	}
	if len(hostnames) > 0 {
		s.t.Errorf("the cluster does not list %v: %s", hostnames, body)
	}
}

func checkScreenshot(t *testing.T, g *lab.Guest) {
	t.Helper()
	path := t.TempDir() + "/screen.png"
	must(t, g.Screenshot(path))
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	if screen, err := png.DecodeConfig(f); err != nil || screen.Width < 640 {
		t.Errorf("the screenshot is %+v: %v", screen, err)
	}
}
