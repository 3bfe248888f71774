package preflight

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
)

const portalTimeout = 5 * time.Second

// checkISCSI logs in to the targets that the firmware boots from, which is how their disks come to be offered.
func checkISCSI(ctx context.Context, s *site) []api.Check {
	targets := s.machine.BootTargets(ctx)
	if len(targets) == 0 {
		return nil
	}
	var problems []string
	answering := false
	for _, t := range targets {
		if t.LoggedIn {
			continue
		}
		if err := s.reachPortal(ctx, t); err != nil {
			problems = append(problems, fmt.Sprintf("The iSCSI target %s cannot be reached at %s: %s.", t.Name, t.Portal, cause(err)))
		} else {
			answering = true
		}
	}
	// A login to a portal that does not answer takes minutes to fail.
	if answering {
		if err := s.machine.LogIn(ctx); err != nil {
			problems = append(problems, fmt.Sprintf("The iSCSI login failed: %v.", err))
		}
	}
	if slices.ContainsFunc(s.machine.BootTargets(ctx), func(t host.BootTarget) bool { return t.LoggedIn }) {
		if err := s.machine.KeepSessions(ctx); err != nil {
			problems = append(problems, fmt.Sprintf("The iSCSI session will not outlast a break: %v.", err))
		}
	}
	return []api.Check{verdict(api.Check{
		ID: "iscsi", Category: "hardware", Advisory: true, Message: "The host is logged in to each iSCSI target that its firmware names.",
		Tried: "Logged in with the firmware's settings (iBFT).",
		Fix: "Give the storage NIC an address, by DHCP or in the cluster's files. " +
			"Check that the target admits the initiator name and password that are set in the firmware.",
	}, problems)}
}

func (s *site) reachPortal(ctx context.Context, t host.BootTarget) error {
	ctx, cancel := context.WithTimeout(ctx, portalTimeout)
	defer cancel()
	conn, err := s.network.DialContext(ctx, "tcp", t.Portal.String())
	if err != nil {
		return err
	}
	return conn.Close()
}
