//go:build lab

package server

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"agentgen/internal/shared/api"
	"agentgen/test/browser"
	"agentgen/test/fleet"
)

// cable stands between a browser and the service.
type cable struct {
	link string
	// cut loses every request. cutAtSave sets it once the service has taken a save, whose answer is then lost.
	cut, cutAtSave atomic.Bool
}

func (r *rig) cable() *cable {
	c, service := &cable{}, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPatch && c.cutAtSave.Swap(false) {
			c.cut.Store(true)
			service.ServeHTTP(httptest.NewRecorder(), request)
		}
		if c.cut.Load() {
			panic(http.ErrAbortHandler)
		}
		service.ServeHTTP(w, request)
	}))
	r.t.Cleanup(proxy.Close)
	c.link = strings.Replace(proxy.URL, "127.0.0.1", "rendezvous.test", 1) + "/#token=" + r.token
	return c
}

func TestLabMoreTabsThanConnections(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	first := browser.Open(t, r.link(""))
	first.SignIn(r.link("#token=" + r.token))
	last := first
	for range 7 {
		last = first.NewTab(r.link(""))
		last.WaitLive()
	}
	last.Rename("master-0", "eighth")
	first.WaitText("#events", "renamed eighth")

	// The question about a cancel ends with its attempt, though the next begins before the page hears of it.
	check(t, r.operator.Install(t.Context(), r.overview()))
	last.Click("#stop")
	check(t, r.operator.Cancel(t.Context()))
	r.waitPhase(api.PhaseCancelled)
	check(t, r.operator.Install(t.Context(), r.overview()))
	last.Wait(`!document.querySelector("#cancel").open`)

	r.stop()
	last.Click("[data-action=sign-out]")
	first.WaitText("main", "still signed in")
}

func TestLabCutCable(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	cable, downloads := r.cable(), t.TempDir()
	page := browser.Open(t, cable.link)
	inspect := inspector(t, page)
	page.WaitLive()

	// One save arrives and its answer is lost. Another never arrives.
	cable.cutAtSave.Store(true)
	page.Type(browser.Row("master-1")+" input", "arrived"+kb.Enter)
	page.WaitText(browser.Row("master-1"), "may or may not be saved")
	page.Type(browser.Row("master-2")+" input", "lost"+kb.Enter)
	page.WaitText(browser.Row("master-2"), "may or may not be saved")
	wantTrue(t, page, `!document.querySelector("[aria-invalid]")`)
	page.WaitText("#connection", "Offline")
	page.Click("#logs")
	page.WaitText("#toast", "Not downloaded. The rendezvous host does not answer.")
	cable.cut.Store(false)
	page.WaitText(browser.Row("master-2"), "Not saved. It did not reach the rendezvous host.")
	wantTrue(t, page, `document.querySelector("[data-name=arrived]:not(:has([aria-invalid], .field-note))")`)

	// A bad ingress VIP fails no other field, and no reason gives way to a later "Saved."
	page.Type("#ingress-vips", "192.0.2.1"+kb.Enter)
	page.WaitText("#cluster", "outside the machine network")
	page.Type("#api-vips", "10.20.0.7"+kb.Enter)
	page.Wait(`document.querySelector("#api-vips:not([aria-invalid])")?.defaultValue === "10.20.0.7"`)
	wantText(t, page.Text("main"), "The ingress VIP 192.0.2.1 is outside", "It did not reach")
	inspect("refused")
	page.Type(browser.Row("master-2")+" input", kb.Enter)
	page.Wait(`document.querySelector("[data-name=lost]:not(:has([aria-invalid], .field-note))")`)

	page.DownloadTo(downloads)
	page.Click("#logs")
	var archive *os.File
	eventually(t, "the logs", func() bool {
		for i := range r.plan.Hosts {
			request := r.report(i).SendLogs
			r.report(i, func(report *api.Report) { report.Logs = &api.Logs{Request: request} })
		}
		archive, _ = os.Open(filepath.Join(downloads, "edge-logs.tar.gz"))
		return archive != nil
	})
	defer archive.Close()
	wantText(t, untar(t, archive)["events.log"], "master-2 was renamed lost")

	cable.cut.Store(true)
	page.Click("[data-action=sign-out]")
	page.WaitText("main", "does not answer")
	if text := page.Text("body"); !strings.Contains(text, "still signed in") || strings.Contains(text, "master-0") || strings.Contains(text, "10.20.") {
		t.Errorf("after signing out the page says: %s", text)
	}
	inspect("leaving")
	cable.cut.Store(false)
	page.WaitText("#signin", "Pairing code or token")
}
