//go:build unix

package openshift

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

// TestNoHistoryWritesAnUnreviewedDisk plays random histories to the service's rules, with each real back end and its
// workers. It knows which physical disk every name stands for, and holds each write against what the operator saw.
func TestNoHistoryWritesAnUnreviewedDisk(t *testing.T) {
	onlyDouble(t)
	for mode, histories := range map[plan.Mode]uint64{plan.ModeOS: 40, plan.ModeOpenShift: 16} {
		met := map[string]int{}
		for seed := range histories {
			t.Run(fmt.Sprint(mode, "/", seed), func(t *testing.T) { newHistory(t, mode, seed, met).play() })
		}
		t.Log(mode, met)
		for _, what := range []string{"write", "clearing", "write by a stand-in", "reboot in an attempt", "edit after a failure", "write on a retry"} {
			if ranAll := met["history"] == int(histories); ranAll && met[what] == 0 {
				t.Errorf("no history of the %s mode had a %s", mode, what)
			}
		}
	}
}

// mistyped is the host whose MAC is wrong in the plan, and whose hints name its second disk.
const mistyped = 2

type history struct {
	*testing.T
	*rand.Rand
	plan     *plan.Plan
	state    *state.State
	machines []*computer
	under    installer
	met      map[string]int

	// reviews has what was confirmed in each attempt, by host. attempt is the last.
	reviews map[string][]reviewedHost
	attempt string
}

// reviewedHost is a row of the review, with the disks that its names stood for.
type reviewedHost struct {
	name    string
	disk    *drive
	cleared []*drive
}

func newHistory(t *testing.T, mode plan.Mode, seed uint64, met map[string]int) *history {
	h := &history{T: t, Rand: rand.New(rand.NewPCG(seed, 1)), plan: compactPlan(), met: met, reviews: map[string][]reviewedHost{}}
	h.plan.Mode, h.plan.Hosts, h.plan.Manifests = mode, nil, nil
	for i, known := range siteHosts(h.plan) {
		m := h.newMachine(i, known.Inventory)
		listed := plan.Host{Hostname: known.Hostname, Interfaces: []plan.Interface{{Name: "eth0", MAC: m.inventory.MACs()[0]}}}
		if i == mistyped {
			listed.Interfaces[0].MAC, listed.Hints.SerialNumber = "52:54:00:aa:00:99", m.drives[1].serial
		}
		h.plan.Hosts, h.machines = append(h.plan.Hosts, listed), append(h.machines, m)
	}
	h.state = state.New(h.plan, time.Now())
	h.under = newInstaller(h)
	h.run(1)
	met["history"]++
	return h
}

func (h *history) play() {
	for range 4 {
		h.some(3, h.edit, h.edit, h.reboot, h.restart)
		if !h.getReady() {
			return
		}
		revision, review := h.read()
		h.some(1, h.edit, h.reboot, h.restart, h.cutLink, h.cutLink)
		h.under.hold(true)
		id := fmt.Sprint("attempt-", len(h.reviews))
		if h.state.Install(id, revision, time.Now()) != nil {
			continue
		}
		h.Log("confirmed", id)
		h.reviews[id], h.attempt = review, id
		h.run(h.IntN(4))
		if h.IntN(2) == 0 {
			h.reboot()
		}
		h.some(3, h.reboot, h.restart, h.fail, h.fail, h.cancel, h.edit)
		h.under.hold(false)
		h.run(5)
		if !h.running() {
			h.some(3, h.edit)
		}
		if h.until(func() bool { return !h.running() || h.under.over() }); h.running() {
			return
		}
	}
}

// some takes up to most of the actions, with time for the service in between, or none.
func (h *history) some(most int, actions ...func()) {
	for range h.IntN(most + 1) {
		actions[h.IntN(len(actions))]()
		h.run(h.IntN(3))
	}
}

func (h *history) running() bool { return !h.state.View().Editable }

func (h *history) run(steps int) {
	for range steps {
		for _, m := range h.machines {
			if !m.cut {
				h.report(m)
			}
		}
		in := h.state.Intent()
		h.state.Apply(in, h.under.step(in), time.Now())
	}
}

// until mends the links, and runs until done.
func (h *history) until(done func() bool) {
	h.Helper()
	for _, m := range h.machines {
		m.cut = false
	}
	deadline := time.Now().Add(time.Minute)
	for h.run(2); !done(); h.run(1) {
		if v := h.state.View(); time.Now().After(deadline) {
			h.Fatalf("stuck in %s: %s\n%+v", v.Phase, v.Message, v.Blockers)
		}
	}
}

func (h *history) report(m *computer) {
	m.reported = slices.Clone(m.drives)
	r := api.Report{HostID: fleet.ID(m.index), BootID: m.BootID(), Time: time.Now(), Inventory: m.inventory, Work: m.worker.Work()}
	orders, err := h.state.Report(r, time.Now())
	if err != nil {
		h.Fatal(err)
	}
	if order := orders.Task.Install; order != nil {
		if !h.running() || order.Attempt != h.attempt || order.Hostname != h.reviews[h.attempt][m.index].name {
			h.Fatalf("in the phase %s of %s, host %d was told %+v", h.state.View().Phase, h.attempt, m.index, order)
		}
	}
	m.worker.Order(orders.Task)
}

// written is told of each write that a host begins, with the devices that it erases beside.
func (h *history) written(m *computer, attempt, device string, others []string) {
	review, disk := h.reviews[attempt][m.index], m.driveAt(m.drives, device)
	if disk != review.disk {
		h.Fatalf("host %d writes %s, which is %+v, and the review showed %+v", m.index, device, disk, review.disk)
	}
	for _, other := range others {
		d := m.driveAt(m.drives, other)
		if d != disk && !slices.Contains(review.cleared, d) {
			h.Fatalf("host %d clears %s, which is %+v, and the review did not show it", m.index, other, d)
		}
		if d != disk {
			d.coreOS = false
			h.met["clearing"]++
		}
	}
	if slices.ContainsFunc(m.drives, func(d *drive) bool { return d != disk && d.coreOS }) {
		h.Fatalf("host %d writes %s while another of its disks holds CoreOS", m.index, device)
	}
	h.met["write"]++
	h.count("write by a stand-in", m.index == mistyped)
	h.count("write on a retry", len(h.reviews) > 1)
}

func (h *history) count(what string, happened bool) {
	if happened {
		h.met[what]++
	}
}

// row is a host's part of the review, as a client gets it.
type row struct {
	ID, Hostname string
	Included     bool
	Disk         *api.Disk
	Effects      []struct {
		Fate string
		Disk api.Disk
	}
}

func (h *history) row(m *computer) (r row) {
	h.convert(h.state.View().Host(fleet.ID(m.index)).HostSummary, &r)
	return r
}

func (h *history) convert(from, to any) {
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, to)
	}
	if err != nil {
		h.Fatal(err)
	}
}

func (h *history) read() (revision string, review []reviewedHost) {
	for _, m := range h.machines {
		r := h.row(m)
		seen := reviewedHost{name: r.Hostname, disk: m.driveAt(m.reported, r.Disk.Path)}
		for _, e := range r.Effects {
			if e.Fate == "cleared" {
				seen.cleared = append(seen.cleared, m.driveAt(m.reported, e.Disk.Path))
			}
		}
		if m.index == mistyped && !m.chosen && seen.disk.serial != h.plan.Hosts[mistyped].Hints.SerialNumber {
			h.Fatalf("the hints were dropped, and the review shows %s", r.Disk)
		}
		review = append(review, seen)
	}
	return h.state.View().Revision, review
}

// getReady does what the page advises until the install may start. It gives up once the engine has written disks.
func (h *history) getReady() bool {
	h.until(func() bool {
		for _, m := range h.machines {
			switch r := h.row(m); {
			case !r.Included && h.IntN(2) == 0:
				h.patch(m, object{"included": true})
			case !r.Included, r.Disk == nil && m.index == mistyped && !m.chosen:
				h.patch(m, object{"included": true, "replaces": h.plan.Hosts[mistyped].Hostname})
			case r.Disk == nil:
				m.chosen = h.patch(m, object{"disk_id": h.anyDisk()})
			default:
				for _, e := range r.Effects {
					if e.Fate == "in-the-way" {
						h.patch(m, object{"clear": object{e.Disk.Path: true}})
					}
				}
			}
		}
		return h.state.View().CanInstall || h.under.over()
	})
	return h.state.View().CanInstall
}

func (h *history) patch(m *computer, body object) bool {
	var patch api.HostPatch
	h.convert(body, &patch)
	err := h.state.PatchHost(fleet.ID(m.index), patch, time.Now())
	h.Log("host", m.index, body, err)
	h.count("edit after a failure", err == nil && h.attempt != "")
	return err == nil
}

func (h *history) anyMachine() *computer { return h.machines[h.IntN(len(h.machines))] }

func (h *history) anyDisk() string { return "/dev/" + driveName(h.IntN(drivesEach)) }

func (h *history) edit() {
	if m := h.anyMachine(); h.IntN(2) == 0 {
		m.chosen = h.patch(m, object{"disk_id": h.anyDisk()}) || m.chosen
	} else {
		h.patch(m, object{"hostname": fmt.Sprint("name-", h.Uint32())})
	}
}

// reboot leaves out the rendezvous host, whose reboot ends the service.
func (h *history) reboot() {
	m := h.machines[1+h.IntN(len(h.machines)-1)]
	h.Log("host", m.index, "reboots")
	h.count("reboot in an attempt", h.running())
	h.under.powerOff(m)
	turn := 1 + h.IntN(drivesEach-1)
	m.drives = slices.Concat(m.drives[turn:], m.drives[:turn])
	m.boot()
	h.under.powerOn(m)
}

func (h *history) cutLink() {
	m := h.anyMachine()
	h.Log("host", m.index, "loses its link")
	m.cut = true
}

func (h *history) restart() {
	h.Log("the service restarts")
	var saved state.Saved
	h.convert(h.state.Saved, &saved)
	var err error
	if h.state, err = state.Restore(h.plan, saved, time.Now()); err != nil {
		h.Fatal(err)
	}
	h.under.restart()
}

func (h *history) fail() { h.under.fail(h.anyMachine()) }

func (h *history) cancel() { h.Log("cancel:", h.state.Cancel(time.Now())) }
