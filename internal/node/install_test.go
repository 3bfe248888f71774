//go:build unix

package node

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentgen/internal/node/console"
	"agentgen/internal/node/host"
	"agentgen/internal/shared/api"
	"agentgen/test/fakehost"
)

func TestKillsAndCutLinksLoseNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	o := r.awaitPhase(api.PhaseReady)
	if err := r.operator.Load().PatchHost(t.Context(), row(o, 1).ID, api.HostPatch{Hostname: new("renamed"), DiskID: new("/dev/sdb")}); err != nil {
		t.Fatal(err)
	}
	r.killService()
	r.killAgent(1)
	r.hosts[2].cut.Store(true)
	r.await("the cut to block the install", func(o *api.Overview) bool { return !row(o, 2).Connected && !o.CanInstall })
	fakehost.Eventually(t, "the console to tell of the cut", func() bool {
		return strings.Contains(r.hosts[2].Read(console.StatusIssue), "Cannot report to the rendezvous host: no route to host.")
	})
	r.hosts[2].cut.Store(false)
	r.expectWrites("", "", "")

	r.hosts[1].deaf.Store(true)
	r.install()
	r.killService()
	r.settle()
	r.hosts[1].deaf.Store(false)
	r.awaitHalfway()
	r.killAgent(0)
	r.killAgent(1)
	r.killService()
	r.hosts[2].cut.Store(true)
	r.hosts[1].stopAgent()
	r.endWrites(succeed, succeed, succeed)
	r.startAgent(1)
	r.await("two finished writes", func(o *api.Overview) bool { return strings.Contains(o.Message, "2 of 3") })
	r.killService()
	if r.settle(); len(r.rebooted()) > 0 {
		t.Fatalf("%v rebooted before every disk was known to be written", r.rebooted())
	}

	// The rendezvous host must stay for a host that has not heard that it may reboot.
	r.hosts[2].deaf.Store(true)
	r.hosts[2].cut.Store(false)
	fakehost.Eventually(t, "the first reboot", func() bool { return len(r.rebooted()) > 0 })
	r.killService()
	r.settle()
	r.hosts[2].deaf.Store(false)
	r.awaitReboots()
	r.expectWrites("sda", "sdb", "sda")

	args := regexp.MustCompile(`^install --offline --ignition-file (\S+) --copy-network --append-karg (\S+) /dev/sdb\n$`).FindStringSubmatch(r.hosts[1].Read("/bin/writes"))
	if args == nil || args[2] != host.InstallMark(r.plan) {
		t.Fatalf("the arguments are %s", r.hosts[1].Read("/bin/writes"))
	}
	merged := regexp.MustCompile(`base64,([^"]+)`).FindStringSubmatch(r.hosts[1].Read(strings.TrimPrefix(args[1], r.hosts[1].Root)))
	if config, _ := base64.StdEncoding.DecodeString(merged[1]); !strings.Contains(string(config), base64.StdEncoding.EncodeToString([]byte("renamed\n"))) {
		t.Errorf("the new hostname is not in %s", config)
	}
}

func TestFailedWriteIsRetriedAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	r.install()
	r.awaitHalfway()
	r.endWrites(succeed, failIO)
	o := r.awaitPhase(api.PhaseFailed)
	const words = "node-1: coreos-installer failed (exit status 1): Error: decoding and writing image Caused by: Input/output error (os error 5)"
	if !strings.Contains(o.Message, words) || row(o, 1).Status != "error" {
		t.Errorf("the failure is told as %q, with %+v", o.Message, row(o, 1))
	}
	fakehost.Eventually(t, "the console to tell of the failure", func() bool { return strings.Contains(r.hosts[1].Read(console.StatusIssue), "The install failed") })
	r.killAgent(1)
	r.killService()
	r.settle()
	r.expectWrites("sda", "sda", "sda")

	if err := r.operator.Load().PatchHost(t.Context(), row(o, 1).ID, api.HostPatch{DiskID: new("/dev/sdb")}); err != nil {
		t.Fatal(err)
	}
	r.hosts[1].Write("/bin/ending", "")
	r.install() // The third host is still busy with the first attempt.
	r.settle()
	r.endWrites(succeed, succeed, succeed)
	r.awaitReboots()
	r.expectWrites("sda", "sda+sdb", "sda")
}

func TestAfterAFailureOnlyANewReviewWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	o := r.awaitPhase(api.PhaseReady)
	patch := func(i int, patch api.HostPatch) {
		t.Helper()
		if err := r.operator.Load().PatchHost(t.Context(), row(o, i).ID, patch); err != nil {
			t.Fatal(err)
		}
	}
	r.hosts[2].deaf.Store(true)
	r.endWrites(succeed)
	r.install()
	r.await("one finished write", func(o *api.Overview) bool { return strings.Contains(o.Message, "1 of 3") })
	r.endWrites(succeed, failIO)
	r.awaitPhase(api.PhaseFailed)
	patch(2, api.HostPatch{Hostname: new("renamed")})
	r.settle()
	r.hosts[2].deaf.Store(false)
	r.settle()
	r.expectWrites("sda", "sda", "")
	if n := api.CountErased(r.awaitPhase(api.PhaseFailed).Hosts); n != 2 {
		t.Errorf("the review counts %d disks to be erased", n)
	}

	patch(0, api.HostPatch{DiskID: new("/dev/sdb")})
	r.await("the written disk to block", func(o *api.Overview) bool { return len(o.Blockers) == 1 && o.Blockers[0].ID == "boot-label" })
	patch(0, api.HostPatch{Clear: map[string]bool{"/dev/sda": true}})
	r.endWrites(succeed, succeed, succeed)
	r.install()
	r.awaitReboots()
	r.expectWrites("sda+sdb", "sda+sda", "sda")
	if wipes := r.hosts[0].Calls("wipefs"); !slices.Equal(wipes, []string{"wipefs --all --force /dev/sda", "wipefs --all --force /dev/sdb /dev/sda"}) {
		t.Errorf("the first host ran %q", wipes)
	}
}

func TestCancelRebootsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	r.install()
	r.awaitHalfway()
	if err := r.operator.Load().Cancel(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.awaitPhase(api.PhaseCancelled)
	r.endWrites(succeed, succeed, succeed)
	if r.settle(); len(r.rebooted()) > 0 {
		t.Fatalf("%v rebooted", r.rebooted())
	}
	r.install()
	r.awaitReboots()
	r.expectWrites("sda", "sda", "sda")
}

// powerCycle boots a host into the image again.
func (r *rig) powerCycle(i int) {
	r.hosts[i].stopAgent()
	r.hosts[i].Reboot()
	r.hosts[i].cut.Store(false)
}

func TestHostThatRestartsIsNotWrittenAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	r.awaitHalfway()
	r.endWrites("", succeed)
	r.await("one finished write", func(o *api.Overview) bool { return strings.Contains(o.Message, "1 of 3") })
	r.powerCycle(1)
	r.startAgent(1)
	r.await("advice to eject", func(o *api.Overview) bool { return strings.Contains(row(o, 1).Detail, "Eject the image") })

	r.hosts[2].stopAgent()
	r.hosts[2].Write("/bin/ending", "exit 1")
	fakehost.Eventually(t, "the writer to end", func() bool { return r.hosts[2].Read("/var/lib/agentgen/os-worker/1/result.json") != "" })
	r.powerCycle(2)
	r.startAgent(2)
	if o := r.awaitPhase(api.PhaseFailed); !strings.Contains(o.Message, "node-2: The host restarted before its disk was written.") {
		t.Error(o.Message)
	}
	r.settle()
	r.expectWrites("sda", "sda", "sda")
}

func TestAutoInstallSparesFinishedHosts(t *testing.T) {
	t.Parallel()
	r := newRig(t, true)
	r.endWrites(succeed, succeed, succeed)
	r.awaitReboots()
	r.stopService()
	for i, h := range r.hosts {
		r.powerCycle(i)
		h.AddBootPartition("sda", "rw "+host.InstallMark(r.plan))
	}
	r.startService()
	for i := range r.hosts {
		r.startAgent(i)
	}
	r.awaitPhase(api.PhaseReady)
	r.settle()
	if o := r.awaitPhase(api.PhaseReady); row(o, 1).InstalledOn != "/dev/sda" {
		t.Errorf("got %+v", row(o, 1))
	}
	r.expectWrites("sda", "sda", "sda")
}

func TestJournalsAndPairingCode(t *testing.T) {
	t.Parallel()
	r := newRig(t, false)
	r.awaitPhase(api.PhaseReady)
	var archive bytes.Buffer
	if err := r.operator.Load().Logs(t.Context(), &archive); err != nil {
		t.Fatal(err)
	}
	unzipped, err := gzip.NewReader(&archive)
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(unzipped); !bytes.Contains(text, []byte("the journal of host 2")) {
		t.Error("a host's journal is not in the logs")
	}
	if r.settle(); len(r.hosts[2].Calls("journalctl")) != 1 {
		t.Errorf("one request ran %q", r.hosts[2].Calls("journalctl"))
	}
	code := regexp.MustCompile(`^Code: +\w{4}-\w{4} `)
	fakehost.Eventually(t, "the pairing code", func() bool { return code.MatchString(r.hosts[0].Read(console.PairingIssue)) })
}
