package cluster

import (
	"encoding/json"
	"regexp"
	"strings"

	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/registry"
	"agentgen/pkg/nmstate"
)

// versionTag finds the version in a pull spec's tag, such as 4.21.0-rc.1 in ":4.21.0-rc.1-x86_64".
var versionTag = regexp.MustCompile(`:v?(\d+\.\d+(?:\.\d+)?(?:-[\w.-]+?)??)(?:-(?:` + plan.ArchitecturePattern + `|multi))*(?:@sha256:\w+)?$`)

// ReleaseVersion is the version that the release's tag states, or "" when it states none.
func (c *Cluster) ReleaseVersion() string {
	if c.Running != nil {
		return c.Running.Release.Version
	}
	if m := versionTag.FindStringSubmatch(c.Release.V); m != nil {
		return m[1]
	}
	return ""
}

// releaseImage drops a tag that stands beside a digest. It only tells us the version, and not every program takes both.
func (c *Cluster) releaseImage() string {
	if _, digest, pinned := strings.Cut(c.Release.V, "@"); pinned {
		return registry.Pin(c.Release.V, digest)
	}
	return c.Release.V
}

// Plan returns what the files tell the hosts, with no Auth and no generated manifest. It is meant for a cluster that has no errors.
func (c *Cluster) Plan() *plan.Plan { return c.PlanWith(c.PlanHosts(), c.Manifests) }

// PlanHosts returns each listed host with its keyfiles.
func (c *Cluster) PlanHosts() (hosts []plan.Host) {
	for i := range c.Hosts {
		hosts = append(hosts, c.Hosts[i].plan())
	}
	return hosts
}

// PlanWith puts a plan together from its parts.
func (c *Cluster) PlanWith(hosts []plan.Host, manifests []Manifest) *plan.Plan {
	p := &plan.Plan{
		Version:      plan.Version,
		Mode:         c.Settings.Mode,
		AutoInstall:  c.Settings.AutoInstall,
		RendezvousIP: c.RendezvousIP.V,
		Cluster:      c.planCluster(),
		Release:      plan.Release{Image: c.releaseImage(), Version: c.ReleaseVersion()},
		Hosts:        hosts,
		Minimums:     c.Settings.Minimums,
		RoleIgnition: c.Settings.RoleIgnition,
		Wipes:        c.wipes(),
		Secrets:      c.imageSecrets(),
		Engine:       c.Settings.Engine,
	}
	p.BootArguments, p.NoConsoleForm = c.Settings.KernelArguments, c.Settings.NoConsoleForm
	p.CompleteNoProxy()
	for _, m := range manifests {
		p.Manifests = append(p.Manifests, plan.Manifest{Name: m.Name, Content: m.Content})
	}
	if c.Running != nil {
		c.joinRunning(p)
	}
	return p
}

func (c *Cluster) planCluster() plan.Cluster {
	p := plan.Cluster{
		Name:          c.Name.V,
		BaseDomain:    c.BaseDomain.V,
		Architecture:  c.Architecture(),
		ControlPlanes: c.ControlPlane.Replicas.V,
		Arbiters:      c.Arbiter.Replicas.V,
		Workers:       c.Workers.Replicas.V,
		Platform: plan.Platform{
			Type:                   c.Platform.Type.V,
			ExternalName:           c.Platform.ExternalName.V,
			CloudControllerManager: c.Platform.CloudControllerManager.V,
		},
		NetworkType:             c.Network.Type.V,
		MachineNetworks:         c.Network.Machine.Values(),
		ServiceNetworks:         c.Network.Service.Values(),
		APIVIPs:                 c.Platform.APIVIPs.Values(),
		IngressVIPs:             c.Platform.IngressVIPs.Values(),
		UserManagedNetworking:   c.Network.UserManaged.V || c.ExpectedHosts() == 1,
		UserManagedLoadBalancer: c.Platform.UserManagedLoadBalancer.V,
		PullSecret:              c.PullSecret.V,
		Proxy:                   plan.Proxy{HTTP: c.Proxy.HTTP.V, HTTPS: c.Proxy.HTTPS.V, NoProxy: c.Proxy.NoProxy.V},
		TrustBundle:             c.TrustBundle.V,
		NTPSources:              c.NTPSources.Values(),
		FIPS:                    c.FIPS.V,
		SchedulableMasters:      c.SchedulableMasters.V,
		Hyperthreading:          c.hyperthreading(),
		DiskEncryption:          c.DiskEncryption,
	}
	for _, n := range c.Network.Cluster.Values() {
		p.ClusterNetworks = append(p.ClusterNetworks, plan.ClusterNetwork{CIDR: n.CIDR, HostPrefix: n.HostPrefix.V})
	}
	for _, key := range c.SSHKeys.Values() {
		p.SSHKeys = append(p.SSHKeys, string(key))
	}
	for _, m := range c.Mirrors {
		p.Mirrors = append(p.Mirrors, m.Mirror)
	}
	c.planDayOne(&p)
	if len(c.Overrides) > 0 {
		// Overrides holds only what JSON can.
		data, _ := json.Marshal(c.Overrides)
		p.Overrides = plan.Secret(data)
	}
	return p
}

// hyperthreading is nil when it is on everywhere.
func (c *Cluster) hyperthreading() map[plan.Role]bool {
	byRole, anyOff := map[plan.Role]bool{}, false
	for _, role := range plan.Roles {
		byRole[role] = c.Pool(role).Hyperthreading.Or(true).V
		anyOff = anyOff || !byRole[role]
	}
	if !anyOff {
		return nil
	}
	return byRole
}

func (h *Host) plan() plan.Host {
	p := plan.Host{Hostname: h.Hostname.V, Role: h.Role.V, Serial: h.Serial.V, Hints: h.Hints}
	for _, i := range h.Interfaces {
		p.Interfaces = append(p.Interfaces, plan.Interface{Name: i.Name.V, MAC: i.MAC.V, Switch: i.Switch.V, Port: i.Port.V})
	}
	if h.Network == nil {
		return p
	}
	for _, a := range h.Network.Addresses() {
		p.Addresses = append(p.Addresses, a.Prefix)
	}
	for _, k := range h.Network.Keyfiles {
		p.Keyfiles = append(p.Keyfiles, plan.Keyfile{Name: k.Name, Content: plan.Secret(k.Content)})
	}
	// The engine's nmstate may be too old for the later spellings. A tree that was parsed can always be written.
	text, _ := nmstate.Respell(h.NetworkDoc).YAML()
	p.NetworkYAML = plan.Secret(text)
	return p
}
