//go:build linux

package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
	"agentgen/test/fleet"
)

const (
	// serviceDirVariable makes the test binary a service, with the plan in that directory and a listener as file 3.
	serviceDirVariable = "AGENTGEN_TEST_SERVICE_DIR"
	openPages          = 20
	memoryLimitMiB     = 150
	samples            = 40
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(serviceDirVariable); dir != "" {
		fmt.Fprintln(os.Stderr, serveAlone(dir))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func serveAlone(dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, "plan.json"))
	if err != nil {
		return err
	}
	p, err := plan.Decode(text)
	if err != nil {
		return err
	}
	server, err := New(Config{Plan: p, Backend: &fleet.Backend{}, StateDir: dir, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		return err
	}
	return server.Serve(context.Background(), listener)
}

// startAlone runs the service in a process of its own, and returns its ID.
func (r *rig) startAlone() int {
	check(r.t, os.WriteFile(filepath.Join(r.dir, "plan.json"), []byte(jsonText(r.plan)), 0o600))
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(r.t, err)
	defer listener.Close()
	file, err := listener.File()
	check(r.t, err)
	defer file.Close()
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = append(os.Environ(), serviceDirVariable+"="+r.dir), []*os.File{file}, os.Stderr
	check(r.t, cmd.Start())
	r.stop = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	r.t.Cleanup(r.stop)
	r.connect(listener.Addr().String())
	return cmd.Process.Pid
}

// simulateHost reports on its own connection as often as it is told to, with something new each time.
func (r *rig) simulateHost(ctx context.Context, i int) {
	client := r.client(r.plan.Auth.HostToken)
	defer client.Close()
	wait := time.Duration(i) * 10 * time.Millisecond
	for round := 0; ; round++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		report := fleet.Report(i, time.Now())
		report.Checks[1].Message, report.Work.Percent = fmt.Sprintf("The gateway answers in %d ms.", round), round%100
		orders, err := client.Report(ctx, report)
		if err != nil && ctx.Err() == nil {
			r.t.Error(err)
			return
		}
		wait = time.Duration(orders.NextReportMillis) * time.Millisecond
	}
}

// simulatePage asks for updates as often as the page does.
func (r *rig) simulatePage(ctx context.Context) {
	r.call("GET /", "").want(r.t, http.StatusOK)
	for frame := ""; ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		frame = r.update(frame).Frame
	}
}

var operations = []struct {
	name string
	do   func(r *rig, round int)
}{
	{"report", func(r *rig, _ int) { r.report(0) }},
	{"edit", func(r *rig, round int) {
		r.call("PATCH "+v2HostOne, fmt.Sprintf(`{"host_name":"name-%d"}`, round)).want(r.t, http.StatusCreated)
	}},
	{"page", func(r *rig, _ int) { r.call("GET /", "").want(r.t, http.StatusOK) }},
	{"overview", func(r *rig, _ int) { r.call("GET "+api.OverviewPath, "").want(r.t, http.StatusOK) }},
	{"cluster", func(r *rig, _ int) { r.call("GET "+v2Cluster, "").want(r.t, http.StatusOK) }},
}

// measureFleet takes a fleet through discovery and into an install. It returns each operation's median latency,
// and the service's peak resident memory.
func measureFleet(b *testing.B, hosts int) (median map[string]time.Duration, peakMiB float64) {
	r := newRig(b, fleet.Plan(3, hosts-3))
	pid := r.startAlone()
	defer r.stop()
	ctx, cancel := context.WithCancel(b.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer cancel()
	for range openPages {
		load.Go(func() { r.simulatePage(ctx) })
	}
	for i := range hosts {
		load.Go(func() { r.simulateHost(ctx, i) })
	}
	r.waitPhase(api.PhaseReady)

	median = map[string]time.Duration{}
	for _, operation := range operations {
		times := make([]time.Duration, samples)
		for round := range times {
			time.Sleep(50 * time.Millisecond) // so that the hosts have changed something, and no cache answers
			start := time.Now()
			operation.do(r, round)
			times[round] = time.Since(start)
		}
		slices.Sort(times)
		median[operation.name] = times[samples/2]
	}
	check(b, r.operator.Install(ctx, r.overview()))
	time.Sleep(10 * time.Second) // every row changes, twice over

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(b, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(peak, &kib)
	check(b, err)
	return median, kib / 1024
}

// BenchmarkFleet compares 500 hosts with 50, each with 20 open pages. A growth of 10 is linear.
func BenchmarkFleet(b *testing.B) {
	for b.Loop() {
		small, smallMiB := measureFleet(b, 50)
		large, largeMiB := measureFleet(b, 500)
		for name := range large {
			b.ReportMetric(small[name].Seconds()*1000, name+"-ms@50")
			b.ReportMetric(large[name].Seconds()*1000, name+"-ms@500")
			b.ReportMetric(float64(large[name])/float64(small[name]), name+"-growth")
		}
		b.ReportMetric(smallMiB, "peak-MiB@50")
		b.ReportMetric(largeMiB, "peak-MiB@500")
		if largeMiB >= memoryLimitMiB {
			b.Errorf("the service took %.0f MiB", largeMiB)
		}
	}
	b.ReportMetric(0, "ns/op")
}
