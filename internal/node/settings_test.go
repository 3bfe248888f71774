//go:build unix

package node

import (
	"slices"
	"strings"
	"testing"

	"agentgen/internal/node/keeper"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/sysconf"
	"agentgen/test/fakehost"
)

func (r *rig) edit(i int, values layers.Values) {
	r.t.Helper()
	patch := api.SettingsPatch{Values: values}
	if i >= 0 {
		patch.Host = r.plan.Hosts[i].Interfaces[0].MAC
	}
	if _, err := r.operator.Load().PatchSettings(r.t.Context(), patch); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) awaitVerdict(state api.TrialState) *api.Overview {
	r.t.Helper()
	return r.await("a change that is "+string(state), func(o *api.Overview) bool { return o.Settings.Latest.State == state && o.CanInstall })
}

// outwait moves hosts' clocks past the end of any trial.
func (r *rig) outwait(hosts ...int) {
	for _, i := range hosts {
		r.hosts[i].uptime.Add(int64(keeper.Patience))
	}
}

func (r *rig) awaitVLANs(want ...string) {
	r.t.Helper()
	fakehost.Eventually(r.t, "the VLANs "+strings.Join(want, ","), func() bool {
		return slices.EqualFunc(r.hosts, want, func(h *rigHost, id string) bool { return h.setting("vlan", "id") == id })
	})
}

func TestAChangeThatCutsHostsOffIsUndone(t *testing.T) {
	for name, tc := range map[string]struct {
		host      int
		meanwhile func(r *rig)
		words     string
	}{
		"nothing else happens":           {1, func(*rig) {}, "node-1 lost the rendezvous host"},
		"its agent is killed":            {1, func(r *rig) { r.killAgent(1) }, "node-1 lost the rendezvous host"},
		"the service is killed":          {1, (*rig).killService, "The service restarted"},
		"the rendezvous host":            {0, func(*rig) {}, "lost the rendezvous host"},
		"the rendezvous agent is killed": {0, func(r *rig) { r.killAgent(0) }, "lost the rendezvous host"},
		"the service is gone for long":   {0, func(r *rig) { r.stopService() }, "The service restarted"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, false)
			r.awaitPhase(api.PhaseReady)
			r.edit(tc.host, layers.Values{layers.VLAN: "99"})
			cutOff := []string{"", "", ""}
			cutOff[tc.host] = "99"
			r.awaitVLANs(cutOff...)
			if o := r.await("the trial", func(*api.Overview) bool { return true }); o.CanInstall {
				t.Error("an install can start during the trial")
			}
			tc.meanwhile(r)
			if r.outwait(tc.host); tc.host == 0 {
				r.outwait(1, 2)
			}
			r.awaitVLANs("", "", "")
			if strings.Contains(name, "gone") {
				r.startService()
			}
			o := r.awaitVerdict(api.TrialUndone)
			if !strings.Contains(o.Settings.Latest.Message, tc.words) || len(o.Settings.Differences) > 0 {
				t.Errorf("the page says %+v", o.Settings)
			}
			if address := r.hosts[tc.host].setting("ipv4", "address0"); address != r.plan.Hosts[tc.host].Addresses[0].String() {
				t.Errorf("the address is %q", address)
			}
		})
	}
}

func TestAllHostsMoveAtOnceAndStay(t *testing.T) {
	r := newRig(t, false)
	r.awaitPhase(api.PhaseReady)
	running, err := r.operator.Load().Running(t.Context())
	var edits layers.Edits
	for _, h := range r.plan.Hosts {
		if err == nil {
			edits, err = edits.SetHost(running.Files, layers.AsListed(h), layers.Values{layers.VLAN: "310"})
		}
	}
	if moved, _ := edits.Over(running.Files); err == nil {
		_, err = r.operator.Load().Push(t.Context(), running, api.Push{Plan: moved})
	}
	if err != nil {
		t.Fatal(err)
	}
	r.awaitVerdict(api.TrialKept)
	r.edit(-1, layers.Values{layers.NTP: "192.0.2.123", layers.DNS: "192.0.2.53"})
	r.awaitVerdict(api.TrialKept)

	r.outwait(0, 1, 2)
	r.killService()
	r.killAgent(2)
	r.settle()
	r.awaitVLANs("310", "310", "310")
	for i, h := range r.hosts {
		if !strings.Contains(h.Read(sysconf.ChronyPath), "192.0.2.123") || h.setting("ipv4", "dns") != "192.0.2.53" {
			t.Errorf("host %d lacks the new servers", i)
		}
	}
	r.install()
	if _, err := r.operator.Load().PatchSettings(t.Context(), api.SettingsPatch{Values: layers.Values{layers.NTP: ""}}); err == nil {
		t.Error("a change was taken during the install")
	}
}

func TestAConsoleEditIsShownOverruledAndUndone(t *testing.T) {
	r := newRig(t, false)
	r.awaitPhase(api.PhaseReady)
	onConsole := func(values layers.Values) error {
		return r.keeper(1).Edit(func(e layers.Edits, base *plan.Plan) (layers.Edits, error) {
			return e.SetHost(base, layers.AsListed(r.plan.Hosts[1]), values)
		})
	}
	if err := onConsole(layers.Values{layers.MTU: "9000", layers.DNS: "192.0.2.53"}); err != nil {
		t.Fatal(err)
	}
	o := r.await("the console's edits", func(o *api.Overview) bool { return len(o.Settings.Differences) == 2 && o.CanInstall })
	if d := o.Settings.Differences[1]; d.Host != "node-1" || d.Field != layers.MTU || d.To != "9000" || !d.Local {
		t.Errorf("the page shows %+v", d)
	}

	if err := onConsole(layers.Values{layers.VLAN: "99"}); err != nil {
		t.Fatal(err)
	}
	r.awaitVLANs("", "99", "")
	r.outwait(1)
	r.await("word of the way back", func(o *api.Overview) bool {
		return slices.ContainsFunc(o.Events, func(e api.LogEvent) bool { return strings.Contains(e.Message, "went back to its old ones") })
	})

	r.edit(1, layers.Values{layers.MTU: ""})
	o = r.awaitVerdict(api.TrialKept)
	if h := r.hosts[1]; h.setting("ethernet", "mtu") != "" || h.setting("ipv4", "dns") != "192.0.2.53" || len(o.Settings.Differences) != 1 {
		t.Errorf("after the page set the MTU back, it shows %+v", o.Settings.Differences)
	}
	r.install()
	r.awaitHalfway()
	if onConsole(layers.Values{layers.MTU: "9000"}) == nil {
		t.Error("the console took a change during the install")
	}
}

func TestARetryWritesAgainWhatWasWrittenUnderOtherSettings(t *testing.T) {
	r := newRig(t, false)
	r.endWrites(succeed, "", succeed)
	r.install()
	r.await("two finished writes", func(o *api.Overview) bool { return strings.Contains(o.Message, "2 of 3") })
	r.endWrites(succeed, failIO)
	r.awaitPhase(api.PhaseFailed)
	r.edit(-1, layers.Values{layers.DNS: "192.0.2.53"})
	if n := api.CountErased(r.awaitVerdict(api.TrialKept).Hosts); n != 3 {
		t.Errorf("the review counts %d disks to be erased", n)
	}
	r.endWrites(succeed, succeed)
	r.install()
	r.awaitReboots()
	r.expectWrites("sda+sda", "sda+sda", "sda+sda")
}
