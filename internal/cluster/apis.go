package cluster

import "strings"

var (
	// OpenShiftGroups are the API groups that OpenShift itself brings in some release.
	OpenShiftGroups = strings.Fields(`apps autoscaling batch policy
		admissionregistration.k8s.io apiextensions.k8s.io apiregistration.k8s.io certificates.k8s.io coordination.k8s.io
		discovery.k8s.io events.k8s.io flowcontrol.apiserver.k8s.io gateway.networking.k8s.io migration.k8s.io networking.k8s.io
		node.k8s.io policy.networking.k8s.io populator.storage.k8s.io rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io
		snapshot.storage.k8s.io storage.k8s.io cluster.x-k8s.io infrastructure.cluster.x-k8s.io ipam.cluster.x-k8s.io
		apiserver.openshift.io apps.openshift.io authorization.openshift.io autoscaling.openshift.io build.openshift.io
		cloud.network.openshift.io cloudcredential.openshift.io config.openshift.io console.openshift.io
		controlplane.operator.openshift.io helm.openshift.io image.openshift.io imageregistry.operator.openshift.io
		ingress.operator.openshift.io insights.openshift.io machine.openshift.io machineconfiguration.openshift.io
		monitoring.openshift.io network.openshift.io network.operator.openshift.io oauth.openshift.io operator.openshift.io
		performance.openshift.io project.openshift.io quota.openshift.io route.openshift.io samples.operator.openshift.io
		security.internal.openshift.io security.openshift.io template.openshift.io tuned.openshift.io user.openshift.io
		monitoring.coreos.com operators.coreos.com olm.operatorframework.io metal3.io k8s.cni.cncf.io whereabouts.cni.cncf.io
		k8s.ovn.org frrk8s.metallb.io cns.vmware.com`)

	// operatorPackages gives the packages that bring an API group and those under it, the usual one first.
	operatorPackages = map[string]string{
		"argoproj.io":                         "openshift-gitops-operator argocd-operator",
		"cert-manager.io":                     "openshift-cert-manager-operator cert-manager",
		"compliance.openshift.io":             "compliance-operator",
		"fileintegrity.openshift.io":          "file-integrity-operator",
		"kmm.sigs.x-k8s.io":                   "kernel-module-management",
		"kubevirt.io":                         "kubevirt-hyperconverged community-kubevirt-hyperconverged",
		"local.storage.openshift.io":          "local-storage-operator",
		"logging.openshift.io":                "cluster-logging elasticsearch-operator",
		"loki.grafana.com":                    "loki-operator",
		"lvm.topolvm.io":                      "lvms-operator odf-lvm-operator",
		"metallb.io":                          "metallb-operator",
		"multicluster.openshift.io":           "multicluster-engine advanced-cluster-management",
		"nfd.openshift.io":                    "nfd",
		"nmstate.io":                          "kubernetes-nmstate-operator",
		"oadp.openshift.io":                   "redhat-oadp-operator oadp-operator",
		"observability.openshift.io":          "cluster-logging cluster-observability-operator",
		"ocs.openshift.io":                    "odf-operator ocs-operator",
		"open-cluster-management.io":          "advanced-cluster-management multicluster-engine",
		"ptp.openshift.io":                    "ptp-operator",
		"sriovnetwork.openshift.io":           "sriov-network-operator",
		"tekton.dev":                          "openshift-pipelines-operator-rh",
		"updateservice.operator.openshift.io": "cincinnati-operator",
	}
)

// PackagesFor returns the operators that bring an API group or the domain above it.
func PackagesFor(group string) []string {
	for group != "" {
		if names, known := operatorPackages[group]; known {
			return strings.Fields(names)
		}
		_, group, _ = strings.Cut(group, ".")
	}
	return nil
}
