package windows

import (
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/dayone"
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

// find returns the index of the first of c's manifests of a kind, or -1.
func find(c *cluster.Cluster, k kind) int {
	return slices.IndexFunc(c.Manifests, func(m cluster.Manifest) bool { return k.is(m.Doc) })
}

// NamespaceObject is the operator's namespace.
func NamespaceObject() Object {
	return dayone.Namespace(Namespace, Object{"openshift.io/cluster-monitoring": "true", "pod-security.kubernetes.io/enforce": "privileged"})
}

// Subscriptions returns the Windows operator, if c needs it and its own manifests do not subscribe to it.
func Subscriptions(c *cluster.Cluster) []cluster.Operator {
	if w := Wanted(c); w != nil && find(c, subscriptionKind) < 0 {
		return []cluster.Operator{w.subscription(c)}
	}
	return nil
}

func (w *Config) subscription(c *cluster.Cluster) cluster.Operator {
	o := w.Operator
	catalog := cluster.Catalog{Name: o.Source.V, Namespace: o.SourceNamespace.V}
	if o.Source.State == cluster.Default && o.SourceNamespace.State == cluster.Default {
		catalog = c.CatalogFor(o.Source.V)
	}
	if i := find(c, subscriptionKind); i >= 0 {
		o.Package.V = cluster.TextAt(c.Manifests[i].Doc, "spec", "name")
	}
	return cluster.Operator{
		Operator: plan.Operator{Package: o.Package.V, Channel: o.Channel.V, Catalog: catalog.Name, Namespace: Namespace},
		Pos:      w.Pos, CatalogNamespace: catalog.Namespace, Approval: o.Approval.V,
	}
}

// Manifests returns c's extra manifests, with the overlay merged into the user's Network object or added as a new one,
// and with those of the operator's objects that the user does not ship. It is meant for a cluster without errors.
func (w *Config) Manifests(c *cluster.Cluster) ([]cluster.Manifest, error) {
	out, err := ovn.Manifests(c, w.ovnSettings(c))
	if err != nil {
		return nil, err
	}
	return dayone.Subscribe(out, "windows-operator", operatorName, w.subscription(c), NamespaceObject()), nil
}

// OwnManifests returns those of Manifests that concern Windows, for a cluster that is already running.
func (w *Config) OwnManifests(c *cluster.Cluster) ([]cluster.Manifest, error) {
	all, err := w.Manifests(c)
	return slices.DeleteFunc(all, func(m cluster.Manifest) bool {
		return m.Doc != nil && !m.IsNetwork() && !slices.ContainsFunc([]kind{namespaceKind, operatorGroupKind, subscriptionKind}, func(k kind) bool { return k.is(m.Doc) })
	}), err
}
