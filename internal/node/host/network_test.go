package host_test

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
	"agentgen/test/testenv"
)

const (
	macA = "52:54:00:00:00:0a"
	macB = "52:54:00:00:00:0b"
	macC = "52:54:00:00:00:0c"
)

func profile(device, kind, more string) plan.Keyfile {
	return plan.Keyfile{
		Name:    device + ".nmconnection",
		Content: plan.Secret("[connection]\nid=" + device + "\ninterface-name=" + device + "\ntype=" + kind + "\n" + more),
	}
}

func nic(device, more string) plan.Keyfile { return profile(device, "802-3-ethernet", more) }

func vlan(device, parent string) plan.Keyfile {
	return profile(device, "vlan", "[vlan]\nparent="+parent+"\n")
}

// planFor lists a host whose eth0 has macA and whose eth1 has macB, after another host.
func planFor(keyfiles ...plan.Keyfile) *plan.Plan {
	return &plan.Plan{Hosts: []plan.Host{
		{Hostname: "other", Interfaces: []plan.Interface{{Name: "eth0", MAC: "52:54:00:00:00:ff"}}, Keyfiles: []plan.Keyfile{nic("other", "")}},
		{Hostname: "node-1", Interfaces: []plan.Interface{{Name: "eth0", MAC: macA}, {Name: "eth1", MAC: macB}}, Keyfiles: keyfiles},
	}}
}

func prepare(t *testing.T, h *fakehost.Host, p *plan.Plan) {
	t.Helper()
	if err := h.PrepareNetwork(t.Context(), p, 0); err != nil {
		t.Fatal(err)
	}
}

// written gives each profile on the host as "DEVICE", "DEVICE in CONTROLLER" or "DEVICE on PARENT".
func written(h *fakehost.Host) map[string]string {
	got := map[string]string{}
	entries, _ := os.ReadDir(h.Path(host.ProfileDir))
	for _, entry := range entries {
		k := keyfile.Parse(entry.Name(), h.Read(host.ProfileDir+"/"+entry.Name()))
		text := k.Device()
		if k.Controller() != "" {
			text += " in " + k.Controller()
		}
		if k.Parent() != "" {
			text += " on " + k.Parent()
		}
		got[strings.TrimSuffix(entry.Name(), ".nmconnection")] = text
	}
	return got
}

func TestNames(t *testing.T) {
	type names = map[string]string
	for name, tc := range map[string]struct {
		nics     names
		keyfiles []plan.Keyfile
		want     names
	}{
		"a VLAN on a bond": {
			names{"enp1s0": macA, "enp2s0": macB},
			[]plan.Keyfile{profile("bond0", "bond", ""), nic("eth0", "master=bond0\n"), nic("eth1", "master=bond0\n"), vlan("bond0.30", "bond0")},
			names{"bond0": "bond0", "eth0": "enp1s0 in bond0", "eth1": "enp2s0 in bond0", "bond0.30": "bond0.30 on bond0"},
		},
		"names that trade places": {
			names{"eth1": macA, "eth0": macB},
			[]plan.Keyfile{nic("eth0", ""), nic("eth1", ""), vlan("eth0.5", "eth0"), vlan("eth1.5", "eth1")},
			names{"eth0": "eth1", "eth1": "eth0", "eth0.5": "eth1.5 on eth1", "eth1.5": "eth0.5 on eth0"},
		},
		"VLANs in a VLAN, on a parent with no profile": {
			names{"ens3": macA},
			[]plan.Keyfile{vlan("eth0.5", "eth0"), vlan("eth0.5.6", "eth0.5"), vlan("storage", "eth0")},
			names{"eth0.5": "ens3.5 on ens3", "eth0.5.6": "ens3.5.6 on ens3.5", "storage": "storage on ens3"},
		},
		"a VLAN name that would pass 15 characters": {
			names{"enp175s0f1np1": macA},
			[]plan.Keyfile{vlan("eth0.5", "eth0"), vlan("eth0.1000", "eth0")},
			names{"eth0.5": "enp175s0f1np1.5 on enp175s0f1np1", "eth0.1000": "eth0.1000 on enp175s0f1np1"},
		},
		"a VLAN name that is too long to follow, and taken": {
			names{"enp175s0f1np1": macA, "eth0": macB},
			[]plan.Keyfile{vlan("eth0.100", "eth0"), vlan("eth1.100", "eth1")},
			names{"eth0.100": "eth0.100-1 on enp175s0f1np1", "eth1.100": "eth0.100 on eth0"},
		},
		"a bridge with the name of a NIC": {
			names{"ens3": macA, "lan": macC},
			[]plan.Keyfile{profile("lan", "bridge", ""), nic("eth0", "master=lan\n")},
			names{"lan": "lan-1", "eth0": "ens3 in lan-1"},
		},
		"a name that only starts like a logical one": {
			names{"ens3": macA, "ens4": macB, "eth10": macC},
			[]plan.Keyfile{nic("eth1", ""), nic("eth10", "")},
			names{"eth1": "ens4", "eth10": "eth10"},
		},
		"an absent NIC whose logical name another NIC has": {
			names{"ens3": macA, "eth1": macC},
			[]plan.Keyfile{nic("eth0", ""), nic("eth1", "")},
			names{"eth0": "ens3", "eth1": "no-52540000000b"},
		},
		"two profiles for one NIC": {
			names{"ens3": macA},
			[]plan.Keyfile{nic("eth0", ""), nic("ens3", "")},
			names{"eth0": "ens3"},
		},
		"a bond that is listed under a MAC": {
			names{"ens3": macA, "ens4": macB},
			[]plan.Keyfile{profile("eth0", "bond", ""), nic("eth1", "master=eth0\n")},
			names{"eth0": "eth0", "eth1": "ens4 in eth0"},
		},
		"a host that is not listed": {names{"eth0": macC}, []plan.Keyfile{nic("eth0", "")}, names{}},
	} {
		t.Run(name, func(t *testing.T) {
			h := fakehost.New(t)
			for name, mac := range tc.nics {
				h.AddNIC(name, mac)
			}
			prepare(t, h, planFor(tc.keyfiles...))
			if diff := cmp.Diff(tc.want, written(h)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Whatever real nmstate writes, no setting but a profile's own id may still name a NIC by its logical name.
func TestCorpusKeepsNoLogicalName(t *testing.T) {
	dirs, _ := filepath.Glob(testenv.Root(t, "testdata", "nmstate-corpus", "*", "expected"))
	renamed := 0
	for _, dir := range dirs {
		h, listed := fakehost.New(t), plan.Host{}
		files, _ := filepath.Glob(filepath.Join(dir, "*.nmconnection"))
		for i, file := range files {
			content, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			listed.Keyfiles = append(listed.Keyfiles, plan.Keyfile{Name: filepath.Base(file), Content: plan.Secret(content)})
			if k := keyfile.Parse("", string(content)); k.ForNIC() && k.Device() != "" {
				letter := string(rune('a' + i))
				listed.Interfaces = append(listed.Interfaces, plan.Interface{Name: k.Device(), MAC: "mac-" + letter})
				h.AddNIC("real"+letter, "mac-"+letter)
			}
		}
		prepare(t, h, &plan.Plan{Hosts: []plan.Host{listed}})
		for name := range written(h) {
			for line := range strings.Lines(h.Read(host.ProfileDir + "/" + name + ".nmconnection")) {
				key, value, _ := strings.Cut(line, "=")
				words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \n;,.", r) })
				for _, i := range listed.Interfaces {
					if key != "id" && slices.Contains(words, i.Name) {
						t.Errorf("%s: %s still has %q", dir, name, line)
					}
				}
				renamed += strings.Count(value, "real")
			}
		}
	}
	if renamed < 50 {
		t.Errorf("only %d names were replaced in the whole corpus", renamed)
	}
}

func TestPrepareSetsHostnameModeAndLabels(t *testing.T) {
	h := fakehost.New(t)
	h.AddLink(host.Link{Name: "ens3", Kind: host.KindPhysical, MAC: macC, PermanentMAC: macA})
	h.Write("/sys/fs/selinux/enforce", "1")
	prepare(t, h, planFor(nic("eth0", "")))
	if name, _ := h.Kernel.Hostname(); name != "node-1" || h.Read("/etc/hostname") != "node-1\n" {
		t.Errorf("the hostname is %q, and the file says %q", name, h.Read("/etc/hostname"))
	}
	if info, err := os.Stat(h.Path(host.ProfileDir, "eth0.nmconnection")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the profile: %v, %v", info, err)
	}
	if diff := cmp.Diff([]string{"restorecon -R -i " + host.ProfileDir + " /etc/hostname"}, h.Calls("")); diff != "" {
		t.Error(diff)
	}
}

func TestPrepareWaitsForUdevToNameTheNIC(t *testing.T) {
	h := fakehost.New(t)
	h.AddNIC("ens3", macA)
	h.EditLinks(func(links []host.Link) []host.Link {
		return append(links, host.Link{Index: 9, Name: "eth7", Kind: host.KindPhysical, PermanentMAC: macB})
	})
	h.Write("/run/udev/data/n9", "E:ID_RENAMING=1\n")
	done := make(chan error)
	go func() { done <- h.PrepareNetwork(t.Context(), planFor(nic("eth1", "")), time.Hour) }()
	select {
	case <-done:
		t.Fatal("it did not wait")
	case <-time.After(150 * time.Millisecond):
	}
	h.EditLinks(func(links []host.Link) []host.Link { links[1].Name = "ens4"; return links })
	h.Write("/run/udev/data/n9", "")
	if err := <-done; err != nil || written(h)["eth1"] != "ens4" {
		t.Errorf("got %v, %v", written(h), err)
	}
}

func TestLateNICs(t *testing.T) {
	h := fakehost.New(t)
	p := planFor(vlan("bond0.30", "bond0"), nic("eth0", "master=bond0\n"), nic("eth1", "master=bond0\n"), profile("bond0", "bond", ""))
	seen := 0
	update := func(want ...string) {
		t.Helper()
		if err := h.UpdateNetwork(t.Context(), p); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, call := range h.Calls("nmcli")[seen:] {
			got, seen = append(got, strings.TrimSuffix(call[strings.LastIndexAny(call, " /")+1:], ".nmconnection")), seen+1
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
	}
	prepare(t, h, p)
	update()

	h.AddNIC("ens3", macA)
	h.Program = func(string, ...string) ([]byte, error) { return nil, errors.New("NetworkManager is restarting") }
	if err := h.UpdateNetwork(t.Context(), p); err == nil {
		t.Fatal("a failed reload went unnoticed")
	}
	h.Program, seen = nil, 1
	update("reload", "bond0", "bond0.30", "eth0", "eth1")

	h.Write(host.ProfileDir+"/bond0.nmconnection", "mended by hand")
	h.AddNIC("ens4", macB)
	update("reload", "eth1")
	h.EditLinks(func(links []host.Link) []host.Link { return links[:1] })
	update()
	if got := written(h)["eth1"]; got != "ens4 in bond0" || h.Read(host.ProfileDir+"/bond0.nmconnection") != "mended by hand" {
		t.Errorf("got %v", written(h))
	}
}

func TestInitramfsProfilesAreUndone(t *testing.T) {
	h := fakehost.New(t)
	h.AddNIC("ens3", macC, "192.0.2.5/24")
	h.AddLink(host.Link{Name: "ag01.1", Kind: "vlan"})
	h.AddLink(host.Link{Name: "theirs", Kind: "bridge"})
	stale := []string{
		host.ProfileDir + "/agentgen-initrd-dhcp.nmconnection",
		"/run/NetworkManager/system-connections/agentgen-initrd-1.nmconnection",
		"/run/NetworkManager/devices/2",
	}
	for _, path := range stale {
		h.Write(path, string(vlan("ag01.1", "x").Content))
	}
	h.Write(host.ProfileDir+"/kargs.nmconnection", string(nic("ens3", "").Content))
	prepare(t, h, planFor())
	prepare(t, h, planFor())
	for _, path := range stale {
		if h.Read(path) != "" {
			t.Errorf("%s is still there", path)
		}
	}
	if diff := cmp.Diff([]string{"reset ens3", "reset ag01.1"}, h.Calls("")); diff != "" || len(written(h)) != 1 {
		t.Error(diff, written(h))
	}
}

func TestAwaitAddress(t *testing.T) {
	h, p := fakehost.New(t), &plan.Plan{RendezvousIP: netip.MustParseAddr("192.0.2.10")}
	h.AddNIC("ens3", macA, "192.0.2.11/24")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := h.AwaitAddress(ctx, p); err == nil {
		t.Fatal("another address in the subnet was enough")
	}
	done := make(chan error)
	go func() { done <- h.AwaitAddress(t.Context(), p) }()
	h.AddNIC("ens4", macB, "192.0.2.10/24")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestANewPlanReplacesProfilesAlsoAfterAKill(t *testing.T) {
	const mac = "52:54:00:00:00:0a"
	with := func(name string) *plan.Plan {
		return &plan.Plan{Hosts: []plan.Host{{
			Interfaces: []plan.Interface{{Name: "eth0", MAC: mac}},
			Keyfiles:   []plan.Keyfile{{Name: name, Content: "[connection]\ninterface-name=eth0\ntype=ethernet\n"}},
		}}}
	}
	h := fakehost.New(t)
	h.AddNIC("ens3", mac)
	expect := func(err error, want ...string) {
		t.Helper()
		got, _ := filepath.Glob(h.Path(host.ProfileDir, "*"))
		if err != nil || !slices.EqualFunc(got, want, strings.HasSuffix) {
			t.Fatalf("the profiles are %q, want %q: %v", got, want, err)
		}
	}
	expect(h.PrepareNetwork(t.Context(), with("old"), 0), "old")

	h.Program = func(string, ...string) ([]byte, error) { return nil, errors.New("killed") }
	if h.UpdateNetwork(t.Context(), with("new")) == nil || len(h.Calls("nmcli --wait 5 connection down")) != 1 {
		t.Fatalf("the calls are %q", h.Calls(""))
	}
	h.Program = nil
	expect(h.UpdateNetwork(t.Context(), with("old")), "old")
	expect(h.UpdateNetwork(t.Context(), with("new")), "new")
	expect(h.UpdateNetwork(t.Context(), &plan.Plan{}))
}
