package server

import (
	"net/http"
	"strings"
	"testing"

	"agentgen/internal/shared/api"
)

func TestThePlanNeedsTheTokenItselfAndTLS(t *testing.T) {
	r := readyRig(t, openShiftPlan(3, 0))
	bearer := []string{"Authorization", "Bearer " + r.token}
	signedIn := r.send("https", "POST "+sessionPath, `{"secret":"`+r.token+`"}`).want(t, http.StatusNoContent)
	cookie, _, _ := strings.Cut(signedIn.header.Get("Set-Cookie"), ";")
	for _, line := range []string{"GET " + api.PlanPath, "PUT " + api.PlanPath} {
		r.send("https", line, "{}", "Cookie", cookie).want(t, http.StatusForbidden, "agentgen apply")
		r.send("http", line, "{}", bearer...).want(t, http.StatusForbidden, "over TLS")
	}
	if got := r.send("https", "GET "+api.PlanPath, "", bearer...).want(t, http.StatusOK, "master-0"); strings.Contains(got.body, string(r.plan.Auth.HostToken)) {
		t.Error("the running plan holds auth/")
	}
	r.send("https", "PUT "+api.PlanPath, `{}`, bearer...).want(t, http.StatusBadRequest, "no plan")
	r.send("https", "PUT "+api.PlanPath, `{"plan":{"novelty":1}}`, bearer...).want(t, http.StatusBadRequest, "novelty")

	refused := r.send("https", "PATCH "+api.SettingsPath, `{"values":{"ntp":"a/b"}}`, "Cookie", cookie).want(t, http.StatusBadRequest, "NTP servers")
	wantText(t, refused.header.Get("Agentgen-Field"), "ntp")
	r.call("PATCH "+api.SettingsPath, `{"host":"nobody"}`).want(t, http.StatusNotFound)
	r.call("PATCH "+api.SettingsPath, `{"values":{"https-proxy":"http://me:a-new-password@proxy.example.com"}}`).want(t, http.StatusAccepted, `"trying"`)
	if got := r.server.redactor().String("tried a-new-password"); got != "tried [redacted]" {
		t.Errorf("a log would say %q", got)
	}
}
