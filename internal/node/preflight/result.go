package preflight

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"agentgen/internal/shared/api"
)

const (
	// mostNamed bounds the problems in a message, which could otherwise have one for each of hundreds of peers.
	mostNamed = 5
	// mostAtOnce bounds the probes of one check that are under way.
	mostAtOnce = 16
)

// verdict fails the check with problems if there are any, and otherwise passes it with the message that it has.
func verdict(check api.Check, problems []string) api.Check {
	problems = slices.DeleteFunc(slices.Clone(problems), func(p string) bool { return p == "" })
	if len(problems) == 0 {
		check.Status, check.Fix = api.Success, ""
		return check
	}
	check.Status, check.Message = api.Failure, strings.Join(problems[:min(len(problems), mostNamed)], " ")
	if more := len(problems) - mostNamed; more > 0 {
		check.Message += fmt.Sprintf(" There are %d more like this.", more)
	}
	return check
}

// cause is the last word of a network error, without the addresses and ports that differ from try to try.
func cause(err error) string {
	var timeout net.Error
	if errors.Is(err, context.DeadlineExceeded) || errors.As(err, &timeout) && timeout.Timeout() {
		return "no answer in time"
	}
	var call *os.SyscallError
	if errors.As(err, &call) {
		return call.Err.Error()
	}
	return err.Error()
}
