package join

import (
	"agentgen/internal/follow/kube"
	"agentgen/internal/windows"
)

// Preview returns what joining writes, without asking the cluster. Objects that exist get only these fields merged
// in. The key is left out, in a form that no API server accepts, so that applying the preview cannot replace it.
func Preview(w *windows.Config, target windows.Target) []windows.Object {
	var objects []object
	switch target {
	case windows.EKS:
		objects = append(objects, newObject(vpcCNI, "ConfigMap", ipamPatch()))
	case windows.OpenCenter:
		objects = append(objects, newObject(calicoAPI, "IPAMConfiguration", affinityPatch()))
		for _, h := range w.Hosts {
			objects = append(objects, newObject(kube.Nodes.Named(h.Name.V), "Node", object{"spec": object{"taints": []windows.Taint{target.Taint()}}}))
		}
	case windows.OpenShift:
		objects = append(objects, newObject(keySecret, "Secret", object{"data": object{keyEntry: "[redacted]"}}), instancesObject(w.Hosts))
		for _, version := range w.Versions(target) {
			objects = append(objects, runtimeClassObject(version))
		}
	}
	return objects
}
