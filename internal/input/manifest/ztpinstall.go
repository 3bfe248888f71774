package manifest

import (
	"encoding/json"
	"net/netip"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
)

// platformTypes maps each platform to an AgentClusterInstall's spelling of it.
var platformTypes = map[string]string{
	cluster.PlatformBareMetal: "BareMetal", cluster.PlatformNone: "None", cluster.PlatformVSphere: "VSphere",
	cluster.PlatformNutanix: "Nutanix", cluster.PlatformExternal: "External",
}

func (z *ztp) readInstall() {
	c := z.c
	if !z.install.found {
		z.missingManifest(z.set, kindInstall, "the cluster's size and networks")
		c.Unreadable = true
		return
	}
	const unused = "ignitionEndpoint manifestsConfigMapRef manifestsConfigMapRefs mirrorRegistryRef"
	spec := z.install.top.get("spec").object(vipKeys + `clusterDeploymentRef imageSetRef networking provisionRequirements platformType
		external sshPublicKey proxy mastersSchedulable diskEncryption controlPlane arbiter compute ntpSources holdInstallation
		clusterMetadata ` + unused)
	z.refer(spec.get("clusterDeploymentRef"), z.deployment)
	z.refer(spec.get("imageSetRef"), z.imageSet)
	spec.ignoreAll(unused, onlyOnHub+"; extra manifests go in openshift/, and mirrors in mirror/")
	spec.get("holdInstallation").ignoreUnless("the install waits for you unless autoInstall is set", "false")

	counts := spec.get("provisionRequirements").object("controlPlaneAgents arbiterAgents workerAgents")
	c.ControlPlane.Replicas = counts.get("controlPlaneAgents").required("the number of control plane hosts").count()
	c.Arbiter.Replicas = counts.get("arbiterAgents").count().Or(0)
	c.Workers.Replicas = counts.get("workerAgents").count().Or(0)
	z.readHyperthreading(&spec)

	networking := spec.get("networking").object("networkType machineNetwork clusterNetwork serviceNetwork userManagedNetworking")
	c.Network = cluster.Network{
		Type:        networking.get("networkType").text(),
		Machine:     listOf(networking.get("machineNetwork"), field.machineNetwork),
		Cluster:     listOf(networking.get("clusterNetwork"), field.clusterNetwork),
		Service:     listOf(networking.get("serviceNetwork"), field.prefix),
		UserManaged: networking.get("userManagedNetworking").boolean(),
	}
	z.defaultNetworks()
	z.readPlatformType(&spec)

	c.SSHKeys = spec.get("sshPublicKey").sshKeys()
	c.Proxy = spec.get("proxy").proxy()
	c.NTPSources = listOf(spec.get("ntpSources"), field.ntpSource)
	c.SchedulableMasters = spec.get("mastersSchedulable").boolean()
	c.DiskEncryption = spec.get("diskEncryption").diskEncryption()
	z.readOverrides(z.install.annotation(overridesAnnotation))
	z.readFencingFile()
}

// readFencingFile reads the credentials where openshift-install writes them, unless the overrides have given them.
func (z *ztp) readFencingFile() {
	switch doc := z.set.fencing; {
	case doc == nil:
	case len(z.c.Fencing) > 0:
		z.findings.Warnf(doc.Pos, codes.IgnoredDocument, "this document is not used: the AgentClusterInstall's overrides give the fencing credentials").
			Also(z.c.Fencing[0].Pos, "the ones that are used").Fix("keep them in one place")
	default:
		z.readFencing(z.root(doc))
	}
}

// readPlatformType takes a missing platformType as none for a single node or user-managed networking, else as baremetal.
func (z *ztp) readPlatformType(spec *object) {
	c := z.c
	z.readVIPs(spec)
	z.readExternal(spec.get("external"))
	kind := spec.get("platformType").oneOf("BareMetal", "None", "VSphere", "Nutanix", "External")
	c.Platform.Type = retype(kind, strings.ToLower(kind.V))
	switch {
	case c.Network.UserManaged.V || c.ExpectedHosts() == 1:
		c.Platform.Type = c.Platform.Type.Or(cluster.PlatformNone)
	case kind.State == cluster.Absent && (c.Network.UserManaged.State == cluster.Invalid || !c.ControlPlane.Replicas.OK()):
		c.Platform.Type.State = cluster.Invalid
	default:
		c.Platform.Type = c.Platform.Type.Or(cluster.PlatformBareMetal)
	}
	c.Network.UserManaged = c.Network.UserManaged.Or(userManaged(c.Platform.Type.V))
	if c.ExpectedHosts() == 1 && userManaged(c.Platform.Type.V) {
		spec.ignoreAll(vipKeys, "a single node serves the API and the ingress on its own address")
		c.Platform.APIVIPs, c.Platform.IngressVIPs = cluster.List[netip.Addr]{Pos: spec.pos}, cluster.List[netip.Addr]{Pos: spec.pos}
	}
	if c.Platform.Type.OK() && c.Platform.Type.V != cluster.PlatformExternal {
		spec.get("external").ignore("platformType is not External")
		c.Platform.ExternalName, c.Platform.CloudControllerManager = cluster.Value[string]{}, cluster.Value[string]{}
	}
}

// readHyperthreading follows assisted-service: once any pool is listed, it is off on those that are not.
func (z *ztp) readHyperthreading(spec *object) {
	pools := map[plan.Role]field{plan.Master: spec.get("controlPlane"), plan.Arbiter: spec.get("arbiter")}
	compute, _ := spec.get("compute").items()
	for _, pool := range compute {
		pools[plan.Worker] = pool
	}
	if !pools[plan.Master].given() && !pools[plan.Arbiter].given() && len(compute) == 0 {
		return
	}
	for _, role := range []plan.Role{plan.Master, plan.Arbiter, plan.Worker} {
		pool := z.c.Pool(role)
		if pools[role].given() {
			o := pools[role].object("name hyperthreading")
			mode := o.get("hyperthreading").oneOf("Enabled", "Disabled").Or("Enabled")
			pool.Hyperthreading = retype(mode, mode.V == "Enabled")
		} else if pool.Replicas.V > 0 {
			pool.Hyperthreading = defaultAt(false, spec.pos)
			z.findings.Warnf(spec.pos, codes.HyperthreadingOff, "another pool is listed and %s is not, which turns hyperthreading off on those hosts", role).
				Fix("list every pool under controlPlane, arbiter and compute, each with its hyperthreading")
		}
	}
}

func (f field) diskEncryption() *plan.DiskEncryption {
	o := f.object("enableOn mode tangServers")
	e := plan.DiskEncryption{
		EnableOn: o.get("enableOn").oneOf("none", "all", "masters", "arbiters", "workers",
			"masters,arbiters", "masters,workers", "arbiters,workers", "masters,arbiters,workers").V,
		Mode: o.get("mode").oneOf("tpmv2", "tang").V,
	}
	servers := o.get("tangServers")
	if e.Mode == "tang" {
		const example = `'[{"url":"http://tang.example.com:7500","thumbprint":"..."}]'`
		e.TangServers = parsed(servers.required(example), func(text string) (string, bool) {
			var list []struct{ URL, Thumbprint string }
			return text, json.Unmarshal([]byte(text), &list) == nil && len(list) > 0
		}, servers.mustBe("a JSON list of servers", "write it as "+example)).V
	} else {
		servers.ignore("mode is not tang")
	}
	if e == (plan.DiskEncryption{}) {
		return nil
	}
	return &e
}
