package openshift

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agentgen/internal/node/backend"
	livehost "agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// matchHosts pairs the engine's hosts with ours by MAC. A MAC that several of ours have, as some BMCs' USB
// interfaces do, tells nothing.
func (s *step) matchHosts() {
	owners := map[string]string{}
	for _, h := range s.in.Hosts {
		for _, mac := range h.Inventory.MACs() {
			if other, taken := owners[mac]; taken && other != h.ID {
				owners[mac] = ""
			} else {
				owners[mac] = h.ID
			}
		}
	}
	byID := map[string]*host{}
	for _, theirs := range s.cluster.Hosts {
		byID[theirs.ID] = theirs
	}
	for _, theirs := range s.cluster.Hosts {
		for _, mac := range theirs.macs() {
			ours := owners[strings.ToLower(mac)]
			// A machine that came back under another id leaves its old entry disconnected.
			if known := byID[s.backend.engineIDs[ours]]; ours != "" && (known == nil || known.Status == statusDisconnected && theirs.Status != statusDisconnected) {
				s.backend.engineIDs[ours] = theirs.ID
			}
		}
	}
	s.matched = map[string]*host{}
	for _, h := range s.in.Hosts {
		if theirs := byID[s.backend.engineIDs[h.ID]]; theirs != nil {
			s.matched[h.ID] = theirs
		}
	}
}

// strangers are the engine's hosts that are none of ours.
func (s *step) strangers() []*host {
	ours := map[*host]bool{}
	for _, theirs := range s.matched {
		ours[theirs] = true
	}
	return slices.DeleteFunc(slices.Clone(s.cluster.Hosts), func(h *host) bool { return ours[h] })
}

func (s *step) hostPath(h *host) string { return s.infraEnvPath() + "/hosts/" + h.ID }

// reconcileHosts patches each host, and adds a check that passes only when the engine's read-back equals the Intent.
func (s *step) reconcileHosts(ctx context.Context) {
	s.renewInventories(ctx)
	var waiting []string
	for i := range s.in.Hosts {
		ours := &s.in.Hosts[i]
		s.watchAgent(ours)
		check := s.reconcileHost(ctx, ours, s.matched[ours.ID])
		status := s.status.Hosts[ours.ID]
		status.Checks = slices.Insert(status.Checks, 0, check)
		status.Task = s.task(ours.ID)
		s.status.Hosts[ours.ID] = status
		if blocks(check) || status.Status != statusKnown {
			waiting = append(waiting, ours.Hostname)
		}
	}
	strangers := s.dismissStrangers(ctx)
	if shortfall := s.shortfall(); shortfall != "" {
		s.add(pending(checkHosts, shortfall))
	} else if len(waiting) > 0 {
		s.add(pending(checkHosts, "The engine is not ready to install "+strings.Join(waiting, ", ")+"."))
	} else if strangers > 0 {
		s.add(pending(checkHosts, fmt.Sprintf("The engine lists %d more hosts than are included; they are being removed from it.", strangers)))
	} else {
		s.add(passed(checkHosts, "The engine has every expected host."))
	}
}

// shortfall says which hosts are still expected. The engine itself is ready as soon as the control plane is.
func (s *step) shortfall() string {
	c := &s.plan.Cluster
	if s.plan.Mode.AddsNodes() {
		return "" // Each host is installed by itself, and the service counts them.
	}
	if n := len(s.in.Hosts); n < c.ExpectedHosts() {
		return fmt.Sprintf("Waiting for all %d hosts, with %d included so far.", c.ExpectedHosts(), n)
	}
	roles := map[plan.Role]int{}
	for i := range s.in.Hosts {
		roles[roleOf(&s.in.Hosts[i])]++
	}
	if roles[plan.Master] != c.ControlPlanes || roles[plan.Arbiter] != c.Arbiters {
		return fmt.Sprintf("The cluster needs %d masters and %d arbiters, and the hosts' roles give %d and %d.",
			c.ControlPlanes, c.Arbiters, roles[plan.Master], roles[plan.Arbiter])
	}
	return ""
}

func roleOf(h *backend.Host) plan.Role {
	if h.Role == "" && h.Rendezvous {
		return plan.Master
	}
	return h.Role
}

// dismissStrangers removes from the engine the hosts that are not included, which it would otherwise install.
// One with no inventory may yet turn out to be ours. It returns how many there were.
func (s *step) dismissStrangers(ctx context.Context) int {
	strangers := s.strangers()
	for _, h := range strangers {
		if len(h.macs()) == 0 && h.Status != statusDisconnected {
			continue
		}
		// If this fails the host is still there on the next Step, and still holds the install back.
		if s.try("remove "+h.ID, func() error { return s.client.remove(ctx, s.hostPath(h)) }) == nil {
			s.event("info", "", fmt.Sprintf("Removed %s from the engine, because it is not an included host.", h.Hostname))
		}
	}
	return len(strangers)
}

func (s *step) reconcileHost(ctx context.Context, ours *backend.Host, theirs *host) api.Check {
	switch twin := s.twinOf(ours); {
	case ours.Rendezvous && roleOf(ours) != s.plan.Mode.RendezvousRole():
		// The engine would accept this, and then reboot the host that it runs on too early.
		return failed(checkSettings, "The rendezvous host must be a master.", "Change its role.")
	case twin != "":
		return failed(checkSettings, "The engine takes this host and "+twin+" for one machine, because they have the same serial number or UUID.",
			"Give each its own in the firmware or the hypervisor, and boot them again.")
	case !ours.Connected:
		return pending(checkSettings, "The host has stopped reporting.")
	case !agentRuns(ours):
		return pending(checkSettings, "Waiting for the engine's agent to start on this host.")
	case theirs == nil || len(theirs.macs()) == 0 || s.outdated(ours):
		return pending(checkSettings, "Waiting for the engine's agent to report this host's hardware.")
	}
	patch, err := s.hostPatch(ours, theirs)
	if len(patch) > 0 {
		key, _ := json.Marshal(patch)
		err = errors.Join(err, s.try(theirs.ID+string(key), func() error {
			return s.client.call(ctx, http.MethodPatch, s.hostPath(theirs), patch, nil)
		}))
	}
	args := s.installerArgs(ours)
	marked := slices.Equal(theirs.InstallerArgs.value, args)
	if !marked && err == nil {
		err = s.mark(ctx, theirs, args)
	}
	switch {
	case err != nil && s.attempting():
		return failed(checkSettings, fmt.Sprintf("The engine cannot install this host as set: %v.", err), "Cancel the install, and then change the host's name, role or disk.")
	case err != nil:
		return failed(checkSettings, fmt.Sprintf("The engine cannot install this host as set: %v.", err), "Change the host's name, role or disk.")
	case len(patch) > 0 || !marked:
		return pending(checkSettings, "The host's name, role and disk have been sent to the engine.")
	case theirs.Bootstrap != (ours.Rendezvous && s.plan.Mode.CreatesCluster()):
		return pending(checkSettings, "Waiting for the engine to make the rendezvous host, and no other, the bootstrap host.")
	}
	return passed(checkSettings, "The engine has this host's name, role and disk, and spares its other disks.")
}

// installerArgs add the kernel argument by which a finished host that boots the ISO again is kept from installing by
// itself, and those for a RAID volume, which 4.18's engine installs to but leaves out. Later ones do not repeat them.
func (s *step) installerArgs(ours *backend.Host) []string {
	return livehost.AppendKargs(append(livehost.RAIDArgs(ours.Disk), livehost.InstallMark(s.plan))...)
}

func (s *step) mark(ctx context.Context, h *host, args []string) error {
	body := object{"args": args}
	return s.try(fmt.Sprint("mark ", h.ID, args), func() error {
		return s.client.call(ctx, http.MethodPatch, s.hostPath(h)+"/installer-args", body, nil)
	})
}

// twinOf names another of our hosts that has the same id in the engine.
func (s *step) twinOf(ours *backend.Host) string {
	for _, other := range s.in.Hosts {
		if theirs := s.matched[ours.ID]; theirs != nil && other.ID != ours.ID && s.matched[other.ID] == theirs {
			return other.Hostname
		}
	}
	return ""
}

// hostPatch returns what differs. With an error about the disk, it still returns the rest.
func (s *step) hostPatch(ours *backend.Host, theirs *host) (object, error) {
	patch := object{}
	if ours.Hostname != theirs.Hostname {
		patch.setText("host_name", ours.Hostname)
	}
	if role := roleOf(ours); role != theirs.Role {
		patch.setText("host_role", string(role))
	}
	if theirs.Fencing == "" && s.payload.Has(engine.Fencing) {
		if fencing := fencingRequest(&s.plan.Cluster, ours); fencing != nil {
			patch["fencing_credentials"] = fencing
		}
	}
	return patch, diskPatch(patch, ours, theirs)
}
