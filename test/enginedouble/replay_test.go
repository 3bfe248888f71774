package enginedouble

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"agentgen/internal/shared/api"
	"agentgen/test/testenv"
)

type entry struct {
	Caller, Method, Path, Note string
	Header                     string `json:"auth_header"`
	Status                     int
	Request, Response          json.RawMessage
}

func load[T any](t *testing.T, name string) (out T) {
	t.Helper()
	data, err := os.ReadFile(testenv.Root(t, "testdata", "transcripts", name))
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// replay sends a transcript's calls to the double.
type replay struct {
	*testing.T
	service *Service
	key     *ecdsa.PrivateKey
	// ids turns the cluster ids of the recording into the double's.
	ids []string
}

func newReplay(t *testing.T, release string) *replay {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, _ := x509.MarshalPKIXPublicKey(&key.PublicKey)
	env := load[map[string]string](t, "service-env-5.1.json")
	env["EC_PUBLIC_KEY_PEM"] = base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	if release == "4.12" {
		env["AUTH_TYPE"], env["RELEASE_IMAGES"] = "none", strings.ReplaceAll(env["RELEASE_IMAGES"], "4.21", "4.12")
	}
	service, err := NewService(release, env, &Database{})
	if err != nil {
		t.Fatal(err)
	}
	return &replay{T: t, service: service, key: key}
}

// token is the one that an entry was sent with, which the recording gives only in its note.
func (r *replay) token(header, note string) string {
	claims, prefix := jwt.MapClaims{"auth_scheme": map[string]string{"X-Secret-Key": agent, "Watcher-Authorization": watcher, "Authorization": user}[header]}, ""
	switch {
	case strings.Contains(note, "agent token"):
		claims["auth_scheme"] = agent
	case strings.Contains(note, "without auth_scheme"):
		clear(claims)
	case strings.Contains(note, "expired"):
		claims["exp"] = 1
	case strings.Contains(note, "Bearer"):
		prefix = "Bearer "
	}
	token, _ := jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(r.key)
	return prefix + token
}

func (r *replay) send(e entry) (int, object) {
	rename := strings.NewReplacer(r.ids...)
	req := httptest.NewRequest(e.Method, rename.Replace(e.Path), strings.NewReader(rename.Replace(string(e.Request))))
	if e.Header != "" {
		req.Header.Set(e.Header, r.token(e.Header, e.Note))
	}
	w := httptest.NewRecorder()
	r.service.ServeHTTP(w, req)
	return w.Code, as[object](json.RawMessage(bytes.Clone(w.Body.Bytes())))
}

// startAgents runs one for each host of the recording, and waits for their inventories.
func (r *replay) startAgents(entries []entry) {
	server := httptest.NewServer(r.service)
	ctx, stop := context.WithCancel(context.Background())
	var agents sync.WaitGroup
	r.Cleanup(func() { stop(); agents.Wait(); server.Close() })
	seen := map[string]bool{}
	for _, e := range entries {
		for _, h := range as[struct {
			Hosts []struct{ ID, Inventory string }
		}](e.Response).Hosts {
			if h.Inventory == "" || seen[h.ID] {
				continue
			}
			seen[h.ID] = true
			a := Agent{
				URL: server.URL, InfraEnvID: r.service.env["INFRA_ENV_ID"], Image: r.service.env["AGENT_DOCKER_IMAGE"], HostID: h.ID,
				Token: r.token("X-Secret-Key", ""), Inventory: as[api.Inventory](json.RawMessage(h.Inventory)), Poll: time.Millisecond,
			}
			agents.Go(func() { a.Run(ctx) })
		}
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		r.service.mu.Lock()
		r.service.refresh()
		done := len(r.service.hosts) == len(seen) && !r.service.anyHost("discovering")
		r.service.mu.Unlock()
		if done {
			return
		}
		if time.Now().After(deadline) {
			r.Fatal("the agents did not report")
		}
	}
}

// Each call of the operator gets the recorded status, and each refusal the recorded shape.
func TestDoubleAnswersAsRecorded(t *testing.T) {
	for _, release := range []string{"4.12", "5.1"} {
		t.Run(release, func(t *testing.T) {
			r, entries := newReplay(t, release), load[[]entry](t, "three-node-"+release+".json")
			start, refusals := sync.OnceFunc(func() { r.startAgents(entries) }), 0
			for _, e := range entries {
				if e.Caller != "agentgen" {
					start()
					continue
				}
				if strings.Contains(e.Path, "/downloads/") || e.Method == http.MethodGet && strings.HasSuffix(e.Path, "/install-config") {
					continue // The back end has no use for these.
				}
				status, got := r.send(e)
				want := as[object](e.Response)
				if status != e.Status {
					t.Fatalf("%s %s (%s): got %d %v, recorded %d", e.Method, e.Path, e.Note, status, got, e.Status)
				}
				if status == http.StatusCreated && strings.HasSuffix(e.Path, "/clusters") {
					r.ids = append(r.ids, want["id"].(string), got["id"].(string))
				}
				if status >= http.StatusBadRequest {
					refusals++
					if !reflect.DeepEqual(got["code"], want["code"]) || len(got) != len(want) {
						t.Errorf("%s: got %v, recorded %v", e.Note, got, want)
					}
				}
			}
			if refusals < 13 {
				t.Errorf("only %d refusals were replayed", refusals)
			}
		})
	}
}

// Here the agent's calls are replayed too, so the host must pass through the recorded states.
func TestDoubleAddsANodeAsRecorded(t *testing.T) {
	r, states := newReplay(t, "5.1"), []string{}
	delete(r.service.env, "BOOTSTRAP_HOST_MAC")
	for _, e := range load[[]entry](t, "add-node-5.1.json") {
		if strings.Contains(e.Path, "/downloads/") {
			continue
		}
		status, got := r.send(e)
		want := as[object](e.Response)
		if status != e.Status {
			t.Fatalf("%s %s (%s): got %d %v, recorded %d", e.Method, e.Path, e.Note, status, got, e.Status)
		}
		if strings.HasSuffix(e.Path, "/import") {
			r.ids = append(r.ids, want["id"].(string), got["id"].(string))
		}
		for _, key := range []string{"kind", "status", "role", "progress_stages", "base_dns_domain"} {
			if want[key] != nil && !reflect.DeepEqual(got[key], want[key]) {
				t.Errorf("%s %s (%s): %s is %v, recorded %v", e.Method, e.Path, e.Note, key, got[key], want[key])
			}
		}
		if hosts := as[[]object](got["hosts"]); len(hosts) == 1 {
			states = append(states, as[string](hosts[0]["status"]))
		}
	}
	if got := strings.Join(states, " "); !strings.HasSuffix(got, "insufficient known installing") {
		t.Errorf("the host was %s", got)
	}
}
