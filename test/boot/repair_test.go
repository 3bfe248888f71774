//go:build lab

package boot

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/boot/lab"
	"agentgen/internal/boot/lab/fabric"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/test/browser"
)

// repairSite is three hosts on VLAN 310, with no DHCP.
type repairSite struct {
	*osInstall
	operator *api.Client
}

const repairHost = `  - hostname: master-%[1]d
    role: master
    interfaces:
      - name: eno1
        macAddress: "52:54:00:de:00:2%[1]d"
    networkConfig:
      interfaces:
        - {name: eno1, type: ethernet, state: up}
        - name: eno1.310
          type: vlan
          vlan: {base-iface: eno1, id: 310}
          ipv4: {enabled: true, address: [{ip: 192.168.111.2%[1]d, prefix-length: 24}]}
      dns-resolver:
        config:
          server: [192.168.111.1]
      routes:
        config:
          - {destination: 0.0.0.0/0, next-hop-address: 192.168.111.1, next-hop-interface: eno1.310}
`

// TestLabRepair mends a mistyped MAC, a wrong VLAN and a dead name server, each in another way, and installs with no reboot.
func TestLabRepair(t *testing.T) {
	long(t)
	needStandIn(t)
	r := bootSpoilt(t)
	boots := r.discover()
	r.mendOnTheConsole()
	r.mendOnThePage()
	r.mendFromTheFiles()
	r.cutOff()
	r.bringTheFilesUpToDate()
	if now := r.bootIDs(r.await("all is ready", func(o *api.Overview) bool { return o.CanInstall && len(o.Warnings) == 0 })); !slices.Equal(now, boots) {
		t.Errorf("the boots were %q and are %q", boots, now)
	}
	r.page.WaitLive()
	r.page.Install()
	r.page.WaitPhase(api.PhaseDone)
	for i, g := range r.guests {
		got := r.awaitSSH(g, "grep -q agentgen.installed= /proc/cmdline && echo $(uname -n) $(ip -4 -brief address show scope global) "+
			"$(nmcli -g IP4.DNS device show) $(ls /etc/NetworkManager/system-connections)")
		want := fmt.Sprintf(`^master-%d \w+\.310@\w+ UP %s/24 192\.168\.111\.1 eno1\.310\.nmconnection eno1\.nmconnection$`, i, g.Address)
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s says %q, want %s", g.Name, got, want)
		}
	}
}

func bootSpoilt(t *testing.T) *repairSite {
	s := newSite(t, "manifests-examples/demo")
	head, _, _ := strings.Cut(s.read("agent-config.yaml"), "  - hostname:")
	hosts := []string{fmt.Sprintf(repairHost, 0), fmt.Sprintf(repairHost, 1), fmt.Sprintf(repairHost, 2)}
	s.write("agent-config.yaml", head+strings.Join(hosts, ""))
	cfg := s.labConfig() // The lab's network follows the files as they are before they are spoilt.
	for i := range cfg.Machines {
		cfg.Machines[i].NICs[0].Port = fabric.Port{VLANs: []uint16{310}, Switch: "leaf-2", Name: fmt.Sprint("Eth1/", 6+i)}
	}
	cfg.Machines[2].NICs[0].Port.Native = 999 // The lab has DHCP on its untagged network, and none here.
	hosts[1], hosts[2] = strings.ReplaceAll(hosts[1], "310", "301"), strings.Replace(hosts[2], "de:00:22", "ed:00:22", 1)
	s.write("agent-config.yaml", head+strings.ReplaceAll(strings.Join(hosts, ""), "[192.168.111.1]", "[192.168.111.253]"))
	s.createImage()
	guests := s.boot(cfg).Guests
	in := &osInstall{site: s, guests: guests, first: guests[0], second: guests[1], third: guests[2], consoleFrom: map[*lab.Guest]int{}}
	return &repairSite{in, s.client(in.first.Web)}
}

func (r *repairSite) await(what string, wanted func(*api.Overview) bool) *api.Overview {
	r.t.Helper()
	r.t.Log("waiting until", what)
	return r.awaitOverview(r.first.Web, what, func(o *api.Overview) error {
		if !wanted(o) {
			return errors.New("not yet")
		}
		return nil
	})
}

func (*repairSite) bootIDs(o *api.Overview) (ids []string) {
	for _, h := range o.Hosts {
		if h.BootID != "" {
			ids = append(ids, h.BootID)
		}
	}
	slices.Sort(ids)
	return ids
}

func (r *repairSite) discover() (boots []string) {
	o := r.await("two hosts report by link-local", func(o *api.Overview) bool {
		return len(slices.DeleteFunc(slices.Clone(o.Hosts), func(h api.HostSummary) bool { return h.LinkLocal == "" })) == 2
	})
	r.page = browser.Open(r.t, "http://"+r.first.Web+"/")
	r.page.Timeout = patience / 2
	r.page.SignIn(strings.TrimSpace(r.read("auth/token")))
	r.page.WaitText("#status", "leaf-2 Eth1/7, which carries VLAN 310 and not 301")
	return r.bootIDs(o)
}

func (r *repairSite) mendOnTheConsole() {
	serial, err := r.third.DialConsole()
	must(r.t, err)
	defer serial.Close()
	go func() { _, _ = io.Copy(io.Discard, serial) }()
	for _, step := range [][2]string{
		{"\r", "Press E to edit"}, {"e", "Choose which listed host it is"}, {"h", `closest MACs:\s+52:54:00:ed:00:22  master-2`},
		{"master-2\r", `Saved\.[\s\S]*Address: 192\.168\.111\.22/24[\s\S]*press E`}, {"l", `login: $`},
	} {
		_, err := io.WriteString(serial, step[0])
		must(r.t, err)
		r.awaitConsole(r.third, step[1])
	}
	r.awaitHost("master-2", "reports from its address", func(h api.HostSummary) bool { return h.Connected && h.LinkLocal == "" })
	if dir := os.Getenv("AGENTGEN_TEST_SCREENSHOTS"); dir != "" {
		must(r.t, r.second.Screenshot(filepath.Join(dir, "wrong-vlan.png")))
	}
}

func (r *repairSite) mendOnThePage() {
	r.page.Click(browser.Row("master-1") + " [data-action=settings]")
	r.page.Type("#network[open] #set-vlan", "310")
	r.page.Click("#try-settings")
	r.page.WaitText("#trial.good", "master-1 is in effect")
	r.awaitHost("master-1", "reports from its address", func(h api.HostSummary) bool { return h.Connected && h.LinkLocal == "" })
}

func (r *repairSite) mendFromTheFiles() {
	r.page.WaitText("#warnings", "192.168.111.253")
	r.write("agent-config.yaml", strings.ReplaceAll(r.read("agent-config.yaml"), "192.168.111.253", "192.168.111.1"))
	if out := r.run("apply", "--yes", "--address", r.first.Web); !regexp.MustCompile(`(?s)253 -> 192.168.111.1.*master-1: VLAN.*is in effect`).MatchString(out) {
		r.t.Errorf("apply says:\n%s", out)
	}
	r.await("no check fails", func(o *api.Overview) bool { return o.CanInstall && len(o.Warnings) == 0 })
}

// cutOff puts a host on a VLAN that its port does not carry, and kills processes meanwhile. On the rendezvous host the
// service is stopped too, so only the host itself can find the way back. The times are the guest's own.
func (r *repairSite) cutOff() {
	const meanwhile = `systemd-run --quiet sh -c 'until ip -brief address | grep -q "[.]99@.*192"; do sleep 1; done; %s'`
	for _, tc := range []struct {
		guest *lab.Guest
		there string
	}{
		{r.second, "systemctl kill --signal=KILL agentgen-agent"},
		{r.first, "systemctl kill --signal=KILL agentgen-agent agentgen-service; systemctl stop agentgen-service; " +
			`until ip -brief address | grep -q "[.]310@.*192"; do sleep 1; done; systemctl start agentgen-service`},
	} {
		r.ssh(tc.guest, fmt.Sprintf(meanwhile, tc.there))
		trial, err := r.operator.PatchSettings(r.t.Context(), api.SettingsPatch{Host: tc.guest.NICs[0].MAC, Values: layers.Values{layers.VLAN: "99"}})
		must(r.t, err)
		if tc.guest != r.first {
			r.awaitConsole(tc.guest, `Address: \S+ \(\w+\.99\)`)
			r.kill(r.first, "agentgen-service")
		}
		r.await("the change is undone on "+tc.guest.Name, func(o *api.Overview) bool {
			return o.Settings.Latest.ID == trial.ID && o.Settings.Latest.State == api.TrialUndone && o.CanInstall
		})
		r.page.WaitText("#trial.bad", "was undone")
		journal := r.ssh(tc.guest, "journalctl -b -o short-monotonic -u NetworkManager -u agentgen-agent | sed -n '/Wrote a network profile.*[.]99/,$p'")
		away := loggedAt(r.t, journal, `device \(\w+\.310\): Activation: successful`) - loggedAt(r.t, journal, "Wrote a network profile")
		if r.t.Logf("%s was cut off for %.0f s", tc.guest.Name, away); away > 90 {
			r.t.Errorf("that is more than 90 s:\n%s", journal)
		}
	}
}

func (r *repairSite) bringTheFilesUpToDate() {
	r.page.WaitText("#settings", "2 differences")
	apply := exec.Command("git", "apply")
	apply.Dir, apply.Stdin = r.dir, strings.NewReader(r.run("status", "--format", "patch", "--address", r.first.Web))
	if out, err := apply.CombinedOutput(); err != nil {
		r.t.Errorf("git apply: %v\n%s", err, out)
	}
	head, _, _ := strings.Cut(r.read("agent-config.yaml"), "  - hostname:")
	if got, want := r.read("agent-config.yaml"), head+fmt.Sprintf(repairHost, 0)+fmt.Sprintf(repairHost, 1)+fmt.Sprintf(repairHost, 2); got != want {
		r.t.Errorf("the patch gives\n%s", got)
	}
	if out := r.run("apply", "--yes", "--address", r.first.Web); !strings.Contains(out, "stay as they are") {
		r.t.Errorf("the files do not agree with the hosts:\n%s", out)
	}
	r.page.WaitText("#settings", "As in the files")
}
