package check

import "strings"

// These tables say what OpenShift brings in some release. A name that they lack and that looks like OpenShift's gets a
// warning, never an error.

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

	// namespacedGroups are those of cluster.OpenShiftGroups in which nearly every kind has a namespace.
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
)
