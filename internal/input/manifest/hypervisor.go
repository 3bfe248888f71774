package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
)

// A shape reads a field into the JSON value that the installer takes.
type shape func(field) any

func textShape(f field) any   { return f.text().V }
func secretShape(f field) any { return string(f.secret().V) }
func countShape(f field) any  { return f.count().V }

func listShape(item shape) shape {
	return func(f field) any {
		items, _ := f.items()
		var values []any
		for _, i := range items {
			values = append(values, item(i))
		}
		return values
	}
}

// objectShape reads a mapping. A key that ends in "!" is required, once the mapping is given.
func objectShape(shapes map[string]shape) shape {
	marked := slices.Sorted(maps.Keys(shapes))
	keys := strings.ReplaceAll(strings.Join(marked, " "), "!", "")
	return func(f field) any {
		o, values := f.object(keys), map[string]any{}
		for _, mark := range marked {
			key, required := strings.CutSuffix(mark, "!")
			child := o.get(key)
			if required && f.given() {
				child = child.required(key + ": the cluster cannot use the rest without it")
			}
			values[key] = shapes[mark](child)
		}
		return pruned(values)
	}
}

var (
	vCenterShape = objectShape(map[string]shape{
		"server!": textShape, "port": countShape, "user!": textShape, "password!": secretShape, "datacenters!": listShape(textShape),
	})
	failureDomainShape = objectShape(map[string]shape{
		"name!": textShape, "region!": textShape, "zone!": textShape, "server!": textShape, "regionType": textShape, "zoneType": textShape,
		"topology!": objectShape(map[string]shape{
			"datacenter!": textShape, "computeCluster!": textShape, "datastore!": textShape, "networks!": listShape(textShape), "folder!": textShape,
			"resourcePool": textShape, "template": textShape, "hostGroup": textShape, "tagIDs": listShape(textShape),
		}),
	})
	endpointShape     = objectShape(map[string]shape{"address!": textShape, "port!": countShape})
	prismCentralShape = objectShape(map[string]shape{"endpoint!": endpointShape, "username!": textShape, "password!": secretShape})
	prismElementShape = objectShape(map[string]shape{"uuid!": textShape, "name": textShape, "endpoint": endpointShape})
)

// olderVSphereKeys describe one vCenter and one failure domain, as releases before 4.13 did.
const olderVSphereKeys = "vCenter username password datacenter defaultDatastore cluster network folder resourcePool"

func (l *loader) readVSphere(f field) {
	const ipiOnly = "diskType clusterOSImage defaultMachinePlatform hosts nodeNetworking dnsRecordsType"
	o := f.object(vipKeys + "vcenters failureDomains " + olderVSphereKeys + " " + ipiOnly)
	l.readVIPs(&o)
	o.ignoreAll(ipiOnly, notForAgent)
	vcenters, domains := o.get("vcenters"), o.get("failureDomains")
	if vcenters.empty() && !vcenters.broken {
		domains.ignore("there are no vcenters")
		l.readOlderVSphere(&o)
		return
	}
	o.ignoreAll(olderVSphereKeys, "vcenters and failureDomains replace it")
	before := len(l.findings)
	servers, _ := listShape(vCenterShape)(vcenters).([]any)
	sound := len(l.findings) == before && !vcenters.broken
	l.override(servers, "platform", "vsphere", "vcenters")
	l.override(listShape(func(domain field) any {
		if sound {
			l.checkServer(domain, servers)
		}
		return failureDomainShape(domain)
	})(domains), "platform", "vsphere", "failureDomains")
}

// checkServer reports a failure domain on a server that vcenters does not list.
func (l *loader) checkServer(domain field, vcenters []any) {
	server := lookup(domain.node, "server")
	if server.IsNull() || slices.ContainsFunc(vcenters, func(v any) bool {
		vcenter, _ := v.(map[string]any)
		return vcenter["server"] == strings.TrimSpace(server.Text)
	}) {
		return
	}
	l.findings.Errorf(server.Pos, codes.ConflictingValues, "%s.server is %q, which vcenters does not list", domain.path, clip(server.Text)).
		WithValue(clip(server.Text)).Fix("use the server of one of vcenters")
}

func (l *loader) readOlderVSphere(o *object) {
	if !slices.ContainsFunc([]string{"vCenter", "username", "password", "datacenter"}, func(key string) bool { return o.get(key).given() }) {
		o.ignoreAll(olderVSphereKeys, "there is no vCenter")
		return
	}
	need := func(key string) field {
		return o.get(key).required(key + ": the cluster cannot use the rest without it")
	}
	server, datacenter := need("vCenter").text().V, need("datacenter").text().V
	// inventory makes a bare name into a path of vCenter's inventory.
	inventory := func(folder string, name cluster.Value[string]) string {
		if name.V == "" || strings.HasPrefix(name.V, "/") {
			return name.V
		}
		return fmt.Sprintf("/%s/%s/%s", datacenter, folder, name.V)
	}
	l.override([]any{map[string]any{
		"server": server, "user": need("username").text().V, "password": secretShape(need("password")), "datacenters": []any{datacenter},
	}}, "platform", "vsphere", "vcenters")
	l.override([]any{map[string]any{
		"name": "default", "region": "default", "zone": "default", "server": server,
		"topology": pruned(map[string]any{
			"datacenter":     datacenter,
			"computeCluster": inventory("host", need("cluster").text()),
			"datastore":      inventory("datastore", need("defaultDatastore").text()),
			"folder":         inventory("vm", need("folder").text()),
			"networks":       []any{need("network").text().V},
			"resourcePool":   o.get("resourcePool").text().V,
		}),
	}}, "platform", "vsphere", "failureDomains")
}

func (l *loader) readNutanix(f field) {
	const ipiOnly = "clusterOSImage preloadedOSImageName defaultMachinePlatform failureDomains prismAPICallTimeout dnsRecordsType"
	o := f.object(vipKeys + "prismCentral prismElements subnetUUIDs " + ipiOnly)
	l.readVIPs(&o)
	o.ignoreAll(ipiOnly, notForAgent)
	l.override(prismCentralShape(o.get("prismCentral")), "platform", "nutanix", "prismCentral")
	l.override(listShape(prismElementShape)(o.get("prismElements")), "platform", "nutanix", "prismElements")
	l.override(listShape(textShape)(o.get("subnetUUIDs")), "platform", "nutanix", "subnetUUIDs")
}
