//go:build lab

package server

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"agentgen/internal/shared/api"
	"agentgen/test/browser"
	"agentgen/test/fleet"
)

func wantTrue(t *testing.T, page *browser.Page, expression string) {
	t.Helper()
	if !browser.Eval[bool](page, "Boolean("+expression+")") {
		t.Errorf("not so: %s", expression)
	}
}

func TestLabEditing(t *testing.T) {
	r := newRig(t, fleet.Plan(3, 1))
	r.start()
	r.report(0)
	r.report(2)
	page := browser.Open(t, r.link("#token="+r.token))
	page.WaitLive()
	wantTrue(t, page, `location.hash === "" && document.cookie === ""`)

	// While a name is half typed, its row changes, a row before it is replaced, and someone else renames the host.
	page.Type(browser.Row("master-2")+" input", "half")
	r.report(1)
	r.report(2, func(report *api.Report) { report.Checks[2] = fleet.DeadDNS })
	check(t, r.operator.PatchHost(t.Context(), fleet.ID(2), api.HostPatch{Hostname: new("theirs")}))
	page.WaitText(browser.Row("theirs"), fleet.DeadDNS.Message)
	page.Press("-typed" + kb.Enter)
	page.WaitText(browser.Row("half-typed"), "Blocked")

	page.Type(browser.Row("half-typed")+" input", "192.0.2.99"+kb.Enter)
	page.WaitText(browser.Row("half-typed"), `"192.0.2.99" is not a valid hostname`)
	page.Type(browser.Row("half-typed")+" input", "Not Valid"+kb.Enter)
	page.WaitText("#toast", `"Not Valid" is not a valid hostname`)
	wantTrue(t, page, `document.activeElement.value === "Not Valid" && document.activeElement.ariaInvalid`)
	page.Press(kb.Escape)
	wantTrue(t, page, `document.activeElement.value === "half-typed" && !document.activeElement.ariaInvalid`)
	page.Type(browser.Row("half-typed")+" input", kb.Delete+kb.Enter)
	page.Wait(`document.activeElement.value === "master-2"`)

	// Swapping the VIPs passes through a pair that is refused.
	page.Type("#api-vips", "10.20.0.6"+kb.Enter)
	page.WaitText("#toast", "must differ")
	page.Type("#ingress-vips", "10.20.0.5"+kb.Enter)
	page.Wait(`document.querySelector("#api-vips").defaultValue === "10.20.0.6" && !document.querySelector("[aria-invalid]")`)

	r.report(2)
	r.report(8)
	page.Click(browser.Row("52-54-00-00-00-08") + " [data-action=include]")
	page.Click("#include [value='']")
	page.Click("#confirm-include")
	page.WaitPhase(api.PhaseReady)
	page.ChooseRole("master-1", "Worker")
	page.ChooseRole("52-54-00-00-00-08", "Control plane")

	// A disk changes under an open review.
	page.Review()
	check(t, r.operator.PatchHost(t.Context(), fleet.ID(0), api.HostPatch{DiskID: new("/dev/sdb")}))
	page.WaitText("#review-note", "Something has changed")
	wantTrue(t, page, `document.querySelector("#install").disabled`)
	page.Click("#review-again")
	page.WaitText("#review .erase tbody tr", "/dev/sdb 4 TB")
	page.Confirm()
	page.WaitPhase(api.PhaseInstalling)
	var got []string
	for _, h := range r.backend.Intent().Hosts {
		got = append(got, fmt.Sprint(h.Role, ":", h.Disk.Name))
	}
	if want := []string{"master:sdb", "worker:sda", "master:sda", "master:sda"}; !slices.Equal(got, want) {
		t.Errorf("the back end installs %v, want %v", got, want)
	}

	page.Click("[data-action=sign-out]")
	page.WaitText("#phase", "Installing")
}

// tabTo presses Tab until an element has the focus.
func tabTo(t *testing.T, page *browser.Page, selector string) {
	t.Helper()
	for range 60 {
		if page.Press(kb.Tab); browser.Eval[bool](page, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			return
		}
	}
	t.Fatalf("Tab never reaches %s", selector)
}

func TestLabKeyboardAloneOverHTTPS(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	page := browser.Open(t, strings.Replace(r.link("?token="+r.token), "http", "https", 1))
	page.WaitLive()
	wantTrue(t, page, `location.search === ""`)
	tabTo(t, page, "[data-field=disk_id]")
	page.Press(kb.ArrowDown + kb.Enter)
	page.WaitText("#rows", "Data 4T")
	tabTo(t, page, "[data-action=detail]")
	page.Press(kb.Enter)
	page.WaitText("#detail[open]", "eno1")
	page.Press(kb.Escape)
	page.Wait(`document.activeElement.dataset.action === "detail"`)
	tabTo(t, page, "#start")
	page.Press(kb.Enter)
	page.WaitText("#review[open]", "/dev/sdb 4 TB")
	wantTrue(t, page, `document.activeElement.id !== "install"`)
	tabTo(t, page, "#install")
	page.Press(kb.Enter)
	page.WaitPhase(api.PhaseInstalling)
	wantTrue(t, page, `performance.getEntriesByType("resource").every((entry) => entry.name.startsWith(location.origin))`)
}

func TestLabMarkupAndManyHosts(t *testing.T) {
	const hosts = 500
	p := fleet.Plan(3, hosts-3)
	p.Hosts = p.Hosts[:hosts-1]
	r := newRig(t, p)
	r.start()
	page := browser.Open(t, r.link("#token="+r.token))
	page.WaitLive()
	r.reportAll()
	r.report(hosts-1, withMarkup)
	page.WaitHosts(hosts)

	const shown = `document.querySelectorAll("#rows tr:not([hidden])")`
	wantTrue(t, page, shown+".length === 100")
	page.Click("#attention")
	wantTrue(t, page, shown+".length === 1")
	page.Click("#rows tr:not([hidden]) [data-action=detail]")
	page.WaitText("#detail-disks", markup)
	page.Press(kb.Escape)
	page.Click("#start")
	page.WaitText("#review", markup)
	wantTrue(t, page, `!window.hacked && !document.querySelector("main img, dialog img, body script")`)
	page.Press(kb.Escape)

	page.Click("#attention")
	page.Type("#filter", strings.ToUpper(fleet.MAC(300)))
	page.Wait(shown + ".length === 1")
	page.Rename("worker-297", "found")
	page.Type("#filter", kb.Delete)
	page.Click("#show-all")
	page.Wait(fmt.Sprint(shown, ".length === ", hosts))
}
