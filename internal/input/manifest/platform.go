package manifest

import (
	"net/netip"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
)

var (
	platforms = []string{cluster.PlatformBareMetal, cluster.PlatformNone, cluster.PlatformVSphere, cluster.PlatformNutanix, cluster.PlatformExternal}
	// otherPlatforms are those that openshift-install knows and agent-based installs do not support.
	otherPlatforms = []string{"aws", "azure", "gcp", "ibmcloud", "openstack", "ovirt", "powervc", "powervs", "libvirt", "alibabacloud"}
)

const vipKeys = "apiVIPs ingressVIPs apiVIP ingressVIP loadBalancer "

func (l *loader) readPlatform(f field) {
	p := &l.c.Platform
	p.Type = invalid[string](f.pos)
	f.lenient = false
	o := f.object("baremetal none vsphere nutanix external aws azure gcp ibmcloud openstack ovirt powervc powervs libvirt alibabacloud")
	named := slices.DeleteFunc(slices.Clone(o.keys), func(name string) bool { return !o.has(name) })
	if len(named) == 0 {
		if !o.doubtful {
			l.findings.Errorf(f.pos, codes.MissingField, "platform names no platform").Fix(`add one of %s, as in "none: {}"`, wordList(platforms))
		}
		return
	}
	name, settings := named[0], o.get(named[0])
	settings.lenient = true
	switch {
	case len(named) > 1:
		l.findings.Errorf(o.get(named[1]).pos, codes.InvalidValue, "platform names both %s and %s", name, named[1]).
			WithValue(named[1]).Also(settings.pos, "the other platform").Fix("keep one")
		return
	case slices.Contains(otherPlatforms, name):
		l.findings.Errorf(settings.pos, codes.InvalidValue, "agent-based installs do not support the platform %s", name).
			WithValue(name).Fix("use %s", wordList(platforms))
		return
	}
	p.Type = cluster.At(name, settings.pos)
	l.c.Network.UserManaged = defaultAt(userManaged(name), settings.pos)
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
		none := settings.object(vipKeys)
		none.ignoreAll(vipKeys, "with the platform none, your own DNS and load balancer serve these addresses")
	}
}

func userManaged(platform string) bool {
	return platform == cluster.PlatformNone || platform == cluster.PlatformExternal
}

// readVIPs reads the keys in vipKeys, which an AgentClusterInstall has too.
func (l *loader) readVIPs(o *object) {
	p := &l.c.Platform
	p.APIVIPs = l.vips(o.get("apiVIPs"), o.get("apiVIP"))
	p.IngressVIPs = l.vips(o.get("ingressVIPs"), o.get("ingressVIP"))
	balancer := o.get("loadBalancer").object("type")
	kind := balancer.get("type").oneOf("UserManaged", "OpenShiftManagedDefault", "ClusterManaged")
	p.UserManagedLoadBalancer = retype(kind, kind.V == "UserManaged")
}

func (l *loader) vips(plural, singular field) cluster.List[netip.Addr] {
	list, one := listOf(plural, field.addr), singular.addr()
	switch {
	case list.State == cluster.Absent:
		return single(one)
	case list.State == cluster.Given && one.OK() && !slices.Contains(list.Values(), one.V):
		l.findings.Errorf(one.Pos, codes.ConflictingValues, "%s is %s, which %s does not list", singular.path, one.V, plural.path).
			WithValue(one.V.String()).Also(list.Items[0].Pos, "the list starts with %s", list.Items[0].V).Fix("remove %s", singular.path)
	}
	return list
}

// provisioningSetting is a setting of the provisioning network, and its value as the installer takes it.
type provisioningSetting struct {
	key   string
	field field
	value string
}

func (l *loader) readBareMetal(f field) {
	const ipiOnly = `libvirtURI externalBridge externalMACAddress provisioningBridge provisioningMACAddress bootstrapProvisioningIP
		bootstrapOSImage clusterOSImage bootstrapExternalStaticIP bootstrapExternalStaticGateway bootstrapExternalStaticDNS
		defaultMachinePlatform provisioningDHCPExternal provisioningHostIP dnsRecordsType bmcVerifyCA`
	o := f.object(vipKeys + `hosts additionalNTPServers provisioningNetwork provisioningNetworkInterface provisioningNetworkCIDR
		provisioningDHCPRange provisioningNetworkGateway clusterProvisioningIP ` + ipiOnly)
	l.readVIPs(&o)
	o.ignoreAll(ipiOnly, notForAgent)
	l.c.NTPSources = listOf(o.get("additionalNTPServers"), field.ntpSource)
	l.platformHosts = o.get("hosts")

	keep := func(key string, read func(field) cluster.Value[string]) {
		if v := read(o.get(key)); v.OK() {
			l.provisioning = append(l.provisioning, provisioningSetting{key, o.get(key), v.V})
		}
	}
	address := func(f field) cluster.Value[string] { a := f.addr(); return retype(a, a.V.String()) }
	keep("provisioningNetwork", func(f field) cluster.Value[string] { return f.oneOf("Managed", "Unmanaged", "Disabled") })
	keep("provisioningNetworkInterface", field.text)
	keep("provisioningNetworkCIDR", func(f field) cluster.Value[string] { p := f.prefix(); return retype(p, p.V.String()) })
	keep("provisioningDHCPRange", field.text)
	keep("provisioningNetworkGateway", address)
	keep("clusterProvisioningIP", address)
}

func (l *loader) readExternal(f field) {
	o := f.object("platformName cloudControllerManager")
	p := &l.c.Platform
	p.ExternalName = first(o.get("platformName").text(), p.ExternalName)
	p.CloudControllerManager = first(o.get("cloudControllerManager").oneOf("External"), p.CloudControllerManager)
}
