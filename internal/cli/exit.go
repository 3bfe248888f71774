package cli

import "fmt"

// Exit codes. They are fixed: scripts rely on them.
const (
	exitFailed          = 1
	exitUsage           = 2
	exitInvalidInput    = 3
	exitBootstrapFailed = 5
	exitInstallFailed   = 6
)

// exitError gives an error its exit code.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }

func withExit(code int, err error) error { return &exitError{code, err} }

func usageErrorf(format string, args ...any) error {
	return withExit(exitUsage, fmt.Errorf(format, args...))
}
