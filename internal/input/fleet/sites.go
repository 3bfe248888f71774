package fleet

import (
	"path"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input"
	"agentgen/internal/shared/exit"
	"agentgen/internal/shared/plan"
	"agentgen/internal/shared/prose"
	"agentgen/internal/shared/redact"
	"agentgen/pkg/yamltree"
)

// Choose leaves only the sites that match one of patterns, or all if there is none. Each pattern must match a site.
func (f *Fleet) Choose(patterns []string) error {
	if len(patterns) == 0 || f.General.HasErrors() {
		return nil
	}
	all, wanted := f.Names(), map[string]bool{}
	for _, pattern := range patterns {
		lower, found := strings.ToLower(pattern), false
		for _, name := range all {
			// A malformed pattern matches nothing.
			if matches, _ := path.Match(lower, name); matches {
				wanted[name], found = true, true
			}
		}
		if found {
			continue
		}
		if meant := yamltree.Suggest(lower, all); meant != "" {
			return exit.Usage.Errorf("the fleet has no site %q; did you mean %q?", pattern, meant)
		}
		return exit.Usage.Errorf("the fleet has no site %q; it has %s", pattern, prose.Printable(prose.Some(all)))
	}
	f.Sites = slices.DeleteFunc(f.Sites, func(s input.Site) bool { return !wanted[s.FleetSite] })
	return nil
}

// Names lists the sites.
func (f *Fleet) Names() (names []string) {
	for _, site := range f.Sites {
		names = append(names, site.FleetSite)
	}
	return names
}

// Clusters gives each site's.
func (f *Fleet) Clusters() (clusters []*cluster.Cluster) {
	for _, site := range f.Sites {
		clusters = append(clusters, site.Cluster)
	}
	return clusters
}

// Redactor returns the set of every secret in the inputs of all the sites.
func (f *Fleet) Redactor() *redact.Redactor {
	var all cluster.Cluster
	known := map[plan.Secret]bool{}
	for _, site := range f.Sites {
		for _, secret := range site.Secrets {
			if !known[secret] {
				known[secret], all.Secrets = true, append(all.Secrets, secret)
			}
		}
		// A cluster's name is as public as a host's.
		all.Hosts, all.BaseDomain = append(all.Hosts, cluster.Host{Hostname: site.Name}), site.BaseDomain
		for i := range site.Hosts {
			all.Hosts = append(all.Hosts, cluster.Host{Hostname: site.Hosts[i].Hostname})
		}
	}
	return all.Redactor()
}
