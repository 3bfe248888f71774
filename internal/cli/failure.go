package cli

import (
	"errors"
	"io"
	"slices"
	"strings"

	"agentgen/internal/shared/exit"
	"agentgen/pkg/diag"
)

// invalidInput is the failure of a command whose input has these findings.
type invalidInput struct {
	error
	findings diag.List
}

func (e invalidInput) Unwrap() error { return e.error }

// watched notes whether anything was written.
type watched struct {
	io.Writer
	used bool
}

func (w *watched) Write(p []byte) (int, error) {
	w.used = w.used || len(p) > 0
	return w.Writer.Write(p)
}

// wantsJSON looks at the arguments themselves, because their parsing may be what failed.
func wantsJSON(args []string) bool {
	i := slices.Index(args, "--format")
	return slices.Contains(args, "--format=json") || i >= 0 && strings.Join(args[i+1:min(i+2, len(args))], "") == "json"
}

// failure is the JSON of a command that failed before it printed any.
type failure struct {
	Error    string     `json:"error"`
	ExitCode exit.Class `json:"exitCode"`
	Findings diag.List  `json:"findings,omitempty"`
}

// newFailure is nil if err is.
func newFailure(err error, class exit.Class) *failure {
	if err == nil {
		return nil
	}
	invalid, _ := errors.AsType[invalidInput](err)
	return &failure{err.Error(), class, invalid.findings}
}
