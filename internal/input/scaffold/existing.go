package scaffold

import (
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/input/manifest"
)

// ChooseFiles decides which files to write beside those of existing, and refuses if one of them is there. onlyHosts
// says that a sheet was given and nothing else about the cluster, and canAsk that the rest could be asked for.
func (o *Options) ChooseFiles(existing *cluster.Cluster, onlyHosts, canAsk bool) error {
	if path := manifest.Existing(existing.Dir, "agent-config"); path != "" {
		return manifest.ExistsError(path)
	}
	if existing.Form != "" {
		if !onlyHosts {
			return manifest.ExistsError(existing.Pos.File)
		}
		o.Name = existing.Name.V
		if existing.Network.Machine.State == cluster.Given {
			o.MachineNetworks = append(o.MachineNetworks, existing.Network.Machine.Values()...)
		}
	}
	o.HostsOnly = onlyHosts && (existing.Form != "" || !canAsk)
	settings := manifest.Existing(existing.Dir, "agentgen")
	if settings != "" && o.Release != "" && o.cells[flag("release")].Line == 0 {
		return manifest.ExistsError(settings)
	}
	o.NoSettings = settings != "" || o.HostsOnly && o.Release == "" && !slices.ContainsFunc(o.Hosts, isCabled) && !slices.ContainsFunc(o.Hosts, lacksPassword)
	return nil
}
