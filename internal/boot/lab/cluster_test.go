package lab

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/shared/plan"
	"agentgen/test/testenv"
)

func load(t *testing.T, dir string) (*cluster.Cluster, Config) {
	t.Helper()
	c, _ := manifest.Load(t.Context(), os.DirFS(dir), dir, manifest.Flags{})
	cfg, err := FromCluster(c)
	if err != nil {
		t.Fatal(err)
	}
	return c, cfg
}

func TestEveryValidCaseGetsALab(t *testing.T) {
	dirs, _ := filepath.Glob(testenv.Root(t, "testdata/cases/ok-*"))
	if len(dirs) == 0 {
		t.Fatal("no cases")
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			c, cfg := load(t, dir)
			if _, err := cfg.fabricConfig(); err != nil {
				t.Fatal(err)
			}
			seen := map[netip.Addr]bool{}
			for _, network := range cfg.Network.Networks {
				seen[network.Gateway.Addr()] = true
			}
			for _, m := range cfg.Machines {
				if seen[m.Address] || slices.Contains(c.Platform.APIVIPs.Values(), m.Address) {
					t.Errorf("%s has %s, which is taken", m.Name, m.Address)
				}
				seen[m.Address] = true
			}
			if len(cfg.Machines) != c.ExpectedHosts() || !seen[c.RendezvousIP.V] {
				t.Errorf("want %d machines, one at %s, got %+v", c.ExpectedHosts(), c.RendezvousIP.V, cfg.Machines)
			}
		})
	}
}

func TestTaggedNetwork(t *testing.T) {
	_, cfg := load(t, testenv.Root(t, "testdata/cases/ok-ha-bond-vlan"))
	nics := cfg.Machines[0].NICs
	got := fmt.Sprint(cfg.Network.Networks, cfg.Network.NameServers, len(nics), []string{nics[0].MAC, nics[1].MAC})
	if want := "[{230 10.20.30.1/24} {0 198.18.0.1/24}] [10.1.0.53 10.1.1.53] 2 [3c:fd:fe:12:a0:10 3c:fd:fe:12:a0:11]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if option := cfg.userNetdev("u", 0); !strings.Contains(option, ",restrict=on,") || strings.Count(option, "hostfwd=") != strings.Count(option, "hostfwd=tcp:127.0.0.1:") {
		t.Errorf("the network is not sealed: %s", option)
	}
}

func TestDisksMatchTheHints(t *testing.T) {
	for hints, want := range map[plan.DiskHints][]Disk{
		{}:                                     {{SizeGB: 101}},
		{DeviceName: "/dev/sdb"}:               {{SizeGB: 101, Bus: SCSI}, {SizeGB: 101, Bus: SCSI}},
		{DeviceName: "/dev/nvme0n1"}:           {{SizeGB: 101, Bus: NVMe}},
		{Model: "BOSS", MinSizeGigabytes: 400}: {{SizeGB: 401, Bus: SCSI, Model: "BOSS"}},
		{SerialNumber: "S1"}:                   {{SizeGB: 101, Serial: "S1"}},
	} {
		if got := sized("", plan.Minimum{DiskGB: 100}, hints).Disks; !slices.Equal(got, want) {
			t.Errorf("%+v: got %+v, want %+v", hints, got, want)
		}
	}
}

func TestServicesStayOnLoopback(t *testing.T) {
	for text, want := range map[string]string{
		"192.168.111.9:80=8000":           "<nil>",
		"192.168.111.9:80=192.0.2.1:8000": "only this machine's loopback",
		"192.168.111.1:80=8000":           "gateway's address",
		"192.168.111.21:80=8000":          "address of master-1",
		"192.0.2.9:80=8000":               "such as 192.168.111.0/24",
		"8000":                            "is not like",
	} {
		_, cfg := load(t, testenv.Root(t, "manifests-examples/demo"))
		service, err := ParseService(text)
		if err == nil {
			cfg.Services = []Service{service}
			_, err = cfg.fabricConfig()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestUntaggedHostsJoinTheTaggedOnes(t *testing.T) {
	dir := t.TempDir()
	for name, from := range map[string]string{"install-config.yaml": "manifests-examples/demo", "agent-config.yaml": "test/boot/testdata/mixed"} {
		data, err := os.ReadFile(testenv.Root(t, from, name))
		data = bytes.Replace(data, []byte("replicas: 0"), []byte("replicas: 2"), 1)
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	_, cfg := load(t, dir)
	got := fmt.Sprint(cfg.Network.Networks)
	for _, m := range cfg.Machines {
		got += fmt.Sprintf(" %s/%d", m.Address, m.NativeVLAN)
	}
	want := "[{112 192.168.111.1/24} {0 198.18.0.1/24}] 192.168.111.20/112 192.168.111.21/112 192.168.111.30/0 192.168.111.31/0 192.168.111.2/112"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
