package windows

import (
	"net/netip"

	"agentgen/internal/cluster"
	"agentgen/pkg/diag"
)

// Site is what the site must provide for the Windows workers. They also need api-int in the site's DNS, on every platform.
type Site struct {
	Hosts []SiteHost
	Ports []Port
	// Overlay is the range of the Windows pods, and HostPrefix each node's share of it.
	Overlay    netip.Prefix
	HostPrefix int
}

// SiteHost is a host that needs an A record for DNSName and a PTR record back to it.
type SiteHost struct {
	Name, DNSName string
	// IP is not valid when the host is listed by name only.
	IP      netip.Addr
	Version Version
}

// Port is one opening in a firewall.
type Port struct {
	// Protocol is TCP or UDP.
	Protocol string
	Port     int
	// From and To are words for people.
	From, To, Purpose string
}

// Ports lists what a Windows host must accept from a target's cluster.
func (w *Config) Ports(c *cluster.Cluster, target Target) []Port {
	const nodes, hosts = "Linux nodes", "Windows hosts"
	ports := []Port{{"TCP", 22, nodes + " and this workstation", hosts, "SSH"}, {"TCP", 10250, nodes, hosts, "kubelet"}}
	vxlan := defaultVXLANPort
	if target == OpenShift {
		ports = append(ports, Port{"TCP", 9182, nodes, hosts, "metrics"})
		vxlan = w.overlayWith(c, new(diag.List)).VXLANPort.V
	}
	return append(ports, Port{"UDP", vxlan, "all nodes", "all nodes", "VXLAN overlay"})
}

// SiteOf returns what the Windows workers of an OpenShift cluster need, or nil when it has none.
func SiteOf(c *cluster.Cluster) *Site {
	w, findings := Load(c, OpenShift)
	if w == nil || findings.HasErrors() || !installsOpenShift(c) {
		return nil
	}
	overlay := w.overlayWith(c, &findings)
	site := &Site{Overlay: overlay.CIDR.V, HostPrefix: overlay.HostPrefix.V}
	site.Ports = append(w.Ports(c, OpenShift),
		Port{"TCP", 6443, "Windows hosts", "api-int", "Kubernetes API"})
	for _, h := range w.Hosts {
		host := SiteHost{Name: h.Name.V, DNSName: h.Address.V, Version: h.Version.V}
		if ip, ok := h.IP(); ok {
			host.IP, host.DNSName = ip, h.Name.V+"."+c.Name.V+"."+c.BaseDomain.V
		}
		site.Hosts = append(site.Hosts, host)
	}
	return site
}
