package openshift

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/atomicfile"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
)

// worker runs the engine's agent on one host.
type worker struct {
	sys    *system
	plan   *plan.Plan
	board  *board
	puller puller
	// marker is a file with the generation that was last started, and the name servers then. Thanks to it a restart of
	// our own agent leaves the engine's alone, which during an install must not register again.
	marker, nameServers string
	order               atomic.Pointer[api.AgentOrder]
	// ahead is the image to pull until the first order comes.
	ahead atomic.Pointer[string]
	wake  chan struct{}
	// copied is the image whose agent is in place.
	copied string
}

// NewWorker returns the part of the back end that runs on every host. It keeps one small file in stateDir.
func NewWorker(p *plan.Plan, stateDir string) backend.Worker {
	return newWorker(p, stateDir, liveSystem().under(p))
}

func newWorker(p *plan.Plan, stateDir string, sys *system) *worker {
	checks := &board{hide: redact.New(p)}
	return &worker{
		sys: sys, plan: p, board: checks,
		puller: puller{sys, p, checks},
		marker: filepath.Join(stateDir, "engine-agent.v1"), nameServers: nameServers(p),
		wake: make(chan struct{}, 1),
	}
}

// Order implements backend.Worker. A task without an agent leaves the agent alone: the service sends such tasks whenever
// it cannot read the engine, and that is no reason to stop an install.
func (w *worker) Order(task api.Task) {
	news := task.Pull != "" && w.ahead.Swap(&task.Pull) == nil
	if task.Agent != nil {
		order := *task.Agent
		old := w.order.Swap(&order)
		news = old == nil || *old != order
	}
	if news {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

// Work implements backend.Worker.
func (w *worker) Work() api.Work { return api.Work{Checks: w.board.list()} }

// Run implements backend.Worker.
func (w *worker) Run(ctx context.Context) {
	w.loadPolicy(ctx)
	for pulled := false; ; {
		if order := w.order.Load(); order != nil {
			w.obey(ctx, order)
		} else if image := w.ahead.Load(); image != nil && !pulled {
			if pulled = w.pull(ctx, *image); pulled {
				w.board.remove(checkAgent)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		case <-time.After(w.sys.retry):
		}
	}
}

func (w *worker) started() string {
	generation, _ := os.ReadFile(w.marker) // Without the file, none was.
	return string(generation)
}

func (w *worker) loadPolicy(ctx context.Context) {
	const module = "agentgen-chrony.cil"
	if !w.sys.selinux() || w.started() != "" {
		return
	}
	err := w.sys.installEmbedded(configDir, module)
	if err == nil {
		_, err = w.sys.run(ctx, "semodule", "--install", configDir+"/"+module)
	}
	if err != nil {
		w.board.set(advisory(failed(checkSELinux, fmt.Sprintf("Cannot load the SELinux module that lets the engine's agent ask chronyd: %v.", err),
			"The engine may report that NTP is not synchronised, which does not stop the install.")))
	}
}

func (w *worker) pull(ctx context.Context, image string) bool {
	return w.puller.pull(ctx, checkAgent, "the engine's agent", image)
}

func (w *worker) obey(ctx context.Context, order *api.AgentOrder) {
	if w.started() != order.Generation+w.nameServers {
		// A pull can outlast its order, and then Run comes back at once with the next.
		if !w.pull(ctx, order.Image) || *w.order.Load() != *order {
			return
		}
		if !w.board.failing(checkAgent) {
			w.board.set(pending(checkAgent, "Starting the engine's agent."))
		}
		if err := w.startAgent(ctx, order); err != nil {
			w.board.set(failed(checkAgent, fmt.Sprintf("Cannot start the engine's agent: %v.", err), "It is tried again. See this host's journal."))
			return
		}
	}
	w.inspect(ctx)
}

// inspect shows whether the agent runs. systemd restarts one that exits, but not one that was stopped.
func (w *worker) inspect(ctx context.Context) {
	state, _ := w.sys.run(ctx, "systemctl", "is-active", agentUnit)
	switch strings.TrimSpace(state) {
	case "active":
		w.board.set(passed(checkAgent, "The engine's agent is running."))
	case "": // systemd is reloading, as it does for bootstrap.
	default:
		message := "The engine's agent stopped. Its last words: " + w.sys.lastWords(ctx, agentUnit)
		if _, err := w.sys.run(ctx, "systemctl", "start", agentUnit); err != nil {
			message += fmt.Sprintf(" Starting it failed: %v.", err)
		}
		w.board.set(failed(checkAgent, message, "It is being started again. See this host's journal."))
	}
}

func (w *worker) startAgent(ctx context.Context, order *api.AgentOrder) error {
	err := w.sys.writeUnitEnv(agentEnv, map[string]string{
		"ENGINE_URL": engineURL(w.plan, w.sys.port), "INFRA_ENV_ID": w.plan.Auth.InfraEnvID, "IMAGE": order.Image,
		"PULL_SECRET_TOKEN": string(w.plan.Auth.EngineAgentToken),
	})
	if err == nil {
		err = w.sys.installUnits(ctx, agentUnit)
	}
	if err != nil {
		return err
	}
	// The step runner is a container that outlives the agent, and holds a name that the next one needs.
	commands := [][]string{{"systemctl", "stop", agentUnit}, {"podman", "rm", "--force", "--ignore", "next-step-runner"}}
	if w.plan.Mode.AddsNodes() {
		// So does the installer of an attempt that failed or was cancelled, and nothing else stops that one.
		commands[1] = append(commands[1], "assisted-installer")
	}
	if w.copied != order.Image {
		commands = append(commands, []string{
			"podman", "run", "--privileged", "--rm", "--net=none", "--volume=" + binDir + ":/hostbin", order.Image, "cp", "/usr/bin/agent", "/hostbin",
		})
		if w.sys.selinux() {
			commands = append(commands, []string{"restorecon", binDir + "/agent"})
		}
	}
	for _, argv := range append(commands, []string{"systemctl", "start", agentUnit}) {
		if _, err := w.sys.run(ctx, argv...); err != nil {
			return err
		}
	}
	w.copied = order.Image
	return atomicfile.WriteFile(w.marker, []byte(order.Generation+w.nameServers), 0o600)
}
