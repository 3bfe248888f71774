package osinstall

import (
	"errors"
	"io"
	"net/netip"
	"os"
	"strings"
	"testing"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
	"agentgen/test/fakehost"
)

// write carries out an order for a machine's first disk, with an installer that only says its arguments.
func write(t *testing.T, p *plan.Plan, h *fakehost.Host) (job, api.Work) {
	t.Helper()
	w := NewWorker(p, h.Machine, h.Path("/var"))
	w.Installer = "echo"
	w.Order(api.Task{Install: &api.InstallOrder{Attempt: "a", BootID: h.BootID(), Role: plan.Master, Reviewed: &api.Reviewed{Disk: h.Disks()[0]}}})
	j := w.job(memory{Job: 1})
	if err := errors.Join(w.step(t.Context()), RunJob(h.Machine, string(j), io.Discard), w.step(t.Context())); err != nil {
		t.Fatal(err)
	}
	return j, w.Work()
}

func TestInstallerArguments(t *testing.T) {
	const target = "iqn.2026-01.com.example:boot"
	iscsi := func(h *fakehost.Host) {
		h.BootFromISCSI(target, "198.51.100.5")
		h.AddLUN("sda", target, "198.51.100.5", "198.51.100.20", 1)
	}
	for want, machine := range map[string]func(*fakehost.Host){
		"--copy-network net.ifnames=0 ifname=up0:52:54:00:00:00:01 MARK /dev/sda": func(h *fakehost.Host) {
			h.AddDisk("sda", 200)
			h.Write("/proc/cmdline", "coreos.liveiso=x net.ifnames=0 ip=dhcp ifname=up0:52:54:00:00:00:01 quiet\n")
		},
		"--copy-network rd.md=1 rd.auto=1 MARK /dev/md126": func(h *fakehost.Host) { h.AddVROC("sda", "sdb") },
		"rd.iscsi.firmware=1 ip=ibft MARK /dev/sda":        iscsi,
		"rd.iscsi.firmware=1 ip=ibft rd.multipath=default rw MARK /dev/sda": func(h *fakehost.Host) {
			iscsi(h)
			h.AddLUN("sdb", target, "203.0.113.5", "203.0.113.20", 1)
		},
		"--copy-network rd.multipath=default rw root=/dev/disk/by-label/dm-mpath-root MARK /dev/dm-0": func(h *fakehost.Host) {
			h.AddDisk("sda", 200, "E:DM_MULTIPATH_DEVICE_PATH=1")
			h.Stack("dm-0", 200, []string{"sda"})
			h.Write("/etc/os-release", "ID=\"rhcos\"\nVERSION_ID=\"4.16\"\n")
		},
	} {
		p, h := &plan.Plan{}, fakehost.New(t)
		h.Write(host.ProfileDir+"/eno1.nmconnection", "static")
		machine(h)
		_, work := write(t, p, h)
		_, got, _ := strings.Cut(strings.NewReplacer("--append-karg ", "", host.InstallMark(p), "MARK").Replace(work.Detail), ignitionFile+" ")
		if got != want {
			t.Errorf("got %+v, want %s", work, want)
		}
	}
}

func TestNoWriteToAMountedDisk(t *testing.T) {
	h := fakehost.New(t)
	h.AddDisk("sda", 200)
	h.Write("/proc/self/mountinfo", "90 1 8:16 / /mnt rw - xfs /dev/sda rw\n")
	j, _ := write(t, &plan.Plan{}, h)
	expectFailure(t, j, "/dev/sda is mounted on /mnt")
}

func TestInstalledSystemKeepsItsNetworkAndTheClustersSettings(t *testing.T) {
	const ours, theirs = host.ProfileDir + "/eno1.nmconnection", host.ProfileDir + "/storage.nmconnection"
	p := &plan.Plan{RendezvousIP: netip.MustParseAddr("192.0.2.10"), Cluster: plan.Cluster{
		Proxy: plan.Proxy{HTTP: "http://proxy.example.com:3128"}, TrustBundle: "our CA", NTPSources: []string{"ntp.example.com"},
	}}
	for file, want := range map[string]map[string]string{
		theirs: {
			ours: "static", theirs: "theirs", sysconf.ProxyPath: "HTTP_PROXY=http://proxy.example.com:3128",
			sysconf.TrustAnchorPath: "our CA", sysconf.ChronyPath: "server ntp.example.com",
		},
		sysconf.ChronyPath: {sysconf.ChronyPath: "theirs"},
		ours:               {ours: "static"},
	} {
		p.RoleIgnition = map[plan.Role]plan.Secret{plan.Master: plan.Secret(
			`{"ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "` + file + `", "contents": {"source": "data:;base64,dGhlaXJz"}}]}}`)}
		h := fakehost.New(t)
		h.AddDisk("sda", 200)
		h.Write(ours, "static")
		j, _ := write(t, p, h)
		config, err := os.ReadFile(j.path(ignitionFile))
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for _, f := range render(t, config).Storage.Files {
			got[f.Path] = string(decode(t, f.Contents.Source))
		}
		for path, text := range want {
			if !strings.Contains(got[path], text) {
				t.Errorf("with their %s, %s holds %q, want %q", file, path, got[path], text)
			}
		}
	}
}
