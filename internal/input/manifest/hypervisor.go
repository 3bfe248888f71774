package manifest

import (
	"fmt"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/engine"
)

// olderVSphereKeys describe one vCenter and one failure domain, as releases before 4.13 did.
const olderVSphereKeys = "vCenter username password datacenter defaultDatastore cluster network folder resourcePool"

func (l *loader) readVSphere(o field) {
	l.readVIPs(o)
	o.IgnoreAll("diskType clusterOSImage defaultMachinePlatform hosts nodeNetworking dnsRecordsType", notForAgent)
	if vcenters := o.Get("vcenters"); vcenters.Empty() && !vcenters.Broken {
		o.Get("failureDomains").Ignore("there are no vcenters")
		l.passOn(o, "platform.vsphere", "vcenters", "failureDomains")
		l.readOlderVSphere(o)
		return
	}
	o.IgnoreAll(olderVSphereKeys, "vcenters and failureDomains replace it")
	l.readVCenters(o)
}

// readVCenters wants failure domains too: the engine would keep a made-up one, which names none of the vCenters.
func (l *loader) readVCenters(o field) {
	if domains := o.Get("failureDomains"); domains.Empty() && !domains.Broken && !o.Get("vcenters").Broken {
		domains.Errorf(codes.MissingField, "%s is required with vcenters", domains.Path).
			Fix("add one with its name, region, zone, server and topology, or remove vcenters and add them once the cluster runs")
	}
	vsphere := l.passOn(o, "platform.vsphere")
	vcenters := vsphere.keys["vcenters"]
	for _, domain := range vsphere.keys["failureDomains"].items {
		server := domain.keys["server"]
		mayMatch := func(vcenter setting) bool {
			return !vcenter.keys["server"].OK() || vcenter.keys["server"].V == server.V
		}
		if server.OK() && vcenters.list.State != cluster.Invalid && !slices.ContainsFunc(vcenters.items, mayMatch) {
			server.field.Errorf(codes.ConflictingValues, "%s is %q, which vcenters does not list", server.field.Path, located.Clip(server.V)).
				WithValue(located.Clip(server.V)).Fix("use the server of one of vcenters")
		}
	}
}

func (l *loader) readOlderVSphere(o field) {
	if !slices.ContainsFunc([]string{"vCenter", "username", "password", "datacenter"}, func(key string) bool { return o.Get(key).Given() }) {
		o.IgnoreAll(olderVSphereKeys, "there is no vCenter")
		return
	}
	need := func(key string) field { return needed(o, key) }
	server, datacenter := readHostName(need("vCenter")).V, need("datacenter").Text().V
	// inventory makes a bare name into a path of vCenter's inventory.
	inventory := func(folder string, name cluster.Value[string]) string {
		if name.V == "" || strings.HasPrefix(name.V, "/") {
			return name.V
		}
		return fmt.Sprintf("/%s/%s/%s", datacenter, folder, name.V)
	}
	engine.Set(l.c.Overrides, "platform.vsphere.vcenters", []any{mapping{
		"server": server, "user": need("username").Text().V, "password": string(need("password").Secret().V), "datacenters": []any{datacenter},
	}})
	engine.Set(l.c.Overrides, "platform.vsphere.failureDomains", []any{mapping{
		"name": "default", "region": "default", "zone": "default", "server": server,
		"topology": pruned(mapping{
			"datacenter":     datacenter,
			"computeCluster": inventory("host", need("cluster").Text()),
			"datastore":      inventory("datastore", need("defaultDatastore").Text()),
			"folder":         inventory("vm", need("folder").Text()),
			"networks":       []any{need("network").Text().V},
			"resourcePool":   o.Get("resourcePool").Text().V,
		}),
	}})
}

func (l *loader) readNutanix(o field) {
	l.readVIPs(o)
	o.IgnoreAll("clusterOSImage preloadedOSImageName defaultMachinePlatform failureDomains prismAPICallTimeout dnsRecordsType", notForAgent)
	l.passOn(o, "platform.nutanix")
}
