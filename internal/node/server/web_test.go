package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"agentgen/internal/node/server/page"
	"agentgen/internal/shared/api"
	"agentgen/test/fleet"
)

// update asks what has changed since a frame.
func (r *rig) update(since string) (update page.Update) {
	r.t.Helper()
	check(r.t, json.Unmarshal([]byte(r.call("GET /ui/update?since="+since, "").want(r.t, http.StatusOK).body), &update))
	return update
}

func TestUpdateHoldsWhatChangedSinceAnyFrame(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	first := r.update("")
	if len(first.Order) != 3 || !first.CanInstall {
		t.Fatalf("the first update is %+v", first)
	}
	// Another page sees the frames between.
	for i, name := range []string{"one", "two"} {
		check(t, r.operator.PatchHost(t.Context(), fleet.ID(i), api.HostPatch{Hostname: &name}))
		r.update("")
	}
	later := r.update(first.Frame)
	sent := fmt.Sprint(later.Fragments)
	if wantText(t, sent, `data-name="one"`, `data-name="two"`); strings.Contains(sent, `data-name="master-2"`) || later.Order != nil {
		t.Errorf("too much was sent: %s %v", sent, later.Order)
	}
	r.stop()
	r.start()
	for range 5 {
		r.report(0, func(report *api.Report) { report.Checks = nil })
		r.update("")
		r.report(0)
	}
	if all := r.update(first.Frame); len(all.Order) != 3 || len(all.Fragments) != len(first.Fragments) {
		t.Errorf("after a restart the page gets %d of %d fragments", len(all.Fragments), len(first.Fragments))
	}
}

func TestCancelIsForOneAttempt(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	const cancel = "POST " + v2Cluster + "/actions/cancel?attempt="
	check(t, r.operator.Install(t.Context(), r.overview()))
	first := r.update("").Cancellable
	r.call(cancel+first, "").want(t, http.StatusAccepted)
	r.waitPhase(api.PhaseCancelled)
	check(t, r.operator.Install(t.Context(), r.overview()))
	r.call(cancel+first, "").want(t, http.StatusConflict, "That install has ended")
	r.call(cancel+r.update("").Cancellable, "").want(t, http.StatusAccepted)
}

func TestSignInTakesTheWholeLink(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	for _, start := range []string{"http://10.20.0.10:8080/#token=", " https://[fd00::10]:8080/?token=", "10.20.0.10:8080/#token="} {
		r.signIn("http", start+r.token+" ")
		r.send("http", "POST "+sessionPath, `{"secret":"`+start+`wrong"}`).want(t, http.StatusUnauthorized)
	}
}

func TestOlderEventsAreOffered(t *testing.T) {
	r := readyRig(t, fleet.Plan(1, 0))
	if strings.Contains(r.call("GET /", "").body, "all-events") {
		t.Error("more events are offered, and there are none")
	}
	for i := range 100 {
		r.report(0, func(report *api.Report) { report.BootID = fmt.Sprint(i) })
	}
	r.call("GET /", "").want(t, http.StatusOK, "The newest 100", "Show all 102 events")
	r.call("GET /ui/events", "").want(t, http.StatusOK, "The service started")
}
