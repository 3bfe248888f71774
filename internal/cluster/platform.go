package cluster

// VSphere is what the checks look at in platform.vsphere. It reaches the hosts through Overrides.
type VSphere struct {
	// Servers has that of each vCenter.
	Servers List[string]
	Domains []FailureDomain
}

// FailureDomain is a place in a vCenter's inventory. Cluster, Datastore and Folder are each a path or a bare name.
type FailureDomain struct {
	Name, Region, Zone                                   Value[string]
	Datacenter, Cluster, Datastore, Folder, ResourcePool Value[string]
	Networks                                             List[string]
}

// Nutanix is what the checks look at in platform.nutanix. It reaches the hosts through Overrides.
type Nutanix struct {
	// Central is Prism Central's address, and Elements has the UUID of each Prism Element.
	Central           Value[string]
	Elements, Subnets List[string]
}
