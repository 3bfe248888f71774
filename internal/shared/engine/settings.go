package engine

import (
	"slices"
	"strings"
)

// Reader names the way that a setting is read. It is data, because the node needs this table and links no YAML code.
type Reader uint8

// The readers.
const (
	// Mapping has the keys that the table lists under its path. It needs a row only if there is more to say of it.
	Mapping Reader = iota
	Text
	// HostName is a DNS name or an address. The installer takes a name only in lower case.
	HostName
	Secret
	Count
	Port
	// Word is one of the row's Words.
	Word
	Address
	Network
	MAC
	// URL may hold a login.
	URL
)

// Setting is an install-config setting that is passed on to the engine.
type Setting struct {
	// Path is its keys, joined by dots. A list's items share its path.
	Path string
	Read Reader
	// List makes it a list of what Read reads. Required holds once the mapping around it is given.
	List, Required bool
	// Words are the choices, and Default the one that is not sent, because it is what happens anyway.
	Words, Default string
	// NeedsBMC is set when it is sent only if some host has a BMC.
	NeedsBMC bool
	// Since is the first release whose engine takes it. When it is zero, they all do.
	Since Release
	// Essential is set when leaving it out would give another kind of cluster.
	Essential bool
	// OtherWay is set when it is delivered, but not in the overrides.
	OtherWay bool
}

// Settings lists what travels in the install-config overrides. A row here is all that it takes to pass a setting on.
var Settings = []Setting{
	{Path: "additionalTrustBundlePolicy", Read: Word, Words: "Proxyonly Always", Default: "Proxyonly", Since: Release{4, 18}},
	{Path: "capabilities", Read: Mapping},
	{Path: "capabilities.baselineCapabilitySet", Read: Text},
	{Path: "capabilities.additionalEnabledCapabilities", Read: Text, List: true},
	{Path: "controlPlane.fencing", Read: Mapping, Since: Never, OtherWay: true},
	{Path: "controlPlane.fencing.credentials", Read: Mapping, List: true},
	{Path: "controlPlane.fencing.credentials.hostname", Read: Text},
	{Path: "controlPlane.fencing.credentials.macAddress", Read: MAC},
	{Path: "controlPlane.fencing.credentials.address", Read: URL, Required: true},
	{Path: "controlPlane.fencing.credentials.username", Read: Text, Required: true},
	{Path: "controlPlane.fencing.credentials.password", Read: Secret, Required: true},
	{Path: "controlPlane.fencing.credentials.certificateVerification", Read: Word, Words: "Enabled Disabled"},
	{Path: "cpuPartitioningMode", Read: Word, Words: "None AllNodes", Default: "None", Since: Release{4, 14}},
	{Path: "featureGates", Read: Text, List: true, Since: Release{4, 19}},
	{Path: "featureSet", Read: Text, Default: "Default", Since: Release{4, 14}},
	{Path: "networking.ovnKubernetesConfig.ipv4.internalJoinSubnet", Read: Network, Since: Never, OtherWay: true},
	{Path: "osImageStream", Read: Word, Words: RHEL9 + " " + RHEL10, Since: osStreams.since},

	{Path: "platform.baremetal.clusterProvisioningIP", Read: Address, NeedsBMC: true, Since: Release{4, 15}},
	{Path: "platform.baremetal.provisioningDHCPRange", Read: Text, NeedsBMC: true, Since: Release{4, 15}},
	{Path: "platform.baremetal.provisioningNetwork", Read: Word, Words: "Managed Unmanaged Disabled", NeedsBMC: true},
	{Path: "platform.baremetal.provisioningNetworkCIDR", Read: Network, NeedsBMC: true, Since: Release{4, 15}},
	{Path: "platform.baremetal.provisioningNetworkGateway", Read: Address, NeedsBMC: true, Since: Never},
	{Path: "platform.baremetal.provisioningNetworkInterface", Read: Text, NeedsBMC: true, Since: Release{4, 15}},

	{Path: "platform.nutanix.prismCentral.endpoint", Read: Mapping, Required: true},
	{Path: "platform.nutanix.prismCentral.endpoint.address", Read: HostName, Required: true},
	{Path: "platform.nutanix.prismCentral.endpoint.port", Read: Port, Required: true},
	{Path: "platform.nutanix.prismCentral.username", Read: Text, Required: true},
	{Path: "platform.nutanix.prismCentral.password", Read: Secret, Required: true},
	{Path: "platform.nutanix.prismElements", Read: Mapping, List: true},
	{Path: "platform.nutanix.prismElements.uuid", Read: Text, Required: true},
	{Path: "platform.nutanix.prismElements.name", Read: Text},
	{Path: "platform.nutanix.prismElements.endpoint.address", Read: HostName, Required: true},
	{Path: "platform.nutanix.prismElements.endpoint.port", Read: Port, Required: true},
	{Path: "platform.nutanix.subnetUUIDs", Read: Text, List: true},

	{Path: "platform.vsphere.failureDomains", Read: Mapping, List: true, Since: Release{4, 14}},
	{Path: "platform.vsphere.failureDomains.name", Read: Text, Required: true},
	{Path: "platform.vsphere.failureDomains.region", Read: Text, Required: true},
	{Path: "platform.vsphere.failureDomains.regionType", Read: Text, Default: "Datacenter", Since: Never, Essential: true},
	{Path: "platform.vsphere.failureDomains.zone", Read: Text, Required: true},
	{Path: "platform.vsphere.failureDomains.zoneType", Read: Text, Default: "ComputeCluster", Since: Never, Essential: true},
	{Path: "platform.vsphere.failureDomains.server", Read: HostName, Required: true},
	{Path: "platform.vsphere.failureDomains.topology", Read: Mapping, Required: true},
	{Path: "platform.vsphere.failureDomains.topology.datacenter", Read: Text, Required: true},
	{Path: "platform.vsphere.failureDomains.topology.computeCluster", Read: Text, Required: true},
	{Path: "platform.vsphere.failureDomains.topology.datastore", Read: Text, Required: true},
	{Path: "platform.vsphere.failureDomains.topology.networks", Read: Text, List: true, Required: true},
	{Path: "platform.vsphere.failureDomains.topology.folder", Read: Text, Required: true},
	{Path: "platform.vsphere.failureDomains.topology.resourcePool", Read: Text},
	{Path: "platform.vsphere.failureDomains.topology.template", Read: Text, Since: Never},
	{Path: "platform.vsphere.failureDomains.topology.hostGroup", Read: Text, Since: Never},
	{Path: "platform.vsphere.failureDomains.topology.tagIDs", Read: Text, List: true, Since: Never},
	{Path: "platform.vsphere.vcenters", Read: Mapping, List: true, Since: Release{4, 14}},
	{Path: "platform.vsphere.vcenters.server", Read: HostName, Required: true},
	{Path: "platform.vsphere.vcenters.port", Read: Count},
	{Path: "platform.vsphere.vcenters.user", Read: Text, Required: true},
	{Path: "platform.vsphere.vcenters.password", Read: Secret, Required: true},
	{Path: "platform.vsphere.vcenters.datacenters", Read: Text, List: true, Required: true},
}

// Key is the last key of the path.
func (s Setting) Key() string { return s.Path[strings.LastIndex(s.Path, ".")+1:] }

// SettingsUnder returns a row for each key that is read in the mapping at path. The whole install-config's path is "".
func SettingsUnder(path string) (rows []Setting) {
	prefix := strings.TrimPrefix(path+".", ".")
	for _, row := range Settings {
		rest, under := strings.CutPrefix(row.Path, prefix)
		if !under {
			continue
		}
		if key, _, deeper := strings.Cut(rest, "."); deeper {
			row = Setting{Path: prefix + key, Read: Mapping}
		}
		// A mapping's own row stands before those of its keys.
		if !slices.ContainsFunc(rows, func(other Setting) bool { return other.Path == row.Path }) {
			rows = append(rows, row)
		}
	}
	return rows
}
