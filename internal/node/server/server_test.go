package server

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"agentgen/internal/node/backend"
	"agentgen/internal/node/server/page"
	"agentgen/internal/shared/api"
	"agentgen/test/fleet"
)

// crash stops the service, and leaves its state file as a kill at this moment would.
func (r *rig) crash() {
	path := r.server.store.path(stateFile)
	text, err := os.ReadFile(path)
	r.stop()
	check(r.t, errors.Join(err, os.WriteFile(path, text, 0o600)))
}

func TestCrashLosesNoEditAndStartsNoSecondInstall(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	check(t, r.operator.PatchHost(t.Context(), fleet.ID(1), api.HostPatch{Hostname: new("kept"), DiskID: new("/dev/sdb")}))
	r.crash()
	r.start()
	r.reportAll()
	r.waitPhase(api.PhaseReady)
	check(t, r.operator.Install(t.Context(), r.overview()))
	eventually(t, "the order", func() bool { return r.report(1).Task.Install != nil })
	first := *r.report(1).Task.Install

	r.crash()
	r.plan.AutoInstall = true
	r.start()
	r.reportAll()
	if err := r.operator.Install(t.Context(), r.overview()); err == nil {
		t.Error("a second install was accepted")
	}
	eventually(t, "the order again", func() bool { return r.report(1).Task.Install != nil })
	if again := *r.report(1).Task.Install; !reflect.DeepEqual(again, first) || first.Hostname != "kept" || first.DiskID != fleet.DiskID(1, "sdb") {
		t.Errorf("the order was %+v and is %+v", first, again)
	}
	check(t, r.operator.Cancel(t.Context()))
	r.waitPhase(api.PhaseCancelled)
}

func TestHostsRegisterAgainAfterARebootAndAutoInstallStarts(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	r.stop()
	r.dir, r.plan.AutoInstall = t.TempDir(), true
	r.start()
	r.reportAll()
	r.waitPhase(api.PhaseInstalling)
}

func TestUnusableStateIsSetAsideAndStopsAutoInstall(t *testing.T) {
	for text, want := range map[string]string{
		`{"version":1,"da`: "unexpected end", `{"version":2}`: "format version 2", `{"version":1,"cluster_id":"other"}`: "another cluster",
	} {
		r := readyRig(t, fleet.Plan(1, 0))
		r.stop()
		path := r.server.store.path(stateFile)
		check(t, os.WriteFile(path, []byte(text), 0o600))
		r.plan.AutoInstall = true
		r.start()
		wantText(t, r.overview().Events[1].Message, "Earlier edits are lost", want)
		if aside, err := os.ReadFile(path + ".unusable"); string(aside) != text || r.overview().AutoInstall {
			t.Errorf("set aside: %q, %v; automatic install: %t", aside, err, r.overview().AutoInstall)
		}
	}
}

func TestChangeThatCannotBeSavedIsNotMade(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	before, path := r.overview(), r.server.store.path(stateFile)
	r.server.mu.Lock()
	check(t, errors.Join(os.Remove(path), os.Mkdir(path, 0o700)))
	r.server.mu.Unlock()
	r.call("PATCH "+v2HostOne, `{"host_name":"lost"}`).want(t, http.StatusInternalServerError, "nothing was changed")
	r.call("POST "+v2Cluster+"/actions/install", "").want(t, http.StatusInternalServerError, "nothing was changed")
	if after := r.overview(); after.Revision != before.Revision || after.Phase != api.PhaseReady || len(after.Events) != len(before.Events) {
		t.Errorf("the state is now %+v", after)
	}
	check(t, os.Remove(path))
}

func TestOfManyInstallsAtOnceOneIsAccepted(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	reviewed := r.overview()
	var accepted atomic.Int32
	var all sync.WaitGroup
	for i := range 12 {
		all.Go(func() {
			r.report(i % 3)
			r.call("GET /", "").want(t, http.StatusOK)
			if r.operator.Install(t.Context(), reviewed) == nil {
				accepted.Add(1)
			}
			r.call("GET /v2/clusters", "").want(t, http.StatusOK)
		})
	}
	if all.Wait(); accepted.Load() != 1 {
		t.Errorf("%d were accepted", accepted.Load())
	}
}

func TestSlowBackEndDoesNotHoldUpThePage(t *testing.T) {
	r := newRig(t, fleet.Plan(1, 0))
	release := make(chan struct{})
	defer close(release)
	r.backend.Adjust(func(*backend.Status) { <-release })
	r.start()
	r.reportAll()
	r.call("GET /", "").want(t, http.StatusOK, "master-0", "Waiting for the installer")
}

func TestMarkupStaysText(t *testing.T) {
	r := newRig(t, fleet.Plan(1, 1))
	r.plan.Hosts = nil
	r.start()
	r.report(1, withMarkup)
	for _, path := range []string{"/", "/ui/review", "/ui/hosts/{host}"} {
		body := r.call("GET "+path, "").want(t, http.StatusOK, "&lt;script&gt;window.hacked").body
		if strings.Contains(body, "<img src=x") || strings.Contains(body, "<script>") || strings.Contains(body, `onerror="`) {
			t.Errorf("%s holds the markup", path)
		}
	}
}

// openStream returns a function that waits for a page's next update.
func (r *rig) openStream(header ...string) func() (page.Update, error) {
	response, err := r.http.Do(r.request("http", "GET /ui/stream", "", header...))
	check(r.t, err)
	r.t.Cleanup(func() { response.Body.Close() })
	lines := bufio.NewReader(response.Body)
	return func() (update page.Update, err error) {
		for {
			line, err := lines.ReadBytes('\n')
			if err != nil {
				return update, err
			}
			if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok && data[0] == '{' {
				return update, json.Unmarshal(data, &update)
			}
		}
	}
}

func TestStreamSendsOnlyWhatChangedAndEndsAtSignOut(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 0))
	cookie := r.signIn("http", r.token)
	next := r.openStream("Cookie", cookie)
	first, err := next()
	if err != nil || len(first.Order) != 3 || !first.CanInstall {
		t.Fatalf("the first update is %+v, %v", first, err)
	}
	r.report(1, func(report *api.Report) { report.Checks[2] = fleet.DeadDNS })
	var sent string
	for !strings.Contains(sent, fleet.DeadDNS.Message) {
		update, err := next()
		check(t, err)
		sent += fmt.Sprint(update.Fragments, update.Order)
	}
	if !strings.Contains(sent, "host-"+fleet.ID(1)) || strings.Contains(sent, "host-"+fleet.ID(2)) {
		t.Errorf("the wrong rows were sent: %s", sent)
	}
	r.send("http", "DELETE "+sessionPath, "", "Cookie", cookie)
	for err == nil {
		_, err = next()
	}
	if !errors.Is(err, io.EOF) {
		t.Errorf("the stream ended with %v", err)
	}
}

func untar(t *testing.T, archive io.Reader) map[string]string {
	plain, err := gzip.NewReader(archive)
	check(t, err)
	files, entries := map[string]string{}, tar.NewReader(plain)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		check(t, err)
		content, err := io.ReadAll(entries)
		check(t, err)
		files[header.Name] = string(content)
	}
}

func TestLogsHoldEveryJournalAndNoSecret(t *testing.T) {
	const hosts = 2*journalsAtOnce + 1
	p := openShiftPlan(3, hosts-3)
	p.Hosts[0].Hostname = "../../escape"
	r := newRig(t, p)
	secret := string(p.Auth.HostToken)
	r.backend.Files = map[string][]byte{"engine.log": []byte("token " + secret)}
	r.start()
	r.reportAll()

	var archive bytes.Buffer
	done := make(chan error, 1)
	go func() { done <- r.operator.Logs(t.Context(), &archive) }()
	eventually(t, "the archive", func() bool {
		for i := range hosts {
			if request := r.report(i).SendLogs; request != "" {
				r.report(i, func(report *api.Report) {
					report.Logs = &api.Logs{Request: request, Journal: fmt.Sprint("journal ", i, " ", secret)}
				})
			}
		}
		return len(done) > 0
	})
	check(t, <-done)

	files := untar(t, &archive)
	for name, content := range files {
		if strings.Contains(content, secret) || strings.Contains(name, "../") {
			t.Errorf("%s: %s", name, content)
		}
	}
	for name, want := range map[string]string{
		"hosts/master-1-00000002/journal.log": "journal 1 [redacted]", "hosts/worker-5-00000009/journal.log": "journal 8",
		"hosts/master-1-00000002/checks.json": "has-memory-for-role", "backend/engine.log": "token [redacted]",
		"events.log": "worker-0 has reported.", "overview.json": `"phase"`,
	} {
		wantText(t, files[name], want)
	}
	if r.report(0).SendLogs != "" {
		t.Error("journals are still asked for")
	}
}
