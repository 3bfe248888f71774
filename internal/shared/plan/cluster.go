package plan

import (
	"crypto/x509"
	"net/netip"
	"slices"
	"strings"
)

// Cluster is what both input forms say about the cluster as a whole.
type Cluster struct {
	Name       string `json:"name"`
	BaseDomain string `json:"baseDomain"`
	// Architecture is x86_64, aarch64, ppc64le or s390x.
	Architecture string `json:"architecture"`

	ControlPlanes int `json:"controlPlanes"`
	Arbiters      int `json:"arbiters,omitempty"`
	Workers       int `json:"workers,omitempty"`

	Platform        Platform         `json:"platform"`
	NetworkType     string           `json:"networkType"`
	MachineNetworks []netip.Prefix   `json:"machineNetworks,omitempty"`
	ClusterNetworks []ClusterNetwork `json:"clusterNetworks,omitempty"`
	ServiceNetworks []netip.Prefix   `json:"serviceNetworks,omitempty"`
	APIVIPs         []netip.Addr     `json:"apiVIPs,omitempty"`
	IngressVIPs     []netip.Addr     `json:"ingressVIPs,omitempty"`
	// UserManagedNetworking is set for the platforms none and external, and for a single node.
	UserManagedNetworking   bool `json:"userManagedNetworking,omitempty"`
	UserManagedLoadBalancer bool `json:"userManagedLoadBalancer,omitempty"`

	PullSecret Secret   `json:"pullSecret"`
	SSHKeys    []string `json:"sshKeys,omitempty"`
	Proxy      Proxy    `json:"proxy,omitzero"`
	Mirrors    []Mirror `json:"mirrors,omitempty"`
	// TrustBundle holds further CA certificates, in PEM.
	TrustBundle string   `json:"trustBundle,omitempty"`
	NTPSources  []string `json:"ntpSources,omitempty"`
	FIPS        bool     `json:"fips,omitempty"`

	SchedulableMasters bool `json:"schedulableMasters,omitempty"`
	// Hyperthreading says for each role whether it is on. Nil leaves it on everywhere.
	Hyperthreading map[Role]bool   `json:"hyperthreading,omitempty"`
	DiskEncryption *DiskEncryption `json:"diskEncryption,omitempty"`
	// Operators and Setups are for checks and for people. Manifests, or the engine, put them into effect.
	Operators []Operator     `json:"operators,omitempty"`
	Setups    map[Role]Setup `json:"setups,omitempty"`
	// Overrides is a JSON object of install-config settings that have no field here. It may hold passwords.
	Overrides Secret `json:"overrides,omitempty"`
}

// Platform is the infrastructure under the cluster.
type Platform struct {
	// Type is baremetal, none, vsphere, nutanix or external.
	Type                   string `json:"type"`
	ExternalName           string `json:"externalName,omitempty"`
	CloudControllerManager string `json:"cloudControllerManager,omitempty"`
}

// ClusterNetwork is a pod range and the size of each node's share.
type ClusterNetwork struct {
	CIDR       netip.Prefix `json:"cidr"`
	HostPrefix int          `json:"hostPrefix"`
}

// Proxy is the cluster-wide proxy. Its URLs may hold a password.
type Proxy struct {
	HTTP    Secret `json:"http,omitempty"`
	HTTPS   Secret `json:"https,omitempty"`
	NoProxy string `json:"noProxy,omitempty"`
}

// Set reports whether there is a proxy.
func (p Proxy) Set() bool { return p.HTTP != "" || p.HTTPS != "" }

// NoProxyWith returns NoProxy with more entries. None is repeated, which the installer and the engine refuse.
func (p Proxy) NoProxyWith(more ...string) string {
	var entries []string
	seen := map[string]bool{"": true}
	for _, entry := range append(strings.Split(p.NoProxy, ","), more...) {
		if entry == "*" {
			return entry
		} else if !seen[entry] {
			entries, seen[entry] = append(entries, entry), true
		}
	}
	return strings.Join(entries, ",")
}

// NoProxyFor completes NoProxy with the machine network of the rendezvous host, which every host must reach directly.
func (c *Cluster) NoProxyFor(rendezvous netip.Addr) string {
	if network, ok := Holding(c.MachineNetworks, rendezvous); ok {
		return c.Proxy.NoProxyWith(network.Masked().String())
	}
	return c.Proxy.NoProxyWith(rendezvous.String())
}

// CompleteNoProxy writes NoProxyFor into the plan, if it has a proxy and knows the rendezvous host's machine network.
func (p *Plan) CompleteNoProxy() {
	c := &p.Cluster
	if _, known := Holding(c.MachineNetworks, p.RendezvousIP); known && c.Proxy.Set() {
		c.Proxy.NoProxy = c.NoProxyFor(p.RendezvousIP)
	}
}

// Mirror redirects pulls from Source, a registry or repository.
type Mirror struct {
	Source  string   `json:"source"`
	Mirrors []string `json:"mirrors"`
	// ByTag is set when the mirrors serve tags too, not only digests.
	ByTag              bool `json:"byTag,omitempty"`
	NeverContactSource bool `json:"neverContactSource,omitempty"`
	// Insecure lists those of Mirrors whose certificate is not checked.
	Insecure []string `json:"insecure,omitempty"`
}

// DiskEncryption is AgentClusterInstall's setting of that name.
type DiskEncryption struct {
	EnableOn    string `json:"enableOn,omitempty"`
	Mode        string `json:"mode,omitempty"`
	TangServers string `json:"tangServers,omitempty"`
}

// Domain is the name under which api, api-int and *.apps live.
func (c *Cluster) Domain() string { return c.Name + "." + c.BaseDomain }

// ExpectedHosts is the number of hosts that the install waits for.
func (c *Cluster) ExpectedHosts() int { return c.ControlPlanes + c.Arbiters + c.Workers }

// SingleNode reports whether the cluster is one host.
func (c *Cluster) SingleNode() bool { return c.ExpectedHosts() == 1 && c.Workers == 0 }

// Roots returns the system's CAs and those of TrustBundle. ok is false for a bundle that holds none.
func (c *Cluster) Roots() (roots *x509.CertPool, ok bool) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	return roots, c.TrustBundle == "" || roots.AppendCertsFromPEM([]byte(c.TrustBundle))
}

// Holding returns the first of networks that holds addr.
func Holding(networks []netip.Prefix, addr netip.Addr) (netip.Prefix, bool) {
	if i := slices.IndexFunc(networks, func(n netip.Prefix) bool { return n.Contains(addr) }); i >= 0 {
		return networks[i], true
	}
	return netip.Prefix{}, false
}
