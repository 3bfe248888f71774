// Package siteplan says what a site must provide for a cluster, and what the install will erase.
package siteplan

import (
	"net/netip"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
	"agentgen/internal/shared/signoff"
	"agentgen/internal/windows"
)

// Version is that of the JSON form. Fields may be added within a version, never changed.
const Version = 1

// Plan is the whole answer. It holds no secret, so that it can be handed to other teams.
type Plan struct {
	Version int     `json:"version"`
	Cluster Cluster `json:"cluster"`
	Hosts   []Host  `json:"hosts"`
	// UnlistedHosts is the number of further hosts that the install waits for. They need DHCP.
	UnlistedHosts int           `json:"unlistedHosts"`
	WindowsHosts  []WindowsHost `json:"windowsHosts,omitempty"`
	DNS           []Record      `json:"dns"`
	Ports         []Port        `json:"ports"`
	LoadBalancer  []Pool        `json:"loadBalancer"`
	Warnings      []string      `json:"warnings"`
	signoff.Sheet
}

// Cluster is the summary at the top.
type Cluster struct {
	Name    string `json:"name"`
	Domain  string `json:"domain"`
	Release string `json:"release,omitempty"`
	// MirroredRelease is where the hosts first ask for the release, if that is a mirror.
	MirroredRelease string         `json:"mirroredRelease,omitempty"`
	Architecture    string         `json:"architecture"`
	Platform        string         `json:"platform"`
	InstallMode     plan.Mode      `json:"installMode"`
	AutoInstall     bool           `json:"autoInstall"`
	ControlPlanes   int            `json:"controlPlanes"`
	Arbiters        int            `json:"arbiters"`
	Workers         int            `json:"workers"`
	RendezvousIP    netip.Addr     `json:"rendezvousIP"`
	APIVIPs         []netip.Addr   `json:"apiVIPs,omitempty"`
	IngressVIPs     []netip.Addr   `json:"ingressVIPs,omitempty"`
	MachineNetworks []netip.Prefix `json:"machineNetworks,omitempty"`
	// InternalNetworks are the pod and service ranges, which the site must not use.
	InternalNetworks []netip.Prefix `json:"internalNetworks,omitempty"`
}

// WindowsHost is a Windows worker. It is joined after the install, and loses no disk.
type WindowsHost struct {
	Name    string     `json:"name"`
	DNSName string     `json:"dnsName"`
	Address netip.Addr `json:"address,omitzero"`
}

// builder holds what the parts of a plan are made from.
type builder struct {
	*Plan
	c       *cluster.Cluster
	planned *plan.Cluster
	windows *windows.Site
}

// New makes the plan of a cluster that has no errors.
func New(c *cluster.Cluster) *Plan {
	whole := c.Plan()
	planned := &whole.Cluster
	b := &builder{c: c, planned: planned, windows: windows.SiteOf(c), Plan: &Plan{
		Version: Version, Hosts: []Host{}, DNS: []Record{}, LoadBalancer: []Pool{}, Warnings: []string{}, Sheet: signoff.New(whole),
		Cluster: Cluster{
			Name: c.Name.V, Domain: planned.Domain(), Release: c.Release.V,
			Architecture: c.Architecture(), Platform: c.Platform.Type.V,
			InstallMode: c.Settings.Mode, AutoInstall: c.Settings.AutoInstall,
			ControlPlanes: c.ControlPlane.Replicas.V, Arbiters: c.Arbiter.Replicas.V, Workers: c.Workers.Replicas.V,
			RendezvousIP: c.RendezvousIP.V, MachineNetworks: c.Network.Machine.Values(),
		},
	}}
	b.addHosts(whole.Hosts)
	if b.openShift() {
		b.addMirror()
		b.addNetworks()
		b.addRecords()
		b.addPools()
	}
	b.addPorts()
	return b.Plan
}

func (b *builder) openShift() bool { return b.c.Settings.Mode.CreatesCluster() }

func (b *builder) addMirror() {
	if places := registry.PlacesToResolve(b.planned.Mirrors, b.c.Release.V); len(places) > 0 && places[0].Mirror {
		b.Cluster.MirroredRelease = places[0].Spec
	}
}

func (b *builder) addNetworks() {
	c := &b.Cluster
	c.APIVIPs, c.IngressVIPs = b.c.Platform.APIVIPs.Values(), b.c.Platform.IngressVIPs.Values()
	for _, n := range b.c.Network.Cluster.Values() {
		c.InternalNetworks = append(c.InternalNetworks, n.CIDR)
	}
	c.InternalNetworks = append(c.InternalNetworks, b.c.Network.Service.Values()...)
	if b.windows == nil {
		return
	}
	c.InternalNetworks = append(c.InternalNetworks, b.windows.Overlay)
	for _, h := range b.windows.Hosts {
		b.WindowsHosts = append(b.WindowsHosts, WindowsHost{h.Name, h.DNSName, h.IP})
	}
}
