package server

import (
	"encoding/json"
	"net/http"
	"time"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/version"
)

// maxReportBytes leaves room for a journal.
const maxReportBytes = 8 << 20

// report takes a host's report. It ignores fields that it does not know, as the plan's readers do.
func (s *Server) report(w http.ResponseWriter, r *http.Request) {
	var report api.Report
	if !decodeBody(w, r, json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReportBytes)), &report) {
		return
	}
	s.mu.Lock()
	orders, err := s.state.Report(report, time.Now())
	news := s.state.Unsaved()
	s.mu.Unlock()
	if err != nil {
		writeRefusal(w, r, err)
		return
	}
	if news {
		s.wakeBackend()
	}
	if logs := report.Logs; logs != nil {
		if err := s.journals.receive(report.HostID, logs); err != nil {
			s.log.Warn("keeping a host's journal", "host", report.HostID, "error", err)
		}
	}
	if orders.SendLogs = s.journals.request(report.HostID); orders.SendLogs != "" {
		orders.NextReportMillis = min(orders.NextReportMillis, journalReportMillis)
	}
	writeJSON(w, http.StatusOK, orders)
}

func (s *Server) overview(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, &s.view().Overview)
}

func (s *Server) record(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	record := s.state.Record(time.Now())
	s.mu.Unlock()
	record.MadeBy, record.Base = version.String(), s.base
	writeJSON(w, http.StatusOK, record)
}

func (s *Server) patchHost(w http.ResponseWriter, r *http.Request) {
	var patch api.HostPatch
	if readJSON(w, r, &patch) && s.applyPatch(w, r, patch) {
		w.WriteHeader(http.StatusNoContent)
	}
}

// applyPatch patches the host in the request's path, or answers with the refusal.
func (s *Server) applyPatch(w http.ResponseWriter, r *http.Request, patch api.HostPatch) bool {
	err := s.change(func(next *state.State, now time.Time) error { return next.PatchHost(r.PathValue("host"), patch, now) })
	if err != nil {
		writeRefusal(w, r, err)
	}
	return err == nil
}
