package state

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

// staticPlan gives each host its address in a profile.
func staticPlan(masters int) *plan.Plan {
	p := fleet.Plan(masters, 0)
	for i := range p.Hosts {
		address := netip.PrefixFrom(fleet.Address(i), 16)
		p.Hosts[i].Addresses = []netip.Prefix{address}
		p.Hosts[i].Keyfiles = []plan.Keyfile{{Name: "eno1.nmconnection", Content: plan.Secret(
			"[connection]\ninterface-name=eno1\ntype=ethernet\n[ipv4]\nmethod=manual\naddress0=" + address.String() + "\n")}}
	}
	return p
}

// obey has hosts take the settings that they are given, and report under them.
func (w *world) obey(hosts []int, changes ...func(*api.Report)) {
	for range 3 {
		for _, i := range hosts {
			runs := w.byID[fleet.ID(i)].Settings
			report := func(r *api.Report) { r.Settings = runs }
			runs.Revision = w.report(i, append(changes, report)...).Settings.Revision
			w.report(i, append(changes, report)...)
		}
		w.wait(2 * time.Second)
	}
}

// verdict lets the trial run to its end.
func (w *world) verdict(state api.TrialState, words string) {
	w.t.Helper()
	if !w.TrialOver(w.now) {
		w.now = w.now.Add(w.Timing.Trial)
	}
	if w.EndTrial(w.now); w.Latest.State != state || !strings.Contains(w.Latest.Message, words) {
		w.t.Fatalf("got %+v, want %s with %q", w.Latest, state, words)
	}
}

func byLinkLocal(r *api.Report) { r.LinkLocal = "eno1" }

func TestWhatProvesAChange(t *testing.T) {
	edit := func(w *world, i int, remote bool) {
		w.must(w.EditSettings(api.SettingsPatch{Host: fleet.ID(i), Values: layers.Values{layers.VLAN: "7"}}, remote, w.now))
	}
	for name, tc := range map[string]struct {
		play  func(w *world)
		state api.TrialState
		words string
	}{
		"all report":    {func(w *world) { edit(w, 1, true); w.obey([]int{0, 1, 2}) }, api.TrialKept, "master-1 is in effect"},
		"one is silent": {func(w *world) { edit(w, 1, true); w.obey([]int{0, 2}) }, api.TrialUndone, "master-1 lost"},
		"a worse way":   {func(w *world) { edit(w, 1, true); w.obey([]int{0, 2}); w.obey([]int{1}, byLinkLocal) }, api.TrialUndone, "master-1 lost"},
		"the same way": {func(w *world) {
			w.report(1, byLinkLocal)
			edit(w, 1, true)
			w.obey([]int{0, 1, 2}, byLinkLocal)
			w.obey([]int{0, 2})
		}, api.TrialKept, ""},
		"no operator":    {func(w *world) { edit(w, 0, true); w.Witness(); w.obey([]int{0, 1, 2}) }, api.TrialUndone, "Nobody reached"},
		"an operator":    {func(w *world) { edit(w, 0, true); w.obey([]int{0, 1, 2}); w.Witness() }, api.TrialKept, ""},
		"on its console": {func(w *world) { edit(w, 0, false); w.obey([]int{0, 1, 2}) }, api.TrialKept, ""},
		"only before the rendezvous host moved": {
			func(w *world) { edit(w, 0, false); w.obey([]int{1, 2}); w.obey([]int{0}) }, api.TrialUndone, "master-1, master-2 lost",
		},
		"one report, which may have left by the old network": {func(w *world) {
			edit(w, 1, true)
			w.obey([]int{0, 2})
			w.report(1, func(r *api.Report) { r.Settings.Revision = w.Latest.ID })
		}, api.TrialUndone, "master-1 lost"},
		"trouble that passes": {func(w *world) {
			edit(w, 1, true)
			w.report(1, func(r *api.Report) { r.Settings = api.HostSettings{Revision: w.Latest.ID, Trouble: "interrupted"} })
			w.report(1, func(r *api.Report) { r.Settings.Revision = w.Latest.ID })
			w.obey([]int{0, 1, 2})
		}, api.TrialKept, ""},
		"trouble": {func(w *world) {
			edit(w, 1, true)
			w.report(1, func(r *api.Report) { r.Settings = api.HostSettings{Revision: w.Latest.ID, Trouble: "disk full"} })
		}, api.TrialUndone, "disk full"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, staticPlan(3), 0, 1, 2)
			tc.play(w)
			w.wantRefusal(w.EditSettings(api.SettingsPatch{}, true, w.now), ErrConflict, "being tried")
			w.verdict(tc.state, tc.words)
			if w.restart(); (len(w.View().Settings.Differences) == 1) != (tc.state == api.TrialKept) {
				t.Errorf("the differences are %+v", w.View().Settings.Differences)
			}
		})
	}
}

func TestTheRendezvousHostGetsItsNetworkLast(t *testing.T) {
	w := newWorld(t, staticPlan(3), 0, 1, 2)
	w.must(w.EditSettings(api.SettingsPatch{Values: layers.Values{layers.DNS: "10.20.0.53"}}, true, w.now))
	for _, i := range []int{1, 2} {
		if w.wait(2 * time.Second); w.report(0).Settings.Trial || w.report(i).Settings.Layers == nil {
			t.Fatalf("the rendezvous host was told before host %d", i)
		}
	}
	if w.wait(2 * time.Second); w.report(0).Settings.Layers == nil {
		t.Error("the rendezvous host was not told")
	}
}

func TestAHostOnOtherSettingsBlocksTheInstall(t *testing.T) {
	w := newWorld(t, staticPlan(3), 0, 1, 2)
	reviewed := w.View().Revision
	w.must(w.EditSettings(api.SettingsPatch{Values: layers.Values{layers.NTP: "10.20.0.123"}}, true, w.now))
	w.obey([]int{0, 1, 2})
	w.verdict(api.TrialKept, "")
	w.wantRefusal(w.Install("old", reviewed, w.now), ErrConflict, "since you reviewed")

	if orders := w.report(2); orders.Settings.Layers == nil || orders.Settings.Trial {
		t.Errorf("a host that runs the image's settings gets %+v", orders.Settings)
	}
	w.wantBlocker("master-2", "taking up new settings")
	if orders := w.report(2, func(r *api.Report) { r.Settings.Refused = &w.Layers.Revision }); orders.Settings.Layers != nil {
		t.Error("a host is given again what cut it off")
	}
	w.wantBlocker("master-2", "went back to its old ones")
	if behind := w.Running().Behind; !slices.Equal(behind, []string{"master-2"}) {
		t.Errorf("apply is told that %v are behind", behind)
	}
}

func TestABootThatLosesAConsolesEditsStopsTheInstall(t *testing.T) {
	w := newWorld(t, staticPlan(3), 0, 1)
	w.report(2, func(r *api.Report) {
		r.Settings.Local = layers.Local{Stamp: "a", Edits: layers.Edits{{Host: fleet.MAC(2), Field: layers.MTU, To: "9000"}}}
	})
	w.must(w.install())
	if w.report(2); !w.Attempt.Cancelled || !w.Intent().Repaired {
		t.Errorf("the attempt is %+v", w.Attempt)
	}
}

func TestAPushedPlan(t *testing.T) {
	w := newWorld(t, staticPlan(3), 0, 1, 2)
	for change, words := range map[*func(*plan.Plan)]string{
		new(func(p *plan.Plan) { p.Cluster.FIPS, p.BootArguments = true, []plan.Secret{"nomodeset"} }): "fips, kernelArguments",
		new(func(p *plan.Plan) { p.RendezvousIP = fleet.Address(1) }):                                  "master-0 is the rendezvous host",
		new(func(p *plan.Plan) { p.Version++ }):                                                        "format version",
	} {
		p := staticPlan(3)
		(*change)(p)
		w.wantRefusal(w.Push(api.Push{Plan: p}, "", w.now), ErrInvalid, words)
	}
	w.must(w.patch(1, api.HostPatch{Hostname: new("replaced"), DiskID: new("/dev/sdb")}))
	w.must(w.patch(2, api.HostPatch{Hostname: new("stays")}))
	p := staticPlan(3)
	p.Hosts[1].Hostname, p.Cluster.APIVIPs = "from-files", []netip.Addr{netip.MustParseAddr("10.20.0.7")}
	slices.Reverse(p.Hosts)
	w.wantRefusal(w.Push(api.Push{Plan: p}, "stale", w.now), ErrConflict, "since you saw")
	w.must(w.Push(api.Push{Plan: p}, w.Running().Revision, w.now))
	w.obey([]int{0, 1, 2})
	w.verdict(api.TrialKept, "")
	w.restart()
	if one, two := w.host(1), w.host(2); one.Hostname != "from-files" || one.Disk.Name != "sdb" || two.Hostname != "stays" || w.APIVIPs[0] != p.Cluster.APIVIPs[0] {
		t.Errorf("the hosts are %s on %s and %s, and the API VIP is %s", one.Hostname, one.Disk, two.Hostname, w.APIVIPs)
	}
}

func TestAStandInTakesTheNetworkAndGivesItBack(t *testing.T) {
	w := newWorld(t, staticPlan(3), 0, 1, 7)
	all := []int{0, 1, 7}
	if present := w.report(7).Present; !slices.Equal(present, []string{fleet.MAC(0), fleet.MAC(1)}) {
		t.Errorf("its console is told of %q", present)
	}
	w.must(w.patch(7, api.HostPatch{Replaces: new("master-2")}))
	if h := w.report(7).Settings.Layers.Over(w.image).HostWith([]string{fleet.MAC(7)}); h == nil || h.Hostname != "master-2" {
		t.Fatalf("the stand-in is given %+v", h)
	}
	w.obey(all)
	w.verdict(api.TrialKept, "")
	if d := w.View().Settings.Differences; w.host(7).Replaces != "master-2" || len(d) != 1 || d[0].Host != "master-2" || d[0].To != fleet.MAC(7) {
		t.Errorf("the differences are %+v", d)
	}
	w.must(w.patch(7, api.HostPatch{Included: new(false)}))
	w.obey(all)
	w.verdict(api.TrialKept, "")
	if w.obey(all); w.host(7).Listed || len(w.Layers.Edits) > 0 {
		t.Errorf("a stand-in that was left out is %+v", w.host(7).HostSummary)
	}
}

func TestAPushMayDropAHostButNotMistypeIt(t *testing.T) {
	w := newWorld(t, staticPlan(4), 0, 1, 2, 3)
	p := staticPlan(3)
	p.Hosts[2].Interfaces = []plan.Interface{{Name: "eno1", MAC: fleet.MAC(9)}}
	w.must(w.Push(api.Push{Plan: p}, "", w.now))
	w.obey([]int{0, 1})
	w.verdict(api.TrialUndone, "undone. master-2 lost")

	w.must(w.Push(api.Push{Plan: staticPlan(3)}, "", w.now))
	w.obey([]int{0, 1, 2})
	if w.verdict(api.TrialKept, ""); w.host(3).Included {
		t.Error("the host that the files dropped is still included")
	}
}

func TestAPushedVIPLeavesTheOtherAsItWasChosen(t *testing.T) {
	w, p := newWorld(t, staticPlan(3), 0, 1, 2), staticPlan(3)
	chosen := []netip.Addr{netip.MustParseAddr("10.20.0.8")}
	w.must(w.SetVIPs(chosen, nil, w.now))
	p.Cluster.IngressVIPs = []netip.Addr{netip.MustParseAddr("10.20.0.7")}
	w.must(w.Push(api.Push{Plan: p}, "", w.now))
	w.obey([]int{0, 1, 2})
	if w.verdict(api.TrialKept, ""); !slices.Equal(w.APIVIPs, chosen) || !slices.Equal(w.IngressVIPs, p.Cluster.IngressVIPs) {
		t.Errorf("the VIPs are %s and %s", w.APIVIPs, w.IngressVIPs)
	}
}

func TestAHostsWordChangesNoOtherHost(t *testing.T) {
	macs := strings.Join(listedMACs(staticPlan(3).Hosts[1]), ", ")
	for name, tc := range map[string]struct {
		host  int
		edits layers.Edits
	}{
		"a gateway that is none":   {2, layers.Edits{{Host: fleet.MAC(2), Field: layers.Gateway, To: "10.20.0.1/24"}}},
		"a line for a keyfile":     {2, layers.Edits{{Host: fleet.MAC(2), Field: layers.MTU, To: "9000\n[ipv4]"}}},
		"a setting of the cluster": {2, layers.Edits{{Field: layers.NTP, To: "10.20.0.66"}}},
		"another's address": {2, layers.Edits{{
			Host: fleet.MAC(2), Field: layers.Address, From: plan.Secret(fleet.Address(2).String() + "/16"), To: plan.Secret(fleet.Address(1).String() + "/16"),
		}}},
		"the place of a host that is up": {7, layers.Edits{{Host: fleet.MAC(1), Field: layers.MACs, From: plan.Secret(macs), To: plan.Secret(fleet.MAC(7))}}},
		"that place in other words":      {7, layers.Edits{{Host: "x", Field: layers.MACs, From: plan.Secret(macs), To: plan.Secret(fleet.MAC(1))}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, staticPlan(3), 0, 1, 2, 7)
			w.report(tc.host, func(r *api.Report) { r.Settings.Local = layers.Local{Stamp: "a", Edits: tc.edits} })
			if d := w.View().Settings.Differences; len(d) > 0 {
				t.Errorf("the page and the patch get %+v", d)
			}
			w.must(w.EditSettings(api.SettingsPatch{Host: fleet.ID(tc.host), Values: layers.Values{layers.VLAN: "7"}}, true, w.now))
			want := layers.Edits{{Host: fleet.MAC(tc.host), Field: layers.VLAN, To: "7"}}
			if given := w.report(1).Settings.Layers; !slices.Equal(given.Edits, want) || !slices.Contains(given.Overruled, "a") {
				t.Errorf("the hosts are given %+v", given)
			}
		})
	}
}

func TestOddMACsInAReportReachNoEntry(t *testing.T) {
	w := newWorld(t, staticPlan(3), 0, 1)
	w.report(7, func(r *api.Report) { r.Inventory.Interfaces[0].MACAddress = fleet.MAC(1) })
	w.wantRefusal(w.EditSettings(api.SettingsPatch{Host: fleet.ID(7), Values: layers.Values{layers.VLAN: "7"}}, true, w.now), ErrConflict, "master-1")

	w.report(8, func(r *api.Report) { r.Inventory.Interfaces[0].MACAddress = "[text]" })
	w.must(w.patch(8, api.HostPatch{Replaces: new("master-2")}))
	if h := w.report(0).Settings.Layers.Over(w.image).Hosts[2]; slices.Contains(listedMACs(h), "[text]") {
		t.Errorf("the entry has %v", h.Interfaces)
	}
}
