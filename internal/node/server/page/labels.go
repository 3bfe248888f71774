package page

import (
	"cmp"
	"slices"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// Look is how something is shown: its words, and the tone that colours them.
type Look struct {
	Label string `json:"label"`
	Tone  string `json:"tone"`
}

var phaseLooks = map[api.Phase]Look{
	api.PhaseDiscovering: {"Discovering hosts", "busy"},
	api.PhaseReady:       {"Ready to install", "good"},
	api.PhasePreparing:   {"Preparing", "busy"},
	api.PhaseInstalling:  {"Installing", "busy"},
	api.PhaseHandover:    {"Handing over", "busy"},
	api.PhaseDone:        {"Disks written", "good"},
	api.PhaseFailed:      {"Failed", "bad"},
	api.PhaseCancelled:   {"Cancelled", "warn"},
}

// PhaseLook says how a phase is shown.
func PhaseLook(phase api.Phase) Look { return phaseLooks[phase] }

var statusLooks = map[string]Look{
	"missing":                        {"Missing", "wait"},
	"discovering":                    {"Checking", "busy"},
	"insufficient":                   {"Blocked", "bad"},
	"pending-for-input":              {"Needs input", "warn"},
	"known":                          {"Ready", "good"},
	"disconnected":                   {"Disconnected", "bad"},
	"disabled":                       {"Left out", "idle"},
	"preparing-for-installation":     {"Preparing", "busy"},
	"preparing-successful":           {"Prepared", "busy"},
	"preparing-failed":               {"Preparation failed", "bad"},
	"installing":                     {"Installing", "busy"},
	"installing-in-progress":         {"Installing", "busy"},
	"installing-pending-user-action": {"Needs a reboot from disk", "warn"},
	"resetting-pending-user-action":  {"Needs a reboot from the image", "warn"},
	"installed":                      {"Installed", "good"},
	"error":                          {"Failed", "bad"},
	"cancelled":                      {"Cancelled", "warn"},
}

// StatusLook says how a host's status is shown.
func StatusLook(status string) Look { return cmp.Or(statusLooks[status], Look{status, "idle"}) }

func checkLook(c api.Check) Look {
	switch {
	case c.Status == api.Success:
		return Look{"Passed", "good"}
	case c.Status == api.Pending:
		return Look{"Waiting", "wait"}
	case c.Advisory:
		return Look{"Warning", "warn"}
	}
	return Look{"Failed", "bad"}
}

func roleLabel(role plan.Role) string {
	return map[plan.Role]string{plan.Master: "Control plane", plan.Arbiter: "Arbiter", plan.Worker: "Worker"}[role]
}

// step is one of a sequence: done, current or still to come.
type step struct {
	Look
	Current bool
}

func sequence(labels []string, current int, tone string) []step {
	steps := make([]step, len(labels))
	for i, label := range labels {
		switch {
		case i < current:
			steps[i] = step{Look: Look{label, "good"}}
		case i == current:
			steps[i] = step{Look{label, tone}, true}
		default:
			steps[i] = step{Look: Look{label, "idle"}}
		}
	}
	return steps
}

// stages marks the stage that a host is in, or the one in which it stopped.
func stages(h *state.HostDetail) []step {
	current, tone := slices.Index(h.Stages, h.Reached), StatusLook(h.Status).Tone
	if tone == "good" {
		return sequence(h.Stages, current+1, "idle")
	}
	return sequence(h.Stages, current, tone)
}

// installSteps places the phase among the four steps of an install.
func installSteps(v *state.View) []step {
	labels := []string{"Discover", "Review", "Install", "Hand over"}
	if !v.Mode.UsesEngine() {
		labels[3] = "Reboot"
	}
	current, tone := 2, "busy"
	switch v.Phase {
	case api.PhaseDiscovering:
		current = 0
	case api.PhaseReady:
		current = 1
	case api.PhaseHandover, api.PhaseDone:
		current = 3
	case api.PhaseFailed, api.PhaseCancelled:
		tone = PhaseLook(v.Phase).Tone
		if v.StartedAt.IsZero() {
			current = 0
		}
	}
	return sequence(labels, current, tone)
}
