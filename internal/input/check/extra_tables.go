package check

import "strings"

// These tables say what OpenShift brings in some release. A name that they lack and that looks like OpenShift's gets a
// warning, never an error.

const subscriptionKind = "Subscription.operators.coreos.com"

var (
	// plainNamespaces include the one that the engine makes for its controller.
	plainNamespaces = strings.Fields(`default kube-system kube-public kube-node-lease openshift assisted-installer`)

	// openShiftNamespaces and operatorNamespaces follow "openshift-". The latter are made by whoever installs the operator.
	openShiftNamespaces = strings.Fields(`apiserver apiserver-operator authentication authentication-operator catalogd
		cloud-controller-manager cloud-controller-manager-operator cloud-credential-operator cloud-network-config-controller
		cloud-platform-infra cluster-api cluster-csi-drivers cluster-machine-approver cluster-node-tuning-operator
		cluster-olm-operator cluster-samples-operator cluster-storage-operator cluster-version config config-managed
		config-operator console console-operator console-user-settings controller-manager controller-manager-operator dns
		dns-operator etcd etcd-operator frr-k8s host-network image-registry infra ingress ingress-canary ingress-operator insights
		kni-infra kube-apiserver kube-apiserver-operator kube-controller-manager kube-controller-manager-operator kube-scheduler
		kube-scheduler-operator kube-storage-version-migrator kube-storage-version-migrator-operator machine-api
		machine-config-operator marketplace monitoring multus network-console network-diagnostics network-node-identity
		network-operator node nutanix-infra oauth-apiserver openstack-infra operator-controller operator-lifecycle-manager
		operators ovirt-infra ovn-kubernetes route-controller-manager sdn service-ca service-ca-operator
		user-workload-monitoring vsphere-infra`)
	operatorNamespaces = strings.Fields(`adp cnv compliance file-integrity gitops gitops-operator kmm lifecycle-agent local-storage
		logging lvm-storage mtv nfd nmstate numaresources operators-redhat ptp sandboxed-containers-operator serverless
		sriov-network-operator storage windows-machine-config-operator workload-availability`)

	openShiftGroups = strings.Fields(`apps autoscaling batch policy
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

	// namespacedGroups are those of openShiftGroups in which nearly every kind has a namespace.
	namespacedGroups = strings.Fields(`apps autoscaling batch policy apps.openshift.io build.openshift.io cloudcredential.openshift.io
		machine.openshift.io monitoring.coreos.com tuned.openshift.io`)

	namespacedKinds = strings.Fields(`ConfigMap Endpoints LimitRange PersistentVolumeClaim Pod ResourceQuota Secret Service ServiceAccount
		DaemonSet.apps Deployment.apps StatefulSet.apps CronJob.batch Job.batch PodDisruptionBudget.policy
		Role.rbac.authorization.k8s.io RoleBinding.rbac.authorization.k8s.io Ingress.networking.k8s.io NetworkPolicy.networking.k8s.io
		CatalogSource.operators.coreos.com OperatorGroup.operators.coreos.com Subscription.operators.coreos.com
		BareMetalHost.metal3.io ImageStream.image.openshift.io IngressController.operator.openshift.io MachineSet.machine.openshift.io
		NetworkAttachmentDefinition.k8s.cni.cncf.io PrometheusRule.monitoring.coreos.com Route.route.openshift.io
		ServiceMonitor.monitoring.coreos.com Tuned.tuned.openshift.io`)

	// runningKinds start a program in the cluster.
	runningKinds = strings.Fields(`Pod DaemonSet.apps Deployment.apps ReplicaSet.apps StatefulSet.apps CronJob.batch Job.batch
		DeploymentConfig.apps.openshift.io Subscription.operators.coreos.com ClusterServiceVersion.operators.coreos.com
		ClusterExtension.olm.operatorframework.io GatewayClass.gateway.networking.k8s.io`)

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
