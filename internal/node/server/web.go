package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"agentgen/data/ui"
	"agentgen/internal/node/server/page"
)

const (
	maxStreams = 200
	// frameInterval is the least time between two renderings of the page.
	frameInterval = 250 * time.Millisecond
	// heartbeat lets a page tell a quiet install from a cut cable.
	heartbeat = 5 * time.Second
)

func static(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, ui.FS, "static/"+r.PathValue("file"))
}

func (s *Server) writeHTML(w http.ResponseWriter, render func(io.Writer) error) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if err := render(w); err != nil {
		s.log.Warn("sending a page", "error", err)
	}
}

// home is the page. A token in the query is swapped for a cookie, and leaves the address bar with the redirect.
func (s *Server) home(w http.ResponseWriter, r *http.Request) {
	switch query := r.URL.Query(); {
	case query.Has("token"):
		if s.isOperatorToken(query.Get("token")) {
			s.startSession(w, r)
		}
		http.Redirect(w, r, "/", http.StatusSeeOther)
	case s.identify(r) != operator:
		s.writeHTML(w, func(w io.Writer) error { return s.pages.SignIn(w, s.view().Phase) })
	default:
		frame, err := s.pages.Frame(s.view, 0)
		if err != nil {
			writeRefusal(w, r, err)
			return
		}
		s.writeHTML(w, func(w io.Writer) error { return s.pages.Main(w, frame) })
	}
}

// phase tells anyone the phase, and a browser whether it is signed in.
func (s *Server) phase(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, struct {
		page.Look
		SignedIn bool `json:"signedIn"`
	}{page.PhaseLook(s.view().Phase), s.identify(r) == operator})
}

func (s *Server) review(w http.ResponseWriter, r *http.Request) {
	s.writeHTML(w, func(w io.Writer) error { return s.pages.Review(w, s.view(), r.URL.Query().Get("since")) })
}

func (s *Server) include(w http.ResponseWriter, r *http.Request) {
	v := s.view()
	if h := findHost(w, r, v, r.PathValue("host")); h != nil {
		s.writeHTML(w, func(w io.Writer) error { return s.pages.Include(w, v, h) })
	}
}

func (s *Server) networkForm(w http.ResponseWriter, r *http.Request) {
	v := s.view()
	if h := findHost(w, r, v, r.PathValue("host")); h != nil {
		s.writeHTML(w, func(w io.Writer) error { return s.pages.Network(w, v, h) })
	}
}

func (s *Server) settingsForm(w http.ResponseWriter, _ *http.Request) {
	s.writeHTML(w, func(w io.Writer) error { return s.pages.Settings(w, s.view()) })
}

func (s *Server) hostDetail(w http.ResponseWriter, r *http.Request) {
	if h := findHost(w, r, s.view(), r.PathValue("host")); h != nil {
		s.writeHTML(w, func(w io.Writer) error { return s.pages.Detail(w, h) })
	}
}

func (s *Server) history(w http.ResponseWriter, _ *http.Request) {
	s.writeHTML(w, func(w io.Writer) error { return s.pages.History(w, s.view()) })
}

// update answers at once with what has changed since the frame that a page shows.
func (s *Server) update(w http.ResponseWriter, r *http.Request) {
	shown, maxAge := r.URL.Query().Get("since"), frameInterval
	if shown == "" {
		maxAge = 0 // The first frame must be no older than the page that asks for it.
	}
	frame, err := s.pages.Frame(s.view, maxAge)
	if err != nil {
		writeRefusal(w, r, err)
		return
	}
	writeJSON(w, http.StatusOK, frame.Since(shown))
}

// stream sends a client the same updates as server-sent events, until it leaves or signs out. A slow one skips frames.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	defer s.streams.Add(-1)
	if s.streams.Add(1) > maxStreams {
		writeError(w, r, http.StatusServiceUnavailable, "Too many streams are open.")
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	var shown string
	var sentAt time.Time
	// The first frame must be no older than the page that asks for it.
	for maxAge := time.Duration(0); s.identify(r) == operator; maxAge = frameInterval {
		frame, err := s.pages.Frame(s.view, maxAge)
		switch {
		case err != nil:
			s.log.Error("rendering the page", "error", err)
		case frame.ID() != shown:
			err = sendEvent(w, "message", frame.Since(shown))
			shown, sentAt = frame.ID(), time.Now()
		case time.Since(sentAt) >= heartbeat:
			err = sendEvent(w, "alive", true)
			sentAt = time.Now()
		}
		if err != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-time.After(frameInterval):
		}
	}
}

func sendEvent(w http.ResponseWriter, name string, data any) error {
	response := http.NewResponseController(w)
	if err := response.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_, headErr := fmt.Fprintf(w, "event: %s\ndata: ", name)
	dataErr := encoder.Encode(data)
	_, endErr := io.WriteString(w, "\n")
	return errors.Join(headErr, dataErr, endErr, response.Flush())
}
