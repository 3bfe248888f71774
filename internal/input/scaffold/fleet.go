package scaffold

import (
	"path/filepath"
	"slices"
	"strings"

	"agentgen/internal/input/manifest"
	"agentgen/internal/input/sheet"
	"agentgen/internal/output"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

// FleetVersion is the format of agentgen-fleet.yaml.
const FleetVersion = 1

// sharedFiles has the files that the sites of a fleet share, each with the flags that it takes.
var sharedFiles = []struct {
	stem  string
	flags []string
	write func(*Options) *text
}{
	{"install-config", []string{"base-domain", "architecture", "api-vip", "ingress-vip", "pull-secret", "ssh-key"}, (*Options).sharedInstallConfig},
	{"agent-config", []string{"ntp", "rendezvous-ip"}, (*Options).sharedAgentConfig},
	{"agentgen", []string{"release"}, (*Options).sharedSettings},
}

// FleetQuestions returns those of questions that are worth asking once for all of the sites in dir.
func FleetQuestions(questions []Question, dir string, sites []sheet.Site) []Question {
	var open []string
	for _, f := range sharedFiles {
		if manifest.Existing(dir, f.stem) == "" {
			open = append(open, f.flags...)
		}
	}
	return slices.DeleteFunc(slices.Clone(questions), func(q Question) bool {
		lacks := func(site sheet.Site) bool {
			return !slices.ContainsFunc(site.Hosts, func(h sheet.Host) bool { return h.Cluster[q.Flag].OK() })
		}
		// Addresses are seldom the same at every site.
		return !slices.Contains(open, q.Flag) || q.Type == "ip" || q.Type == "ips" || !slices.ContainsFunc(sites, lacks)
	})
}

// NewFleet drafts the files at the top of a fleet in dir, whose sheet has that name there. The first is
// agentgen-fleet.yaml. A shared file that is there already is used as it is, unless an answer belongs in it.
func NewFleet(o Options, dir, sheetName string, reading sheet.Options) (*Draft, error) {
	config := o.fleetConfig(sheetName, reading)
	d := &Draft{
		Files:   []manifest.File{{Name: output.FleetFile, Content: config.buf.Bytes()}},
		origins: map[string][]diag.Pos{output.FleetFile: config.origins},
	}
	for _, f := range sharedFiles {
		if path := manifest.Existing(dir, f.stem); path == "" {
			d.add(f.stem+".yaml", f.write(&o))
		} else if slices.ContainsFunc(f.flags, o.Answered) {
			return nil, manifest.ExistsError(path)
		}
	}
	return d, nil
}

func (o *Options) fleetConfig(sheetName string, reading sheet.Options) *text {
	t := &text{}
	t.add("# This file makes the directory a fleet: one cluster for each site in the sheet.")
	t.from(t.origin, "version: %v\nsheet: %v", FleetVersion, filepath.ToSlash(sheetName))
	if reading.Sheet != "" {
		t.from(flag("sheet"), "worksheet: %v", reading.Sheet)
	}
	writeList(t, "columns", "column", reading.Columns)
	writeList(t, "gateway", "gateway", prose.Texts(o.Gateways))
	writeList(t, "dns", "dns", prose.Texts(o.DNS))
	writeList(t, "machineNetwork", "machine-network", prose.Texts(o.MachineNetworks))
	return t
}

func writeList(t *text, key literal, flagName string, items []string) {
	indent := key[:len(key)-len(strings.TrimLeft(string(key), " "))]
	if len(items) > 0 {
		t.from(flag(flagName), "%v:", key)
	}
	for _, item := range items {
		t.from(flag(flagName), "%v  - %v", indent, item)
	}
}

func (o *Options) sharedInstallConfig() *text {
	t := &text{}
	t.add(`# What all the sites share. A site that differs has its own values in sites/NAME/install-config.yaml.
# The sheet gives each cluster's name, its number of hosts and its machine network.
apiVersion: v1`)
	if o.BaseDomain != "" {
		t.add("\n# Each API will be at api.SITE.BASEDOMAIN, and applications at *.apps.SITE.BASEDOMAIN.")
		t.from(flag("base-domain"), "baseDomain: %v", o.BaseDomain)
	}
	if o.Architecture != "" {
		t.from(flag("architecture"), "\ncontrolPlane:\n  architecture: %v", o.Architecture)
	}
	if len(o.APIVIPs)+len(o.IngressVIPs) > 0 {
		o.platform(t)
	}
	o.credentials(t)
	return t
}

func (o *Options) sharedAgentConfig() *text {
	t := &text{}
	t.add("# What all the sites share. The hosts are in the sheet.\napiVersion: v1beta1\nkind: AgentConfig")
	if o.RendezvousIP.IsValid() {
		t.from(flag("rendezvous-ip"), "rendezvousIP: %v", o.RendezvousIP)
	}
	writeList(t, "additionalNTPSources", "ntp", o.NTP)
	return t
}

func (o *Options) sharedSettings() *text {
	t := o.settings()
	o.bmcPassword(t)
	return t
}
