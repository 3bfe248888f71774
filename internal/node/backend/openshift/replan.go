package openshift

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/keyfile"
	"agentgen/internal/shared/plan"
)

// settingsFile holds the fingerprint of the settings that the engine was started with.
const settingsFile = configDir + "/settings.sha256"

// replanner gives each plan a reconciler of its own. To the engine that is like a restart of the service.
type replanner struct {
	stateDir string
	sys      *system
	current  atomic.Pointer[reconciler]
	// of is what current was made for, and launching the context of its launcher.
	of        planned
	launching context.Context
	stop      context.CancelFunc
}

type planned struct {
	plan     *plan.Plan
	repaired bool
}

func newReplanner(p *plan.Plan, stateDir string, sys *system) *replanner {
	r := &replanner{stateDir: stateDir, sys: sys, of: planned{plan: p}}
	r.current.Store(newReconciler(p, stateDir, sys.under(p)))
	return r
}

// Step implements backend.Backend.
func (r *replanner) Step(ctx context.Context, in backend.Intent) backend.Status {
	if wanted := (planned{in.Plan, in.Repaired}); in.Plan != nil && wanted != r.of {
		if r.stop != nil {
			r.stop()
			r.current.Load().launcher.ended.Wait()
		}
		r.of, r.stop = wanted, nil
		r.current.Store(newReconciler(wanted.forEngine(), r.stateDir, r.sys.under(in.Plan)))
	}
	if r.stop == nil || r.launching.Err() != nil {
		r.launching, r.stop = context.WithCancel(ctx)
	}
	return r.current.Load().Step(r.launching, in)
}

// Logs implements backend.Backend.
func (r *replanner) Logs(ctx context.Context) map[string][]byte { return r.current.Load().Logs(ctx) }

// forEngine keeps the files' network documents from the engine once the hosts run something else.
func (p planned) forEngine() *plan.Plan {
	if !p.repaired {
		return p.plan
	}
	out := *p.plan
	out.Hosts = append(slices.Clone(out.Hosts), plainHost)
	for i := range p.plan.Hosts {
		out.Hosts[i].NetworkYAML = ""
	}
	return &out
}

// fingerprint covers all that the engine is told only once. The hosts' names, roles and disks, and the VIPs, are
// compared with the engine's at every step.
func fingerprint(p *plan.Plan, bootstrapMAC string) string {
	told := *p
	told.Hosts, told.AutoInstall, told.Wipes, told.Secrets = nil, false, nil, nil
	told.Cluster.APIVIPs, told.Cluster.IngressVIPs, told.NoConsoleForm = nil, nil, false
	data, _ := json.Marshal([]any{told, staticNetworks(p), nameServers(p), bootstrapMAC}) // A plan holds only what JSON can.
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// nameServers lists those of all hosts. A container keeps the resolv.conf that it started with, so the engine and its
// agents must start again when they change.
func nameServers(p *plan.Plan) (list string) {
	for _, h := range slices.Concat(p.Hosts, p.Unlisted) {
		for _, k := range h.Keyfiles {
			f := keyfile.Parse(k.Name, string(k.Content))
			if servers := f.Get("ipv4", "dns") + f.Get("ipv6", "dns"); servers != "" {
				list += " " + servers
			}
		}
	}
	return list
}

// dropStale stops an engine that was started with other settings. Its database goes with it, so all is registered afresh.
func (l *launcher) dropStale(ctx context.Context, bootstrapMAC string) error {
	want := fingerprint(l.plan, bootstrapMAC)
	if was, err := os.ReadFile(l.sys.path(settingsFile)); err == nil && string(was) != want && !l.inUse {
		if _, err := l.sys.run(ctx, "systemctl", "stop", serviceUnit, dbUnit); err != nil {
			return err
		}
		l.replaced.Store(true)
	}
	return l.sys.write(settingsFile, []byte(want), 0o600)
}
