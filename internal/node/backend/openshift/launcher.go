package openshift

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	machine "agentgen/internal/node/host"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// launcher brings the engine's containers up on the rendezvous host, and keeps them up.
// Each of its steps finds the work of an earlier process done, and leaves it alone.
type launcher struct {
	sys *system
	// plan is for the running launcher alone, which replaces it once it has the release's digest.
	plan   *plan.Plan
	board  *board
	puller puller
	client *client

	// inUse is set if an install had begun before this launcher, whose engine must then be left alone.
	inUse bool

	running atomic.Bool
	ended   sync.WaitGroup
	// replaced is set once an engine with other settings has been stopped.
	replaced atomic.Bool
	// bootstrapMAC is set from outside, once the rendezvous host has reported.
	bootstrapMAC atomic.Pointer[string]
	// release is set once the payload has been read, and launched once the engine has answered.
	release  atomic.Pointer[payload]
	launched atomic.Bool
}

// start runs the launcher in the background until ctx ends, unless it is running.
func (l *launcher) start(ctx context.Context) {
	if l.running.CompareAndSwap(false, true) {
		l.ended.Go(func() {
			defer l.running.Store(false)
			l.run(ctx)
		})
	}
}

func (l *launcher) run(ctx context.Context) {
	l.checkFIPS()
	for _, step := range []func(context.Context) bool{l.pinRelease, l.readRelease, l.pullService, l.configure} {
		for !step(ctx) {
			if !sleep(ctx, l.sys.retry) {
				return
			}
		}
	}
	l.supervise(ctx)
}

func (l *launcher) checkFIPS() {
	enabled, _ := os.ReadFile(l.sys.path("/proc/sys/crypto/fips_enabled"))
	if l.plan.Cluster.FIPS && strings.TrimSpace(string(enabled)) != "1" {
		l.board.set(advisory(failed(checkFIPS,
			"The cluster is to use FIPS, but the rendezvous host is not in FIPS mode, so the engine's installer may refuse it.",
			"Boot the hosts with the kernel argument fips=1.")))
	}
}

func (l *launcher) readRelease(ctx context.Context) bool {
	image := l.plan.Release.Image
	if l.release.Load() != nil {
		return l.accept(l.release.Load())
	}
	if !l.puller.pull(ctx, checkRelease, "the release", image) {
		return false
	}
	pl, err := readPayload(ctx, l.sys, l.plan)
	if err != nil {
		l.board.set(failed(checkRelease, fmt.Sprintf("Cannot read %s as an OpenShift release: %v.", image, err),
			"Name a release image, and run agentgen apply."))
		return false
	}
	l.release.Store(pl)
	return l.accept(pl)
}

// accept reports whether the release can install the plan, and shows each gap between them.
func (l *launcher) accept(pl *payload) bool {
	usable := true
	for _, gap := range append(pl.Gaps(l.plan), l.baseGaps(pl)...) {
		c := failed(strings.TrimSuffix(gap.Code+":"+gap.Field, ":"), sentence(gap.Message), sentence(gap.Fix))
		c.Advisory = !gap.Blocks
		l.board.set(c)
		usable = usable && !gap.Blocks
	}
	if missing := pl.missingImages(); usable && len(missing) > 0 {
		l.board.set(failed(checkRelease, fmt.Sprintf("OpenShift %s lacks the engine's images %s.", pl.version, strings.Join(missing, ", ")),
			"Name them under engine.images in agentgen.yaml and run agentgen apply."))
		return false
	}
	l.board.set(passed(checkRelease, fmt.Sprintf("The release is OpenShift %s.", pl.version)))
	return usable
}

// baseGaps compares the ISO that this host booted with the release, if the build could not: it had only a digest, or no base.
func (l *launcher) baseGaps(pl *payload) []engine.Gap {
	m := &machine.Machine{Root: l.sys.root}
	base := engine.ParseBase(m.LiveLabel())
	overrides, _ := engine.ReadOverrides(&l.plan.Cluster) // Overrides that do not parse stop the registration.
	if gap, found := base.Gap(pl.version, overrides.OSImageStream); found && base.System != "" && (l.plan.Release.Version == "" || m.Generic()) {
		return []engine.Gap{gap}
	}
	return nil
}

// sentence turns a finding's phrase into a check's sentence. A phrase that starts with a field's name keeps its case.
func sentence(phrase string) string {
	for _, word := range []string{"the ", "use ", "install ", "if ", "name ", "give ", "leave "} {
		if strings.HasPrefix(phrase, word) {
			return strings.ToUpper(phrase[:1]) + phrase[1:] + "."
		}
	}
	return phrase + "."
}

func (l *launcher) pullService(ctx context.Context) bool {
	if !l.puller.pull(ctx, checkServiceImage, "the engine", l.release.Load().images[engine.ServiceTag]) {
		return false
	}
	l.board.set(passed(checkServiceImage, "The engine's image is on the rendezvous host."))
	return true
}

func (l *launcher) configure(ctx context.Context) bool {
	for l.bootstrapMAC.Load() == nil {
		l.board.set(pending(checkRunning, "The engine starts once the rendezvous host has reported its interfaces."))
		if !sleep(ctx, l.sys.poll) {
			return false
		}
	}
	mac := *l.bootstrapMAC.Load()
	err := l.dropStale(ctx, mac)
	if err == nil {
		err = l.writeFiles(l.release.Load(), mac)
	}
	if err == nil {
		err = l.sys.installUnits(ctx, dbUnit, serviceUnit)
	}
	if err == nil {
		err = l.startUnits(ctx)
	}
	if err != nil {
		l.board.set(failed(checkRunning, fmt.Sprintf("Cannot start the engine: %v.", err), "See the rendezvous host's journal."))
		return false
	}
	l.board.set(pending(checkRunning, "The engine is starting."))
	return true
}

func (l *launcher) writeFiles(pl *payload, bootstrapMAC string) error {
	for name, content := range l.plan.Auth.ClusterTLS {
		if err := l.sys.write(path.Join(tlsDir, path.Base(name)), []byte(content), 0o600); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(l.sys.path(tlsDir), 0o700); err != nil {
		return err
	}
	if err := l.sys.write(caBundle, l.trustedCAs(&l.plan.Cluster), 0o644); err != nil {
		return err
	}
	containers := map[string]string{"IMAGE": pl.images[engine.ServiceTag], "MIRRORS": ""}
	if len(l.plan.Cluster.Mirrors) > 0 {
		containers["MIRRORS"] = "--volume=/etc/containers:/etc/containers"
	}
	if err := l.sys.writeUnitEnv(containersEnv, containers); err != nil {
		return err
	}
	return l.sys.writePodmanEnv(serviceEnv, serviceEnvironment(l.plan, pl, l.sys.port, bootstrapMAC))
}

// trustedCAs is the service's trust store. With mirrors the engine copies all of it into the cluster's
// additionalTrustBundle, so then it is the user's bundle alone.
func (l *launcher) trustedCAs(c *plan.Cluster) []byte {
	if len(c.Mirrors) > 0 && c.TrustBundle != "" {
		return []byte(c.TrustBundle)
	}
	// A host without the file trusts the user's bundle only.
	hosts, _ := os.ReadFile(l.sys.path("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"))
	return append(hosts, "\n"+c.TrustBundle...)
}

// startUnits starts what is not running. A new database is empty, and only a new service creates its tables.
func (l *launcher) startUnits(ctx context.Context) error {
	verb := "start"
	if l.sys.stopped(ctx, dbUnit) {
		verb = "restart"
	}
	_, err := l.sys.run(ctx, "systemctl", verb, dbUnit, serviceUnit)
	return err
}

// supervise looks at the units only while the engine gives no answer.
func (l *launcher) supervise(ctx context.Context) {
	heard := time.Now()
	for ctx.Err() == nil {
		err := l.client.probe(ctx)
		if err == nil {
			heard = time.Now()
			l.board.set(passed(checkRunning, "The engine is running."))
			l.launched.Store(true)
		} else if l.revive(ctx, err, time.Since(heard)) {
			heard = time.Now()
			sleep(ctx, l.sys.retry)
		}
		sleep(ctx, l.sys.poll)
	}
}

// revive reports whether it started anything.
func (l *launcher) revive(ctx context.Context, cause error, silent time.Duration) bool {
	const fix = "It is being started again. If this lasts, read the engine's logs: agentgen gather."
	for _, part := range []struct{ unit, name string }{{dbUnit, "The engine's database"}, {serviceUnit, "The engine"}} {
		if !l.sys.stopped(ctx, part.unit) {
			continue
		}
		message := fmt.Sprintf("%s stopped. Its last words: %s", part.name, l.sys.lastWords(ctx, part.unit))
		if err := l.startUnits(ctx); err != nil {
			message += fmt.Sprintf(" Starting it failed: %v.", err)
		}
		l.board.set(failed(checkRunning, message, fix))
		return true
	}
	if silent > l.sys.silence {
		_, err := l.sys.run(ctx, "systemctl", "restart", serviceUnit)
		l.board.set(failed(checkRunning, fmt.Sprintf("The engine has given no answer for %v: %v.", l.sys.silence, cause), fix))
		return err == nil
	}
	if ctx.Err() == nil && !l.board.failing(checkRunning) && (l.launched.Load() || refusalOf(cause) != nil) {
		l.board.set(failed(checkRunning, fmt.Sprintf("The engine is running but does not answer properly: %v.", cause), ""))
	}
	return false
}
