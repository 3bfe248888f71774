package state

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

func TestMissingHostIsShownByNameAndMAC(t *testing.T) {
	w := newWorld(t, fleet.Plan(3, 0), 2, 0)
	w.wantBlocker("Missing 1 listed host: master-1 (52:54:00:00:00:01).")
	if h := w.View().Hosts[1]; !h.Missing || h.Hostname != "master-1" || h.Status != "missing" {
		t.Errorf("the second row is %+v", h)
	}
	w.report(1)
	w.wantPhase(api.PhaseReady)
}

func TestAReportFromBeforeTheNetworkIsNotReady(t *testing.T) {
	w := newWorld(t, fleet.Plan(3, 0), 0, 1)
	w.report(2, func(r *api.Report) { r.Inventory.Interfaces[0].IPv4Addresses = nil })
	w.wantBlocker("Waiting for the host to report its addresses.")
	w.report(2)
	w.wantPhase(api.PhaseReady)
}

func TestHostChecks(t *testing.T) {
	for want, change := range map[string]func(*api.Report){
		"has 2 CPUs, and a control plane host needs 4":               func(r *api.Report) { r.Inventory.CPU.Count = 2 },
		"has 8 GiB of memory, and a control plane host needs 16 GiB": func(r *api.Report) { r.Inventory.Memory = api.Memory{PhysicalBytes: 8 << 30} },
		"The host has no disks.":                                     func(r *api.Report) { r.Inventory.Disks = nil },
		"/dev/sr0 (1 GB ODD) [it holds the boot image].":             func(r *api.Report) { r.Inventory.Disks = r.Inventory.Disks[:1] },
		"[it is smaller than 100 GB]":                                func(r *api.Report) { r.Inventory.Disks[1].SizeBytes, r.Inventory.Disks[2].SizeBytes = 99*api.GB, 0 },
		"The clock is 3 hours behind":                                func(r *api.Report) { r.Time = r.Time.Add(-3 * time.Hour) },
		"The clock is 5 minutes ahead":                               func(r *api.Report) { r.Time = r.Time.Add(5 * time.Minute) },
		`The hostname "under_score" is not valid`:                    func(r *api.Report) { r.Inventory.Hostname = "Under_Score" },
		"2 hosts are named 52-54-00-00-00-01.":                       func(r *api.Report) { r.Inventory.Hostname = "52-54-00-00-00-01" },
		"has the address 10.20.0.11 too":                             func(r *api.Report) { r.Inventory.Interfaces[0].IPv4Addresses = []string{"10.20.0.11/16"} },
		fleet.DeadDNS.Message + " " + fleet.DeadDNS.Fix:              deadDNS,
	} {
		t.Run(want, func(t *testing.T) {
			p := unlisted(3, 0)
			p.Mode = plan.ModeOpenShift
			w := newWorld(t, p, 0, 1)
			w.report(2, change)
			w.wantBlocker(want)
			if status := w.host(2).Status; status != "insufficient" {
				t.Errorf("the host is %s", status)
			}
			w.report(2)
			w.wantPhase(api.PhaseReady)
		})
	}
}

func TestWhatOnlyWarns(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 0))
	orders := w.report(0, func(r *api.Report) {
		r.Time = time.Unix(0, 0)
		r.Inventory.Memory = api.Memory{PhysicalBytes: 16<<30 - 400<<20}
	})
	w.wantPhase(api.PhaseReady)
	if v := w.View(); len(v.Warnings) != 1 || v.Warnings[0].ID != "clock-skew" || len(orders.Failing) != 1 {
		t.Errorf("warnings %+v, and for the console %+v", v.Warnings, orders.Failing)
	}
}

func TestDiskChoice(t *testing.T) {
	p := fleet.Plan(3, 0)
	p.Hosts[1].Hints = plan.DiskHints{Model: "Data"}
	p.Hosts[2].Hints = plan.DiskHints{Model: "NVMe", MinSizeGigabytes: 200}
	w := newWorld(t, p, 0, 1, 2)
	if a, b, c := w.host(0).Disk, w.host(1).Disk, w.host(2).Disk; a.Name != "sda" || b.Name != "sdb" || c != nil {
		t.Errorf("the disks are %v, %v and %v", a, b, c)
	}
	w.wantBlocker("master-2: No usable disk matches the root device hints (model: NVMe, minSizeGigabytes: 200).",
		"/dev/sda (480 GB SSD, Boot 480, serial S6K00261), /dev/sdb (4 TB SSD")

	w.must(w.patch(2, api.HostPatch{DiskID: new("/dev/sdb")}))
	w.wantPhase(api.PhaseReady)
	w.report(2, func(r *api.Report) { r.Inventory.Disks = r.Inventory.Disks[:2] })
	w.wantBlocker("The chosen disk /dev/sdb (4 TB SSD, Data 4T, serial S6K00262) is gone")

	w.report(0, func(r *api.Report) { r.InstalledOn = fleet.DiskID(0, "sdb") })
	if d := w.host(0).Disk; d.Name != "sdb" {
		t.Errorf("a host with an install on sdb would lose %v", d)
	}
}

func TestDefaultDiskIsTheEngines(t *testing.T) {
	disk := func(name, kind, byPath string, gb int64) api.Disk {
		return api.Disk{ID: name, Name: name, DriveType: kind, ByPath: byPath, SizeBytes: gb * api.GB, Eligibility: api.Eligibility{Eligible: true}}
	}
	disks := []api.Disk{
		disk("sda", "HDD", "pci-0000:3b:00.0-fc-0x5005-lun-1", 100), disk("nvme0n1", "SSD", "", 200),
		disk("sdb", "SSD", "", 960), disk("sdc", "SSD", "", 480), disk("sdd", "HDD", "", 600),
	}
	w := newWorld(t, fleet.Plan(1, 0))
	// Each disk is preferred to all that come before it.
	for i, want := range disks {
		w.report(0, func(r *api.Report) { r.Inventory.Disks = disks[:i+1] })
		if got := w.host(0).Disk; got.Name != want.Name {
			t.Errorf("of the first %d disks, %s was chosen", i+1, got.Name)
		}
	}
}

func TestRolesGoToTheHostsThatFit(t *testing.T) {
	p := unlisted(2, 2)
	p.Cluster.Arbiters = 1
	w := newWorld(t, p)
	w.report(1, func(r *api.Report) { r.Inventory.CPU.Count = 2 })
	for _, i := range []int{2, 3, 4, 0} {
		w.report(i)
	}
	w.wantRoles("amwwm")
	w.wantPhase(api.PhaseReady)
	w.must(w.patch(4, api.HostPatch{Role: new(plan.Master)}))
	w.wantRoles("awwmm")
	w.must(w.patch(3, api.HostPatch{Role: new(plan.Master)}))
	w.wantBlocker("needs 2 control plane hosts and has 3")
}

func TestUnlistedHosts(t *testing.T) {
	p := fleet.Plan(3, 1)
	p.Hosts = p.Hosts[:3]
	w := newWorld(t, p, 0, 7, 8, 1)
	// Host 7 takes the place that nobody was listed for, and host 8 may not take master-2's.
	w.wantRoles("mmmw-")
	w.wantBlocker("master-2", "include it")
	if h := w.host(8); h.Included || h.Status != "disabled" || len(w.Intent().Hosts) != 3 {
		t.Errorf("the extra host is %+v", h.HostSummary)
	}

	w.must(w.patch(8, api.HostPatch{Included: new(true)}))
	w.wantPhase(api.PhaseReady)
	if warnings := w.View().Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Message, "master-2") {
		t.Errorf("the warnings are %+v", warnings)
	}
	w.must(w.install())
	w.report(2)
	if orders := w.report(2); w.host(2).Included || orders.Task.Install != nil {
		t.Errorf("a host that came after the review got %+v", orders.Task.Install)
	}
}

func TestRendezvousHostAlwaysHasAPlace(t *testing.T) {
	p := unlisted(1, 1)
	p.Mode = plan.ModeOpenShift
	w := newWorld(t, p, 1, 2)
	w.wantBlocker("No included host has the rendezvous address 10.20.0.10")
	w.report(0)
	w.wantRoles("w-m")
	w.wantPhase(api.PhaseReady)
}

func TestSilenceAndReturn(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 1), 0, 1)
	w.must(w.patch(1, api.HostPatch{Hostname: new("kept")}))
	w.wait(time.Minute)
	if orders := w.report(0); len(orders.Peers) != 0 {
		t.Errorf("a silent host is still a peer: %+v", orders.Peers)
	}
	w.wantBlocker("kept: The host has stopped reporting.")

	// It comes back with another network card, and so under another ID.
	orders := w.report(1, func(r *api.Report) { r.HostID = fleet.ID(50) })
	w.wantPhase(api.PhaseReady)
	if len(w.View().Hosts) != 2 || orders.Hostname != "kept" || len(orders.Peers) != 1 || orders.Peers[0].Addresses[0] != fleet.Address(0) {
		t.Errorf("rows %+v, orders %+v", w.View().Hosts, orders)
	}
}

func TestBlockersAreGroupedAndOrderedByCause(t *testing.T) {
	w := newWorld(t, fleet.Plan(3, 18))
	w.answer(func(s *backend.Status) {
		s.Authoritative, s.Phase = true, api.PhaseDiscovering
		s.Checks = []api.Check{{ID: "pull", Status: api.Failure, Message: "The pull failed."}}
	})
	for i := range 20 {
		w.report(i, deadDNS, func(r *api.Report) {
			r.Checks = append(r.Checks, api.Check{ID: "mtu", Status: api.Failure, Message: fmt.Sprint("MTU ", i)})
		})
	}
	var got []string
	for _, b := range w.View().Blockers {
		got = append(got, fmt.Sprint(b.ID, ":", len(b.Hosts)))
	}
	if want := "dns:20 mtu:1 mtu:1 mtu:1 mtu:1 mtu:16 pull:0 listed-hosts-present:1"; strings.Join(got, " ") != want {
		t.Errorf("the blockers are %v, want %s", got, want)
	}
}

func TestRefusedEditsChangeNothing(t *testing.T) {
	w := newWorld(t, fleet.Plan(3, 0), 0, 1, 2)
	revision := w.View().Revision
	for _, name := range []string{"Upper", "a_b", "-a", "a-", "a..b", "localhost", "192.0.2.7", "<b>", "a\n", strings.Repeat("a", 64)} {
		w.wantRefusal(w.patch(1, api.HostPatch{Hostname: &name}), ErrInvalid, "not a valid hostname")
	}
	w.wantRefusal(w.patch(0, api.HostPatch{Hostname: new("fine"), Role: new(plan.Worker)}), ErrInvalid, "rendezvous host")
	w.wantRefusal(w.patch(0, api.HostPatch{Included: new(false)}), ErrInvalid, "rendezvous host")
	w.wantRefusal(w.patch(1, api.HostPatch{Role: new(plan.Role("boss"))}), ErrInvalid, "not a role")
	w.wantRefusal(w.patch(1, api.HostPatch{Role: new(plan.Arbiter)}), ErrInvalid, "no arbiter")
	w.wantRefusal(w.patch(1, api.HostPatch{DiskID: new("/dev/sr0")}), ErrConflict, "holds the boot image")
	w.wantRefusal(w.patch(1, api.HostPatch{DiskID: new("/dev/sdz")}), ErrConflict, "Disks seen")
	w.wantRefusal(w.patch(9, api.HostPatch{}), ErrNotFound, "No host")
	for vips, want := range map[string]string{
		"": "Give one", "10.20.0.7 10.20.0.8": "Give one", "10.20.0.11": "address of master-1", "192.0.2.1": "outside the machine network",
		"10.20.255.255": "broadcast", "10.20.0.6": "must differ", "224.0.0.1": "not a unicast",
	} {
		addrs := []netip.Addr{}
		for _, text := range strings.Fields(vips) {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		w.wantRefusal(w.SetVIPs(addrs, nil, w.now), ErrInvalid, want)
	}
	if w.rearranged(); w.View().Revision != revision {
		t.Error("a refused edit changed the intent")
	}
}

func TestVIPEditsReachTheHostsAndTheBackEnd(t *testing.T) {
	w := newWorld(t, fleet.Plan(3, 0), 0)
	want := []netip.Addr{netip.MustParseAddr("10.20.0.7"), netip.MustParseAddr("10.20.0.6")}
	w.must(w.SetVIPs(want[:1], nil, w.now))
	if got := w.report(0).VIPs; !slices.Equal(got, want) || !slices.Equal(w.Intent().APIVIPs, want[:1]) {
		t.Errorf("the host tries %v", got)
	}
	single := newWorld(t, fleet.Plan(1, 0))
	single.wantRefusal(single.SetVIPs(want[:1], nil, w.now), ErrInvalid, "has no VIPs")
}

func TestMemoryIsBounded(t *testing.T) {
	w := newWorld(t, fleet.Plan(1, 0))
	_, err := w.Report(api.Report{HostID: "../etc"}, w.now)
	w.wantRefusal(err, ErrInvalid, "not a UUID")
	for i := range maxExtraHosts + 1 {
		w.register(fleet.Report(i, w.now), w.now)
	}
	_, err = w.Report(fleet.Report(5000, w.now), w.now)
	w.wantRefusal(err, ErrConflict, "takes no more")
	for range maxEvents {
		w.record(w.now, api.LogEvent{Severity: "odd"})
	}
	if n := len(w.Events); n != maxEvents || w.Events[n-1].Seq <= n || w.Events[n-1].Severity != "info" {
		t.Errorf("%d events, the last %+v", n, w.Events[n-1])
	}
}
