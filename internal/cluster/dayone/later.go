package dayone

import (
	"fmt"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
)

// Bootstrap does not end until it has created every manifest, and no operator runs on a single node before that. So an
// object that needs an operator travels in a ConfigMap, and a Job in the new cluster applies it.

// jobName is that of the Job, its namespace, its account and that account's binding.
const jobName = "agentgen-day-one"

// script applies each object until that has worked once, and then gives up the Job's rights.
const script = `set -- /objects/*.yaml
while [ $# -gt 0 ]; do
  for file; do
    shift
    oc apply --server-side --force-conflicts -f "$file" || set -- "$@" "$file"
  done
  [ $# -eq 0 ] || sleep 20
done
oc delete clusterrolebinding ` + jobName + " --wait=false\n"

// Waits returns a test for the user's manifests whose API comes with an operator.
func Waits(c *cluster.Cluster) func(cluster.Manifest) bool {
	served := slices.Clone(cluster.OpenShiftGroups)
	for _, m := range c.Manifests {
		if m.Is("apiextensions.k8s.io", "CustomResourceDefinition") {
			served = append(served, cluster.TextAt(m.Doc, "spec", "group"))
		}
	}
	// The Job needs the pod network, so what may belong to another vendor's network plugin cannot wait for it.
	anyGroup := len(c.Operators) > 0 && slices.Contains([]string{"", "OVNKubernetes", "OpenShiftSDN"}, c.Network.Type.V)
	return func(m cluster.Manifest) bool {
		group := m.Group()
		return group != "" && !slices.Contains(served, group) && cluster.TextAt(m.Doc, "metadata", "name") != "" &&
			(anyGroup || len(cluster.PackagesFor(group)) > 0)
	}
}

func addJob(manifests, objects []cluster.Manifest) []cluster.Manifest {
	if len(objects) == 0 {
		return manifests
	}
	const rbac = "rbac.authorization.k8s.io"
	manifests = add(manifests, jobName+"-00-namespace", Namespace(jobName, nil))
	manifests = add(manifests, jobName+"-01-account", object("v1", "ServiceAccount", jobName, jobName, Object{}))
	manifests = add(manifests, jobName+"-02-binding", object(rbac+"/v1", "ClusterRoleBinding", "", jobName, Object{
		"roleRef":  Object{"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
		"subjects": []Object{{"kind": "ServiceAccount", "namespace": jobName, "name": jobName}},
	}))
	var sources []Object
	for i, m := range objects {
		name := fmt.Sprintf("object-%03d", i)
		sources = append(sources, Object{"configMap": Object{"name": name}})
		manifests = add(manifests, jobName+"-03-"+m.Stem(), object("v1", "ConfigMap", jobName, name, Object{"data": Object{name + ".yaml": m.Content}}))
	}
	return add(manifests, jobName+"-04-job", object("batch/v1", "Job", jobName, jobName, Object{"spec": Object{
		// Nodes reboot and are drained while the cluster settles.
		"backoffLimit": 1000,
		"template": Object{"spec": Object{
			"serviceAccountName": jobName, "restartPolicy": "OnFailure",
			"volumes": []Object{{"name": "objects", "projected": Object{"sources": sources}}},
			"containers": []Object{{
				"name": "apply", "image": plan.CLIImage, "command": []string{"/bin/sh", "-c", script},
				"env":          []Object{{"name": "HOME", "value": "/tmp"}},
				"volumeMounts": []Object{{"name": "objects", "mountPath": "/objects"}},
			}},
		}},
	}}))
}
