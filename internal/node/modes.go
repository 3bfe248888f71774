package node

import (
	"maps"

	"agentgen/internal/node/backend"
	"agentgen/internal/node/backend/openshift"
	"agentgen/internal/node/backend/osinstall"
	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

func newWorker(p *plan.Plan, m *host.Machine) backend.Worker {
	if !p.Mode.UsesEngine() {
		return osinstall.NewWorker(p, m, m.Path(plan.StateDir))
	}
	return openshift.NewWorker(p, m.Path(plan.StateDir))
}

func newBackend(p *plan.Plan, m *host.Machine) backend.Backend {
	if !p.Mode.UsesEngine() {
		return osinstall.New(m.Path(plan.StateDir))
	}
	return openshift.New(p, m.Path(plan.StateDir))
}

// journalsOf gives the journalctl arguments for each file of a host's logs.
func journalsOf(p *plan.Plan) map[string][]string {
	journals := map[string][]string{api.JournalFile: nil}
	if p.Mode.UsesEngine() {
		maps.Copy(journals, openshift.Journals())
	}
	return journals
}
