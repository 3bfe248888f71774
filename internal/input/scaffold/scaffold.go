// Package scaffold writes the files that start a cluster's directory, from a few answers and a sheet of hosts.
package scaffold

import (
	"cmp"
	_ "embed"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/schema"
	"agentgen/internal/input/sheet"
	"agentgen/internal/output"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// AgentConfigTemplate is a sample agent-config.yaml, which is not valid until its placeholders are replaced.
//
//go:embed agent-config-template.yaml
var AgentConfigTemplate []byte

// Options are the answers that a directory is made from. Each comes from the flag that its position names.
type Options struct {
	Name, BaseDomain, Release, Architecture string
	// ControlPlanes and Workers are counted from Hosts when they are nil.
	ControlPlanes, Workers *int
	MachineNetworks        []netip.Prefix
	APIVIPs, IngressVIPs   []netip.Addr
	RendezvousIP           netip.Addr
	// Gateways and DNS serve the static hosts whose rows give none.
	Gateways, DNS []netip.Addr
	NTP           []string
	PullSecret    plan.Secret
	SSHKey        plan.Secret
	Hosts         []sheet.Host
	// HostsOnly leaves out install-config.yaml, and NoSettings agentgen.yaml.
	HostsOnly, NoSettings bool
	// answers holds each accepted answer as it was typed, and cells the place of those that the sheet gave, by flag.
	answers map[string]string
	cells   map[diag.Pos]diag.Pos
}

// Draft is a directory's files before they are written.
type Draft struct {
	Files []manifest.File
	// origins has, for each line of each file, the cell or flag that it came from.
	origins map[string][]diag.Pos
}

// New drafts the files. Its findings are about what the sheet and the options leave undecided.
func New(o Options) (*Draft, diag.List) {
	findings := o.TakeClusterColumns()
	findings = append(findings, o.completeHosts()...)
	findings = append(findings, o.blankVLANs()...)
	d := &Draft{origins: map[string][]diag.Pos{}}
	if !o.HostsOnly {
		d.add("install-config.yaml", o.installConfig())
	}
	d.add("agent-config.yaml", o.agentConfig())
	if !o.NoSettings {
		t := o.settings()
		o.hostSettings(t)
		d.add("agentgen.yaml", t)
	} else if i := slices.IndexFunc(o.Hosts, isCabled); i >= 0 {
		findings.Warnf(o.Hosts[i].Pos, codes.IgnoredField, "the serial numbers and switch ports are not kept, since agentgen.yaml is already there").
			Fix("run init again with --update, which adds them to it")
	}
	for _, origins := range d.origins {
		for i, origin := range origins {
			origins[i] = cmp.Or(o.cells[origin], origin)
		}
	}
	return d, findings
}

func (d *Draft) add(name string, t *text) {
	// The path is relative to the file, so the link needs no network and moves with the directory.
	link := "# yaml-language-server: $schema=./" + schemaPath(name) + "\n"
	d.Files = append(d.Files, manifest.File{Name: name, Content: append([]byte(link), t.buf.Bytes()...)})
	d.origins[name] = append([]diag.Pos{{}}, t.origins...)
}

func schemaPath(file string) string { return ".schemas/" + strings.TrimSuffix(file, ".yaml") + ".json" }

// Schemas returns those that the draft's files link to, and that dir lacks.
func (d *Draft) Schemas(dir string) (files []manifest.File) {
	for _, f := range d.Files {
		if _, err := os.Lstat(filepath.Join(dir, schemaPath(f.Name))); err != nil && f.Name != output.FleetFile {
			files = append(files, manifest.File{Name: filepath.FromSlash(schemaPath(f.Name)), Content: schema.JSON(strings.TrimSuffix(f.Name, ".yaml"))})
		}
	}
	return files
}

// Trace keeps the findings that involve the draft's files in dir, and moves each to the cell or flag that caused it.
func (d *Draft) Trace(dir string, findings diag.List) diag.List {
	trace := func(at *diag.Pos, source *string) bool {
		origins := d.origins[filepath.Base(at.File)]
		if at.File != filepath.Join(dir, filepath.Base(at.File)) || at.Line < 1 || at.Line > len(origins) {
			return false
		}
		if origin := origins[at.Line-1]; origin.File != "" {
			*at, *source = origin, ""
		}
		return true
	}
	var traced diag.List
	for _, f := range findings {
		involved := trace(&f.Pos, &f.Source)
		for i := range f.Related {
			involved = trace(&f.Related[i].Pos, &f.Related[i].Source) || involved
		}
		if hint := sheetHints[f.Code]; hint != "" && f.Source == "" && len(f.Related) == 0 {
			f.Hint = hint
		}
		if involved && f.Pos != toBeFilledIn {
			traced = append(traced, f)
		}
	}
	traced.Sort()
	return traced
}

// sheetHints replace those that speak of YAML, for findings that were traced to a row.
var sheetHints = map[string]string{
	codes.DefaultRoute: "fill in a gateway column, or give --gateway",
	codes.NoNameServer: "fill in a DNS column, or give --dns",
}

// toBeFilledIn is the origin of a line that the user is told to complete, so that findings about it are not news.
var toBeFilledIn = diag.Pos{File: "(to be filled in)"}

func flag(name string) diag.Pos { return diag.Pos{File: "--" + name} }

// completeHosts gives static hosts the prefix lengths, gateways and name servers that their rows leave out.
func (o *Options) completeHosts() (findings diag.List) {
	o.Hosts = slices.Clone(o.Hosts)
	for i := range o.Hosts {
		h := &o.Hosts[i]
		h.Further = slices.Clone(h.Further)
		findings = append(findings, o.completeAddresses(&h.Network)...)
		for j := range h.Further {
			findings = append(findings, o.completeAddresses(&h.Further[j])...)
		}
		findings = append(findings, stackOf(*h).findings...)
		if isCabled(*h) && !h.Hostname.OK() {
			findings.Warnf(h.Pos, codes.IgnoredField, "this host has no hostname, so its serial number and switch ports are not kept").Fix("give it one")
		}
		if len(h.Addresses) == 0 {
			if given := slices.Concat(h.Gateways, h.DNS); len(given) > 0 {
				findings.Warnf(given[0].Pos, codes.IgnoredField, "this host has no address, so it uses DHCP, for its gateway and DNS too").
					Fix("fill in its address if it should be static")
			}
			continue
		}
		if len(h.Gateways) == 0 {
			h.Gateways = fromFlag("gateway", o.Gateways)
		}
		if len(h.DNS) == 0 {
			h.DNS = fromFlag("dns", o.DNS)
		}
	}
	return findings
}

func (o *Options) completeAddresses(n *sheet.Network) (findings diag.List) {
	n.Addresses = slices.Clone(n.Addresses)
	for i, a := range n.Addresses {
		known := slices.IndexFunc(o.MachineNetworks, func(p netip.Prefix) bool { return p.Contains(a.V) })
		switch {
		case a.Bits > 0:
		case known >= 0:
			n.Addresses[i].Bits = o.MachineNetworks[known].Bits()
		case n.Name != "":
			findings.Errorf(a.Pos, codes.InvalidSheet, "%s has no prefix length", a.V).WithValue(a.V.String()).
				Fix(`write it as %s/24, or add a column "%s netmask"`, a.V, n.Name)
		default:
			findings.Errorf(a.Pos, codes.InvalidSheet, "%s has no prefix length", a.V).WithValue(a.V.String()).
				Fix("write it as %s/24, add a netmask column, or give a --machine-network that holds it", a.V)
		}
	}
	return findings
}

// blankVLANs warns of a host with no VLAN in a subnet that others reach through one. A merged cell is saved like that.
func (o *Options) blankVLANs() (findings diag.List) {
	tagged := map[netip.Prefix]cluster.Value[int]{}
	for _, h := range o.Hosts {
		if len(h.Addresses) == 0 {
			continue
		}
		subnet := h.Addresses[0].Subnet()
		if vlan := tagged[subnet]; h.VLANBlank && vlan.OK() {
			findings.Warnf(h.Pos, codes.ConflictingValues, "this host has no VLAN, though %s is VLAN %d for a host above", subnet, vlan.V).
				Also(vlan.Pos, "that host's VLAN").Fix(`fill it in, or write "native" if this host's port is untagged`)
		} else if h.VLAN.OK() {
			tagged[subnet] = h.VLAN
		}
	}
	return findings
}

func fromFlag(name string, addrs []netip.Addr) []cluster.Value[netip.Addr] {
	var values []cluster.Value[netip.Addr]
	for _, a := range addrs {
		values = append(values, cluster.At(a, flag(name)))
	}
	return values
}

// replicas counts each role. Hosts with no role fill the control plane first: to three, or to one in a smaller cluster.
func (o *Options) replicas() map[plan.Role]int {
	const usual = 3
	count := map[plan.Role]int{}
	for _, h := range o.Hosts {
		count[h.Role.V]++
	}
	masters, candidates := count[plan.Master], count[plan.Master]+count[""]
	switch {
	case o.ControlPlanes != nil:
		masters = *o.ControlPlanes
	case candidates == 0:
		masters = usual
	default:
		masters = max(masters, min(candidates, usual-count[plan.Arbiter]))
	}
	workers := count[plan.Worker] + max(0, min(count[""], candidates-masters))
	if o.Workers != nil {
		workers = *o.Workers
	}
	return map[plan.Role]int{plan.Master: masters, plan.Arbiter: count[plan.Arbiter], plan.Worker: workers}
}

// leader is the host that holds the rendezvous address: the one that was named, else the first static control plane host.
func (o *Options) leader() *sheet.Host {
	for _, role := range []plan.Role{plan.Master, ""} {
		for i, h := range o.Hosts {
			holds := slices.ContainsFunc(h.Addresses, func(a sheet.Address) bool { return !o.RendezvousIP.IsValid() || a.V == o.RendezvousIP })
			if holds && h.Role.V == role {
				return &o.Hosts[i]
			}
		}
	}
	return nil
}

// machineNetworks are those given, else the leader's first subnet of each family.
func (o *Options) machineNetworks() []cluster.Value[netip.Prefix] {
	var networks []cluster.Value[netip.Prefix]
	for _, p := range o.MachineNetworks {
		networks = append(networks, cluster.At(p, flag("machine-network")))
	}
	if leader := o.leader(); leader != nil && len(networks) == 0 {
		for _, a := range leader.Addresses {
			if !slices.ContainsFunc(networks, func(n cluster.Value[netip.Prefix]) bool { return n.V.Addr().Is4() == a.V.Is4() }) {
				networks = append(networks, cluster.At(a.Subnet(), a.Pos))
			}
		}
	}
	return networks
}
