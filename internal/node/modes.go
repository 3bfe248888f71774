package node

import (
	"agentgen/internal/backend"
	"agentgen/internal/backend/openshift"
	"agentgen/internal/backend/osinstall"
	"agentgen/internal/host"
	"agentgen/internal/plan"
)

func newWorker(p *plan.Plan, m *host.Machine) backend.Worker {
	if p.Mode == plan.ModeOS {
		return osinstall.NewWorker(p, m, m.Path(plan.StateDir))
	}
	return openshift.NewWorker(p, m.Path(plan.StateDir))
}

func newBackend(p *plan.Plan, m *host.Machine) backend.Backend {
	if p.Mode == plan.ModeOS {
		return osinstall.New(m.Path(plan.StateDir))
	}
	return openshift.New(p, m.Path(plan.StateDir))
}
