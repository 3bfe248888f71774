package osinstall

import (
	"encoding/base64"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	ignition "github.com/coreos/ignition/v2/config"
	latest "github.com/coreos/ignition/v2/config/v3_6_experimental"
	"github.com/coreos/ignition/v2/config/v3_6_experimental/types"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
)

func decode(t *testing.T, source *string) []byte {
	t.Helper()
	data, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(*source, "data:;base64,"))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// render parses and merges with Ignition's own code, as a first boot does.
func render(t *testing.T, data []byte) types.Config {
	t.Helper()
	config, report, err := ignition.Parse(data)
	if err != nil || len(report.Entries) > 0 {
		t.Fatalf("%v: %s\n%s", err, report, data)
	}
	for _, child := range config.Ignition.Config.Merge {
		config = latest.Merge(config, render(t, decode(t, child.Source)))
	}
	return config
}

func TestIgnition(t *testing.T) {
	p := &plan.Plan{Cluster: plan.Cluster{SSHKeys: []string{"ours", "ours"}}, RoleIgnition: map[plan.Role]plan.Secret{plan.Worker: `{
		"ignition": {"version": "3.4.0"},
		"passwd": {"users": [{"name": "core", "sshAuthorizedKeys": ["theirs"]}]},
		"storage": {"files": [{"path": "/etc/hostname", "contents": {"source": "data:,x", "compression": "gzip"}}, {"path": "/etc/motd"}]}
	}`}}
	for role, want := range map[plan.Role]struct {
		keys  []types.SSHAuthorizedKey
		files int
	}{plan.Master: {[]types.SSHAuthorizedKey{"ours"}, 2}, plan.Worker: {[]types.SSHAuthorizedKey{"theirs", "ours"}, 3}} {
		data, err := ignitionFor(p, api.InstallOrder{Hostname: "node-1", Role: role}, nil)
		if err != nil {
			t.Fatal(err)
		}
		config := render(t, data)
		hostname := config.Storage.Files[0].Contents
		if string(decode(t, hostname.Source)) != "node-1\n" || *hostname.Compression != "" || len(config.Storage.Files) != want.files {
			t.Errorf("%s: the files are %+v", role, config.Storage.Files)
		}
		if last := config.Storage.Files[want.files-1]; !strings.HasPrefix(last.Path, "/etc/NetworkManager/conf.d/") ||
			!strings.Contains(string(decode(t, last.Contents.Source)), "ipv6.dhcp-duid=ll\n") {
			t.Errorf("%s: the DHCPv6 identity is not set by %+v", role, last)
		}
		if keys := config.Passwd.Users[0].SSHAuthorizedKeys; !slices.Equal(keys, want.keys) {
			t.Errorf("%s: the keys are %q", role, keys)
		}
	}
}

func newJob(t *testing.T, program string) job {
	j := job(t.TempDir())
	if err := store(j.path(commandFile), command{Program: program}); err != nil {
		t.Fatal(err)
	}
	return j
}

func expectFailure(t *testing.T, j job, words string) {
	t.Helper()
	if work, active, err := j.observe(); err != nil || active || !work.Failed || work.Percent == 100 || !strings.Contains(work.Detail, words) {
		t.Errorf("got %+v, %v, %v", work, active, err)
	}
}

func TestMissingInstaller(t *testing.T) {
	j := newJob(t, "agentgen-no-such-installer")
	if err := RunJob(fakehost.New(t).Machine, string(j), io.Discard); err != nil {
		t.Fatal(err)
	}
	expectFailure(t, j, "executable file not found")
}

func TestKilledWriterFailsAndDoesNotRunAgain(t *testing.T) {
	j := newJob(t, "agentgen-no-such-installer")
	if err := os.WriteFile(j.path(logFile), []byte("> Read disk 2.5 GiB/2.5 GiB (100%)   \rWriting Ignition config\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := RunJob(fakehost.New(t).Machine, string(j), io.Discard); err != nil {
		t.Fatal(err)
	}
	expectFailure(t, j, "coreos-installer failed (it was killed): Writing Ignition config")
}

func TestWorkerRefusesOrders(t *testing.T) {
	h := fakehost.New(t)
	h.AddDisk("sda", 200)
	h.AddDisk("sr0", 1)
	w := NewWorker(&plan.Plan{}, h.Machine, h.Path("/var"))
	sda, sr0 := &api.Reviewed{Disk: h.Disks()[0]}, &api.Reviewed{Disk: h.Disks()[1]}
	swapped := sda.Disk
	swapped.Serial = "ANOTHER"
	for _, tc := range []struct {
		order api.InstallOrder
		want  string
	}{
		{api.InstallOrder{Attempt: "a", BootID: "an earlier boot", DiskID: "/dev/sda", Reviewed: sda}, ""},
		{api.InstallOrder{Attempt: "a", BootID: h.BootID(), DiskID: "/dev/sda"}, ""},
		{api.InstallOrder{Attempt: "b", BootID: h.BootID(), DiskID: "/dev/sr0", Reboot: true, Reviewed: sr0}, "no disk /dev/sr0 (1 GB ODD) that can be written to"},
		{api.InstallOrder{Attempt: "c", BootID: h.BootID(), DiskID: "/dev/sda", Reviewed: &api.Reviewed{Disk: swapped}}, "serial ANOTHER"},
		{api.InstallOrder{Attempt: "d", BootID: h.BootID(), DiskID: "/dev/sda", Reviewed: &api.Reviewed{Disk: sda.Disk, Clear: []api.Disk{swapped}}}, "serial ANOTHER"},
		{api.InstallOrder{Attempt: "b", BootID: h.BootID(), DiskID: "/dev/sda", Reviewed: sda}, "serial ANOTHER"},
	} {
		w.Order(api.Task{Install: &tc.order})
		for range 3 {
			if err := w.step(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if work := w.Work(); work.Failed != (tc.want != "") || !strings.Contains(work.Detail, tc.want) || len(h.Calls("")) > 0 {
			t.Errorf("%+v gave %+v and ran %q", tc.order, work, h.Calls(""))
		}
	}
}

func TestRendezvousHostGivesUpOnlyOnSilentHosts(t *testing.T) {
	b := New(t.TempDir())
	b.Farewell = 0
	written := api.Work{Attempt: "a", Stage: stageWriting, Percent: 100}
	in := backend.Intent{Attempt: "a", Hosts: []backend.Host{
		{ID: "first", Rendezvous: true, Connected: true, Disk: &api.Disk{}, Work: written}, {ID: "second", Disk: &api.Disk{}, Work: written},
	}}
	expect := func(reboot bool) {
		t.Helper()
		if s := b.Step(t.Context(), in); s.Hosts["first"].Task.Install.Reboot != reboot || reboot != strings.Contains(s.Message, "by hand") {
			t.Fatalf("got %+v", s)
		}
	}
	expect(false)
	b.Patience, in.Hosts[1].Connected = 0, true
	expect(false)
	in.Hosts[1].Connected = false
	expect(true)
}

func TestNoOrderWithoutARecord(t *testing.T) {
	h := fakehost.New(t)
	h.Write("/not-a-directory", "")
	s := New(h.Path("/not-a-directory")).Step(t.Context(), backend.Intent{Attempt: "a", Hosts: []backend.Host{{ID: "first", Disk: &api.Disk{}}}})
	if s.Hosts["first"].Task.Install != nil || !strings.Contains(s.Message, "held up") {
		t.Errorf("got %+v", s)
	}
}
