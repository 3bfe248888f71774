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
	servers, listed := vcenters.each("server"), map[string]bool{}
	for _, server := range servers.Items {
		listed[server.V] = true
	}
	l.c.Platform.VSphere.Servers = servers
	for _, domain := range vsphere.keys["failureDomains"].items {
		text := func(key string) cluster.Value[string] { return domain.keys[key].Value }
		l.c.Platform.VSphere.Domains = append(l.c.Platform.VSphere.Domains, cluster.FailureDomain{
			Name: text("name"), Region: text("region"), Zone: text("zone"), Datacenter: text("topology.datacenter"), Cluster: text("topology.computeCluster"),
			Datastore: text("topology.datastore"), Folder: text("topology.folder"), ResourcePool: text("topology.resourcePool"), Networks: domain.keys["topology.networks"].list,
		})
		if server := domain.keys["server"]; server.OK() && servers.State != cluster.Invalid && !listed[server.V] {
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
	server := readHostName(need("vCenter")).V
	d := cluster.FailureDomain{
		Datacenter: need("datacenter").Text(), Cluster: need("cluster").Text(), Datastore: need("defaultDatastore").Text(),
		Folder: need("folder").Text(), ResourcePool: o.Get("resourcePool").Text(),
	}
	l.c.Platform.VSphere.Domains = []cluster.FailureDomain{d}
	datacenter := d.Datacenter.V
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
			"computeCluster": inventory("host", d.Cluster),
			"datastore":      inventory("datastore", d.Datastore),
			"folder":         inventory("vm", d.Folder),
			"networks":       []any{need("network").Text().V},
			"resourcePool":   d.ResourcePool.V,
		}),
	}})
}

func (l *loader) readNutanix(o field) {
	l.readVIPs(o)
	o.IgnoreAll("clusterOSImage preloadedOSImageName defaultMachinePlatform failureDomains prismAPICallTimeout dnsRecordsType", notForAgent)
	l.readPrism(o)
}

func (l *loader) readPrism(o field) {
	keys := l.passOn(o, "platform.nutanix").keys
	l.c.Platform.Nutanix = cluster.Nutanix{
		Central: keys["prismCentral.endpoint.address"].Value, Elements: keys["prismElements"].each("uuid"), Subnets: keys["subnetUUIDs"].list,
	}
}
