package cluster

import (
	"slices"

	"agentgen/internal/shared/plan"
	"agentgen/pkg/yamltree"
)

// setupKinds gives the group and kind of the object that sets an operator up.
var setupKinds = map[string][2]string{
	plan.LVMStorage: {"lvm.topolvm.io", "LVMCluster"}, plan.Virtualization: {"hco.kubevirt.io", "HyperConverged"},
	plan.SRIOV: {"sriovnetwork.openshift.io", "SriovOperatorConfig"}, plan.NMState: {"nmstate.io", "NMState"},
}

// OwnSetup returns the user's manifest that sets an operator up in place of agentgen's.
func (c *Cluster) OwnSetup(o Operator) (Manifest, bool) {
	kind, has := setupKinds[o.Package]
	if i := slices.IndexFunc(c.Manifests, func(m Manifest) bool { return m.Is(kind[0], kind[1]) }); has && i >= 0 {
		return c.Manifests[i], true
	}
	return Manifest{}, false
}

// claims lists the disks that container storage and the storage operators take.
func (c *Cluster) claims() (wipes []plan.Wipe) {
	for _, role := range plan.Roles {
		if disk := c.Setups[role].Containers.V.Disk; disk != "" && c.Pool(role).Replicas.V > 0 {
			wipes = append(wipes, plan.Wipe{Role: role, Device: disk, Source: "The storage for /var/lib/containers", Needed: true})
		}
	}
	take := func(source string, roles []plan.Role, needed bool, devices []string) {
		if len(devices) == 0 {
			devices = []string{""}
		}
		for _, role := range roles {
			for _, device := range devices {
				wipes = append(wipes, plan.Wipe{Role: role, Device: device, Source: source, ByOperator: true, Needed: needed})
			}
		}
	}
	for _, o := range c.Operators {
		if _, own := c.OwnSetup(o); o.Asked && o.Package == plan.LVMStorage && !own {
			take("LVM storage", o.Roles, true, o.Disks)
		}
	}
	// Which nodes a selector of the user's picks is not known, so every host that it could pick counts.
	for _, m := range c.Manifests {
		source, spec := "The "+TextAt(m.Doc, "kind")+" "+TextAt(m.Doc, "metadata", "name"), m.Doc.Get("spec")
		roles := c.WorkloadRoles()
		if !spec.Get("tolerations").IsNull() {
			roles = slices.DeleteFunc(slices.Clone(plan.Roles), func(r plan.Role) bool { return c.Pool(r).Replicas.V == 0 })
		}
		switch {
		case m.Is("lvm.topolvm.io", "LVMCluster"):
			for _, class := range itemsAt(spec, "storage", "deviceClasses") {
				take(source, roles, false, append(textsAt(class, "deviceSelector", "paths"), textsAt(class, "deviceSelector", "optionalPaths")...))
			}
		case m.Is("local.storage.openshift.io", "LocalVolume"):
			for _, class := range itemsAt(spec, "storageClassDevices") {
				if devices := textsAt(class, "devicePaths"); len(devices) > 0 {
					take(source, roles, false, devices)
				}
			}
		case m.Is("local.storage.openshift.io", "LocalVolumeSet"):
			take(source, roles, false, nil)
		}
	}
	return wipes
}

func itemsAt(n *yamltree.Node, path ...string) []*yamltree.Node {
	if n = NodeAt(n, path...); n == nil {
		return nil
	}
	return n.Items
}

func textsAt(n *yamltree.Node, path ...string) (texts []string) {
	for _, item := range itemsAt(n, path...) {
		texts = append(texts, item.Text)
	}
	return texts
}
