//go:build lab

package server

import (
	"testing"

	"agentgen/internal/shared/api"
	"agentgen/test/browser"
	"agentgen/test/fleet"
)

func TestLabScreensOfTheWire(t *testing.T) {
	const markup = `<img id="injected" src="x">`
	r := readyRig(t, fleet.Plan(3, 0))
	r.report(1, func(report *api.Report) {
		report.LinkLocal = "eno1, VLAN 301"
		report.Inventory.Interfaces[0].Wire = &api.Wire{
			Switch: "leaf-2", Port: "Eth1/7", PortDescription: "rack 7", NativeVLAN: 1, VLANs: []int{1, 301}, HeardVLANs: []int{301}, LACPPartner: "02:00:00:00:00:aa key 7",
		}
		report.Inventory.Interfaces[1].Wire = &api.Wire{Switch: markup, Port: markup}
		report.Checks = append(report.Checks, api.Check{
			ID: api.CablingCheck, Category: "network", Status: api.Failure, Advisory: true,
			Message: "eno2 is on " + markup + ", which carries VLAN 301 and not 310.", Fix: "Add it to the switch port.",
		})
	})
	r.report(9, func(report *api.Report) {
		report.LinkLocal, report.Inventory.Interfaces[0].IPv4Addresses = "eno1, untagged", nil
	})
	page := browser.Open(t, r.link("#token="+r.token))
	inspect := inspector(t, page)
	page.WaitText(browser.Row("52-54-00-00-00-09"), "link-local only")
	wantText(t, page.Text("#status"), "reports only by IPv6 link-local (eno1, VLAN 301)", "carries VLAN 301 and not 310")
	wantTrue(t, page, `document.querySelector("#warnings .finding:not(details *)").innerText.includes("and not 310")`)
	inspect("link-local")
	page.Click(browser.Row("master-1") + " [data-action=detail]")
	page.WaitText("#detail-nics", "Eth1/7 (rack 7)")
	wantText(t, page.Text("#detail-nics"), markup, "02:00:00:00:00:aa key 7")
	wantText(t, page.Text("#detail-checks"), markup)
	wantTrue(t, page, `!document.querySelector("#injected")`)
	browser.Eval[bool](page, `document.querySelector("#detail-nics").scrollIntoView(), true`)
	inspect("cables")
}
