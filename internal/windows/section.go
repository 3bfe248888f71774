package windows

import (
	"path/filepath"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/exit"
	"agentgen/pkg/diag"
)

// Section is Load for the windows commands, which need the section. Its findings are those of agentgen.yaml alone:
// other mistakes are left to validate, because the cluster may long since be running.
func Section(c *cluster.Cluster, target Target) (*Config, diag.List) {
	w, findings := Load(c, target)
	if findings = slices.Concat(c.Settings.Findings, findings); w == nil && !findings.HasErrors() {
		findings.Errorf(diag.Pos{File: filepath.Join(c.Dir, "agentgen.yaml")}, codes.MissingField, "there is no windows section").
			Fix("add one that lists the hosts under 'windows:' and 'hosts:', each with name, address and version")
	}
	return w, findings
}

// Pick returns the named hosts, or all of them. There is at least one.
func (w *Config) Pick(names []string) ([]Host, error) {
	if len(w.Hosts) == 0 {
		return nil, exit.InvalidInput.Errorf("%s: windows.hosts is empty: list each host with its name, address and version", w.Pos)
	}
	return cluster.Pick(w.Hosts, names, func(h Host) string { return h.Name.V }, "there is no Windows host %q: agentgen.yaml lists %s")
}
