package siteplan

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/registry"
)

// Port is one opening in a firewall.
type Port struct {
	Protocol string `json:"protocol"`
	// Ports is a number or a range, and empty for a protocol that has none.
	Ports   string `json:"ports,omitempty"`
	From    string `json:"from"`
	To      string `json:"to"`
	Purpose string `json:"purpose"`
}

const (
	allHosts      = "all hosts"
	controlPlanes = "control planes"
	workstation   = "this workstation"
)

// betweenNodes are the ports that every OpenShift cluster uses inside itself.
var betweenNodes = []Port{
	{"TCP", "2379-2380", controlPlanes, controlPlanes, "etcd"},
	{"TCP", "6443", allHosts, controlPlanes, "Kubernetes API"},
	{"TCP", "22623-22624", allHosts, controlPlanes, "machine configuration"},
	{"TCP", "1936", allHosts, allHosts, "router health and metrics"},
	{"TCP", "10250-10259", allHosts, allHosts, "kubelet and controllers"},
	{"TCP/UDP", "9000-9999", allHosts, allHosts, "host services and metrics"},
	{"TCP/UDP", "30000-32767", allHosts, allHosts, "node ports"},
	{"ICMP", "", allHosts, allHosts, "reachability checks"},
}

func (b *builder) addPorts() {
	rendezvous, page := b.Cluster.RendezvousIP.String(), strconv.Itoa(plan.Port)
	b.Ports = []Port{
		{"TCP", page, workstation + " and " + allHosts, rendezvous, "the install page and the hosts' reports, until the install ends"},
		{"TCP", "22", workstation, allHosts, "SSH, for troubleshooting"},
	}
	if b.openShift() {
		b.addClusterPorts(rendezvous)
		b.addRegistries()
	}
	b.addSiteServices()
	if b.windows != nil {
		for _, p := range b.windows.Ports {
			b.Ports = append(b.Ports, Port{p.Protocol, strconv.Itoa(p.Port), p.From, p.To, "Windows: " + p.Purpose})
		}
	}
}

func (b *builder) addClusterPorts(rendezvous string) {
	api, apiInt, apps := b.planned.Records()
	b.Ports = append(b.Ports,
		Port{"TCP", "6443", "users and " + allHosts, api.Name, "Kubernetes API"},
		Port{"TCP", "443", "users and " + allHosts, apps.Name, "the console and applications"},
		Port{"TCP", "80", "users", apps.Name, "applications"},
	)
	if b.planned.SingleNode() {
		return
	}
	b.Ports = append(b.Ports,
		Port{"TCP", "8090", allHosts, rendezvous, "the installation engine, until the install ends"},
		Port{"TCP", "22623", allHosts, apiInt.Name, "machine configuration; keep it closed to users"},
	)
	b.Ports = append(b.Ports, betweenNodes...)
	b.addOverlayPorts()
	if !b.planned.SiteBalances() {
		b.Ports = append(b.Ports, Port{"VRRP", "", allHosts, allHosts, "moving the VIPs (IP protocol 112); the hosts share one segment"})
	}
	for _, pool := range b.LoadBalancer {
		b.Ports = append(b.Ports, Port{"TCP", strconv.Itoa(pool.Port), "the load balancer", "the " + pool.Name + " pool", "balanced traffic"})
	}
}

// outbound adds a TCP port that every host must reach, once. address is a host, with or without a port.
func (b *builder) outbound(address, defaultPort, purpose string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), defaultPort
	}
	if p := (Port{"TCP", port, allHosts, host, purpose}); !slices.Contains(b.Ports, p) {
		b.Ports = append(b.Ports, p)
	}
}

// outboundURL shows only a URL's host and port: the rest may hold a password.
func (b *builder) outboundURL(text, purpose string) {
	switch u, err := url.Parse(text); {
	case err != nil || u.Host == "":
	case u.Scheme == "tftp":
		b.Ports = append(b.Ports, Port{"UDP", cmp.Or(u.Port(), "69"), allHosts, u.Hostname(), purpose})
	default:
		b.outbound(u.Host, map[string]string{"http": "80", "https": "443"}[u.Scheme], purpose)
	}
}

func (b *builder) addRegistries() {
	b.outboundURL(string(b.c.Proxy.HTTP.V), "the proxy")
	b.outboundURL(string(b.c.Proxy.HTTPS.V), "the proxy")
	via := ""
	if b.c.Proxy.HTTPS.V != "" {
		via = ", through the proxy unless noProxy names it"
	}
	for _, m := range slices.Concat(b.c.Mirrors, b.c.MirrorSets) {
		for _, repo := range m.Mirrors {
			b.outbound(registry.Host(repo), "443", "mirror registry"+via)
		}
	}
	release := cmp.Or(b.Cluster.Release, registry.PublicRelease)
	source := registry.Host(release)
	if registry.MirrorIndex(b.planned.Mirrors, release) >= 0 {
		return
	}
	b.outbound(source, "443", "the release"+via)
	if source == "quay.io" {
		b.outbound("*.quay.io", "443", "the release's layers"+via)
		b.outbound("registry.redhat.io", "443", "operator catalogs"+via)
	}
}

func (b *builder) addSiteServices() {
	var servers []string
	for _, h := range b.Hosts {
		servers = append(servers, prose.Texts(h.DNSServers)...)
	}
	slices.Sort(servers)
	unnamed := "the time servers from DHCP, or public ones"
	if b.Cluster.MirroredRelease != "" && len(b.c.NTPSources.Items) == 0 {
		unnamed = "the time servers from DHCP"
		b.Warnings = append(b.Warnings, "No time source is named, and a disconnected site cannot reach the public ones. Set additionalNTPSources, unless DHCP names one.")
	}
	b.Ports = append(b.Ports,
		Port{"TCP/UDP", "53", allHosts, cmp.Or(strings.Join(slices.Compact(servers), ", "), "the name servers from DHCP"), "DNS"},
		Port{"UDP", "123", allHosts, cmp.Or(strings.Join(b.c.NTPSources.Values(), ", "), unnamed), "NTP"},
	)
	for _, role := range b.Roles {
		for _, server := range role.Tang {
			b.outboundURL(server.URL, "Tang, to unlock the disks at every boot, with no proxy")
		}
	}
	b.outboundURL(string(b.c.BootArtifactsBaseURL.V), "boot files for the minimal ISO or PXE")
	if slices.ContainsFunc(b.c.Hosts, func(h cluster.Host) bool { return h.BMC != nil }) {
		b.Ports = append(b.Ports, Port{"TCP", "443", workstation, "the hosts' BMCs", "Redfish, for agentgen boot, unless a BMC's address names another port"})
	}
	if len(b.c.Fencing) > 0 {
		b.Ports = append(b.Ports, Port{"TCP", "443", controlPlanes, "the control planes' BMCs", "fencing"})
	}
	if b.c.Platform.Type.V == cluster.PlatformVSphere {
		b.Ports = append(b.Ports, Port{"TCP", "443", allHosts, "vCenter", "storage and machine management"})
	}
	if b.c.Platform.Type.V == cluster.PlatformNutanix {
		b.Ports = append(b.Ports, Port{"TCP", "9440", allHosts, "Prism Central", "storage and machine management"})
	}
}
