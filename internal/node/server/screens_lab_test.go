//go:build lab

package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/browser"
	"agentgen/test/fleet"
	"agentgen/test/testenv"
)

// link is a sign-in link under a name, so that the browser gives it none of the trust that it gives to loopback.
func (r *rig) link(suffix string) string {
	return "http://rendezvous.test" + r.address[len("127.0.0.1"):] + "/" + suffix
}

// inspector returns a function that checks the screen now shown: wide and narrow, light and dark.
// With AGENTGEN_TEST_SCREENSHOTS set to a directory, it saves each view there.
func inspector(t *testing.T, page *browser.Page) func(name string) {
	axe, err := os.ReadFile(testenv.Root(t, "node_modules", "axe-core", "axe.min.js"))
	if err != nil {
		testenv.Missing(t, "axe-core (run npm ci)")
	}
	return func(name string) {
		t.Helper()
		if browser.Eval[bool](page, "!window.axe") {
			browser.Eval[bool](page, string(axe)+";true")
		}
		for _, view := range []struct {
			name          string
			width, height int64
			dark          bool
		}{{"narrow-dark", 360, 760, true}, {"narrow", 360, 760, false}, {"wide-dark", 1280, 860, true}, {"wide", 1280, 860, false}} {
			page.Emulate(view.width, view.height, view.dark)
			browser.Eval[bool](page, "scrollTo(0, 0), true")
			for _, fault := range browser.Eval[[]string](page, `axe.run({preload: false, resultTypes: ["violations"]}).then((r) =>
				r.violations.flatMap((v) => v.nodes.map((n) => [v.impact, v.id, n.html, n.failureSummary].join(": "))))`) {
				t.Errorf("%s, %s: axe-core: %s", name, view.name, fault)
			}
			if browser.Eval[bool](page, `[...document.querySelectorAll("html, dialog[open] .sheet-body")].some((e) => e.scrollWidth > e.clientWidth)`) {
				t.Errorf("%s, %s: the page scrolls sideways", name, view.name)
			}
			if dir := os.Getenv("AGENTGEN_TEST_SCREENSHOTS"); dir != "" {
				page.Screenshot(filepath.Join(dir, fmt.Sprintf("%s-%s.png", name, view.name)))
			}
		}
	}
}

// engine makes the simulated back end authoritative, and then applies change.
func (r *rig) engine(change func(*backend.Status)) {
	r.backend.Adjust(func(s *backend.Status) {
		s.Authoritative = true
		change(s)
	})
}

func TestLabEveryScreen(t *testing.T) {
	p := openShiftPlan(3, 2)
	p.Hosts[3].Hints = plan.DiskHints{DeviceName: "/dev/nvme0n1"}
	r := newRig(t, p)
	r.engine(func(s *backend.Status) {
		s.Phase = api.PhaseDiscovering
		s.Checks = []api.Check{
			{ID: "engine-release", Status: api.Success, Message: "The release is 4.20.3."},
			{ID: "engine-image", Status: api.Pending, Message: "Pulling the installer's image: 3 of 7 layers."},
		}
		s.Message = s.Checks[1].Message
	})
	r.start()
	page := browser.Open(t, r.link(""))
	inspect := inspector(t, page)
	page.WaitText("#phase", "Discovering hosts")
	page.Type("#secret", "not the token"+kb.Enter)
	page.WaitText("#signin-error", "neither the token nor")
	inspect("signin")
	page.SignIn(r.pairingCode())
	page.WaitText("#headline", "Waiting for hosts")
	inspect("empty")

	deadDNS := func(report *api.Report) { report.Checks[2] = fleet.DeadDNS }
	r.report(0)
	r.report(1, deadDNS)
	r.report(2, deadDNS)
	r.report(3)
	r.report(9)
	page.WaitHosts(5)
	wantText(t, page.Text("#status"), "2 problems block the install", fleet.DeadDNS.Message, fleet.DeadDNS.Fix, "No usable disk matches",
		"worker-1 ("+fleet.MAC(4)+")", "3 of 7 layers")
	inspect("blocked")
	page.Click(browser.Row("master-1") + " [data-action=detail]")
	page.WaitText("#detail", fleet.DeadDNS.Tried)
	inspect("detail")
	page.Press(kb.Escape)

	r.reportAll()
	r.engine(func(*backend.Status) {})
	page.ChooseDisk("worker-0", "/dev/sda")
	page.WaitPhase(api.PhaseReady)
	page.Wait(`document.querySelector("#toast:empty")`)
	inspect("ready")
	wantText(t, page.Review(), "these 5 disks will be erased", "Not touched: 52-54-00-00-00-09")
	inspect("review")
	page.Confirm()
	inspectInstall(r, page, inspect)
}

func inspectInstall(r *rig, page *browser.Page, inspect func(string)) {
	for i := range r.plan.Hosts {
		r.report(i, func(report *api.Report) {
			report.Work = api.Work{Percent: 20 + 15*i, Detail: fmt.Sprintf("%d00 MiB of 3.6 GiB written", 7+5*i)}
		})
	}
	page.WaitText(browser.Row("worker-1"), "2700 MiB")
	inspect("installing")
	page.Click(browser.Row("master-0") + " [data-action=detail]")
	page.WaitText("#detail [aria-current]", "Writing image to disk")
	inspect("stages")
	page.Press(kb.Escape)
	page.Click("#stop")
	inspect("cancel")
	page.Click("[data-action=confirm-cancel]")
	page.WaitPhase(api.PhaseCancelled)
	inspect("cancelled")

	r.engine(func(s *backend.Status) { s.Phase = api.PhaseReady })
	page.Install()
	r.engine(func(s *backend.Status) {
		s.Phase, s.Message = api.PhaseFailed, "master-2 could not write /dev/sda: Input/output error."
		s.Hosts = map[string]backend.HostStatus{fleet.ID(2): {Status: "error", Stage: "Failed", Stages: fleet.Stages, Detail: "Writing /dev/sda: Input/output error"}}
	})
	page.WaitText("#status", "Input/output error")
	inspect("failed")

	r.engine(func(s *backend.Status) { s.Phase = api.PhaseReady })
	page.Install()
	r.engine(func(s *backend.Status) {
		s.Phase = api.PhaseHandover
		for id := range s.Hosts {
			s.Hosts[id] = backend.HostStatus{Status: "installing-in-progress", Stage: "Rebooting", Stages: fleet.Stages, Percent: 70}
		}
	})
	page.WaitPhase(api.PhaseHandover)
	r.stop()
	page.WaitText("#offline", "as expected when it reboots")
	wantText(r.t, page.Text("#status"), "agentgen wait-for install-complete", "The install is not finished")
	inspect("handover")
}

func TestLabScreensOfTheOSMode(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	page := browser.Open(t, r.link("#token="+r.token))
	inspect := inspector(t, page)
	page.WaitLive()
	r.stop()
	page.WaitText("#offline", "The connection is lost")
	inspect("offline")

	r.backend.Adjust(func(s *backend.Status) {
		if s.Attempt != "" {
			s.Phase, s.Hosts[fleet.ID(0)] = api.PhaseDone, backend.HostStatus{Status: "installed"}
		}
	})
	r.start()
	r.reportAll()
	page.WaitLive()
	wantText(t, page.Install(), "this disk will be erased")
	page.WaitText("#status", "ssh core@10.20.0.10")
	inspect("done")
}

func TestLabScreensOfADeadEnd(t *testing.T) {
	r := readyRig(t, openShiftPlan(3, 0))
	for i := range 100 {
		check(t, r.operator.PatchHost(t.Context(), fleet.ID(1), api.HostPatch{Hostname: new(fmt.Sprint("name-", i))}))
	}
	check(t, r.operator.Install(t.Context(), r.overview()))
	r.waitPhase(api.PhaseInstalling)
	r.engine(func(s *backend.Status) {
		s.Phase, s.DeadEnd, s.Message = api.PhaseFailed, true, "The engine reports: master-2: Input/output error."
		s.Hosts = map[string]backend.HostStatus{
			fleet.ID(1): {Status: "installing-in-progress", Stage: "Rebooting", Stages: fleet.Stages, Percent: 70, Detail: "Rebooting"},
			fleet.ID(2): {Status: "error", Stage: "Failed", Stages: fleet.Stages, Detail: "Writing /dev/sda: Input/output error"},
		}
	})
	page := browser.Open(t, r.link("#token="+r.token))
	inspect := inspector(t, page)
	page.WaitText("#blockers", "cannot be tried again")
	wantTrue(t, page, `!document.querySelector("#start, [data-field]") && document.querySelector("#last-logs")`)
	if row := page.Text(browser.Row("name-99")); strings.Count(row, "Rebooting") != 1 {
		t.Errorf("the row says %q", row)
	}
	inspect("dead-end")
	page.Click(browser.Row("master-2") + " [data-action=detail]")
	page.WaitText("#detail [aria-current]", "Writing image to disk: failed")
	inspect("failed-stages")
	page.Press(kb.Escape)
	page.Click("#all-events")
	page.WaitText("#history[open]", "The service started")
	inspect("history")
}
