package openshift

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
)

const (
	// maxPreparations is how many may fail before an attempt does.
	maxPreparations = 5
	rebootAdvice    = "To start over, boot every host from the ISO again."
	// speedTestHarm is true of any preparation, which measures each chosen disk by writing to it.
	speedTestHarm = "No system was written, but the engine's speed test may have overwritten the start of each chosen disk."
)

// takeUpAttempt notes a new request to install. Once disks may have been written, it fails at once.
func (s *step) takeUpAttempt() {
	old := s.record.Attempt
	if s.in.Attempt == "" || s.in.Attempt == old.ID {
		return
	}
	s.record.Attempt = attempt{ID: s.in.Attempt}
	if s.record.Started && old.Outcome != "" {
		s.end(api.PhaseFailed, "An earlier install may have written disks, and the engine cannot repeat it. "+rebootAdvice)
	}
}

func (s *step) attempting() bool { return s.record.Attempt.ID != "" && s.record.Attempt.Outcome == "" }

func (s *step) end(outcome api.Phase, cause string) {
	s.record.Attempt.Outcome, s.record.Attempt.Cause, s.record.Attempt.Called = outcome, cause, false
}

// lost handles an engine that has forgotten the cluster. If an install call may have taken effect, the hosts
// may be writing their disks, so no call follows unless a person asks again.
func (s *step) lost() {
	switch {
	case s.record.Handover:
	case s.record.Started && s.attempting():
		s.end(api.PhaseFailed, "The engine lost its state during the install, and disks may be half written. "+rebootAdvice)
	case s.record.Attempt.Called && s.plan.Mode.AddsNodes():
		s.end(api.PhaseFailed, "The engine lost its state during the install, and disks may be half written. Install again once it is ready.")
	case s.record.Attempt.Called:
		s.end(api.PhaseFailed, "The engine lost its state while it prepared the install. Install again once it is ready.")
	case s.backend.launcher.replaced.Swap(false):
		s.event("info", "", "The settings changed, so the cluster is registered with the engine afresh.")
	case !s.record.Started:
		s.event("warning", "", "The engine lost its state, so the cluster is registered again and every agent restarts.")
	}
}

// follow brings the record up to date with what the engine has made of an install call.
func (s *step) follow(ctx context.Context) {
	c, a := s.cluster, &s.record.Attempt
	s.noteHostTrouble()
	if c != nil && !c.editable() {
		s.backend.callError = ""
	}
	if c != nil && !c.editable() && c.Status != statusPreparing {
		s.record.Started, s.record.Percent = true, c.Progress.Percent
		s.record.Handover = s.record.Handover || s.handingOver()
	}
	switch {
	case a.Outcome != "":
	case c != nil && c.Status == statusError:
		s.end(api.PhaseFailed, "The engine reports: "+s.failure()+" "+rebootAdvice)
	case c != nil && c.Status == statusCancelled:
		s.end(api.PhaseCancelled, "The install was cancelled, and disks may be half written. "+rebootAdvice)
	case (s.in.Cancelled || s.in.Ended) && s.attempting():
		s.cancel(ctx)
	case c != nil && c.Status == statusPreparing:
		s.watchPreparation(ctx)
	case c != nil && c.editable() && a.Called:
		s.readEvents(ctx)
		s.preparationFailed(s.failure())
	}
}

// cancel asks the engine to stop. The next Step reads whether that came before the systems were written.
func (s *step) cancel(ctx context.Context) {
	if s.cluster == nil || s.cluster.editable() {
		s.end(api.PhaseCancelled, "The install was cancelled. "+speedTestHarm)
		return
	}
	s.callOff(ctx)
}

func (s *step) callOff(ctx context.Context) {
	err := s.try("cancel", func() error { return s.client.call(ctx, http.MethodPost, s.clusterPath()+"/actions/cancel", nil, nil) })
	if err != nil {
		s.add(failed(checkInstall, fmt.Sprintf("The engine did not cancel the install: %v.", err), ""))
	}
}

func (s *step) preparationFailed(cause string) {
	a := &s.record.Attempt
	a.Called, a.Cause = false, cause
	a.Failures++
	s.backend.nextCall = time.Now().Add(s.backend.sys.retry * time.Duration(a.Failures))
	if a.Failures >= maxPreparations {
		s.end(api.PhaseFailed, fmt.Sprintf("Preparing the install failed %d times. The last cause: %s %s", a.Failures, cause, speedTestHarm))
		return
	}
	s.event("warning", "", "Preparing the install failed, and is tried again when the engine is ready: "+cause)
}

// failure gathers what the engine says went wrong, with the cluster and with each host. After a preparation, the
// cluster's own words are only of how it stands now.
func (s *step) failure() string {
	b := s.backend
	cause := cmp.Or(b.preparationError, b.callError)
	if !s.cluster.editable() {
		cause = s.cluster.StatusInfo
	}
	causes := slices.DeleteFunc(append([]string{strings.TrimRight(cause, ". ")}, b.hostTrouble...), func(c string) bool { return c == "" })
	if len(causes) == 0 {
		return "The engine stopped preparing and gave no cause: see engine-service.log in the logs."
	}
	return clip(b.board.hide.String(strings.Join(causes, "; "))) + "."
}

// fellOut matches the event of a host that drops out of a preparation.
var fellOut = regexp.MustCompile(`updated status from preparing\S* to (?:preparing-failed|insufficient|disconnected|error) \((.*)\)`)

// noteCause keeps what an event says of a failed preparation. No Step may have seen the host at fault look unwell,
// and older engines give the cluster's cause nowhere else.
func (s *step) noteCause(e event, hostID string) {
	b := s.backend
	if e.Name == "prepare_installation_failed" || e.Name == "installation_preparing_timed_out" {
		b.preparationError = strings.TrimSuffix(e.Message, " Please retry later")
	}
	match := fellOut.FindStringSubmatch(e.Message)
	if i := slices.IndexFunc(s.in.Hosts, func(h backend.Host) bool { return match != nil && h.ID == hostID }); i >= 0 {
		name := s.in.Hosts[i].Hostname + ": "
		if !slices.ContainsFunc(b.hostTrouble, func(known string) bool { return strings.HasPrefix(known, name) }) {
			b.hostTrouble = append(b.hostTrouble, name+strings.TrimRight(match[1], ". "))
		}
	}
}

// noteHostTrouble keeps what hosts have failed with. By the time that the cluster gives up a preparation,
// the host at fault may look well again.
func (s *step) noteHostTrouble() {
	var trouble []string
	for _, ours := range s.in.Hosts {
		theirs := s.matched[ours.ID]
		if theirs != nil && slices.Contains([]string{statusError, statusDisconnected, "preparing-failed", "insufficient"}, theirs.Status) {
			trouble = append(trouble, ours.Hostname+": "+strings.TrimRight(theirs.StatusInfo, ". "))
		}
	}
	if len(trouble) > 0 {
		s.backend.hostTrouble = trouble
	}
}

// install makes the install call, when one is wanted and all that this Step has read allows it.
func (s *step) install(ctx context.Context) {
	a := &s.record.Attempt
	if !s.attempting() || a.ID != s.in.Attempt || !s.in.MayWrite() || !s.ready() || time.Now().Before(s.backend.nextCall) {
		return
	}
	if err := s.upload(ctx, s.plan.Manifests); err != nil {
		s.preparationFailed(fmt.Sprintf("The engine did not accept the manifest %v.", err))
		return
	}
	s.backend.hostTrouble, s.backend.preparationError, s.backend.callError = nil, "", ""
	if !s.recordCall() {
		return
	}
	err := s.client.call(ctx, http.MethodPost, s.clusterPath()+"/actions/install", nil, nil)
	switch r := refusalOf(err); {
	case err == nil:
	case r == nil || r.status >= http.StatusInternalServerError:
		// The call may have taken effect all the same, which the next Step finds out.
		s.backend.callError = "The install call failed: " + err.Error()
	case r.status == http.StatusConflict:
		// The engine was no longer ready.
		a.Called, s.backend.nextCall = false, time.Now().Add(s.backend.sys.retry)
	default:
		s.preparationFailed(fmt.Sprintf("The engine refused to install: %v.", err))
	}
}

// recordCall stores that an install call is about to be made, and reports whether it could.
func (s *step) recordCall() bool {
	s.record.Attempt.Called = true
	err := s.backend.save()
	if err != nil {
		s.record.Attempt.Called = false
		s.add(failed(checkInstall, fmt.Sprintf("The install waits, because its start cannot be recorded: %v.", err), "Free some space on the rendezvous host."))
	}
	return err == nil
}

// ready reports whether this Step has found the engine ready, with exactly the Intent.
func (s *step) ready() bool {
	return s.cluster != nil && (s.cluster.Status == statusReady || s.cluster.Status == statusAddingHosts) && !s.record.Started &&
		slices.ContainsFunc(s.status.Checks, func(c api.Check) bool { return c.ID == checkHosts }) &&
		!slices.ContainsFunc(s.status.Checks, blocks)
}

// handingOver reports whether the bootstrap host has reached the last stage before its reboot. Waiting for the
// stage Rebooting would be too late on a single node, which reboots at once.
func (s *step) handingOver() bool {
	last := stageController
	if s.plan.Cluster.SingleNode() {
		last = stageWriting
	}
	for _, h := range s.cluster.Hosts {
		late := []string{last, "Rebooting", "Configuring", "Joined", "Done"}
		if h.Bootstrap && slices.Contains(late, h.Progress.Stage) {
			return true
		}
	}
	return s.cluster.Status == statusFinalizing || s.cluster.Status == statusInstalled
}

// conclude sets the phase and its message.
func (s *step) conclude() {
	st, a := &s.status, s.record.Attempt
	if s.payload != nil {
		st.Version = s.payload.version
	}
	st.DeadEnd = s.backend.unreadable != nil || s.record.Started && a.Outcome != ""
	st.Attempt, st.Percent = a.ID, s.record.Percent
	switch {
	case a.Outcome != "" && (!s.ready() || s.backend.reported != a.ID):
		st.Phase, st.Message = a.Outcome, a.Cause
		s.backend.reported = a.ID
	case s.record.Handover:
		st.Phase = api.PhaseHandover
		st.Message = "The rendezvous host reboots soon, and this page goes with it. The install is not finished: follow it with agentgen wait-for install-complete."
	case s.record.Started:
		st.Phase, st.Message = api.PhaseInstalling, s.engineSays("The install is under way.")
	case s.attempting() || s.cluster != nil && s.cluster.Status == statusPreparing:
		st.Phase, st.Message = api.PhasePreparing, "The engine is preparing the install: pulling images, and testing the chosen disks by writing to them."
		if a.Failures > 0 {
			st.Message = fmt.Sprintf("Preparing the install again, try %d of %d. The last try failed: %s", a.Failures+1, maxPreparations, a.Cause)
		}
	case s.ready():
		st.Phase, st.Message = api.PhaseReady, "The engine is ready to install."
	default:
		st.Phase, st.Message = api.PhaseDiscovering, s.engineSays("Starting the engine.")
	}
	if s.plan.Mode.AddsNodes() {
		s.concludeJoin()
	}
}

// engineSays returns the first thing in the way, or else the engine's own summary.
func (s *step) engineSays(otherwise string) string {
	if i := slices.IndexFunc(s.status.Checks, blocks); i >= 0 {
		return s.status.Checks[i].Message
	}
	if s.cluster == nil {
		return otherwise
	}
	return cmp.Or(s.backend.board.hide.String(s.cluster.StatusInfo), otherwise)
}
