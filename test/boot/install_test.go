//go:build lab

package boot

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentgen/internal/boot/lab"
	"agentgen/internal/shared/api"
	"agentgen/test/browser"
)

// osInstall is three guests in the os mode. The second has UEFI and two disks. The third gets its only NIC after
// it has booted, and has a wrong gateway and a dead DNS server, neither of which stops this mode.
type osInstall struct {
	*site
	first, second, third *lab.Guest
	guests               []*lab.Guest
	page                 *browser.Page
	// consoleFrom is how much of each serial log is old news.
	consoleFrom map[*lab.Guest]int
}

// TestLabInstallFromBrowser goes from power-on to installed hosts, with processes killed and a cable pulled on the way.
func TestLabInstallFromBrowser(t *testing.T) {
	long(t)
	in := bootOSInstall(t)
	spare := stamps(t, in.second.DiskFiles[:1])
	in.discover()
	in.editThroughFaults()
	in.installThroughFaults()
	in.checkInstalled()
	if !slices.Equal(spare, stamps(t, in.second.DiskFiles[:1])) {
		t.Error("the disk that was not chosen has been written to")
	}
	in.bootImageAgain()
}

func bootOSInstall(t *testing.T) *osInstall {
	s := newSite(t, "manifests-examples/demo")
	cfg := s.labConfig() // The lab's network follows the files as they are before they are spoilt.
	cfg.Machines[1].UEFI, cfg.Machines[1].Disks = true, slices.Repeat(cfg.Machines[1].Disks, 2)
	cfg.Machines[2].NICs[0].Late = true
	sound, last, _ := strings.Cut(s.read("agent-config.yaml"), "hostname: master-2")
	last = strings.NewReplacer("[192.168.111.1]", "[192.168.111.253]", "next-hop-address: 192.168.111.1", "next-hop-address: 192.168.111.254").Replace(last)
	s.write("agent-config.yaml", sound+"hostname: master-2"+last)
	s.write("master.ign", `{"ignition": {"version": "3.3.0"}, "storage": {"files": [{"path": "/etc/ours", "contents": {"source": "data:,merged"}}]}}`)
	s.write("agentgen.yaml", s.read("agentgen.yaml")+"ignition: {master: master.ign}\n")
	s.createImage()
	guests := s.boot(cfg).Guests
	return &osInstall{site: s, guests: guests, first: guests[0], second: guests[1], third: guests[2], consoleFrom: map[*lab.Guest]int{}}
}

// stamps returns when each file was last written to.
func stamps(t *testing.T, files []string) (times []int64) {
	for _, file := range files {
		info, err := os.Stat(file)
		must(t, err)
		times = append(times, info.ModTime().UnixNano())
	}
	return times
}

// awaitConsole waits until a guest's serial console has shown a pattern since its cable was last pulled, and returns its last match.
func (in *osInstall) awaitConsole(g *lab.Guest, pattern string) (match []string) {
	in.t.Helper()
	eventually(in.t, "the console of "+g.Name+" shows "+pattern, func() error {
		text, err := os.ReadFile(g.SerialLog)
		matches := regexp.MustCompile(pattern).FindAllStringSubmatch(string(text[min(len(text), in.consoleFrom[g]):]), -1)
		if len(matches) == 0 {
			return errors.Join(err, errors.New("it does not"))
		}
		match = matches[len(matches)-1]
		return nil
	})
	return match
}

// awaitHost waits until the service's row for a host is as wanted.
func (in *osInstall) awaitHost(name, what string, wanted func(api.HostSummary) bool) {
	in.t.Helper()
	in.awaitOverview(in.first.Web, name+" "+what, func(o *api.Overview) error {
		if !slices.ContainsFunc(o.Hosts, func(h api.HostSummary) bool { return h.Hostname == name && wanted(h) }) {
			return errors.New("not yet")
		}
		return nil
	})
}

func (in *osInstall) discover() {
	in.awaitHost("master-1", "reports", func(h api.HostSummary) bool { return h.Connected })
	in.checkPageDelay()
	in.page = browser.Open(in.t, "http://"+in.first.Web+"/")
	in.page.Timeout = patience / 2
	in.page.SignIn(in.awaitConsole(in.first, `Code: +(\w{4}-\w{4})`)[1])
	in.page.WaitText("#blockers", "master-2")

	in.awaitConsole(in.third, `Address: none yet`)
	must(in.t, in.third.Plug(0))
	if names := in.page.WaitHosts(3); !slices.Equal(names, []string{"master-0", "master-1", "master-2"}) {
		in.t.Fatalf("the page lists %q", names)
	}
	in.awaitConsole(in.third, `Address: 192\.168\.111\.22/24`)
	in.awaitConsole(in.third, `The gateway 192\.168\.111\.254 does not answer`)
	in.awaitConsole(in.third, `The DNS server 192\.168\.111\.253 does not answer`)
	in.awaitHost("master-0", "fails no check", func(h api.HostSummary) bool { return h.Status == "known" && len(h.Failing) == 0 })
	in.page.WaitText("#warnings", "The gateway 192.168.111.254 does not answer")
	if dir := os.Getenv("AGENTGEN_TEST_SCREENSHOTS"); dir != "" {
		in.page.Screenshot(filepath.Join(dir, "discovered.png"))
		for _, g := range in.guests {
			must(in.t, g.Screenshot(filepath.Join(dir, g.Name+".png")))
		}
	}
}

// loggedAt returns the seconds from the kernel's start to the first matching line of a journal.
func loggedAt(t *testing.T, journal, pattern string) float64 {
	t.Helper()
	match := regexp.MustCompile(`\[ *([\d.]+)\] .*` + pattern).FindStringSubmatch(journal)
	if match == nil {
		t.Fatalf("the journal has no %q:\n%s", pattern, journal)
	}
	seconds, err := strconv.ParseFloat(match[1], 64)
	must(t, err)
	return seconds
}

// checkPageDelay counts from when NetworkManager has put the address on the NIC.
func (in *osInstall) checkPageDelay() {
	journal := in.ssh(in.first, "journalctl -b -o short-monotonic -u NetworkManager -u agentgen-service")
	delay := loggedAt(in.t, journal, "The page is up") - loggedAt(in.t, journal, `device \(e\w+\): state change: ip-config -> ip-check`)
	in.t.Logf("the page was up %.2f s after the address", delay)
	if delay > 5 {
		in.t.Errorf("that is more than 5 s:\n%s", journal)
	}
}

func (in *osInstall) kill(g *lab.Guest, units string) {
	in.ssh(g, "systemctl kill --signal=KILL "+units)
}

func (in *osInstall) pullCable(g *lab.Guest) {
	text, err := os.ReadFile(g.SerialLog)
	must(in.t, errors.Join(err, g.SetLink(0, false)))
	in.consoleFrom[g] = len(text)
}

func (in *osInstall) editThroughFaults() {
	in.page.Rename("master-1", "renamed")
	in.page.ChooseDisk("renamed", "/dev/vdb")
	in.pullCable(in.third)
	in.kill(in.first, "agentgen-service")
	in.kill(in.second, "agentgen-agent")
	in.awaitConsole(in.third, `has no link`)
	must(in.t, in.third.SetLink(0, true))
	in.ssh(in.first, "systemctl restart NetworkManager")
}

// countingInstaller comes first on the PATH. It notes each run, and holds it back while /run/hold exists.
const countingInstaller = `cat >/usr/local/bin/coreos-installer <<"END"
#!/bin/sh
echo "$*" >>/run/writes
while [ -e /run/hold ]; do sleep 1; done
exec /usr/bin/coreos-installer "$@"
END
chmod +x /usr/local/bin/coreos-installer`

func (in *osInstall) installThroughFaults() {
	in.ssh(in.first, countingInstaller+"; touch /run/hold")
	in.ssh(in.second, countingInstaller)
	in.ssh(in.third, countingInstaller)
	in.page.WaitLive()
	if review := in.page.Install(); !regexp.MustCompile(`renamed\n[^/]*/dev/vdb`).MatchString(review) {
		in.t.Errorf("the review says:\n%s", review)
	}
	writing := func(h api.HostSummary) bool { return h.Stage == "Writing image to disk" }
	in.awaitHost("master-2", "is writing", writing)
	in.pullCable(in.third)
	in.awaitHost("renamed", "is writing", writing)
	in.kill(in.second, "agentgen-agent")
	in.kill(in.first, "agentgen-service agentgen-agent")
	in.awaitConsole(in.third, `Writing image to disk \(100%\)`)
	must(in.t, in.third.SetLink(0, true))
	in.page.WaitText("#status", "2 of 3 finished")
	for _, g := range in.guests {
		if writes := in.ssh(g, "cat /run/writes"); strings.Count(writes, "install --offline") != 1 {
			in.t.Errorf("%s ran:\n%s", g.Name, writes)
		}
	}
	in.ssh(in.first, "rm /run/hold")
	in.page.WaitPhase(api.PhaseDone)
}

func (in *osInstall) checkInstalled() {
	for i, name := range []string{"master-0", "renamed", "master-2"} {
		g := in.guests[i]
		got := in.awaitSSH(g, "grep -q agentgen.installed= /proc/cmdline && echo $(uname -n) $(cat /etc/ours) $(ip -4 -brief address show scope global)")
		if want := fmt.Sprintf(`^%s merged \w+ UP %s/24$`, name, g.Address); !regexp.MustCompile(want).MatchString(got) {
			in.t.Errorf("%s says %q, want %s", g.Name, got, want)
		}
		in.checkUnits(g)
	}
}

// bootImageAgain is the worst case: the image comes first in the boot order, and installs unasked.
func (in *osInstall) bootImageAgain() {
	var disks []string
	for _, g := range in.guests {
		g.PowerOff()
		disks = append(disks, g.DiskFiles...)
	}
	before := stamps(in.t, disks)
	in.createImage("--auto-install")
	for _, g := range in.guests {
		g.BootMediumOnce(true)
		must(in.t, g.PowerOn())
	}
	var readySince time.Time
	o := in.awaitOverview(in.first.Web, "ready for longer than an automatic install waits", func(o *api.Overview) error {
		if o.Phase != api.PhaseReady || readySince.IsZero() {
			readySince = time.Now()
		}
		if time.Since(readySince) < 10*time.Second && o.Phase != api.PhaseInstalling {
			return errors.New("not yet")
		}
		return nil
	})
	if o.AutoInstall || slices.ContainsFunc(o.Hosts, func(h api.HostSummary) bool { return h.InstalledOn == "" }) {
		in.t.Errorf("the installed hosts were not recognised: %+v", o)
	}
	if !slices.Equal(before, stamps(in.t, disks)) {
		in.t.Error("a disk has been written to")
	}
}
