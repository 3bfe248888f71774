package join

import (
	"context"
	"slices"
	"strings"

	"agentgen/internal/follow/kube"
	"agentgen/internal/windows"
)

type node struct {
	stored
	Spec struct {
		Unschedulable bool
		// Taints stay as they came, so that writing the list back loses no field.
		Taints []object
	}
	Status struct {
		Addresses  []struct{ Address string }
		Conditions kube.Conditions
	}
}

func listNodes(ctx context.Context, c *kube.Client, os string) ([]node, error) {
	return kube.List[node](ctx, c, kube.Nodes, windows.LabelOS+"="+os)
}

func (n node) hasRole(role string) bool {
	_, ok := n.Metadata.Labels["node-role.kubernetes.io/"+role]
	return ok
}

// isWorker counts a control plane node only when it has the worker role too. kubeadm and EKS give workers no role.
func (n node) isWorker() bool {
	return n.hasRole("worker") || !n.hasRole("control-plane") && !n.hasRole("master")
}

func (n node) hasAddress(address string) bool {
	return slices.ContainsFunc(n.Status.Addresses, func(a struct{ Address string }) bool { return strings.EqualFold(a.Address, address) })
}

// nodeOf finds a host's node by address, or else by name.
func nodeOf(nodes []node, h windows.Host) (node, bool) {
	i := slices.IndexFunc(nodes, func(n node) bool { return n.hasAddress(h.Address.V) })
	if i < 0 {
		i = slices.IndexFunc(nodes, func(n node) bool { return hasShortName(n.Metadata.Name, h.Name.V) })
	}
	if i < 0 {
		return node{}, false
	}
	return nodes[i], true
}

func hasShortName(name, short string) bool {
	return strings.HasPrefix(strings.ToLower(name)+".", short+".")
}

func (j *Joiner) requireLinuxWorker(ctx context.Context) error {
	nodes, err := listNodes(ctx, j.Client, "linux")
	if err != nil {
		return err
	}
	workers := slices.DeleteFunc(nodes, func(n node) bool { return !n.isWorker() })
	if len(workers) == 0 {
		return errNoLinuxWorker
	}
	if !slices.ContainsFunc(workers, func(n node) bool { return n.Status.Conditions.True("Ready") }) {
		j.Log.Warnf("no Linux worker is Ready, and Windows pods need the system pods that run there")
	}
	return nil
}
