package openshift

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"agentgen/internal/node/backend"
	"agentgen/internal/shared/engine"
	"agentgen/internal/shared/plan"
)

// object is a request body. Which members it has depends on the release, and an engine refuses one that it does not know.
type object map[string]any

// setText leaves an empty value out.
func (o object) setText(key, value string) {
	if value != "" {
		o[key] = value
	}
}

// clusterRequest is the body of POST /clusters.
func clusterRequest(p *plan.Plan, pl *payload, in backend.Intent) object {
	c := &p.Cluster
	body := object{
		"name": c.Name, "base_dns_domain": c.BaseDomain,
		"openshift_version": pl.version, "cpu_architecture": pl.architecture(c.Architecture),
		"pull_secret":             c.PullSecret,
		"vip_dhcp_allocation":     false,
		"user_managed_networking": !hasVIPs(c),
	}
	body.setText("ssh_public_key", strings.Join(c.SSHKeys, "\n"))
	body.setText("network_type", pl.NetworkType(c))
	body.setText("hyperthreading", hyperthreading(c, pl.Release))
	addNetworks(body, c)
	addTopology(body, c, pl.Release)
	addProxy(body, p)
	if hasVIPs(c) {
		addVIPs(body, pl.Release, "api_vip", in.APIVIPs)
		addVIPs(body, pl.Release, "ingress_vip", in.IngressVIPs)
	}
	if e := c.DiskEncryption; e != nil {
		encryption := object{}
		encryption.setText("enable_on", e.EnableOn)
		encryption.setText("mode", e.Mode)
		encryption.setText("tang_servers", e.TangServers)
		body["disk_encryption"] = encryption
	}
	if own := slices.DeleteFunc(slices.Clone(c.Operators), func(o plan.Operator) bool { return o.EngineName == "" }); len(own) > 0 {
		body["olm_operators"] = objects(own, func(o plan.Operator) object { return object{"name": o.EngineName} })
	}
	return body
}

func hasVIPs(c *plan.Cluster) bool { return !c.UserManagedNetworking && !c.SingleNode() }

func addNetworks(body object, c *plan.Cluster) {
	for key, prefixes := range map[string][]netip.Prefix{"machine_networks": c.MachineNetworks, "service_networks": c.ServiceNetworks} {
		if len(prefixes) > 0 {
			body[key] = objects(prefixes, func(p netip.Prefix) object { return object{"cidr": p.Masked()} })
		}
	}
	if len(c.ClusterNetworks) > 0 {
		body["cluster_networks"] = objects(c.ClusterNetworks, func(n plan.ClusterNetwork) object {
			return object{"cidr": n.CIDR.Masked(), "host_prefix": n.HostPrefix}
		})
	}
}

func objects[T any](items []T, convert func(T) object) []object {
	out := make([]object, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func addTopology(body object, c *plan.Cluster, r engine.Release) {
	if c.ControlPlanes == 1 {
		body["high_availability_mode"] = "None"
	} else {
		body["schedulable_masters"] = c.SchedulableMasters
		if r.Has(engine.ControlPlaneCount) {
			body["control_plane_count"] = c.ControlPlanes
		}
	}
	switch kind := c.Platform.Type; {
	case kind == "external":
		// The engine needs a name, and this is the installer's default.
		external := object{"platform_name": cmp.Or(c.Platform.ExternalName, "Unknown")}
		external.setText("cloud_controller_manager", c.Platform.CloudControllerManager)
		body["platform"] = object{"type": kind, "external": external}
	case kind == "", !hasVIPs(c) && (kind == "none" || kind == "baremetal"):
		// With user-managed networking the engine chooses none by itself, and refuses baremetal.
	default:
		body["platform"] = object{"type": kind}
	}
	if c.UserManagedLoadBalancer {
		body["load_balancer"] = object{"type": "user-managed"}
	}
}

func addVIPs(body object, r engine.Release, key string, addrs []netip.Addr) {
	if len(addrs) == 0 {
		return
	}
	if r.Has(engine.SingularVIPs) {
		body[key] = addrs[0]
	}
	if r.Has(engine.PluralVIPs) {
		body[key+"s"] = objects(addrs, func(a netip.Addr) object { return object{"ip": a} })
	}
}

func hyperthreading(c *plan.Cluster, r engine.Release) string {
	if c.Hyperthreading == nil {
		return ""
	}
	roles := []plan.Role{plan.Master, plan.Worker}
	if c.Arbiters > 0 && r.Has(engine.RoleLists) {
		roles = plan.Roles
	}
	var on []string
	for _, role := range roles {
		if c.Hyperthreading[role] {
			on = append(on, string(role)+"s")
		}
	}
	switch len(on) {
	case 0:
		return "none"
	case len(roles):
		return "all"
	}
	return strings.Join(on, ",")
}

// addProxy exempts the hosts' own networks: the installer on each host uses these settings to reach the engine.
func addProxy(body object, p *plan.Plan) {
	if proxy := p.Cluster.Proxy; proxy.Set() {
		body.setText("http_proxy", string(proxy.HTTP))
		body.setText("https_proxy", string(proxy.HTTPS))
		body["no_proxy"] = p.Cluster.NoProxyFor(p.RendezvousIP)
	}
}

// infraEnvRequest is the body of POST /infra-envs.
func infraEnvRequest(p *plan.Plan, pl *payload, clusterID string) object {
	c := &p.Cluster
	body := object{
		"name": c.Name, "cluster_id": clusterID, "pull_secret": c.PullSecret,
		"cpu_architecture": spell(c.Architecture), "image_type": "full-iso",
	}
	if c.Platform.Type == "external" {
		// Its ISO is always minimal, and the engine refuses a full one for Oracle's cloud.
		body["image_type"] = "minimal-iso"
	}
	body.setText("ssh_authorized_key", strings.Join(c.SSHKeys, "\n"))
	body.setText("additional_ntp_sources", strings.Join(c.NTPSources, ","))
	if pl.Has(engine.InfraEnvTrustBundle) {
		body.setText("additional_trust_bundle", c.TrustBundle)
	}
	proxy := object{}
	if addProxy(proxy, p); len(proxy) > 0 {
		body["proxy"] = proxy
	}
	if static := staticNetworks(p); len(static) > 0 {
		body[staticNetworkKey] = static
	}
	return body
}

const staticNetworkKey = "static_network_config"

func staticNetworks(p *plan.Plan) []object {
	return objects(slices.DeleteFunc(slices.Clone(p.Hosts), func(h plan.Host) bool { return h.NetworkYAML == "" }), staticNetwork)
}

func staticNetwork(h plan.Host) object {
	return object{
		"network_yaml": h.NetworkYAML,
		"mac_interface_map": objects(h.Interfaces, func(i plan.Interface) object {
			return object{"logical_nic_name": i.Name, "mac_address": i.MAC}
		}),
	}
}

// plainHost stands in for documents that the engine's own nmstate refuses, or that are out of date. The engine installs
// none of them: any entry at all makes it copy each host's live keyfiles to the disk.
var plainHost = plan.Host{
	Interfaces:  []plan.Interface{{Name: "eth0", MAC: "02:00:00:00:00:00"}},
	NetworkYAML: "interfaces:\n- name: eth0\n  type: ethernet\n  state: up\n  ipv4:\n    enabled: true\n    dhcp: true\n",
}

// fencingRequest returns a host's entry in controlPlane.fencing.credentials. The engine makes that list from the hosts' own.
func fencingRequest(c *plan.Cluster, h *backend.Host) object {
	overrides, _ := engine.ReadOverrides(c) // Overrides that do not parse stop the registration.
	for _, f := range overrides.ControlPlane.Fencing.Credentials {
		if plan.SameShortName(f.Hostname, h.Hostname) || slices.Contains(h.Inventory.MACs(), strings.ToLower(f.MACAddress)) {
			body := object{"address": f.Address, "username": f.Username, "password": f.Password}
			body.setText("certificate_verification", f.CertificateVerification)
			return body
		}
	}
	return nil
}

// installedHosts describes the Intent's hosts for the overrides.
func installedHosts(c *plan.Cluster, in backend.Intent) (hosts []engine.Host) {
	for _, h := range in.Hosts {
		var macs []string
		for _, nic := range h.Inventory.Interfaces {
			for _, cidr := range slices.Concat(nic.IPv4Addresses, nic.IPv6Addresses) {
				prefix, _ := netip.ParsePrefix(cidr) // One that does not parse is in no network.
				if _, inside := plan.Holding(c.MachineNetworks, prefix.Addr()); inside {
					macs = append(macs, strings.ToLower(nic.MACAddress))
				}
			}
		}
		hosts = append(hosts, engine.Host{
			Name: h.Hostname, Role: roleOf(&h), MACs: append(macs, h.Inventory.MACs()...), UEFI: h.Inventory.Boot.CurrentBootMode == "uefi",
		})
	}
	return hosts
}
