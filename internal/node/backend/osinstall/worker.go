package osinstall

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// JobCommand is the command of agentgen-node that calls RunJob.
const JobCommand = "write-disk"

const (
	// launchTicks is how long a writer has to show itself before it is launched again, which is harmless.
	launchTicks = 40
	// confirmWait is how long a host holds its reboot for the service to record it.
	confirmWait = time.Minute
)

// Worker writes one host's disk and reboots it. All that it must remember is in files, and the write runs in a
// systemd unit of its own, so the agent may be killed at any moment.
type Worker struct {
	// Installer is the program that writes the disk.
	Installer string
	// Tick is the pause between looks at the write.
	Tick time.Duration

	plan    *plan.Plan
	machine *host.Machine
	dir     string

	// These three belong to Run. launchIn counts ticks.
	launchIn    int
	rebootingAt time.Time
	rebooted    bool

	mu    sync.Mutex
	order *api.InstallOrder
	work  api.Work
	// heard is set once the service has answered, so that a nil order is its word.
	heard bool
}

// memory is what the worker has taken on.
type memory struct {
	Version int `json:"version"`
	// Attempts are all that were taken up, the latest last.
	Attempts []string `json:"attempts"`
	// Job numbers the latest write, which is for Order.
	Job   int              `json:"job"`
	Order api.InstallOrder `json:"order"`
	// Refusal says why the latest write could not begin.
	Refusal   string `json:"refusal,omitempty"`
	Rebooting bool   `json:"rebooting,omitempty"`
}

// NewWorker returns the worker of a machine, which keeps its state in stateDir.
func NewWorker(p *plan.Plan, m *host.Machine, stateDir string) *Worker {
	w := &Worker{Installer: "coreos-installer", Tick: 250 * time.Millisecond, plan: p, machine: m, dir: filepath.Join(stateDir, "os-worker")}
	// Even the first report after a restart tells of a write. Run meets any error again, and logs it.
	if mem, err := w.recall(); err == nil {
		w.work, _, _ = w.observe(mem)
	}
	return w
}

// Order implements backend.Worker. A write that has begun is never stopped: half a system is of no use to anyone.
func (w *Worker) Order(task api.Task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.order, w.heard = task.Install, true
}

// Work implements backend.Worker.
func (w *Worker) Work() api.Work {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.work
}

// Run implements backend.Worker.
func (w *Worker) Run(ctx context.Context) {
	for last := ""; ctx.Err() == nil; time.Sleep(w.Tick) {
		if err := w.step(ctx); err != nil {
			if err.Error() != last {
				last = err.Error()
				slog.Warn("The install is held up on this host", "error", err)
			}
			w.mu.Lock()
			w.work.Detail = err.Error()
			w.mu.Unlock()
		}
	}
}

func (w *Worker) memoryPath() string { return filepath.Join(w.dir, "memory.json") }

func (w *Worker) job(mem memory) job { return job(filepath.Join(w.dir, strconv.Itoa(mem.Job))) }

func (w *Worker) recall() (memory, error) {
	mem := memory{Version: formatVersion}
	_, err := load(w.memoryPath(), &mem)
	return mem, err
}

func (w *Worker) observe(mem memory) (work api.Work, active bool, err error) {
	switch {
	case mem.Job == 0:
	case mem.Refusal != "":
		work = api.Work{Stage: stageStarting, Failed: true, Detail: mem.Refusal}
	case mem.Rebooting:
		work = api.Work{Stage: stageRebooting, Percent: 100}
	default:
		work, active, err = w.job(mem).observe()
	}
	work.Attempt = mem.Order.Attempt
	return work, active, err
}

func (w *Worker) step(ctx context.Context) error {
	mem, err := w.recall()
	if err != nil {
		return err
	}
	work, active, err := w.observe(mem)
	if err != nil {
		return err
	}
	order, heard := w.publish(work)
	switch {
	case mem.Rebooting:
		// The back end withdraws the order once the reboot is in its ledger.
		if heard && order == nil || since(&w.rebootingAt) > confirmWait {
			return w.reboot(ctx)
		}
	case active && work.Stage == stageStarting:
		return w.launch(ctx, mem)
	case active || order == nil || order.Reviewed == nil || order.BootID != w.machine.BootID():
	case !slices.Contains(mem.Attempts, order.Attempt):
		return w.takeUp(mem, *order, work)
	case order.Reboot && order.Attempt == work.Attempt && work.Percent == 100:
		mem.Rebooting = true
		return store(w.memoryPath(), mem)
	}
	return nil
}

// publish makes work what the next report says, and returns what has come from the service.
func (w *Worker) publish(work api.Work) (order *api.InstallOrder, heard bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.work = work
	return w.order, w.heard
}

// takeUp records a new attempt. It needs a new write unless the last one finished with just what is asked for now.
func (w *Worker) takeUp(mem memory, order api.InstallOrder, last api.Work) error {
	reviewed := order.Reviewed
	order.Reboot, order.Reviewed = false, nil
	mem.Attempts = append(mem.Attempts, order.Attempt)
	mem.Order.Attempt = order.Attempt
	if last.Percent < 100 || mem.Order != order || len(reviewed.Clear) > 0 {
		mem.Job, mem.Order, mem.Refusal, w.launchIn = mem.Job+1, order, "", 0
		if err := w.prepare(w.job(mem), order, reviewed); err != nil {
			mem.Refusal = "Cannot start the write: " + err.Error() + "."
		}
	}
	return store(w.memoryPath(), mem)
}

func (w *Worker) launch(ctx context.Context, mem memory) error {
	if w.launchIn--; w.launchIn > 0 {
		return nil
	}
	w.launchIn = launchTicks
	slog.Info("Writing the disk", "disk", mem.Order.DiskID, "attempt", mem.Order.Attempt)
	_, err := w.machine.Run(ctx, "systemd-run", "--quiet", "--collect", "--description=agentgen: write the disk",
		plan.NodeBinary, JobCommand, string(w.job(mem)))
	return err
}

func (w *Worker) reboot(ctx context.Context) error {
	if w.rebooted {
		return nil
	}
	slog.Info("Rebooting into the installed system")
	_, err := w.machine.Run(ctx, "systemctl", "reboot")
	w.rebooted = err == nil
	return err
}
