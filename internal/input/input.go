// Package input turns a directory into a checked cluster. Its assets are where the graph of every command starts.
package input

import (
	"context"
	"io/fs"
	"slices"

	"agentgen/internal/cluster"
	"agentgen/internal/input/check"
	"agentgen/internal/input/manifest"
	"agentgen/internal/windows"
	"agentgen/pkg/asset"
	"agentgen/pkg/diag"
)

// Site is a directory that has been read. Nothing changes its cluster afterwards.
type Site struct {
	*cluster.Cluster
	// Findings are ready to show.
	Findings diag.List
	// Run holds the assets so far. A build goes on from it.
	Run *asset.Run
}

type directory struct {
	fsys  fs.FS
	name  string
	flags manifest.Flags
}

var files = asset.Input[directory]("files and flags")

var manifests = asset.New("manifests", func(n *asset.Needs) asset.Build[Site] {
	in := asset.Need(n, files)
	return func(ctx context.Context, r *asset.Run) (Site, error) {
		c, findings := manifest.Load(ctx, in(r).fsys, in(r).name, in(r).flags)
		c.Operators = append(c.Operators, windows.Subscriptions(c)...)
		return Site{c, findings, r}, nil
	}
})

// Checked is the cluster with all that is wrong with it.
var Checked = asset.New("checked cluster", func(n *asset.Needs) asset.Build[Site] {
	read := asset.Need(n, manifests)
	return func(_ context.Context, r *asset.Run) (Site, error) {
		s := read(r)
		findings := slices.Concat(s.Findings, check.Run(s.Cluster), windows.Check(s.Cluster))
		s.Findings = manifest.Annotate(s.Cluster, append(findings, check.OddHosts(s.Cluster, findings)...))
		return s, nil
	}
})

// Load reads and checks the directory in fsys, which findings call dir. It fails only when ctx ends.
func Load(ctx context.Context, fsys fs.FS, dir string, flags manifest.Flags) (Site, error) {
	run := new(asset.Run)
	asset.Set(run, files, directory{fsys, dir, flags})
	return asset.Get(ctx, run, Checked)
}
