// Package dayone generates the manifests that give a new cluster its operators, encryption, container storage and
// kernel arguments, and keeps objects whose operator is not there yet away from bootstrap.
package dayone

import (
	"slices"

	"sigs.k8s.io/yaml"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
)

// Object is a Kubernetes object, or a part of one.
type Object = map[string]any

func object(apiVersion, kind, namespace, name string, rest Object) Object {
	metadata := Object{"name": name}
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	rest["apiVersion"], rest["kind"], rest["metadata"] = apiVersion, kind, metadata
	return rest
}

func labelled(o, labels Object) Object {
	if metadata, ok := o["metadata"].(Object); ok && len(labels) > 0 {
		metadata["labels"] = labels
	}
	return o
}

// add appends an object under a name that is free.
func add(manifests []cluster.Manifest, stem string, o Object) []cluster.Manifest {
	content, _ := yaml.Marshal(o) // It holds only maps, lists, text and numbers.
	return append(manifests, cluster.Manifest{Name: cluster.FreeName(manifests, stem), Content: plan.Secret(content)})
}

// Manifests returns base, which holds the user's, with all that day one adds. It is meant for a cluster without errors.
func Manifests(c *cluster.Cluster, base []cluster.Manifest) []cluster.Manifest {
	if !c.Settings.Mode.UsesEngine() {
		return base
	}
	var now, later []cluster.Manifest
	for _, o := range c.Operators {
		if !o.Asked || o.EngineName != "" {
			continue
		}
		base = Subscribe(base, o.Package, o.Package, o, Namespace(o.Namespace, namespaceLabels))
		if setup := setupObject(c, o); setup != nil {
			later = add(later, o.Package, setup)
		}
	}
	waits := Waits(c)
	for _, m := range base {
		if waits(m) {
			later = append(later, m)
		} else {
			now = append(now, m)
		}
	}
	return slices.Clip(addJob(addMachineConfigs(now, &c.PlanWith(nil, nil).Cluster), later))
}
