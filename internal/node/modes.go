package node

import (
	"agentgen/internal/node/backend"
	"agentgen/internal/node/backend/openshift"
	"agentgen/internal/node/backend/osinstall"
	"agentgen/internal/node/host"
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
