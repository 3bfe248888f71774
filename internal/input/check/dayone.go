package check

import (
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

// dayOne checks the operators and the roles of agentgen.yaml against the cluster.
func (k *checker) dayOne() {
	if !k.Settings.Mode.UsesEngine() {
		return
	}
	for i, o := range k.Operators {
		if !o.Asked {
			continue
		}
		if j := slices.IndexFunc(k.Operators[i+1:], func(other cluster.Operator) bool { return other.Package == o.Package }); j >= 0 {
			k.Errorf(o.Pos, codes.Operator, "the operator %s is asked for twice", o.Package).Also(k.Operators[i+1+j].Pos, "the other time").Fix("remove one of them")
			continue
		}
		k.operatorFits(o)
		k.operatorCatalog(o)
	}
	if k.badTopology {
		return
	}
	for _, role := range k.planned.Cluster.Roles() {
		k.setup(role)
	}
	for _, role := range plan.Roles {
		if at, replicas := k.SetupsAt[role], k.Pool(role).Replicas; at.V && replicas.V == 0 && replicas.State != cluster.Invalid {
			k.Warnf(at.Pos, codes.IgnoredField, "roles.%s has no effect: no host has that role", role).Fix("write it under master or all, if the control plane hosts need it")
		}
	}
}

func (k *checker) operatorFits(o cluster.Operator) {
	for _, role := range o.Roles {
		if working := k.WorkloadRoles(); !k.badTopology && !slices.Contains(working, role) {
			k.Errorf(o.Pos, codes.Operator, "%s is to work on each %s, and no %[2]s of this cluster runs workloads", o.Package, role).
				Fix("leave roles out, or choose from: %s", prose.List(working))
		}
	}
	if o.Package == plan.LVMStorage && k.ExpectedHosts() > 1 && k.releaseBefore(15) {
		k.Errorf(o.Pos, codes.Operator, "before OpenShift 4.15, LVM storage works only on a single node").Fix("install 4.15 or later, or use local-storage")
	}
	if own, has := k.OwnSetup(o); has && (len(o.Disks) > 0 || o.ChosenRoles) {
		k.Errorf(o.Pos, codes.Operator, "roles and disks would have no effect: a manifest in openshift/ sets %s up", o.Package).
			Also(own.Doc.Pos, "that manifest").Fix("remove the manifest, or choose nodes and disks in it")
	}
	if o.Package == plan.Virtualization && o.Namespace != "openshift-cnv" && k.CatalogFor(o.Catalog).Name == k.CatalogFor(cluster.RedHatCatalog).Name {
		k.Errorf(o.Pos, codes.Operator, "virtualization runs only in the namespace openshift-cnv, not in %s", o.Namespace).Fix("leave namespace out")
	}
	for _, disk := range o.Disks {
		k.stableName(o.Pos, disk)
	}
}

func (k *checker) operatorCatalog(o cluster.Operator) {
	var names []string
	for _, c := range k.Catalogs() {
		names = append(names, c.Name)
	}
	fix := "put the CatalogSource that carries it into openshift/"
	if len(names) > 0 {
		fix = "set its catalog to the one that carries it: " + prose.List(names)
	}
	turnedOff := slices.ContainsFunc(k.Manifests, func(m cluster.Manifest) bool {
		off, _ := cluster.NodeAt(m.Doc, "spec", "disableAllDefaultSources").Value().(bool)
		return off && m.Is("config.openshift.io", "OperatorHub") && cluster.NodeAt(m.Doc, "spec", "sources").IsNull()
	})
	switch _, builtIn := cluster.DefaultCatalogs[o.Catalog]; {
	case k.LacksCapability("OperatorLifecycleManager"):
		k.lacks(o, "OperatorLifecycleManager")
	case slices.Contains(names, o.Catalog), len(k.Unparsed) > 0:
	case !builtIn:
		k.Warnf(o.Pos, codes.OperatorCatalog, "nothing makes the catalog %s, and %s is not installed until it exists", o.Catalog, o.Package).WithValue(o.Catalog).Fix("%s", fix)
	case k.LacksCapability("marketplace"):
		k.lacks(o, "marketplace")
	case turnedOff:
		// Only a warning, because the image set that brings the catalog is written from these files.
		k.Warnf(o.Pos, codes.OperatorCatalog, "%s will not be installed: openshift/ turns off the default catalogs, %s among them", o.Package, o.Catalog).Fix("%s", fix)
	case len(k.Mirrors) > 0:
		k.Warnf(o.Pos, codes.OperatorCatalog, "the cluster pulls from a mirror, but %s would come from the online catalog %s", o.Package, o.Catalog).Fix("%s", fix)
	case strings.Contains(k.Release.V, "okd") && o.Catalog != "community-operators":
		k.Warnf(o.Pos, codes.OperatorCatalog, "the release looks like OKD, which has no catalog %s for %s", o.Catalog, o.Package).Fix("give the operator's package, channel and catalog")
	}
}

func (k *checker) lacks(o cluster.Operator, capability string) {
	baseline := k.BaselineCapabilities
	k.Errorf(o.Pos, codes.Capabilities, "%s needs the capability %s, which baselineCapabilitySet %s leaves out", o.Package, capability, baseline.V).
		Also(baseline.Pos, "the baseline").Fix("add %s to additionalEnabledCapabilities", capability)
}

// once reports whether this is the first finding of a kind at a place. Several roles share what stands under all.
func (k *checker) once(at diag.Pos, code string) bool {
	return !slices.ContainsFunc(k.List, func(d diag.Diagnostic) bool { return d.Pos == at && d.Code == code })
}

func (k *checker) stableName(at diag.Pos, device string) {
	if plan.ProbeOrder.MatchString(device) && k.once(at, codes.DiskName) {
		k.Warnf(at, codes.DiskName, "%s is erased after a reboot, when the kernel may have given that name to another disk", device).
			WithValue(device).Fix("name it by its path under /dev/disk/by-path/")
	}
}

func (k *checker) setup(role plan.Role) {
	s, planned := k.Setups[role], k.planned.Cluster.SetupOf(role)
	if at := s.Encryption.Pos; s.Encryption.OK() && k.DiskEncryption != nil && k.once(at, codes.Encryption) {
		k.Errorf(at, codes.Encryption, "the AgentClusterInstall has diskEncryption too").Fix("keep only one of them")
	}
	static := slices.ContainsFunc(k.Hosts, func(h cluster.Host) bool {
		return (h.Role.V == role || h.Role.V == "") && len(h.Network.Addresses()) > 0
	})
	at := k.Pos
	if s.Encryption.OK() {
		at = s.Encryption.Pos
	}
	hasIP := slices.ContainsFunc(planned.KernelArguments, func(a plan.Secret) bool { return strings.HasPrefix(string(a), "ip=") })
	if len(planned.Encryption.Tang) > 0 && static && !hasIP && k.once(at, codes.Encryption) {
		k.Warnf(at, codes.Encryption, "after its first boot a host looks for Tang before its static addresses are set, by DHCP, and without that it stays locked").
			Fix("offer DHCP on a network that reaches Tang, give a single node ip= under kernelArguments, or encrypt by TPM")
	}
	k.stableName(s.Containers.Pos, s.Containers.V.Disk)
	k.sharedDisks(role)
}

// sharedDisks finds a disk that has two uses.
func (k *checker) sharedDisks(role plan.Role) {
	type use struct {
		what string
		at   diag.Pos
	}
	uses := map[string]use{}
	claim := func(device string, u use) {
		if other, taken := uses[device]; taken && device != "" && k.once(u.at, codes.DiskShared) {
			k.Errorf(u.at, codes.DiskShared, "%s cannot be %s: it is %s", device, u.what, other.what).WithValue(device).Also(other.at, "its other use").Fix("give each a disk of its own")
		}
		uses[device] = u
	}
	for _, h := range k.Hosts {
		if h.Role.V == role || h.Role.V == "" && len(k.planned.Cluster.Roles()) == 1 {
			uses[h.Hints.DeviceName] = use{"the installation disk of " + h.Label(), h.DeviceNamePos}
		}
	}
	containers := k.Setups[role].Containers
	claim(containers.V.Disk, use{"for /var/lib/containers", containers.Pos})
	for _, o := range k.Operators {
		for _, disk := range o.Disks {
			if slices.Contains(o.Roles, role) {
				claim(disk, use{"for LVM storage", o.Pos})
			}
		}
	}
}
