package join

import (
	"context"
	"errors"
	"slices"
	"strings"

	"agentgen/internal/follow/kube"
	"agentgen/internal/windows"
)

// Calico serves its IPAM settings through an API server of its own, where that is installed, and stores them in a CRD.
var (
	calicoAPI    = kube.Ref{APIVersion: "projectcalico.org/v3", Resource: "ipamconfigurations", Name: "default"}
	calicoCRD    = kube.Ref{APIVersion: "crd.projectcalico.org/v1", Resource: "ipamconfigs", Name: "default"}
	installation = kube.Ref{APIVersion: "operator.tigera.io/v1", Resource: "installations", Name: "default"}
)

func affinityPatch() object { return object{"spec": object{"strictAffinity": true}} }

// OpenCenter sets Calico's strict affinity and taints every Windows node.
func (j *Joiner) OpenCenter(ctx context.Context) error {
	if err := j.requireLinuxWorker(ctx); err != nil {
		return err
	}
	if err := j.setStrictAffinity(ctx); err != nil {
		return err
	}
	j.reviewCalico(ctx)
	nodes, err := listNodes(ctx, j.Client, "windows")
	if err != nil {
		return err
	}
	for _, n := range nodes {
		if err := ensure(ctx, j, kube.Nodes.Named(n.Metadata.Name), nil, addTaint); err != nil && !kube.IsNotFound(err) {
			return err
		}
	}
	for _, h := range j.Config.Hosts {
		if _, ok := nodeOf(nodes, h); !ok {
			j.Log.Warnf("%s is not a node yet, so it has no taint: run the playbook from 'agentgen windows render', and then join again", h.Name.V)
		}
	}
	return nil
}

func addTaint(n node) (object, error) {
	want := windows.OpenCenter.Taint()
	taints := n.Spec.Taints
	// A node may have one taint for each key and effect.
	i := slices.IndexFunc(taints, func(t object) bool { return t["key"] == want.Key && t["effect"] == want.Effect })
	switch {
	case i < 0:
		taints = append(taints, object{"key": want.Key, "value": want.Value, "effect": want.Effect})
	case taints[i]["value"] == want.Value:
		return nil, nil
	default:
		taints[i]["value"] = want.Value
	}
	return object{"spec": object{"taints": taints}}, nil
}

func (j *Joiner) setStrictAffinity(ctx context.Context) error {
	ref, fresh := calicoAPI, newObject(calicoAPI, "IPAMConfiguration", affinityPatch())
	_, err := kube.List[stored](ctx, j.Client, ref, "")
	if kube.IsNotFound(err) {
		// The stored form spells out a default that the API server would have filled in.
		ref, fresh = calicoCRD, newObject(calicoCRD, "IPAMConfig", object{"spec": object{"strictAffinity": true, "autoAllocateBlocks": true}})
		_, err = kube.List[stored](ctx, j.Client, ref, "")
	}
	if kube.IsNotFound(err) {
		return errors.New("the cluster does not run Calico, which openCenter's Windows nodes need: install it, or check --kubeconfig and --target. Nothing was changed")
	} else if err != nil {
		return err
	}
	type settings struct {
		stored
		Spec struct{ StrictAffinity bool }
	}
	return ensure(ctx, j, ref, fresh, func(present settings) (object, error) {
		if present.Spec.StrictAffinity {
			return nil, nil
		}
		return affinityPatch(), nil
	})
}

// reviewCalico warns of settings that belong to the cluster's Git repository, where a change of ours would not last.
func (j *Joiner) reviewCalico(ctx context.Context) {
	var present struct {
		Spec struct {
			CalicoNetwork struct {
				WindowsDataplane string
				IPPools          []struct{ CIDR, Encapsulation string }
			}
		}
	}
	if err := j.Client.Get(ctx, installation, &present); err != nil {
		j.Log.Warnf("cannot read Calico's Installation, so make sure yourself that it has windowsDataplane: HNS: %v", err)
		return
	}
	network := present.Spec.CalicoNetwork
	if network.WindowsDataplane != "HNS" {
		j.Log.Warnf("Calico's windowsDataplane is %q, so Windows pods get no network: set it to HNS in Calico's Helm values", network.WindowsDataplane)
	}
	for _, pool := range network.IPPools {
		if strings.HasPrefix(pool.Encapsulation, "IPIP") {
			j.Log.Warnf("Calico's pool %q uses IP-in-IP, which Windows cannot: set its encapsulation to VXLAN", pool.CIDR)
		}
	}
}
