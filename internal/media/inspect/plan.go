package inspect

import (
	"io"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/crypto/ssh"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/redact"
	"agentgen/internal/shared/registry"
	"agentgen/internal/shared/signoff"
)

// Plan is the part of an image's plan that may be shown.
type Plan struct {
	Version      int          `json:"version"`
	Mode         plan.Mode    `json:"mode"`
	AutoInstall  bool         `json:"autoInstall"`
	RendezvousIP netip.Addr   `json:"rendezvousIP"`
	Release      plan.Release `json:"release"`
	Cluster      Cluster      `json:"cluster"`
	Hosts        []Host       `json:"hosts,omitempty"`
	// Manifests are names only.
	Manifests []string `json:"manifests,omitempty"`
	signoff.Sheet
}

// Cluster is the part of plan.Cluster that may be shown.
type Cluster struct {
	ID              string                `json:"id"`
	Name            string                `json:"name"`
	BaseDomain      string                `json:"baseDomain"`
	Platform        string                `json:"platform"`
	ControlPlanes   int                   `json:"controlPlanes"`
	Arbiters        int                   `json:"arbiters"`
	Workers         int                   `json:"workers"`
	NetworkType     string                `json:"networkType"`
	MachineNetworks []netip.Prefix        `json:"machineNetworks,omitempty"`
	ClusterNetworks []plan.ClusterNetwork `json:"clusterNetworks,omitempty"`
	ServiceNetworks []netip.Prefix        `json:"serviceNetworks,omitempty"`
	APIVIPs         []netip.Addr          `json:"apiVIPs,omitempty"`
	IngressVIPs     []netip.Addr          `json:"ingressVIPs,omitempty"`
	FIPS            bool                  `json:"fips"`
	NTPSources      []string              `json:"ntpSources,omitempty"`
	Mirrors         []plan.Mirror         `json:"mirrors,omitempty"`
	// Registries are those that the pull secret has a login for.
	Registries []string `json:"registries,omitempty"`
	// HTTPProxy and HTTPSProxy have no login.
	HTTPProxy  string `json:"httpProxy,omitempty"`
	HTTPSProxy string `json:"httpsProxy,omitempty"`
	NoProxy    string `json:"noProxy,omitempty"`
	// TrustedCAs is the number of certificates in the trust bundle.
	TrustedCAs int `json:"trustedCAs"`
	// SSHKeys are fingerprints.
	SSHKeys []string `json:"sshKeys,omitempty"`
}

// Host is the part of plan.Host that may be shown.
type Host struct {
	Hostname   string           `json:"hostname,omitempty"`
	Role       plan.Role        `json:"role,omitempty"`
	Serial     string           `json:"serial,omitempty"`
	Interfaces []plan.Interface `json:"interfaces,omitempty"`
	Addresses  []netip.Prefix   `json:"addresses,omitempty"`
	Hints      plan.DiskHints   `json:"rootDeviceHints,omitzero"`
	Network
	// Profiles are the names of its keyfiles.
	Profiles []string `json:"profiles,omitempty"`
}

func (r *Report) readPlan(f file, others []plan.Secret) error {
	content, err := f.open()
	if err != nil {
		return err
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	p, err := plan.Decode(data)
	if err == nil {
		r.showPlan(p, others)
	}
	return err
}

func (r *Report) showPlan(p *plan.Plan, others []plan.Secret) {
	shown := &Plan{Version: p.Version, Mode: p.Mode, AutoInstall: p.AutoInstall, RendezvousIP: p.RendezvousIP, Release: p.Release, Cluster: showCluster(p), Sheet: signoff.New(p)}
	for _, h := range p.Hosts {
		host := Host{Hostname: h.Hostname, Role: h.Role, Serial: h.Serial, Interfaces: h.Interfaces, Addresses: h.Addresses, Hints: h.Hints}
		host.Network, _ = NetworkOf(h)
		for _, k := range h.Keyfiles {
			host.Profiles = append(host.Profiles, k.Name)
		}
		shown.Hosts = append(shown.Hosts, host)
	}
	for _, m := range p.Manifests {
		shown.Manifests = append(shown.Manifests, m.Name)
	}
	for _, c := range redact.Credentials(p) {
		r.Credentials = append(r.Credentials, c.Name)
	}
	r.Plan, r.Whole, r.Secrets = shown, p, redact.New(p, others...)
}

func showCluster(p *plan.Plan) Cluster {
	c := &p.Cluster
	shown := Cluster{
		ID: p.Auth.ClusterID, Name: c.Name, BaseDomain: c.BaseDomain, Platform: c.Platform.Type,
		ControlPlanes: c.ControlPlanes, Arbiters: c.Arbiters, Workers: c.Workers,
		NetworkType: c.NetworkType, MachineNetworks: c.MachineNetworks, ClusterNetworks: c.ClusterNetworks, ServiceNetworks: c.ServiceNetworks,
		APIVIPs: c.APIVIPs, IngressVIPs: c.IngressVIPs, FIPS: c.FIPS, NTPSources: c.NTPSources, Mirrors: c.Mirrors,
		HTTPProxy: showProxy(c.Proxy.HTTP), HTTPSProxy: showProxy(c.Proxy.HTTPS), NoProxy: c.Proxy.NoProxy,
		TrustedCAs: strings.Count(c.TrustBundle, "-----BEGIN CERTIFICATE-----"),
	}
	logins, _ := registry.ReadLogins(c.PullSecret) // One that cannot be read has no entries.
	shown.Registries = logins.Names()
	shown.SSHKeys = Fingerprints(c.SSHKeys)
	return shown
}

// Fingerprints stand for SSH keys.
func Fingerprints(keys []string) (shown []string) {
	for _, line := range keys {
		fingerprint := redact.Mark
		if key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); err == nil {
			fingerprint = ssh.FingerprintSHA256(key)
		}
		shown = append(shown, fingerprint)
	}
	return shown
}

func showProxy(proxy plan.Secret) string {
	if proxy == "" {
		return ""
	}
	// A password with a slash or the like in it would pass for the host.
	if u, err := url.Parse(string(proxy)); err == nil && u.Host != "" && !redact.Misread(proxy) && (u.User != nil) == strings.Contains(string(proxy), "@") {
		return u.Scheme + "://" + u.Host
	}
	return redact.Mark
}
