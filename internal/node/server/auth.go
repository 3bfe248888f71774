package server

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// caller is who a request comes from.
type caller int

const (
	anyone caller = iota
	host
	operator
)

func (s *Server) isOperatorToken(token string) bool {
	return token != "" && sameSecret(hashHex(token), s.plan.Auth.TokenSHA256)
}

// identify goes by the Authorization header if there is one, and otherwise by the cookie.
func (s *Server) identify(r *http.Request) caller {
	header := r.Header.Get("Authorization")
	if header == "" {
		if cookie, err := r.Cookie(s.cookieName(r)); err == nil && s.sessions.has(cookie.Value) {
			return operator
		}
		return anyone
	}
	scheme, token, _ := strings.Cut(header, " ")
	switch {
	case !strings.EqualFold(scheme, "Bearer"):
		return anyone
	case s.isOperatorToken(token):
		return operator
	case sameSecret(token, string(s.plan.Auth.HostToken)):
		return host
	}
	return anyone
}

// only lets through the requests of one kind of caller.
func (s *Server) only(allowed caller, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		who := s.identify(r)
		if who != host {
			s.witness()
		}
		switch {
		case allowed == anyone:
			next(w, r)
		case who == anyone:
			w.Header().Set("WWW-Authenticate", `Bearer realm="agentgen"`)
			writeError(w, r, http.StatusUnauthorized, "The token is missing or wrong. It is in auth/token, where the image was made.")
		case who == host && allowed != host:
			writeError(w, r, http.StatusForbidden, "The hosts' token may only report.")
		case who != allowed:
			writeError(w, r, http.StatusForbidden, "Only hosts may report.")
		case who == host && r.TLS == nil:
			writeError(w, r, http.StatusForbidden, "Hosts must report over TLS.")
		default:
			next(w, r)
		}
	}
}

// cookieName differs by cluster, because browsers share cookies between the ports of one address, and by scheme,
// because a page served over HTTP may not replace a Secure cookie.
func (s *Server) cookieName(r *http.Request) string {
	name := "agentgen-" + hashHex(s.plan.Auth.ClusterID)[:8]
	if r.TLS != nil {
		return "__Host-" + name
	}
	return name
}

func (s *Server) cookie(r *http.Request, value string) *http.Cookie {
	return &http.Cookie{Name: s.cookieName(r), Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil}
}

func (s *Server) startSession(w http.ResponseWriter, r *http.Request) {
	value, err := s.sessions.start()
	if err != nil {
		s.log.Warn("a session will not survive a restart", "error", err)
	}
	http.SetCookie(w, s.cookie(r, value))
	s.log.Info("a browser signed in", "from", r.RemoteAddr)
}

// secretIn returns the token of a sign-in link, and any other text as it is.
func secretIn(text string) string {
	text = strings.TrimSpace(text)
	if i := strings.LastIndexAny(text, "#?"); i >= 0 {
		if values, err := url.ParseQuery(text[i+1:]); err == nil && values.Has("token") {
			return values.Get("token")
		}
	}
	return text
}

// signIn swaps the token, its link or the pairing code for a cookie.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Secret string `json:"secret"`
	}
	if !readJSON(w, r, &body) {
		return
	}
	var err error
	if secret := secretIn(body.Secret); !s.isOperatorToken(secret) {
		err = errWrongCode
		if code := normalizeCode(secret); len(code) == codeLength {
			err = s.pairing.redeem(code, time.Now())
		}
	}
	switch {
	case errors.Is(err, errPairingLocked):
		w.Header().Set("Retry-After", strconv.Itoa(int(pairingLockout.Seconds())))
		writeError(w, r, http.StatusTooManyRequests, "Too many wrong codes. The console shows a new one within a minute; the token works meanwhile.")
	case err != nil:
		writeError(w, r, http.StatusUnauthorized, "That is neither the token nor the current pairing code.")
	default:
		s.startSession(w, r)
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	if cookie, err := r.Cookie(s.cookieName(r)); err == nil {
		if err := s.sessions.end(cookie.Value); err != nil {
			writeRefusal(w, r, err)
			return
		}
	}
	expired := s.cookie(r, "")
	expired.MaxAge = -1
	http.SetCookie(w, expired)
	w.WriteHeader(http.StatusNoContent)
}
