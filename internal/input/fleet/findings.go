package fleet

import (
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"agentgen/internal/input"
	"agentgen/internal/shared/prose"
	"agentgen/pkg/diag"
)

// Findings gives those of all the sites, each once.
func (f *Fleet) Findings() diag.List {
	return append(slices.Clone(f.General), f.merged()...)
}

// merged makes one list of each site's findings. What several sites find at one place is said once, in the words of the
// first. A finding about a shared line names the sites that it is for, unless it is for all of them in the same words.
func (f *Fleet) merged() (merged diag.List) {
	type place struct {
		at       diag.Pos
		code     string
		severity diag.Severity
	}
	type group struct {
		findings diag.List
		sites    []string
		differs  bool
	}
	groups, order := map[place]*group{}, []*group{}
	for _, site := range f.Sites {
		for _, d := range site.Findings {
			id := place{d.Pos, d.Code, d.Severity}
			g := groups[id]
			if g == nil {
				g = &group{sites: []string{site.FleetSite}}
				groups[id], order = g, append(order, g)
			}
			if g.sites[0] == site.FleetSite {
				g.findings = append(g.findings, d)
				continue
			}
			if g.sites[len(g.sites)-1] != site.FleetSite {
				g.sites = append(g.sites, site.FleetSite)
			}
			g.differs = g.differs || !slices.ContainsFunc(g.findings, func(first diag.Diagnostic) bool { return first.Message == d.Message })
		}
	}
	for _, g := range order {
		for _, d := range g.findings {
			switch {
			case f.owner(d.Pos) != "":
			case g.differs:
				d.Message += " (for " + g.sites[0] + ", and likewise " + prose.Some(g.sites[1:]) + ")"
			case len(g.sites) < len(f.Sites):
				d.Message += " (for " + prose.Some(g.sites) + ")"
			}
			merged.Add(d)
		}
	}
	merged.Sort()
	return merged
}

// owner names the site whose row or file a position is in. It is empty for what all sites share.
func (f *Fleet) owner(at diag.Pos) string {
	if i := f.hostAbove(at); i >= 0 {
		return f.rows[i].Site.V
	}
	separator := string(filepath.Separator)
	if rest, ok := strings.CutPrefix(at.File, filepath.Join(f.Dir, sitesFolder)+separator); ok {
		name, _, _ := strings.Cut(rest, separator)
		return name
	}
	return ""
}

// hostAbove is the index of the last host that starts at a position or above it, or -1. A host may take several lines.
func (f *Fleet) hostAbove(at diag.Pos) int {
	if len(f.rows) == 0 || f.rows[0].Pos.File != at.File {
		return -1
	}
	return sort.Search(len(f.rows), func(i int) bool { return f.rows[i].Pos.Line > at.Line }) - 1
}

// certainOwner is owner for the findings of the sheet's reader. A row that it could not read may be any site's, which
// would then be built without that host.
func (f *Fleet) certainOwner(at diag.Pos) string {
	if i := f.hostAbove(at); i >= 0 && f.rows[i].Pos.Line == at.Line {
		return f.rows[i].Site.V
	}
	return ""
}

// byOwner sorts findings by site. An error is also that of each site that it involves, since either may be at fault.
func byOwner(findings diag.List, owner func(diag.Pos) string) map[string]diag.List {
	lists := map[string]diag.List{}
	for _, d := range findings {
		owners := []string{owner(d.Pos)}
		for _, r := range d.Related {
			if name := owner(r.Pos); name != "" && d.Severity == diag.Error && !slices.Contains(owners, name) {
				owners = append(owners, name)
			}
		}
		for _, name := range owners {
			d.Related = slices.Clone(d.Related)
			lists[name] = append(lists[name], d)
		}
	}
	return lists
}

// Only returns the fleet's one site, with the findings about the fleet as a whole among its own.
func (f *Fleet) Only() input.Site {
	site := f.Sites[0]
	site.Findings = f.Findings()
	return site
}
