package osinstall

import (
	"strings"
	"testing"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
)

func TestHostsOutlastTheirAttempt(t *testing.T) {
	halfway := api.Work{Attempt: "a", Stage: stageWriting, Percent: 60}
	finished := api.Work{Attempt: "a", Stage: stageWriting, Percent: 100}
	broken := api.Work{Attempt: "a", Stage: stageWriting, Failed: true, Detail: "No space left."}
	for name, tc := range map[string]struct {
		in          backend.Intent
		work, other api.Work
		status      string
		percent     int
		words       string
	}{
		"writing in a retry":             {backend.Intent{Attempt: "b"}, halfway, broken, "installing-in-progress", 57, "earlier attempt"},
		"writing in a cancelled retry":   {backend.Intent{Attempt: "b", Cancelled: true}, halfway, broken, "installing-in-progress", 57, "earlier attempt"},
		"writing, and forgotten":         {backend.Intent{}, halfway, broken, "installing-in-progress", 57, "Leave it on"},
		"written":                        {backend.Intent{Attempt: "a"}, finished, halfway, "installing-in-progress", 95, "reboots once"},
		"written, and cancelled":         {backend.Intent{Attempt: "a", Cancelled: true}, finished, halfway, "", 95, "does not reboot"},
		"written, and another fails":     {backend.Intent{Attempt: "a"}, finished, broken, "", 95, "does not reboot"},
		"written, and the failed is out": {backend.Intent{Attempt: "a", Ended: true}, finished, finished, "", 95, "does not reboot"},
		"written before a retry":         {backend.Intent{Attempt: "b"}, finished, broken, "installing-in-progress", 95, "earlier attempt"},
		"written, and forgotten":         {backend.Intent{}, finished, broken, "", 95, "does not reboot"},
		"failed, and forgotten":          {backend.Intent{}, broken, finished, "", 0, "No space left."},
		"not begun, and another fails":   {backend.Intent{Attempt: "a"}, api.Work{}, broken, "", 0, ""},
		"failed":                         {backend.Intent{Attempt: "a"}, broken, halfway, "error", 0, "No space left. " + stageWriting},
	} {
		tc.in.Hosts = []backend.Host{{ID: "this", Rendezvous: true, Disk: &api.Disk{}, Work: tc.work}, {ID: "other", Disk: &api.Disk{}, Work: tc.other}}
		got := New(t.TempDir()).Step(t.Context(), tc.in).Hosts["this"]
		words := got.Detail + " " + got.Reached
		for _, c := range got.Checks {
			words += c.Message + c.Fix
		}
		if got.Status != tc.status || got.Percent != tc.percent || !strings.Contains(words, tc.words) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
