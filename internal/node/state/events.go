package state

import (
	"fmt"
	"time"

	"agentgen/internal/shared/api"
)

const (
	severityInfo     = "info"
	severityWarning  = "warning"
	severityError    = "error"
	severityCritical = "critical"

	maxEvents    = 5000
	recentEvents = 100
)

func (s *State) event(now time.Time, severity, hostID, format string, args ...any) {
	s.record(now, api.LogEvent{Severity: severity, HostID: hostID, Message: fmt.Sprintf(format, args...)})
}

// record numbers an event and keeps it. Events is only ever appended to, so views can share it.
func (s *State) record(now time.Time, e api.LogEvent) {
	e.Seq = 1
	if n := len(s.Events); n > 0 {
		e.Seq += s.Events[n-1].Seq
	}
	if e.Time.IsZero() {
		e.Time = now
	}
	if e.Severity != severityWarning && e.Severity != severityError && e.Severity != severityCritical {
		e.Severity = severityInfo
	}
	e.Time = e.Time.UTC()
	s.Events = append(last(s.Events, maxEvents-1), e)
	s.view, s.unsaved = nil, true
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }
