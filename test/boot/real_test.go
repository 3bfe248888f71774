//go:build lab

package boot

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/internal/boot/lab"
	"agentgen/internal/follow/kube"
	"agentgen/internal/shared/api"
	"agentgen/test/bootstrap"
	"agentgen/test/browser"
	"agentgen/test/kubeapi"
	"agentgen/test/registry"
)

// realInstall is an install by the real assisted-service, agent and installer.
type realInstall struct {
	*site
	guests []*lab.Guest
	page   *browser.Page
	// said is the last line that was logged of the install's state.
	said string
	// mayStop is set while a failed attempt does not fail the test.
	mayStop bool
}

// startReal makes a lab whose guests are off. Each has two disks of one size, and the rendezvous host room for the engine.
func startReal(s *site, mirror *registry.Registry, services ...lab.Service) *realInstall {
	s.createImage()
	cfg := s.labConfig()
	cfg.Services = append(services, lab.Service{Guest: netip.MustParseAddrPort(mirrorAddress), Host: netip.MustParseAddrPort(mirror.Host)})
	for i := range cfg.Machines {
		m := &cfg.Machines[i]
		m.MemoryMiB, m.Disks = 2048, []lab.Disk{{SizeGB: 10, Serial: m.Name + "-system"}, {SizeGB: 10, Serial: m.Name + "-data"}}
	}
	cfg.Machines[0].CPUs, cfg.Machines[0].MemoryMiB = 2, 4096
	return &realInstall{site: s, guests: s.start(cfg).Guests}
}

func (in *realInstall) powerOn() {
	for _, g := range in.guests {
		must(in.t, g.PowerOn())
		in.t.Logf("%s: ssh -i %s ssh://core@%s", g.Name, in.path("id_ed25519"), g.SSH)
	}
}

// await waits for an overview, and logs each change on the way, for a run takes long.
func (in *realInstall) await(what string, wanted func(*api.Overview) bool) *api.Overview {
	in.t.Helper()
	return in.awaitOverview(in.guests[0].Web, what, func(o *api.Overview) error {
		says := fmt.Sprintf("%s: %s", o.Phase, o.Message)
		for _, h := range o.Hosts {
			says += fmt.Sprintf(" | %s %s %s", h.Hostname, h.Status, h.Stage)
		}
		if says != in.said {
			in.said = says
			in.t.Log(time.Now().Format(time.TimeOnly), says)
		}
		if wanted(o) {
			return nil
		}
		if o.Phase == api.PhaseFailed && !in.mayStop {
			in.t.Fatalf("the install failed: %s", o.Message)
		}
		return errors.New("not yet")
	})
}

func inPhase(phases ...api.Phase) func(*api.Overview) bool {
	return func(o *api.Overview) bool { return slices.Contains(phases, o.Phase) }
}

// clickInstall waits until the engine is ready, and starts the install from the page.
func (in *realInstall) clickInstall() {
	in.await("ready", inPhase(api.PhaseReady))
	in.checkOwnWaits(time.Now())
	// The rendezvous host is to wait in bootkube until the test has looked at it.
	in.ssh(in.guests[0], "touch "+bootstrap.Hold)
	in.page = browser.Open(in.t, in.secrets().SignInLink(in.guests[0].Web))
	in.page.Timeout = patience
	in.page.WaitLive()
	in.checkReview(in.page.Install())
}

func (in *realInstall) checkReview(review string) {
	for _, g := range in.guests {
		if !strings.Contains(review, g.Name+"-system") {
			in.t.Fatalf("the review does not name the system disk of %s:\n%s", g.Name, review)
		}
	}
}

// passBootkube checks that agentgen lives on under what the installer and bootstrap have done to its host.
func (in *realInstall) passBootkube() {
	first := in.guests[0]
	in.await("bootkube", func(o *api.Overview) bool { return o.Hosts[0].Stage == "Waiting for bootkube" })
	in.page.WaitText(browser.Row(first.Name), "Waiting for bootkube")
	if answer := in.ssh(first, "test -e /usr/bin/oc && curl -s http://127.0.0.1:8080/"); answer != bootstrap.Answer {
		in.t.Errorf("on the rendezvous host, port 8080 answers %q", answer)
	}
	in.ssh(first, "rm "+bootstrap.Hold)
}

// checkInstalled waits until a guest runs from its system disk, with its name, its address and our mark.
func (in *realInstall) checkInstalled(g *lab.Guest) {
	got := in.awaitSSH(g, "grep -q agentgen.installed= /proc/cmdline && "+
		"echo $(uname -n) $(lsblk -ndo SERIAL /dev/$(lsblk -no PKNAME $(findmnt -no SOURCE /boot))) $(ip -4 -brief address show scope global | tr -s ' ' | cut -d' ' -f3)")
	if want := fmt.Sprintf("%s %[1]s-system %s/24", g.Name, g.Address); got != want {
		in.t.Errorf("%s says %q, want %q", g.Name, got, want)
	}
}

// watchDataDisks fails the test if a data disk is written to from here on.
func (in *realInstall) watchDataDisks() (check func()) {
	var files []string
	for _, g := range in.guests {
		files = append(files, g.DiskFiles[1])
	}
	before := stamps(in.t, files)
	return func() {
		if after := stamps(in.t, files); !slices.Equal(before, after) {
			in.t.Errorf("a data disk has been written to: their times were %d, and are %d", before, after)
		}
	}
}

// partition gives a disk a table with one partition and no boot code. Left to itself, the engine wipes such a disk.
func partition(t *testing.T, file string) {
	disk, err := os.OpenFile(file, os.O_WRONLY, 0)
	must(t, err)
	table := make([]byte, 66)
	copy(table, []byte{4: 0x83, 9: 0x08, 14: 0x10})
	copy(table[64:], []byte{0x55, 0xaa})
	_, err = disk.WriteAt(table, 446)
	must(t, errors.Join(err, disk.Close()))
}

func TestLabRealEngineInstallsSingleNode(t *testing.T) {
	s, mirror, release := realSite(t, nil)
	s.useRelease(mirror, release.ByTag)
	s.edit("install-config.yaml", "replicas: 3", "replicas: 1")
	s.edit("install-config.yaml", "baremetal:\n    apiVIPs: [192.168.111.5]\n    ingressVIPs: [192.168.111.6]", "none: {}")
	hosts, _, _ := strings.Cut(s.read("agent-config.yaml"), "  - hostname: master-1")
	s.write("agent-config.yaml", hosts)
	in := startReal(s, mirror)
	node := in.guests[0]
	partition(t, node.DiskFiles[1])
	defer in.watchDataDisks()()
	node.BootMediumOnce(true)
	in.powerOn()

	in.clickInstall()
	in.passBootkube()
	in.await("the handover", inPhase(api.PhaseHandover))
	in.checkInstalled(node)
}

func TestLabRealEngineInstallsThreeHosts(t *testing.T) {
	realPrograms(t)
	cluster, address := kubeapi.Start(t, kubeapi.Options{}), netip.MustParseAddrPort("192.168.111.8:6443")
	s, mirror, release := realSite(t, kubeapi.Kubeconfig(t,
		map[string]any{"server": "https://" + address.String(), "insecure-skip-tls-verify": true}, map[string]any{"token": cluster.Token}))
	s.useRelease(mirror, release.ByTag)
	in := startReal(s, mirror, lab.Service{Guest: address, Host: netip.MustParseAddrPort(cluster.Address)})
	defer in.watchDataDisks()()
	in.powerOn()

	in.clickInstall()
	in.rebootWithDisksSwapped(in.guests[2])

	// The test plays the kubelets and the operators, as far as the installer looks at them.
	cluster.Put(t, kube.ConfigMaps.In("kube-system").Named("cluster-config-v1"), "ConfigMap", `data: {install-config: "controlPlane: {replicas: 3}"}`)
	cluster.Put(t, kube.Namespaces.Named("openshift-config"), "Namespace", "")
	cluster.Put(t, kube.ConfigMaps.In("openshift-config").Named("openshift-install-manifests"), "ConfigMap", "data: {invoker: agent-installer}")
	in.await("two hosts reboot", func(o *api.Overview) bool { return o.Hosts[1].Stage == "Rebooting" && o.Hosts[2].Stage == "Rebooting" })
	for _, g := range in.guests[1:] {
		in.checkInstalled(g)
		cluster.Put(t, kube.Nodes.Named(g.Name), "Node",
			`{metadata: {labels: {node-role.kubernetes.io/master: ""}}, status: {conditions: [{type: Ready, status: "True"}]}}`)
	}
	in.passBootkube()
	in.await("the handover", inPhase(api.PhaseHandover))
	in.page.WaitText("body", "wait-for")

	cluster.Put(t, kube.Namespaces.Named("assisted-installer"), "Namespace", "")
	cluster.Put(t, kube.Events.In("assisted-installer").Named("AssistedControllerIsReady"), "Event", "involvedObject: {namespace: assisted-installer}")
	in.checkInstalled(in.guests[0])
}

// rebootWithDisksSwapped restarts a guest while the engine prepares, with each disk in the other's slot.
// The install may go on or stop for another review, but only the reviewed disk may be written.
func (in *realInstall) rebootWithDisksSwapped(g *lab.Guest) {
	in.await("the engine prepares", func(o *api.Overview) bool {
		return slices.ContainsFunc(o.Hosts, func(h api.HostSummary) bool { return h.Hostname == g.Name && h.Status == "preparing-for-installation" })
	})
	in.mayStop = true
	defer func() { in.mayStop = false }()
	g.PowerOff()
	slices.Reverse(g.Disks)
	slices.Reverse(g.DiskFiles)
	must(in.t, g.PowerOn())
	o := in.await("the install goes on, or may be started again", func(o *api.Overview) bool {
		return o.Phase == api.PhaseInstalling || o.CanInstall
	})
	if o.CanInstall {
		in.page.ChooseDisk(g.Name, "/dev/vdb")
		in.checkReview(in.page.Install())
	}
	if serial := in.ssh(g, "lsblk -ndo SERIAL /dev/vdb"); serial != g.Name+"-system" {
		in.t.Errorf("the disks did not change places: vdb is %s", serial)
	}
}
