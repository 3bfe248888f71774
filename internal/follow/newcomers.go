package follow

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"agentgen/internal/cluster"
	"agentgen/internal/follow/kube"
	"agentgen/internal/media/secrets"
	"agentgen/internal/shared/api"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
)

// requestLife is well within the hour for which a cluster keeps an approved request. An older node may have none to show.
const requestLife = 30 * time.Minute

// notInstalled is said of a host about which only the service can tell more.
const notInstalled = "it has not been seen installed"

// Joining is how far the hosts of a node image have come.
type Joining struct {
	// Nodes has an entry for each. It is Ready when the node is, and has both its certificates.
	Nodes []Component `json:"nodes"`
	// Approved names the requests that have been approved so far.
	Approved []string `json:"approved,omitempty"`
	// LeftAlone says of each other pending request, but those of older nodes, why it is not approved.
	LeftAlone []string `json:"left_alone,omitempty"`
}

// AddingNodes reports whether c has a node image with a host that has not been seen to join.
func AddingNodes(c *cluster.Cluster) bool {
	known, err := secrets.LoadNodes((&Site{cluster: c, Nodes: true}).authDir())
	return err == nil && slices.ContainsFunc(known.Hosts, func(h secrets.NewHost) bool { return !h.Joined })
}

// lookAtJoin completes s for the hosts of a node image. What it learns of them is stored, since their service ends
// before they ask for their certificates.
func (f *Follower) lookAtJoin(ctx context.Context, s *Status) {
	s.Joining = &Joining{Nodes: []Component{}}
	known, err := secrets.LoadNodes(f.nodesDir)
	if err != nil {
		s.Stage, s.Summary, s.fatal = Unreachable, err.Error(), err
		return
	}
	before := slices.Clone(known.Hosts)
	if s.Service != nil {
		known.Hosts = seenHosts(s.Service, before)
	}
	err = f.kubeErr
	if err == nil {
		err = f.admit(ctx, s, known)
	}
	if err != nil {
		if s.ClusterError = err.Error(); !kube.IsTransient(err) && ctx.Err() == nil {
			s.fatal = err
		}
	}
	if !reflect.DeepEqual(before, known.Hosts) {
		s.fatal = cmp.Or(s.fatal, known.Save(context.WithoutCancel(ctx), f.nodesDir))
	}
	s.Joining.Approved = slices.Clone(f.approved)
	s.Stage, s.Summary = judgeJoin(s, known.Hosts)
}

// seenHosts returns those that the service installs or waits for.
func seenHosts(o *api.Overview, before []secrets.NewHost) (hosts []secrets.NewHost) {
	for _, h := range o.Hosts {
		if h.Included || h.Missing {
			installed := h.Status == "installed"
			joined := installed && slices.ContainsFunc(before, func(b secrets.NewHost) bool { return b.Name == h.Hostname && b.Joined })
			hosts = append(hosts, secrets.NewHost{Name: h.Hostname, Addresses: h.Addresses, Installed: installed, Joined: joined})
		}
	}
	return hosts
}

func judgeJoin(s *Status, hosts []secrets.NewHost) (Stage, string) {
	joined := ready(s.Joining.Nodes)
	onTheirWay := slices.ContainsFunc(hosts, func(h secrets.NewHost) bool { return h.Installed && !h.Joined })
	switch o := s.Service; {
	case joined > 0 && joined == len(hosts):
		return Complete, fmt.Sprintf("The cluster has %s.", prose.Count(joined, "new node"))
	case o == nil && s.ClusterError != "":
		return Unreachable, "Cannot reach the hosts or the cluster."
	case o == nil && !onTheirWay && joined == 0:
		return Preparing, "Cannot reach the hosts. They may still be booting."
	case o == nil || o.Phase == api.PhaseHandover:
		return Finishing, fmt.Sprintf("Waiting for the hosts to join: %d of %d are ready.", joined, len(hosts))
	case serviceStage(o.Phase) == Bootstrapping, serviceStage(o.Phase) == Failed && onTheirWay:
		// A failure ends the wait only when no other host still needs it.
		return Finishing, o.Message
	default:
		return serviceStage(o.Phase), o.Message
	}
}

// admit reads where each host stands in the cluster, and approves what is due.
func (f *Follower) admit(ctx context.Context, s *Status, known *secrets.Nodes) error {
	var version clusterVersion
	if err := f.Kube.Get(ctx, clusterVersions.Named("version"), &version); err != nil {
		return err
	}
	if version.Spec.ClusterID != known.ClusterID {
		return exit.InvalidInput.Errorf("%s is not the cluster that the node image was made for: give --kubeconfig the right one", f.Kube.Server())
	}
	nodes, err := kube.List[node](ctx, f.Kube, kube.Nodes, "")
	if err != nil {
		return err
	}
	requests, err := kubeletRequests(ctx, f.Kube)
	if err != nil {
		return err
	}
	for i := range known.Hosts {
		h := &known.Hosts[i]
		state := Component{Name: cmp.Or(h.Name, prose.List(h.Addresses), "a host with no name")}
		if s.Service != nil && !h.Installed {
			state.Message = notInstalled
		} else if state.Message, err = f.advance(ctx, h, nodeOf(h, nodes), requests); err != nil {
			return err
		}
		state.Ready = state.Message == ""
		h.Joined = h.Joined || state.Ready
		s.Joining.Nodes = append(s.Joining.Nodes, state)
	}
	for _, c := range requests {
		why := "no new host has that name"
		if i := slices.IndexFunc(known.Hosts, func(h secrets.NewHost) bool { return h.Name == c.nodeName() }); i >= 0 {
			why = c.fault(&known.Hosts[i])
		} else if slices.ContainsFunc(nodes, func(n node) bool { return n.Metadata.Name == c.nodeName() }) {
			continue
		}
		if c.pending() && why != "" {
			s.Joining.LeftAlone = append(s.Joining.LeftAlone, fmt.Sprintf("the request %s for %s is left alone: %s", c.Metadata.Name, c.nodeName(), why))
		}
	}
	return nil
}

func nodeOf(h *secrets.NewHost, nodes []node) *node {
	own := func(a netip.Addr) bool { return slices.Contains(h.Addresses, a.String()) }
	for i, n := range nodes {
		if h.Name != "" && plan.SameHost(n.Metadata.Name, h.Name) || h.Name == "" && slices.ContainsFunc(n.addresses(), own) {
			return &nodes[i]
		}
	}
	return nil
}

// advance approves the request that h waits for, if it may. It returns what h waits for, or nothing.
func (f *Follower) advance(ctx context.Context, h *secrets.NewHost, n *node, requests []*csr) (string, error) {
	signer, kind, name, since := clientSigner, "client", h.Name, time.Time{}
	if n != nil {
		signer, kind, name, since = servingSigner, "serving", n.Metadata.Name, n.Metadata.Created
	}
	// A kubelet that waits asks again with a new key, and heeds only its latest request.
	var latest *csr
	for _, c := range requests {
		sender := c.Spec.Username == nodePrefix+name && n != nil || c.fault(h) == ""
		if c.Spec.SignerName == signer && sender && !c.Metadata.Created.Before(since) &&
			(latest == nil || c.approved() && !latest.Metadata.Created.After(c.Metadata.Created)) {
			latest = c
		}
	}
	switch {
	case h.Joined && n != nil:
	case latest != nil && latest.pending():
		return f.decide(ctx, h, latest, kind)
	case latest != nil && !latest.approved():
		return fmt.Sprintf("its %s certificate request %s was refused", kind, latest.Metadata.Name), nil
	case n == nil && latest != nil:
		return "waiting for its kubelet to register", nil
	case n == nil && !h.Installed:
		return notInstalled, nil
	case n == nil, latest == nil && time.Since(since).Abs() < requestLife:
		return "waiting for its " + kind + " certificate request", nil
	}
	_, message := nodeState(n.Status.Conditions)
	return prose.Line(message), nil
}

func (f *Follower) decide(ctx context.Context, h *secrets.NewHost, c *csr, kind string) (string, error) {
	waits := fmt.Sprintf("its %s certificate request %s waits for approval", kind, c.Metadata.Name)
	byHand := fmt.Sprintf(": check it, then run 'oc adm certificate approve %s'", c.Metadata.Name)
	switch {
	case c.fault(h) != "":
		return waits + ", and does not match the host" + byHand, nil
	case !h.Installed || h.Joined:
		return waits + ", and this install was not seen from here" + byHand, nil
	case !f.Approve:
		return waits + ": 'agentgen wait-for nodes --approve' gives it", nil
	}
	if err := c.approve(ctx, f.Kube); kube.IsConflict(err) || kube.IsNotFound(err) {
		return waits, nil
	} else if err != nil {
		return "", fmt.Errorf("approving the request %s: %w", c.Metadata.Name, err)
	}
	f.approved = append(f.approved, c.Metadata.Name)
	return fmt.Sprintf("its %s certificate request %s has just been approved", kind, c.Metadata.Name), nil
}

// obstacles is Status.Obstacles for the new hosts.
func (j *Joining) obstacles() (lines []string) {
	for _, n := range j.Nodes {
		if !n.Ready && n.Message != notInstalled {
			lines = append(lines, n.Name+": "+n.Message)
		}
	}
	return append(lines, j.LeftAlone...)
}
