package check

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
	"agentgen/pkg/diag"
)

// The installer's defaults: the network, and the places in it of the cluster's address and of the start of the DHCP range.
const (
	defaultProvisioningNetwork = "172.22.0.0/24"
	provisioningIPOffset       = 3
	dhcpRangeOffset            = 10
)

// bmcDrivers says of each kind of BMC address whether it needs a provisioning network.
var bmcDrivers = map[string]bool{
	"ibmc": true, "idrac": true, "idrac-redfish": true, "ilo4": true, "ilo5": true, "ilo5-redfish": true, "ipmi": true, "irmc": true, "libvirt": true, "redfish": true,
	"idrac-virtualmedia": false, "ilo4-virtualmedia": false, "ilo5-virtualmedia": false, "redfish-virtualmedia": false,
}

// provisioningSetting returns one of platform.baremetal as the engine is sent it.
func (k *checker) provisioningSetting(key string) cluster.Value[string] {
	const platform = "platform.baremetal"
	v := cluster.Value[string]{Pos: cmp.Or(k.overrideAt(platform+"."+key), k.Platform.Type.Pos)}
	for _, settings := range engine.Mappings(k.Overrides, platform) {
		if text, _ := settings[key].(string); text != "" {
			v.V, v.State = text, cluster.Given
		}
	}
	return v
}

// provisioning applies the bare-metal operator's rules. Nothing looks at these settings before that operator does, late in
// the install, which then never ends. Engines before 4.15 are not sent them.
func (k *checker) provisioning() {
	if !k.platformIs(cluster.PlatformBareMetal) || k.refuses(since(15)) == unknown {
		return
	}
	mode, address := k.provisioningSetting("provisioningNetwork").Or("Disabled"), k.provisioningSetting("clusterProvisioningIP")
	cidr := k.provisioningSetting("provisioningNetworkCIDR").Or(defaultProvisioningNetwork)
	network, err := netip.ParsePrefix(cidr.V)
	ip, badIP := netip.ParseAddr(address.V)
	k.bmcDrivers(mode)
	switch {
	case !slices.Contains([]string{"Managed", "Unmanaged", "Disabled"}, mode.V):
		k.refuseProvisioning(mode, "provisioningNetwork %q is not Managed, Unmanaged or Disabled", mode.V).Fix("write one of those")
	case err != nil:
		k.refuseProvisioning(cidr, "provisioningNetworkCIDR %q is not a network in CIDR form", cidr.V).Fix("write it like %s", defaultProvisioningNetwork)
	case address.OK() && badIP != nil:
		k.refuseProvisioning(address, "clusterProvisioningIP %q is not an IP address", address.V).Fix("write a free address of the provisioning network")
	case mode.V == "Disabled":
		if address.OK() && k.measurable(ip) && !k.inMachine.holds(ip) && (cidr.State != cluster.Given || !network.Contains(ip)) {
			k.refuseProvisioning(address, "clusterProvisioningIP %s is outside the machine network, and there is no provisioning network", ip).Fix("remove it")
		}
	default:
		k.provisioningNetwork(mode.V == "Managed", cluster.Retype(cidr, network), address)
	}
}

func (k *checker) refuseProvisioning(v cluster.Value[string], format string, args ...any) *diag.Diagnostic {
	return k.Errorf(v.Pos, codes.Provisioning, format, args...).WithValue(v.V)
}

func (k *checker) provisioningNetwork(managed bool, cidr cluster.Value[netip.Prefix], address cluster.Value[string]) {
	network, shown, given := cidr.V.Masked(), addressRange{cidr, "provisioningNetworkCIDR"}, cluster.Retype(cidr, cidr.V.String())
	ip := offset(network.Addr(), provisioningIPOffset)
	if address.OK() {
		ip = netip.MustParseAddr(address.V)
	}
	machine := slices.IndexFunc(k.machine, func(n cluster.Value[netip.Prefix]) bool { return n.V.Overlaps(network) })
	switch {
	case managed && network.Addr().Is6() && network.Bits() < 64:
		k.refuseProvisioning(given, "%s is wider than the /64 that its DHCP server can serve", shown).Fix("use a /64")
	case !network.Contains(ip) && address.OK():
		k.refuseProvisioning(address, "clusterProvisioningIP %s is outside %s", ip, shown).Also(cidr.Pos, "the provisioning network").Fix("choose a free address in it")
	case !network.Contains(ip):
		k.refuseProvisioning(given, "%s is too small to hold the cluster's address", shown).Fix("use a larger network, such as a /24")
	case machine >= 0:
		// Managed would run a DHCP server on the hosts' own subnet.
		k.reportf(managed, cidr.Pos, codes.Provisioning, "%s overlaps machineNetwork %s", shown, k.machine[machine].V).WithValue(given.V).
			Also(k.machine[machine].Pos, "the machine network").Fix("give provisioning a network of its own, or set \"provisioningNetwork: Disabled\"")
	case managed:
		k.dhcpRange(shown, cluster.Retype(address, ip))
	}
}

func (k *checker) dhcpRange(cidr addressRange, ip cluster.Value[netip.Addr]) {
	network, given := cidr.V.Masked(), k.provisioningSetting("provisioningDHCPRange")
	if !given.OK() {
		// The default runs to the last address but one.
		switch first := offset(network.Addr(), dhcpRangeOffset); {
		case !network.Contains(first):
			k.Errorf(cidr.Pos, codes.Provisioning, "%s is too small for the default DHCP range, which starts at its tenth address", cidr).WithValue(cidr.V.String()).
				Fix("use a larger network, or set provisioningDHCPRange")
		case !ip.V.Less(first) && network.Contains(ip.V.Next()):
			k.Errorf(ip.Pos, codes.Provisioning, "clusterProvisioningIP %s lies in the default DHCP range, which starts at %s", ip.V, first).WithValue(ip.V.String()).
				Fix("choose an address below that, or set provisioningDHCPRange")
		}
		return
	}
	from, to, _ := strings.Cut(given.V, ",")
	first, _ := netip.ParseAddr(from) // One that does not parse is not valid.
	last, _ := netip.ParseAddr(strings.TrimPrefix(to, " "))
	switch {
	case !first.IsValid() || !last.IsValid():
		k.refuseProvisioning(given, "provisioningDHCPRange %q is not two addresses", given.V).Fix("write the first and the last, joined by a comma")
	case !network.Contains(first) || !network.Contains(last):
		k.refuseProvisioning(given, "provisioningDHCPRange %s is not within %s", given.V, cidr).Also(cidr.Pos, "the provisioning network").Fix("choose a range in it")
	case !ip.V.Less(first) && !last.Less(ip.V):
		k.refuseProvisioning(given, "provisioningDHCPRange %s holds the cluster's own address on that network, %s", given.V, ip.V).
			Fix("move the range, or set clusterProvisioningIP to an address outside it")
	}
}

func offset(a netip.Addr, n int) netip.Addr {
	for range n {
		a = a.Next()
	}
	return a
}

// bmcDrivers only warns: the install ends, and the cluster then cannot manage those hosts.
func (k *checker) bmcDrivers(mode cluster.Value[string]) {
	warned := map[string]bool{}
	for i := range k.Hosts {
		h := &k.Hosts[i]
		if h.BMC == nil || h.BMC.Address.V == "" {
			continue
		}
		scheme, _, hasScheme := strings.Cut(strings.ToLower(string(h.BMC.Address.V)), "://")
		driver, _, _ := strings.Cut(scheme, "+")
		if !hasScheme {
			driver = "ipmi"
		}
		switch needsNetwork, known := bmcDrivers[driver]; {
		case warned[driver]:
		case !known:
			k.Warnf(h.BMC.Address.Pos, codes.BMC, "the BMC address of %s is of a kind that the installed cluster has no driver for", h.Label()).
				Fix("start it with redfish-virtualmedia://, idrac-virtualmedia://, redfish:// or ipmi://")
		case needsNetwork && mode.V == "Disabled" && mode.State == cluster.Given:
			k.Warnf(h.BMC.Address.Pos, codes.BMC, "the installed cluster cannot manage %s: the driver %s needs a provisioning network, which is disabled", h.Label(), driver).
				WithValue(driver).Also(mode.Pos, "provisioningNetwork").Fix("use redfish-virtualmedia:// or idrac-virtualmedia://")
		}
		warned[driver] = true
	}
}
