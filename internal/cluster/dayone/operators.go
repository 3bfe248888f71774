package dayone

import (
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
)

const (
	olmGroup      = "operators.coreos.com"
	nodeRoleLabel = "node-role.kubernetes.io/"
)

var namespaceLabels = Object{"openshift.io/cluster-monitoring": "true"}

// Namespace returns one with these labels.
func Namespace(name string, labels Object) Object {
	return labelled(object("v1", "Namespace", "", name, Object{}), labels)
}

// Subscribe adds an operator's namespace, group and Subscription, except those that manifests already has.
// stem starts the names of their files, and name is that of the last two.
func Subscribe(manifests []cluster.Manifest, stem, name string, o cluster.Operator, namespace Object) []cluster.Manifest {
	// A second OperatorGroup in a namespace stops every operator there, so generated ones count too.
	has := func(group, kind, value string, path ...string) bool {
		return slices.ContainsFunc(manifests, func(m cluster.Manifest) bool {
			m = m.Parsed()
			return m.Is(group, kind) && cluster.TextAt(m.Doc, path...) == value
		})
	}
	if o.Namespace != cluster.GlobalOperators {
		if !has("", "Namespace", o.Namespace, "metadata", "name") {
			manifests = add(manifests, stem+"-00-namespace", namespace)
		}
		spec := Object{}
		if !o.AllNamespaces {
			spec["targetNamespaces"] = []string{o.Namespace}
		}
		if !has(olmGroup, "OperatorGroup", o.Namespace, "metadata", "namespace") {
			manifests = add(manifests, stem+"-01-group", object(olmGroup+"/v1", "OperatorGroup", o.Namespace, name, Object{"spec": spec}))
		}
	}
	if has(olmGroup, "Subscription", o.Package, "spec", "name") {
		return manifests
	}
	spec := Object{"name": o.Package, "installPlanApproval": o.Approval, "source": o.Catalog, "sourceNamespace": o.CatalogNamespace}
	if o.Channel != "" {
		spec["channel"] = o.Channel
	}
	return add(manifests, stem+"-02-subscription", object(olmGroup+"/v1alpha1", "Subscription", o.Namespace, name, Object{"spec": spec}))
}

// setupObject returns the object without which an operator does nothing. It is nil if the user ships that, or there is none.
func setupObject(c *cluster.Cluster, o cluster.Operator) Object {
	if _, own := c.OwnSetup(o); own {
		return nil
	}
	spec := Object{}
	switch o.Package {
	case plan.LVMStorage:
		class := Object{"name": "vg1", "default": true, "thinPoolConfig": Object{"name": "thin-pool-1", "sizePercent": 90, "overprovisionRatio": 10}}
		if len(o.Disks) > 0 {
			class["deviceSelector"] = Object{"paths": o.Disks}
		}
		if o.ChosenRoles {
			class["nodeSelector"] = nodesOf(o.Roles)
		}
		spec["storage"] = Object{"deviceClasses": []Object{class}}
		return object("lvm.topolvm.io/v1alpha1", "LVMCluster", o.Namespace, "lvmcluster", Object{"spec": spec})
	case plan.Virtualization:
		if o.ChosenRoles {
			affinity := Object{"nodeAffinity": Object{"requiredDuringSchedulingIgnoredDuringExecution": nodesOf(o.Roles)}}
			spec["workloads"] = Object{"nodePlacement": Object{"affinity": affinity}}
		}
		return object("hco.kubevirt.io/v1beta1", "HyperConverged", o.Namespace, "kubevirt-hyperconverged", Object{"spec": spec})
	case plan.SRIOV:
		// A single node has nowhere to drain its pods to.
		spec = Object{"enableInjector": true, "enableOperatorWebhook": true, "disableDrain": c.ExpectedHosts() == 1}
		if o.ChosenRoles && len(o.Roles) == 1 {
			spec["configDaemonNodeSelector"] = Object{nodeRoleLabel + string(o.Roles[0]): ""}
		}
		return object("sriovnetwork.openshift.io/v1", "SriovOperatorConfig", o.Namespace, "default", Object{"spec": spec})
	case plan.NMState:
		return object("nmstate.io/v1", "NMState", "", "nmstate", Object{})
	}
	return nil
}

// nodesOf selects the nodes of some roles. A master that runs workloads has the worker's label too.
func nodesOf(roles []plan.Role) Object {
	label := func(role plan.Role, operator string) Object {
		return Object{"key": nodeRoleLabel + string(role), "operator": operator}
	}
	var terms []Object
	for _, role := range roles {
		match := []Object{label(role, "Exists")}
		if role != plan.Master {
			match = append(match, label(plan.Master, "DoesNotExist"))
		}
		terms = append(terms, Object{"matchExpressions": match})
	}
	return Object{"nodeSelectorTerms": terms}
}
