//go:build lab

package server

import (
	"net/netip"
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/layers"
	"agentgen/test/browser"
	"agentgen/test/fleet"
)

func TestLabEditingSettings(t *testing.T) {
	p := openShiftPlan(3, 0)
	p.Cluster.Proxy.HTTPS = "http://me:a-proxy-password@proxy.example.com:3128"
	static := func(i int) layers.Values {
		return layers.Values{layers.Address: netip.PrefixFrom(fleet.Address(i), 16).String(), layers.Gateway: "10.20.0.1", layers.DNS: "10.20.0.2", layers.VLAN: "301"}
	}
	for i, h := range p.Hosts {
		edits, err := layers.Edits{}.SetHost(p, layers.AsListed(h), static(i))
		check(t, err)
		p, _ = edits.Over(p)
	}
	r := readyRig(t, p)
	page := browser.Open(t, r.link("#token="+r.token))
	inspect := inspector(t, page)
	page.WaitLive()
	// obey has the hosts report under the latest change, until its trial is over. With trouble they give it up, which saves the wait.
	obey := func(trouble string) {
		runs := api.HostSettings{Revision: r.overview().Settings.Latest.ID, Trouble: trouble}
		if trouble != "" {
			runs.Refused = &runs.Revision
		}
		eventually(t, "a verdict", func() bool {
			for i := range 3 {
				r.report(i, func(report *api.Report) { report.Settings = runs })
			}
			return r.overview().Settings.Latest.State != api.TrialRunning
		})
	}

	r.report(1, func(report *api.Report) { report.LinkLocal = "eno1, VLAN 310" })
	page.Click(browser.Row("master-1") + " [data-action=settings]")
	page.WaitText("#network[open]", "Network of master-1")
	page.Type("#set-gateway", "10.21.0.1")
	page.Click("#try-settings")
	page.WaitText("#network-fault", "not in the subnet")
	wantTrue(t, page, `document.activeElement.matches("#set-gateway[aria-invalid]")`)
	inspect("network-form")
	page.Type("#set-gateway", "10.20.0.1")
	page.Type("#set-vlan", "310")
	page.Click("#try-settings")
	page.WaitText("#trial", "is being tried")
	obey("")
	page.WaitText("#trial", "master-1 is in effect")

	page.Click("#edit-settings")
	page.WaitText("#network[open]", "Settings of all hosts")
	wantTrue(t, page, `!document.documentElement.outerHTML.includes("a-proxy-password")`)
	inspect("settings-form")
	page.Type("#set-ntp", "ntp.example.com")
	page.Click("#try-settings")
	page.WaitText("#trial", "is being tried")
	obey("")
	page.WaitText("#settings", "2 differences")
	page.Click("#differences summary")
	wantText(t, page.Text("#differences"), "master-1", "301", "310", "All hosts", "ntp.example.com")
	if running, err := r.operator.Running(t.Context()); err != nil || len(running.Edits) != 2 {
		t.Errorf("the edits are %v: %v", running.Edits, err)
	}

	page.Click(browser.Row("master-0") + " [data-action=detail]")
	page.Click("#detail[open] [data-action=settings]")
	page.Type("#network[open] #set-address", "10.20.0.99/16")
	page.Click("#try-settings")
	page.WaitText("#trial a[href='http://10.20.0.99:8080/']", "Open the new address")
	inspect("settings-moving")
	obey("<b>no</b>")
	page.WaitText("#trial.bad", "could not take it: <b>no</b>")
	inspect("settings-undone")
}
