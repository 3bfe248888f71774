package windows

import (
	"slices"

	"sigs.k8s.io/yaml"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/ovn"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

// The names that the Windows Machine Config Operator fixes.
const (
	Namespace  = "openshift-" + operatorName
	SecretName = "cloud-private-key"

	operatorName     = "windows-machine-config-operator"
	communityCatalog = "community-operators"
)

// kind describes an object that the user may already ship. An empty name matches any.
type kind struct{ apiVersion, kind, namespace, name string }

var (
	namespaceKind     = kind{"v1", "Namespace", "", Namespace}
	operatorGroupKind = kind{"operators.coreos.com/v1", "OperatorGroup", Namespace, ""}
	subscriptionKind  = kind{"operators.coreos.com/v1alpha1", "Subscription", Namespace, ""}
	secretKind        = kind{"v1", "Secret", Namespace, SecretName}
)

func (k kind) is(doc *yamltree.Node) bool {
	return cluster.TextAt(doc, "apiVersion") == k.apiVersion && cluster.TextAt(doc, "kind") == k.kind &&
		(k.namespace == "" || cluster.TextAt(doc, "metadata", "namespace") == k.namespace) &&
		(k.name == "" || cluster.TextAt(doc, "metadata", "name") == k.name)
}

func (k kind) object(name string, spec Object) Object {
	metadata := Object{"name": name}
	if k.namespace != "" {
		metadata["namespace"] = k.namespace
	}
	return Object{"apiVersion": k.apiVersion, "kind": k.kind, "metadata": metadata, "spec": spec}
}

// find returns the index of the first of c's manifests of a kind, or -1.
func find(c *cluster.Cluster, k kind) int {
	return slices.IndexFunc(c.Manifests, func(m cluster.Manifest) bool { return k.is(m.Doc) })
}

// NamespaceObject is the operator's namespace.
func NamespaceObject() Object {
	return Object{"apiVersion": "v1", "kind": "Namespace", "metadata": Object{"name": Namespace, "labels": Object{
		"openshift.io/cluster-monitoring": "true", "pod-security.kubernetes.io/enforce": "privileged",
	}}}
}

// Manifests returns c's extra manifests, with the overlay merged into the user's Network object or added as a new one,
// and with those of the operator's objects that the user does not ship. It is meant for a cluster without errors.
func (w *Config) Manifests(c *cluster.Cluster) ([]cluster.Manifest, error) {
	out, err := ovn.Manifests(c, w.ovnSettings(c))
	if err != nil {
		return nil, err
	}
	o := w.Operator
	for _, wanted := range []struct {
		kind   kind
		file   string
		object Object
	}{
		{namespaceKind, "windows-operator-00-namespace", NamespaceObject()},
		{operatorGroupKind, "windows-operator-01-group", operatorGroupKind.object(operatorName, Object{"targetNamespaces": []string{Namespace}})},
		{subscriptionKind, "windows-operator-02-subscription", subscriptionKind.object(operatorName, Object{
			"name": o.Package.V, "channel": o.Channel.V, "installPlanApproval": o.Approval.V,
			"source": o.Source.V, "sourceNamespace": o.SourceNamespace.V,
		})},
	} {
		content, err := yaml.Marshal(wanted.object)
		if err != nil {
			return nil, err
		}
		if find(c, wanted.kind) < 0 {
			out = append(out, cluster.Manifest{Name: cluster.FreeName(out, wanted.file), Content: plan.Secret(content)})
		}
	}
	return out, nil
}

// OwnManifests returns those of Manifests that concern Windows, for a cluster that is already running.
func (w *Config) OwnManifests(c *cluster.Cluster) ([]cluster.Manifest, error) {
	all, err := w.Manifests(c)
	return slices.DeleteFunc(all, func(m cluster.Manifest) bool {
		return m.Doc != nil && !m.IsNetwork() && !slices.ContainsFunc([]kind{namespaceKind, operatorGroupKind, subscriptionKind}, func(k kind) bool { return k.is(m.Doc) })
	}), err
}
