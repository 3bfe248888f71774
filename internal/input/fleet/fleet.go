// Package fleet reads a directory that describes many clusters: shared files, a sheet with a site column, and a folder
// for each site. Each site comes out as the input.Site that a directory of its own would give.
package fleet

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"agentgen/internal/cluster"
	"agentgen/internal/input"
	"agentgen/internal/input/check"
	"agentgen/internal/input/manifest"
	"agentgen/internal/input/sheet"
	"agentgen/internal/output"
	"agentgen/internal/shared/codes"
	"agentgen/internal/shared/parallel"
	"agentgen/internal/shared/plan"
	"agentgen/pkg/diag"
)

// batchSize is how many sites one goroutine reads, since growing its stack costs a twentieth of a site.
const batchSize = 16

// Fleet is a fleet's directory that has been read.
type Fleet struct {
	Dir string
	// Sites are in the order of the sheet. One whose name cannot be a folder's has no Dir.
	Sites []input.Site
	// General are the findings that are no site's. With an error among them there are no sites.
	General diag.List
	// rows are those of the sheet, in its order.
	rows []sheet.Host
	// read reads a site by itself, and compared has what only the other sites show of it.
	read     map[string]func(context.Context, manifest.Flags) input.Site
	compared map[string]diag.List
}

// Load reads and checks every site of the fleet in dir. With flags.AuthDir, each has a folder there. It fails only when ctx ends.
func Load(ctx context.Context, dir string, flags manifest.Flags) (*Fleet, error) {
	c, findings := readConfig(dir)
	if findings = annotate(findings, flags); findings.HasErrors() {
		return &Fleet{Dir: dir, General: findings}, nil
	}
	f, err := c.load(ctx, dir, flags)
	f.General = append(findings, f.General...)
	return f, err
}

// annotate is manifest.Annotate for findings that belong to no cluster.
func annotate(findings diag.List, flags manifest.Flags) diag.List {
	return manifest.Annotate(&cluster.Cluster{Settings: cluster.Settings{Strict: flags.Strict}}, findings)
}

// load is Load for a fleet whose files may still be flags.Drafts.
func (c config) load(ctx context.Context, dir string, flags manifest.Flags) (*Fleet, error) {
	f := &Fleet{Dir: dir}
	rows, findings := f.readSheet(c)
	ofRows := byOwner(findings, f.certainOwner)
	if !ofRows[""].HasErrors() {
		ofRows[""] = append(ofRows[""], f.strayFolders(rows)...)
	}
	if f.General = annotate(ofRows[""], flags); f.General.HasErrors() {
		return f, nil
	}
	shared := &manifest.Shared{Dir: dir, Drafts: flags.Drafts, Inputs: []string{c.Sheet.V, filepath.Join(dir, output.FleetFile)}}
	flags.Drafts, f.read = nil, map[string]func(context.Context, manifest.Flags) input.Site{}
	for _, row := range rows {
		f.read[row.Name.V] = func(ctx context.Context, flags manifest.Flags) input.Site {
			return c.loadSite(ctx, row, slices.Clone(ofRows[row.Name.V]), shared, flags)
		}
	}
	batches := slices.Collect(slices.Chunk(rows, batchSize))
	f.Sites = slices.Concat(parallel.Map(runtime.GOMAXPROCS(0), batches, func(batch []sheet.Site) (sites []input.Site) {
		for _, row := range batch {
			sites = append(sites, f.read[row.Name.V](ctx, flags))
		}
		return sites
	})...)
	if ctx.Err() == nil {
		f.compare()
	}
	return f, ctx.Err()
}

// Reread reads one of the sites with other flags.
func (f *Fleet) Reread(ctx context.Context, name string, flags manifest.Flags) (input.Site, error) {
	site := f.read[name](ctx, flags)
	site.Findings = append(site.Findings, f.compared[name]...)
	return site, ctx.Err()
}

// readSheet returns the sites, with their names in lower case.
func (f *Fleet) readSheet(c config) (sites []sheet.Site, findings diag.List) {
	data, err := manifest.ReadFile(c.Sheet.V)
	if err != nil {
		findings.Errorf(c.Sheet.Pos, codes.UnreadableFile, "cannot read the sheet %s: %v", c.Sheet.V, err).Fix("give its path, relative to this file")
		return nil, findings
	}
	s, findings := sheet.Read(c.Sheet.V, data, c.Reading)
	if f.rows = s.Hosts; len(s.Hosts) > 0 && !s.HasSites() {
		findings.Errorf(c.Sheet.Pos, codes.InvalidSheet, "the sheet has no column that says at which site each host is").
			Fix(`head that column "site", or name it under columns here, as in "Store=site"`)
	}
	return s.Sites(), findings
}

func (c config) loadSite(ctx context.Context, row sheet.Site, findings diag.List, shared *manifest.Shared, flags manifest.Flags) input.Site {
	name := row.Name.V
	if !plan.DNSName.MatchString(name) {
		findings.Errorf(row.Name.Pos, codes.ClusterName, "the site's name %q is not a DNS name, which its cluster and its folder need", name).
			WithValue(name).Fix("use only letters, digits and hyphens, as in store-01")
		return input.Site{Cluster: &cluster.Cluster{FleetSite: name, Unreadable: true}, Findings: annotate(findings, flags)}
	}
	layers, more := c.rows.Layers(row)
	layers.Shared, flags.Site = shared, layers
	if flags.AuthDir != "" {
		flags.AuthDir = filepath.Join(flags.AuthDir, name)
	}
	dir := filepath.Join(shared.Dir, sitesFolder, name)
	site, err := input.Load(ctx, os.DirFS(dir), dir, flags)
	if findings = append(findings, more...); err != nil || len(findings) == 0 {
		return site
	}
	if findings.HasErrors() {
		// What is missing from a row that could not be read is no further mistake.
		site.Findings = nil
	}
	site.Findings = append(manifest.Annotate(site.Cluster, findings), site.Findings...)
	return site
}

// compare adds to each site what only the other sites show.
func (f *Fleet) compare() {
	var earlier diag.List
	for _, site := range f.Sites {
		earlier = append(earlier, site.Findings...)
	}
	f.compared = byOwner(check.Sites(f.Clusters(), earlier), f.owner)
	for i := range f.Sites {
		site := &f.Sites[i]
		f.compared[site.FleetSite] = manifest.Annotate(site.Cluster, f.compared[site.FleetSite])
		site.Findings = append(site.Findings, f.compared[site.FleetSite]...)
	}
}

// strayFolders reports what stands among the sites' folders and is not read.
func (f *Fleet) strayFolders(sites []sheet.Site) (findings diag.List) {
	known := map[string]bool{}
	for _, site := range sites {
		known[site.Name.V] = true
	}
	folder := filepath.Join(f.Dir, sitesFolder)
	entries, _ := os.ReadDir(folder) // Each site reports a folder that cannot be read.
	for _, e := range entries {
		at := diag.Pos{File: filepath.Join(folder, e.Name())}
		switch {
		case e.Type().IsRegular() && known[strings.TrimSuffix(e.Name(), filepath.Ext(e.Name()))]:
			findings.Warnf(at, codes.IgnoredFile, "this is not read: a site's files go into a folder of its name").
				Fix("move it there, as install-config.yaml, agent-config.yaml or agentgen.yaml")
		case !e.Type().IsRegular() && !known[e.Name()] && !strings.HasPrefix(e.Name(), "."):
			findings.Warnf(at, codes.IgnoredFile, "this is not read: the sheet has no site of this name").
				Fix("name it as the site is named, in lower case; or move it away, and keep its auth/ if the cluster still runs")
		}
	}
	return findings
}
