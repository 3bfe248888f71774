//go:build lab

package server

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/browser"
	"agentgen/test/fleet"
)

func TestLabStandingInAndTheWholeReview(t *testing.T) {
	p := fleet.Plan(3, 1)
	p.Hosts[2].Hints = plan.DiskHints{Model: "Data"}
	p.Wipes = []plan.Wipe{{Role: plan.Worker, Device: "/dev/sdb", Source: "The MachineConfig 98-containers"}}
	r := newRig(t, p)
	r.start()
	grouped := func(report *api.Report) {
		for i := range 2 {
			report.Inventory.Disks[1+i].Groups = []string{"LVM group data"}
		}
	}
	r.report(0, func(report *api.Report) { report.Inventory.Disks[2].System = api.BootLoader })
	r.report(1, grouped)
	r.report(7)
	r.report(8)
	page := browser.Open(t, r.link("#token="+r.token))
	inspect := inspector(t, page)
	page.WaitLive()

	page.Click(browser.Row("52-54-00-00-00-08") + " [data-action=include]")
	page.WaitText("#include[open]", "Disk hints: model: Data")
	inspect("include")
	page.Click("#confirm-include")
	wantTrue(t, page, `document.querySelector("#include[open] :invalid")`)
	page.Click("#include [value='" + fleet.MAC(2) + "']")
	page.Click("#confirm-include")
	page.WaitText(browser.Row("master-2"), "Data 4T")
	wantTrue(t, page, `document.activeElement.closest("tr").dataset.name === "master-2"`)
	page.Click(browser.Row("52-54-00-00-00-07") + " [data-action=include]")
	page.Click("#include[open] #confirm-include")
	page.WaitText(browser.Row("worker-0"), "stand-in")

	page.Click("#start")
	page.WaitText("#review[open]", "1 disk is in the way")
	wantText(t, page.Text("#review"), "these 5 disks will be erased", "One more disk loses data", "LVM group data with /dev/sda", "98-containers erases /dev/sdb")
	wantTrue(t, page, `document.querySelector("#install").disabled`)
	inspect("review-blocked")
	page.Click("#review [data-action=clear]")
	page.WaitText("#install:enabled", "Erase 6 disks")

	// The names swap under the open review, which goes on showing what was read.
	r.report(1, grouped, func(report *api.Report) {
		d := report.Inventory.Disks
		report.BootID, d[1].Path, d[2].Path = "second", d[2].Path, d[1].Path
	})
	page.WaitText("#review-changes", "master-1: It has booted again. Its installation disk was called /dev/sda, and is now /dev/sdb.")
	const marked = `[...document.querySelectorAll("#review tr.changed")].map((row) => row.dataset.host).join() === `
	wantTrue(t, page, marked+`"`+fleet.ID(1)+`" && document.querySelector("#install").disabled`)
	page.Click("#review-again")
	page.WaitText("#review tr.changed", "/dev/sdb 480 GB")
	inspect("review-changed")
	page.Confirm()
	page.WaitPhase(api.PhaseInstalling)
	if order := r.report(0, func(report *api.Report) { report.Inventory.Disks[2].System = api.BootLoader }).Task.Install; order == nil || len(order.Reviewed.Clear) != 1 {
		t.Errorf("the order is %+v", order)
	}
}

func TestLabDiskListByKeyboard(t *testing.T) {
	p := fleet.Plan(1, 0)
	p.Hosts[0].Hints = plan.DiskHints{Model: "Boot"}
	r := readyRig(t, p)
	page := browser.Open(t, r.link("#token="+r.token))
	page.WaitLive()
	events := len(r.overview().Events)
	tabTo(t, page, "[data-field=disk_id]")
	page.Press(kb.ArrowDown + kb.ArrowDown)
	wantTrue(t, page, `document.activeElement.value.endsWith("sdb")`)
	page.Press(kb.Escape)
	wantTrue(t, page, `document.activeElement.value.endsWith("sda")`)
	page.Press(kb.Tab)
	page.Review() // It waits for every save.
	if o := r.overview(); len(o.Events) != events {
		t.Errorf("the arrows were saved: %+v", o.Events[events:])
	}
	page.Press(kb.Escape)

	tabTo(t, page, "[data-field=disk_id]")
	page.Press(kb.ArrowDown + kb.Tab)
	page.WaitText("#rows", "Data 4T")
	tabTo(t, page, "[data-field=disk_id]")
	page.Press(kb.End)
	wantTrue(t, page, `document.activeElement.selectedOptions[0].text === "Back to the hints: /dev/sda"`)
	page.Press(kb.Enter)
	page.WaitText("#rows", "Boot 480")
	page.Wait(`document.activeElement.value.endsWith("sda") && document.activeElement.options.length === 3`)
}
