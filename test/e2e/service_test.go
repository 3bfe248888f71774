//go:build linux

package e2e

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"agentgen/internal/node/backend"
	"agentgen/internal/node/server"
	"agentgen/internal/node/state"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/isotest"
)

// rehearsal is the real service, with the plan from a real image, made-up hosts and a back end that the test steers.
type rehearsal struct {
	dir, address string
	plan         *plan.Plan
	stop         func()

	mu     sync.Mutex
	intent backend.Intent
	status backend.Status
}

func rehearse(t *testing.T, address string, args ...string) *rehearsal {
	t.Helper()
	return rehearseIn(t, copyCase(t, "ok-compact"), address, args...)
}

func rehearseIn(t *testing.T, dir, address string, args ...string) *rehearsal {
	t.Helper()
	return rehearseImage(t, dir, createImage(t, dir, isotest.File(t, isotest.Options{}), args...), address)
}

func rehearseImage(t *testing.T, dir, iso, address string) *rehearsal {
	t.Helper()
	r := &rehearsal{dir: dir}
	files, _ := carried(t, iso)
	var err error
	r.plan, err = plan.Decode(files[plan.Path])
	check(t, err)
	service, err := server.New(server.Config{
		Plan: r.plan, Backend: r, StateDir: t.TempDir(), Log: slog.New(slog.NewTextHandler(io.Discard, nil)),
		Timing: state.Timing{Report: 50 * time.Millisecond, Settle: time.Millisecond},
	})
	check(t, err)
	listener, err := net.Listen("tcp", address)
	check(t, err)
	r.address = listener.Addr().String()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = service.Serve(ctx, listener) })
	r.stop = func() { cancel(); running.Wait() }
	t.Cleanup(r.stop)
	return r
}

func (r *rehearsal) Step(_ context.Context, in backend.Intent) backend.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intent = in
	if in.Attempt == "" {
		return backend.Status{Phase: api.PhaseReady}
	}
	if in.Attempt != r.status.Attempt {
		r.status = backend.Status{Phase: api.PhaseInstalling, Attempt: in.Attempt}
	}
	return r.status
}

func (r *rehearsal) Logs(context.Context) map[string][]byte {
	return map[string][]byte{"engine.log": []byte("pulled with " + string(r.plan.Cluster.PullSecret))}
}

// steer waits for an attempt to be under way, and sets what the back end says of it.
func (r *rehearsal) steer(t *testing.T, phase api.Phase, message string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		r.mu.Lock()
		if r.status.Phase == api.PhaseInstalling {
			r.status.Phase, r.status.Message = phase, message
			r.mu.Unlock()
			return
		}
		r.mu.Unlock()
	}
	t.Fatal("no install is under way")
}

// boot has a listed host report until the test ends, with journal as its log.
func (r *rehearsal) boot(t *testing.T, index int, journal string, changes ...func(*api.Report)) {
	t.Helper()
	client, err := api.NewClient(r.address, r.plan.Auth.TLSCert, r.plan.Auth.HostToken)
	check(t, err)
	listed := r.plan.Hosts[index]
	report := api.Report{HostID: uuid.NewString(), BootID: "first", Inventory: api.Inventory{
		Hostname: listed.Hostname,
		CPU:      api.CPU{Count: 8, Architecture: "x86_64"}, Memory: api.Memory{PhysicalBytes: 32 << 30, UsableBytes: 32 << 30},
		Interfaces: []api.Interface{{Name: "eno1", MACAddress: listed.Interfaces[0].MAC, IPv4Addresses: []string{listed.Addresses[0].String()}}},
	}}
	for _, name := range []string{"vda", "vdb"} {
		report.Inventory.Disks = append(report.Inventory.Disks, api.Disk{
			ID: fmt.Sprintf("/dev/disk/by-id/%s-%d", name, index), Name: name, Path: "/dev/" + name, SizeBytes: 500e9,
			DriveType: "SSD", Eligibility: api.Eligibility{Eligible: true},
		})
	}
	for _, change := range changes {
		change(&report)
	}
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			report.Time = time.Now()
			if orders, err := client.Report(t.Context(), report); err == nil && orders.SendLogs != "" {
				report.Logs = &api.Logs{Request: orders.SendLogs, Journal: journal}
			}
		}
	}()
}
