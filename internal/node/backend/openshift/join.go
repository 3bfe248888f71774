package openshift

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// This file adds nodes to a running cluster. The engine then has no preparation, no install of the whole and no cancel:
// each host is installed by a call of its own. The rendezvous host comes last, since the others need its engine.

const (
	statusAddingHosts = "adding-hosts"
	statusAdded       = "added-to-existing-cluster"
)

// installing reports whether the engine has ordered the host's install, which has not ended.
func (h *host) installing() bool { return h != nil && strings.HasPrefix(h.Status, "installing") }

// spent reports whether the host is past the point where the engine validates or changes it.
func (h *host) spent() bool {
	return h.installing() || h != nil && (h.Status == statusError || h.Status == statusAdded)
}

// driveJoin is drive for a cluster that runs already.
func (s *step) driveJoin(ctx context.Context) {
	s.followJoin(ctx)
	if !s.register(ctx) {
		return
	}
	s.describeHosts()
	// Hosts that still wait for their turn are kept as reviewed, while the others write.
	all := s.in.Hosts
	s.in.Hosts = slices.DeleteFunc(slices.Clone(all), func(h backend.Host) bool { return s.added(h.ID) || s.matched[h.ID].spent() })
	s.reconcileHosts(ctx)
	waiting := s.in.Hosts
	s.in.Hosts = all
	s.installHosts(ctx, waiting)
	s.readEventsIfDue(ctx)
}

// ensureImported makes the engine hold the running cluster, and know where its workers get their config.
func (s *step) ensureImported(ctx context.Context) error {
	c, join := &s.plan.Cluster, &s.plan.Join
	if s.cluster == nil {
		var imported cluster
		body := object{"name": strings.ReplaceAll(c.Name, ".", "-"), "api_vip_dnsname": "api." + c.Domain(), "openshift_cluster_id": join.ID}
		if err := s.client.call(ctx, http.MethodPost, "/clusters/import", body, &imported); err != nil {
			return err
		}
		s.adopt(imported.ID)
		s.cluster = &imported
	}
	if s.cluster.UserManaged == c.UserManagedNetworking && s.cluster.Ignition.URL == join.IgnitionURL {
		return nil
	}
	body := object{"user_managed_networking": c.UserManagedNetworking}
	if join.IgnitionURL != "" {
		endpoint := object{"url": join.IgnitionURL}
		endpoint.setText("ca_certificate", base64.StdEncoding.EncodeToString([]byte(join.IgnitionCA)))
		body["ignition_endpoint"] = endpoint
	}
	return s.client.call(ctx, http.MethodPatch, s.clusterPath(), body, nil)
}

// trimForJoin leaves out of an infra-env what the engine would only check. A new node gets all of it from the cluster.
func trimForJoin(p *plan.Plan, infraEnv object) {
	if p.Mode.AddsNodes() {
		delete(infraEnv, "ssh_authorized_key")
		delete(infraEnv, "additional_trust_bundle")
		delete(infraEnv, "proxy")
	}
}

func (s *step) added(hostID string) bool { return slices.Contains(s.record.Added, hostID) }

// followJoin notes the hosts that are installed, and ends an attempt that has failed or been called off.
func (s *step) followJoin(ctx context.Context) {
	var busy bool
	var failures []string
	for _, ours := range s.in.Hosts {
		switch theirs := s.matched[ours.ID]; {
		case theirs == nil || s.added(ours.ID):
		case theirs.Status == statusAdded:
			s.record.Added = append(s.record.Added, ours.ID)
			s.record.Handover = s.record.Handover || ours.Rendezvous
		case theirs.Status == statusError:
			failures = append(failures, ours.Hostname+": "+strings.TrimRight(theirs.StatusInfo, ". "))
		default:
			busy = busy || theirs.installing()
		}
	}
	const again = " The hosts that are installed are left alone, and the others can be tried again."
	switch {
	case s.record.Handover:
	case !s.attempting():
		s.takeBack(ctx)
	case s.in.Cancelled || s.in.Ended:
		if s.takeBack(ctx) {
			s.end(api.PhaseCancelled, "The install was cancelled, and disks may be half written."+again)
		}
	case len(failures) > 0 && !busy:
		s.end(api.PhaseFailed, "The engine reports: "+clip(s.backend.board.hide.String(strings.Join(failures, "; ")))+"."+again)
	}
}

// takeBack removes from the engine each host whose install has begun and not succeeded, and reports whether none is left.
// Its agent starts afresh, which also ends its installer.
func (s *step) takeBack(ctx context.Context) bool {
	done := true
	for _, ours := range s.in.Hosts {
		theirs := s.matched[ours.ID]
		if !theirs.spent() || s.added(ours.ID) {
			continue
		}
		if err := s.forget(ctx, ours.ID); err != nil {
			s.add(failed(checkInstall, fmt.Sprintf("The engine did not let go of %s: %v.", ours.Hostname, err), ""))
			done = false
		}
	}
	return done
}

// installHosts makes the install call for each waiting host whose turn it is, if all that this Step has read allows it.
func (s *step) installHosts(ctx context.Context, waiting []backend.Host) {
	a := &s.record.Attempt
	if !s.attempting() || a.ID != s.in.Attempt || !s.in.MayWrite() || !s.ready() {
		return
	}
	for _, ours := range waiting {
		if ours.Rendezvous && slices.ContainsFunc(s.in.Hosts, func(h backend.Host) bool { return !h.Rendezvous && !s.added(h.ID) }) {
			continue
		}
		if !s.recordCall() {
			return
		}
		// Whatever becomes of a call, the next Step reads whether the host still waits.
		theirs := s.matched[ours.ID]
		err := s.try("install "+theirs.ID, func() error {
			return s.client.call(ctx, http.MethodPost, s.hostPath(theirs)+"/actions/install", nil, nil)
		})
		if err != nil {
			s.add(failed(checkInstall, fmt.Sprintf("The engine did not start the install of %s: %v.", ours.Hostname, err), "It is asked again. If this lasts, cancel the install."))
		}
	}
}

// concludeJoin corrects what conclude says of a new cluster.
func (s *step) concludeJoin() {
	st, sum := &s.status, 0
	var writing []string
	for _, ours := range s.in.Hosts {
		// An installed host gets no agent, should it boot the image again.
		if was := st.Hosts[ours.ID]; s.added(ours.ID) {
			st.Hosts[ours.ID] = backend.HostStatus{Status: statusInstalled, Stage: "Done", Stages: was.Stages, Reached: "Rebooting", Percent: 100}
		} else if s.matched[ours.ID].installing() {
			writing = append(writing, ours.Hostname)
		}
		sum += st.Hosts[ours.ID].Percent
	}
	st.Percent = sum / max(len(s.in.Hosts), 1)
	switch st.Phase {
	case api.PhaseHandover:
		st.Message = "Every host is installed. The rendezvous host reboots soon, and this page goes with it. Follow them into the cluster with agentgen wait-for nodes."
	case api.PhasePreparing:
		st.Phase, st.Message = api.PhaseInstalling, "Starting the install."
		if len(writing) > 0 {
			st.Message = "Installing " + strings.Join(writing, ", ") + "."
		} else if slices.ContainsFunc(st.Checks, blocks) {
			st.Message = s.engineSays(st.Message)
		}
		if len(s.in.Hosts) > 1 {
			st.Message += " The rendezvous host is installed last."
		}
	}
}
