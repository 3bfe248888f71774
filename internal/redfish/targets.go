package redfish

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/cluster"
)

// Targets returns a target for each host that has a bmc entry, and the names of those that have none.
func Targets(c *cluster.Cluster) (targets []Target, without []string) {
	for i := range c.Hosts {
		h := &c.Hosts[i]
		if h.BMC == nil || h.BMC.Address.V == "" {
			without = append(without, h.Label())
			continue
		}
		t := Target{Host: h.Label(), Username: h.BMC.Username, Password: h.BMC.Password, Insecure: h.BMC.Insecure}
		t.Address, t.Problem = ParseAddress(h.BMC.Address.V)
		twin := slices.IndexFunc(targets, func(other Target) bool { return other.Address == t.Address })
		if t.Problem == nil && twin >= 0 {
			t.Problem = fmt.Errorf("%s has the same BMC address, %s: give each host its own", targets[twin].Host, t.Address)
		}
		if t.Problem != nil {
			t.Problem = fmt.Errorf("%s: %w", h.BMC.Address.Pos, t.Problem)
		}
		targets = append(targets, t)
	}
	return targets, without
}

// Select keeps the named targets, or all of them when names is empty.
func Select(targets []Target, names []string) ([]Target, error) {
	if len(targets) == 0 {
		return nil, errors.New("no host has a bmc entry: give each its bmc.address, bmc.username and bmc.password")
	}
	var known []string
	for _, t := range targets {
		known = append(known, t.Host)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("--host %q: the hosts that have a BMC are %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(targets), func(t Target) bool { return len(names) > 0 && !slices.Contains(names, t.Host) }), nil
}
