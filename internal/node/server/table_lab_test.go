//go:build lab

package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"agentgen/internal/shared/api"
	"agentgen/test/browser"
	"agentgen/test/fleet"
)

func TestLabOneBlockedHostAmongMany(t *testing.T) {
	const hosts, blocked = 120, "worker-112"
	r := newRig(t, fleet.Plan(3, hosts-3))
	r.start()
	warning := func(report *api.Report) {
		report.Checks[5] = api.Check{ID: "mtu", Status: api.Failure, Advisory: true, Message: "Large packets are lost."}
	}
	for i := range hosts {
		r.report(i, warning)
	}
	r.report(115, warning, func(report *api.Report) { report.Checks[2] = fleet.DeadDNS })
	check(t, r.operator.PatchHost(t.Context(), fleet.ID(4), api.HostPatch{Included: new(false)}))
	page := browser.Open(t, r.link("#token="+r.token))
	page.WaitLive()
	const shown = `[...document.querySelectorAll("#rows tr:not([hidden])")].map((row) => row.dataset.name).join()`
	focusIn := func(hostname string) string {
		return fmt.Sprintf("document.activeElement.closest(%q)", browser.Row(hostname))
	}

	tabTo(t, page, "#api-vips")
	tabTo(t, page, ".skip")
	page.Press(kb.Enter)
	page.Press(kb.Tab)
	wantTrue(t, page, `document.activeElement.id === "logs"`)

	page.Click("#attention")
	wantTrue(t, page, shown+`.startsWith("`+blocked+`,worker-1,master-0")`)
	page.Click("#attention")

	for _, mac := range []string{"52540000000A", "52-54-00-00-00-0a", "5254.0000.000a", "00 00 0a"} {
		page.Type("#filter", mac)
		wantTrue(t, page, shown+` === "worker-7"`)
	}
	page.Click("#blockers a")
	wantTrue(t, page, focusIn(blocked))
	page.Type("#filter", kb.Delete)

	page.Click(browser.Row("worker-1") + " [data-action=include]")
	page.Wait(`!document.querySelector("#rows [data-action=include]") && ` + focusIn("worker-1"))
	page.Click("#show-all")
	wantTrue(t, page, focusIn("worker-96"))

	page.Click("#all-events")
	page.WaitText("#history[open]", "The service started")
	if n := strings.Count(page.Text("#history"), "has reported"); n != hosts {
		t.Errorf("the events tell of %d hosts", n)
	}
}
