package manifest

import "agentgen/internal/cluster/located"

// hints says where keys belong that are often indented wrongly or put in the wrong file.
var hints = located.Hints{Homes: map[string][]string{
	"at the top of install-config.yaml": {"baseDomain", "controlPlane", "compute", "networking", "pullSecret", "sshKey", "fips",
		"proxy", "imageDigestSources", "imageContentSources", "additionalTrustBundle"},
	"at the top of agent-config.yaml": {"rendezvousIP", "additionalNTPSources", "bootArtifactsBaseURL", "minimalISO", "hosts"},
	"in agentgen.yaml":                {"kernelArguments", "release", "windows", "operators"},
	"under roles and then all, master or worker, in agentgen.yaml": {"encryption", "containerStorage"},

	"under networking": {"machineNetwork", "clusterNetwork", "serviceNetwork", "networkType"},
	"under platform":   {"baremetal", "none"},
	"under proxy":      {"httpProxy", "httpsProxy", "noProxy"},

	"beside cidr in a clusterNetwork item":          {"hostPrefix"},
	"under controlPlane, arbiter or a compute item": {"replicas", "architecture"},
	"beside source in an imageDigestSources item":   {"mirrors"},
	"in a host, beside its interfaces":              {"rootDeviceHints", "networkConfig"},
	"under a host's rootDeviceHints":                {"deviceName"},
	"beside name in an item of a host's interfaces": {"macAddress"},

	"inside networkConfig (or an NMStateConfig's config), beside its interfaces":             {"routes", "dns-resolver"},
	"under the platform's name in install-config.yaml, or in the AgentClusterInstall's spec": {"apiVIPs", "ingressVIPs", "apiVIP", "ingressVIP"},
}, Defaults: map[string]string{
	"additionalTrustBundlePolicy": `"Proxyonly"`, "cpuPartitioningMode": `"None"`, "fips": "false", "publish": `"External"`, "minimalISO": "false",

	"networking.networkType": `"OVNKubernetes"`, "spec.networking.networkType": `"OVNKubernetes"`,
	"networking.clusterNetwork": `[{"cidr":"10.128.0.0/14","hostPrefix":23}]`, "networking.serviceNetwork": `["172.30.0.0/16"]`,

	"controlPlane.name": `"master"`, "controlPlane.replicas": "3", "controlPlane.architecture": `"amd64"`, "controlPlane.hyperthreading": `"Enabled"`,
	"compute[0].name": `"worker"`, "compute[0].replicas": "3", "compute[0].architecture": `"amd64"`, "compute[0].hyperthreading": `"Enabled"`,
}}
