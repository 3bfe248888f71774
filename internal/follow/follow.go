// Package follow watches an install from the workstation: through the service on the rendezvous host while that
// lives, and through the new cluster's Kubernetes API once that answers.
package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"agentgen/internal/follow/kube"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/plan"
)

// Stage is how far the install has come, as far as can be seen.
type Stage string

// The stages. Unreachable means that neither API answers, which says nothing of success or failure.
const (
	Unreachable   Stage = "unreachable"
	Preparing     Stage = "preparing"
	Bootstrapping Stage = "bootstrapping"
	Finishing     Stage = "finishing"
	Complete      Stage = "complete"
	Failed        Stage = "failed"
)

// Status is one look at both APIs. Each is either present or has an error, except that the os mode has no cluster.
type Status struct {
	Stage        Stage         `json:"stage"`
	Summary      string        `json:"summary"`
	Service      *api.Overview `json:"service,omitempty"`
	ServiceError string        `json:"service_error,omitempty"`
	Cluster      *Cluster      `json:"cluster,omitempty"`
	ClusterError string        `json:"cluster_error,omitempty"`
	// AbsentNodes are the hosts that should be nodes and are not yet.
	AbsentNodes []string `json:"absent_nodes,omitempty"`
	// Joining takes the place of Cluster when nodes are added.
	Joining *Joining `json:"joining,omitempty"`

	// refused is the service's answer to a wrong token, and fatal any other failure that waiting cannot mend.
	refused, fatal error
}

// Follower looks at one install.
type Follower struct {
	// Service may be nil when auth/ was not made by agentgen.
	Service *api.Client
	// Kube is nil in the os mode.
	Kube *kube.Client
	// Hostnames are those of the listed hosts. The service's own replace them once it has been seen.
	Hostnames []string
	// Interval is the time between two looks.
	Interval time.Duration
	// Approve lets a look approve the certificate requests of added nodes.
	Approve bool

	// nodesDir is set when nodes are added, and holds what is known of them. kubeErr says why Kube is then nil.
	nodesDir string
	kubeErr  error
	approved []string
	// authDir, if set, is told when its cluster is seen installed.
	authDir string

	// record, if set, keeps the as-built record during a wait.
	record func(context.Context, Status)
	// last is the service's latest answer.
	last *api.Overview
}

// Look asks both APIs once.
func (f *Follower) Look(ctx context.Context) Status {
	var s Status
	var serviceErr, clusterErr error
	var wg sync.WaitGroup
	if f.Service != nil {
		wg.Go(func() { s.Service, serviceErr = f.Service.Overview(ctx) })
	}
	if f.Kube != nil && f.nodesDir == "" && (f.last == nil || f.last.Mode.CreatesCluster()) {
		wg.Go(func() { s.Cluster, clusterErr = readCluster(ctx, f.Kube) })
	}
	wg.Wait()

	if s.Service != nil {
		f.remember(s.Service)
	} else if serviceErr != nil {
		s.ServiceError = serviceErr.Error()
		if refusal, ok := errors.AsType[*api.Refusal](serviceErr); ok && (refusal.Status == 401 || refusal.Status == 403) {
			s.refused = serviceErr
		}
	}
	if s.Cluster != nil {
		for _, name := range f.Hostnames {
			if !slices.ContainsFunc(s.Cluster.Nodes, func(n Component) bool { return plan.SameHost(n.Name, name) }) {
				s.AbsentNodes = append(s.AbsentNodes, name)
			}
		}
	} else if clusterErr != nil {
		s.ClusterError = clusterErr.Error()
	}
	if f.nodesDir != "" {
		f.lookAtJoin(ctx, &s)
		return s
	}
	if s.Stage, s.Summary = f.judge(&s); s.Cluster != nil && s.Stage == Complete && f.authDir != "" {
		_ = secrets.MarkInstalled(ctx, f.authDir) // It only brings a hint.
	}
	return s
}

func (f *Follower) remember(o *api.Overview) {
	f.last, f.Hostnames = o, nil
	for _, h := range o.Hosts {
		if h.Included && h.Hostname != "" {
			f.Hostnames = append(f.Hostnames, h.Hostname)
		}
	}
}

// judge lets the cluster speak first once it stands by itself, since the service then has no more to say.
func (f *Follower) judge(s *Status) (Stage, string) {
	c, o := s.Cluster, s.Service
	switch {
	case c != nil && c.Complete():
		return Complete, "OpenShift " + c.Version + " is installed."
	case c != nil && c.BootstrapComplete && c.Available && len(c.Unsettled) > 0:
		return Finishing, "The cluster is available. Waiting for operators to finish progressing: " + strings.Join(c.Unsettled, ", ") + "."
	case c != nil && c.BootstrapComplete && c.Available:
		return Finishing, "The cluster is available. Waiting for the console's route."
	case c != nil && c.BootstrapComplete:
		return Finishing, fmt.Sprintf("Bootstrap is complete. %d of %d cluster operators are ready.", ready(c.Operators), len(c.Operators))
	case o != nil:
		return serviceStage(o.Phase), o.Message
	case c != nil:
		return Bootstrapping, "The Kubernetes API answers. Waiting for bootstrap to complete."
	case f.last != nil && f.last.Phase == api.PhaseHandover:
		return Unreachable, "The rendezvous host has handed over. It is normal that nothing answers until the Kubernetes API does."
	case f.last != nil:
		return Unreachable, fmt.Sprintf("Cannot reach the hosts any more. When last seen the phase was %s.", f.last.Phase)
	}
	return Unreachable, "Cannot reach the hosts. They may still be booting."
}

func serviceStage(phase api.Phase) Stage {
	switch phase {
	case api.PhaseFailed, api.PhaseCancelled:
		return Failed
	case api.PhaseDone:
		return Complete
	case api.PhaseInstalling, api.PhaseHandover:
		return Bootstrapping
	}
	return Preparing
}

func ready(components []Component) int {
	n := 0
	for _, c := range components {
		if c.Ready {
			n++
		}
	}
	return n
}
