package enginedouble

import (
	"slices"
	"strings"
)

// fieldSet lists names by the first and last engine version that takes them, as each release branch has them.
type fieldSet map[[2]int]string

const latest = 1 << 30

var always = [2]int{0, latest}

func since(version int) [2]int { return [2]int{version, latest} }

func (f fieldSet) has(name string, version int) bool {
	for span, names := range f {
		if span[0] <= version && version <= span[1] && slices.Contains(strings.Fields(names), name) {
			return true
		}
	}
	return false
}

var (
	clusterFields = fieldSet{
		always: `name high_availability_mode openshift_version ocp_release_image base_dns_domain pull_secret ssh_public_key
			vip_dhcp_allocation http_proxy https_proxy no_proxy user_managed_networking additional_ntp_source olm_operators
			hyperthreading network_type schedulable_masters cluster_networks service_networks machine_networks platform
			cpu_architecture disk_encryption ignition_endpoint tags`,
		{0, 414}:   "api_vip ingress_vip",
		since(413): "api_vips ingress_vips",
		since(418): "control_plane_count",
		since(419): "load_balancer",
		since(422): "operator_bundles",
	}
	infraEnvFields = fieldSet{
		always: `name proxy additional_ntp_sources ssh_authorized_key pull_secret static_network_config image_type
			ignition_config_override cluster_id openshift_version cpu_architecture`,
		since(413): "kernel_arguments additional_trust_bundle",
	}
	hostFields = fieldSet{
		always:     "host_role host_name disks_selected_config disks_skip_formatting machine_config_pool_name node_labels",
		since(421): "fencing_credentials",
	}
	manifestFields = fieldSet{always: "folder file_name content"}
	overrideFields = fieldSet{
		always: `apiVersion baseDomain proxy networking metadata compute controlPlane platform bootstrapInPlace fips
			pullSecret sshKey additionalTrustBundle imageContentSources capabilities`,
		since(414): "cpuPartitioningMode featureSet",
		since(416): "imageDigestSources",
		since(418): "additionalTrustBundlePolicy",
		since(419): "arbiter featureGates",
		since(423): "osImageStream",
	}
	roles        = fieldSet{always: "auto-assign master worker", since(419): "arbiter"}
	networkTypes = fieldSet{always: "OpenShiftSDN OVNKubernetes", since(422): "CiscoACI Cilium Calico None"}
	platforms    = fieldSet{always: "baremetal nutanix vsphere none", since(415): "external"}
)
