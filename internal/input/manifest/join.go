package manifest

import (
	"cmp"
	"net/netip"
	"path/filepath"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/output"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/diag"
)

// nodesConfig is the stem of the file in which "oc adm node-image" takes the new hosts.
const nodesConfig = "nodes-config"

// Join makes Load describe the hosts that are to join a running cluster. The files then speak only for those hosts.
type Join struct {
	Running *cluster.Running
	// Hosts names them. With none, they are all the listed workers that are not yet nodes.
	Hosts []string
	// RendezvousIP may be left out when one of them has a static address.
	RendezvousIP netip.Addr
}

func (l *loader) readJoin(flags Flags) {
	files := l.c
	if path := l.find(nodesConfig); path != "" {
		l.readNodesConfig(path)
	} else {
		if l.site != nil {
			l.readSite()
		} else {
			l.readEitherForm(flags)
		}
		files.RendezvousIP = cluster.Value[netip.Addr]{} // It was the first install's.
	}
	// The new hosts' BMCs stay out of the image, and agentgen.yaml may speak of hosts that nodes-config.yaml does not list.
	incomplete := files.HostsIncomplete
	l.keepBMCs, files.HostsIncomplete = true, true
	l.supplyCabling()
	l.supplyBMCs()
	files.HostsIncomplete = incomplete

	l.c = joining(files, flags.Join.Running)
	l.c.Settings.Output = flags.Output
	l.chooseNewHosts(files.Hosts, flags.Join.Hosts)
	l.c.RendezvousIP = files.RendezvousIP
	if ip := flags.Join.RendezvousIP; ip.IsValid() {
		l.c.RendezvousIP = cluster.At(ip, diag.Pos{File: "--rendezvous-ip"})
	}
	if l.c.RendezvousIP.State == cluster.Absent {
		l.newRendezvous()
	}
}

func (l *loader) readNodesConfig(path string) {
	c := l.c
	o, whole := l.document(path)
	c.Pos = o.Pos
	c.Hosts = l.readHosts(o.Get("hosts").Required("a list of the new hosts, as in agent-config.yaml"), l.agentHost)
	c.Workers.Architecture = readArchitecture(o.Get("cpuArchitecture"))
	c.SSHKeys = l.sshKeys(o.Get("sshKey"))
	c.BootArtifactsBaseURL = readBaseURL(o.Get("bootArtifactsBaseURL"))
	c.RendezvousIP = o.Get("rendezvousIP").Addr()
	c.NTPSources = located.ListOf(o.Get("additionalNTPSources"), field.NameOrAddress)
	o.Allow("apiVersion kind metadata")
	c.HostsIncomplete = c.HostsIncomplete || !whole || o.Doubtful() || !o.Get("hosts").Given()
}

// joining returns the running cluster, with the few things that the files can say of a new host's live system.
func joining(files *cluster.Cluster, running *cluster.Running) *cluster.Cluster {
	at, r := cluster.RunningPos, &running.Cluster
	c := &cluster.Cluster{
		Dir: files.Dir, FleetSite: files.FleetSite, FS: files.FS, Pos: files.Pos, Settings: files.Settings,
		Sources: files.Sources, Harmless: files.Harmless, Unparsed: files.Unparsed, Secrets: files.Secrets,
		HostsIncomplete: files.HostsIncomplete || files.Unreadable,
		SSHKeys:         files.SSHKeys, NTPSources: files.NTPSources, BootArtifactsBaseURL: files.BootArtifactsBaseURL,

		Running: running, Name: cluster.At(r.Name, at), BaseDomain: cluster.At(r.BaseDomain, at),
		Release: cluster.At(running.Release.Image, at), FIPS: cluster.At(r.FIPS, at),
		Platform: cluster.Platform{Type: cluster.At(r.Platform.Type, at), ExternalName: cluster.At(r.Platform.ExternalName, at)},
	}
	for _, credential := range redact.Credentials(&plan.Plan{Cluster: *r}) {
		c.Secrets = append(c.Secrets, credential.Values...)
	}
	c.Network.Machine.Pos = at
	c.Network.Machine = c.Network.Machine.Or(r.MachineNetworks...)
	// The image is for the workers.
	if c.ControlPlane.Architecture = files.Workers.Architecture; files.Workers.Architecture.State != cluster.Given {
		c.ControlPlane.Architecture = cluster.DefaultAt(r.Architecture, at)
	}
	s := &c.Settings
	s.Mode, s.Windows, s.RoleIgnition = plan.ModeNodes, nil, nil
	s.Minimal = s.Minimal || r.Platform.Type == cluster.PlatformExternal
	s.ClusterAuthDir, s.AuthDir = s.AuthDir, filepath.Join(s.AuthDir, output.NodesFolder)
	return c
}

func (l *loader) chooseNewHosts(listed []cluster.Host, names []string) {
	c := l.c
	var known []string
	for i, h := range listed {
		h.Index = i
		known = append(known, h.Label())
		worker := h.Role.V == "" || h.Role.V == plan.Worker
		wanted := slices.Contains(names, h.Label())
		if len(names) == 0 {
			// All that nodes-config.yaml lists is meant to join.
			wanted = (worker || l.find(nodesConfig) != "") && !isNode(&h, &c.Running.Join)
		}
		if !wanted {
			c.OtherHosts = append(c.OtherHosts, h)
			continue
		}
		if !worker {
			l.Findings.Errorf(h.Role.Pos, codes.Topology, "%s has the role %s, and only workers can be added to a running cluster", h.Label(), h.Role.V).
				WithValue(string(h.Role.V)).Fix("write worker, or leave this host out")
		}
		h.Index, h.Role.V = len(c.Hosts), plan.Worker
		c.Hosts = append(c.Hosts, h)
	}
	c.Workers.Replicas = cluster.DefaultAt(len(c.Hosts), c.Pos)
	if c.HostsIncomplete {
		return
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			l.Findings.Errorf(diag.Pos{File: "--host"}, codes.InvalidValue, "no host is named %q", located.Clip(name)).
				WithValue(located.Clip(name)).Fix("add its entry first, or name one of: %s", cmp.Or(prose.Some(known), "(none is listed)"))
		}
	}
	if len(c.Hosts) == 0 && len(names) == 0 {
		fix := "add the new host's entry to agent-config.yaml, or list it in nodes-config.yaml"
		if l.find(nodesConfig) != "" {
			fix = "list the new hosts here, or remove this file so that those of agent-config.yaml count"
		}
		l.Findings.Errorf(c.Pos, codes.NoNewHosts, "there is no host to add: no worker is listed that is not a node already").Fix("%s", fix)
	}
}

// isNode reports whether a listed host is in the cluster already. One that has a node's name, and neither its MAC nor
// its address, is another machine.
func isNode(h *cluster.Host, join *plan.Join) bool {
	same := func(n plan.Node) bool {
		for _, a := range h.Network.Addresses() {
			if slices.Contains(n.Addresses, a.Prefix.Addr()) {
				return true
			}
		}
		return n.MAC != "" && slices.ContainsFunc(h.Interfaces, func(i cluster.Interface) bool { return i.MAC.V == n.MAC })
	}
	if h.Hostname.V == "" {
		return join.Find(same) != nil
	}
	node := join.Named(h.Hostname.V)
	return node != nil && (len(h.Network.Addresses()) == 0 || same(*node))
}

// newRendezvous takes the first static address of a new host, in a machine network if there is one.
func (l *loader) newRendezvous() {
	c := l.c
	var static []cluster.Value[netip.Addr]
	for _, h := range c.Hosts {
		for _, a := range h.Network.Addresses() {
			static = append(static, cluster.DefaultAt(a.Prefix.Addr(), a.Pos))
		}
	}
	if len(static) > 0 {
		c.RendezvousIP = static[max(0, slices.IndexFunc(static, func(a cluster.Value[netip.Addr]) bool {
			_, inside := plan.Holding(c.Running.Cluster.MachineNetworks, a.V)
			return inside
		}))]
		return
	}
	if c.RendezvousIP.State = cluster.Invalid; len(c.Hosts) > 0 && !l.hostsInDoubt() {
		l.Findings.Errorf(c.Hosts[0].Pos, codes.MissingRendezvousIP, "no new host has a static address, so it is not known where the page will be").
			Fix("give --rendezvous-ip the address that DHCP reserves for one of them")
	}
}
