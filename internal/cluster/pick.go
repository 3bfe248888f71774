package cluster

import (
	"slices"
	"strings"

	"agentgen/internal/shared/exit"
)

// Pick returns the hosts that the command line names, or all of them when it names none. refusal is the format of the
// error for a name that no host has: it gets that name, and then the names that there are.
func Pick[T any](hosts []T, names []string, nameOf func(T) string, refusal string) ([]T, error) {
	var known []string
	for _, h := range hosts {
		known = append(known, nameOf(h))
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, exit.Usage.Errorf(refusal, name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(hosts), func(h T) bool { return len(names) > 0 && !slices.Contains(names, nameOf(h)) }), nil
}
