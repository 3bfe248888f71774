package manifest

import (
	"net/netip"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
)

// otherPlatforms are those that openshift-install knows and agent-based installs do not support.
var otherPlatforms = []string{"aws", "azure", "gcp", "ibmcloud", "openstack", "ovirt", "powervc", "powervs", "libvirt", "alibabacloud"}

// vipKeys are what readVIPs reads, for the places where they have no effect.
const vipKeys = "apiVIPs ingressVIPs apiVIP ingressVIP loadBalancer"

func (l *loader) readPlatform(f field) {
	p := &l.c.Platform
	p.Type = cluster.InvalidAt[string](f.Pos)
	f.Lenient = false
	named := slices.DeleteFunc(slices.Concat(cluster.Platforms, otherPlatforms), func(name string) bool { return f.Get(name).Node == nil })
	if len(named) == 0 {
		if !f.Doubtful() {
			f.Errorf(codes.MissingField, "platform names no platform").Fix(`add one of %s, as in "none: {}"`, located.WordList(cluster.Platforms))
		}
		return
	}
	name, settings := named[0], f.Get(named[0])
	settings.Lenient = true
	switch {
	case len(named) > 1:
		f.Get(named[1]).Errorf(codes.InvalidValue, "platform names both %s and %s", name, named[1]).
			WithValue(named[1]).Also(settings.Pos, "the other platform").Fix("keep one")
		return
	case slices.Contains(otherPlatforms, name):
		settings.Errorf(codes.InvalidValue, "agent-based installs do not support the platform %s", name).
			WithValue(name).Fix("use %s", located.WordList(cluster.Platforms))
		return
	}
	p.Type = cluster.At(name, settings.Pos)
	l.c.Network.UserManaged = cluster.DefaultAt(userManaged(name), settings.Pos)
	switch name {
	case cluster.PlatformBareMetal:
		l.readBareMetal(settings)
	case cluster.PlatformVSphere:
		l.readVSphere(settings)
	case cluster.PlatformNutanix:
		l.readNutanix(settings)
	case cluster.PlatformExternal:
		l.readExternal(settings)
	default:
		settings.IgnoreAll(vipKeys, "with the platform none, your own DNS and load balancer serve these addresses")
	}
}

func userManaged(platform string) bool {
	return platform == cluster.PlatformNone || platform == cluster.PlatformExternal
}

// readVIPs reads the virtual addresses and the load balancer, which an AgentClusterInstall has too.
func (l *loader) readVIPs(o field) {
	p := &l.c.Platform
	p.APIVIPs = l.vips(o.Get("apiVIPs"), o.Get("apiVIP"))
	p.IngressVIPs = l.vips(o.Get("ingressVIPs"), o.Get("ingressVIP"))
	kind := o.Get("loadBalancer").Get("type").OneOf("UserManaged", "OpenShiftManagedDefault", "ClusterManaged")
	p.UserManagedLoadBalancer = cluster.Retype(kind, kind.V == "UserManaged")
}

func (l *loader) vips(plural, singular field) cluster.List[netip.Addr] {
	list, one := located.ListOf(plural, field.Addr), singular.Addr()
	switch {
	case list.State == cluster.Absent:
		return cluster.Single(one)
	case list.State == cluster.Given && one.OK() && !slices.Contains(list.Values(), one.V):
		l.Findings.Errorf(one.Pos, codes.ConflictingValues, "%s is %s, which %s does not list", singular.Path, one.V, plural.Path).
			WithValue(one.V.String()).Also(list.Items[0].Pos, "the list starts with %s", list.Items[0].V).Fix("remove %s", singular.Path)
	}
	return list
}

func (l *loader) readBareMetal(o field) {
	const ipiOnly = `libvirtURI externalBridge externalMACAddress provisioningBridge provisioningMACAddress bootstrapProvisioningIP
		bootstrapOSImage clusterOSImage bootstrapExternalStaticIP bootstrapExternalStaticGateway bootstrapExternalStaticDNS
		defaultMachinePlatform provisioningDHCPExternal provisioningHostIP dnsRecordsType bmcVerifyCA`
	l.readVIPs(o)
	o.IgnoreAll(ipiOnly, notForAgent)
	l.c.NTPSources = located.ListOf(o.Get("additionalNTPServers"), field.NameOrAddress)
	l.platformHosts = o.Get("hosts")
	l.passOn(o, "platform.baremetal")
}

func (l *loader) readExternal(o field) {
	p := &l.c.Platform
	p.ExternalName = cluster.First(o.Get("platformName").Text(), p.ExternalName)
	manager := o.Get("cloudControllerManager").OneOf("External", "None")
	if manager.V == "None" {
		manager.V = "" // The engine has no other word for it.
	}
	p.CloudControllerManager = cluster.First(manager, p.CloudControllerManager)
}
