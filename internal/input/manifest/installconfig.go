package manifest

import (
	"net/netip"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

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

func (l *loader) readInstallConfig() {
	c := l.c
	doc, _, _ := l.topDocument("install-config")
	doc.Lenient = true
	c.Form, c.Pos = cluster.FormInstallConfig, doc.Pos
	if !doc.Given() && !doc.Broken {
		doc.Errorf(codes.NoInput, "the file is empty").Fix(`describe the cluster in it; "agentgen init" writes a start`)
		doc.Broken = true
	}
	if !doc.Given() || !doc.Is(yamltree.Mapping) {
		c.Unreadable = true
		return
	}
	l.decodeInstallConfig(doc)
}

func (l *loader) decodeInstallConfig(o field) {
	c := l.c
	o.Get("apiVersion").Required(`"apiVersion: v1"`).OneOf("v1", "v1beta4", "v1beta3")
	meta := metadata(o)
	c.Name = meta.Get("name").Required("the cluster's name under metadata").Text()
	c.Namespace = meta.Get("namespace").Text()
	c.BaseDomain = o.Get("baseDomain").Required(`the DNS domain, as in "baseDomain: example.com"`).HostName()
	c.PullSecret = readPullSecret(o.Get("pullSecret").Required("the pull secret's JSON, in single quotes"))
	c.SSHKeys = l.sshKeys(o.Get("sshKey"))
	c.Proxy = readProxy(o.Get("proxy"))
	c.TrustBundle = readTrustBundle(o.Get("additionalTrustBundle"))
	l.readPools(o)
	l.readNetworking(o.Get("networking"))
	l.readPlatform(o.Get("platform").Required(`a platform, as in "platform: {none: {}}"`))
	l.readImageSources(o)
	l.readPassedOn(o)
	o.Get("publish").Ignore(notForAgent, "External")
	o.IgnoreAll("credentialsMode bootstrapInPlace operatorPublishingStrategy", notForAgent)
	o.Allow("kind status")
}

func (l *loader) readPools(o field) {
	c := l.c
	c.ControlPlane = readPool(o.Get("controlPlane"), "master", defaultReplicas, "x86_64")
	arch := c.ControlPlane.Architecture.V
	c.Arbiter = readPool(o.Get("arbiter"), "arbiter", 0, arch)

	compute := o.Get("compute")
	pools, ok := compute.Items()
	if len(pools) == 0 {
		compute.Node, compute.Broken = nil, !ok
		pools = []field{compute}
	}
	for i, f := range pools {
		workers := readPool(f, "worker", defaultReplicas, arch)
		if i == 0 {
			c.Workers = workers
			continue
		}
		f.Errorf(codes.InvalidValue, "compute lists a second pool, and an agent-based install has only the pool worker").
			Also(pools[0].Pos, "the first pool").Fix("keep one pool, with the sum of the replicas")
		c.Workers.Replicas.State = cluster.Invalid
	}
}

func readPool(o field, name string, replicas int, arch string) cluster.Pool {
	if name == string(plan.Worker) {
		o.Get("name").OneOf(name)
	} else {
		// openshift-install overwrites the names of the other pools.
		o.Get("name").Ignore("this pool is always called "+name, name)
	}
	o.Get("hyperthreading").Ignore("set it in the hosts' firmware, or in an AgentClusterInstall", "Enabled")
	o.Get("diskSetup").Ignore(notForAgent)
	for _, p := range o.Get("platform").Entries() {
		p.Ignore(notForAgent)
	}
	pool := cluster.Pool{Replicas: o.Get("replicas").Count().Or(replicas), Architecture: readArchitecture(o.Get("architecture")).Or(arch)}
	if pool.Architecture.V == "" {
		pool.Architecture.State = cluster.Invalid
	}
	return pool
}

func (l *loader) readNetworking(o field) {
	n := &l.c.Network
	n.Type = o.Either("networkType", "type").Text()
	n.Cluster = located.ListOf(o.Either("clusterNetwork", "clusterNetworks"), readClusterNetwork)
	n.Machine = listOrOlder(o, "machineNetwork", "machineCIDR", readMachineNetwork).Or(defaultMachineNetwork)
	n.Service = listOrOlder(o, "serviceNetwork", "serviceCIDR", field.Prefix)
	l.defaultNetworks()
	o.Get("clusterNetworkMTU").Ignore("set the MTU in a Network manifest under openshift/")
}

// listOrOlder reads a list of networks, or the single one under its older name.
func listOrOlder(o field, key, older string, read func(field) cluster.Value[netip.Prefix]) cluster.List[netip.Prefix] {
	f := o.Either(key, older)
	if f.Given() && f.Node == o.Get(older).Node {
		return cluster.Single(f.Prefix())
	}
	return located.ListOf(f, read)
}

func (l *loader) defaultNetworks() {
	n := &l.c.Network
	n.Type = n.Type.Or(defaultNetworkType)
	for _, own := range []string{defaultNetworkType, "OpenShiftSDN"} {
		if strings.EqualFold(n.Type.V, own) {
			n.Type.V = own
		}
	}
	n.Service = n.Service.Or(defaultServiceNetwork)
	n.Cluster = n.Cluster.Or(cluster.ClusterNetwork{CIDR: defaultPodNetwork, HostPrefix: cluster.DefaultAt(defaultHostPrefix, n.Cluster.Pos)})
}

func readMachineNetwork(o field) cluster.Value[netip.Prefix] {
	return o.Get("cidr").Required(`the network, as in "cidr: 192.0.2.0/24"`).Prefix()
}

func readClusterNetwork(o field) cluster.Value[cluster.ClusterNetwork] {
	cidr := o.Get("cidr").Required(`the network, as in "cidr: 10.128.0.0/14"`).Prefix()
	hostPrefix := o.Get("hostPrefix").Count()
	if length := o.Get("hostSubnetLength").Count(); length.OK() && hostPrefix.State == cluster.Absent {
		hostPrefix = cluster.Retype(length, cidr.V.Addr().BitLen()-length.V)
	}
	return cluster.Retype(cidr, cluster.ClusterNetwork{CIDR: cidr.V, HostPrefix: hostPrefix})
}
