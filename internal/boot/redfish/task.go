package redfish

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	schema "github.com/stmcginnis/gofish/redfish"
)

// errNoTask marks a write that was accepted, but whose task never appeared.
var errNoTask = errors.New("the BMC accepted the request, but never showed the job that it named: look at its job queue, and try again")

type task struct {
	TaskState  schema.TaskState
	TaskStatus string
	Messages   []message
	Oem        struct{ Dell message }
}

type message struct {
	ID      string `json:"MessageId"`
	Message string
}

// taskFailure holds the messages of a task that has failed.
type taskFailure []message

func (f taskFailure) Error() string {
	var words []string
	for _, m := range f {
		words = append(words, m.Message)
	}
	return "the BMC's task failed: " + strings.Join(words, " ")
}

// await follows the task behind a 202 reply.
func (s *session) await(ctx context.Context, r reply) error {
	monitor := r.header.Get("Location")
	if r.status != http.StatusAccepted || monitor == "" {
		return nil
	}
	seen, misses := false, 0
	return s.until(ctx, func() (bool, error) {
		r, err := s.read(ctx, monitor)
		switch missing := hasStatus(err, http.StatusNotFound); {
		case missing && !seen:
			// An iDRAC10 names a job before it exists.
			if misses++; misses == settleAttempts {
				return false, errNoTask
			}
			return false, nil
		case missing || hasStatus(err, http.StatusGone):
			// A monitor may vanish with its task.
			return true, nil
		case err != nil:
			return false, err
		}
		seen = true
		var t task
		_ = json.Unmarshal(r.body, &t) // A finished task's monitor may answer with no body.
		return t.outcome(r.status)
	})
}

// outcome says whether the task has ended, given the HTTP status that came with it.
func (t task) outcome(status int) (done bool, err error) {
	// An iDRAC gives the result of an import in a message of its own.
	if strings.Contains(t.Oem.Dell.Message, "completed with errors") {
		return true, taskFailure{t.Oem.Dell}
	}
	switch t.TaskState {
	case "":
		return status != http.StatusAccepted, nil
	case schema.CompletedTaskState:
		if t.TaskStatus != "Critical" {
			return true, nil
		}
	case schema.ExceptionTaskState, schema.KilledTaskState, schema.CancelledTaskState:
	default:
		return false, nil
	}
	return true, taskFailure(t.Messages)
}
