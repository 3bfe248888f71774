package cluster

import (
	"maps"
	"slices"

	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// RunningPos is the position of whatever was read from a running cluster.
var RunningPos = diag.Pos{File: "the running cluster"}

// Running is what a cluster that runs already says of itself, for the hosts that are to join it.
type Running struct {
	// Cluster has no replicas, and the architecture of the control plane.
	Cluster plan.Cluster
	Release plan.Release
	Join    plan.Join
	// MultiArchitecture is set when the release serves nodes of any architecture.
	MultiArchitecture bool
	// WorkerConfigs holds the Ignition config in each MachineConfig of the workers, by its name. It is nil if they may not be read.
	WorkerConfigs map[string]plan.Secret
}

// joinRunning puts the running cluster into p, with what the files say of the new hosts.
func (c *Cluster) joinRunning(p *plan.Plan) {
	own := p.Cluster
	p.Cluster, p.Join = c.Running.Cluster, c.Running.Join
	p.Cluster.Architecture, p.Cluster.Workers = own.Architecture, own.Workers
	p.Cluster.SSHKeys = own.SSHKeys
	for _, key := range c.Running.Cluster.SSHKeys {
		if !slices.Contains(own.SSHKeys, key) {
			p.Cluster.SSHKeys = append(p.Cluster.SSHKeys, key)
		}
	}
	if len(own.NTPSources) > 0 {
		p.Cluster.NTPSources = own.NTPSources
	}
	if p.Cluster.Proxy.Set() {
		p.Cluster.Proxy.NoProxy = p.Cluster.NoProxyFor(p.RendezvousIP)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Running.WorkerConfigs)) {
		for _, device := range wipedDevices([]byte(c.Running.WorkerConfigs[name])) {
			p.Wipes = append(p.Wipes, plan.Wipe{Role: plan.Worker, Device: device, Source: "The cluster's MachineConfig " + name})
		}
	}
}
