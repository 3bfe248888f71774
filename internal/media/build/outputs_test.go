package build

import (
	"slices"
	"testing"
)

func TestTheGraphRunsFromTheFilesToEveryOutput(t *testing.T) {
	graph := Graph()
	var needs func(i int, name string) bool
	needs = func(i int, name string) bool {
		return slices.ContainsFunc(graph[i].Needs, func(j int) bool { return graph[j].Name == name || needs(j, name) })
	}
	index := map[string]int{}
	for i, v := range graph {
		index[v.Name] = i
	}
	for _, chain := range [][]string{
		{"files and flags", "manifests", "checked cluster", "each host's keyfiles", "cluster plan", "Ignition config", "full ISO"},
		{"checked cluster", "generated manifests", "cluster plan", "Ignition config", "minimal ISO"},
		{"Ignition config", "initrd"},
	} {
		for i, name := range chain[1:] {
			if !needs(index[name], chain[i]) {
				t.Errorf("%q does not follow from %q", name, chain[i])
			}
		}
	}
}
