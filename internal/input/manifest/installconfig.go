package manifest

import (
	"net/netip"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

const installConfigKeys = `apiVersion kind metadata baseDomain controlPlane arbiter compute networking platform pullSecret sshKey
	proxy imageDigestSources imageContentSources additionalTrustBundle additionalTrustBundlePolicy fips capabilities
	cpuPartitioningMode featureSet featureGates publish credentialsMode bootstrapInPlace operatorPublishingStrategy osImageStream status`

// notForAgent is why a key that only other kinds of install use has no effect.
const notForAgent = "agent-based installs do not use it"

// OpenShift's default networks.
var (
	defaultMachineNetwork = netip.MustParsePrefix("10.0.0.0/16")
	defaultServiceNetwork = netip.MustParsePrefix("172.30.0.0/16")
	defaultPodNetwork     = netip.MustParsePrefix("10.128.0.0/14")
)

const (
	defaultHostPrefix  = 23
	defaultNetworkType = "OVNKubernetes"
	defaultReplicas    = 3
)

func (l *loader) readInstallConfig(path string) {
	c := l.c
	doc, _ := l.document(path)
	doc.lenient = true
	c.Form, c.Pos = cluster.FormInstallConfig, doc.pos
	if !doc.given() && !doc.broken {
		l.findings.Errorf(doc.pos, codes.NoInput, "the file is empty").Fix(`describe the cluster in it; "agentgen init" writes a start`)
		doc.broken = true
	}
	o := doc.object(installConfigKeys)
	if o.node == nil {
		c.Unreadable = true
		return
	}
	o.get("apiVersion").required(`"apiVersion: v1"`).oneOf("v1")
	meta := o.get("metadata").object(metadataKeys)
	c.Name = meta.get("name").required("the cluster's name under metadata").text()
	c.Namespace = meta.get("namespace").text()
	c.BaseDomain = o.get("baseDomain").required(`the DNS domain, as in "baseDomain: example.com"`).hostName()
	c.PullSecret = o.get("pullSecret").required("the pull secret's JSON, in single quotes").pullSecret()
	c.SSHKeys = o.get("sshKey").sshKeys()
	c.Proxy = o.get("proxy").proxy()
	c.TrustBundle = o.get("additionalTrustBundle").trustBundle()
	l.readPools(&o)
	l.readNetworking(o.get("networking"))
	l.readPlatform(o.get("platform").required(`a platform, as in "platform: {none: {}}"`))
	l.readImageSources(&o)
	l.readPassedOn(&o)
	o.get("publish").ignoreUnless(notForAgent, "External")
	o.ignoreAll("credentialsMode bootstrapInPlace operatorPublishingStrategy osImageStream", notForAgent)
}

// readPassedOn reads the settings that reach the installer as they are. An AgentClusterInstall has them in an annotation.
func (l *loader) readPassedOn(o *object) {
	c := l.c
	c.FIPS = o.get("fips").boolean()
	c.FeatureSet = o.get("featureSet").text()
	c.FeatureGates = listOf(o.get("featureGates"), field.text)
	capabilities := o.get("capabilities").object("baselineCapabilitySet additionalEnabledCapabilities")
	c.BaselineCapabilities = capabilities.get("baselineCapabilitySet").text()
	c.Capabilities = listOf(capabilities.get("additionalEnabledCapabilities"), field.text)

	l.override(c.FeatureSet.V, "featureSet")
	l.override(c.FeatureGates.Values(), "featureGates")
	l.override(c.BaselineCapabilities.V, "capabilities", "baselineCapabilitySet")
	l.override(c.Capabilities.Values(), "capabilities", "additionalEnabledCapabilities")
	if mode := o.get("cpuPartitioningMode").oneOf("None", "AllNodes").V; mode == "AllNodes" {
		l.override(mode, "cpuPartitioningMode")
	}
	if policy := o.get("additionalTrustBundlePolicy").oneOf("Proxyonly", "Always").V; policy == "Always" {
		l.override(policy, "additionalTrustBundlePolicy")
	}
}

func (l *loader) readPools(o *object) {
	c := l.c
	const poolKeys = "name replicas architecture hyperthreading platform diskSetup"
	controlPlane := o.get("controlPlane").object(poolKeys + " fencing")
	c.ControlPlane = readPool(&controlPlane, "master", defaultReplicas, "x86_64")
	l.readFencing(controlPlane.get("fencing"))
	arch := c.ControlPlane.Architecture.V
	arbiter := o.get("arbiter").object(poolKeys)
	c.Arbiter = readPool(&arbiter, "arbiter", 0, arch)

	compute := o.get("compute")
	pools, ok := compute.items()
	if len(pools) == 0 {
		compute.node, compute.broken = nil, !ok
		pools = []field{compute}
	}
	for i, f := range pools {
		pool := f.object(poolKeys)
		workers := readPool(&pool, "worker", defaultReplicas, arch)
		if i == 0 {
			c.Workers = workers
			continue
		}
		l.findings.Errorf(f.pos, codes.InvalidValue, "compute lists a second pool, and an agent-based install has only the pool worker").
			Also(pools[0].pos, "the first pool").Fix("keep one pool, with the sum of the replicas")
		c.Workers.Replicas.State = cluster.Invalid
	}
}

func readPool(o *object, name string, replicas int, arch string) cluster.Pool {
	if name == string(plan.Worker) {
		o.get("name").oneOf(name)
	} else {
		// openshift-install overwrites the names of the other pools.
		o.get("name").ignoreUnless("this pool is always called "+name, name)
	}
	o.get("hyperthreading").ignoreUnless("set it in the hosts' firmware, or in an AgentClusterInstall", "Enabled")
	o.get("diskSetup").ignore(notForAgent)
	_, platforms := o.get("platform").entries()
	for _, p := range platforms {
		p.ignore(notForAgent)
	}
	pool := cluster.Pool{Replicas: o.get("replicas").count().Or(replicas), Architecture: o.get("architecture").architecture().Or(arch)}
	if pool.Architecture.V == "" {
		pool.Architecture.State = cluster.Invalid
	}
	return pool
}

func (l *loader) readFencing(f field) {
	fencing := f.object("credentials")
	items, _ := fencing.get("credentials").items()
	var credentials []any
	for _, item := range items {
		o := item.object("hostname macAddress address username password certificateVerification")
		entry := cluster.Fencing{Pos: item.pos, MAC: o.get("macAddress").mac()}
		hostname := o.get("hostname")
		if entry.MAC.State == cluster.Absent {
			hostname = hostname.required("the hostname, or the macAddress, of the host that it powers off")
		}
		entry.Hostname = hostname.text()
		entry.Address = o.get("address").required("the BMC's Redfish address").text()
		l.c.Fencing = append(l.c.Fencing, entry)
		credentials = append(credentials, pruned(map[string]any{
			"hostname": entry.Hostname.V, "macAddress": entry.MAC.V, "address": entry.Address.V,
			"username":                o.get("username").required("the BMC's user name").text().V,
			"password":                string(o.get("password").required("the BMC's password").secret().V),
			"certificateVerification": o.get("certificateVerification").oneOf("Enabled", "Disabled").V,
		}))
	}
	l.override(credentials, "controlPlane", "fencing", "credentials")
}

const networkingKeys = `networkType machineNetwork clusterNetwork serviceNetwork ovnKubernetesConfig clusterNetworkMTU
	type machineCIDR serviceCIDR clusterNetworks`

func (l *loader) readNetworking(f field) {
	o := f.object(networkingKeys)
	n := &l.c.Network
	n.Type = o.either("networkType", "type").text()
	n.Cluster = listOf(o.either("clusterNetwork", "clusterNetworks"), field.clusterNetwork)
	n.Machine = listOrOlder(&o, "machineNetwork", "machineCIDR", field.machineNetwork).Or(defaultMachineNetwork)
	n.Service = listOrOlder(&o, "serviceNetwork", "serviceCIDR", field.prefix)
	l.defaultNetworks()
	l.readOVN(o.get("ovnKubernetesConfig"))
	o.get("clusterNetworkMTU").ignore("set the MTU in a Network manifest under openshift/")
}

// listOrOlder reads a list of networks, or the single one under its older name.
func listOrOlder(o *object, key, older string, read func(field) cluster.Value[netip.Prefix]) cluster.List[netip.Prefix] {
	f := o.either(key, older)
	if f.given() && f.node == o.get(older).node {
		return single(f.prefix())
	}
	return listOf(f, read)
}

func (l *loader) defaultNetworks() {
	n := &l.c.Network
	n.Type = n.Type.Or(defaultNetworkType)
	n.Service = n.Service.Or(defaultServiceNetwork)
	n.Cluster = n.Cluster.Or(cluster.ClusterNetwork{CIDR: defaultPodNetwork, HostPrefix: defaultAt(defaultHostPrefix, n.Cluster.Pos)})
}

func defaultAt[T any](v T, at diag.Pos) cluster.Value[T] { return cluster.Value[T]{Pos: at}.Or(v) }

func (l *loader) readOVN(f field) {
	ovn := f.object("ipv4")
	ipv4 := ovn.get("ipv4").object("internalJoinSubnet")
	if subnet := ipv4.get("internalJoinSubnet").prefix(); subnet.State != cluster.Absent {
		l.c.Network.JoinSubnet = subnet
		l.override(subnet.V.String(), "networking", "ovnKubernetesConfig", "ipv4", "internalJoinSubnet")
	}
}

func (f field) machineNetwork() cluster.Value[netip.Prefix] {
	o := f.object("cidr")
	return o.get("cidr").required(`the network, as in "cidr: 192.0.2.0/24"`).prefix()
}

func (f field) clusterNetwork() cluster.Value[cluster.ClusterNetwork] {
	o := f.object("cidr hostPrefix hostSubnetLength")
	cidr := o.get("cidr").required(`the network, as in "cidr: 10.128.0.0/14"`).prefix()
	hostPrefix := o.get("hostPrefix").count()
	if length := o.get("hostSubnetLength").count(); length.OK() && hostPrefix.State == cluster.Absent {
		hostPrefix = retype(length, cidr.V.Addr().BitLen()-length.V)
	}
	return retype(cidr, cluster.ClusterNetwork{CIDR: cidr.V, HostPrefix: hostPrefix})
}
