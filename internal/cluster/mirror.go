package cluster

import "agentgen/internal/shared/plan"

// JoinSources joins the entries of each source, since registries.conf takes a source once.
func JoinSources(entries []Mirror) (list []Mirror) {
	index, seen := map[string]int{}, map[[2]string]bool{}
	for _, m := range entries {
		if _, known := index[m.Source]; !known {
			index[m.Source] = len(list)
			list = append(list, Mirror{Pos: m.Pos, Mirror: plan.Mirror{Source: m.Source}})
		}
		joined := &list[index[m.Source]]
		for _, location := range m.Mirrors {
			if pair := [2]string{m.Source, location}; !seen[pair] {
				seen[pair], joined.Mirrors = true, append(joined.Mirrors, location)
			}
		}
		joined.Insecure = append(joined.Insecure, m.Insecure...)
		joined.ByTag = joined.ByTag || m.ByTag
		joined.NeverContactSource = joined.NeverContactSource || m.NeverContactSource
	}
	return list
}
