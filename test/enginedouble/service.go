// Package enginedouble stands in for an OpenShift release's installation engine in tests: assisted-service, its agent,
// and podman and systemd around them. It answers as the recordings in testdata/transcripts do.
// It shares no code with the back end, so that a mistake there is not repeated here.
package enginedouble

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"agentgen/internal/shared/api"
)

type object = map[string]any

// Database is what outlasts a restart of the service.
type Database struct {
	mu       sync.Mutex
	down     bool
	clusters []*cluster
	infraEnv object
	hosts    []*host
	events   []object
	// installerError fails the next preparation.
	installerError string
}

// FailInstaller makes openshift-install fail once, when the engine next prepares.
func (db *Database) FailInstaller(message string) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.installerError = message
}

// Stop makes every later query fail.
func (db *Database) Stop() {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.down = true
}

// Age moves the time of each agent's last call into the past.
func (db *Database) Age(d time.Duration) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, h := range db.hosts {
		h.heard = h.heard.Add(-d)
	}
}

// Service is assisted-service.
type Service struct {
	*Database
	env map[string]string
	// version is the engine's own, as major*100 + minor.
	version int
	release struct {
		Version string `json:"version"`
		Arch    string `json:"cpu_architecture"`
		URL     string `json:"url"`
	}
	minimums map[string]minimum
	key      any
	mux      *http.ServeMux
	// manifests are files in the service's container, and so are lost with it.
	manifests map[string][]string
}

type minimum struct {
	CPUs   int   `json:"cpu_cores"`
	MiB    int64 `json:"ram_mib"`
	DiskGB int64 `json:"disk_size_gb"`
}

// NewService returns the engine of a release such as "4.14", or of the payload in env when release is empty.
// Like the real one, it does not start with an environment that it cannot use.
func NewService(release string, env map[string]string, db *Database) (*Service, error) {
	s := &Service{Database: db, env: env, manifests: map[string][]string{}, minimums: map[string]minimum{}}
	for _, name := range []string{"DB_HOST", "SERVICE_BASE_URL", "IMAGE_SERVICE_BASE_URL", "OS_IMAGES", "AGENT_DOCKER_IMAGE", "INFRA_ENV_ID"} {
		if env[name] == "" {
			return nil, fmt.Errorf("%s must be set", name)
		}
	}
	if err := firstOf(env["RELEASE_IMAGES"], &s.release); err != nil {
		return nil, fmt.Errorf("RELEASE_IMAGES: %w", err)
	}
	var requirements map[string]json.RawMessage
	if err := firstOf(env["HW_VALIDATOR_REQUIREMENTS"], &requirements); err != nil {
		return nil, fmt.Errorf("HW_VALIDATOR_REQUIREMENTS: %w", err)
	}
	for role, text := range requirements {
		var m minimum
		if json.Unmarshal(text, &m) == nil {
			s.minimums[role] = m
		}
	}
	if release == "" {
		release = s.release.Version
	}
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil {
		return nil, err
	}
	s.version = major*100 + minor
	if s.version >= 501 && strings.Count(env["RELEASE_IMAGES"], s.release.URL) > 1 {
		return nil, fmt.Errorf("duplicate key value violates unique constraint %q", "release_images_pkey")
	}
	s.route()
	return s, s.loadKey()
}

func firstOf(list string, into any) error { return json.Unmarshal([]byte(list), &[]any{into}) }

func (s *Service) loadKey() (err error) {
	switch kind := s.env["AUTH_TYPE"]; {
	case kind == "none":
		return nil
	case kind != "agent-installer-local" || s.version < 417:
		return fmt.Errorf("invalid authenticator type %s", kind)
	}
	text, err := base64.StdEncoding.DecodeString(s.env["EC_PUBLIC_KEY_PEM"])
	if err == nil {
		s.key, err = jwt.ParseECPublicKeyFromPEM(text)
	}
	return err
}

// answer is a status and a body.
type answer struct {
	status int
	body   any
}

// refuse is the error shape of the engine's handlers, and reject that of the framework in front of them.
func refuse(status int, format string, args ...any) answer {
	return answer{status, object{"code": fmt.Sprint(status), "href": "", "id": status, "kind": "Error", "reason": fmt.Sprintf(format, args...)}}
}

func reject(status int, format string, args ...any) answer {
	return answer{status, object{"code": status, "message": fmt.Sprintf(format, args...)}}
}

var notFound = refuse(http.StatusNotFound, "record not found")

// request is a call, with the cluster or host that its path names.
type request struct {
	*http.Request
	body    []byte
	cluster *cluster
	host    *host
}

// The callers, by the claim in their tokens.
const (
	user    = "userAuth"
	agent   = "agentAuth"
	watcher = "watcherAuth"
)

func (s *Service) route() {
	const c, e, h = "/clusters/{cluster}", "/infra-envs/{env}", "/infra-envs/{env}/hosts/{host}"
	s.mux = http.NewServeMux()
	s.mux.HandleFunc("GET /ready", func(http.ResponseWriter, *http.Request) {})
	s.handle("GET /clusters", s.listClusters, user, watcher)
	s.handle("POST /clusters", s.createCluster, user)
	s.handle("POST /clusters/import", s.importCluster, user)
	s.handle("PATCH "+c, s.updateCluster, user)
	s.handle("GET "+c, s.getCluster, user, watcher, agent)
	s.handle("DELETE "+c, s.deleteCluster, user)
	s.handle("PATCH "+c+"/install-config", s.setOverrides, user)
	s.handle("GET "+c+"/logs", s.downloadLogs, user)
	s.handle("GET "+c+"/manifests", s.listManifests, user)
	s.handle("POST "+c+"/manifests", s.addManifest, user)
	s.handle("POST "+c+"/actions/install", s.install, user)
	s.handle("POST "+c+"/actions/cancel", s.cancel, user)
	s.handle("GET /events", s.listEvents, user, watcher)
	s.handle("GET /infra-envs", s.listInfraEnvs, user, watcher)
	s.handle("POST /infra-envs", s.createInfraEnv, user)
	s.handle("GET "+e, func(*request) answer { return answer{http.StatusOK, s.infraEnv} }, user)
	s.handle("DELETE "+e, s.deleteInfraEnv, user)
	s.handle("GET "+e+"/hosts", func(*request) answer { return answer{http.StatusOK, s.renderHosts()} }, user, agent)
	s.handle("POST "+e+"/hosts", s.registerHost, agent)
	s.handle("PATCH "+h, s.updateHost, user)
	s.handle("PATCH "+h+"/installer-args", s.setInstallerArgs, user)
	s.handle("POST "+h+"/actions/install", s.installHost, user)
	s.handle("DELETE "+h, s.deleteHost, user)
	s.handle("GET "+h+"/instructions", s.instruct, agent)
	s.handle("POST "+h+"/instructions", s.takeReply, agent)
	s.handle("PUT "+h+"/progress", s.takeProgress, agent)
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Service) handle(pattern string, handler func(*request) answer, callers ...string) {
	s.mux.HandleFunc(strings.Replace(pattern, " ", " "+api.V2Path, 1), func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		s.mu.Lock()
		a, ok := s.authenticate(r, callers)
		if ok {
			a = s.dispatch(&request{Request: r, body: body}, handler)
		}
		kind := "application/octet-stream"
		text, raw := a.body.([]byte)
		if !raw {
			kind = "application/json"
			text, _ = json.Marshal(a.body)
		}
		s.mu.Unlock()
		w.Header().Set("Content-Type", kind)
		w.WriteHeader(a.status)
		if a.body != nil {
			_, _ = w.Write(text)
		}
	})
}

func (s *Service) dispatch(r *request, handler func(*request) answer) answer {
	if s.down {
		return refuse(http.StatusInternalServerError, "dial tcp 127.0.0.1:5432: connect: connection refused")
	}
	s.refresh()
	if id := r.PathValue("cluster"); id != "" {
		if r.cluster = s.clusterByID(id); r.cluster == nil {
			return notFound
		}
	}
	if id := r.PathValue("env"); id != "" {
		if s.infraEnv["id"] != id {
			return notFound
		}
		r.cluster = s.boundCluster()
	}
	if id := r.PathValue("host"); id != "" {
		if r.host = s.hostByID(id); r.host == nil {
			return notFound
		}
	}
	return handler(r)
}

func (s *Service) authenticate(r *http.Request, callers []string) (answer, bool) {
	if s.key == nil {
		return answer{}, true
	}
	headers := map[string]string{user: "Authorization", agent: "X-Secret-Key", watcher: "Watcher-Authorization"}
	i := slices.IndexFunc(callers, func(caller string) bool { return r.Header.Get(headers[caller]) != "" })
	if i < 0 {
		return reject(http.StatusUnauthorized, "unauthenticated for invalid credentials"), false
	}
	claims := jwt.MapClaims{}
	_, err := jwt.ParseWithClaims(r.Header.Get(headers[callers[i]]), claims, func(*jwt.Token) (any, error) { return s.key, nil })
	switch scheme := claims["auth_scheme"]; {
	case err != nil:
		return reject(http.StatusUnauthorized, "Failed to parse token: %v", err), false
	case s.version == 417:
		return reject(http.StatusUnauthorized, "claims are incorrectly formatted"), claims["infra_env_id"] != nil
	case scheme == nil:
		return refuse(http.StatusInternalServerError, "malformed auth_scheme claim"), false
	default:
		return reject(http.StatusForbidden, "authClaim %v is unauthorized to access", scheme), scheme == callers[i]
	}
}

// decode reads a body. From 4.13 the engine refuses a member that is not among fields; before, it drops it.
func (s *Service) decode(r *request, param string, fields fieldSet) (object, answer) {
	var body object
	if err := json.NewDecoder(bytes.NewReader(r.body)).Decode(&body); err != nil || body == nil {
		return nil, reject(http.StatusBadRequest, `parsing %s body from "" failed, because %v`, param, err)
	}
	for name := range body {
		if fields.has(name, s.version) {
			continue
		}
		if s.version > 412 {
			return nil, reject(http.StatusBadRequest, `parsing %s body from "" failed, because json: unknown field %q`, param, name)
		}
		delete(body, name)
	}
	return body, answer{}
}

// as converts part of a decoded body.
func as[T any](value any) (out T) {
	text, _ := json.Marshal(value)
	_ = json.Unmarshal(text, &out)
	return out
}

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}
