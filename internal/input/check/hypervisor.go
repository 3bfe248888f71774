package check

import (
	"path"
	"regexp"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/pkg/diag"
)

// listLimit is how many items a list may have in some releases.
type listLimit struct {
	most int
	in   releases
}

// Each limit's releases are apart from those of the next.
var (
	vCenterLimits = []listLimit{{1, between(14, 16)}}
	networkLimits = []listLimit{{1, between(16, 17)}, {10, since(19)}}
	elementLimits = []listLimit{{1, always}}
	subnetLimits  = []listLimit{{1, before(18)}, {32, since(18)}}
)

func (k *checker) withinLimits(name string, list cluster.List[string], limits []listLimit) {
	for _, limit := range limits {
		if len(list.Items) > limit.most {
			k.refusef(limit.in, placeOf(list, limit.most), codes.Hypervisor, "%s has %d entries, and the installer takes %d at most", name, len(list.Items), limit.most).
				Fix("remove the others, and add them once the cluster runs")
		}
	}
}

// repeats returns a rule that reports each value that it has been given before.
func (k *checker) repeats(in releases, format, fix string) func(v cluster.Value[string], args ...any) {
	seen := map[string]diag.Pos{}
	return func(v cluster.Value[string], args ...any) {
		if first, taken := seen[v.V]; taken && v.OK() {
			k.refusef(in, v.Pos, codes.Hypervisor, format, args...).WithValue(v.V).Also(first, "first used here").Fix("%s", fix)
		} else if v.OK() {
			seen[v.V] = v.Pos
		}
	}
}

func (k *checker) hypervisor() {
	switch {
	case k.platformIs(cluster.PlatformNutanix):
		k.nutanix()
	// Older engines are sent none of vSphere's settings.
	case k.platformIs(cluster.PlatformVSphere) && !k.releaseBefore(14):
		k.vSphere()
	}
}

func (k *checker) nutanix() {
	n := k.Platform.Nutanix
	k.withinLimits("prismElements", n.Elements, elementLimits)
	k.withinLimits("subnetUUIDs", n.Subnets, subnetLimits)
	subnet := k.repeats(since(18), "subnetUUIDs lists %s twice", "remove one")
	for _, id := range n.Subnets.Items {
		subnet(id, id.V)
	}
	// With none of them, the user means to fill them in once the cluster runs.
	if n.Central.State != cluster.Absent || n.Elements.State != cluster.Absent || n.Subnets.State != cluster.Absent {
		k.madeUp("prismCentral", cluster.Single(n.Central))
		k.madeUp("prismElements", n.Elements)
		k.madeUp("subnetUUIDs", n.Subnets)
	}
}

// madeUp warns of a setting that the engine replaces by a placeholder when it is left out.
func (k *checker) madeUp(name string, list cluster.List[string]) {
	if list.State == cluster.Absent {
		k.Warnf(list.Pos, codes.Hypervisor, "%s is not given, so the cluster gets a made-up value there", name).Fix("add it")
	}
}

func (k *checker) vSphere() {
	k.withinLimits("vcenters", k.Platform.VSphere.Servers, vCenterLimits)
	name := k.repeats(since(15), "two failure domains have the name %q", "give each its own")
	zone := k.repeats(since(20), "two failure domains have the zone %q in the region %q", "give each its own zone")
	for _, d := range k.Platform.VSphere.Domains {
		name(d.Name, d.Name.V)
		if d.Region.OK() {
			zone(cluster.Retype(d.Zone, d.Region.V+"/"+d.Zone.V), d.Zone.V, d.Region.V)
		}
		// The older keys give no name, and ask for their network themselves.
		if d.Name.OK() {
			k.madeUp("networks", d.Networks)
		}
		k.withinLimits("networks", d.Networks, networkLimits)
		if d.Datacenter.OK() {
			k.inventoryPaths(d)
		}
	}
}

// The forms of the paths in vCenter's inventory. The first group of each is the datacenter.
var (
	clusterPath   = regexp.MustCompile(`^/(.*?)/host/`)
	datastorePath = regexp.MustCompile(`^/(.*?)/datastore/`)
	folderPath    = regexp.MustCompile(`^/(.*?)/vm/`)
	poolPath      = regexp.MustCompile(`^/(.*?)/host/(.*?)/`)
)

// inventoryPaths compares names as loosely as the installer does: it is enough that one is a part of the other.
func (k *checker) inventoryPaths(d cluster.FailureDomain) {
	datacenter := d.Datacenter.V
	holdsIt := func(_, whole string) bool { return strings.Contains(whole, datacenter) }
	startsWithIt := func(first, _ string) bool { return strings.Contains(datacenter, first) }
	before := len(k.List)
	for _, p := range []struct {
		cluster.Value[string]
		key, form string
		pattern   *regexp.Regexp
		inside    func(first, whole string) bool
		// bare is set if the installer makes a path of a name.
		bare bool
	}{
		{d.Cluster, "computeCluster", "host/CLUSTER", clusterPath, startsWithIt, true},
		{d.Datastore, "datastore", "datastore/NAME", datastorePath, holdsIt, true},
		{d.Folder, "folder", "vm/FOLDER", folderPath, holdsIt, true},
		{d.ResourcePool, "resourcePool", "host/CLUSTER/Resources/POOL", poolPath, startsWithIt, false},
	} {
		refuse := func(problem string) *diag.Diagnostic {
			return k.refusef(always, p.Pos, codes.Hypervisor, "%s %q %s", p.key, p.V, problem).WithValue(p.V).Fix("write it as %s", path.Join("/", datacenter, p.form))
		}
		switch m := p.pattern.FindStringSubmatch(p.V); {
		case !p.OK() || p.bare && !path.IsAbs(p.V):
		case m == nil:
			refuse("is not a whole path of that kind")
		case !p.inside(m[1], p.V):
			refuse("is not in the datacenter "+datacenter).Also(d.Datacenter.Pos, "the datacenter")
		case p.pattern == poolPath && len(k.List) == before && d.Cluster.OK() && !strings.Contains(path.Join(datacenter, "host", d.Cluster.V), m[2]):
			refuse("is not in the compute cluster "+d.Cluster.V).Also(d.Cluster.Pos, "the compute cluster")
		}
	}
}
