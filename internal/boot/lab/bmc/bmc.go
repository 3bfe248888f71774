// Package bmc is the Redfish service of one lab guest: sessions, its hardware, power, a one-time boot source and a virtual CD.
package bmc

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"agentgen/internal/boot/redfish"
	"agentgen/internal/shared/plan"
)

// Paths of the service.
const (
	// DefaultSystem is the system's path unless Config names another.
	DefaultSystem = "/redfish/v1/Systems/1"

	sessionsPath = "/redfish/v1/SessionService/Sessions"
	managerPath  = "/redfish/v1/Managers/1"
	drivePath    = managerPath + "/VirtualMedia/Cd"

	// maxSessions is small, as on real BMCs, so that a client that leaks them is found out.
	maxSessions = 8
)

// Machine is what the BMC controls.
type Machine interface {
	IsOn() bool
	PowerOn() error
	PowerOff()
	Reset() error
	BootMediumOnce(bool)
	BootsMediumOnce() bool
	SetMedium(path string)
}

// Config describes one BMC.
type Config struct {
	Machine  Machine
	Username string
	Password plan.Secret
	// System is the path of the computer system.
	System string
	// Hardware, if set, says what the machine is made of at the moment.
	Hardware func() redfish.Hardware
	// MediaFile is where an inserted image is kept.
	MediaFile string
}

// BMC is an http.Handler.
type BMC struct {
	cfg Config

	mu          sync.Mutex
	sessions    map[string]string // token by path
	lastSession int
	image       string
	inserting   bool
}

// New returns a BMC with an empty drive.
func New(cfg Config) *BMC { return &BMC{cfg: cfg, sessions: map[string]string{}} }

// OpenSessions counts the sessions that nobody has closed.
func (b *BMC) OpenSessions() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.sessions)
}

type object = map[string]any

func link(path string) object { return object{"@odata.id": path} }

// refusal is an error reply. id is from Redfish's base message registry.
type refusal struct {
	status      int
	id, message string
}

func (b *BMC) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("OData-Version", "4.0")
	if refused := b.route(w, r, strings.TrimRight(r.URL.Path, "/")); refused != nil {
		w.WriteHeader(refused.status)
		id := "Base.1.8." + refused.id
		info := []object{{"MessageId": id, "Message": refused.message}}
		_ = json.NewEncoder(w).Encode(object{"error": object{"code": id, "message": refused.message, "@Message.ExtendedInfo": info}})
	}
}

// request holds every property that this service reads.
type request struct {
	UserName, Password, ResetType, Image string
	Boot                                 struct{ BootSourceOverrideTarget, BootSourceOverrideEnabled string }
}

func (b *BMC) route(w http.ResponseWriter, r *http.Request, path string) *refusal {
	var body request
	if r.Method == http.MethodPost || r.Method == http.MethodPatch {
		if err := json.NewDecoder(io.LimitReader(r.Body, 1<<16)).Decode(&body); err != nil && err != io.EOF {
			return &refusal{http.StatusBadRequest, "MalformedJSON", "The request is not the JSON that this resource takes."}
		}
	}
	call := r.Method + " " + path
	if call == "POST "+sessionsPath {
		return b.signIn(w, body)
	}
	if call != "GET /redfish/v1" && !b.authorised(r) {
		return &refusal{http.StatusUnauthorized, "NoValidSession", "There is no valid session."}
	}
	if resource := b.resource(path); resource != nil && r.Method == http.MethodGet {
		resource["@odata.id"] = path
		_ = json.NewEncoder(w).Encode(resource)
		return nil
	}
	refused := b.change(r, call, body)
	if refused == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return refused
}

func (b *BMC) change(r *http.Request, call string, body request) *refusal {
	switch call {
	case "PATCH " + b.cfg.System:
		return b.setBoot(body.Boot.BootSourceOverrideTarget, body.Boot.BootSourceOverrideEnabled)
	case "POST " + b.resetPath():
		return b.reset(body.ResetType)
	case "POST " + insertPath:
		return b.insert(r.Context(), body.Image)
	case "POST " + ejectPath:
		b.eject()
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if path, ok := strings.CutPrefix(call, "DELETE "); ok && b.sessions[path] != "" {
		delete(b.sessions, path)
		return nil
	}
	return &refusal{http.StatusNotFound, "ResourceMissingAtURI", "This BMC does not serve " + call + "."}
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (b *BMC) accepts(username, password string) bool {
	return equal(username, b.cfg.Username) && equal(password, string(b.cfg.Password))
}

func (b *BMC) authorised(r *http.Request) bool {
	if username, password, ok := r.BasicAuth(); ok {
		return b.accepts(username, password)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, token := range b.sessions {
		if equal(token, r.Header.Get("X-Auth-Token")) {
			return true
		}
	}
	return false
}

func (b *BMC) signIn(w http.ResponseWriter, body request) *refusal {
	if !b.accepts(body.UserName, body.Password) {
		return &refusal{http.StatusUnauthorized, "ResourceAtUriUnauthorized", "The user name or password is wrong."}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.sessions) >= maxSessions {
		return &refusal{http.StatusServiceUnavailable, "SessionLimitExceeded", "Too many sessions are open."}
	}
	b.lastSession++
	path := sessionsPath + "/" + strconv.Itoa(b.lastSession)
	b.sessions[path] = rand.Text()
	w.Header().Set("X-Auth-Token", b.sessions[path])
	w.Header().Set("Location", path)
	w.WriteHeader(http.StatusCreated)
	_ = json.NewEncoder(w).Encode(object{"@odata.id": path, "Id": strconv.Itoa(b.lastSession), "UserName": body.UserName})
	return nil
}
