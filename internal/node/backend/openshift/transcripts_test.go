package openshift

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/enginedouble"
	"agentgen/test/testenv"
)

// entry is one call in a transcript of the real engine.
type entry struct {
	Caller, Method, Path, Note string
	Status                     int
	Request, Response          json.RawMessage
}

func readTranscript(t *testing.T, name string, into any) {
	t.Helper()
	data, err := os.ReadFile(testenv.Root(t, "testdata", "transcripts", name))
	if err != nil {
		t.Fatal(err)
	}
	decodeJSON(t, data, into)
}

func decodeJSON(t *testing.T, data []byte, into any) {
	t.Helper()
	if err := json.Unmarshal(data, into); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
}

// substance decodes a body, and the JSON inside its strings, and blanks the ids that the engine chose.
func substance(t *testing.T, data []byte) any {
	var value any
	if len(data) == 0 {
		return nil
	}
	decodeJSON(t, idPattern.ReplaceAll(data, []byte("ID")), &value)
	if text, ok := value.(string); ok {
		return substance(t, []byte(text))
	}
	return value
}

// merged joins the bodies of several patches.
func merged(t *testing.T, bodies ...[]byte) map[string]any {
	all := map[string]any{}
	for _, body := range bodies {
		maps.Copy(all, substance(t, body).(map[string]any))
	}
	return all
}

func TestRequestsMatchTheTranscripts(t *testing.T) {
	onlyDouble(t)
	for _, tc := range []struct {
		file, version string
		plan          *plan.Plan
		// mend makes up for settings that the recording left out of its infra-env.
		mend func(infraEnv map[string]any)
	}{
		{file: "three-node-5.1.json", version: "4.21.0", plan: compactPlan()},
		{file: "three-node-4.12.json", version: "4.12.0", plan: compactPlan()},
		{"single-node-5.1.json", "4.21.0", singleNodePlan(), func(infraEnv map[string]any) {
			infraEnv["name"], infraEnv["ssh_authorized_key"] = "sno", compactPlan().Cluster.SSHKeys[0]
		}},
	} {
		t.Run(tc.file, func(t *testing.T) {
			var entries []entry
			readTranscript(t, tc.file, &entries)
			s := newSite(t, tc.plan, tc.version)
			s.boot(s.nodes...)
			s.install()
			recorded, patches := map[string][]byte{}, map[string][][]byte{}
			for _, e := range entries {
				route := routeOf(e.Method, e.Path)
				if e.Caller != "agentgen" || e.Method == "GET" || e.Method == "DELETE" || e.Status >= 300 || strings.HasPrefix(e.Note, "guard") {
					continue
				}
				if route == patchHost {
					patches[hostOf(e.Path)] = append(patches[hostOf(e.Path)], e.Request)
				} else if !strings.HasSuffix(route, "installer-args") {
					recorded[route] = e.Request
				}
			}
			if len(recorded) < 3 || len(patches) == 0 && !tc.plan.Cluster.SingleNode() {
				t.Fatalf("the transcript gave only %d routes and %d hosts", len(recorded), len(patches))
			}
			for route, body := range recorded {
				want, calls := substance(t, body), s.engine.sent(route)
				if route == "POST /infra-envs" && tc.mend != nil {
					tc.mend(want.(map[string]any))
				}
				if len(calls) == 0 {
					t.Errorf("%s was never sent", route)
				} else if diff := cmp.Diff(want, substance(t, calls[0].body)); diff != "" {
					t.Errorf("%s (-recorded +sent):\n%s", route, diff)
				}
			}
			comparePatches(t, s, patches)
		})
	}
}

const (
	patchHost   = "PATCH /infra-envs/ID/hosts/ID"
	postInstall = "POST /clusters/ID/actions/install"
)

func hostOf(path string) string { return path[strings.LastIndex(path, "/")+1:] }

// comparePatches allows for the two ways in which ours rightly differ: they spare the other disk on every host,
// and do not send the rendezvous host the role that the engine has given it.
func comparePatches(t *testing.T, s *site, recorded map[string][][]byte) {
	for id, bodies := range recorded {
		sent := [][]byte{[]byte(`{"host_role": "master"}`)}
		for _, c := range s.engine.sent(patchHost) {
			if hostOf(c.path) == id {
				sent = append(sent, c.body)
			}
		}
		spare := []byte(`{"disks_skip_formatting": [{"disk_id": "` + otherDisk + `", "skip_formatting": true}]}`)
		want, got := merged(t, append(bodies, spare)...), merged(t, sent...)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("host %s (-recorded +sent):\n%s", id, diff)
		}
	}
}

func TestEnvironmentMatchesTheTranscript(t *testing.T) {
	onlyDouble(t)
	var want map[string]string
	readTranscript(t, "service-env-5.1.json", &want)
	s := newSite(t, compactPlan(), "4.21.0")
	for tag, name := range map[string]string{enginedouble.Tags[1]: "AGENT_DOCKER_IMAGE", enginedouble.Tags[2]: "INSTALLER_IMAGE", enginedouble.Tags[3]: "CONTROLLER_IMAGE"} {
		s.images[tag] = want[name]
	}
	s.boot(s.nodes...)
	s.reach(api.PhaseReady)
	got := s.engine.environment()
	for name, recorded := range want {
		var a, b any = recorded, strings.NewReplacer("192.168.111.80", "127.0.0.1", s.engine.url[len("http://127.0.0.1"):], ":8090").Replace(got[name])
		if strings.HasPrefix(recorded, "[") {
			a, b = substance(t, []byte(recorded)), substance(t, []byte(b.(string)))
		}
		_, set := got[name]
		if diff := cmp.Diff(a, b); !set || diff != "" && !slices.Contains([]string{"EC_PUBLIC_KEY_PEM", "INFRA_ENV_ID"}, name) {
			t.Errorf("%s (-recorded +written):\n%s", name, diff)
		}
	}
}

// The double's answers are ours, so this reads the real engine's.
func TestReadsRecordedAnswers(t *testing.T) {
	for _, file := range []string{"three-node-5.1.json", "three-node-4.12.json"} {
		var entries []entry
		readTranscript(t, file, &entries)
		checked := 0
		for _, e := range entries {
			var c cluster
			if routeOf(e.Method, e.Path) != "GET /clusters/ID" || e.Status != 200 {
				continue
			}
			if decodeJSON(t, e.Response, &c); c.Status != statusReady || len(c.Hosts) == 0 || len(c.Hosts[0].macs()) == 0 {
				continue
			}
			checked++
			p := compactPlan()
			b := newReconciler(p, t.TempDir(), liveSystem())
			s := &step{backend: b, plan: p, record: &b.record, cluster: &c}
			s.in.Hosts = siteHosts(p)
			s.matchHosts()
			first := s.matched["host-0"]
			if len(s.matched) != 3 || !first.Bootstrap || first.Hostname != "master-0" || first.DiskID != chosenDisk ||
				!slices.Equal(first.ToFormat, commaList{otherDisk}) || len(first.Stages) == 0 {
				t.Errorf("%s: matched %d hosts, the first as %+v", file, len(s.matched), first)
			}
			if checks := s.engineChecks(first.Validations, true); len(checks) < 20 || slices.ContainsFunc(checks, blocks) {
				t.Errorf("%s: a known host has the checks %v", file, checks)
			}
			if !sameVIPs(c.APIVIP, c.APIVIPs, p.Cluster.APIVIPs) || sameVIPs(c.IngressVIP, c.IngressVIPs, p.Cluster.APIVIPs) {
				t.Errorf("%s: the VIPs are misread", file)
			}
		}
		if checked == 0 {
			t.Errorf("%s has no ready cluster", file)
		}
	}
}
