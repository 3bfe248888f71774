//go:build unix

package openshift

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agentgen/internal/node/backend"
	"agentgen/internal/node/backend/osinstall"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fakehost"
)

const drivesEach = 3

// drive is a physical disk. A host's are all of one size and make.
type drive struct {
	tag, serial, wwn string
	coreOS           bool
}

func driveName(position int) string { return fmt.Sprintf("sd%c", 'a'+position) }

// computer is a host of a history. Its inventory of disks is read by the host's own code.
type computer struct {
	*fakehost.Host
	index     int
	inventory api.Inventory
	worker    backend.Worker
	// drives are in the order of their kernel names, and reported as they were at the last report.
	drives, reported []*drive
	// chosen is set once the operator has picked a disk.
	cut, chosen bool
}

func (h *history) newMachine(i int, inventory api.Inventory) *computer {
	m := &computer{Host: fakehost.New(h.T), index: i, inventory: inventory}
	kind := h.IntN(4)
	if i == mistyped {
		kind %= 2
	}
	for j := range drivesEach {
		tag := fmt.Sprint(i, j)
		d := &drive{tag: tag, coreOS: h.IntN(8) == 0, serial: []string{"S" + tag, "S" + tag, "SAME", ""}[kind]}
		if kind == 0 {
			d.wwn = "0x5000" + tag
		}
		m.drives = append(m.drives, d)
	}
	m.boot()
	return m
}

func (m *computer) boot() {
	m.Reboot()
	_ = os.RemoveAll(m.Path("/sys/block")) // What is left shows in the inventory.
	for i, d := range m.drives {
		udev := []string{"E:ID_PART_TABLE_TYPE=gpt", "E:ID_SERIAL_SHORT=" + d.serial, "E:ID_WWN=" + d.wwn}
		if d.wwn != "" {
			udev = append(udev, "S:disk/by-id/wwn-"+d.wwn)
		}
		if m.AddDisk(driveName(i), 480, udev...); d.coreOS {
			m.AddBootPartition(driveName(i), "rw")
		}
	}
	m.inventory.Disks = m.Disks()
}

func (m *computer) driveAt(drives []*drive, device string) *drive {
	for i, d := range drives {
		if device == "/dev/"+driveName(i) || device == "/dev/disk/by-id/wwn-"+d.wwn {
			return d
		}
	}
	return nil
}

// installer is a back end with its workers. It tells the history of every write.
type installer interface {
	step(backend.Intent) backend.Status
	restart()
	powerOn(*computer)
	powerOff(*computer)
	// hold keeps an attempt from getting further than its start, and fail spoils a host's part in it.
	hold(bool)
	fail(*computer)
	// over reports whether no further write can be ordered.
	over() bool
}

func newInstaller(h *history) (under installer) {
	if under = (&osInstaller{history: h, dir: h.TempDir(), stop: map[*computer]func(){}}); h.plan.Mode.UsesEngine() {
		under = &engineInstaller{history: h, site: newSite(h.T, h.plan, usualVersion())}
	}
	under.restart()
	for _, m := range h.machines {
		under.powerOn(m)
	}
	return under
}

type osInstaller struct {
	*history
	dir     string
	backend backend.Backend
	stop    map[*computer]func()
	held    bool
}

func (o *osInstaller) restart()       { o.backend = osinstall.New(o.dir) }
func (o *osInstaller) hold(held bool) { o.held = held }
func (o *osInstaller) over() bool     { return o.state.View().Phase == api.PhaseDone }

func (o *osInstaller) fail(m *computer) { m.Write("/run/agentgen/fail", "yes") }

func (o *osInstaller) powerOn(m *computer) {
	w := osinstall.NewWorker(o.plan, m.Machine, m.Path(plan.StateDir))
	w.Tick = 2 * time.Millisecond
	m.worker, o.stop[m] = w, fakehost.Start(o.T, w.Run)
}

func (o *osInstaller) powerOff(m *computer) { o.stop[m]() }

func (o *osInstaller) step(in backend.Intent) backend.Status {
	time.Sleep(3 * time.Millisecond)
	for _, m := range o.machines {
		commands, _ := filepath.Glob(m.Path(plan.StateDir, "os-worker", "*", "command.json"))
		for _, path := range commands {
			o.carryOut(m, path)
		}
	}
	return o.backend.Step(o.Context(), in)
}

// carryOut judges a job when it first appears, and runs it with a program that only succeeds or fails.
func (o *osInstaller) carryOut(m *computer, path string) {
	dir, _ := filepath.Rel(m.Root, filepath.Dir(path))
	var job struct {
		Program string
		Args    []string
		Wipe    []string
	}
	var memory struct {
		Job   int
		Order struct{ Attempt string }
	}
	_ = json.Unmarshal([]byte(m.Read(filepath.Join(dir, "../memory.json"))), &memory) // Without it, the job is not yet taken on.
	if m.Read(dir+"/result.json") != "" || fmt.Sprint(memory.Job) != filepath.Base(dir) {
		return
	}
	if err := json.Unmarshal([]byte(m.Read(dir+"/command.json")), &job); err != nil {
		o.Fatal(err)
	}
	device := job.Args[len(job.Args)-1]
	if m.Read(dir+"/judged") == "" {
		var cleared []string
		for _, name := range job.Wipe {
			if "/dev/"+name != device {
				cleared = append(cleared, "/dev/"+name)
			}
		}
		o.written(m, memory.Order.Attempt, device, cleared)
		m.Write(dir+"/judged", "yes")
	}
	if o.held && o.IntN(2) == 0 {
		return
	}
	succeeds := m.Read("/run/agentgen/fail") == ""
	m.driveAt(m.drives, device).coreOS = succeeds
	m.Write("/run/agentgen/fail", "")
	m.Write(dir+"/command.json", fmt.Sprintf(`{"program": "%v"}`, succeeds))
	if err := osinstall.RunJob(m.Machine, m.Path(dir), io.Discard); err != nil {
		o.Fatal(err)
	}
}

type engineInstaller struct {
	*history
	site    *site
	ordered []*computer
}

func (e *engineInstaller) restart() { e.site.restartService() }

func (e *engineInstaller) over() bool {
	return e.site.backend.record.Started && (len(e.ordered) == len(e.machines) || e.site.backend.record.Attempt.Outcome != "")
}

// hold silences the engine's agent on the rendezvous host, for which a preparation then waits.
func (e *engineInstaller) hold(held bool) { e.site.nodes[0].silent.Store(held) }

func (e *engineInstaller) fail(m *computer) { e.site.nodes[m.index].pullFailures.Store(1) }

func (e *engineInstaller) powerOn(m *computer) {
	n := e.site.nodes[m.index]
	n.Inventory = m.inventory
	e.site.boot(n)
	m.worker = n.worker
}

func (e *engineInstaller) powerOff(m *computer) {
	n := e.site.nodes[m.index]
	n.stopWorker()
	n.machine.Kill("")
	e.takeOrders()
	n.stateDir = e.TempDir()
}

func (e *engineInstaller) step(in backend.Intent) backend.Status {
	time.Sleep(e.site.engine.tick)
	e.takeOrders()
	return e.site.backend.Step(e.site.backendCtx, in)
}

func (e *engineInstaller) takeOrders() {
	for i, m := range e.machines {
		select {
		case order := <-e.site.nodes[i].orders:
			e.written(m, e.attempt, order.BootDevice, order.Format)
			if !slices.Contains(e.ordered, m) {
				e.ordered = append(e.ordered, m)
			}
		default:
		}
	}
}
