package server

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/test/fleet"
	"agentgen/test/swagger"
)

const (
	v2Cluster = "/v2/clusters/{cluster}"
	v2HostOne = "/v2/infra-envs/{infraEnv}/hosts/{host}"
	stranger  = "99999999-0000-4000-8000-000000000000"
)

// judged is a rig whose answers must fit the swagger.
type judged struct {
	*rig
	spec *swagger.Spec
}

func (j judged) fits(a answer) answer {
	j.t.Helper()
	if err := j.spec.CheckResponse(a.request, a.status, a.header, []byte(a.body)); err != nil {
		j.t.Errorf("%s %s, status %d: %.600v", a.request.Method, a.request.URL, a.status, err)
	}
	return a
}

func (j judged) expect(line, body string, status int, texts ...string) answer {
	j.t.Helper()
	return j.fits(j.call(line, body)).want(j.t, status, texts...)
}

// readAll gets every document, and checks the cluster's status.
func (j judged) readAll(status string) {
	j.t.Helper()
	for _, path := range []string{"/v2/clusters", v2Cluster} {
		j.expect("GET "+path, "", http.StatusOK, `"status":"`+status+`"`, `"requested_hostname":"master-0"`)
	}
	for _, path := range []string{v2Cluster + "/hosts", "/v2/infra-envs", "/v2/infra-envs/{infraEnv}", "/v2/infra-envs/{infraEnv}/hosts", "/v2/events"} {
		j.expect("GET "+path, "", http.StatusOK, j.plan.Auth.InfraEnvID)
	}
	var host struct {
		Inventory   string
		Validations string `json:"validations_info"`
	}
	check(j.t, json.Unmarshal([]byte(j.expect("GET "+v2HostOne, "", http.StatusOK).body), &host))
	check(j.t, j.spec.CheckDefinition("inventory", []byte(host.Inventory)))
	wantText(j.t, host.Validations, `"network":[{"id":"link","status":"success","message":`)
}

func TestEveryAnswerFitsTheSwagger(t *testing.T) {
	j := judged{newRig(t, openShiftPlan(3, 0)), swagger.Load(t, swagger.Newest)}
	j.start()
	j.expect("GET /v2/clusters", "", http.StatusOK, `"hosts":[]`)
	for _, i := range []int{0, 1, 9} {
		j.report(i)
	}
	j.readAll("insufficient")
	j.expect("POST "+v2Cluster+"/actions/install", "", http.StatusConflict, "master-2")
	j.expect("POST "+v2Cluster+"/actions/cancel", "", http.StatusConflict)

	j.report(2)
	j.waitPhase(api.PhaseReady)
	stale := j.call("GET "+v2Cluster, "").header.Get("ETag")
	j.expect("PATCH "+v2HostOne, `{"host_name":"renamed","host_role":"auto-assign","disks_selected_config":[{"id":"`+fleet.DiskID(1, "sdb")+`","role":"install"}]}`,
		http.StatusCreated, `"requested_hostname":"renamed"`, `"installation_disk_path":"/dev/sdb"`, `"role":"master"`)
	j.expect("PATCH "+v2Cluster, `{"api_vips":[{"ip":"10.20.0.7"}]}`, http.StatusCreated, `"api_vips":[{"ip":"10.20.0.7"}]`, `"ingress_vips":[{"ip":"10.20.0.6"}]`)
	j.readAll("ready")
	j.fits(j.call("POST "+v2Cluster+"/actions/install", "", "If-Match", stale)).want(t, http.StatusConflict, "changed since")

	j.expect("POST "+v2Cluster+"/actions/install", "", http.StatusAccepted, "install_started_at")
	j.waitPhase(api.PhaseInstalling)
	j.readAll("installing")
	j.expect("PATCH "+v2HostOne, `{"host_name":"late"}`, http.StatusConflict)
	j.expect("POST "+v2Cluster+"/actions/cancel", "", http.StatusAccepted)
	j.waitPhase(api.PhaseCancelled)
	j.readAll("cancelled")

	j.expect("POST "+v2Cluster+"/actions/install", "", http.StatusAccepted)
	for _, step := range [][2]string{{"handover", "installing"}, {"failed", "error"}} {
		j.backend.Adjust(func(s *backend.Status) { s.Phase = api.Phase(step[0]) })
		j.waitPhase(api.Phase(step[0]))
		j.readAll(step[1])
	}
	j.expect("GET "+v2Cluster+"/downloads/credentials?file_name=kubeconfig", "", http.StatusOK, string(j.plan.Auth.Kubeconfig))
	j.expect("GET "+v2Cluster+"/logs?logs_type=controller", "", http.StatusOK)
}

func TestEveryRefusalFitsTheSwagger(t *testing.T) {
	j := judged{readyRig(t, fleet.Plan(3, 0)), swagger.Load(t, swagger.Newest)}
	for body, status := range map[string]int{
		"": 400, "[]": 400, "{} {}": 400, `{"host_name":"Bad_Name"}`: 400, `{"host_role":"boss"}`: 400, `{"node_labels":[]}`: 400,
		`{"disks_selected_config":[{"id":"a","role":"install"},{"id":"b","role":"install"}]}`: 400,
		`{"disks_selected_config":[{"id":"a","role":"install"}]}`:                             409,
	} {
		j.expect("PATCH "+v2HostOne, body, status)
	}
	for _, body := range []string{`{"name":"other"}`, `{"api_vips":[{"ip":"nonsense"}]}`, `{"api_vips":[]}`} {
		j.expect("PATCH "+v2Cluster, body, http.StatusBadRequest)
	}
	for _, line := range []string{
		"GET /v2/clusters/" + stranger, "POST /v2/clusters/" + stranger + "/actions/install", "GET /v2/infra-envs/" + stranger,
		"GET /v2/infra-envs/{infraEnv}/hosts/" + stranger, "PATCH /v2/infra-envs/{infraEnv}/hosts/" + stranger, "GET " + v2Cluster + "/logs?host_id=" + stranger,
		"GET " + v2Cluster + "/downloads/credentials?file_name=kubeconfig", "GET " + v2Cluster + "/downloads/credentials?file_name=kubeadmin-password",
	} {
		j.expect(line, "{}", http.StatusNotFound)
	}
	for _, route := range j.server.routeTable() {
		if strings.Contains(route.pattern, api.V2Path) {
			j.fits(j.send("https", requestLine(route.pattern), "")).want(t, http.StatusUnauthorized)
			j.fits(j.send("https", requestLine(route.pattern), "", "Authorization", "Bearer "+string(j.plan.Auth.HostToken))).want(t, http.StatusForbidden)
		}
	}
}

func TestTheRestOfTheAPIAnswers501(t *testing.T) {
	r, spec := readyRig(t, fleet.Plan(3, 0)), swagger.Load(t, swagger.Newest)
	ours := strings.NewReplacer("{cluster_id}", "{cluster}", "{infra_env_id}", "{infraEnv}", "{host_id}", "{host}")
	others := 0
	for path, item := range spec.Doc.Paths.Map() {
		for method := range item.Operations() {
			line := method + " " + spec.BasePath + ours.Replace(path)
			if slices.ContainsFunc(r.server.routeTable(), func(r route) bool { return r.pattern == line }) && !strings.HasSuffix(path, "default-config") {
				continue
			}
			others++
			check(t, spec.CheckDefinition("error", []byte(r.call(line, "{}").want(t, http.StatusNotImplemented).body)))
			r.send("https", line, "{}").want(t, http.StatusUnauthorized)
		}
	}
	if others < 50 {
		t.Errorf("only %d other operations were found", others)
	}
}

func TestFilters(t *testing.T) {
	r := readyRig(t, fleet.Plan(3, 1))
	r.report(1, func(report *api.Report) { report.Checks[2] = fleet.DeadDNS })
	for path, want := range map[string]int{
		"/v2/events": 6, "/v2/events?host_id={host}": 2, "/v2/events?severities=warning,error": 1, "/v2/events?cluster_level=true": 1,
		"/v2/events?message=HAS+REPORTED": 4, "/v2/events?offset=4&limit=5": 2, "/v2/events?limit=-1": 6, "/v2/events?offset=99": 0,
		"/v2/events?cluster_id=" + stranger: 0, "/v2/infra-envs?cluster_id=" + stranger: 0, "/v2/infra-envs/" + stranger + "/hosts": 0,
		v2Cluster + "/hosts?role=worker": 1, v2Cluster + "/hosts?status=known": 3,
	} {
		var items []any
		if check(t, json.Unmarshal([]byte(r.call("GET "+path, "").body), &items)); len(items) != want || items == nil {
			t.Errorf("%s gave %d items, want %d", path, len(items), want)
		}
	}
	r.call("GET /v2/events?order=descending&limit=1", "").want(t, http.StatusOK, fleet.DeadDNS.Message)
}
