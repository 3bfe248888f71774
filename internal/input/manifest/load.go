// Package manifest reads a cluster's directory, in either input form, into the cluster model, and writes the model back
// as ZTP manifests. It reports whatever does not decode; the rules that relate values to each other are in check.
package manifest

import (
	"context"
	"io/fs"
	"net/netip"
	"path/filepath"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/cluster/located"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
	"agentgen/pkg/yamltree"
)

// MaxHosts is the most hosts that a directory may list.
const MaxHosts = 5000

// Flags are the command line's overrides of agentgen.yaml. A zero field overrides nothing.
type Flags struct {
	Release, BaseISO, Output, NodeBinary string
	Mode                                 plan.Mode
	Minimal, AutoInstall                 *bool
	// Unattended makes AutoInstall the default, which agentgen.yaml and the flag both outrank.
	Unattended bool
	// InstallConfigOnly reads install-config.yaml even when there are ZTP manifests too.
	InstallConfigOnly bool
	// PullSecret is the path of a file that holds it.
	PullSecret string
	Secrets    Secrets
	AuthDir    string
	Strict     bool
	// Drafts are read as if they stood in the directory, so that they can be checked before they are written.
	Drafts []File
	// Site is set for a site of a fleet.
	Site *Site
	// Join is set when nodes are added.
	Join *Join
}

// field is short for the type that nearly every function here reads.
type field = located.Field

// loader holds one run of Load.
type loader struct {
	*located.Reader
	ctx context.Context
	c   *cluster.Cluster
	// top lists the directory.
	top []string
	// parser and bytes count what has been read, against the limits of a directory.
	parser yamltree.Parser
	bytes  int
	// written counts the extra manifests as they are sent, which aliases and indentation can make larger.
	written      int
	networkItems int
	// drafts holds Flags.Drafts by path.
	drafts map[string][]byte
	// site is Flags.Site, and inherited has the names of the files and folders that it takes from the fleet.
	site      *Site
	inherited map[string]bool
	// minimal is what agentgen.yaml or a flag says, which outranks agent-config.yaml.
	minimal   cluster.Value[bool]
	policyOff cluster.Value[bool]
	outside   outside
	authDir   cluster.Value[string]
	cabling   map[string]cabling
	// ignitionField is the ignition section of agentgen.yaml.
	ignitionField field
	// dayOneFields are its operators and roles.
	dayOneFields []field
	// platformHosts is platform.baremetal.hosts, which counts when agent-config.yaml lists none.
	platformHosts field
	// keepBMCs is set when the install-config overrides already list the hosts' BMCs, or must not.
	keepBMCs bool
	// provisioning holds the baremetal settings that only matter once a host has a BMC.
	provisioning []setting
}

func bareLoader(fsys fs.FS, dir string) *loader {
	return &loader{Reader: new(located.Reader), c: &cluster.Cluster{
		FS: fsys, Dir: dir, Pos: diag.Pos{File: dir}, Overrides: map[string]any{}, OverridesAt: map[string]diag.Pos{},
		Sources: map[string]plan.Secret{}, Harmless: new(cluster.Harmless),
	}}
}

// Load reads the directory in fsys, which positions call dir. The cluster is never nil. Commands use input.Load.
func Load(ctx context.Context, fsys fs.FS, dir string, flags Flags) (*cluster.Cluster, diag.List) {
	return located.Read(hints, func(r *located.Reader) *cluster.Cluster {
		l := bareLoader(fsys, dir)
		l.Reader, l.ctx, r.Harmless = r, ctx, l.c.Harmless
		l.load(flags)
		l.c.Secrets = append(r.Secrets, l.c.Secrets...)
		return l.c
	})
}

func (l *loader) listTop(drafts []File) {
	l.top, l.drafts = l.list("."), map[string][]byte{}
	for _, draft := range drafts {
		if l.drafts[l.path(draft.Name)] = draft.Content; filepath.Dir(draft.Name) == "." && !slices.Contains(l.top, draft.Name) {
			l.top = append(l.top, draft.Name)
		}
	}
}

func (l *loader) load(flags Flags) {
	l.listTop(flags.Drafts)
	if flags.Site != nil {
		l.site, l.inherited, l.c.FleetSite = flags.Site, map[string]bool{}, flags.Site.Name
	}
	l.settings(flags)
	l.ReportUnknown()
	l.c.Settings.Findings = slices.Clone(l.Findings)
	if flags.Join != nil {
		l.readJoin(flags)
		return
	}
	if l.site != nil {
		l.readSite()
	} else {
		l.readEitherForm(flags)
	}
	l.strayFolders()
	l.mirrorFolder()
	l.extraManifests()
	l.finish()
}

func (l *loader) readEitherForm(flags Flags) {
	installConfig := l.find("install-config")
	var set *manifestSet
	if !flags.InstallConfigOnly {
		set = l.chooseManifests(installConfig)
	}
	switch {
	case set != nil:
		l.readZTP(set)
	case installConfig != "":
		l.readInstallConfig()
		l.readAgentConfig(nil)
		if len(l.c.Hosts) > 0 {
			l.platformHosts.Ignore("agent-config.yaml lists the hosts")
		} else if l.platformHosts.Given() {
			l.c.Hosts = l.readHosts(l.platformHosts, l.platformHost)
		}
	default:
		l.noInput(flags)
		l.readAgentConfig(nil)
	}
}

func (l *loader) noInput(flags Flags) {
	l.c.Unreadable = true
	message := "there is no install-config.yaml here, and no ZTP manifests in cluster-manifests/ or manifests/"
	fix := `name the cluster's directory with --dir, or start one with "agentgen init"`
	switch _, err := fs.Stat(l.c.FS, "."); {
	case l.dirIsFile():
		message, fix = "this is a file, not a directory", "give --dir the directory that holds it"
	case err != nil:
		message = "the directory does not exist"
	case flags.InstallConfigOnly:
		message = "there is no install-config.yaml here to make manifests from"
	case flags.Join != nil:
		fix = "list the new hosts in nodes-config.yaml, or name the cluster's directory with --dir"
	case slices.Contains(l.top, nodesConfig+".yaml"):
		fix = "nodes-config.yaml is read by 'agentgen create node-image', and by other commands given --nodes"
	case slices.Contains(l.top, "agent-cluster-install.yaml"):
		fix = "move the manifests into a folder named cluster-manifests, and give --dir the directory that holds it"
	case slices.Contains(l.top, ".openshift_install_state.json"):
		fix = "openshift-install deletes the inputs that it has used: put your copies back"
	}
	l.Findings.Errorf(l.c.Pos, codes.NoInput, "%s", message).Fix("%s", fix)
}

// finish derives what depends on several files.
func (l *loader) finish() {
	c := l.c
	for i := range c.Hosts {
		c.Hosts[i].Index = i
	}
	c.Settings.Minimal = c.Settings.Minimal || c.Platform.Type.V == cluster.PlatformExternal
	l.release()
	l.mirrorSets()
	l.settleOperators()
	if c.Unreadable {
		return
	}
	if c.RendezvousIP.State == cluster.Absent {
		l.defaultRendezvous()
	}
	if c.Network.Machine.State == cluster.Absent {
		l.deriveMachineNetwork()
	}
	l.supplyCabling()
	l.supplySecrets()
	l.recordBMCs()
}

// defaultRendezvous takes the first static address of the first master, else of a host with no role.
func (l *loader) defaultRendezvous() {
	c := l.c
	for _, role := range []plan.Role{plan.Master, ""} {
		for _, h := range c.Hosts {
			if addresses := h.Network.Addresses(); h.Role.V == role && len(addresses) > 0 {
				c.RendezvousIP = cluster.Value[netip.Addr]{V: addresses[0].Prefix.Addr(), Pos: addresses[0].Pos, State: cluster.Default}
				return
			}
		}
	}
	c.RendezvousIP.State = cluster.Invalid
	if c.RendezvousIP.Pos.File == "" {
		c.RendezvousIP.Pos = c.Pos
	}
	if !l.hostsInDoubt() {
		l.Findings.Errorf(c.RendezvousIP.Pos, codes.MissingRendezvousIP, "rendezvousIP is not set, and no control plane host has a static address to take it from").
			Fix("set rendezvousIP in agent-config.yaml to the address that one control plane host will have")
	}
}

// hostsInDoubt reports whether a mistake may have hidden a host or one of its addresses.
func (l *loader) hostsInDoubt() bool {
	return l.c.HostsIncomplete || slices.ContainsFunc(l.c.Hosts, func(h cluster.Host) bool {
		return h.Incomplete || h.Network != nil && h.Network.Incomplete
	})
}

// deriveMachineNetwork picks, for each address family of the cluster, the hosts' subnet that holds the API VIP, else
// the rendezvous address, else the first of that family on the rendezvous host.
func (l *loader) deriveMachineNetwork() {
	c := l.c
	anchors := append(c.Platform.APIVIPs.Values(), c.RendezvousIP.V)
	for _, h := range c.Hosts {
		var own []netip.Addr
		for _, a := range h.Network.Addresses() {
			own = append(own, a.Prefix.Addr())
		}
		if slices.Contains(own, c.RendezvousIP.V) {
			anchors = append(anchors, own...)
		}
	}
	machine := &c.Network.Machine
	tried := map[bool]bool{}
	for _, service := range c.Network.Service.Values() {
		is4 := service.Addr().Is4()
		for i := 0; i < len(anchors) && !tried[is4]; i++ {
			if anchors[i].Is4() != is4 {
				continue
			}
			if subnet, ok := l.subnetOf(anchors[i]); ok {
				machine.Items, machine.State, tried[is4] = append(machine.Items, subnet), cluster.Default, true
			}
		}
		tried[is4] = true
	}
}

func (l *loader) subnetOf(addr netip.Addr) (cluster.Value[netip.Prefix], bool) {
	for _, h := range l.c.Hosts {
		for _, a := range h.Network.Addresses() {
			if a.Prefix.Contains(addr) {
				return cluster.Value[netip.Prefix]{V: a.Prefix.Masked(), Pos: a.Pos, State: cluster.Default}, true
			}
		}
	}
	return cluster.Value[netip.Prefix]{}, false
}
