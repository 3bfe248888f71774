package manifest

import (
	"encoding/json"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// overridesAnnotation is where an AgentClusterInstall keeps the install-config settings that it has no field for.
const overridesAnnotation = "agent-install.openshift.io/install-config-overrides"

// platformTypes maps each platform to an AgentClusterInstall's spelling of it.
var platformTypes = map[string]string{
	cluster.PlatformBareMetal: "BareMetal", cluster.PlatformNone: "None", cluster.PlatformVSphere: "VSphere",
	cluster.PlatformNutanix: "Nutanix", cluster.PlatformExternal: "External",
}

func (z *ztp) readInstall() {
	c := z.c
	if z.require(z.install, "the cluster's size and networks"); !z.install.found {
		c.Unreadable = true
		return
	}
	const unused = "ignitionEndpoint manifestsConfigMapRef manifestsConfigMapRefs mirrorRegistryRef"
	spec := z.install.top.Get("spec")
	spec.Allow("clusterMetadata")
	refer(spec.Get("clusterDeploymentRef"), z.deployment)
	refer(spec.Get("imageSetRef"), z.imageSet)
	spec.IgnoreAll(unused, onlyOnHub+"; extra manifests go in openshift/, and mirrors in mirror/")
	spec.Get("holdInstallation").Ignore("the install waits for you unless autoInstall is set", "false")

	counts := spec.Get("provisionRequirements")
	c.ControlPlane.Replicas = counts.Get("controlPlaneAgents").Required("the number of control plane hosts").Count()
	c.Arbiter.Replicas = counts.Get("arbiterAgents").Count().Or(0)
	c.Workers.Replicas = counts.Get("workerAgents").Count().Or(0)
	z.readHyperthreading(spec)

	networking := spec.Get("networking")
	c.Network = cluster.Network{
		Type:        networking.Get("networkType").Text(),
		Machine:     located.ListOf(networking.Get("machineNetwork"), readMachineNetwork),
		Cluster:     located.ListOf(networking.Get("clusterNetwork"), readClusterNetwork),
		Service:     located.ListOf(networking.Get("serviceNetwork"), field.Prefix),
		UserManaged: networking.Get("userManagedNetworking").Bool(),
	}
	z.defaultNetworks()
	z.readPlatformType(spec)

	c.SSHKeys = z.sshKeys(spec.Get("sshPublicKey"))
	c.Proxy = readProxy(spec.Get("proxy"))
	c.NTPSources = located.ListOf(spec.Get("ntpSources"), field.NameOrAddress)
	c.SchedulableMasters = spec.Get("mastersSchedulable").Bool()
	c.DiskEncryption = readDiskEncryption(spec.Get("diskEncryption"))
	z.readOverrides(z.install.annotation(overridesAnnotation))
	z.readFencingFile()
}

// readOverrides reads the annotation, which is a part of an install-config. What agentgen reads in it is taken as it is
// from install-config.yaml. The rest goes to the engine as it is written, if the engine takes it.
func (z *ztp) readOverrides(annotation field) {
	c, f := z.c, annotation.Embedded()
	f.Path, f.Lenient = "install-config-overrides", true
	if f.Given() {
		c.Overrides, _ = f.Node.Value().(mapping)
		c.OverridesAt[""] = f.Pos
	}
	for _, row := range engine.Settings {
		if !strings.HasPrefix(row.Path, "platform.") {
			engine.Delete(c.Overrides, row.Path)
		}
	}
	z.readPassedOn(f)
	c.Network.Type = cluster.First(f.Get("networking").Get("networkType").Text(), c.Network.Type)
	platform := f.Get("platform").Open()
	if external := platform.Get("external"); external.Given() {
		z.readExternal(external)
	}
	if vsphere := platform.Get("vsphere").Open(); !vsphere.Get("vcenters").Empty() {
		engine.Delete(c.Overrides, "platform.vsphere.vcenters")
		engine.Delete(c.Overrides, "platform.vsphere.failureDomains")
		z.readVCenters(vsphere)
	}
	z.readPrism(platform.Get("nutanix").Open())
	z.platformHosts = platform.Get("baremetal").Open().Get("hosts")
	// The model has fields for these.
	for _, path := range []string{"fips", "networking.networkType", "platform.external"} {
		engine.Delete(c.Overrides, path)
	}

	// Reading an empty install-config tells which other keys one may have.
	scratch := bareLoader(nil, "")
	blank := scratch.Field("", nil, f.Pos)
	scratch.decodeInstallConfig(blank)
	f.Allow(blank.Keys())
	f.Get("networking").Allow(blank.Get("networking").Keys())
	f.Get("controlPlane").Open()
}

// readFencingFile reads the credentials where openshift-install writes them, unless the overrides have given them.
func (z *ztp) readFencingFile() {
	switch doc := z.set.fencing; {
	case doc == nil:
	case len(z.c.Fencing) > 0:
		z.Findings.Warnf(doc.Pos, codes.IgnoredDocument, "this document is not used: the AgentClusterInstall's overrides give the fencing credentials").
			Also(z.c.Fencing[0].Pos, "the ones that are used").Fix("keep them in one place")
	default:
		z.takeFencing(z.passOn(z.Root(doc), "controlPlane.fencing"))
	}
}

// readPlatformType takes a missing platformType as none for a single node or user-managed networking, else as baremetal.
func (z *ztp) readPlatformType(spec field) {
	c := z.c
	z.readVIPs(spec)
	z.readExternal(spec.Get("external"))
	kind := spec.Get("platformType").OneOf("BareMetal", "None", "VSphere", "Nutanix", "External")
	c.Platform.Type = cluster.Retype(kind, strings.ToLower(kind.V))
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
		spec.IgnoreAll(vipKeys, "a single node serves the API and the ingress on its own address")
		c.Platform.APIVIPs, c.Platform.IngressVIPs = cluster.List[netip.Addr]{Pos: spec.Pos}, cluster.List[netip.Addr]{Pos: spec.Pos}
	}
	if c.Platform.Type.OK() && c.Platform.Type.V != cluster.PlatformExternal {
		spec.Get("external").Ignore("platformType is not External")
		c.Platform.ExternalName, c.Platform.CloudControllerManager = cluster.Value[string]{}, cluster.Value[string]{}
	}
}

// readHyperthreading follows assisted-service: once any pool is listed, it is off on those that are not.
func (z *ztp) readHyperthreading(spec field) {
	pools := map[plan.Role]field{plan.Master: spec.Get("controlPlane"), plan.Arbiter: spec.Get("arbiter")}
	compute, _ := spec.Get("compute").Items()
	for _, pool := range compute {
		pools[plan.Worker] = pool
	}
	if !pools[plan.Master].Given() && !pools[plan.Arbiter].Given() && len(compute) == 0 {
		return
	}
	for _, role := range plan.Roles {
		pool := z.c.Pool(role)
		if pools[role].Given() {
			pools[role].Allow("name")
			mode := pools[role].Get("hyperthreading").OneOf("Enabled", "Disabled").Or("Enabled")
			pool.Hyperthreading = cluster.Retype(mode, mode.V == "Enabled")
		} else if pool.Replicas.V > 0 {
			pool.Hyperthreading = cluster.DefaultAt(false, spec.Pos)
			spec.Warnf(codes.HyperthreadingOff, "another pool is listed and %s is not, which turns hyperthreading off on those hosts", role).
				Fix("list every pool under controlPlane, arbiter and compute, each with its hyperthreading")
		}
	}
}

func readDiskEncryption(o field) *plan.DiskEncryption {
	e := plan.DiskEncryption{
		EnableOn: o.Get("enableOn").OneOf("none", "all", "masters", "arbiters", "workers",
			"masters,arbiters", "masters,workers", "arbiters,workers", "masters,arbiters,workers").V,
		Mode: o.Get("mode").OneOf("tpmv2", "tang").V,
	}
	servers := o.Get("tangServers")
	if e.Mode == "tang" {
		const example = `'[{"url":"http://tang.example.com:7500","thumbprint":"..."}]'`
		e.TangServers = located.Parsed(servers.Required(example), func(text string) (string, bool) {
			var list []tangServer
			return text, json.Unmarshal([]byte(text), &list) == nil && len(list) > 0 && !slices.ContainsFunc(list, tangServer.incomplete)
		}, servers.MustBe("a JSON list of servers, each with a whole url and a thumbprint", "write it as "+example)).V
	} else {
		servers.Ignore("mode is not tang")
	}
	if e == (plan.DiskEncryption{}) {
		return nil
	}
	return &e
}

type tangServer struct{ URL, Thumbprint string }

func (s tangServer) incomplete() bool {
	_, err := url.ParseRequestURI(s.URL)
	return err != nil || s.Thumbprint == ""
}
